"""The names that people and tools give to columns and files, likeliest first."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

ID = (
    "id", "nodeid", "node", "nid", "vertexid", "vertex", "nodeidx", "nodeindex", "uid", "key",
    "编号", "节点", "节点id", "节点编号", "name", "nodename", "名称", "姓名",
)  # fmt: skip
LABEL = (
    "label", "labels", "class", "classes", "classlabel", "nodelabel", "target", "y", "category",
    "classname", "labelname", "classid", "labelid", "标签", "类别", "分类",
)  # fmt: skip
ENDS = (
    ("source", "target"), ("src", "dst"), ("from", "to"), ("startid", "endid"),
    ("sourceid", "targetid"), ("srcid", "dstid"), ("fromid", "toid"), ("fromnodeid", "tonodeid"),
    ("fromnode", "tonode"), ("sourcenode", "targetnode"), ("source", "destination"),
    ("origin", "destination"), ("origin", "dest"),
    ("src", "dest"), ("src", "tgt"), ("id1", "id2"), ("node1", "node2"),
    ("nodea", "nodeb"), ("head", "tail"), ("citing", "cited"), ("sender", "receiver"),
    ("start", "end"), ("u", "v"), ("源", "目标"), ("起点", "终点"), ("源节点", "目标节点"),
)  # fmt: skip
WEIGHT = ("weight", "weights", "edgeweight", "w", "权重")
SPLIT = ("split", "划分")
ROW_NUMBER = ("", "unnamed0", "index", "idx", "row", "rownumber", "no", "edgeid", "序号")
TOTALS = ("total", "totals", "grandtotal", "sum", "合计", "总计")
EDGE_ID = (*ROW_NUMBER, "id", "key")
PART_WORDS = {
    "train": ("train", "training", "训练", "训练集"),
    "val": ("val", "valid", "validation", "validate", "dev", "验证", "验证集"),
    "test": ("test", "testing", "测试", "测试集"),
}
EDGE_ARRAYS = (
    "adj", "adjmatrix", "adjacency", "network", "edges", "edgeindex", "edgelist", "a", "graph", "w",
)  # fmt: skip
FEATURE_ARRAYS = (
    "attr", "attrmatrix", "nodefeatures", "features", "nodefeat", "nodeattr", "attributes",
    "attrb", "feature", "feats", "feat", "x",
)  # fmt: skip
LABEL_ARRAYS = ("labels", "nodelabels", "label", "nodelabel", "group", "y", "target", "gnd")
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods")
JSON = (".json", ".jsonl", ".ndjson")
DATABASES = (".sqlite", ".sqlite3", ".db", ".db3", ".duckdb", ".ddb")
PARQUET = (".parquet", ".pq")
FILE_WORDS = {
    "edges": ("edge", "edges", "edgelist", "link", "links", "cites", "relationships", "rels", "边"),
    "features": ("feature", "features", "feat", "feats", "attributes", "attrs", "x", "特征"),
    "labels": ("label", "labels", "target", "targets", "classes", "y", "标签"),
    "nodes": ("node", "nodes", "nodelist", "vertices", "vertex", "content", "节点"),
    "split": ("split", "splits", "划分"),
}
# One letter is as likely to be an id or a class as the name of a column.
HEADER_WORDS = frozenset(
    word for word in (*ID, *LABEL, *sum(ENDS, ()), *WEIGHT, *SPLIT) if word not in tuple("uvwy")
)

END_WORDS = (
    ("source", "target"), ("src", "dst"), ("from", "to"), ("start", "end"), ("src", "tgt"),
    ("src", "dest"), ("source", "destination"), ("a", "b"), ("1", "2"), ("left", "right"),
)  # fmt: skip
# Columns of an edge table that say something of the edge, and are none of its ends.
_ABOUT_AN_EDGE = {
    *WEIGHT, "type", "label", "kind", "relation", "predicate", "interaction", "rating", "score",
    "amount", "count", "value", "distance", "cost", "strength", "time", "timestamp", "ts", "date",
    "qty", "quantity", "price", "age", "duration", "length", "step", "day", "month", "layer",
    "datetime", "year", "类型", "关系", "时间", "日期", "金额", "评分",
}  # fmt: skip

_NEO4J_ROLE = re.compile(r":(ID|LABEL|START_ID|END_ID)(\(.*\))?(\{.*\})?$", re.IGNORECASE)
_TYPE_SUFFIX = re.compile(r":(string|int|long|short|float|double|bool|boolean|date)(\[\])?$")


def plain(name: str) -> str:
    """``~id``, ``personId:ID(Person)`` and `` ID `` all give ``id``."""
    name = unicodedata.normalize("NFKC", name).strip().casefold()
    if role := _NEO4J_ROLE.search(name):
        name = role[1]
    return re.sub(r"[\W_]", "", _TYPE_SUFFIX.sub("", name))


def matching(names: Sequence[str], wanted: Iterable[str]) -> list[int]:
    """Positions of the ``names`` that are among the plain words ``wanted``, in their order."""
    positions: dict[str, list[int]] = {}
    for position, name in enumerate(names):
        positions.setdefault(plain(name), []).append(position)
    return [position for word in wanted for position in positions.get(word, ())]


def words(name: str) -> list[str]:
    """``paperId`` and ``paper_id`` both give paper, id."""
    return re.findall(r"[^\W\d_]+", _spaced(name))


def _spaced(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()


def is_ignored(name: str) -> bool:
    """Neo4j's mark on a column that is not to be imported."""
    return name.strip().upper().endswith(":IGNORE")


def is_typed_as_text(name: str) -> bool:
    """As in Neo4j's and Neptune's ``zip:string``."""
    return name.strip().casefold().endswith((":string", ":string[]"))


def find_ends(header: Sequence[str]) -> tuple[int, int] | None:
    """Two columns with the usual names of ends, or with twins such as user_a and user_b."""
    for pair in ENDS:
        if len(found := matching(header, pair)) == 2:
            return found[0], found[1]
    # Twins further on, such as start_lat and end_lat, say something of the ends.
    first_two = [n for n, name in enumerate(header[:50]) if not describes_an_edge(name)][:2]
    parts = [tuple(re.findall(r"[^\W\d_]+|\d+", _spaced(name))) for name in header[:50]]
    for first, second in END_WORDS:
        for source, own in enumerate(parts):
            twin = tuple(second if word == first else word for word in own)
            is_twin = len(own) > 1 and twin != own and twin in parts
            if is_twin and {source, parts.index(twin)} & {*first_two}:
                return source, parts.index(twin)
    return None


def has_ends(header: Sequence[str]) -> bool:
    return any(len(matching(header[:50], pair)) == 2 for pair in ENDS if len(pair[0]) > 1)


def describes_an_edge(name: str) -> bool:
    last_word = (words(name) or [""])[-1]
    return is_ignored(name) or plain(name) in _ABOUT_AN_EDGE or last_word in _ABOUT_AN_EDGE - {"w"}


def id_space(name: str) -> str | None:
    """Person, of Neo4j's ``:START_ID(Person)``."""
    role = _NEO4J_ROLE.search(name.strip())
    return role[2][1:-1] if role and role[2] else None


def stem(name: str) -> str:
    """``user``, of ``user_id``, ``userId`` and ``users``."""
    name = plain(name)
    return re.sub(r"(ids?|idx|index|key|code|no|number|name|编号|s)$", "", name) or name


def part_of(name: str) -> str | None:
    """train, val or test, where a name has such a word."""
    return next((part for part, known in PART_WORDS.items() if {*words(name)} & {*known}), None)


def file_role(name: str) -> str | None:
    """edges, features, labels, nodes or split, where the name of a file or a sheet says so."""
    said = set(words(name))
    return next((role for role, known in FILE_WORDS.items() if said.intersection(known)), None)


def listed(names: Iterable[object], most: int = 12) -> str:
    names = [repr(str(name)[:60]) for name in names]
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest
