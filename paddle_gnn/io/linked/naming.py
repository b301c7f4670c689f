"""What the name of a column says of the table that it refers to."""

import re
from collections.abc import Iterable

from paddle_gnn.io.formats import names
from paddle_gnn.io.tables.id_spaces import ROLES, kind_of

_SURE_IDS = {"id", "uuid", "guid", "pk", "fk", "sk", "uid", "iid"}
_ID_WORDS = {*_SURE_IDS, "key", "code", "no", "nr", "num", "number", "ref", "idx"}
_GLUED = re.compile(r"(id|key|编号|编码|代码|号)$")
_GENERIC = {*_ID_WORDS, *names.ID, *names.ROW_NUMBER} - {"uid", "iid"}
_DECORATION = {"tbl", "tb", "t", "dim", "fact", "data", "dataset", "table", "info", "list", "raw"}
_DECORATION |= {"train", *names.FILE_WORDS["nodes"]}
_IRREGULAR = {"people": "person", "children": "child", "men": "man", "women": "woman"}
_OF_OWN_KIND = {
    "parent", "manager", "boss", "supervisor", "mentor", "advisor", "spouse", "referrer",
    "referred", "invited", "reports", "reply", "next", "prev", "previous", "mother", "father",
}  # fmt: skip


def _root(word: str) -> str:
    """The same for a noun's singular and its plural."""
    word = word.removesuffix("信息表").removesuffix("表")
    return re.sub("y$", "i", _IRREGULAR.get(word, word).rstrip("es")) or word


def _words(column: str) -> list[str]:
    """Without Neo4j's marks."""
    return names.words(re.sub(r"(?<=.):\w+(\[\])?$", "", column))


def table_nouns(tables: Iterable[str]) -> dict[str, str]:
    """What a row of each is called: ``shop_customers`` has customers, if all begin so."""
    said = {name: names.words(name) for name in tables}
    shared = set.intersection(*map(set, said.values())) if len(said) > 2 else set()
    own = {
        name: [x for x in words if x not in _DECORATION | shared] for name, words in said.items()
    }
    return {name: _root("".join(own[name] or said[name])) for name in said}


def nouns(column: str) -> list[str]:
    """What it may name, most exact first: a home team or a team, of ``home_team_id``."""
    words = [word for word in _words(column) if word not in _ID_WORDS - {"uid", "iid"}]
    spellings = (
        "".join(own[start:])
        for own in (words, [word for word in words if word not in ROLES])
        for start in range(len(own))
    )
    found = (_root(x) for each in spellings for x in (each, _GLUED.sub("", each)) if x)
    return list(dict.fromkeys(found))


def is_generic(column: str) -> bool:
    """Such as ``id``, which says nothing of whose it is."""
    return names.plain(column) in _GENERIC


def is_id(column: str) -> bool:
    """``grid`` and ``zip_code`` are none."""
    words = _words(column) or [""]
    is_glued = words[-1].endswith(("id", "编号")) and (
        not words[-1].isascii() or kind_of(column) is not None
    )
    return (
        is_glued or names.id_space(column) is not None or bool({words[0], *words[-2:]} & _SURE_IDS)
    )


def may_be_id(column: str) -> bool:
    words = _words(column) or [""]
    return is_id(column) or words[-1] in _ID_WORDS or bool(_GLUED.search(words[-1]))


def is_plural(column: str) -> bool:
    """A column ``orders`` counts them."""
    return bool(re.search(r"[^su]s$", names.plain(column)))


def is_role(column: str) -> bool:
    """Such as ``source`` or ``manager_id``, which say what a row is to another."""
    words = {_GLUED.sub("", word) for word in _words(column)} - _ID_WORDS - {""}
    is_sentence = _words(column)[-1:] in (["by"], ["to"])
    return is_sentence or (bool(words) and words <= ROLES | _OF_OWN_KIND)


def names_own_kind(column: str) -> bool:
    return is_role(column) and any(_GLUED.sub("", x) in _OF_OWN_KIND for x in _words(column))


def implied_name(column: str) -> str:
    """For the table that a column of ids stands for: ``item``, of ``from_item_id``."""
    words = [word for word in _words(column) if word not in _ID_WORDS - {"uid", "iid"}]
    own = "_".join([word for word in words if word not in ROLES] or words)
    is_glued = len(words) == len(_words(column)) and len(own) > 3
    return names.id_space(column) or (_GLUED.sub("", own) if is_glued else own) or column
