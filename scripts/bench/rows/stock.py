"""A forest of many memories, for the rows that need one."""

import itertools
import random
import sqlite3
from contextlib import closing

from hegi_memory.config import Config
from hegi_memory.home import Home
from hegi_memory.model.memory import Change, Draft, Provenance, StoreRef
from hegi_memory.stores.forest import document, layout
from hegi_memory.stores.forest.layout import Folder
from hegi_memory.util.files import private_file
from hegi_memory.util.text import digest


def claims(chance: random.Random, count: int) -> list[list[str]]:
    """The words of each, which follow Zipf's law."""
    syllables = [first + second for first in "bdfgklmnprtvz" for second in "aiou"]
    words = chance.sample(
        ["".join(parts) for parts in itertools.product(syllables, repeat=3)], 20_000
    )
    # The commonest words of a language are stop words, so the ranks begin at 50.
    weights = list(itertools.accumulate(1 / rank for rank in range(50, 50 + len(words))))
    return [
        chance.choices(words, cum_weights=weights, k=chance.randint(6, 16)) for _ in range(count)
    ]


def groups() -> list[dict]:
    """50 conversations on two platforms, each with its own people."""
    return [
        {"platform": "discord" if n % 2 else "telegram", "chat_id": str(n if n % 2 else -n)}
        | {
            "project": f"p{n}",
            "approvers": [n * 100],
            "members": [n * 100 + m for m in range(1, 9)],
        }
        for n in range(1, 51)
    ]


def sentence(claim: list[str]) -> str:
    return f"The {' '.join(claim[:3])} is {' '.join(claim[3:])}."


def fill(home: Home, texts: list[str], audiences: tuple[str, ...] = ("terminal",)) -> None:
    """The files and rows that this many commits would leave, without the ledger's chain."""
    Folder(home, Config()).create()
    why, rows = Provenance("p-0", "r-0", "decision", "terminal", 0, "terminal:0"), []
    for seq, text in enumerate(texts, 1):
        date = f"{2020 + seq % 6}-{1 + seq // 6 % 12:02}-01"
        change = Change(
            StoreRef("embedded"),
            "add",
            text,
            date=date,
            project="lab",
            audience=audiences[(seq - 1) % len(audiences)],
        )
        name = f"m-{seq:010x}"
        path = layout.leaf_path("lab", change, name)
        content = document.render(path, Draft(name, change, why))
        if not (home.forest / path).parent.exists():
            for parent, body in layout.ancestors(path).items():
                private_file(home.forest / parent).write_text(body, encoding="utf-8")
        private_file(home.forest / path).write_text(content, encoding="utf-8")
        rows.append(
            {
                "audience": change.audience,
                "seq": seq,
                "id": name,
                "path": path,
                "hash": digest(content),
            }
        )
    with closing(sqlite3.connect(home.state)) as db, db:
        entry = ":seq, :id, 0, 'add', 'embedded', '', :id, :id, 'terminal', 0, '', " + ", ".join(
            [":hash"] * 5
        )
        db.executemany(f"INSERT INTO ledger VALUES ({entry})", rows)
        db.execute("REPLACE INTO marks VALUES ('increments_saved', ?)", (str(len(rows)),))
        named = "store, profile, id, path, hash, live, audience, seq"
        standing = "'embedded', '', :id, :path, :hash, 1, :audience, :seq"
        db.executemany(f"INSERT INTO memories ({named}) VALUES ({standing})", rows)
