"""Whether features, or the edges, tell the classes of the training nodes apart beyond chance."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from paddle_gnn.features.layout import cells_of
from paddle_gnn.features.numbers import column_sums, neighbours
from paddle_gnn.graph import Graph
from paddle_gnn.graph.columns import Matrix
from paddle_gnn.graph.splits import BANDS, bands

Read = Callable[[np.ndarray], Matrix]
# Standard scores: chance seldom gives the first, and never the second.
LIKELY, CERTAIN = 2.5, 5.5
# Enough labels put even a slight difference beyond chance. Much is this share of the variance for
# each class after the first, or else the second share.
_MUCH = (0.06, 0.3)
_LEAST_SHARE = 0.002  # of the variance that is left, for a column to be worth adding
FEW_LABELS = 40  # which can show nothing to be useless
_CELLS_AT_ONCE = 1 << 21
_GLANCE = 2000
_MOST_MULTIPLIED = 10
_FEWEST_LINKS, _FEWEST_NEIGHBOURS = 30, 200


@dataclass(frozen=True, eq=False)
class Sample:
    """Some ``nodes`` in order, and the classes that they count for: their own, unless ``given``."""

    graph: Graph
    nodes: np.ndarray
    given: np.ndarray | None = None

    @classmethod
    def training(cls, graph: Graph) -> "Sample":
        if graph.regression:
            labels = bands(graph.labels, graph.labels[graph.split.train])
            graph = replace(graph, labels=labels, classes=np.arange(BANDS))
        return cls(graph, np.sort(graph.split.train))

    def batches(self) -> Iterator[np.ndarray]:
        """As many nodes as can be read at once."""
        graph = self.graph
        row = (graph.features.size + graph.num_edges) / graph.num_nodes + graph.num_classes
        step = 1 + int(_CELLS_AT_ONCE / row)
        return (self.nodes[start : start + step] for start in range(0, len(self.nodes), step))

    def members(self, nodes: np.ndarray) -> np.ndarray:
        """A row for each node, and a flag for each class."""
        if self.given is not None:
            return self.given[self.nodes.searchsorted(nodes)]
        graph, labels = self.graph, np.asarray(self.graph.labels[nodes])
        return labels == 1 if graph.multilabel else labels[:, None] == np.arange(graph.num_classes)


@dataclass(frozen=True, eq=False)
class Differences:
    """Each feature's ``variance``, and how its mean differs between the classes.

    ``deviations`` has a row for each feature, whose square length is its sum of squares between
    the classes. ``sizes`` counts each class's nodes.
    """

    mean: np.ndarray
    variance: np.ndarray
    deviations: np.ndarray
    sizes: np.ndarray
    freedom: float

    @classmethod
    def of(cls, sample: Sample, read: Read) -> "Differences":
        sizes = sums = squares = np.zeros(1)
        for some in sample.batches():
            block = read(some).astype(np.float64)
            members = np.column_stack([sample.members(some), np.ones(len(some))])
            sizes, sums = sizes + members.sum(axis=0), sums + block.T @ members
            squares = squares + column_sums(block, cells_of(block) ** 2)
        mean = sums[:, -1] / sizes[-1]
        variance = squares / sizes[-1] - mean**2
        variance[variance < 1e-10 * mean**2] = 0
        deviations = (sums - mean[:, None] * sizes) / np.sqrt(np.maximum(sizes, 1))
        freedom = float(np.sum(1 - sizes[sizes > 0] / sizes[-1]))
        return cls(mean, variance, deviations, sizes[:-1], max(freedom, 1e-3))

    @property
    def statistic(self) -> np.ndarray:
        """Each feature's χ²."""
        return (self.deviations**2).sum(axis=1) / np.where(self.variance > 0, self.variance, np.inf)

    @property
    def scores(self) -> np.ndarray:
        return standard_score(self.statistic, self.freedom)


def standard_score(statistic: np.ndarray, freedom: float) -> np.ndarray:
    """Of a χ², by Wilson and Hilferty's cube root."""
    spread = 2 / (9 * freedom)
    return (np.cbrt(statistic / freedom) - 1 + spread) / np.sqrt(spread)


def foresight(
    rows: Matrix, members: np.ndarray, is_later: np.ndarray | None = None
) -> tuple[float, float]:
    """How well the classes' mean ``rows`` foretell a node that is left out of them.

    It gives the correlation with the nodes' ``members``, and its standard score. With
    ``is_later``, those nodes are foretold by the others.
    """
    taught, asked = (slice(None),) * 2 if is_later is None else (~is_later, is_later)
    classes = (members - members[taught].mean(axis=0)).astype(np.float32)
    mean, centres = np.asarray(rows[taught].mean(axis=0)), rows[taught].T @ classes[taught]
    rows, classes = rows[asked], classes[asked] - classes[asked].mean(axis=0)
    guesses = rows @ centres - mean @ centres
    if is_later is None:
        guesses -= ((rows * rows).sum(axis=1) - 2 * (rows @ mean) + mean @ mean)[:, None] * classes
    guesses -= guesses.mean(axis=0)
    hits = np.einsum("ij,ij->i", guesses, classes, dtype=float)
    size = np.linalg.norm(guesses) * np.linalg.norm(classes)
    return float(hits.sum() / (size or 1)), float(hits.sum() / (np.sqrt(2 * hits @ hits) or 1))


def tells_much(train: Sample, values: np.ndarray) -> bool:
    """Whether the classes explain much of ``values``, one for each node."""
    found = Differences.of(train, lambda nodes: values[train.nodes.searchsorted(nodes), None])
    if found.scores[0] < LIKELY + 1:
        return False
    # A rare class explains little of the whole, however far off it lies.
    shares = found.sizes / len(values)
    evenness = shares @ (1 - shares) * (found.freedom + 1) / found.freedom
    much = min(_MUCH[0] * found.freedom, _MUCH[1]) * min(evenness, 1)
    return bool(found.statistic[0] > much * len(values))


def prefers_structure(graph: Graph, read: Read) -> bool:
    """Whether a few dense features tell the classes nothing, where the structure may."""
    train = Sample.training(graph)
    # A few nodes settle nearly every case, at next to no cost.
    glance = Sample(train.graph, train.nodes[:: 1 + len(train.nodes) // _GLANCE])
    if any(Differences.of(each, read).scores.max() > CERTAIN for each in (glance, train)):
        return False
    links, edges_tell = _judge_edges(train)
    samples = [train]
    if len(train.nodes) < _GLANCE:
        # Few labels may miss a weak column that propagation brings out. Their neighbours show it.
        samples.append(around := _with_neighbours(train))
        edges_tell |= links < _FEWEST_LINKS and len(around.nodes) >= _FEWEST_NEIGHBOURS
    return edges_tell and not any(_features_tell(each, read) for each in samples)


def _features_tell(sample: Sample, read: Read) -> bool:
    """Alone or together: a class may show only in a difference, a square or a product."""

    def terms(nodes: np.ndarray) -> np.ndarray:
        block = read(nodes).astype(np.float64)
        width = block.shape[1]
        left, right = np.triu_indices(width) if width <= _MOST_MULTIPLIED else [range(width)] * 2
        return np.hstack([block, block[:, left] * block[:, right]])

    found = Differences.of(sample, terms)
    products = sum(block.T @ block for block in map(terms, sample.batches()))
    covariance = products / len(sample.nodes) - np.outer(found.mean, found.mean)
    variances, axes = np.linalg.eigh(covariance)
    kept = variances > 1e-8
    pillai = np.sum((axes.T @ found.deviations)[kept] ** 2 / variances[kept, None])
    together = standard_score(pillai, found.freedom * max(int(kept.sum()), 1))
    return bool(together > LIKELY or found.scores.max() > LIKELY + 1)


def _judge_edges(train: Sample) -> tuple[int, bool]:
    """How many edges join training nodes, and whether those or the degrees tell the classes."""
    graph = train.graph
    is_train = np.zeros(graph.num_nodes, bool)
    is_train[train.nodes] = True
    degrees, links, shared, ends = [], 0, 0, np.zeros(graph.num_classes)
    for nodes in train.batches():
        counts, others = neighbours(graph, nodes)
        degrees.append(counts)
        known = is_train[others]
        own, theirs = (train.members(each[known]) for each in (nodes.repeat(counts), others))
        links, shared = links + len(own), shared + int(np.count_nonzero(own & theirs))
        ends += own.sum(axis=0) + theirs.sum(axis=0)
    shares = ends / max(2 * links, 1)
    # An undirected edge was counted from both its ends.
    deviation = np.sqrt(4 * links * np.sum((shares * (1 - shares)) ** 2))
    is_assortative = shared - links * shares @ shares > (LIKELY + 1) * deviation > 0
    return links, bool(is_assortative) or tells_much(train, np.log1p(np.concatenate(degrees)))


def _with_neighbours(train: Sample) -> Sample:
    """The training nodes and their neighbours, which count for the classes that they are near."""
    counts, others = neighbours(train.graph, train.nodes)
    nodes = np.union1d(train.nodes, others)
    given = np.zeros((len(nodes), train.graph.num_classes), bool)
    for flags, members in zip(given.T, train.members(train.nodes).T):
        near = np.append(train.nodes[members], others[members.repeat(counts)])
        flags[nodes.searchsorted(near)] = True
    return Sample(train.graph, nodes, given)


def unexplained(base: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """What is left of the ``columns`` after a ridge regression on the ``base``."""
    base, rest = (each - each.mean(axis=0, dtype=np.float64) for each in (base, columns))
    return rest - base @ np.linalg.solve(base.T @ base + np.eye(base.shape[1]), base.T @ rest)


def further_columns(
    base: np.ndarray, more: np.ndarray, members: np.ndarray, most: int
) -> list[int]:
    """Forward selection: those of ``more`` that tell something which the ``base`` does not."""
    rest, count = unexplained(base, np.hstack([more, members])), more.shape[1]
    sizes = len(more) * more.var(axis=0)
    products, chosen = rest.T @ rest, list[int]()
    while len(chosen) < min(most, count):
        own, left = np.diag(products)[:count], np.diag(products)[count:].sum()
        shares = np.square(products[:count, count:]).sum(axis=1) / (left * own + 1e-9)
        best = int(np.where(own > 1e-3 * sizes, shares, 0).argmax())
        freedom = max(members.shape[1] - 1, 1)
        score = standard_score(shares[best] * freedom * (len(base) - base.shape[1]), freedom)
        if score < LIKELY or shares[best] < _LEAST_SHARE or own[best] <= 1e-3 * sizes[best]:
            break
        chosen.append(best)
        products = products - np.outer(products[best], products[best]) / own[best]
    return chosen
