"""The table of what was tried."""

from dataclasses import fields
from typing import Any

from paddle_gnn.search.trials import Trial

_UNSHOWN = ("seed", "class_weight", "device", "weight_decay", "scaling", "epochs")


def leaderboard(bests: list[Trial], shares: dict[Trial, float]) -> list[dict[str, Any]]:
    """A row for each family's best and for each member of the average, the lowest loss first."""
    return [
        {
            "model": _title(trial),
            "accuracy": trial.accuracy,
            "loss": trial.loss,
            "weight": shares.get(trial, 0.0),
        }
        for trial in sorted(dict.fromkeys([*bests, *shares]), key=lambda trial: trial.loss)
    ]


def _title(trial: Trial) -> str:
    model = trial.models[0]
    words = [
        (each.name if value is True else f"{each.name} {value}").replace("_", " ")
        for each in fields(model)
        if each.name not in _UNSHOWN
        and ((value := getattr(model, each.name)) != each.default or each.name == "hops")
    ]
    words += [f"scaling {model.encoder.scaling}", f"L2 {model.recipe.l2:.1g}"]
    words += [f"{model.epochs_run} epochs"] + ["self-trained"] * trial.family.taught
    return ", ".join([type(model).__name__, *words])
