"""The language of the verdict and the report. English is the key to every other."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from paddle_gnn._runtime.chinese import CHINESE
from paddle_gnn.errors import require_choice

LANGUAGES: dict[str, dict[str, str]] = {"en": {}, "zh": CHINESE}
_phrases = ContextVar("phrases", default=LANGUAGES["en"])


@contextmanager
def speaking(lang: str) -> Iterator[None]:
    require_choice("lang", lang, LANGUAGES)
    token = _phrases.set(LANGUAGES[lang])
    try:
        yield
    finally:
        _phrases.reset(token)


def say(phrase: str, /, **values: object) -> str:
    """Our own ``phrase``, and never a user's text, with the ``values`` filled in."""
    phrase = _phrases.get().get(phrase, phrase)
    return phrase.format(**values) if values else phrase
