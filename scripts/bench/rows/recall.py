"""One turn's block at 50,000 memories, beside a bare FTS5 query for the same words.

Ours is the whole `pre_llm_call` hook: the search, the ledger, the files and the block. Words
follow Zipf's law, and a question takes two to five of them from a memory. Both sides leave out
stop words and join the rest by OR. The figure is the mean; the medians are given too.
"""

import itertools
import random
import sqlite3
import statistics
import tempfile
import time
from contextlib import closing
from pathlib import Path

from hegi_memory.app import open_worker
from hegi_memory.home import Home
from hegi_memory.model.memory import Change, Draft, Provenance, StoreRef
from hegi_memory.recall.turns import Turns
from hegi_memory.stores.forest import document, layout
from hegi_memory.util.text import digest

_QUESTIONS = 300
_BARE = "SELECT rowid, text FROM bare WHERE bare MATCH ? ORDER BY rank LIMIT 5"


def measure(scale: float = 1.0) -> dict:
    chance = random.Random(5)
    claims = _claims(chance, max(100, round(50_000 * scale)))
    asked = [
        chance.sample(claim, chance.randint(2, 5)) for claim in chance.choices(claims, k=_QUESTIONS)
    ]
    texts = [f"The {' '.join(claim[:3])} is {' '.join(claim[3:])}." for claim in claims]
    ours, baseline, answered = [], [], 0
    with tempfile.TemporaryDirectory() as folder, closing(_bare(Path(folder), texts)) as bare:
        home = Home.resolve(Path(folder, "home"))
        with open_worker(home) as app:
            _stock(home, texts)
            app.rt.store(app.rt.forest).index(None)
            turns = Turns(home)
            turns.before("warm", "What is the first question?", platform="cli")
            for number, words in enumerate(asked):
                question, match = f"What about the {' '.join(words)}?", " OR ".join(words)
                start = time.perf_counter()
                answered += bool(turns.before(str(number), question, platform="cli"))
                middle = time.perf_counter()
                bare.execute(_BARE, (match,)).fetchall()
                ours.append((middle - start) * 1000)
                baseline.append((time.perf_counter() - middle) * 1000)
    return {
        "ours": statistics.mean(ours),
        "baseline": statistics.mean(baseline),
        "ratio": sum(ours) / sum(baseline),
        "unit": "ms",
        "median_ours": statistics.median(ours),
        "median_baseline": statistics.median(baseline),
        "worst_ours": max(ours),
        "memories": len(texts),
        "turns_with_a_block": answered / len(asked),
    }


def _claims(chance: random.Random, count: int) -> list[list[str]]:
    syllables = [first + second for first in "bdfgklmnprtvz" for second in "aiou"]
    words = chance.sample(
        ["".join(parts) for parts in itertools.product(syllables, repeat=3)], 20_000
    )
    # The commonest words of a language are stop words, so the ranks begin at 50.
    weights = list(itertools.accumulate(1 / rank for rank in range(50, 50 + len(words))))
    return [
        chance.choices(words, cum_weights=weights, k=chance.randint(6, 16)) for _ in range(count)
    ]


def _bare(folder: Path, texts: list[str]) -> sqlite3.Connection:
    with sqlite3.connect(folder / "bare.db") as db:
        db.execute("CREATE VIRTUAL TABLE bare USING fts5(text, tokenize='porter unicode61')")
        db.executemany("INSERT INTO bare VALUES (?)", zip(texts))
    return db


def _stock(home: Home, texts: list[str]) -> None:
    """The files and rows that this many commits would leave, without the ledger's chain."""
    why, rows = Provenance("p-0", "r-0", "decision", "terminal", 0, "terminal:0"), []
    for seq, text in enumerate(texts, 1):
        date = f"{2020 + seq % 6}-{1 + seq // 6 % 12:02}-01"
        change = Change(StoreRef("embedded"), "add", text, date=date, project="lab")
        name = f"m-{seq:010x}"
        path = layout.leaf_path("lab", change, name)
        content = document.render(path, Draft(name, change, why))
        (home.forest / path).parent.mkdir(parents=True, exist_ok=True)
        (home.forest / path).write_text(content, encoding="utf-8")
        rows.append({"seq": seq, "id": name, "path": path, "hash": digest(content)})
    with closing(sqlite3.connect(home.state)) as db, db:
        entry = ":seq, :id, 0, 'add', 'embedded', '', :id, :id, 'terminal', 0, '', " + ", ".join(
            [":hash"] * 5
        )
        db.executemany(f"INSERT INTO ledger VALUES ({entry})", rows)
        standing = "'embedded', '', :id, :path, :hash, 1, 'terminal', :seq"
        db.executemany(f"INSERT INTO memories VALUES ({standing})", rows)
