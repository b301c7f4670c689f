"""Free text, such as titles, names and descriptions, as sparse TF-IDF."""

import weakref
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any, ClassVar

import numpy as np
import scipy.sparse as sp

from paddle_gnn._runtime.threads import run_blocks
from paddle_gnn.features.categories import as_text, cells_in, codes_of, count_cells, values_at
from paddle_gnn.features.kind import Reader, Rows
from paddle_gnn.features.terms import Terms, batch_bounds, hashes_of
from paddle_gnn.graph import Graph
from paddle_gnn.graph.columns import Matrix, TextColumn
from paddle_gnn.propagation.diffusion import Features
from paddle_gnn.propagation.sparse import SparseMap

MOST_TERMS = 20_000
SHORT = 40  # characters in the mean cell of a column that gets n-grams
_MOST_SAMPLED, _MOST_SAMPLED_CHARACTERS = 100_000, 8_000_000
# A fit reads a graph's text several times. This keeps each column's latest encoding meanwhile.
_encoded: "weakref.WeakKeyDictionary[Graph, dict[Any, Any]]" = weakref.WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class Text:
    """A feature for each of the ``terms``: (1 + ln count) × ``idf``, in rows of length 1."""

    kind: ClassVar[str] = "text"
    column: str
    ngrams: bool
    terms: list[str]
    idf: np.ndarray

    @classmethod
    def fit(cls, name: str, column: TextColumn) -> "Text | None":
        """Of the commonest terms that are in two or more cells, and not in all."""
        texts, cells, ngrams = _sample(column)
        candidates = _recurring_terms(texts, cells, ngrams) if texts else []
        if not candidates:
            return None
        matrix = cls(name, ngrams, candidates, np.ones(len(candidates), np.float32)).encoder()(
            texts
        )
        counts = np.bincount(matrix.indices, cells.repeat(np.diff(matrix.indptr)), len(candidates))
        usable = np.flatnonzero((counts >= 2) & (counts < cells.sum()))
        kept = np.sort(usable[np.argsort(-counts[usable], kind="stable")[:MOST_TERMS]])
        idf = (1 + np.log((1 + cells.sum()) / (1 + counts[kept]))).astype(np.float32)
        return cls(name, ngrams, [candidates[each] for each in kept], idf) if len(kept) else None

    @property
    def width(self) -> int:
        return len(self.terms)

    def names(self, numeric: list[str]) -> list[str]:
        return list(map(self._name, self.terms))

    def _name(self, term: str) -> str:
        return f"{'the word ' * (term[0] == term[-1] == ' ')}{term.strip()!r} in {self.column}"

    def words_of_pieces(self, cells: Sequence[str]) -> dict[str, str]:
        """From the name of each term to that of the last short word that it is a piece of."""
        terms = Terms.of(cells, self.ngrams)
        text, spans = terms.characters.tobytes().decode("utf-32-le"), terms.spans.tolist()
        named = {}
        for start, stop in spans:
            word = text[text.rindex(" ", 0, start + 1) : text.index(" ", stop - 1) + 1]
            if self.ngrams or len(word) <= 8:  # a longer run of Chinese is a sentence
                named[self._name(text[start:stop])] = self._name(word)
        return named

    def encoder(self) -> Callable[[Sequence[str]], sp.csr_array]:
        from paddle_gnn.features.term_kernels import make_table, weigh_terms

        vocabulary = hashes_of(self.terms)
        known = vocabulary, make_table(vocabulary), self.idf

        def encode(texts: Sequence[str]) -> sp.csr_array:
            def job(start: int, stop: int) -> tuple[np.ndarray, ...]:
                terms = Terms.of(texts[start:stop], self.ngrams)
                return weigh_terms(terms.indptr, terms.hashes, *known)

            values, indices, lengths = map(
                np.concatenate, zip(*run_blocks(job, batch_bounds(texts)))
            )
            indptr = np.append(0, lengths.cumsum()).astype("i4" if len(values) < 2**31 else "i8")
            return sp.csr_array((values, indices, indptr), (len(texts), self.width))

        return encode

    def reader(self, graph: Graph, notes: list[str]) -> Reader:
        encode = partial(encode_cells, self.encoder(), as_text(graph, self.column))
        return remembering(graph, self, encode, SparseMap.from_scipy)


def encode_cells(
    encode: Callable[[Sequence[str]], Matrix], column: TextColumn, rows: Rows
) -> Matrix:
    """Each distinct cell is encoded once. An empty one is the empty text."""
    codes = codes_of(column, rows)
    if len(codes) and codes[0] >= 0 and np.all(codes[1:] > codes[:-1]):
        return encode(values_at(column, codes))
    used, positions = np.unique(np.append(codes, -1), return_inverse=True)
    return encode(["", *values_at(column, used[1:])])[positions[:-1]]


def remembering(
    graph: Graph, part: Any, encode: Callable[[Rows], Matrix], wrap: Callable[[Any], Features]
) -> Reader:
    """A reader that encodes a graph in memory once, unless only a few of its rows are wanted."""

    def read(rows: Rows, _: Matrix) -> Features:
        nodes, kept = graph.num_nodes, _encoded.setdefault(graph, {})
        count = rows.stop - rows.start if isinstance(rows, slice) else len(rows)
        owner, matrix = kept.get(key := (part.kind, part.column), (None, None))
        if owner is not part:
            if graph.store is not None or 10 * count < nodes:
                return wrap(encode(rows))
            _, matrix = kept[key] = part, encode(slice(0, nodes))
        return wrap(matrix if isinstance(rows, slice) and count == nodes else matrix[rows])

    return read


def _sample(column: TextColumn) -> tuple[list[str], np.ndarray, bool]:
    """Distinct texts, how many cells have each, and whether they are short.

    Many are sampled by a hash of the text, so that the order of the rows has no say.
    """
    cells = count_cells(column)
    lengths = np.fromiter(map(len, cells_in(column)), np.int32, len(cells))
    ngrams = bool(lengths @ cells < SHORT * cells.sum())
    characters = int(lengths.sum(dtype=np.int64)) * (3 if ngrams else 1)
    share = min(_MOST_SAMPLED / max(len(cells), 1), _MOST_SAMPLED_CHARACTERS / max(characters, 1))
    chosen = cells > 0
    if share < 1:
        chosen &= text_hashes(cells_in(column), len(cells)) < share * 2**32
    return values_at(column, np.flatnonzero(chosen)), cells[chosen], ngrams


def text_hashes(texts: Any, count: int) -> np.ndarray:
    encoded = (text.encode(errors="replace") for text in texts)
    return np.fromiter(map(zlib.crc32, encoded), np.uint32, count)


def _recurring_terms(texts: list[str], cells: np.ndarray, ngrams: bool) -> list[str]:
    """The commonest terms that come twice, sorted; more of them than will be kept."""
    bounds = batch_bounds(texts)

    def count(start: int, stop: int) -> np.ndarray:
        terms = Terms.of(texts[start:stop], ngrams)
        return terms.hashes.repeat(np.minimum(cells[start:stop], 2).repeat(np.diff(terms.indptr)))

    hashes, counts = np.unique(np.concatenate(run_blocks(count, bounds)), return_counts=True)
    commonest = np.argsort(-counts, kind="stable")[: min(np.sum(counts > 1), 2 * MOST_TERMS)]
    sought, found = hashes[np.sort(commonest)], []
    for start, stop in pairwise(bounds):
        if len(sought):
            terms = Terms.of(texts[start:stop], ngrams)
            places = sought.searchsorted(terms.hashes).clip(max=len(sought) - 1)
            hits = np.flatnonzero(sought[places] == terms.hashes)
            met, first = np.unique(places[hits], return_index=True)
            found += terms.spelled(hits[first])
            sought = np.delete(sought, met)
    return sorted(found)
