"""Writes the bundled conversation as two Hermes gateways would have stored it."""

import sqlite3
from contextlib import closing
from pathlib import Path

from hegi_memory.util.files import private_dir
from hegi_memory.util.yamlfile import read_yaml

_AGENTS = ("analyst", "critic")
_SCHEMA = """
CREATE TABLE sessions (id TEXT PRIMARY KEY, source TEXT, chat_id TEXT, chat_type TEXT,
    display_name TEXT);
CREATE TABLE messages (id INTEGER PRIMARY KEY, session_id TEXT, role TEXT, content TEXT,
    timestamp REAL);
INSERT INTO sessions (id, source) VALUES ('terminal', 'cli');
"""
_GROUP = "INSERT INTO sessions VALUES ('group', 'telegram', '-1001234567890', 'group', ?)"
_INSERT = "INSERT INTO messages (session_id, role, content, timestamp) VALUES (?, ?, ?, ?)"
_SECONDS_APART = 75


def write(folder: Path, now: float, language: str) -> list[Path]:
    """Each agent hears the people and itself. Only the first has a terminal session."""
    script = read_yaml(Path(__file__).with_name("sample.yaml")).data[language]
    people = script["people"]
    lines = [(session, *line) for session in ("group", "terminal") for line in script[session]]
    paths = [private_dir(folder) / f"{agent}.db" for agent in _AGENTS]
    for agent, path in zip(_AGENTS, paths, strict=True):
        with closing(sqlite3.connect(path)) as db, db:
            db.executescript(_SCHEMA)
            db.execute(_GROUP, (script["name"],))
            for number, (session, speaker, text) in enumerate(lines):
                at = now - 7200 + number * _SECONDS_APART
                if speaker == agent:
                    db.execute(_INSERT, (session, "assistant", text, at))
                elif speaker in people and session == "group":
                    labelled = f"[{speaker}|{people[speaker]}]\n{text}"
                    db.execute(_INSERT, (session, "user", labelled, at))
                elif speaker in people and agent == _AGENTS[0]:
                    db.execute(_INSERT, (session, "user", text, at))
    return paths
