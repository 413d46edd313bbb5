"""The input of `hegi try`: a person's own conversations, or the bundled sample."""

import os
import re
import shutil
import sqlite3
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import yaml
from sqlalchemy import Connection, select

from hegi_memory.collect.duties import source_at
from hegi_memory.config import Config, load_config
from hegi_memory.db.schema import messages
from hegi_memory.errors import ConfigError, InputError
from hegi_memory.extract.rules import minutes
from hegi_memory.hermes import profiles, settings, skills
from hegi_memory.home import Home
from hegi_memory.language import transcripts
from hegi_memory.model.sources import Group, is_export
from hegi_memory.records.audiences import COPY_OF
from hegi_memory.telegram import export
from hegi_memory.util.files import private_dir
from hegi_memory.util.yamlfile import read_yaml

_HTML = ("messages*.html", "export_results.html", "*/messages.html")
_GIVE = "Give a Hermes home that has had a conversation, an export, or a transcript's file."


@dataclass
class Inputs:
    files: dict[str, Path] = field(default_factory=dict)
    """Those that can be read, by the name that their agent will have."""
    holds: dict[str, list[Group]] = field(default_factory=dict)
    transcripts: dict[Path, int] = field(default_factory=dict)
    """Each with its number of turns."""
    troubles: list[str] = field(default_factory=list)
    config: Config = field(default_factory=Config)
    """Of a home among the paths. It may know the professor and the time zone."""

    @property
    def databases(self) -> list[Path]:
        return [path for path in self.files.values() if not is_export(path)]

    @property
    def homes(self) -> list[Path]:
        """The profiles whose sessions these may be: one gateway can serve all under its root."""
        own = [path.parent for path in self.databases if path.name == "state.db"]
        return list(dict.fromkeys(own + [p.home for home in own for p in profiles.under(home)]))

    @property
    def has_model(self) -> bool:
        return any(settings.read_or_defaults(home).get("model") for home in self.homes)

    @property
    def groups(self) -> list[Group]:
        """The busiest first."""
        counts, names = Counter[str](), dict[str, str]()
        for group in (group for held in self.holds.values() for group in held):
            counts[group.chat_id] += group.messages
            names[group.chat_id] = group.name or names.get(group.chat_id, "")
        return [Group(chat_id, names[chat_id], count) for chat_id, count in counts.most_common()]

    def group(self, chat_id: str | None) -> Group | None:
        """None if there is no group at all. An export's own form of an id will do."""
        if not chat_id:
            return next(iter(self.groups), None)
        given = chat_id.strip()
        forms = {given, f"-{given}", str(-(10**12) - int(given)) if given.isdecimal() else given}
        for group in self.groups:
            if group.chat_id in forms:
                return group
        held = ", ".join(f"{group.chat_id} {group.name}".strip() for group in self.groups)
        raise InputError(f"there is no group {given} in this input; it holds {held or 'none'}")

    def holding(self, group: Group | None) -> dict[str, Path]:
        return {
            name: path
            for name, path in self.files.items()
            if group and any(held.chat_id == group.chat_id for held in self.holds[name])
        }


def find(paths: Sequence[Path]) -> Inputs:
    """One that cannot be read is named in `troubles`, unless none can."""
    found, named = Inputs(), dict[Path, str]()
    for path in paths:
        files = _in_folder(path) if path.is_dir() else [path]
        if not files and any(any(path.glob(name)) for name in _HTML):
            found.troubles.append(f"{path}: this is an HTML export; {export.HOW}")
        elif not files:
            found.troubles.append(
                f"{path}: it holds no state.db and no Telegram result.json. {_GIVE}"
            )
        if path.is_dir() and Home(path).config.is_file():
            try:
                found.config = load_config(Home(path))
            except ConfigError as error:
                found.troubles.append(str(error))
            named |= {agent.db_path.resolve(): agent.name for agent in found.config.agents}
        for file in files:
            named.setdefault(file.resolve(), _name_of(file.absolute()))
    for file, name in named.items():
        name = f"{name} {len(found.files) + 1}" if name in found.files else name
        try:
            if _is_a_source(file):
                found.holds[name] = source_at(file, name, found.config).groups()
                found.files[name] = file
            else:
                found.transcripts[file] = len(transcripts.read(file))
        except InputError as error:
            found.troubles.append(str(error))
    if not (found.files or found.transcripts):
        raise InputError("\n".join(found.troubles))
    return found


def _is_a_source(path: Path) -> bool:
    """A database or an export, whole or broken. Its own reader says what is wrong with it."""
    if path.suffix.lower() in (".db", ".json", ".html") or not path.is_file():
        return True
    with suppress(OSError), path.open("rb") as file:
        head = file.read(64).translate(None, b"\0\xef\xbb\xbf\xfe\xff").lstrip()
        return head.startswith(b"SQLite format") or (is_export(path) and head.startswith(b"{"))
    return True


def _in_folder(folder: Path) -> list[Path]:
    """A Hermes home with its profiles, an export's folder, or loose databases."""
    usual = [folder / "result.json", folder / "state.db"]
    usual += [profile.home / "state.db" for profile in profiles.under(folder)[1:]]
    # A home that has had no conversation yet may hold other databases, ours among them.
    is_home = (folder / "config.yaml").is_file() or Home(folder).data.is_dir()
    loose = [] if is_home else sorted([*folder.glob("*.db"), *folder.glob("*/state.db")])
    return [path for path in usual if path.is_file()] or loose


def _name_of(path: Path) -> str:
    if path.name == "result.json":
        return "export"
    if path.name != "state.db":
        return path.stem
    return "Hermes" if path.parent.name in (".hermes", "") else path.parent.name


def copy_profiles(found: Inputs, root: Path) -> dict[Path, Path]:
    """Lessons are checked against copies of the real files, so that a reply changes none."""
    copies: dict[Path, Path] = {}
    for real in found.homes:
        is_root = profiles.root_of(real) == real and root not in copies.values()
        copy = root if is_root else root / "profiles" / real.name
        while copy in copies.values():
            copy = copy.with_name(f"{copy.name}-2")
        copies[real] = private_dir(copy)
        (copy / COPY_OF).write_bytes(os.fsencode(real))
        # The rest of its settings may hold keys, and folders outside the copy.
        own = settings.read_or_defaults(real)
        limits = {key: value for key in _LIMITS if (value := own.get(f"memory.{key}")) is not None}
        (copy / "config.yaml").write_text(yaml.safe_dump({"memory": limits}), encoding="utf-8")
        try:
            files = [file for pattern in _LEARNT for file in real.glob(pattern) if file.is_file()]
            for file in (*files, *(skill.path for skill in skills.installed(real))):
                shutil.copyfile(file, private_dir(copy / file.parent.relative_to(real)) / file.name)
        except (OSError, InputError) as error:
            found.troubles.append(f"{real}: lessons were not checked against all of it: {error}")
    return copies


_LIMITS = ("memory_enabled", "user_profile_enabled", "memory_char_limit", "user_char_limit")
_LEARNT = ("memories/*.md", "memories/error-bank/*", "skills/.*", "skills/.hub/lock.json")
_TITLE = re.compile(r"\bprof(?:essor)?\b|교수", re.IGNORECASE)
_BOT = re.compile(r"(?i:(?:\b|_)bot\b)|Bot\b|봇")
_LATEST = 20_000
_WEIGHED = 2_000


class Professor(NamedTuple):
    user_id: str
    name: str
    why: str


def choose(conn: Connection, given: str | None, configured: tuple[str, ...]) -> Professor | None:
    """None if no person in the buffer has a user id, and none was named."""
    said = select(messages.c.speaker_id, messages.c.speaker, messages.c.text, messages.c.at)
    said = said.where(messages.c.role == "person", messages.c.speaker_id != "")
    rows = conn.execute(said.order_by(messages.c.at.desc()).limit(_LATEST)).all()[::-1]
    names = {row.speaker_id: row.speaker for row in rows}
    if given and not (given.isdecimal() or ":" in given):
        fitting = [user for user, name in names.items() if name.casefold() == given.casefold()]
        if len(fitting) != 1:
            listed = ", ".join(f"{names[user]} ({user})" for user in (fitting or [*names])[:20])
            raise InputError(f"--professor-user-id takes a numeric id or one speaker: {listed}")
        given = fitting[0]
    if given:
        return Professor(given, names.get(given, "someone who did not speak"), "as you asked")
    for user_id in configured:
        if user_id in names:
            return Professor(user_id, names[user_id], "as configured")
    bots = _bots(rows)
    rows = [row for row in rows if row.speaker_id not in bots]
    for row in rows:
        if _TITLE.search(row.speaker):
            return Professor(row.speaker_id, row.speaker, "by name")
    deciding = Counter(row.speaker_id for row in rows[-_WEIGHED:] if minutes.settles(row.text))
    speaking = Counter(row.speaker_id for row in rows)
    for counts, why in ((deciding, "decides most"), (speaking, "speaks most")):
        for user_id, _ in counts.most_common(1):
            return Professor(user_id, names[user_id], why)
    return None


def _bots(rows: Sequence[Any]) -> set[str]:
    """Nothing marks another's bot. It is named like one, or only answers, sooner than one types."""
    counts = Counter(row.speaker_id for row in rows)
    too_quick = Counter(
        b.speaker_id for a, b in pairwise(rows) if 0 < b.at - a.at < len(b.text) / 8
    )
    named = {row.speaker_id for row in rows if _BOT.search(row.speaker)}
    return named | {one for one, count in too_quick.items() if count > max(1, counts[one] * 0.75)}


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


def sample(language: str) -> Any:
    return read_yaml(Path(__file__).with_name("sample.yaml")).data[language]


def write_sample(folder: Path, language: str) -> list[Path]:
    """Each agent hears the people and itself. Only the first has a terminal session."""
    script, now = sample(language), time.time()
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
