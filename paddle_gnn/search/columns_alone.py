"""A model that ignores the edges, against which to measure what the graph adds."""

from dataclasses import replace

import numpy as np

from paddle_gnn.features.categories import codes_of, values_at
from paddle_gnn.features.numbers import Numbers, pick
from paddle_gnn.graph import Graph
from paddle_gnn.graph.adjacency import Adjacency
from paddle_gnn.graph.columns import TextColumn
from paddle_gnn.graph.splits import Split, strata
from paddle_gnn.models.model import Model
from paddle_gnn.models.sgc import SGC
from paddle_gnn.search.families import has_facts, is_tabular, tree_families
from paddle_gnn.training import footprint
from paddle_gnn.training.measures import Scored

_MOST_ROWS, _FEWEST_ROWS, _MOST_CELLS = 20_000, 2000, 5_000_000
_FEWEST_FOR_TREES = 100
_CHEAPER = 4  # times, than a rival of the default: every run pays for these trees


def spread_sample(graph: Graph, nodes: np.ndarray, most: int = _MOST_ROWS) -> np.ndarray:
    """Sorted, and few enough to copy. Each class keeps its share of ``nodes``, and at least one."""
    affordable = _MOST_CELLS * graph.num_nodes // max(footprint.stored_cells(graph), 1)
    most = min(most, max(affordable, _FEWEST_ROWS))
    if len(nodes) <= most:
        return np.asarray(nodes)
    nodes = np.array(nodes[:: 1 + len(nodes) // (50 * most)])
    classes = strata(pick(graph, graph.labels, nodes))
    order = np.random.default_rng(0).permutation(len(nodes))
    order = order[classes[order].argsort(kind="stable")]
    spaced = order[np.arange(most) * len(nodes) // most]
    return nodes[np.union1d(spaced, np.unique(classes, return_index=True)[1])]


def without_edges(graph: Graph, split: Split) -> Graph:
    """The nodes of ``split`` in order, in memory, with their own columns and nothing else."""
    parts = split.train, split.val, split.test
    nodes, texts = np.unique(np.concatenate(parts)), {}
    for name, column in graph.text_columns.items():
        used, codes = np.unique(np.append(codes_of(column, nodes), -1), return_inverse=True)
        texts[name] = TextColumn(codes[:-1] - 1, np.array(values_at(column, used[1:]), object))
    train, val, test = map(nodes.searchsorted, parts)
    return replace(
        graph,
        adjacency=Adjacency(np.zeros(len(nodes) + 1, np.int64), np.empty(0, np.int32)),
        features=Numbers(graph).take(nodes),
        labels=pick(graph, graph.labels, nodes),
        split=Split(train, val, test),
        ids=None,
        text_columns=texts,
        store=None,
        weighted=False,
        edge_summary=None,
        edge_kinds=None,
        database=None,
    )


def fit_columns_alone(model: Model, graph: Graph, train: np.ndarray, val: np.ndarray) -> Model:
    """The better of a linear model and trees on the validation nodes, set up as ``model`` is."""
    train, val = spread_sample(graph, train), spread_sample(graph, val)
    table = without_edges(graph, Split(train, val, val[:0]))
    shared = {name: model.settings[name] for name in ("class_weight", "metric", "text_model")}
    rivals: list[Model] = [SGC(hops=0, **shared).fit(table, progress=False)]
    encoder, count = rivals[0].encoder, len(table.split.train)
    has_room = graph.store is None or graph.store.spare_memory() > footprint.trees_memory(
        table, count
    )
    if has_facts(encoder) and is_tabular(encoder) and count >= _FEWEST_FOR_TREES and has_room:
        for family in tree_families(encoder, model.task.outputs, count, hops=0, fits=_CHEAPER)[:1]:
            rivals.append(family.start(shared).model.fit(table, progress=False))

    def score(rival: Model) -> float:
        assert rival.measure is not None
        return rival.measure.sign * rival.measure.of(scored(rival, table, table.split.val))

    return max(rivals, key=score) if len(val) and len(rivals) > 1 else rivals[-1]


def scored(model: Model, graph: Graph, nodes: np.ndarray) -> Scored:
    logits = model.logits(graph)[nodes]
    return Scored(model.labels_of(graph, nodes), model.decide(logits), model.calibrated(logits))
