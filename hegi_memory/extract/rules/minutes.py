"""Reads a meeting without a model."""

from dataclasses import replace

from hegi_memory.extract.rules import narrative, utterances
from hegi_memory.extract.rules.decisions import Decisions
from hegi_memory.extract.rules.tasks import Tasks
from hegi_memory.model.claims import Claim, Reading, Talk


def read(talk: Talk) -> Reading:
    spoken = utterances.of(talk)
    decisions, tasks = Decisions(talk, spoken), Tasks(talk, spoken)
    taken = set()
    for place, said in enumerate(spoken):
        if tasks.hear(place):
            taken.add(place)
        elif decisions.hear(place):
            tasks.note_deadline(said)
            taken.add(place)
    outcomes = [*decisions.claims(), *tasks.claims()]
    kind = narrative.meeting_type(talk.messages, bool(outcomes))
    if kind == "mixed":
        outcomes = [_passing(claim) for claim in outcomes]
    claims = [*narrative.claims(talk, spoken, taken), *outcomes]
    by_professor = [c for c in claims if talk.is_professor(talk.by_id[c.cites[0].id])]
    if not any(claim.kind == "position" for claim in by_professor):
        claims += [replace(c, kind="position") for c in by_professor if c.kind == "decision"]
    turns = {message.id: turn for turn, message in enumerate(talk.messages)}
    return Reading("", kind, tuple(sorted(claims, key=lambda claim: turns[claim.cites[0].id])))


def _passing(claim: Claim) -> Claim:
    """In a mixed meeting, what was decided about the incident is no memory."""
    is_passing = claim.kind == "decision" and narrative.is_operational(claim.text)
    return replace(claim, kind="agreement") if is_passing else claim
