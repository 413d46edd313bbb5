"""Finds the memory or skill that an id names, and words an edit or a removal as a proposal."""

from dataclasses import dataclass, replace

from hegi_memory import limits
from hegi_memory.errors import InputError
from hegi_memory.hermes import profiles, skills
from hegi_memory.hermes.profiles import Profile
from hegi_memory.model.memory import Change, Memory, Operation, StoreRef
from hegi_memory.model.messages import Evidence
from hegi_memory.model.proposals import Candidate
from hegi_memory.ops.journey import timeline
from hegi_memory.recall import approved
from hegi_memory.records import filing, findings, ledger
from hegi_memory.runtime import Runtime
from hegi_memory.stores import history
from hegi_memory.util.text import clean, one_line

_PURGE = (
    "Purge: its text is also erased from the ledger, the archive and every backup. "
    "This cannot be undone."
)


@dataclass(frozen=True, slots=True)
class Found:
    store: StoreRef
    memory: Memory
    live: bool = True


def find(rt: Runtime, name: str) -> Found:
    """`ID` or `ID@PROFILE`. A name that several profiles have means this profile's."""
    memory_id, _, profile = name.strip().partition("@")
    chosen = profiles.selected(rt.home.root, [profile] if profile else "all")
    stores = [] if profile else [rt.forest]
    for store in (*timeline.MEMORY_STORES, "skills"):
        stores += [StoreRef(store, str(one.home)) for one in chosen]
    found, unread = [], []
    for ref in stores:
        try:
            if memory := rt.store(ref).get(memory_id):
                found.append(Found(ref, memory))
        except InputError as error:
            unread.append(f"; {error}")
    found = found or _gone(rt, memory_id, stores)
    if not found:
        _refuse_if_put_away(memory_id, chosen)
        hint = "`hegi journey` lists them"
        raise InputError(f"no memory or skill has the id {name} ({hint}){''.join(unread[:1])}")
    found = [one for one in found if one.store.profile == str(rt.home.root)] or found
    if len(found) > 1:
        names = (f"{memory_id}@{profiles.at(one.store.profile).name}" for one in found)
        raise InputError(f"several profiles have {memory_id}; name one: {', '.join(names)}")
    return found[0]


def editing(rt: Runtime, found: Found, wording: str) -> Candidate:
    _require(rt, found, "replace", "edit it there")
    text, old = clean(wording), found.memory
    is_document = found.store.name in ("skills", "error-bank")
    most = limits.MESSAGE_CHARS if is_document else limits.WORDING_CHARS
    if not text:
        raise InputError(f"the new text is empty; to remove it, run `hegi forget {old.id}`")
    if len(text) > most:
        raise InputError(f"the new text has {len(text):,} characters; the limit is {most:,}")
    if filing.safe(text) != text:
        raise InputError("the new text holds what looks like a secret; leave that out")
    if text == old.text:
        raise InputError("the text is unchanged")
    title = old.title if found.store.profile else one_line(text, 60)
    change = replace(_change(rt, found), op="replace", text=text, title=title)
    change = replace(change, fields=_readers(rt, found))
    said = Evidence("terminal", "edit", one_line(text, 300), at=rt.clock())
    return Candidate("edit", change, (said,), gated=not is_document)


def forgetting(rt: Runtime, found: Found, *, purge: bool) -> Candidate:
    if found.live:
        then = f", then `hegi forget {found.memory.id} --purge` erases what HEGI has kept of it"
        _require(rt, found, "remove", f"delete it there{then if purge else ''}")
    change = _change(rt, found)
    if not purge:
        return Candidate("edit", change, gated=False)
    if not found.live:
        change = replace(change, store=StoreRef(history.NAME, found.store.profile))
    change = replace(change, fields={"purge": "true", "store": found.store.name})
    # Refusing to forget it is not refusing to purge it, nor the other way round.
    identity = f"purge {found.store} {found.memory.id} {found.memory.hash}"
    return Candidate("edit", change, notes=(_PURGE,), identity=identity, gated=False)


def _require(rt: Runtime, found: Found, op: Operation, instead: str) -> None:
    """Before anyone is asked to approve what cannot be done."""
    if op not in rt.store(found.store).operations:
        what = found.memory.path or found.memory.id
        raise InputError(f"the {found.store.name} store cannot {op} {what}: {instead}")


def _change(rt: Runtime, found: Found) -> Change:
    """It keeps its audience: an edit must not show a private memory to the group."""
    old = found.memory
    with rt.db.read() as conn:
        seen_by = findings.audience_of(rt, conn, found.store, old)
    return Change(
        found.store, "remove", date=old.date, project=old.project, audience=seen_by, targets=(old,)
    )


def _readers(rt: Runtime, found: Found) -> dict[str, str]:
    """The profile and the cron job that it is recalled for. Rewording it changes neither."""
    with approved.reading(rt.home) as record:
        row = record.standing(found.store, found.memory.id)
        names = ("profile", "cron_job")
        return {n: v for n in names if row and (v := record.field(row, f"fields.{n}"))}


def _refuse_if_put_away(name: str, chosen: list[Profile]) -> None:
    for profile in chosen:
        if (skills.folder_of(profile.home) / ".archive").is_dir() and (
            skill := skills.named(skills.archived(profile.home), name)
        ):
            raise InputError(
                f"Hermes's curator has archived {name}: `hermes curator restore {name}` brings it "
                f"back, and deleting {skill.path.parent} erases it"
            )


def _gone(rt: Runtime, memory_id: str, stores: list[StoreRef]) -> list[Found]:
    with rt.db.read() as conn:
        texts = timeline.last_texts(ledger.entries(conn))
    return [
        Found(ref, history.target(memory_id, texts[ref, memory_id][0]), live=False)
        for ref in stores
        if (ref, memory_id) in texts
    ]
