"""Who is looking, and who would read what is written to a profile's own files."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from sqlalchemy import Connection

from hegi_memory.errors import InputError
from hegi_memory.hermes import history, profiles
from hegi_memory.hermes.bots import Bot
from hegi_memory.hermes.conversations import open_state
from hegi_memory.model import audience
from hegi_memory.model.conversations import Viewer
from hegi_memory.model.memory import Change
from hegi_memory.model.proposals import Proposal, Report
from hegi_memory.records import findings, meetings, proposals
from hegi_memory.runtime import Runtime

COPY_OF = ".hegi-copy-of"
"""In a trial's copy of a profile, it names the real one, whose readers count too."""

_ANYONE = audience.group("anyone")


def chat_of(conn: Connection, report: Report) -> str:
    """Minutes are the group's, wherever they were sent. Any other report is its reader's."""
    meeting = meetings.get(conn, report.subject) if report.minutes else None
    return meeting.chat_id if meeting else report.destination.chat_id


def of_evidence(change: Change) -> str:
    """Sharing a memory does not share the talk around it."""
    unknown = audience.TERMINAL if change.audience == audience.EVERYONE else change.audience
    return change.fields.get("origin", unknown)


def readable(viewer: Viewer, conn: Connection, listed: Iterable[Proposal]) -> list[Proposal]:
    """A proposal quotes its evidence, and is for no more eyes than its report."""
    shown = []
    for one in listed:
        report, change = proposals.get_report(conn, one.report), one.change
        sent_to = [viewer.conversations.place(chat_of(conn, report)).audience] if report else []
        if all(map(viewer.may_see, (change.audience, of_evidence(change), *sent_to))):
            seen = one.finding and findings.as_seen_by(conn, one.finding, change.store, viewer)
            shown.append(replace(one, finding=seen))
    return shown


@dataclass(frozen=True)
class Readers:
    """The chats of one profile. Each of them loads `MEMORY.md`, `USER.md` and the skills."""

    viewer: Viewer
    is_one_person: bool

    def may_all_see(self, origin: str) -> bool:
        """Whether what was said there can go into those files without reaching anyone new."""
        return self.is_one_person or (origin.startswith("group:") and self.viewer.may_see(origin))


def readers_of(rt: Runtime, home: Path) -> Readers:
    """Those who have talked to it, and those whom its settings let in."""
    config, known, places = rt.config, rt.conversations, _talked_to(rt, home) | _let_in(home)
    if (note := home / COPY_OF).is_file():
        real = Path(os.fsdecode(note.read_bytes()))
        places |= _talked_to(rt, real) | _let_in(real)
    is_curator = home == rt.home.root
    if is_curator:
        places |= set(map(audience.private, known.approvers))
    is_agent = any(agent.db_path.resolve().parent == home for agent in config.agents)
    if is_curator or is_agent:
        places |= {group.audience for group in known.groups}
    own = set(map(audience.private, history.operators(places, known.approvers)))
    is_one_person = places <= own and (len(places) < 2 or not known.approvers)
    return Readers(known.viewer(*sorted(places)), is_one_person)


def _talked_to(rt: Runtime, home: Path) -> set[str]:
    """One gateway can serve several profiles, and then its database holds all their sessions."""
    name, found = profiles.at(home).name, set[str]()
    for owner in {home, rt.home.root, profiles.root_of(home)}:
        if (path := owner / "state.db").exists():
            try:
                with open_state(path, traceless=True, dry=rt.db.readonly) as db:
                    found |= history.chats(db, "" if owner == home else name)
            except InputError:
                found.add(_ANYONE)  # doubt stops closed
    return found


def _let_in(home: Path) -> set[str]:
    try:
        bot = Bot.of(home)
    except InputError:
        return {_ANYONE}
    named = {*map(audience.private, bot.named_users), *map(audience.group, bot.groups)}
    return named | ({_ANYONE} if bot.admits_strangers else set())


def viewer_at(rt: Runtime, places: Sequence[str], profile: Path) -> Viewer:
    """Anywhere but in the terminal, the reader is the agent of `profile`."""
    is_operator = tuple(places) == (audience.TERMINAL,)
    return rt.conversations.viewer(*places, profile="" if is_operator else rt.address(profile))
