"""The models that are searched: where each family starts, and the steps that lead on from there."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from paddle_gnn.features.encoder import Encoder
from paddle_gnn.features.structure import Structure
from paddle_gnn.models.appnp import APPNP
from paddle_gnn.models.gat import GAT
from paddle_gnn.models.gcn import GCN
from paddle_gnn.models.mlp import MLP
from paddle_gnn.models.model import Model
from paddle_gnn.models.network import NetworkModel
from paddle_gnn.models.sage import SAGE
from paddle_gnn.models.sgc import SGC
from paddle_gnn.models.sign import SIGN
from paddle_gnn.models.ssgc import SSGC
from paddle_gnn.models.trees import Trees
from paddle_gnn.search.candidates import Candidate, NetworkCandidate, Settings, TreeCandidate
from paddle_gnn.trees.columns import MOST_COLUMNS, MOST_DETAILED, facts_in

KINDS: dict[str, type[Model]] = {
    kind.__name__.lower(): kind for kind in (SGC, SSGC, SIGN, MLP, GCN, SAGE, GAT, APPNP, Trees)
}

# Past this many training nodes, sampled batches learn more in a second than whole ones.
_WORTH_SAMPLING = 20_000
# With fewer training nodes, deep networks overfit, and few nodes have a labelled neighbour.
MANY_LABELS = 400
# LightGBM goes through so many cells, of all its outputs together, in some 30 ms for a round.
_CELLS_IN_A_ROUND = 30_000_000
_FEWEST_SAMPLED = 2000
# Finding a tree's splits costs as much as so many more rows, and any tree as so many columns.
_ROWS_FOR_SPLITTING, _NARROWEST = 1500, 30
_CELLS_IN_ALL = 2_000_000_000  # about 2 s
_USUAL_ROUNDS, _FEWEST_ROUNDS = 300, 30
_TOTAL_RATE = 8  # fewer rounds must take larger steps

_LINEAR = {"epochs": (16, 40, 120)}
_HIDDEN = {
    "hidden": (16, 32, 64, 128, 256),
    "dropout": (0.0, 0.2, 0.5, 0.8),
    "epochs": (3, 6, 12, 25, 50, 100, 200, 400),
}
_INPUT_DROPOUT = {"input_dropout": (0.0, 0.5, 0.8)}
_ALPHAS = (0.02, 0.05, 0.1, 0.2, 0.35, 0.5)
_AVERAGED = _LINEAR | {"hops": (1, 2, 4, 8, 16, 32), "alpha": _ALPHAS}


@dataclass(frozen=True, eq=False)
class Family:
    """``start`` makes its first candidate from the settings that all share.

    A ``self_trained`` family also learns from the labels that earlier models are surest of.
    One that ``follows`` a cheaper one of its sort waits until last if that did badly.
    """

    start: Callable[[Settings], Candidate]
    self_trained: bool = False
    follows: "Family | None" = None

    def given(self, settings: Settings) -> "Family":
        return replace(self, start=lambda common: self.start(common | settings))


def networks(
    kind: type[NetworkModel],
    search_space: dict[str, tuple[Any, ...]],
    start: Settings | None = None,
    **about: Any,
) -> Family:
    return Family(
        lambda common: NetworkCandidate(kind(**start or {}, **common), search_space), **about
    )


def tree_families(
    encoder: Encoder, outputs: int, train_size: int, hops: int = 2, fits: int = 0
) -> list[Family]:
    """With the best splits and with random ones; none where too little could be afforded.

    Given how many ``fits`` will follow, their rounds are bounded by work and need no clock.
    """
    columns = min(encoder.width, MOST_COLUMNS)
    width = (1 + hops) * columns + bool(hops) * 3 * min(columns, MOST_DETAILED) + hops * outputs
    cells_in_a_row = max(width, _NARROWEST) * (1 if outputs == 2 else outputs)
    rows = _CELLS_IN_A_ROUND // cells_in_a_row
    cells = fits * cells_in_a_row * (min(rows, train_size) + _ROWS_FOR_SPLITTING)
    rounds = _CELLS_IN_ALL // max(cells, 1)
    if rows < _FEWEST_SAMPLED or rounds < _FEWEST_ROUNDS:
        return []
    shared: Settings = {"hops": hops, "device": "cpu"}
    shared |= {"max_rows": rows} if rows < min(train_size, Trees.max_rows) else {}
    if rounds < _USUAL_ROUNDS:
        shared |= {"epochs": rounds, "lr": round(max(Trees.lr, _TOTAL_RATE / rounds), 2)}

    def family(start: Settings) -> Family:
        return Family(lambda common: TreeCandidate(Trees(**common | start | shared)))

    return [family({}), family({"random_splits": True, "leaves": 24})]


def has_facts(encoder: Encoder) -> bool:
    """Whether there are measurements, dates or categories, on which trees tend to win."""
    return bool(facts_in(encoder).any())


def is_tabular(encoder: Encoder) -> bool:
    """Whether those are more than an addition to a long text."""
    return 50 * facts_in(encoder).sum() >= encoder.width


def first_families(encoder: Encoder, outputs: int, train_size: int) -> list[Family]:
    """In the order of how often they win on such data. SGC and the MLP are always tried."""
    batches = {"batch_size": 1024} if train_size > _WORTH_SAMPLING else {}
    convolution = _HIDDEN | _INPUT_DROPOUT | {"layers": (2, 3, 4)}
    # After Luo et al. 2024: a residual, a normalisation and the best validation epoch.
    residual = {"residual": True, "norm": "batch", "neighbour_labels": True, **batches}
    deep = residual | {"layers": 8, "hidden": 16, "dropout": 0.0, "lr": 0.03, "epochs": 200}
    wide = residual | {"layers": 3, "dropout": 0.5, "epochs": 100}

    sgc = networks(SGC, _LINEAR | {"hops": (1, 2, 4, 6, 8, 12)})
    sign = networks(SIGN, _LINEAR | {"hops": (1, 2, 3, 4)})
    ssgc = networks(SSGC, _AVERAGED, {"hops": 8})
    hidden = {"layers": 2, "epochs": 50}
    perceptron = networks(SIGN, _HIDDEN | {"hops": (1, 2, 3)}, hidden, follows=sign)
    gcn = networks(GCN, convolution, batches, follows=sgc)
    gat = networks(GAT, _HIDDEN, batches, follows=gcn)
    teleports = {"alpha": _ALPHAS, "hops": (5, 10, 16)}
    appnp = networks(APPNP, _HIDDEN | _INPUT_DROPOUT | teleports, follows=ssgc)
    trees = tree_families(encoder, outputs, train_size)
    wide_sage, deep_sage = [], []
    if train_size >= MANY_LABELS:
        wide_sage = [networks(SAGE, convolution, wide)]
        follows = None if is_tabular(encoder) else wide_sage[0]
        depths = _HIDDEN | {"layers": (4, 8, 12)}
        deep_sage = [] if batches else [networks(SAGE, depths, deep, follows=follows)]
    mlp = networks(MLP, _LINEAR, {"layers": 1, "optimizer": "adamw"})
    if is_tabular(encoder):
        mlp = mlp if batches else networks(MLP, _HIDDEN | {"layers": (1, 2)}, {"epochs": 50})
        return [sgc, mlp, *trees, sign, perceptron, *deep_sage, *wide_sage, gcn, ssgc, gat, appnp]
    if train_size < MANY_LABELS:
        return [sgc, mlp, sign, ssgc, gcn, appnp, perceptron, gat]
    if encoder.parts_of(Structure):  # identities say nothing until they have travelled far
        perceptron = networks(SGC, _HIDDEN | {"hops": (4, 6, 8)}, hidden | {"hops": 6})
    return [sgc, mlp, sign, ssgc, perceptron, *trees[1:], *wide_sage, gcn, appnp, gat, *deep_sage]


def linked_families(encoder: Encoder, outputs: int, train_size: int) -> list[Family]:
    """Heads alone, since the paths between linked tables are features already."""
    linear = networks(SGC, _LINEAR, {"hops": 0})
    start: Settings = {"epochs": 50 if train_size < _WORTH_SAMPLING else 6}
    start |= {} if is_tabular(encoder) else {"hidden": 128, "dropout": 0.8}
    hidden = networks(MLP, _HIDDEN, start)
    trees = tree_families(encoder, outputs, train_size, hops=0) if has_facts(encoder) else []
    return [linear, *trees, hidden] if is_tabular(encoder) else [linear, hidden, *trees[::-1]]


def self_trained_families(linked: bool) -> list[Family]:
    if linked:
        return [
            networks(SGC, _LINEAR, {"hops": 0}, self_trained=True),
            networks(MLP, _HIDDEN, {"epochs": 50, "dropout": 0.8}, self_trained=True),
        ]
    return [
        networks(SSGC, _AVERAGED, {"hops": 4, "alpha": 0.2}, self_trained=True),
        networks(SSGC, _AVERAGED, {"hops": 16, "alpha": 0.1}, self_trained=True),
        networks(GCN, _HIDDEN | _INPUT_DROPOUT, {"epochs": 50, "dropout": 0.8}, self_trained=True),
    ]
