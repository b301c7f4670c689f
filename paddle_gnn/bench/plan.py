"""What is compared: the sides, the views, and the settings that each side gets in each."""

import sys
from dataclasses import dataclass, field
from typing import Any

from paddle_gnn.models.settings import SETTINGS

Settings = dict[str, Any]

MODELS = ("sgc", "gcn", "sage", "gat")
USUAL_MODELS = MODELS[:2]  # which DGL and stock PGL run too
SIDES = {
    "ours": "paddle_gnn",
    "torch": "tuned PyTorch",
    "pyg": "PyG",
    "dgl": "DGL",
    "pgl": "stock PGL",
}
VIEWS = {
    "own": "each side's own recipe",
    "equal": "equal work: the same model and epochs",
    "recipe": "PyTorch with our recipe",
    "convergence": "epochs to come within 0.5 points of the final validation accuracy",
}
# The ways to train at scale, each as a model and its keywords.
METHODS: dict[str, tuple[str, Settings]] = {
    "sgc": ("sgc", {}),
    "full": ("gcn", {}),
    **{name: ("gcn", {"sampler": name}) for name in SETTINGS["sampler"].choices},
    "lgcn": ("lgcn", {}),
    "l2gcn": ("l2gcn", {}),
}
# From Wu et al. 2019, Kipf and Welling 2017, and Veličković et al. 2018, at 200 epochs.
PAPERS: dict[str, Settings] = {
    "sgc": {"hops": 2, "epochs": 100, "lr": 0.2, "weight_decay": 2e-5},
    "gcn": {
        "hidden": 16,
        "layers": 2,
        "epochs": 200,
        "dropout": 0.5,
        "lr": 0.01,
        "weight_decay": 5e-4,
    },
}
PAPERS["sage"] = PAPERS["gcn"] | {"hidden": 64}
PAPERS["gat"] = PAPERS["sage"] | {"heads": 8, "lr": 0.005}
PAPERS["gat"] |= dict.fromkeys(("dropout", "input_dropout", "attention_dropout"), 0.6)
# What tuned PyTorch may use, each with the phases by which it is judged.
SPEEDUPS = {
    "compile": ("train",),
    "graph kernel": ("prepare", "predict"),
    "bfloat16": ("prepare", "train", "predict"),
}
_SGC_DECAYS = (0.0, 1e-6, 5e-6, 2e-5, 5e-5, 1e-3, 1e-2)


@dataclass(frozen=True)
class Plan:
    """``given`` has the user's settings for each model; they hold for every side in every view."""

    models: tuple[str, ...] = USUAL_MODELS
    sides: tuple[str, ...] = tuple(SIDES)
    views: tuple[str, ...] = tuple(VIEWS)
    repeats: int = 5
    threads: int = 1
    peer_python: str = sys.executable
    given: dict[str, Settings] = field(default_factory=dict)

    def python_of(self, side: str) -> str:
        return sys.executable if side in ("ours", "pgl") else self.peer_python

    def own_settings(self, model: str) -> Settings:
        return self.given.get(model, {})

    def peer_candidates(self, model: str, non_negative: bool) -> list[Settings]:
        """The paper's settings first, then what its authors would tune on another graph."""
        paper = PAPERS[model] | self.own_settings(model)
        others = _SGC_DECAYS if model == "sgc" else ()
        return [
            paper | {"normalize_rows": normalize, "weight_decay": decay}
            for normalize in ((True, False) if non_negative else (False,))
            for decay in dict.fromkeys((paper["weight_decay"], *others))
        ]


def equal_settings(model: str, peers: Settings) -> Settings:
    """Ours, for the work that the peers do. SGC keeps our optimiser, at their epochs."""
    if model == "sgc":
        return {name: peers[name] for name in ("hops", "epochs")}
    scaling = "row" if peers["normalize_rows"] else "none"
    return {name: peers[name] for name in PAPERS[model]} | {"scaling": scaling, "optimizer": "adam"}
