"""The reader of format version 1: each field that it stored, under today's name."""

from typing import Any

import numpy as np

from paddle_gnn.graph.labels import unlabelled_marks

State = dict[str, Any]


def upgrade(old: State) -> State:
    """The state of a model that predicts as the saved one did."""
    state = {name: old[name] for name in ("name", "settings", "classes", "epochs_run", "history")}
    state |= {
        "task": "multilabel" if old["multilabel"] else "multiclass",
        "temperature": old["temperature"],
        "label_noise": 0.0,
        "notes": old["notes"],
        "read_options": old["read_options"],
        "provenance": None,
    }
    classes = [*map(str, old["classes"])]
    if unlabelled_marks(classes, None):  # then, fewer marks stood for no label
        marks = [] if "-1" in classes else ["-1"]
        state["read_options"] = old["read_options"] | {"unlabelled": marks}
    if "members" not in old:
        encoder = _encoder(old["encoder"])
        return state | {"encoder": encoder, "recipe": old["recipe"], "weights": _weights(old)}
    if smoothing := old["smoothing"]:
        smoothing = {name: smoothing[name] for name in ("correct", "steps")} | {
            "alpha": smoothing["reach"]
        }
    return state | {
        "members": [upgrade(member) for member in old["members"]],
        "ensemble_weights": old["shares"],
        "smoothing": smoothing,
        "leaderboard": old["leaderboard"],
        "search": old["search"],
    }


def _weights(old: State) -> State:
    """``residual`` then left out the first and the last layer, so their shortcuts are zeros."""
    weights = dict(old["weights"])
    if old["settings"].get("residual"):
        for at in (0, old["settings"]["layers"] - 1):
            weights[f"shortcuts.{at}.weight"] = np.zeros_like(weights[f"layers.{at}.linear.weight"])
    return weights


def _encoder(old: State) -> State:
    count = old["num_numeric"]
    parts = [_numeric_part(old)] if count else []
    parts += [
        {"kind": "categories", "column": name, "values": values}
        for name, values in old["categories"].items()
    ]
    if old["landmarks"] is not None:
        parts = [{"kind": "structure", "landmarks": old["landmarks"]}]
    return {
        "scaling": old["scaling"],
        "schema": {
            "count": count,
            "given_names": old["numeric_names"],
            "index_lists": old.get("index_lists", False),
        },
        "parts": parts,
        "normalizes_rows": old["scaling"] in ("row", "tfidf"),
        "factors": None,
        "edge_weights": None,  # they had no unit
        "notes": old["notes"],
    }


def _numeric_part(old: State) -> State:
    columns, scaler = np.arange(old["num_numeric"]), old["scaler"]
    if old["scaling"] != "standard":
        rarity = scaler and 1 / scaler["spread"]
        return {"kind": "unscaled", "columns": columns, "fill": old["fill"], "rarity": rarity}
    zeros = np.zeros(len(columns), np.float32)
    return {
        "kind": "measurements",
        "columns": columns,
        "origin": zeros,
        **{name: scaler[name] for name in ("unit", "mean", "spread")},
        "low": zeros - np.inf,
        "high": zeros + np.inf,
        "fill": zeros,
        "cut": zeros,
    }
