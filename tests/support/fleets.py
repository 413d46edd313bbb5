"""Profiles with memories, skills and staged writes as Hermes leaves them, and a whole fleet."""

import itertools
import json
import random
import time
from contextlib import closing
from datetime import UTC, datetime

import yaml

from support.hermes_db import HermesDb

NAMES = [
    "default",
    "analyst",
    "archivist",
    "builder",
    "critic",
    "editor",
    "librarian",
    "monitor",
    "planner",
    "reviewer",
    "scout",
    "translator",
    "tutor",
]
_JOINT = "\n§\n"
_staged = itertools.count(0xA0000001)

_THINGS = [
    "heron",
    "otter",
    "juniper",
    "basalt",
    "lantern",
    "saffron",
    "glacier",
    "walnut",
    "falcon",
    "meadow",
    "cobalt",
    "harbor",
    "thistle",
    "quartz",
    "marlin",
    "tundra",
    "orchid",
    "badger",
    "comet",
    "willow",
    "ember",
    "lagoon",
    "sparrow",
    "granite",
]
_KINDS = ("survey", "corpus", "pipeline", "report", "dashboard", "archive", "trial", "grant")
_FACTS = (
    "The {subject} is reviewed by the {other} team, who want {count} days of notice.",
    "Figures for the {subject} take the {other} palette and a width of {count} mm.",
    "Backups of the {subject} are kept for {count} weeks in the {other} vault.",
    "Questions about the {subject} go to the {other} desk, extension {count}.",
    "Before sharing the {subject}, strip the {other} column and round to {count} rows.",
    "{subject} 자료는 {other} 폴더에 {count}개씩 묶어 보관한다.",
)


def remember(home, *entries, file="MEMORY.md"):
    path = home / "memories" / file
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(_JOINT.join(entries), encoding="utf-8")
    return path


def remembered(home, file="MEMORY.md"):
    path = home / "memories" / file
    return list(filter(None, path.read_text("utf-8").split(_JOINT))) if path.exists() else []


def configure(home, **settings):
    home.mkdir(parents=True, exist_ok=True)
    (home / "config.yaml").write_text(f"# Mine.\n{yaml.safe_dump(settings)}", encoding="utf-8")
    return home


def skill_text(name, description="Does a thing.", body="Do it step by step.", **front):
    header = yaml.safe_dump({"name": name, "description": description, **front}, sort_keys=False)
    return f"---\n{header}---\n\n{body}\n"


def skill(home, name, *words, folder="", **front):
    path = home / "skills" / folder / name / "SKILL.md"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(skill_text(name, *words, **front), encoding="utf-8")
    return path


def record_use(home, name, *, created=None, **record):
    """A record of the curator's, for a skill that the agent made."""
    path = home / "skills" / ".usage.json"
    records = json.loads(path.read_text()) if path.exists() else {}
    day = created and datetime.fromtimestamp(created, UTC).isoformat()
    records[name] = {"created_by": "agent", "created_at": day, "state": "active", **record}
    path.write_text(json.dumps(records))


def stage(home, subsystem="memory", *, at=None, origin="foreground", **payload):
    name = f"{next(_staged):08x}"
    path = home / "pending" / subsystem / f"{name}.json"
    path.parent.mkdir(parents=True, exist_ok=True)
    about = {"id": name, "subsystem": subsystem, "action": payload.get("action"), "summary": ""}
    record = {**about, "origin": origin, "created_at": at or time.time(), "payload": payload}
    path.write_text(json.dumps(record, ensure_ascii=False), encoding="utf-8")
    return path


def generate(root, *, most_skill_files=2300, messages=400_000, budget=2200, seed=1):
    """Thirteen profiles whose `MEMORY.md` is at 117 to 162% of its budget. Returns their homes.

    Every fourth `USER.md` is over its budget too. Some entries overlap, and some are stale.
    """
    dice = random.Random(seed)
    subjects = [" ".join(words) for words in itertools.product(_THINGS, _THINGS, _KINDS)]
    dice.shuffle(subjects)
    homes = {name: root if name == "default" else root / "profiles" / name for name in NAMES}
    for place, home in enumerate(homes.values()):
        share = (len(homes) - place) / len(homes)
        limits = {"memory_char_limit": budget, "user_char_limit": budget * 5 // 8}
        # At full size, as long as the file that Hermes's setup writes.
        parts = {f"part{n}": dict.fromkeys("abcdefg", n) for n in range(most_skill_files // 38)}
        configure(home, model={"default": "mock"}, memory=limits, **parts)
        remember(home, *_entries(dice, subjects, budget * (1.62 - 0.45 * place / (len(homes) - 1))))
        size = budget * (0.8 if place % 4 == 1 else 0.1)
        remember(home, *_entries(dice, subjects, size), file="USER.md")
        _skills(home, dice, round(most_skill_files * share))
        _talk(home, round(messages * share / 7))
    return homes


def _entries(dice, subjects, size):
    entries = []
    while len(_JOINT.join(entries)) < size - 40:
        subject, roll = subjects.pop(), dice.random()
        values = {"other": dice.choice(_THINGS), "count": dice.randint(2, 99)}
        entry = dice.choice(_FACTS).format(subject=subject, **values)
        if roll < 0.05:
            entry = f"The {subject} lives in /srv/gone/{subject.replace(' ', '-')}."
        elif roll < 0.1:
            entry = f"The deadline of the {subject} is 2025-0{dice.randint(1, 9)}-15."
        elif roll < 0.2 and entries:
            entry = f"{entries[-1]} The same holds for the {subject}."
        entries.append(entry)
    return entries


def _skills(home, dice, files):
    for number in itertools.count():
        if files <= 0:
            return
        name = f"{dice.choice(_THINGS)}-{dice.choice(_KINDS)}-{number}"
        body = "Check the input, do the work, and report what changed.\n" * dice.randint(5, 80)
        folder = skill(home, name, f"Looks after {name}.", body, folder=f"set{number % 20}").parent
        notes = min(files - 1, dice.randint(0, 8))
        for note in range(notes):
            (folder / "references").mkdir(exist_ok=True)
            (folder / "references" / f"note-{note}.md").write_text(body)
        files -= 1 + notes


def _talk(home, count):
    with closing(HermesDb(home / "state.db")) as db, db.conn:
        db.conn.execute("BEGIN")
        sessions = [db.session(f"20260101_000000_{n:08x}") for n in range(count // 100 + 1)]
        db.conn.executemany(
            "INSERT INTO messages (session_id, role, content, timestamp) VALUES (?, 'tool', '', ?)",
            ((sessions[n // 100], 1_700_000_000.5 + n) for n in range(count)),
        )
