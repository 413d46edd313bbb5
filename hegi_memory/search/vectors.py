"""The embeddings of an index, and what they say of a query."""

import math
import sqlite3
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cache

import numpy as np

from hegi_memory.search.encoder import Array, Encoder, unit

# Memories from which the store's own spread is estimated, and the weight of knowing nothing.
_SAMPLE, _PRIOR = 2000, 5
_SMOOTHING = 3.0
# No two of these share a topic, so they show what "unrelated" looks like to a model.
_UNRELATED = (
    "The ferry leaves the harbour at dawn.",
    "Rename the column before the next release.",
    "Her brother grows tomatoes on the roof.",
    "Interest rates fell for a third month.",
    "도서관은 월요일마다 문을 닫는다.",
    "감기에 걸려서 약을 먹었습니다.",
    "축구 경기는 무승부로 끝났다.",
    "논문 초록은 영어로 작성한다.",
)


@cache
def _anchors(encoder: Encoder) -> Array:
    return encoder.encode(_UNRELATED)


class Vectors:
    """Rows are embedded in the order of their numbers, which only grow."""

    def __init__(self, encoder: Encoder) -> None:
        self._encoder = encoder
        anchors = _anchors(encoder)
        self._floor = float((anchors @ anchors.T)[np.triu_indices(len(anchors), 1)].mean())
        self._width = anchors.shape[1]
        self._numbers: list[int] = []
        self._fitted = 0
        self._centre: Array = anchors.mean(axis=0)
        self._prior = self._centre
        self._basis: Array = np.eye(self._width, dtype=np.float32)
        self._matrix: Array = anchors[:0]

    def fill(self, db: sqlite3.Connection, most: int) -> bool:
        last = "SELECT coalesce(max(number), 0) FROM vectors"
        query = f"SELECT number, text FROM entries WHERE number > ({last}) ORDER BY number LIMIT ?"
        if not (due := dict(db.execute(query, (most,)))):
            return False
        blobs = (row.astype("<f2").tobytes() for row in self._encoder.encode([*due.values()]))
        with db:
            db.executemany("REPLACE INTO vectors VALUES (?, ?)", zip(due, blobs, strict=True))
        return True

    def ask(self, db: sqlite3.Connection, query: str) -> "Question":
        self._follow(db)
        return Question(self, db, query)

    def _follow(self, db: sqlite3.Connection) -> None:
        """A deleted row may linger here until the next fit. No entry answers to its number."""
        numbers, vectors = self._read(db, f"number > {self._numbers[-1] if self._numbers else 0}")
        if len(self._numbers) + len(numbers) > self._fitted * 1.1:
            self._numbers, vectors = self._read(db, "1") if self._numbers else (numbers, vectors)
            self._fit(vectors[:: len(vectors) // _SAMPLE + 1])
            self._fitted, self._matrix = len(vectors), self._whiten(vectors)
        elif numbers:
            self._numbers += numbers
            self._matrix = np.concatenate([self._matrix, self._whiten(vectors)])

    def _fit(self, sample: Array) -> None:
        """Play down what the store's memories have in common, such as their language and field."""
        self._centre = (sample.sum(axis=0) + _PRIOR * self._prior) / (len(sample) + _PRIOR)
        spread = sample - self._centre
        # Few memories say little about the spread, so they are counted as if there were more.
        variances, axes = np.linalg.eigh(spread.T @ spread / max(len(sample), self._width // 2))
        self._basis = axes / np.sqrt(variances + _SMOOTHING * (1 - self._floor) / self._width)

    def _whiten(self, vectors: Array) -> Array:
        return unit((vectors - self._centre) @ self._basis)

    def _read(self, db: sqlite3.Connection, where: str) -> tuple[list[int], Array]:
        rows = dict(db.execute(f"SELECT number, vector FROM vectors WHERE {where} ORDER BY number"))
        flat = np.frombuffer(b"".join(rows.values()), "<f2")
        return list(rows), flat.reshape(-1, self._width).astype(np.float32)


class Question:
    def __init__(self, vectors: Vectors, db: sqlite3.Connection, query: str) -> None:
        self._vectors, self._db, self._encoder = vectors, db, vectors._encoder
        self._pieces = self._encoder.pieces(query)[1:-1]
        self._plain = self._encoder.encode([query])[0]
        self._whitened = vectors._whiten(self._plain)

    def nearest(self, limit: int) -> list[int]:
        best = np.argsort(self._vectors._matrix @ -self._whitened)[:limit]
        return [self._vectors._numbers[at] for at in best]

    def signals(self, texts: Mapping[int, str]) -> dict[int, dict[str, float]]:
        store = self._vectors
        numbers, vectors = store._read(self._db, f"number IN ({','.join(map(str, texts))})")
        if not numbers:
            return {}
        measures = {
            "similarity": (vectors @ self._plain - store._floor) / (1 - store._floor),
            "standout": store._whiten(vectors) @ self._whitened,
            "echo": self._echo(texts[number] for number in numbers),
        }
        return {
            number: {name: float(values[at]) for name, values in measures.items()}
            for at, number in enumerate(numbers)
        }

    def _echo(self, texts: Iterable[str]) -> Array:
        """How well each text has a like piece for every piece of the query, the rare ones most."""
        held = [set(self._encoder.pieces(text)) for text in texts]
        counts = Counter(piece for pieces in held for piece in pieces)
        if not self._pieces:
            return np.zeros(len(held))
        column = {piece: at for at, piece in enumerate(counts)}
        vectors = self._encoder.piece_vectors
        likeness = vectors([*counts]) @ vectors(self._pieces).T
        rarity = np.array([math.log((len(held) + 20) / (counts[p] + 0.5)) for p in self._pieces])
        best = np.array([likeness[[column[p] for p in pieces]].max(axis=0) for pieces in held])
        shares: Array = best @ rarity / rarity.sum()
        return shares
