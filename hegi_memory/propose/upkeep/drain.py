"""Keeps a profile's proposals in step with the writes that Hermes has staged."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from sqlalchemy import Connection, func, select

from hegi_memory.db import marks
from hegi_memory.db.schema import proposals as table
from hegi_memory.errors import InputError, RefusedError
from hegi_memory.hermes import memory_files, profiles, staged
from hegi_memory.hermes.staged import Staged
from hegi_memory.model.phrases import Language, Phrase
from hegi_memory.model.proposals import OPEN_STATES, Candidate, Proposal
from hegi_memory.model.sources import Evidence
from hegi_memory.propose.upkeep.replay import FILE, NotYetError, Replay
from hegi_memory.records import approvals, audiences, destinations, filing, notices, proposals
from hegi_memory.records.notices import Page
from hegi_memory.runtime import Runtime
from hegi_memory.util.files import stamp
from hegi_memory.util.text import digest, one_line

_TITLE = Phrase("Staged by Hermes: {profile}", "Hermes가 보류한 쓰기: {profile}")
_BY_AGENT = Phrase("The agent asked for this.", "에이전트가 요청했습니다.")
_BY_REVIEW = Phrase("The background review asked for this.", "백그라운드 검토가 요청했습니다.")
_READERS = Phrase(
    "Every chat of this profile will read it, and it may come from a private one.",
    "이 프로필의 모든 대화가 읽게 됩니다. 개인 대화에서 나온 내용일 수 있습니다.",
)
_LAPSED = Phrase(
    "Stale staged writes of {profile}, which no longer apply: {count}. Nothing was changed.",
    "{profile}의 보류된 쓰기 {count}건은 이제 적용할 수 없습니다. 아무것도 바꾸지 않았습니다.",
)
_DISCARD = Phrase("to discard it: /{subsystem} reject {id}", "버리려면: /{subsystem} reject {id}")
_SETTLED = "settled in Hermes"
_MOST_LISTED = 10
# A backlog of hundreds is told in reports that a person can read, and answer one by one.
_PER_REPORT = 30


@dataclass
class Backlog:
    """What would bring one profile in step."""

    new: list[Candidate] = field(default_factory=list)
    withdrawn: dict[str, str] = field(default_factory=dict)
    """Open proposals, by id, each with the reason."""
    done: list[Path] = field(default_factory=list)
    """Pending files that Hermes must not apply again."""
    lapsed: dict[Path, str] = field(default_factory=dict)
    """By pending file: a line that says why it does not apply."""


def has_news(rt: Runtime, conn: Connection, home: Path) -> bool:
    """Cheap enough for every poll."""
    return bool(_state(conn, home) != marks.get(conn, _mark(rt, home), {}).get("state", ""))


def review(rt: Runtime, home: Path) -> Backlog:
    """It writes nothing."""
    with rt.db.read() as conn:
        language = notices.usual_language(rt, conn)
        filed = [p for p in proposals.find(conn, kind="staged") if _file_of(rt, p, home)]
        busy = {p.id for p in filed if p.state in OPEN_STATES and approvals.is_open(conn, p.id)}
        rejected = set(conn.scalars(select(table.c.identity).filter_by(state="rejected")))
    standing = {
        _file_of(rt, p, home): p
        for p in filed
        if p.state != "superseded" or p.stop_reason == "repeat"
    }
    backlog, replay, offered = Backlog(), Replay(rt, home), set()
    for write in staged.waiting(home):
        proposal = standing.pop(write.path, None)
        if proposal and (proposal.state == "approved" or proposal.id in busy):
            for change in proposal.candidate.changes:
                replay.expect(change)
        elif proposal and proposal.state not in OPEN_STATES:
            backlog.done.append(write.path)
        elif candidate := _planned(replay, write, proposal, backlog, language):
            identity = filing.identity_of(candidate)
            if identity in rejected:
                backlog.done.append(write.path)
            elif identity not in offered:  # the same write twice is answered once
                offered.add(identity)
                _keep_or_offer(candidate, proposal, backlog)
                for change in candidate.changes:
                    replay.expect(change)
    for proposal in standing.values():
        if proposal.state in OPEN_STATES and proposal.id not in busy:
            backlog.withdrawn[proposal.id] = _SETTLED
    # Hermes does not record which chat a write came from, so the approver must judge.
    if backlog.new and not audiences.readers_of(rt, home).is_one_person:
        backlog.new = [
            replace(c, notes=(*c.notes, _READERS(language))) if c.change.text else c
            for c in backlog.new
        ]
    return backlog


def catch_up(rt: Runtime, home: Path, request: str | None = None, hold: bool = False) -> list[str]:
    """Safe to repeat, wherever it is cut off. Returns why each stale write does not apply."""
    seen = set(staged.files(home))
    backlog = review(rt, home)
    for path in backlog.done:
        path.unlink(missing_ok=True)
    with rt.db.write() as conn:
        for proposal_id, reason in backlog.withdrawn.items():
            proposals.move(conn, proposal_id, "withdraw", reason)
        language, name = notices.usual_language(rt, conn), profiles.at(home).name
        title, where = _TITLE(language, profile=name), destinations.for_approver(rt.config)
        # What is offered anew does not wait for the day's plan.
        hold = hold and where.channel != "terminal" and not backlog.withdrawn
        for start in range(0, len(backlog.new), _PER_REPORT):
            new = backlog.new[start : start + _PER_REPORT]
            filing.file_report(
                rt, conn, "staged", title, new, where, language, request=request, is_held=hold
            )
        told = marks.get(conn, _mark(rt, home), {}).get("told", [])
        lapsed = {rt.address(file): line for file, line in backlog.lapsed.items()}
        if lines := [line for file, line in lapsed.items() if file not in told]:
            heading = _LAPSED(language, profile=name, count=len(lines))
            page = Page("\n• ".join([heading, *lines[:_MOST_LISTED]]))
            notices.notify(rt, conn, page, kind="alert", destination=where, language=language)
        # A write that arrived while this ran must still be news.
        state = _state(conn, home) if seen.issuperset(staged.files(home)) else "behind"
        marks.put(conn, _mark(rt, home), {"state": state, "told": list(lapsed)})
    return list(lapsed.values())


def _planned(
    replay: Replay, write: Staged, proposal: Proposal | None, backlog: Backlog, language: Language
) -> Candidate | None:
    reason = "it is there already"
    try:
        if changes := replay.changes(write):
            *first, change = (*replay.room_for(changes), *changes)
            asker = _BY_REVIEW if write.origin == "background_review" else _BY_AGENT
            quote = one_line(write.summary or change.text or change.title, 300)
            said = Evidence(f"pending/{write.subsystem}", write.id, quote, write.origin, write.at)
            notes, gated = (asker(language),), change.store.name != "skills"
            return Candidate("staged", change, (said,), tuple(first), notes, gated=gated)
        backlog.done.append(write.path)
    except NotYetError:
        reason = "an earlier staged write changes the same entry"
    except (RefusedError, InputError) as error:
        reason = f"stale: {error}"
        discard = _DISCARD(language, subsystem=write.subsystem, id=write.id)
        backlog.lapsed[write.path] = filing.safe(f"{write.id}: {error} ({discard})")
    if proposal:
        backlog.withdrawn[proposal.id] = filing.safe(reason)
    return None


def _keep_or_offer(candidate: Candidate, proposal: Proposal | None, backlog: Backlog) -> None:
    """The way to make room shifts as the file does. It is planned anew only once it has failed."""
    if proposal:
        compared = slice(None) if proposal.stop_reason else slice(-1, None)
        if _effects(candidate)[compared] == _effects(proposal.candidate)[compared]:
            return
        backlog.withdrawn[proposal.id] = "what it changes has changed"
    backlog.new.append(candidate)


def _effects(candidate: Candidate) -> list[object]:
    changes = filing.made_safe(candidate).changes
    return [(c.op, c.text, [target.hash for target in c.targets]) for c in changes]


def _file_of(rt: Runtime, proposal: Proposal, home: Path) -> Path | None:
    path = rt.path(proposal.change.fields.get(FILE, ""))
    return path if path.parent.parent == home / "pending" else None


def _state(conn: Connection, home: Path) -> str:
    """Changes when a write comes or goes, a proposal is answered, or a memory file changes."""
    if not (files := sorted(staged.files(home))):
        return ""
    files += [memory_files.path_of(home, name) for name in memory_files.FILE_NAMES]
    counted = select(table.c.state, func.count()).filter_by(kind="staged").group_by(table.c.state)
    return digest(repr(([(file.name, stamp(file)) for file in files], conn.execute(counted).all())))


def _mark(rt: Runtime, home: Path) -> str:
    return f"upkeep.staged:{rt.address(home)}"
