"""Splitting text into terms, in any language."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

RULES = """
A text is NFKC-normalised and lower-cased. A word is a run of letters, marks and digits, and its
term is the word with a space on either side. With n-grams, so is each piece of that of 3 to 5
characters. A run in a script without spaces, such as Chinese, gives each character and each pair.
"""
# Thai and Lao, Myanmar, Khmer, the scripts of China and Japan, and their rarer characters.
UNSPACED = (
    (0xE00, 0xEFF),
    (0x1000, 0x109F),
    (0x1780, 0x17FF),
    (0x2E80, 0x9FFF),
    (0x20000, 0x323AF),
)
NGRAM_LENGTHS = (3, 4, 5)
_UNSEEN, _SPACE, _LETTER, _IDEOGRAPH = range(4)
_classes = np.zeros(0x110000, np.uint8)  # of the characters met so far
_CHARACTERS_AT_ONCE = 1 << 17
LONGEST_TEXT = 100_000


@dataclass(frozen=True, eq=False)
class Terms:
    """Those of some texts, as ``hashes``; text ``i`` has ``indptr[i]:indptr[i + 1]``."""

    indptr: np.ndarray
    hashes: np.ndarray
    spans: np.ndarray
    characters: np.ndarray

    @classmethod
    def of(cls, texts: Sequence[str], ngrams: bool) -> "Terms":
        from paddle_gnn.features.term_kernels import split_terms

        joined = "\0".join(texts)
        if joined.count("\0") >= len(texts) or max(map(len, texts)) > LONGEST_TEXT:
            joined = "\0".join(text[:LONGEST_TEXT].replace("\0", " ") for text in texts)
        codes = _code_points(f" {unicodedata.normalize('NFKC', joined).lower()}\0")
        classes = _classify(codes)
        # As in "iPhone手机", where the script changes.
        if len(joints := 1 + np.flatnonzero(classes[1:] + classes[:-1] == _LETTER + _IDEOGRAPH)):
            codes, classes = np.insert(codes, joints, 32), np.insert(classes, joints, _SPACE)
        characters = np.where(classes == _SPACE, np.uint32(32), codes)
        ends, longest = np.flatnonzero(codes == 0), NGRAM_LENGTHS[-1] * ngrams
        indptr, hashes, spans = split_terms(characters, classes == _IDEOGRAPH, ends, longest)
        return cls(indptr, hashes, spans, characters)

    def spelled(self, positions: np.ndarray) -> list[str]:
        text = self.characters.tobytes().decode("utf-32-le")
        return [text[start:stop] for start, stop in self.spans[positions].tolist()]


def hashes_of(terms: Sequence[str]) -> np.ndarray:
    from paddle_gnn.features.term_kernels import hash_runs

    return hash_runs(_code_points("".join(terms)), np.cumsum([0, *map(len, terms)]))


def batch_bounds(texts: Sequence[str]) -> list[int]:
    """Where to cut texts into batches that stay in the cache."""
    ends = np.fromiter(map(len, texts), np.int64, len(texts)).cumsum()
    cuts = ends.searchsorted(np.arange(0, ends[-1], _CHARACTERS_AT_ONCE))
    return np.unique([0, *cuts, len(texts)]).tolist()


def _code_points(text: str) -> np.ndarray:
    return np.frombuffer(text.encode("utf-32-le", "replace"), np.uint32)


def _classify(codes: np.ndarray) -> np.ndarray:
    classes = _classes.take(codes)
    if classes.all():
        return classes
    for code in np.unique(codes[classes == _UNSEEN]).tolist():
        is_unspaced = any(first <= code <= last for first, last in UNSPACED)
        in_words = unicodedata.category(chr(code))[0] in "LMN"
        _classes[code] = (_IDEOGRAPH if is_unspaced else _LETTER) if in_words else _SPACE
    return _classes.take(codes)
