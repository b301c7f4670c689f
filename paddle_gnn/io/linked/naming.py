"""What the name of a column says of the table that it refers to."""

import re
from collections import Counter
from collections.abc import Iterable

from paddle_gnn.io.formats import names
from paddle_gnn.io.tables.id_spaces import ROLES, kind_of

_SURE_IDS = {"id", "uuid", "guid", "pk", "fk", "sk", "uid", "iid"}
_ID_WORDS = {*_SURE_IDS, "key", "code", "no", "nr", "num", "number", "ref", "idx"}
_GLUED = re.compile(r"(id|key|编号|编码|代码|号)$")
_GENERIC = {*_ID_WORDS, *names.ID, *names.ROW_NUMBER} - {"uid", "iid"}
_DECORATION = {"tbl", "tb", "t", "dim", "fact", "data", "dataset", "table", "info", "list", "raw"}
_DECORATION |= {"train", *names.FILE_WORDS["nodes"]}
_PEOPLE = {"owner", "assignee", "creator", "reporter", "reviewer", "approver", "editor", "sender"}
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
    """What a row of each is called: ``shop_customers`` has customers, if others begin so too."""
    said = {name: names.words(name) for name in tables}
    shared = set.intersection(*map(set, said.values())) if len(said) > 2 else set()
    own = {
        name: [x for x in words if x not in _DECORATION | shared] or words
        for name, words in said.items()
    }
    found = {name: _root("".join(words)) for name, words in own.items()}
    prefixes = Counter(words[0] for words in own.values() if len(words) > 1)
    for name, (first, *rest) in ((name, words) for name, words in own.items() if len(words) > 1):
        taken = {*found.values()} & {_root(first), _root("".join(rest))}
        if prefixes[first] > 1 and not taken:
            found[name] = _root("".join(rest))
    return found


def _telling_words(column: str) -> list[str]:
    """Without ``id``, and without the ``o`` that marks ``o_custkey`` as a column of orders."""
    words = [word for word in _words(column) if word not in _ID_WORDS - {"uid", "iid"}]
    return words[
        len(words) > 1
        and len(words[0]) < 3
        and words[0].isascii()
        and _GLUED.search(words[-1]) is not None :
    ]


def _spellings(words: list[str]) -> list[str]:
    return [_root(each) for each in ("".join(words), _GLUED.sub("", "".join(words))) if each]


def whole_nouns(column: str) -> list[str]:
    return _spellings(_telling_words(column))


def nouns(column: str) -> list[str]:
    """What it may name, most exact first: a home team or a team, of ``home_team_id``."""
    words = _telling_words(column)
    forms = words, [word for word in words if word not in ROLES]
    found = (x for own in forms for start in range(len(own)) for x in _spellings(own[start:]))
    return list(dict.fromkeys(found))


def ends_like(column: str, key: str) -> bool:
    """As ``from_acct_no`` does with ``acct_no``."""
    return may_be_id(column) and may_be_id(key) and bool({*whole_nouns(key)} & {*nouns(column)})


def is_generic(column: str) -> bool:
    """Such as ``id``, which says nothing of whose it is."""
    return names.plain(column) in _GENERIC


def is_id(column: str) -> bool:
    """``grid`` and ``zip_code`` are none."""
    words = _words(column) or [""]
    is_glued = words[-1].endswith(("id", "编号")) and (
        not words[-1].isascii() or kind_of(column) is not None
    )
    ends = words[0], *[word for word in words if word not in ROLES][-1:]
    return is_glued or names.id_space(column) is not None or not _SURE_IDS.isdisjoint(ends)


def may_be_id(column: str) -> bool:
    words = _words(column) or [""]
    return is_id(column) or words[-1] in _ID_WORDS or bool(_GLUED.search(words[-1]))


def is_plural(column: str) -> bool:
    """A column ``orders`` counts them."""
    return bool(re.search(r"[^su]s$", names.plain(column)))


def is_role(column: str) -> bool:
    """Such as ``source`` or ``manager_id``, which say what a row is to another."""
    words = {_GLUED.sub("", word) for word in _words(column)} - _ID_WORDS - {""}
    return names_a_person(column) or (bool(words) and words <= ROLES | _OF_OWN_KIND)


def names_a_person(column: str) -> bool:
    """Such as ``owner`` or ``created_by``."""
    words = _telling_words(column)
    return words[-1:] in (["by"], ["to"]) or (len(words) == 1 and words[0] in _PEOPLE)


def names_own_kind(column: str) -> bool:
    return is_role(column) and any(_GLUED.sub("", x) in _OF_OWN_KIND for x in _words(column))


def implied_name(column: str) -> str:
    """For the table that a column of ids stands for: ``item``, of ``from_item_id``."""
    words = [word for word in _words(column) if word not in _ID_WORDS - {"uid", "iid"}]
    own = "_".join([word for word in words if word not in ROLES] or words)
    is_glued = len(words) == len(_words(column)) and len(own) > 3
    return names.id_space(column) or (_GLUED.sub("", own) if is_glued else own) or column
