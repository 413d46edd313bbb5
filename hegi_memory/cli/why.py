"""`hegi why`."""

from collections.abc import Iterator
from datetime import datetime

from hegi_memory.cli.invocation import Invocation
from hegi_memory.cli.recall import reading_curator
from hegi_memory.cli.viewer import viewer_of
from hegi_memory.config import Config
from hegi_memory.memory import why
from hegi_memory.memory.why import Json
from hegi_memory.util.text import one_line

_STATES = {
    "edited": "edited since its approval; the approved text is shown (see `hegi audit`)",
    "missing": "approved, but no longer in the store",
    "external": "external: the store held it, and HEGI did not write it",
    "unapproved": "added outside HEGI and not approved, so not recalled (see `hegi audit`)",
}


def explain(inv: Invocation) -> int:
    with reading_curator(inv) as rt:
        viewer = viewer_of(inv, rt)
        found = why.explain(rt, inv.args.id.strip(), viewer)
    inv.emit(found)
    if not inv.json:
        lack = "was purged" if found["state"] == "purged" else "is no longer on record"
        inv.say(f"{found['text'] or f'(Its text {lack}.)'}\n")
        previous = ""
        for label, line in _lines(found, rt.config):
            inv.say(f"{'' if label == previous else label:<13}{one_line(line)}")
            previous = label
    return 0


def _lines(found: Json, config: Config) -> Iterator[tuple[str, str]]:
    def when(at: str | None) -> str:
        local = at and config.local_time(datetime.fromisoformat(at).timestamp())
        return f"{local:%Y-%m-%d %H:%M %Z}" if local else ""

    def approval(entry: Json) -> str:
        message = _message(entry["approval_message"])
        return _joined(f"by {entry['approved_by']}", when(entry["approved_at"]), message)

    yield "Memory", _joined(found["id"], found["date"], found["project"])
    successor = f" by {found['replaced_by']}" if found["replaced_by"] else ""
    yield "State", f"{_STATES.get(found['state'], found['state'])}{successor}"
    yield "Kept in", _joined(found["store"], found["path"])
    yield "Audience", found["audience"]
    if meeting := found["meeting"]:
        yield "Meeting", _joined(meeting["id"], meeting["title"], when(meeting["started_at"]))
    if found["approved_by"]:
        yield (
            "Proposed",
            _joined(found["proposal"], found["report"] and f"report {found['report']}"),
        )
        yield "Approved", approval(found)
    for item in found["evidence"]:
        yield "Evidence", f"“{item['quote']}”"
        place = f"{item['source']}, message {item['message_id']}"
        yield "Evidence", _joined(item["speaker"], when(item["at"]), place)
    for label, name in (("Replaced", "replaced"), ("Kept beside", "kept_beside")):
        for other in found[name]:
            yield label, f"{other['id']}: {other['text']}"
    for entry in found["history"] if len(found["history"]) > 1 else ():
        yield "History", f"{entry['op']} {approval(entry)}"


def _message(key: str) -> str:
    match key.split(":"):
        case ["telegram", _, chat, message] if message.isdigit():
            return f"Telegram message {message} in chat {chat}"
        case ["terminal", _]:
            return ""
    return key


def _joined(*parts: str | None) -> str:
    return " · ".join(filter(None, parts))
