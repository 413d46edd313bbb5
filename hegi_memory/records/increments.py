"""The backup of one commit: its ledger entry, which holds every edit in full."""

import json
from pathlib import Path
from typing import Any

from sqlalchemy import select

from hegi_memory.db.tables.ledger import ledger, ledger_texts
from hegi_memory.home import Home
from hegi_memory.runtime import Runtime
from hegi_memory.util.files import private_dir, write_atomic


def folder(home: Home) -> Path:
    return home.backups / "changes"


def save(rt: Runtime, key: str) -> None:
    with rt.db.read() as conn:
        entry = conn.execute(select(ledger).where(ledger.c.key == key)).one()
        text = conn.execute(select(ledger_texts).where(ledger_texts.c.seq == entry.seq)).first()
    content = {"entry": entry._asdict(), "text": text and text._asdict()}
    # The hash keeps apart two entries that share a number because a backup was restored.
    path = private_dir(folder(rt.home)) / f"{entry.seq:08}-{entry.hash[:12]}.json"
    write_atomic(path, json.dumps(content, ensure_ascii=False))


def load(home: Home) -> list[dict[str, Any]]:
    """Every one that can be read, oldest first: `entry` and `text` are the two tables' rows."""
    found = []
    for path in sorted(folder(home).glob("*.json")):
        try:
            found.append(json.loads(path.read_bytes()))
        except (OSError, ValueError):
            continue
    return found


def names(home: Home) -> list[tuple[int, str]]:
    """Each one's number and the start of its hash, without reading it."""
    parts = (path.stem.partition("-") for path in folder(home).glob("[0-9]*-*.json"))
    return [(int(seq), link) for seq, _, link in parts if seq.isdigit()]


def drop_through(home: Home, last: int) -> None:
    for seq, link in names(home):
        if seq <= last:
            (folder(home) / f"{seq:08}-{link}.json").unlink()
