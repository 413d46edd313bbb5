"""One turn's block at 50,000 memories, beside a bare FTS5 query for the same words.

Ours is the whole `pre_llm_call` hook: the search, the ledger, the files and the block. Words
follow Zipf's law, and a question takes two to five of them from a memory and up to five from
elsewhere. Both sides leave out stop words and join the rest by OR. The figure is the mean.
Each memory has 30 more words as its cues, and the bare table holds those too. `uncued_ratio` is
against a table of the texts alone.
`short_ratio` is for questions of two or three words, where the hook's fixed cost shows most.
The memories are dealt out among 50 conversations, and a question is asked in that of its memory.
The bare query knows no conversations.
"""

import json
import random
import sqlite3
import statistics
import tempfile
import time
from contextlib import closing
from contextvars import ContextVar
from pathlib import Path

from hegi_memory.app import open_worker
from hegi_memory.home import Home
from hegi_memory.memory import reach
from hegi_memory.recall.turns import Turns
from hegi_memory.search.rows import wording
from hegi_memory.util.files import private_file
from rows import stock

_QUESTIONS, _CUES = 300, 30
_PLATFORM, _CHAT = (ContextVar(f"HERMES_SESSION_{name}") for name in ("PLATFORM", "CHAT_ID"))
_BARE = "SELECT rowid, text FROM {0} WHERE {0} MATCH ? ORDER BY rank LIMIT 5"


def measure(scale: float = 1.0) -> dict:
    chance = random.Random(5)
    claims = stock.claims(chance, max(100, round(50_000 * scale)))
    about = [chance.randrange(len(claims)) for _ in range(_QUESTIONS)]
    asked = [_question(chance, claims[at], chance.choice(claims)) for at in about]
    texts = list(map(stock.sentence, claims))
    pool = [word for claim in claims for word in claim]
    cues = {text: ", ".join(chance.choices(pool, k=_CUES)) for text in texts}
    ours, baseline, uncued, answered = [], [], [], 0
    with tempfile.TemporaryDirectory() as folder, closing(_bare(Path(folder), cues)) as bare:
        home = Home.resolve(Path(folder, "home"))
        private_file(home.config).write_text(json.dumps({"groups": stock.groups()}))
        with open_worker(home) as app:
            places = [app.rt.conversations.place(chat) for chat in app.rt.conversations.by_chat]
            stock.fill(home, texts, tuple(place.audience for place in places))
            with closing(sqlite3.connect(home.state)) as db, db:
                rows = ((wording(text), words) for text, words in cues.items())
                db.executemany("INSERT INTO cues VALUES (?, '', ?, 0)", rows)
            app.rt.store(app.rt.forest).index(None)
            turns = Turns(home)
            turns.before(home, "warm", "What is the first question?", platform="cli")
            for number, words in enumerate(asked):
                question, match = f"What about the {' '.join(words)}?", " OR ".join(words)
                place = places[about[number] % 50]
                _PLATFORM.set(place.platform), _CHAT.set(place.chat)
                start = time.perf_counter()
                answered += bool(turns.before(home, str(number), question, platform=place.platform))
                ours.append((time.perf_counter() - start) * 1000)
                list(reach.given(home.root, ""))  # its thread must not slow the baseline
                for table, times in (("cued", baseline), ("bare", uncued)):
                    start = time.perf_counter()
                    bare.execute(_BARE.format(table), (match,)).fetchall()
                    times.append((time.perf_counter() - start) * 1000)
    short = [at for at, words in enumerate(asked) if len(words) <= 3]
    return {
        "ours": statistics.mean(ours),
        "baseline": statistics.mean(baseline),
        "ratio": sum(ours) / sum(baseline),
        "unit": "ms",
        "median_ours": statistics.median(ours),
        "median_baseline": statistics.median(baseline),
        "short_ratio": sum(ours[at] for at in short) / sum(baseline[at] for at in short),
        "uncued_ratio": sum(ours) / sum(uncued),
        "worst_ours": max(ours),
        "memories": len(texts),
        "turns_with_a_block": answered / len(asked),
    }


def _question(chance: random.Random, own: list[str], other: list[str]) -> list[str]:
    return chance.sample(own, chance.randint(2, 5)) + chance.sample(other, chance.randint(0, 5))


def _bare(folder: Path, cues: dict[str, str]) -> sqlite3.Connection:
    with sqlite3.connect(folder / "bare.db") as db:
        db.execute("CREATE VIRTUAL TABLE bare USING fts5(text, tokenize='porter unicode61')")
        db.executemany("INSERT INTO bare VALUES (?)", zip(cues))
        db.execute("CREATE VIRTUAL TABLE cued USING fts5(text, cues, tokenize='porter unicode61')")
        db.executemany("INSERT INTO cued VALUES (?, ?)", cues.items())
    return db
