"""The table of what was tried."""

from typing import Any

from paddle_gnn.search.trials import Trial


def leaderboard(bests: list[Trial], weights: dict[Trial, float]) -> list[dict[str, Any]]:
    """A row for each family's best and for each member of the average, the lowest loss first."""
    return [
        {
            "model": trial.fitted[0].title + ", self-trained" * trial.family.self_trained,
            "accuracy": trial.accuracy,
            "loss": trial.loss,
            "weight": weights.get(trial, 0.0),
        }
        for trial in sorted(dict.fromkeys([*bests, *weights]), key=lambda trial: trial.loss)
    ]
