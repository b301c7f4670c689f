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
    ("origin", "destination"), ("src", "dest"), ("src", "tgt"), ("id1", "id2"), ("node1", "node2"),
    ("nodea", "nodeb"), ("head", "tail"), ("citing", "cited"), ("sender", "receiver"),
    ("start", "end"), ("u", "v"), ("源", "目标"), ("起点", "终点"), ("源节点", "目标节点"),
)  # fmt: skip
WEIGHT = ("weight", "weights", "edgeweight", "w", "权重")
SPLIT = ("split", "划分")
ROW_NUMBER = ("", "unnamed0", "index", "idx", "row", "rownumber", "no", "edgeid", "序号")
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
PARQUET = (".parquet", ".pq")
FILE_WORDS = {
    "edges": ("edge", "edges", "edgelist", "link", "links", "cites", "relationships", "rels", "边"),
    "features": ("feature", "features", "feat", "feats", "attributes", "attrs", "x", "特征"),
    "labels": ("label", "labels", "target", "targets", "classes", "y", "标签"),
    "nodes": ("node", "nodes", "nodelist", "vertices", "vertex", "content", "节点"),
}
# One letter is as likely to be an id or a class as the name of a column.
HEADER_WORDS = frozenset(
    word for word in (*ID, *LABEL, *sum(ENDS, ()), *WEIGHT, *SPLIT) if word not in tuple("uvwy")
)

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
    return re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def file_role(name: str) -> str | None:
    """edges, features, labels or nodes, where the name of a file or a sheet says so."""
    said = set(words(name))
    return next((role for role, known in FILE_WORDS.items() if said.intersection(known)), None)


def listed(names: Iterable[object], most: int = 12) -> str:
    names = [repr(str(name)[:60]) for name in names]
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest
