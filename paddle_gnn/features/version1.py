"""The encoder of a model folder of format version 1, restated in today's terms."""

from typing import Any


def upgrade_network(state: dict[str, Any]) -> dict[str, Any]:
    """The saved state of one network, which then predicts as it did."""
    return state
