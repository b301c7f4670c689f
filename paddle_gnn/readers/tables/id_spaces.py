"""Telling edges between two kinds of node, each with its own ids, from edges within one kind."""

import numpy as np

from paddle_gnn.errors import InputError
from paddle_gnn.readers.names import END_WORDS, ENDS, id_space, plain, stem, words
from paddle_gnn.readers.tables.ends import EdgeTable
from paddle_gnn.readers.tables.ids import NodeIndex

# Things that are told apart by their own ids. The words of one group may name one kind.
_KINDS = (
    "user uid customer client member person account buyer player employee student reader viewer "
    "patient author actor passenger 用户 客户 学生 作者 患者",
    "item iid product sku asin article paper document doc book movie film song track video game "
    "post page news 商品 物品 产品 论文 电影",
    "order 订单", "course class 课程", "doctor physician 医生", "teacher 教师",
    "merchant shop store business restaurant company 商户 公司", "artist", "device 设备", "venue",
    "team", "group", "tag", "word", "gene protein", "drug compound", "disease",
)  # fmt: skip
# What one node is to another of its own kind.
_ROLES = {
    *(word for pair in (*ENDS, *END_WORDS) for word in pair), "friend", "follower", "followee",
    "followed", "following", "follows", "parent", "child", "manager", "neighbor", "neighbour",
    "other", "ref", "reference", "referrer", "related", "similar", "recipient", "contact", "peer",
    "partner", "payer", "payee", "winner", "loser", "node", "next", "prev", "previous", "linked",
    "home", "away", "in", "out", "boss", "supervisor", "spouse", "opponent", "first", "second",
}  # fmt: skip


def refuse_two_id_spaces(edges: EdgeTable, index: NodeIndex, id_name: str | None) -> None:
    """User 1 and item 1 are two nodes, and one table of ids cannot hold both."""
    table = edges.table
    source, target = (table.names[end] for end in edges.ends)
    is_marked = None not in (spaces := [*map(id_space, (source, target))])
    if not (len({*spaces}) > 1 if is_marked else _are_two_kinds(source, target, id_name)):
        return
    seen, counts, loops = index.new_dictionary(), np.zeros((2, 0)), 0
    listed = np.zeros(2, int)
    for batch in table.batches(edges.ends):
        ends = [seen.add(index.as_ids(cells))[0] for cells in batch.columns]
        counts = np.pad(counts, [(0, 0), (0, len(seen) - counts.shape[1])])
        for side, numbers in enumerate(ends):
            counts[side] += np.bincount(numbers + 1, minlength=len(seen) + 1)[1:]
            listed[side] += np.count_nonzero(index.find_exact(batch.column(side)) >= 0)
        loops += int(np.sum((ends[0] == ends[1]) & (ends[0] >= 0)))
    # Ids of two kinds meet by chance, as often as this. A node seldom has an edge to itself.
    by_chance = counts[0] @ counts[1] / max(counts[0].sum(), 1)
    is_one_kind = (
        not is_marked and by_chance > 5 and not loops and not _are_known_kinds(source, target)
    )
    is_listed_as_one = (
        id_name is not None and min(listed) > 0 and _names_one(id_name, source, target)
    )
    if (by_chance or is_listed_as_one) and not is_one_kind:
        raise InputError(
            f"{table.origin}: {source!r} and {target!r} name two kinds of node, but share ids. "
            "Give each kind a prefix, such as u1 and i1, in every file. If they are one kind, "
            "pass --same-ids."
        )


def _names_one(id_name: str, source: str, target: str) -> bool:
    """Whether a node table is about the kind of node at one of the ends only."""
    kind = id_space(id_name) or stem(id_name)
    return bool(kind) and kind in {id_space(end) or stem(end) for end in (source, target)}


def _kind(name: str) -> int | None:
    said = {stem(name), plain(name)}
    return next((n for n, group in enumerate(_KINDS) if said & {*group.split()}), None)


def _are_known_kinds(source: str, target: str) -> bool:
    return None not in (kinds := {_kind(source), _kind(target)}) and len(kinds) == 2


def _are_two_kinds(source: str, target: str, id_name: str | None) -> bool:
    """Whether the names of an edge's ends suggest two kinds of node, as user and item do."""
    if _are_known_kinds(source, target):
        return True
    one, other = stem(source), stem(target)
    if one in other or other in one or one[:4] == other[:4]:
        return False
    if _ROLES & {one, other, *words(source), *words(target)}:
        return False
    are_keys = one != plain(source) and other != plain(target)
    return are_keys or (id_name is not None and stem(id_name) in (one, other))
