"""What a model learned from, and finding those nodes again in any graph.

An id alone proves little, since many graphs number their nodes from 0. So ids count where the
features, the labels or the edges bear them out, and the remaining nodes are sought by content.
"""

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date
from typing import Any

import numpy as np

from paddle_gnn.features.encoder import Encoder
from paddle_gnn.features.numbers import neighbours, pick
from paddle_gnn.features.schema import Schema
from paddle_gnn.graph import Graph
from paddle_gnn.graph.splits import Split, is_labelled
from paddle_gnn.models.provenance import agreement, node_keys
from paddle_gnn.models.provenance.node_keys import degrees, id_keys, in_blocks, label_keys, mix

_NODES_AT_ONCE = 1 << 18
# Past these limits only a few nodes have their content hashed, and only ids find the others.
_MOST_DESCRIBED, _MOST_SEARCHED, _MOST_CELLS, _FEW = 1_000_000, 5_000_000, 500_000_000, 4096
_BYTES_TO_DESCRIBE = 100
_CHEAP_EDGES, _AFFORDABLE_EDGES = 20_000, 2_000_000
_WITNESSES, _LARGEST_WITNESS = 128, 10_000


@dataclass(frozen=True, eq=False)
class Provenance:
    """The nodes behind a model: those that trained, those that validated, then any others.

    Attributes:
        date: of the training.
        fingerprint: of the graph's sizes, and of the ids, labels, features and degrees of the
            training and validation nodes. It is also the key of every hash.
        counts: of the three kinds of node.
        numeric, texts: the columns that the model reads. No other counts as a feature.
        ids: a hash for each node.
        features, places: for each node, or the first few of very many, a hash of its features; and
            one of those and its degree or, if ``deep``, its neighbours' degrees.
        labels: a short hash of the label, for those of them that trained or validated.
        witnesses: some positions in ``labels``. ``links`` has a hash of one neighbour's id of each.
    """

    date: str
    fingerprint: str
    counts: list[int]
    numeric: Schema
    texts: list[str]
    ids: np.ndarray
    features: np.ndarray
    places: np.ndarray
    deep: bool
    witnesses: np.ndarray
    links: np.ndarray
    labels: np.ndarray

    @classmethod
    def of(cls, graph: Graph, encoder: Encoder, with_others: bool) -> "Provenance":
        """``with_others`` also records which further nodes had a label."""
        parts = [graph.split.train, graph.split.val, graph.split.val[:0]]
        learned = len(parts[0]) + len(parts[1])
        if with_others:
            parts[2] = np.setdiff1d(_joined(_labelled(graph)), np.concatenate(parts), True)
        ids = _joined(id_keys(graph, part) for part in parts)
        most = len(ids) if _can_describe(graph, len(ids), _MOST_DESCRIBED) else _FEW
        nodes = _joined(part[:most] for part in parts)[:most]
        texts = [part.column for part in encoder.parts if hasattr(part, "column")]
        features = node_keys.feature_keys(graph, nodes, encoder.schema, texts)
        counts = degrees(graph, nodes)
        telling = agreement.twin_share(features[:1000]) < 0.1
        deep = bool(counts.sum() <= (_CHEAP_EDGES if telling else _AFFORDABLE_EDGES))
        places = _place_keys(graph, nodes, features, deep)

        labels = label_keys(graph, nodes[:learned])
        facts = ids[: len(labels)] + mix(features[:learned] + mix(labels + mix(counts[:learned])))
        sizes = graph.num_nodes, graph.num_edges, graph.num_features, len(parts[0]), learned
        summary = repr((*map(int, sizes), int(mix(facts).sum())))
        fingerprint = hashlib.sha256(summary.encode()).hexdigest()[:16]

        witnesses = np.flatnonzero((counts > 0) & (counts <= _LARGEST_WITNESS))
        witnesses = witnesses[witnesses < learned]
        witnesses = witnesses[:: 1 + len(witnesses) // _WITNESSES].copy()
        edges = pick(graph, graph.adjacency.indptr, nodes[witnesses])
        edges += witnesses % counts[witnesses]
        links = id_keys(graph, pick(graph, graph.adjacency.indices, edges))
        hashes = {"ids": ids, "features": features, "places": places, "links": links}
        return cls(
            date.today().isoformat(),
            fingerprint,
            [len(part) for part in parts],
            encoder.schema,
            texts,
            deep=deep,
            labels=labels.astype(np.uint16),
            witnesses=witnesses,
            **{name: _keyed(keys, fingerprint) for name, keys in hashes.items()},
        )

    def state(self) -> dict[str, Any]:
        return vars(self) | {"numeric": vars(self.numeric)}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> "Provenance":
        restored: dict[str, Any] = {"numeric": Schema(**state["numeric"])}
        return cls(**state | restored)

    def recognise(self, graph: Graph) -> Split:
        """The labelled nodes of ``graph`` that trained, that validated, and the recorded others."""
        if graph.store is not None:
            needed = 32 * len(self.ids) + _BYTES_TO_DESCRIBE * len(self.features) + graph.num_nodes
            graph.store.require_memory(needed, f"Finding the model's nodes in {graph.name}")
        found = self._by_id(graph)
        met = np.flatnonzero(found[: len(self.features)] >= 0)
        ours, theirs = self.features[met], self._keyed(self._feature_keys(graph, found[met]))
        unchanged = ours == theirs
        if not (
            agreement.features_agree(ours, theirs)
            or self._labels_agree(graph, found)
            or self._edges_agree(graph, found)
        ):
            found[:], unchanged[:] = -1, False
        # The parts count down, so that of look-alikes each gets the part that bars it from most.
        roles = np.repeat(np.array([3, 2, 1], np.int8), self.counts)
        marks = np.zeros(graph.num_nodes, np.int8)
        if len(self.features) == len(self.ids) > unchanged.sum():
            for entries, nodes, matches in self._by_content(graph, found, met[unchanged]):
                found[entries], marks[nodes] = -1, roles[matches]
        np.maximum.at(marks, found[found >= 0], roles[found >= 0])
        train, val, others = (np.flatnonzero(marks == role) for role in (3, 2, 1))
        return Split(train, val, others)

    def _by_id(self, graph: Graph) -> np.ndarray:
        """For each recorded node, the labelled node of ``graph`` with its id, or -1."""
        found, find = np.full(len(self.ids), -1, np.int32), _finder(self.ids)
        for nodes in _labelled(graph):
            entries = find(self._keyed(id_keys(graph, nodes)))
            found[entries[entries >= 0]] = nodes[entries >= 0]
        return found

    def _labels_agree(self, graph: Graph, found: np.ndarray) -> bool:
        met = np.flatnonzero(found[: len(self.labels)] >= 0)
        theirs = label_keys(graph, found[met]).astype(np.uint16)
        kappa = agreement.clear_kappa(self.labels[met], theirs)
        return kappa > 0 and kappa > _regularity(graph) + 0.25

    def _edges_agree(self, graph: Graph, found: np.ndarray) -> bool:
        """Whether most witnesses keep their label, and their neighbour if it is still there."""
        met = np.zeros(len(self.links), bool)
        for start in range(0, graph.num_nodes, _NODES_AT_ONCE):
            nodes = np.arange(start, min(start + _NODES_AT_ONCE, graph.num_nodes))
            met |= np.isin(self.links, self._keyed(id_keys(graph, nodes)))
        met &= found[self.witnesses] >= 0
        nodes = found[self.witnesses[met]]
        counts, others = neighbours(graph, nodes)
        around = self._keyed(id_keys(graph, others))
        linked = node_keys.run_sums(around == np.repeat(self.links[met], counts), counts)
        labelled = label_keys(graph, nodes).astype(np.uint16) == self.labels[self.witnesses[met]]
        # In a small graph, a node has much of its class for neighbours anyway.
        chance = np.minimum(counts * graph.num_classes / graph.num_nodes, 0.9)
        return bool(linked.sum() > (1 + chance).sum() / 2 and labelled.mean() > 0.75)

    def _by_content(
        self, graph: Graph, found: np.ndarray, settled: np.ndarray
    ) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """Recorded nodes with a look-alike; the look-alikes; and the first that each is like."""
        if not _can_describe(graph, sum(map(len, _labelled(graph))), _MOST_SEARCHED):
            return
        sought = np.setdiff1d(np.arange(len(found)), settled, True)
        nodes = np.setdiff1d(_joined(_labelled(graph)), found[settled], True)
        features = self._feature_keys(graph, nodes)
        places = _place_keys(graph, nodes, features, self.deep)
        free = np.ones(len(nodes), bool)
        for ours, theirs in ((self.places, places), (self.features, features)):
            theirs = self._keyed(theirs)
            hits = np.isin(ours[sought], theirs[free])
            chance = max(map(agreement.twin_share, (ours, theirs)))
            if agreement.beyond_chance(hits, chance, 0.1):
                first = _finder(ours[sought], "stable")(theirs)
                alike = free & (first >= 0)
                yield sought[hits], nodes[alike], sought[first[alike]]
                sought, free = sought[~hits], free & ~alike

    def _feature_keys(self, graph: Graph, nodes: np.ndarray) -> np.ndarray:
        return node_keys.feature_keys(graph, nodes, self.numeric, self.texts)

    def _keyed(self, keys: np.ndarray) -> np.ndarray:
        return _keyed(keys, self.fingerprint)


def _can_describe(graph: Graph, count: int, most: int) -> bool:
    """Scattered rows of a store cost a pass over all of them, so it is their total that counts."""
    if count > most or graph.features.size > _MOST_CELLS:
        return False
    return graph.store is None or _BYTES_TO_DESCRIBE * count <= graph.store.spare_memory()


def _keyed(keys: np.ndarray, fingerprint: str) -> np.ndarray:
    # `mix` alone could be undone; the sum of two cannot.
    key = np.uint64(int(fingerprint, 16))
    return in_blocks(lambda block: mix(block ^ key) + block * (key | np.uint64(1)), keys, 8)


def _regularity(graph: Graph) -> float:
    """How far numbered nodes take their classes in runs or in turn, as in many made-up graphs.

    The labels of another graph that was made so would agree as far.
    """
    nodes = next(filter(len, _labelled(graph)))
    ids, labels = id_keys(graph, nodes), label_keys(graph, nodes)
    later = map(_finder(ids), (ids + np.uint64(1), ids + np.uint64(graph.num_classes)))
    return max(agreement.clear_kappa(labels[at >= 0], labels[at[at >= 0]]) for at in later)


def _place_keys(graph: Graph, nodes: np.ndarray, features: np.ndarray, deep: bool) -> np.ndarray:
    around = node_keys.neighbourhood_keys(graph, nodes) if deep else degrees(graph, nodes)
    return features + mix(around)


def _labelled(graph: Graph) -> Iterator[np.ndarray]:
    for start in range(0, graph.num_nodes, _NODES_AT_ONCE):
        yield start + np.flatnonzero(is_labelled(graph.labels[start : start + _NODES_AT_ONCE]))


def _joined(blocks: Iterator[np.ndarray]) -> np.ndarray:
    return np.concatenate(list(blocks))


def _finder(keys: np.ndarray, sort: Any = None) -> Callable[[np.ndarray], np.ndarray]:
    """Gives a position in ``keys`` for each wanted key, or -1; with a stable sort, the first."""
    order = keys.argsort(kind=sort)
    ranked = keys[order]

    def find(wanted: np.ndarray) -> np.ndarray:
        ranks, rising = np.empty(len(wanted), np.intp), wanted.argsort()
        ranks[rising] = ranked.searchsorted(wanted[rising])  # sorted, they stay in the cache
        is_found = ranked.take(ranks, mode="clip") == wanted
        return np.where(is_found, order.take(ranks, mode="clip"), -1)

    return find
