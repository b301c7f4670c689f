"""Node numbers for ids. An id is matched as it is written, and failing that, as it is meant."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from paddle_gnn.errors import InputError
from paddle_gnn.graph.builder import Backend
from paddle_gnn.io.tables.cells import Cells, as_mask, as_text, is_text, matches, rewritten, whole
from paddle_gnn.io.tables.dictionary import Dictionary

_AT_ONCE = 1 << 18
INTEGER = r"^(0|-?[1-9]\d{0,17})$"
_UNTIDY = r"[^ -~]|  |^-?[\d,]*\d[.,]\d+([eE][-+]\d+)?$|^\d[eE]\+\d+$"
_EXPONENT = r"^-?\d([.,]\d+)?[eE][-+]\d\d$"
# A spreadsheet shows 12 digits or more in this form, and a float holds no more than 16.
_ROUNDED = r"^-?\d([.,]\d{1,9})?[eE]\+1[1-5]$|^-?\d([.,]\d+)?[eE]\+(1[6-9]|[2-9]\d)$"
_TIDYING = (
    (r"[\x{200b}\x{2060}\x{feff}\x{200e}\x{200f}\x{ad}]", ""),
    (r"[\s\p{Zs}]+", " "),
    (r"^ | $", ""),
    (r"^([1-9]\d?\d?),(\d\d\d)(?:,(\d\d\d))?(?:,(\d\d\d))?$", r"\1\2\3\4"),
    (r"^(-?\d+)[.,]0+$", r"\1"),
)
_LOOSENING = ((r"^\+?(-?)0*(\d+(\.\d+)?)$", r"\1\2"), (r"^(-?\d+\.\d*[1-9])0+$", r"\1"))


def tidied(ids: pa.Array) -> pa.Array:
    """Without what nobody means: odd spaces, and a whole number written as 8.0 or 8e+00."""
    if pc.all(pc.ascii_is_decimal(ids)).as_py():
        return ids
    is_untidy = matches(ids, _UNTIDY)
    if not is_untidy.any():
        return ids
    odd = rewritten(pc.utf8_normalize(ids.filter(is_untidy), "NFC"), _TIDYING)
    if (is_exponent := matches(odd, _EXPONENT) & ~matches(odd, _ROUNDED)).any():
        numbers = pc.replace_substring(odd.filter(is_exponent), ",", ".").cast(pa.float64())
        odd = pc.replace_with_mask(odd, is_exponent, as_text(numbers))
    return pc.replace_with_mask(ids, is_untidy, odd)


def loosened(ids: pa.Array) -> pa.Array:
    """The same for all spellings of one number, such as 007 and 7, or 21.10 and 21.1."""
    ids = tidied(ids)
    if not pc.all(pc.string_is_ascii(ids)).as_py():
        ids = pc.utf8_normalize(ids, "NFKC")
    if not matches(ids, r"^[-+]?0\d|^\+|\.\d*0$").any():
        return ids
    return rewritten(ids, _LOOSENING)


def refuse_rounded(ids: pa.Array, origin: str) -> None:
    if is_text(ids) and len(signed := ids.filter(pc.match_substring(ids, "+"))):
        for found in signed.filter(matches(signed, _ROUNDED))[:1]:
            raise InputError(
                f"{origin} has the id {found.as_py()!r}, a long number whose last digits were "
                "lost, as in a spreadsheet. Export the table again, with its ids as text."
            )


class NodeIndex:
    """The ids in node order. With ``integers``, every table types them so; else they are text."""

    def __init__(self, backend: Backend, integers: bool, expected: int = 0) -> None:
        self._backend, self.integers = backend, integers
        self._exact = self.new_dictionary(expected)
        self.kind = pa.int64() if integers else pa.string()
        self._stored: list[pa.Array] = []

    def new_dictionary(self, expected: int = 0) -> Dictionary:
        return Dictionary(lambda size: self._backend.require(size, "Joining the ids"), expected)

    def __len__(self) -> int:
        return len(self._exact)

    @property
    def _pieces(self) -> Iterator[pa.Array]:
        for stored in self._stored:
            for start in range(0, len(stored), _AT_ONCE):
                yield stored[start : start + _AT_ONCE].cast(self.kind)

    @property
    def ids(self) -> pa.ChunkedArray:
        return pa.chunked_array(list(self._pieces), self.kind)

    def id_of(self, node: int) -> str:
        return str(pa.chunked_array(self._stored)[int(node)].as_py())

    def as_ids(self, cells: Cells) -> pa.Array:
        return whole(cells).cast(pa.int64()) if self.integers else as_text(cells)

    def joined(self, pieces: list[pa.Array]) -> pa.Array:
        self._backend.require(2 * sum(piece.nbytes for piece in pieces), "Collecting the ids")
        return pa.concat_arrays(pieces)

    def add(self, ids: pa.Array) -> np.ndarray:
        """The node of each of these, made anew unless it is written just so already."""
        nodes, new = self._exact.add(ids)
        self._stored.append(new)
        if len(new):
            vars(self).pop("_loose", None)
        return nodes

    def find_exact(self, cells: Cells) -> np.ndarray:
        is_ready = cells.type == self.kind
        return self._exact.find(cells if is_ready else self.as_ids(cells))

    def find(self, cells: Cells) -> np.ndarray:
        """The node of each cell; -1 if it is empty, is no node or could be two."""
        nodes = self.find_exact(cells)
        if self.integers or not len(self) or nodes.min(initial=0) >= 0:
            return nodes
        missed = as_text(cells.filter(nodes < 0)).dictionary_encode()
        spellings = missed.dictionary
        found = self._exact.find(spellings)
        for respell in (lambda ids: self._exact.find(tidied(ids)), self._find_loosely):
            if (found < 0).any():
                found[found < 0] = respell(spellings.filter(found < 0))
        nodes[nodes < 0] = np.append(found, -1)[missed.indices.fill_null(-1).to_numpy()]
        return nodes

    @cached_property
    def _loose(self) -> tuple[Dictionary, np.ndarray]:
        keys = self.new_dictionary(len(self))
        numbers = np.concatenate([keys.add(loosened(piece))[0] for piece in self._pieces])
        nodes = np.full(len(keys) + 1, -1, np.int32)
        nodes[numbers] = np.arange(len(numbers))
        nodes[:-1][np.bincount(numbers) > 1] = -1
        return keys, nodes

    def _find_loosely(self, ids: pa.Array) -> np.ndarray:
        keys, nodes = self._loose
        return nodes[keys.find(loosened(ids))]

    def add_rows(self, batches: Iterable[Cells], origin: str) -> np.ndarray:
        """The node of each row of a table; -1 without an id. Ids that it lists apart stay apart."""
        is_first, found, missed = not len(self), [], []
        for cells in batches:
            refuse_rounded(ids := self.as_ids(cells), origin)
            found.append(self.add(ids) if is_first else self._exact.find(ids))
            missed += [] if is_first else [ids.filter(found[-1] < 0)]
        nodes = np.concatenate(found)
        if missed and len(ids := pa.concat_arrays(missed)):
            matched = self.find(ids)
            matched[np.isin(matched, nodes)] = -1
            matched[matched < 0] = self.add(ids.filter(matched < 0))
            nodes[nodes < 0] = matched
        return nodes

    def add_spellings(self, spellings: pa.Array, origin: str) -> None:
        """Make nodes, in sorted order, of distinct ids that no table lists."""
        self._backend.require(2 * spellings.nbytes + 8 * len(spellings), "Sorting the ids")
        self._exact.expected = len(self) + len(spellings)
        numbers, words = spellings, spellings[:0]
        if not self.integers:
            if not (is_integer := matches(spellings, INTEGER)).all():
                spellings = self._one_spelling_each(spellings, origin)
                is_integer = matches(spellings, INTEGER)
            numbers = spellings.filter(is_integer).cast(pa.int64())
            words = spellings.filter(~is_integer) if is_integer.any() else spellings
        for ids in (numbers, words):
            order = pc.sort_indices(ids)
            for start in range(0, len(ids), _AT_ONCE):
                self.add(ids.take(order[start : start + _AT_ONCE]).cast(self.kind))

    def _one_spelling_each(self, spellings: pa.Array, origin: str) -> pa.Array:
        if not matches(spellings, r"[^ -~]|  |^[-+\d]").any():
            return spellings
        tidy = tidied(spellings)
        if matches(tidy, INTEGER).all():
            return tidy.unique()
        # Among codes such as 250.1, a 250.0 may differ from a 250.00.
        if not tidy.equals(spellings) and not matches(tidy, r"^\d+\.\d+$").any():
            order = np.argsort(as_mask(pc.not_equal(tidy, spellings)), kind="stable")
            groups = self.new_dictionary().add(tidy.take(order))[0]
            kept = order[np.unique(groups, return_index=True)[1]]
            spellings, tidy = spellings.take(kept), tidy.take(kept)
        if not (loose := loosened(tidy)).equals(spellings):
            groups = self.new_dictionary().add(loose)[0]
            for group in np.flatnonzero(np.bincount(groups) > 1)[:1]:
                one, other = spellings.filter(groups == group)[:2].to_pylist()
                raise InputError(
                    f"{origin} has the ids {one!r} and {other!r}, which may be one number written "
                    "in two ways. Write it in one, or list both in a node table to keep them apart."
                )
        return spellings

    def as_integers(self, strictly: bool = False) -> np.ndarray | None:
        """The ids as numbers; ``strictly``, only if every one would be written just so again."""
        numbers, first = np.empty(len(self), np.int64), 0
        for piece in self._pieces:
            try:
                own = (piece if strictly or self.integers else tidied(piece)).cast(pa.int64())
            except pa.ArrowInvalid:
                return None
            if strictly and not own.cast(piece.type).equals(piece):
                return None
            numbers[first : first + len(own)] = own.to_numpy()
            first += len(own)
        return numbers

    def finish(self, keep_text: bool) -> Any:
        """For `Graph.ids`: None where they are 0 to N - 1. No node can be added afterwards."""
        if not keep_text and (numbers := self.as_integers(strictly=True)) is not None:
            self._stored = [pa.array(numbers)]
            return None if np.array_equal(numbers, np.arange(len(self))) else numbers
        sink = self._backend.text_sink()
        for piece in self._pieces:
            sink.append(piece)
        ids = sink.finish()
        if not isinstance(ids, np.ndarray):  # on disk, where they take no memory
            self._stored = [ids.as_arrow()]
        return ids
