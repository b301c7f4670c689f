"""From what probability on a node is given the class that is sought."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from paddle_gnn.errors import InputError
from paddle_gnn.graph import Graph
from paddle_gnn.training.metrics import precision_recall

_FEWEST_CASES = 5
_MOST_RANKED = 100_000
_BEYOND_CHANCE = 4  # standard deviations; it is the best of many cuts


class Threshold(NamedTuple):
    positive: int
    probability: float

    def decide(self, probabilities: np.ndarray) -> np.ndarray:
        """``positive`` where it is likely enough, and elsewhere the likeliest other class."""
        scores = probabilities.copy()
        scores[:, self.positive] = np.where(scores[:, self.positive] >= self.probability, 2, -1)
        return scores.argmax(axis=1)


def fit_threshold(
    graph: Graph,
    positive: int,
    logits: np.ndarray,
    held_out: tuple[np.ndarray, np.ndarray],
    calibrated: Callable[[np.ndarray], np.ndarray],
    precision: float | None,
    recall: float | None,
) -> tuple[Threshold | None, str]:
    """And a note. Every node's ``logits`` serve where too few ``held_out`` nodes are cases."""
    name, is_case = graph.classes[positive], held_out[1] == positive
    if np.count_nonzero(is_case) >= _FEWEST_CASES:
        cut, note = _best_cut(is_case, calibrated(held_out[0])[:, positive], precision, recall)
    elif precision or recall:
        raise InputError(
            f"A precision or a recall needs {_FEWEST_CASES} validation nodes of the class {name}, "
            f"and {graph.name} has {is_case.sum()}."
        )
    else:
        some = np.arange(0, graph.num_nodes, 1 + graph.num_nodes // _MOST_RANKED)
        share = np.mean(graph.labels[graph.split.train] == positive)
        scores = calibrated(logits[some])[:, positive]
        cut = min(float(np.nextafter(np.quantile(scores, 1 - share), np.float32(1))), 0.5)
        note = "too few cases validate, so it flags about the share that training has"
    if cut is None:
        return None, ""
    return Threshold(
        positive, cut
    ), f"the class {name} is given from a probability of {cut:.3g}: {note}"


def _best_cut(
    is_case: np.ndarray, scores: np.ndarray, precision: float | None, recall: float | None
) -> tuple[float | None, str]:
    """The score that gives held-out nodes the ``precision``, the ``recall`` or else the best F1.

    The last is None if it finds cases no better than chance does. A note comes with it.
    """
    cuts, precisions, recalls = precision_recall(is_case, scores)
    flagged, note = len(scores) - np.sort(scores).searchsorted(cuts), ""
    if recall is not None:
        at = np.flatnonzero(recalls >= recall)[0]
    elif precision is not None:
        # A lucky first case or two would meet any precision.
        precisions = np.where(flagged >= min(_FEWEST_CASES, flagged[-1]), precisions, -1)
        enough = precisions >= min(precision, precisions.max())
        at = np.where(enough, recalls, -1).argmax()
        if precisions[at] < precision:
            note = f"no threshold gives a precision of {precision:.0%} on the validation nodes; "
    else:
        at = (precisions * recalls / np.maximum(precisions + recalls, 1e-12)).argmax()
        share = is_case.mean()
        if precisions[at] - share <= _BEYOND_CHANCE * np.sqrt(share * (1 - share) / flagged[at]):
            return None, ""
    note += f"validation precision {precisions[at]:.1%}, recall {recalls[at]:.1%}"
    below = cuts[at + 1] if at + 1 < len(cuts) else np.float32(0)
    halfway = (cuts[at] + below) / 2
    return float(halfway if halfway > below else cuts[at]), note
