"""Finds the memory or skill that an id names, and words an edit or a removal as a proposal."""

import secrets
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from hegi_memory import limits
from hegi_memory.errors import InputError
from hegi_memory.hermes import profiles, skills
from hegi_memory.language import dates
from hegi_memory.memory import catalogue, listing
from hegi_memory.memory.listing import Found
from hegi_memory.memory.purge import trace
from hegi_memory.memory.purge.trace import Record
from hegi_memory.model.conversations import Viewer
from hegi_memory.model.memory import NO_STORE, Change, Operation, StoreRef
from hegi_memory.model.phrases import Language, Phrase
from hegi_memory.model.proposals import Candidate, Destination
from hegi_memory.model.sources import Evidence
from hegi_memory.records import cards, destinations, filing, notices
from hegi_memory.runtime import Runtime
from hegi_memory.util.text import clean, digest, one_line

_PURGE = Phrase(
    "Purge: its text and evidence are also erased from the ledger, the archive and every backup. "
    "This cannot be undone.",
    "완전 삭제: 본문과 근거를 원장, 보관본, 모든 백업에서도 지웁니다. 되돌릴 수 없습니다.",
)
_OTHERS = Phrase(
    "The records below mention it or came from the same messages. A reply with no number leaves "
    "them as they are. To purge one too, give its number with 1: {word} 1 2",
    "아래 기록은 이것을 언급하거나 같은 메시지에서 나왔습니다. 번호 없이 답장하면 그대로 둡니다. "
    "함께 지우려면 번호를 적어 주세요: 1번 2번 {word}",
)
_HIDDEN = Phrase(
    "Related records that cannot be shown in this chat, and stay: {count}",
    "이 대화방에 보여 드릴 수 없어 그대로 두는 관련 기록: {count}건",
)
_BY_HAND = Phrase(
    "Related, and to be deleted in the {store} store itself: {names}",
    "관련 기억이지만 {store} 저장소에서 직접 지워야 합니다: {names}",
)
_IF_CHOSEN = Phrase(
    "{kind}. Purged for good, but only if you give its number.",
    "{kind}. 번호를 적으실 때만 완전히 지웁니다.",
)
_ALL_OF = Phrase("{kind}, {count} in all", "{kind} 모두 {count}건")
_KINDS = {
    "memory": Phrase("Memory", "기억"),
    "task": Phrase("Task", "할 일"),
    "proposal": Phrase("Proposal", "제안"),
    "lesson": Phrase("Lesson that was noticed", "발견한 교훈"),
    "line": Phrase("Line of the minutes", "회의록 문장"),
    "message": Phrase("Collected message", "수집한 메시지"),
}
# With more of one kind than this, they share a number.
_MOST_APART = 10


def find(rt: Runtime, name: str, viewer: Viewer) -> Found:
    found = listing.resolve(rt, name.strip(), viewer)
    if found and (found.live or found.memory.text):
        return found
    memory_id, _, profile = name.strip().partition("@")
    for one in profiles.selected(rt.home.root, [profile] if profile else "all"):
        has_archive = (skills.folder_of(one.home) / ".archive").is_dir()
        if has_archive and (skill := skills.named(skills.archived(one.home), memory_id)):
            raise InputError(
                f"Hermes's curator has archived {memory_id}: `hermes curator restore {memory_id}` "
                f"brings it back, and deleting {skill.path.parent} erases it"
            )
    raise InputError(f"no memory or skill has the id {name} (`hegi journey` lists them)")


def editing(rt: Runtime, found: Found, wording: str) -> Candidate:
    _require(rt, found, "replace", "edit it there")
    old, is_document = found.memory, found.store.name in listing.DOCUMENTS
    if not clean(wording):
        raise InputError(f"the new text is empty; to remove it, run `hegi forget {old.id}`")
    text = _checked(wording, limits.MESSAGE_CHARS if is_document else limits.WORDING_CHARS)
    if text == old.text:
        raise InputError("the text is unchanged")
    title = old.title if found.store.profile else one_line(text, 60)
    fields = dates.keeping_end(_readers(rt, found), text, old.date)
    change = _change(rt, found, "replace", text=text, title=title, fields=fields)
    said = Evidence("terminal", "edit", one_line(text, 300), at=rt.clock())
    return Candidate("edit", change, (said,), gated=not is_document)


def remembering(rt: Runtime, wording: str, seen_by: str, said: Evidence) -> Candidate:
    """Someone's own words, for the audience in which they said them."""
    text, talk = _checked(wording, limits.WORDING_CHARS), rt.conversations.of(seen_by)
    day = talk.local_time(rt.clock()).date().isoformat()
    change = Change(rt.forest, "add", text, one_line(text, 60), day, talk.project, seen_by)
    return Candidate("decision", change, (replace(said, quote=text, at=said.at or rt.clock()),))


def pinning(rt: Runtime, found: Found, is_on: bool) -> Candidate:
    """A merge, so that the memory keeps its id and its text."""
    name, word = found.memory.id, "pin" if is_on else "unpin"
    with rt.db.read() as conn:
        is_approved = catalogue.of(conn).is_approved(found.store, found.memory)
    if found.store != rt.forest or not is_approved:
        raise InputError(f"{name} is not an approved memory of the forest, so it has no pin")
    if ("pinned" in _readers(rt, found)) == is_on:
        raise InputError(f"{name} is {'already' if is_on else 'not'} pinned")
    _require(rt, found, "merge", "only `remember always` can pin there")
    change = _change(rt, found, "merge", text=found.memory.text, fields={"pin": word})
    said = Evidence("terminal", secrets.token_hex(4), f"hegi {word}", at=rt.clock())
    return Candidate("edit", change, (said,), identity=said.message_id, gated=False)


def _checked(wording: str, most: int) -> str:
    if not (text := clean(wording)):
        raise InputError("the text is empty")
    if len(text) > most:
        raise InputError(f"the new text has {len(text):,} characters; the limit is {most:,}")
    if filing.safe(text) != text:
        raise InputError("the new text holds what looks like a secret; leave that out")
    return text


def forgetting(rt: Runtime, found: Found) -> Candidate:
    _require(rt, found, "remove", "delete it there")
    return Candidate("edit", _change(rt, found, "remove"), gated=False)


def purging(rt: Runtime, found: Found, *, in_terminal: bool) -> list[Candidate]:
    """The purge, and after it each related record that the approver may see and choose."""
    if found.live:
        then = f"then `hegi forget {found.memory.id} --purge` erases what HEGI has kept of it"
        _require(rt, found, "remove", f"delete it there, {then}")
    change = _erasure(rt, found)
    others = {(o.found and o.found.store, o.id): o for o in trace.of(rt, change).others}.values()
    where = Destination() if in_terminal else destinations.for_audience(rt, change.audience)
    with rt.db.read() as conn:
        language = notices.usual_language(rt, conn)
    viewer = rt.conversations.viewer_in(where.chat_id)
    seen = [o for o in others if viewer.may_see(_audience(rt, o.found) if o.found else o.audience)]
    fixed = [o for o in seen if o.found and o.found.live and not _can(rt, o.found, "remove")]
    # One number never joins two audiences.
    alike = defaultdict[tuple[str, str], list[Record]](list)
    for other in sorted(seen, key=lambda other: list(_KINDS).index(other.kind)):
        alike[other.kind, other.audience] += [] if other in fixed else [other]
    offers = [o for (kind, _), some in alike.items() for o in _offers(rt, kind, some, language)]
    notes = [_PURGE(language)]
    if fixed:
        notes.append(_BY_HAND(language, store=rt.forest.name, names=", ".join(o.id for o in fixed)))
    if hidden := len(others) - len(seen):
        notes.append(_HIDDEN(language, count=hidden))
    if offers:
        notes.append(_OTHERS(language, word=cards.command("forget", language)))
    # Each asking is a new one: a refusal must not make erasing it impossible for ever.
    return [
        replace(candidate, identity=secrets.token_hex(8), gated=False)
        for candidate in (Candidate("edit", change, notes=tuple(notes)), *offers)
    ]


def _offers(rt: Runtime, kind: str, alike: list[Record], language: Language) -> Iterator[Candidate]:
    is_many = len(alike) > _MOST_APART and kind != "memory"
    for group in [alike] if is_many else ([other] for other in alike):
        first, name = group[0], _KINDS[kind](language)
        if first.found:
            change = _erasure(rt, first.found)
        else:
            text = "\n".join(one_line(other.texts[0], 300) for other in group[:_MOST_APART])
            change = Change(
                StoreRef(NO_STORE),
                "remove",
                audience=first.audience,
                targets=(listing.gone(f"{kind}-{digest(first.id)[:10]}", text),),
                fields={"purge": "true", "records": " ".join(other.id for other in group)},
            )
        name = _ALL_OF(language, kind=name, count=len(group)) if is_many else name
        yield Candidate("edit", change, notes=(_IF_CHOSEN(language, kind=name),), optional=True)


def _erasure(rt: Runtime, found: Found) -> Change:
    store = found.store if found.live else StoreRef(NO_STORE, found.store.profile)
    fields = {"purge": "true", "store": found.store.name}
    return replace(_change(rt, found, "remove", fields=fields), store=store)


def _can(rt: Runtime, found: Found, op: Operation) -> bool:
    return op in rt.store(found.store).operations


def _require(rt: Runtime, found: Found, op: Operation, instead: str) -> None:
    """Before anyone is asked to approve what cannot be done."""
    if not _can(rt, found, op):
        what = found.memory.path or found.memory.id
        raise InputError(f"the {found.store.name} store cannot {op} {what}: {instead}")


def _change(rt: Runtime, found: Found, op: Operation, **new: Any) -> Change:
    """It keeps its audience: an edit must not show a private memory to the group."""
    old, seen_by = found.memory, _audience(rt, found)
    return Change(
        found.store, op, date=old.date, project=old.project, audience=seen_by, targets=(old,), **new
    )


def _audience(rt: Runtime, found: Found) -> str:
    with rt.db.read() as conn:
        return catalogue.of(conn).audience_of(rt.conversations, found.store, found.memory)


def _readers(rt: Runtime, found: Found) -> dict[str, str]:
    with rt.db.read() as conn:
        row = catalogue.of(conn).standing(found.store, found.memory.id)
    return row.fields if row else {}
