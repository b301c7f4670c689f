"""Whose labels a prediction may use, and who is then left to judge it by.

``seen`` is what `Provenance.recognise` gives. On the training graph it is that graph's own split.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from paddle_gnn.errors import InputError
from paddle_gnn.graph import Graph
from paddle_gnn.graph.splits import Split

CANNOT_TELL = (
    "this model was saved without a record of its training nodes, so the figures cannot tell "
    "whether they count some; train it again to be sure"
)


class HeldOut(NamedTuple):
    """``left_out`` counts the part's nodes that were barred; None where the model cannot tell."""

    nodes: np.ndarray
    left_out: int | None = 0
    note: str = ""


def known_nodes(graph: Graph, seen: Split, refit: bool) -> np.ndarray:
    """The nodes that the model trained on, and the graph's training nodes that are new to it.

    Where a node sees only earlier labels, those of validation nodes are known too.
    """

    def trained(split: Split) -> np.ndarray:
        with_val = refit or graph.times is not None
        return np.union1d(split.train, split.val) if with_val else split.train

    if seen is graph.split:
        return trained(seen)
    new = _without(graph, trained(graph.split), [seen.train, seen.val, seen.test])
    return np.union1d(trained(seen), new)


def held_out(graph: Graph, part: str, seen: Split, refit: bool, smooths: bool) -> HeldOut:
    """The nodes of ``val`` or ``test`` whose labels neither trained the model nor smooth it.

    Validation nodes set the temperature and choose among models, so they never test.
    """
    nodes, split = getattr(graph.split, part), graph.split
    if seen is split and not (refit and part == "val"):
        return HeldOut(nodes)
    barred = [seen.train]
    barred += [seen.val] if refit or part == "test" else []
    barred += [known_nodes(graph, seen, refit)] if smooths and graph.times is None else []
    kept = _without(graph, nodes, barred)
    left_out = len(nodes) - len(kept)
    if not left_out:
        return HeldOut(nodes)
    if split.is_drawn:
        # Nobody chose this split, so go back to the one that the model was trained with.
        pool = (seen.val,) if part == "val" else (split.train, split.val, split.test)
        kept = max(_without(graph, np.sort(np.concatenate(pool)), barred), kept, key=len)
    if not len(kept):
        raise InputError(
            f"The model learned from all {len(nodes):,} {part} nodes of {graph.name}, so none is "
            "left to score. Give labelled nodes that it has not seen."
        )
    note = (
        f"left out {left_out:,} of the {len(nodes):,} {part} nodes, since the model learned from "
        f"them; the figures are on {len(kept):,} nodes that it held out or does not recognise"
    )
    return HeldOut(kept, left_out, note)


def _without(graph: Graph, nodes: np.ndarray, groups: Sequence[np.ndarray]) -> np.ndarray:
    allowed = np.ones(graph.num_nodes, bool)
    for group in groups:
        allowed[group] = False
    return nodes[allowed[nodes]]
