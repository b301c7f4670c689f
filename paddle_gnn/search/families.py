"""The models that are searched: where each family starts, and the steps that lead on from there."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from paddle_gnn.models.appnp import APPNP
from paddle_gnn.models.gcn import GCN
from paddle_gnn.models.mlp import MLP
from paddle_gnn.models.network import NetworkModel
from paddle_gnn.models.sgc import SGC
from paddle_gnn.models.sign import SIGN
from paddle_gnn.models.ssgc import SSGC
from paddle_gnn.search.candidates import Candidate, NetworkCandidate, Settings

KINDS: dict[str, type[NetworkModel]] = {
    kind.__name__.lower(): kind for kind in (SGC, SSGC, SIGN, MLP, GCN, APPNP)
}

# Past this many training nodes, sampled batches learn more in a second than whole ones.
_WORTH_SAMPLING = 20_000
_LINEAR = {"epochs": (16, 50, 150)}
_HIDDEN = {
    "hidden": (32, 64, 128, 256),
    "dropout": (0.0, 0.2, 0.5, 0.8),
    "epochs": (3, 6, 12, 25, 50, 100, 200, 400),
}
_INPUT_DROPOUT = {"input_dropout": (0.0, 0.5, 0.8)}
_ALPHAS = (0.02, 0.05, 0.1, 0.2, 0.35, 0.5)


@dataclass(frozen=True, eq=False)
class Family:
    """``start`` makes its first candidate from the settings that all share.

    A ``self_trained`` family also learns from the labels that earlier models are surest of.
    """

    start: Callable[[Settings], Candidate]
    self_trained: bool = False


def _networks(
    kind: type[NetworkModel],
    search_space: dict[str, tuple[Any, ...]],
    start: Settings | None = None,
    self_trained: bool = False,
) -> Family:
    return Family(
        lambda common: NetworkCandidate(kind(**start or {}, **common), search_space), self_trained
    )


def first_families(train_size: int) -> list[Family]:
    """Cheap and telling ones first. SGC and the MLP are always tried."""
    batches = {"batch_size": 1024} if train_size > _WORTH_SAMPLING else {}
    convolution = _HIDDEN | _INPUT_DROPOUT | {"layers": (2, 3, 4)}
    own_weights = {"self_weight": True, "residual": True, "layers": 3, "dropout": 0.2}
    return [
        _networks(SGC, _LINEAR | {"hops": (1, 2, 3, 4, 6, 8, 12)}),
        _networks(MLP, _HIDDEN | {"layers": (1, 2)}, {"epochs": 50}),
        _networks(SIGN, _LINEAR | {"hops": (1, 2, 3, 4)}),
        _networks(SSGC, _LINEAR | {"hops": (1, 2, 4, 8, 16, 32), "alpha": _ALPHAS}, {"hops": 8}),
        _networks(GCN, convolution, batches),
        _networks(SIGN, _HIDDEN | {"hops": (1, 2, 3)}, {"layers": 2, "epochs": 50}),
        _networks(GCN, convolution, batches | own_weights | ({} if batches else {"epochs": 100})),
        _networks(APPNP, _HIDDEN | _INPUT_DROPOUT | {"alpha": _ALPHAS, "hops": (5, 10, 16)}),
    ]


def self_trained_families() -> list[Family]:
    averaged = _LINEAR | {"hops": (1, 2, 4, 8, 16, 32), "alpha": _ALPHAS}
    return [
        _networks(SSGC, averaged, {"hops": 4, "alpha": 0.2}, self_trained=True),
        _networks(SSGC, averaged, {"hops": 16, "alpha": 0.1}, self_trained=True),
        _networks(GCN, _HIDDEN | _INPUT_DROPOUT, {"epochs": 50, "dropout": 0.8}, self_trained=True),
    ]
