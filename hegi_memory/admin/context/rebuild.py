"""Gathers what an agent needs to take a session up again."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from hegi_memory.admin.context import checkpoint
from hegi_memory.admin.context.packet import Section
from hegi_memory.admin.context.state import State
from hegi_memory.errors import HegiError
from hegi_memory.language.secrets import redact
from hegi_memory.memory.context import Context
from hegi_memory.memory.recalled import Viewer
from hegi_memory.model.memory import Memory, StoreRef
from hegi_memory.recall import lookup
from hegi_memory.records import findings
from hegi_memory.runtime import Runtime
from hegi_memory.search.opening import search_among
from hegi_memory.stores.profile import bank

_REQUESTS, _TAIL = 8, 12


def sections(rt: Runtime, context: Context, state: State) -> list[Section]:
    """The headings are self-ershov-memory's. `Engram recall` holds approved memories."""
    query = " ".join([*state.intent, *state.next_action])
    viewer = lookup.viewer_at(rt, state.places, rt.home.root)
    saved = context.read(checkpoint.path_of(context, state.session))
    notes = context.read(context.folder_of(state.session) / "notes.md")
    return [
        Section("Active intent", _listed(state.intent), 9),
        Section("Next concrete action", _listed(state.next_action), 8),
        Section("Task ledger", _listed(state.tasks), 3, keeps_end=True),
        Section("Session checkpoint", saved or checkpoint.render(state), 5),
        Section("Recent user input (verbatim)", _listed(state.requests[-_REQUESTS:]), 6, True),
        Section("Project memory", _project_memory(context, query), 4),
        Section("Engram recall", _listed(_recalled(rt, context, query, viewer)), 2),
        Section("Error Bank hints", _listed(_hints(rt, context, state, viewer)), 2),
        Section("Fresh tail", _listed(state.tail[-_TAIL:]), 3, keeps_end=True),
        Section("Notes", notes, 4),
    ]


def _project_memory(context: Context, query: str) -> str:
    """The closest files come first, since the end is what a budget cuts."""
    paths: list[Path] = [*context.markdown("projects"), *context.markdown("global")]
    names = {path.relative_to(context.root).as_posix(): context.read(path) for path in paths}
    files = [Memory(name, text, "") for name, text in names.items() if text]
    ranked = [hit.memory for hit in search_among(files, query, len(files))] if files else []
    return "\n\n".join(f"### {f.id}\n{f.text}" for f in dict.fromkeys((*ranked, *files)))


def _recalled(rt: Runtime, context: Context, query: str, viewer: Viewer) -> list[str]:
    """Only what that session's chat may see."""
    try:
        return [item.memory.text for item in lookup.find(rt, query, viewer)]
    except HegiError as error:
        context.troubles.append(f"approved memory was not searched: {error}")
        return []


def _hints(rt: Runtime, context: Context, state: State, viewer: Viewer) -> Iterator[str]:
    ref = StoreRef("error-bank", rt.address(rt.home.root))
    for entry_id in reversed(state.failure_ids):
        try:
            entry = rt.store(ref).get(entry_id)
            with rt.db.read() as conn:
                seen_by = entry and findings.audience_of(rt, conn, ref, entry)
            if entry and seen_by and viewer.may_see(seen_by):
                yield f"{entry_id}: {redact(bank.advice(entry.text))}"
        except HegiError as error:
            context.troubles.append(str(error))


def _listed(lines: Iterable[str]) -> str:
    return "\n".join(f"- {line}" for line in lines)
