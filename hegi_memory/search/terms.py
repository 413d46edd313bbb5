"""Text as search terms: English stems, pairs of CJK characters, and identifiers kept whole."""

import re
import sqlite3
import threading
import unicodedata
from functools import cache, lru_cache

_CJK = "\u3005\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7a3\U00020000-\U0002fa1f"
# `\w` leaves out combining marks, without which Indic and Thai words fall apart.
_LETTER = f"(?:[^\\W_{_CJK}]|[\u0300-\u036f\u0900-\u0963\u0966-\u0eff])"
_PIECE = re.compile(f"([{_CJK}]+)|({_LETTER}+(?:[-_./:]{_LETTER}+)*)")
_JOINT = re.compile("[-_./:]")
_CLITIC = re.compile(r"(?<=[a-z])['\u2019](?:s|d|m|ll|re|ve)\b|n['\u2019]t\b")
_ACCENT = re.compile("(?<=[a-z])[\u0300-\u036f]+")

_STOP_WORDS = """a about after all also am an and any are as at be been before being both but by ca
can could did do does doing for from had has have having he her hers him his how i if in into is it
its just me my no nor not of on or our ours shall she should so some such than that the their theirs
them then there these they this those to too us very was we were what when where which while who
whom whose why will with wo would you your yours"""
_STOP = frozenset(_STOP_WORDS.split())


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
    # The first character alone finds a one-syllable noun under its particle.
    return [run[0], *(run[at : at + 2] for at in range(len(run) - 1))]


@lru_cache(maxsize=20_000)
def _of_word(word: str) -> tuple[str, ...]:
    parts = _JOINT.split(word)
    stems = [_stem(part) for part in parts if part not in _STOP]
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
