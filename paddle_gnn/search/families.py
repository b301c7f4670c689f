"""The models that are searched: where each family starts, and the steps that lead on from there."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from paddle_gnn.features.encoder import Encoder
from paddle_gnn.features.measurements import Measurements
from paddle_gnn.features.words import Words
from paddle_gnn.models.appnp import APPNP
from paddle_gnn.models.gcn import GCN
from paddle_gnn.models.hops import HopModel
from paddle_gnn.models.mlp import MLP
from paddle_gnn.models.neural import NeuralModel
from paddle_gnn.models.sgc import SGC
from paddle_gnn.models.sign import SIGN
from paddle_gnn.models.ssgc import SSGC

Settings = dict[str, Any]
Step = tuple[str, int]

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
    """``ladders`` has the values that a setting may take, in order. Decay is always searched.

    A ``taught`` family also trains on the labels that earlier models are surest of.
    """

    kind: type[NeuralModel]
    ladders: dict[str, tuple[Any, ...]]
    start: Settings = field(default_factory=dict)
    taught: bool = False

    def neighbours(self, best: NeuralModel) -> Iterator[tuple[Step, Settings]]:
        """Settings one step away from those of a fitted model."""
        now = best.settings | {"epochs": best.epochs_run, "scaling": best.encoder.scaling}
        for direction in (-1, 1):
            half_decades = round(2 * math.log10(max(best.recipe.l2, 1e-9))) + direction
            decay = float(f"{10 ** (half_decades / 2):.1g}")
            if 1e-8 < decay < 1:
                yield ("weight_decay", direction), now | {"weight_decay": decay}
            for name, ladder in self.ladders.items():
                beyond = [value for value in ladder if direction * (value - now[name]) > 0]
                if beyond:
                    yield (name, direction), now | {name: beyond[0 if direction > 0 else -1]}
        for scaling in _scalings(best.encoder):
            if scaling != now["scaling"]:
                # Only these models rescale their inputs, so that the same decay still suits.
                kept = now["weight_decay"] if isinstance(best, HopModel) else None
                yield ("scaling", 0), now | {"scaling": scaling, "weight_decay": kept}


def _scalings(encoder: Encoder) -> tuple[str, ...]:
    """Those that suit the columns. Dividing whole rows would divide words by measurements."""
    if encoder.parts_of(Measurements):
        return ("standard",) if encoder.parts_of(Words) else ("standard", "none")
    if encoder.parts_of(Words) or encoder.normalizes_rows:
        return ("row", "tfidf", "none")
    return ("standard",) if encoder.schema.count else ()


def first_families(train_size: int) -> list[Family]:
    """Cheap and telling ones first. SGC and the MLP are always tried."""
    batches = {"batch_size": 1024} if train_size > _WORTH_SAMPLING else {}
    convolution = _HIDDEN | _INPUT_DROPOUT | {"layers": (2, 3, 4)}
    own_weights = {"self_weight": True, "residual": True, "layers": 3, "dropout": 0.2}
    return [
        Family(SGC, _LINEAR | {"hops": (1, 2, 3, 4, 6, 8, 12)}),
        Family(MLP, _HIDDEN | {"layers": (1, 2)}, {"epochs": 50}),
        Family(SIGN, _LINEAR | {"hops": (1, 2, 3, 4)}),
        Family(SSGC, _LINEAR | {"hops": (1, 2, 4, 8, 16, 32), "alpha": _ALPHAS}, {"hops": 8}),
        Family(GCN, convolution, batches),
        Family(SIGN, _HIDDEN | {"hops": (1, 2, 3)}, {"layers": 2, "epochs": 50}),
        Family(GCN, convolution, batches | own_weights | ({} if batches else {"epochs": 100})),
        Family(APPNP, _HIDDEN | _INPUT_DROPOUT | {"alpha": _ALPHAS, "hops": (5, 10, 16)}),
    ]


def taught_families() -> list[Family]:
    mixes = _LINEAR | {"hops": (1, 2, 4, 8, 16, 32), "alpha": _ALPHAS}
    return [
        Family(SSGC, mixes, {"hops": 4, "alpha": 0.2}, taught=True),
        Family(SSGC, mixes, {"hops": 16, "alpha": 0.1}, taught=True),
        Family(GCN, _HIDDEN | _INPUT_DROPOUT, {"epochs": 50, "dropout": 0.8}, taught=True),
    ]


def passes(model: NeuralModel) -> float:
    """Roughly how many trips over the whole graph it takes this model to label every node."""
    hops = model.settings.get("hops", 0)
    hidden_layers = (model.layers - 1) * model.hidden / 32
    if isinstance(model, SIGN):
        return (hops + 1) * (hops + 2) / 2 * max(hidden_layers, 1)
    return 1 + hops + hidden_layers * (2 if isinstance(model, GCN) else 1)
