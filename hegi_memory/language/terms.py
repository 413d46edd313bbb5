"""Text as search terms: English stems, pairs of CJK characters, and identifiers kept whole."""

import re
import sqlite3
import threading
import unicodedata
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache

from hegi_memory.language.lexicon import ENDINGS, IRREGULAR, LIGHT, STOP

_CJK = "\u3005\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7a3\U00020000-\U0002fa1f"
# `\w` leaves out combining marks, without which Indic and Thai words fall apart.
_LETTER = f"(?:[^\\W_{_CJK}]|[\u0300-\u036f\u0900-\u0963\u0966-\u0eff])"
_PIECE = re.compile(f"([{_CJK}]+)|({_LETTER}+(?:[-_./:]{_LETTER}+)*)")
_JOINT = re.compile("[-_./:]")
_CLITIC = re.compile(r"(?<=[a-z])['\u2019](?:s|d|m|ll|re|ve)\b|n['\u2019]t\b")
_ACCENT = re.compile("(?<=[a-z])[\u0300-\u036f]+")

_ENDING = re.compile(f"(?:{'|'.join(ENDINGS)})$")


def fold(text: str) -> str:
    """One spelling for every width, case, accent and Unicode form."""
    if text.isascii():
        return text.lower()
    apart = unicodedata.normalize("NFKD", text).casefold()
    return unicodedata.normalize("NFC", _ACCENT.sub("", apart))


def terms(text: str) -> list[str]:
    """The terms of `text` in order, with repeats. None holds a space or a quote."""
    folded = fold(text)
    found: list[str] = []
    for run, word in _PIECE.findall(_CLITIC.sub("", folded)):
        found += _of_run(run) if run else _of_word(word)
    # A text of stop words or symbols alone must still find itself.
    return found or [piece.encode("utf-8", "replace").hex() for piece in folded.split()]


def _of_run(run: str) -> list[str]:
    stem = _ENDING.sub("", run) if len(run) < 30 else run
    # One syllable before an ending may be half of a noun, so the pair stays.
    stem = run[:2] if len(stem) == 1 else stem
    # A character alone finds a word of one: the first in Korean, any where words have no spaces.
    alone = [c for at, c in enumerate(stem) if not at or "\u3400" <= c <= "\u9fff"]
    return [*alone, *(stem[at : at + 2] for at in range(len(stem) - 1))]


@cache
def _light() -> frozenset[str]:
    return frozenset(terms(LIGHT))


def substance(term: str) -> float:
    """How much a term can say about a topic, whatever the store holds."""
    if term in _light():
        return 0.3
    return 0.6 if len(term) == 1 else 1


def of_substance(held: Iterable[str]) -> Iterator[str]:
    """The terms that can name a topic. What a claim is about is usually the first of them."""
    light = _light()
    return (term for term in held if len(term) > 1 and term not in light)


def is_cjk(term: str) -> bool:
    return term[0] >= "\u3005"


@lru_cache(maxsize=20_000)
def _of_word(word: str) -> tuple[str, ...]:
    parts = _JOINT.split(word)
    stems = [_stem(IRREGULAR.get(part, part)) for part in parts if part not in STOP]
    return (*stems, "_".join(parts)) if len(parts) > 1 else tuple(stems)


_stemming = threading.Lock()


def _stem(word: str) -> str:
    """Porter's stem, from SQLite, which offers it only as a tokenizer."""
    if not (word.isascii() and word.isalpha()):
        return word
    with _stemming:
        db = _stemmer()
        db.execute("INSERT INTO word VALUES (?)", (word,))
        stem: str = db.execute("SELECT term FROM stem").fetchone()[0]
        db.rollback()
    return stem


@cache
def _stemmer() -> sqlite3.Connection:
    db = sqlite3.connect(":memory:", check_same_thread=False)
    db.execute("CREATE VIRTUAL TABLE word USING fts5(text, tokenize='porter ascii', content='')")
    db.execute("CREATE VIRTUAL TABLE stem USING fts5vocab(word, 'row')")
    return db
