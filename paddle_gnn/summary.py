"""What a graph is like before any training, as plain data."""

from typing import Any

import numpy as np

from paddle_gnn._runtime.mapped import gather, release, windows
from paddle_gnn._runtime.memory import available_memory
from paddle_gnn._runtime.threads import even_bounds
from paddle_gnn.graph import Graph
from paddle_gnn.graph.splits import BANDS, PARTS, bands, is_labelled
from paddle_gnn.training.footprint import training_memory

_BLOCK_CELLS = 4_000_000
_MOST_PAIRS = 1_000_000
_MOST_FEATURE_CELLS = 50_000_000


def summarize(graph: Graph) -> dict[str, Any]:
    """Sizes, degrees, classes, the split, homophily and memory; all of it fits in JSON."""
    counts, labelled = class_counts(graph)
    store = graph.store
    return {
        "data": graph.name,
        "nodes": graph.num_nodes,
        "edges": graph.num_edges,
        "directed": graph.adjacency.directed,
        "weighted": graph.adjacency.weights is not None,
        **degree_summary(graph),
        "features": graph.num_features,
        "empty_feature_share": _empty_share(graph),
        "text_columns": {name: len(column.values) for name, column in graph.text_columns.items()},
        "classes": graph.num_classes,
        "multilabel": graph.multilabel,
        "regression": graph.regression,
        "labelled_nodes": labelled,
        "class_counts": dict(zip(map(str, graph.classes.tolist()), counts.tolist())),
        "split": {"name": graph.split.name} | {p: len(getattr(graph.split, p)) for p in PARTS},
        "homophily": homophily(graph),
        "training_memory": training_memory(graph),
        "available_memory": max(store.spare_memory(), 0) if store else available_memory(),
        "notes": list(graph.notes),
        **({"schema": graph.database.describe()} if graph.database else {}),
    }


def _blocks(rows: int, width: int = 1) -> list[slice]:
    bounds = even_bounds(rows, 0, _BLOCK_CELLS // width + 1)
    return [slice(start, stop) for start, stop in zip(bounds, bounds[1:])]


def class_counts(graph: Graph) -> tuple[np.ndarray, int]:
    """How many nodes each class has, and how many nodes have a label."""
    counts, labelled = np.zeros(graph.num_classes, np.int64), 0
    for block in _blocks(graph.num_nodes, graph.labels[0].size):
        labels = graph.labels[block]
        labels = labels[is_labelled(labels)]
        if graph.regression:
            labels = np.zeros(len(labels), int)
        counts += labels.sum(0) if graph.multilabel else np.bincount(labels, minlength=len(counts))
        labelled += len(labels)
        release(graph.labels[block])
    return counts, labelled


def degree_summary(graph: Graph) -> dict[str, Any]:
    """A degree counts the nodes that send to a node; an isolated one neither sends nor receives."""
    adjacency = graph.adjacency
    connected = np.zeros(graph.num_nodes, bool)
    largest = 0
    for block in _blocks(graph.num_nodes):
        degrees = np.diff(adjacency.indptr[block.start : block.stop + 1])
        connected[block] = degrees > 0
        largest = max(largest, int(degrees.max()))
        release(adjacency.indptr[block])
    if adjacency.directed:
        for senders in windows(adjacency.indices):
            connected[senders] = True
    return {
        "isolated_nodes": graph.num_nodes - int(np.count_nonzero(connected)),
        "mean_degree": len(adjacency.indices) / graph.num_nodes,
        "max_degree": largest,
    }


def homophily(graph: Graph) -> dict[str, Any] | None:
    """How often the two labelled ends of an edge share a class; None without such an edge.

    ``by_chance`` is the same share with the ends paired at random. A large graph is ``sampled``.
    Numbers share a class if they are in the same fifth.
    """
    adjacency = graph.adjacency
    entries = len(adjacency.indices)
    most = min(2 * _MOST_PAIRS, 50 * _MOST_PAIRS // graph.labels[0].size)
    random = np.random.default_rng(0)
    if entries > most:
        picked = np.sort(random.integers(0, entries, most // 2))
        receivers = sum(part.searchsorted(picked, "right") for part in windows(adjacency.indptr))
        ends = gather(adjacency.indices, picked), np.asarray(receivers) - 1
    else:
        receivers = adjacency.indptr.searchsorted(np.arange(entries), "right") - 1
        ends = adjacency.indices, receivers
    sources, targets = (gather(graph.labels, nodes) for nodes in ends)
    both = is_labelled(sources) & is_labelled(targets)
    if not both.any():
        return None
    sources, targets = sources[both], targets[both]
    if graph.regression:
        sources, targets = bands(sources, sources), bands(targets, sources)
    if graph.multilabel:
        share = (sources & targets).any(axis=1).mean()
        chance = (sources & random.permutation(targets)).any(axis=1).mean()
    else:
        share = np.mean(sources == targets)
        mixes = [
            np.bincount(end, minlength=graph.num_classes + BANDS) for end in (sources, targets)
        ]
        chance = mixes[0] @ mixes[1] / len(sources) ** 2
    return {"share": float(share), "by_chance": float(chance), "sampled": entries > most}


def _empty_share(graph: Graph) -> float:
    """Of a large dense matrix, evenly spaced runs of rows stand for all."""
    features = graph.features
    if not isinstance(features, np.ndarray):
        missing = sum(int(np.isnan(values).sum()) for values in windows(features.data))
        return missing / max(features.shape[0] * features.shape[1], 1)
    blocks = _blocks(len(features), 20 * graph.num_features + 1)
    empty = cells = 0
    for block in blocks[:: features.size // _MOST_FEATURE_CELLS + 1]:
        empty += int(np.isnan(features[block]).sum())
        cells += features[block].size
        release(features[block])
    return empty / max(cells, 1)
