"""One run as plain data: what ``train`` prints, saves and draws."""

from typing import Any

import numpy as np

from paddle_gnn.errors import InputError
from paddle_gnn.graph import Graph
from paddle_gnn.graph.splits import PARTS
from paddle_gnn.models.model import Model

_MOST_CELLS = 1_000_000
_RUNS = 250


def is_large(graph: Graph) -> bool:
    """Whether a pass over the graph, for the sake of a picture, would be felt."""
    return graph.num_nodes > 100_000 or graph.num_edges > 2_000_000


def scorable_parts(model: Model, graph: Graph) -> list[str]:
    """The parts of the split that have nodes, but for validation nodes that the model trains on."""
    parts = [part for part in PARTS if len(getattr(graph.split, part))]
    return [part for part in parts if not (part == "val" and model.trains_on_validation)]


def best_part(model: Model, graph: Graph) -> str:
    """The part of the split that says most about new nodes, among those that have labels."""
    if parts := scorable_parts(model, graph):
        return parts[-1]
    raise InputError(f"{graph.name} has no labelled nodes to compare the predictions with.")


def sample(count: int, classes: int, most: int = 200_000) -> np.ndarray:
    """Positions below ``count``: all, or evenly spaced runs, which a disk reads quickly."""
    most = max(min(most, _MOST_CELLS // classes), _RUNS)
    if count <= most:
        return np.arange(count)
    starts = np.arange(_RUNS) * count // _RUNS
    return (starts[:, None] + np.arange(most // _RUNS)).ravel()


def describe_run(model: Model, graph: Graph) -> dict[str, Any]:
    """The data and the model, with its figures on the `best_part`."""
    part = best_part(model, graph)
    sizes = {part: len(getattr(graph.split, part)) for part in PARTS}
    searched = (
        {"leaderboard": model.leaderboard} if model.leaderboard or model.name == "auto" else {}
    )
    return {
        "data": graph.name,
        "nodes": graph.num_nodes,
        "edges": graph.num_edges,
        **({"schema": graph.database.describe()} if graph.database else {}),
        "features": graph.num_features,
        "classes": graph.num_classes,
        "multilabel": model.multilabel,
        "metric": model.task.metric,
        "split": {"name": graph.split.name, **sizes},
        "model": model.name,
        "settings": model.settings,
        "description": model.describe(),
        "trained": model.provenance and model.provenance.date,
        "fingerprint": model.provenance and model.provenance.fingerprint,
        "epochs": model.epochs_run,
        "notes": [*graph.notes, *model.notes],
        "evaluation": {"part": part, **model.evaluate(graph, part)},
        "history": model.history,
        **searched,
    }
