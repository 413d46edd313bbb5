"""The backup of one commit: its ledger entry, which holds every edit in full."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, select

from hegi_memory.db import marks
from hegi_memory.db.schema import ledger, ledger_texts
from hegi_memory.home import Home
from hegi_memory.memory.ledger import is_sound
from hegi_memory.runtime import Runtime
from hegi_memory.util.files import private_dir, write_atomic

_SAVED = "increments_saved"


def folder(home: Home) -> Path:
    return home.backups / "changes"


def every_file(home: Home) -> list[Path]:
    """With those of a history that a restore has left, and set aside in the copy that it saved."""
    return [*folder(home).glob("*"), *home.backups.glob("full-*/changes/*")]


def save(rt: Runtime) -> int:
    """Every entry that has none yet, since a restore stops at the first gap in the chain.

    Returns the last one's number, for `note_saved`.
    """
    with rt.db.read() as conn:
        last: int = marks.get(conn, _SAVED, 0)
        entries = conn.execute(select(ledger).where(ledger.c.seq > last).order_by("seq")).all()
        texts = conn.execute(select(ledger_texts).where(ledger_texts.c.seq > last))
        by_seq = {text.seq: text._asdict() for text in texts}
    for entry in entries:
        content = {"entry": entry._asdict(), "text": by_seq.get(entry.seq)}
        # The hash keeps apart two entries that share a number because a backup was restored.
        path = private_dir(folder(rt.home)) / f"{entry.seq:08}-{entry.hash[:12]}.json"
        write_atomic(path, json.dumps(content, ensure_ascii=False))
        last = entry.seq
    return last


def note_saved(conn: Connection, last: int) -> None:
    marks.put(conn, _SAVED, last)


def load(home: Home) -> list[dict[str, Any]]:
    """Every one that is intact, oldest first: `entry` and `text` are the two tables' rows."""
    found = []
    for path in sorted(folder(home).glob("*.json")):
        with suppress(OSError, ValueError, KeyError, TypeError):
            content = json.loads(path.read_bytes())
            if is_sound(content["entry"], content["text"]):
                found.append(content)
    return found


def names(home: Home) -> list[tuple[int, str]]:
    """Each one's number and the start of its hash, without reading it."""
    parts = (path.stem.partition("-") for path in folder(home).glob("[0-9]*-*.json"))
    return [(int(seq), link) for seq, _, link in parts if seq.isdigit()]


def drop_through(home: Home, last: int) -> None:
    for seq, link in names(home):
        if seq <= last:
            (folder(home) / f"{seq:08}-{link}.json").unlink()
