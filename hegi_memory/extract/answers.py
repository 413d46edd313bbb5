"""What a model is asked for, and which of its claims stand."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, get_args

from pydantic import BaseModel, BeforeValidator, ValidationError

from hegi_memory.errors import TransientError
from hegi_memory.language import dates, grounding, names
from hegi_memory.model.claims import Cite, Claim, Conversation, Kind, Reading
from hegi_memory.model.messages import Message
from hegi_memory.model.minutes import MeetingType
from hegi_memory.util.text import clean, one_line

INSTRUCTIONS = """\
You write the minutes of a group chat between people and AI agents. Each message reads
`[number] time | role | speaker | text`. Write `title` and every `text` in {language}.

`meeting_type`: research_meeting (work is discussed or planned), operational_incident (an outage \
or a broken tool is handled), mixed (both), other (small talk).

List the claims in the order spoken. Their kinds:
- background: why they met. agenda: a topic to settle. discussion: one step of the talk.
- position: what the professor or an agent argued. activity: what an agent did, such as a search.
- decision: what people settled, and will still matter in months. One decision a claim. Its text \
must be clear to someone who never saw the chat: name the subject, and use no "it" or "option B". \
A question, a suggestion that nobody accepted, and an agent's word alone are not decisions.
- agreement: agreed, but of passing interest, as is all handling of an incident.
- reversal: a decision that was changed or taken back here. Only its last form is a decision.
- disagreement: who differed, and on what. question: one that is still open at the end.
- concept: a new term or idea. evidence: a result or a source. direction: where the work goes next.
- action: a task, with its `owner`, and its `deadline` in the very words that were said.
- done, cancelled: a task that was reported finished, or called off.
Where a claim changes or closes one of the `open item`s, give that id as `item`.

Every claim has `messages`, the numbers that it rests on, and `quote`, a few words copied exactly \
from one of them, never translated, with their `speaker`. Use no number or date that those \
messages lack. A claim that fails these checks is thrown away."""

_STRING = {"type": "string"}
TYPE_SCHEMA = {"type": "string", "enum": list(get_args(MeetingType))}
SCHEMA = {
    "type": "object",
    "required": ["title", "meeting_type", "claims"],
    "properties": {
        "title": _STRING,
        "meeting_type": TYPE_SCHEMA,
        "claims": {
            "type": "array",
            "items": {
                "type": "object",
                "required": ["kind", "text", "messages", "quote", "speaker"],
                "properties": {
                    "kind": {"type": "string", "enum": list(get_args(Kind))},
                    "messages": {"type": "array", "items": {"type": "integer"}},
                    **dict.fromkeys(("text", "quote", "speaker"), _STRING),
                    **dict.fromkeys(("owner", "deadline", "item"), _STRING),
                    "urgent": {"type": "boolean"},
                },
            },
        },
    },
}
_LONGEST_CLAIM = 1000
_LONGEST_QUOTE = 400
_EVERYONE = re.compile(r"(?:the )?(?:everyone|everybody|all|team|group)|모두|전원|다 같이", re.I)


def _label(value: object) -> object:
    return re.sub("[ -]", "_", value.strip().lower()) if isinstance(value, str) else value


def _numbers(value: object) -> list[object]:
    """Models write 12, "12", "[12]" and "m12"."""
    listed = value if isinstance(value, list) else [value]
    return [item.strip("[]#m ") if isinstance(item, str) else item for item in listed]


_Text = Annotated[
    str, BeforeValidator(lambda v: one_line(clean(v)) if isinstance(v, str) else v or "")
]


class _Claim(BaseModel):
    kind: Annotated[Kind, BeforeValidator(_label)]
    text: _Text
    messages: Annotated[list[int], BeforeValidator(_numbers)]
    quote: _Text
    speaker: _Text = ""
    owner: _Text = ""
    deadline: _Text = ""
    item: _Text = ""
    urgent: bool | None = None


class _Answer(BaseModel):
    title: _Text = ""
    meeting_type: Annotated[MeetingType, BeforeValidator(_label)]
    claims: list[Any]


def check(talk: Conversation, answer: Mapping[str, Any]) -> Reading:
    """An answer that is not minutes at all is an error. A claim that fails is dropped."""
    try:
        parsed = _Answer.model_validate(answer)
    except ValidationError as error:
        wrong = ", ".join(f"`{problem['loc'][0]}`" for problem in error.errors())
        raise TransientError(f"the model's answer is not minutes: no usable {wrong}") from None
    results = [_checked(talk, claim) for claim in parsed.claims]
    claims = tuple(result for result in results if isinstance(result, Claim))
    dropped = Counter(result for result in results if isinstance(result, str))
    return Reading(title(talk, parsed.title), parsed.meeting_type, claims, dict(dropped))


def title(talk: Conversation, given: str) -> str:
    """A title cites nothing, so its numbers must come from somewhere in the meeting."""
    said = ((message.text, talk.day(message)) for message in talk.messages)
    return "" if re.search(r"\d", given) and grounding.unsupported(given, said) else given


def _checked(talk: Conversation, raw: object) -> Claim | str:
    """The claim, or the name of the check that it failed."""
    try:
        claim = _Claim.model_validate(raw)
    except ValidationError:
        return "form"
    if not 0 < len(claim.text) <= _LONGEST_CLAIM:
        return "form"
    if not talk.by_id.keys() >= set(claim.messages):
        return "source"
    cited = [talk.by_id[number] for number in dict.fromkeys(claim.messages)]
    if fault := grounding.fault(claim.text, claim.quote, cited, talk.local_time, claim.speaker):
        return fault
    cited.sort(key=lambda message: not _holds(claim, message))
    owner, deadline = _owner(talk, claim.owner, cited), _deadline(talk, claim, cited)
    if owner is None or not _fits_its_speaker(claim.kind, cited):
        return "speaker"
    if deadline is None:
        return "number"
    cites = tuple(Cite(message.id, _excerpt(claim.quote, message.text)) for message in cited)
    return Claim(
        claim.kind, claim.text, cites, owner, deadline or None, bool(claim.urgent), claim.item
    )


def _holds(claim: _Claim, message: Message) -> bool:
    is_theirs = not claim.speaker or grounding.same_name(claim.speaker, message.speaker)
    return is_theirs and grounding.quoted(claim.quote, message.text)


def _fits_its_speaker(kind: Kind, cited: Sequence[Message]) -> bool:
    """An agent that repeats a recalled memory, or a planted instruction, has decided nothing."""
    if kind == "decision":
        return any(m.role == "person" and m.at >= cited[0].at for m in cited)
    return kind != "activity" or cited[0].role == "agent"


def _owner(talk: Conversation, name: str, cited: Sequence[Message]) -> str | None:
    """None for someone who neither spoke nor was named."""
    if not name or _EVERYONE.fullmatch(name):
        return name
    is_named = any(grounding.quoted(name, message.text) for message in cited)
    return names.find(name, talk.people) or (name if is_named else None)


def _deadline(talk: Conversation, claim: _Claim, cited: Sequence[Message]) -> str | None:
    """The day is worked out here, not by the model. None if the messages do not give it."""
    if claim.kind != "action":
        return ""
    if not claim.deadline:
        marked = dates.due(claim.quote, talk.day(cited[0]))
        return marked.day.isoformat() if marked else ""
    readings = [
        (message, dates.deadline(f"by {claim.deadline}", talk.day(message))) for message in cited
    ]
    for message, day in readings:
        if day and day in {mention.day for mention in dates.find(message.text, talk.day(message))}:
            return day.isoformat()
    return None if any(day for _, day in readings) else ""


def _excerpt(quote: str, text: str) -> str:
    """The speaker's own words. A short message is kept whole, so that no "not" is left out."""
    if len(text) > _LONGEST_QUOTE and grounding.quoted(quote, text):
        return quote
    return text[:_LONGEST_QUOTE]
