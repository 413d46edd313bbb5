"""Gathers what an agent needs to take a session up again."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from hegi_memory.admin.context.state import State, checkpoint, checkpoint_path
from hegi_memory.errors import HegiError, InputError
from hegi_memory.language.secrets import redact
from hegi_memory.memory import catalogue
from hegi_memory.memory.context import Context
from hegi_memory.model.conversations import Viewer
from hegi_memory.model.memory import Memory, StoreRef
from hegi_memory.recall import lookup
from hegi_memory.records import audiences
from hegi_memory.records.filing import safe
from hegi_memory.runtime import Runtime
from hegi_memory.search.opening import search_among
from hegi_memory.stores.profile import bank
from hegi_memory.util.text import one_line

OPENING, CLOSING = "[CONTROLLED CONTEXT REBUILD]", "[/CONTROLLED CONTEXT REBUILD]"

_MARKER = re.compile(r"\[(?=/?CONTROLLED CONTEXT REBUILD)")
_HEADING = re.compile(r"^(?=#{1,2} )", re.MULTILINE)
_SHORTEST_SECTION = 60


@dataclass(frozen=True)
class Section:
    heading: str
    text: str
    weight: int = 1
    """Its share of the budget, and its rank when there is not enough for all."""
    keeps_end: bool = False
    """Its newest part is at the end, so it is cut from the start."""


@dataclass(frozen=True)
class Packet:
    text: str
    left_out: dict[str, int]
    """The characters cut from each section."""


def fit(sections: Sequence[Section], budget: int) -> Packet:
    """The text, with its last line break, is never longer than `budget`."""
    bodies = {s.heading: _HEADING.sub("##", _MARKER.sub("(", s.text.strip())) for s in sections}
    whole = _render({heading: body or "(none)" for heading, body in bodies.items()}, "")
    if len(whole) <= budget:
        return Packet(whole, {})
    filled = [section for section in sections if bodies[section.heading]]
    sizes = {section.heading: len(bodies[section.heading]) for section in filled}
    # The longest that the note can be is set aside, so that the cuts cannot make it overflow.
    is_terse = len(_note(sizes, False)) > budget // 3
    room = budget - len(_render({}, _note(sizes, is_terse)))
    if room < 0:
        raise InputError(f"--budget {budget} holds no packet; it needs at least {budget - room}")
    shares = _shares(filled, sizes, room)
    kept = {
        s.heading: _cut(bodies[s.heading], shares[s.heading], s.keeps_end)
        for s in filled
        if s.heading in shares
    }
    cuts = {heading: size - shares.get(heading, 0) for heading, size in sizes.items()}
    left_out = {heading: cut for heading, cut in cuts.items() if cut}
    left_out |= {heading: left_out[heading] + 1 for heading in left_out.keys() & kept.keys()}
    return Packet(_render(kept, _note(left_out, is_terse)), left_out)


def _shares(sections: Sequence[Section], sizes: dict[str, int], room: int) -> dict[str, int]:
    """The characters for each section that gets any. What a short one leaves goes to the rest."""
    shares = {}
    for section in sorted(sections, key=lambda section: -section.weight):
        least = min(sizes[section.heading], _SHORTEST_SECTION)
        if (cost := len(_block(section.heading, "")) + least) <= room:
            shares[section.heading], room = least, room - cost
    chosen = [section for section in sections if section.heading in shares]
    weights = sum(section.weight for section in chosen)
    for section in sorted(chosen, key=lambda s: (sizes[s.heading] - shares[s.heading]) / s.weight):
        wanted = sizes[section.heading] - shares[section.heading]
        more = min(wanted, room * section.weight // weights)
        shares[section.heading] += more
        room, weights = room - more, weights - section.weight
    return shares


def _cut(text: str, size: int, keeps_end: bool) -> str:
    if len(text) <= size:
        return text
    return "…" + text[len(text) - size + 1 :] if keeps_end else text[: size - 1] + "…"


def _note(left_out: dict[str, int], is_terse: bool) -> str:
    if not left_out:
        return ""
    if is_terse:
        return f"Left out: {sum(left_out.values())} characters, in {len(left_out)} sections.\n"
    parts = "; ".join(f"{heading} {count}" for heading, count in left_out.items())
    return f"Left out, in characters: {parts}.\n"


def _block(heading: str, body: str) -> str:
    return f"## {heading}\n{body}\n\n"


def _render(bodies: dict[str, str], note: str) -> str:
    blocks = "".join(_block(heading, body) for heading, body in bodies.items())
    return f"{OPENING}\n{blocks}{note}{CLOSING}\n"


_REQUESTS, _TAIL = 8, 12


def sections(rt: Runtime, context: Context, state: State) -> list[Section]:
    """The headings are self-ershov-memory's. `Engram recall` holds approved memories."""
    query = " ".join([*state.intent, *state.next_action, *state.requests[-1:]])
    viewer = audiences.viewer_at(rt, state.places, rt.home.root)
    saved = context.read(checkpoint_path(context, state.session))
    notes = context.read(context.folder_of(state.session) / "notes.md")
    recent = list(dict.fromkeys(state.requests[::-1]))[:_REQUESTS][::-1]
    numbered = {text: f"input {number}" for number, text in enumerate(recent, 1)}
    tail = [
        f"agent: {text}" if said.by == "agent" else f"user: {numbered.get(text, text)}"
        for said in state.said[-_TAIL:]
        for text in [safe(said.text)]
    ]
    tasks = [task for task in state.tasks if task not in state.intent]
    shown = [*state.intent, *state.next_action, *tasks, *recent, *tail]
    inputs = _listed(f"{name}: {text}" for text, name in numbered.items())
    return [
        Section("Active intent", _listed(state.intent), 9),
        Section("Next concrete action", _listed(state.next_action), 8),
        Section("Task ledger", _listed(tasks), 3, keeps_end=True),
        Section("Session checkpoint", _without(saved or checkpoint(state), shown), 5),
        Section("Recent user input (verbatim)", inputs, 6, keeps_end=True),
        Section("Project memory", _project_memory(context, query), 4),
        Section("Engram recall", _listed(_recalled(rt, context, query, viewer)), 2),
        Section("Error Bank hints", _listed(_hints(rt, context, state, viewer)), 2),
        Section("Fresh tail", _listed(tail), 3, keeps_end=True),
        Section("Notes", notes, 4),
    ]


def _without(text: str, shown: Iterable[str]) -> str:
    """A checkpoint less the lines that other sections give, and the headings left with none."""
    known = {"(none)", *(f"- {one_line(line.removeprefix('agent: '))}" for line in shown)}
    kept = "\n".join(line for line in text.split("\n") if line not in known)
    return re.sub(r"(?m)^## §.*\n*(?=^## §|\Z)", "", kept)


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
                seen_by = entry and catalogue.of(conn).audience_of(rt.conversations, ref, entry)
            if entry and seen_by and viewer.may_see(seen_by):
                yield f"{entry_id}: {redact(bank.advice(entry.text))}"
        except HegiError as error:
            context.troubles.append(str(error))


def _listed(lines: Iterable[str]) -> str:
    return "\n".join(f"- {line}" for line in lines)
