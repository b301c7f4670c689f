"""Sizes past which an input is refused at once. docs/limits.md lists them."""

from paddle_gnn.errors import InputError

MOST_NODES = 2**31 - 1
# A header or one large id can claim any number of nodes, at no cost to the file.
MOST_UNMENTIONED_NODES = 10_000_000
MOST_FEATURES = 20_000_000
MOST_COLUMNS = 100_000
LONGEST_LINE = 16_000_000
DEEPEST_NESTING = 100
# Of a compressed file that is held whole, once it unpacks to more than LONGEST_LINE.
MOST_COMPRESSION = 100
MOST_HOPS = 1000
MOST_LAYERS = 1000


def require_within(count: int, limit: int, what: str, origin: object) -> None:
    if count > limit:
        raise InputError(f"{origin} has {count:,} {what}, and the limit is {limit:,}.")


def require_mentioned(nodes: int, mentioned: int, origin: object) -> None:
    """Refuse ``nodes`` far beyond the ``mentioned`` ones, which have an edge or a row."""
    require_within(nodes, MOST_NODES, "nodes", origin)
    if nodes - mentioned > MOST_UNMENTIONED_NODES:
        raise InputError(
            f"{origin} claims {nodes:,} nodes, but says something of at most {mentioned:,}; the "
            f"limit is {MOST_UNMENTIONED_NODES:,} more. If its numbers are ids with gaps between "
            "them, give the edges as a table."
        )
