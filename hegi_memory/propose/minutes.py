"""The `meeting` job: minutes from a meeting's messages, and a proposal for each decision."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from sqlalchemy import Connection, select

from hegi_memory.errors import PermanentError
from hegi_memory.extract import assemble
from hegi_memory.extract.engines import extract
from hegi_memory.hookspecs import hookimpl
from hegi_memory.jobs import queue
from hegi_memory.jobs.queue import Job
from hegi_memory.jobs.run import Run
from hegi_memory.jobs.service import Duty, Service, Workflow
from hegi_memory.language import detect, terms
from hegi_memory.model import audience, orders
from hegi_memory.model.claims import Claim, Reading, Talk
from hegi_memory.model.memory import Change, StoreRef
from hegi_memory.model.minutes import ActionItem, Minutes
from hegi_memory.model.phrases import Phrase
from hegi_memory.model.ports import Step, unrecorded
from hegi_memory.model.proposals import OPEN_STATES, Candidate, Proposal, Report
from hegi_memory.model.sources import Evidence, Message
from hegi_memory.propose import episodes, recorded
from hegi_memory.records import actions, destinations, filing, meetings, proposals
from hegi_memory.runtime import Runtime
from hegi_memory.util import codec
from hegi_memory.util.text import comparable, digest, one_line

_INCIDENT = Phrase(
    "This was an operational incident, and an incident never becomes a memory.",
    "운영 장애 대응이었습니다. 장애는 기억으로 남기지 않습니다.",
)
# Every report keeps a copy of these, and so do the archive and each backup.
_OPEN_KEPT = 10
_SHARED = 0.5
_SAID = Phrase("{speaker} said: “{quote}”", "{speaker}의 말: “{quote}”")


@dataclass(frozen=True)
class _Analysis:
    order: orders.ReadMeeting
    talk: Talk
    reading: Reading
    not_compared: int
    """How many more tasks are open than the talk was compared with."""

    @property
    def last(self) -> Message:
        return self.talk.messages[-1]


def _meeting(rt: Runtime, run: Run[orders.ReadMeeting]) -> object:
    meeting_id = run.order.meeting
    with rt.db.read() as conn:
        messages = meetings.messages_of(conn, meeting_id)
    if not messages:
        raise PermanentError(f"the messages of meeting {meeting_id} are no longer kept")
    analysis = _analyse(rt, run.order, messages, run.step)
    return run.transaction("file", lambda conn: _file(rt, conn, analysis, run.job.request))


def _analyse(
    rt: Runtime, order: orders.ReadMeeting, messages: Sequence[Message], step: Step
) -> _Analysis:
    config, held = rt.config, rt.conversations.at(messages[-1].chat_id)
    with rt.db.read() as conn:
        left, count = actions.open_before(conn, order.meeting, held, messages[-1].at)
    # Agents answer at length, and not always in the language that they were asked in.
    people = [message.text for message in messages if message.role == "person"]
    spoken = detect.detect(people or [message.text for message in messages], held.language)
    talk = Talk(messages, spoken, held.local_time, held.approvers, left)
    reading = extract(talk, rt.model(order.engine), config.analysis, step)
    return _Analysis(order, talk, reading, count - len(left))


def _minutes(rt: Runtime, conn: Connection, analysis: _Analysis) -> Minutes:
    earlier = actions.set_in(conn, analysis.order.meeting)
    minutes = assemble.minutes(analysis.talk, analysis.reading, analysis.order.meeting, earlier)
    left = minutes.open_action_items
    return replace(
        minutes,
        engine=analysis.order.engine,
        prompt_version=rt.config.analysis.prompt_version,
        open_action_items=left[:_OPEN_KEPT],
        more_open_action_items=len(left[_OPEN_KEPT:]) + analysis.not_compared,
    )


def _heading(rt: Runtime, analysis: _Analysis, minutes: Minutes) -> dict[str, Any]:
    """What the report has, whether it is filed or only rehearsed."""
    last, spoken = analysis.last, analysis.talk.language
    return {
        "kind": "meeting",
        "title": minutes.title,
        "language": spoken,
        "destination": destinations.for_chat(rt.config, last.chat_id, last.thread_id),
        "subject": analysis.order.meeting,
        "intro": _INCIDENT(spoken) if minutes.meeting_type == "operational_incident" else "",
        "date": minutes.started_at[:10],
        "minutes": codec.dump(minutes),
    }


def _file(rt: Runtime, conn: Connection, analysis: _Analysis, request: str | None) -> object:
    meeting_id, last, minutes = analysis.order.meeting, analysis.last, _minutes(rt, conn, analysis)
    if analysis.order.needs_content and not _has_content(minutes):
        meetings.mark_empty(conn, meeting_id)
        return {"meeting": meeting_id}
    items = minutes.action_items
    actions.record(conn, items, meeting_id=meeting_id, chat_id=last.chat_id, at=last.at)
    # One that was closed from the terminal between two revisions is shown as closed.
    standing = {item.action_id: item.status for item in actions.set_in(conn, meeting_id)}
    shown = (replace(item, status=standing.get(item.action_id, item.status)) for item in items)
    heading = _heading(rt, analysis, replace(minutes, action_items=tuple(shown)))
    decided = _candidates(rt, conn, analysis)
    report = filing.file_report(rt, conn, candidates=decided, request=request, **heading)
    meetings.mark_reported(conn, meeting_id, report.id)
    return {"meeting": meeting_id, "report": report.id}


def _has_content(minutes: Minutes) -> bool:
    return bool(minutes.action_items or minutes.memory_evaluation.candidate_memory_summary)


def _candidates(rt: Runtime, conn: Connection, analysis: _Analysis) -> list[Candidate]:
    durable = assemble.decisions(analysis.talk, analysis.reading)
    found = [_candidate(rt, analysis, claim) for claim in durable]
    if not analysis.reading.model:
        return found
    return _unchanged_kept(found, proposals.find(conn, subject=analysis.order.meeting))


def _candidate(rt: Runtime, analysis: _Analysis, claim: Claim) -> Candidate:
    """Only the text comes from the conversation. Where it goes, and who may see it, never do."""
    talk = analysis.talk
    said = talk.by_id[claim.cites[0].id]
    change = Change(
        store=StoreRef(analysis.order.store),
        op="add",
        text=claim.text,
        title=one_line(claim.text, 60),
        date=talk.day(said).isoformat(),
        project=rt.conversations.at(analysis.last.chat_id).project,
        audience=audience.of_chat(analysis.last.chat_id),
        fields={"valid_until": claim.valid_until} if claim.valid_until else {},
    )
    evidence = tuple(
        Evidence(message.source, message.source_id, cite.quote, message.speaker, message.at)
        for cite in dict.fromkeys(claim.cites)
        for message in [talk.by_id[cite.id]]
    )
    quote = one_line(claim.cites[0].quote, 300)
    # A model's wording can be wrong in ways that no check sees, so the approver gets both.
    is_reworded = analysis.reading.model and comparable(claim.text) not in comparable(quote)
    notes = (_SAID(talk.language, speaker=said.speaker, quote=quote),) if is_reworded else ()
    return Candidate("decision", change, evidence, notes=notes)


def _failed(rt: Runtime, conn: Connection, job: Job) -> None:
    meetings.mark_failed(conn, job.order(orders.ReadMeeting).meeting, job.error)


def _discarded(rt: Runtime, conn: Connection, job: Job) -> None:
    meetings.mark_given_up(conn, job.order(orders.ReadMeeting).meeting)


def _set_task(rt: Runtime, run: Run[orders.SetTask]) -> object:
    order, name = run.order, run.order.id or f"a-{digest(str(run.job.request))[:8]}"

    def write(conn: Connection) -> str:
        if not order.id:
            actions.add(conn, ActionItem(name, order.title), order.chat_id, rt.clock() - 1)
        values = {"status": order.status, "owner": order.owner, "deadline": order.deadline}
        queue.reword(conn, run.job, replace(order, id=name))  # so that a purge finds its title
        return actions.change(conn, name, rt.clock(), "terminal", **values).action_id

    return run.transaction("finish", write)


def _unchanged_kept(found: Sequence[Candidate], earlier: Sequence[Proposal]) -> list[Candidate]:
    """Each decision as it was first proposed, and none that has been answered since."""
    left = [proposal for proposal in earlier if proposal.state != "superseded"]
    kept = []
    for candidate in found:
        same = [proposal for proposal in left if _is_same(candidate, proposal, found)]
        if not same:
            kept.append(candidate)
            continue
        best = max(same, key=lambda proposal: _share(candidate, proposal))
        left.remove(best)
        if best.state in OPEN_STATES:
            kept.append(best.candidate)
    return kept


def _is_same(new: Candidate, old: Proposal, found: Sequence[Candidate]) -> bool:
    """A decision that changed rests on a message that the old one did not."""
    cited = _cited(old.candidate)
    if not _cited(new) <= cited:
        return False
    # What was kept in the professor's own words may share none with the model's.
    is_only = sum(_cited(other) <= cited for other in found) == 1
    return _share(new, old) >= _SHARED or (is_only and old.state == "committed")


def _cited(candidate: Candidate) -> set[tuple[str, str]]:
    return {(item.source, item.message_id) for item in candidate.evidence}


def _share(new: Candidate, old: Proposal) -> float:
    one, other = terms.content(new.change.text), terms.content(old.text)
    return len(one & other) / (max(len(one), len(other)) or 1)


def rehearse(rt: Runtime) -> list[tuple[Report, list[Candidate]]]:
    """The reports that the jobs would file. It writes nothing."""
    with rt.db.read() as conn:
        queued = [episodes.Episode(meeting, ()) for meeting in meetings.find(conn, ["analyzing"])]
        due = [
            (episode, _messages(conn, episode))
            for episode in (*queued, *episodes.due(rt, conn, rt.clock()))
            if episode.meeting.state == "analyzing"
        ]
    found = []
    for episode, said in due:
        order = orders.ReadMeeting(episode.meeting.id, rt.engine, rt.forest.name)
        analysis = _analyse(rt, order, said, unrecorded)
        with rt.db.read() as conn:
            minutes = _minutes(rt, conn, analysis)
            decided = _candidates(rt, conn, analysis) if rt.config.memory.enabled else []
        if not episode.needs_content or _has_content(minutes):
            heading = _heading(rt, analysis, minutes)
            found.append((Report("rehearsal", created_at=rt.clock(), **heading), decided))
    return found


def _messages(conn: Connection, episode: episodes.Episode) -> list[Message]:
    added = conn.execute(select(*meetings.MESSAGE_COLUMNS).where(meetings.has_id(episode.added)))
    found = [*meetings.messages_of(conn, episode.meeting.id), *(Message(*row) for row in added)]
    return sorted(found, key=lambda message: (message.at, message.id))


@hookimpl
def hegi_proposers() -> Iterable[Service[Runtime]]:
    meeting = Workflow(orders.ReadMeeting, _meeting, on_dead=_failed, on_discard=_discarded)
    workflows = [recorded.WORKFLOW, meeting, Workflow(orders.SetTask, _set_task)]
    return [Service(workflows=workflows, duties=[Duty("meetings", episodes.end_meetings)])]
