"""The encoder of a model folder of format version 1, restated in today's terms."""

from typing import Any

import numpy as np


def upgrade_network(state: dict[str, Any]) -> dict[str, Any]:
    """The saved state of one network, which then predicts as it did."""
    old = state["encoder"]
    count = old["num_numeric"]
    parts = [_numeric_part(old)] if count else []
    parts += [
        {"kind": "categories", "column": name, "values": values}
        for name, values in old["categories"].items()
    ]
    if old["landmarks"] is not None:
        parts = [{"kind": "structure", "landmarks": old["landmarks"]}]
    encoder = {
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
    return state | {"encoder": encoder}


def _numeric_part(old: dict[str, Any]) -> dict[str, Any]:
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
