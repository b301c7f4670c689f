"""Telling edges between two kinds of node, each with its own ids, from edges within one kind."""

from typing import NamedTuple

import numpy as np

from paddle_gnn.errors import NotOneGraphError
from paddle_gnn.io.formats.names import END_WORDS, ENDS, find_ends, id_space, plain, stem, words
from paddle_gnn.io.tables.ends import EdgeTable
from paddle_gnn.io.tables.ids import NodeIndex

# Things that are told apart by their own ids. The words of one group may name one kind.
_KINDS = (
    "user uid customer client member person account buyer player employee student reader viewer "
    "patient author actor passenger 用户 客户 学生 作者 患者",
    "item iid product sku asin article paper document doc book movie film song track video game "
    "post page news 商品 物品 产品 论文 电影",
    "order 订单", "course class 课程", "doctor physician 医生", "teacher 教师",
    "merchant shop store business restaurant company 商户 公司", "artist", "device 设备", "venue",
    "team", "group", "school", "repo", "tag", "word", "gene protein", "drug compound", "disease",
)  # fmt: skip
# What one node is to another of its own kind.
ROLES = {
    *(word for pair in (*ENDS, *END_WORDS) for word in pair), "friend", "follower", "followee",
    "followed", "following", "follows", "parent", "child", "manager", "neighbor", "neighbour",
    "other", "ref", "reference", "referrer", "related", "similar", "recipient", "contact", "peer",
    "partner", "payer", "payee", "winner", "loser", "node", "next", "prev", "previous", "linked",
    "home", "away", "in", "out", "boss", "supervisor", "spouse", "opponent", "first", "second",
    "mentor", "advisor", "cites", "citation", "by", "seller", "borrower", "row", "col", "object",
}  # fmt: skip


def refuse_two_id_spaces(edges: EdgeTable, index: NodeIndex, id_name: str | None) -> None:
    """User 1 and item 1 are two nodes, and one list of ids cannot hold both."""
    table = edges.table
    source, target = (table.names[end] for end in edges.ends)
    spaces, kinds = {id_space(source), id_space(target)}, {kind_of(source), kind_of(target)}
    if None not in spaces:  # Neo4j's own mark
        own = id_space(id_name or "")
        other = edges.target if own == id_space(source) else edges.source
        is_listed = own in spaces and index.find(table.head.column(other)).max() >= 0
        are_two = len(spaces) == 2 and (is_listed or _Meetings.of(edges, index).by_chance > 0)
    elif None not in kinds and len(kinds) == 2:
        found = _Meetings.of(edges, index)
        are_two = found.by_chance > 0 and (found.loops > 0 or found.by_chance < 5)
    else:
        are_two = table.has_header and _seem_two(edges, index, source, target)
    if are_two:
        raise NotOneGraphError(
            f"{table.origin}: {source!r} and {target!r} seem to name two kinds of node, but share "
            "ids. If they are one kind, pass --same-ids. If they are two, give each a prefix, such "
            "as u1 and i1, in every file."
        )


def has_unlisted_kind(edges: EdgeTable, index: NodeIndex) -> bool:
    """Whether one end names the nodes, as ``user_id``, and the other something else."""
    table = edges.table
    source, target = (table.names[end] for end in edges.ends)
    if None not in (spaces := {id_space(source), id_space(target)}):
        return len(spaces) == 2
    stems, kinds = {stem(source), stem(target)}, {kind_of(source), kind_of(target)}
    if not table.has_header or len(stems) < 2 or stems & ROLES or find_ends([source, target]):
        return False
    fewer, more = sorted(np.mean(index.find(table.head.column(n)) >= 0) for n in edges.ends)
    return bool(more > 0.5 and (fewer < 0.5 or (None not in kinds and len(kinds) == 2)))


class _Meetings(NamedTuple):
    """Ids of two kinds meet in a row ``by_chance``, but a node seldom has ``loops`` to itself.

    ``sizes`` are the numbers of distinct ids at each end.
    """

    by_chance: float
    loops: int
    sizes: np.ndarray

    @classmethod
    def of(cls, edges: EdgeTable, index: NodeIndex, head_only: bool = False) -> "_Meetings":
        seen, counts, loops = index.new_dictionary(), np.zeros((2, 0)), 0
        table = edges.table
        for batch in [table.head.select(edges.ends)] if head_only else table.batches(edges.ends):
            ends = [seen.add(index.as_ids(cells))[0] for cells in batch.columns]
            counts = np.pad(counts, [(0, 0), (0, len(seen) - counts.shape[1])])
            counts += [np.bincount(each + 1, minlength=len(seen) + 1)[1:] for each in ends]
            loops += int(np.sum((ends[0] == ends[1]) & (ends[0] >= 0)))
        by_chance = counts[0] @ counts[1] / max(counts[0].sum(), 1)
        return cls(float(by_chance), loops, np.count_nonzero(counts, axis=1))


def kind_of(name: str) -> int | None:
    said = [stem(name), *map(stem, words(name)[::-1])]
    kinds = (n for word in said for n, group in enumerate(_KINDS) if word in group.split())
    return next(kinds, None)


def _seem_two(edges: EdgeTable, index: NodeIndex, source: str, target: str) -> bool:
    """Where the names are not known, the ids must meet as often as chance has it."""
    if stem(source) == stem(target) or find_ends([source, target]):
        return False
    if {stem(source), stem(target)} <= ROLES:
        return False
    by_chance, loops, sizes = _Meetings.of(edges, index, head_only=True)
    if not loops or not by_chance / 4 <= loops <= 4 * by_chance + 3:
        return False
    has_role = ROLES & {stem(source), stem(target), *words(source), *words(target)}
    is_named = all(stem(end) != plain(end) for end in (source, target))
    is_named |= kind_of(source) != kind_of(target)
    return bool(sizes.min() < 0.8 * sizes.max() or (is_named and not has_role))
