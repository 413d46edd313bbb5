"""Every store, and which memory an id names."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from hegi_memory.errors import InputError
from hegi_memory.hermes import profiles
from hegi_memory.hermes.profiles import Profile
from hegi_memory.memory import backup, catalogue, ledger
from hegi_memory.memory.ledger import Entry
from hegi_memory.model.conversations import Viewer
from hegi_memory.model.memory import Memory, StoreRef
from hegi_memory.runtime import Runtime
from hegi_memory.util.text import digest

DOCUMENTS = ("skills", "error-bank")
"""Their entries have names, and two profiles can use the same one."""


@dataclass(frozen=True, slots=True)
class Found:
    store: StoreRef
    memory: Memory
    live: bool = True


def stores(rt: Runtime, chosen: Sequence[Profile] | None = None) -> list[StoreRef]:
    """The forest, then each store of these profiles, or of all."""
    chosen = profiles.selected(rt.home.root, "all") if chosen is None else chosen
    names = ("memory", "user", "error-bank", "skills")
    return [rt.forest, *(StoreRef(name, rt.address(p.home)) for p in chosen for name in names)]


def in_use(rt: Runtime) -> list[StoreRef]:
    """The forest, and each store of a profile that holds an approved lesson."""
    with rt.db.read() as conn:
        return [rt.forest, *(ref for ref in catalogue.of(conn).stores() if ref.profile)]


def name_of(rt: Runtime, store: StoreRef, memory_id: str) -> str:
    """The name that `resolve` takes."""
    is_foreign = store.name in DOCUMENTS and store.profile != rt.address(rt.home.root)
    return _with_profile(rt, store, memory_id) if is_foreign else memory_id


def resolve(rt: Runtime, name: str, viewer: Viewer) -> Found | None:
    """By `ID`, `ID@PROFILE` or the proposal that made it. A hidden one is not known to exist.

    A name that several profiles have means this profile's.
    """
    with rt.db.read() as conn:
        made = ledger.entries(conn, proposal_id=name)
    if made:
        return _among(rt, made[-1].memory_id, [made[-1].store], viewer)
    memory_id, _, profile = name.rpartition("@")
    if memory_id and not rt.store(rt.forest).get(name):
        _, *its_own = stores(rt, profiles.selected(rt.home.root, [profile]))
        return _among(rt, memory_id, its_own, viewer)
    return _among(rt, name, stores(rt), viewer)


def gone(memory_id: str, text: str = "") -> Memory:
    """As a change names what is in no store."""
    return Memory(memory_id, text, digest(memory_id))


def last_texts(entries: Sequence[Entry]) -> dict[tuple[StoreRef, str], tuple[str, int]]:
    """The latest wording that the ledger has of each entry, live or not, and where it has it."""
    texts: dict[tuple[StoreRef, str], tuple[str, int]] = {}
    for entry in entries:
        if entry.record:
            change = entry.record.draft.change
            texts |= {(entry.store, old.id): (old.text, entry.seq) for old in change.targets}
            if change.op in ("add", "replace"):
                texts[entry.store, entry.memory_id] = (change.text, entry.seq)
    return texts


def _among(rt: Runtime, memory_id: str, refs: Sequence[StoreRef], viewer: Viewer) -> Found | None:
    found, unread = [], []
    for ref in refs:
        try:
            if ref.name in rt.store_factories and (memory := rt.store(ref).get(memory_id)):
                found.append(Found(ref, memory))
        except InputError as error:
            unread.append(error)
    with rt.db.read() as conn:
        known = catalogue.of(conn)
        if not found:
            texts = {row.store: "" for row in known.named(memory_id)}
            entries = ledger.entries(conn)
            held = last_texts(entries).items()
            texts |= {ref: text for (ref, name), (text, _) in held if name == memory_id}
            # A forest that is no longer the configured one still has its history.
            places = [
                ref for ref in texts if ref in refs or (rt.forest in refs and not ref.profile)
            ]
            found = [Found(ref, gone(memory_id, texts[ref]), live=False) for ref in places]
            found = found or _dropped(backup.dropped(rt.home, entries), memory_id, refs, viewer)
        found = [one for one in found if known.may_see(viewer, one.store, one.memory)]
    if unread and not found:
        raise InputError(f"no memory or skill that can be read has the id {memory_id}; {unread[0]}")
    found = [one for one in found if one.store.profile == rt.address(rt.home.root)] or found
    if len(found) > 1:
        names = ", ".join(_with_profile(rt, one.store, memory_id) for one in found)
        raise InputError(f"several profiles have {memory_id}; name one: {names}")
    return next(iter(found), None)


def _dropped(
    entries: Sequence[Entry], memory_id: str, refs: Sequence[StoreRef], viewer: Viewer
) -> list[Found]:
    """The catalogue has no row for it, so its audience is the one that was approved."""
    written = [e.record.draft.change for e in entries if e.record and e.memory_id == memory_id]
    return [
        Found(made.store, replace(gone(memory_id, made.text), audience=made.audience), live=False)
        for made in written
        if made.op in ("add", "replace") and made.store in refs and viewer.may_see(made.audience)
    ][-1:]


def _with_profile(rt: Runtime, store: StoreRef, memory_id: str) -> str:
    return f"{memory_id}@{profiles.at(rt.path(store.profile)).name}"
