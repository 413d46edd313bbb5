"""Commands that show what is kept: `recall`, `why`, `journey` and `view`."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from datetime import datetime
from itertools import groupby
from pathlib import Path

from hegi_memory.admin.view import content, page
from hegi_memory.cli import session
from hegi_memory.cli.invocation import Invocation
from hegi_memory.config import Config
from hegi_memory.errors import InputError
from hegi_memory.memory import graph
from hegi_memory.memory.catalogue import Recalled
from hegi_memory.memory.graph import Graph
from hegi_memory.memory.timeline import Item
from hegi_memory.memory.why import Json
from hegi_memory.model import orders
from hegi_memory.model.memory import Hit
from hegi_memory.search.opening import excerpt
from hegi_memory.util.files import private_dir
from hegi_memory.util.text import one_line


def recall(inv: Invocation) -> int:
    if inv.args.limit < 1:
        raise InputError("--limit must be 1 or more")
    query = " ".join(inv.args.query)
    with session.queries(inv, curator=True) as ask, inv.progress("Searching"):
        found = ask.recall(query, inv.args.limit, inv.args.as_of)
    inv.emit([item.as_json() for item in found])
    if not inv.json:
        _show_found(inv, found, query)
    return 0


def reindex(inv: Invocation) -> int:
    count = session.request(inv, orders.Reindex())
    inv.emit({"memories": count})
    inv.say(f"The search index was rebuilt. Memories in it: {count:,}.")
    return 0


def _show_found(inv: Invocation, found: Sequence[Recalled], query: str) -> None:
    for item in found:
        origin = f"approved by {item.approved_by}" if item.approved_by else item.status
        details = (item.caveat, item.memory.id, item.date, origin, item.memory.path)
        text = excerpt(Hit(item.memory, item.score), query).memory.text
        inv.say(f"{one_line(text)}\n  {' · '.join(filter(None, details))}")
    if not found:
        inv.say("No approved memory matches.")


_STATES = {
    "edited": "edited since its approval; the approved text is shown (see `hegi audit`)",
    "missing": "approved, but no longer in the store",
    "external": "external: the store held it, and HEGI did not write it",
    "unapproved": "added outside HEGI and not approved, so not recalled (see `hegi audit`)",
}


def why(inv: Invocation) -> int:
    with session.queries(inv, curator=True) as ask:
        found = ask.why(inv.args.id)
    inv.emit(found)
    if not inv.json:
        lack = "was purged" if found["state"] == "purged" else "is no longer on record"
        inv.say(f"{found['text'] or f'(Its text {lack}.)'}\n")
        previous = ""
        for label, line in _facts(found, ask.rt.config):
            inv.say(f"{'' if label == previous else label:<13}{one_line(line)}")
            previous = label
    return 0


def _facts(found: Json, config: Config) -> Iterator[tuple[str, str]]:
    def when(at: str | None) -> str:
        local = at and config.local_time(datetime.fromisoformat(at).timestamp())
        return f"{local:%Y-%m-%d %H:%M %Z}" if local else ""

    def approval(entry: Json) -> str:
        message = _message(entry["approval_message"])
        return _dotted(f"by {entry['approved_by']}", when(entry["approved_at"]), message)

    yield "Memory", _dotted(found["id"], found["date"], found["project"])
    successor = f" by {found['replaced_by']}" if found["replaced_by"] else ""
    yield "State", f"{_STATES.get(found['state'], found['state'])}{successor}"
    yield "Kept in", _dotted(found["store"], found["path"])
    yield "Audience", found["audience"]
    if meeting := found["meeting"]:
        yield "Meeting", _dotted(meeting["id"], meeting["title"], when(meeting["started_at"]))
    if found["approved_by"]:
        yield (
            "Proposed",
            _dotted(found["proposal"], found["report"] and f"report {found['report']}"),
        )
        yield "Approved", approval(found)
    for item in found["evidence"]:
        yield "Evidence", f"“{item['quote']}”"
        place = f"{item['source']}, message {item['message_id']}"
        yield "Evidence", _dotted(item["speaker"], when(item["at"]), place)
    for label, name in (("Replaced", "replaced"), ("Kept beside", "kept_beside")):
        for other in found[name]:
            yield label, f"{other['id']}: {other['text']}"
    for entry in found["history"] if len(found["history"]) > 1 else ():
        yield "History", f"{entry['op']} {approval(entry)}"
    for one in found["reach"][:10]:
        run = one["cron_job"] and f"cron job {one['cron_job']}"
        yield (
            "Given to",
            _dotted(one["profile"], run, one["session"], *one["places"], when(one["at"])),
        )
    if more := len(found["reach"][10:]) + found["reach_hidden"]:
        yield "Given to", f"other sessions: {more}"


def _message(key: str) -> str:
    match key.split(":"):
        case ["telegram", _, chat, message] if message.isdigit():
            return f"Telegram message {message} in chat {chat}"
        case [platform, "", _, *chat, message] if chat:
            return f"{platform.title()} message {message} in chat {':'.join(chat)}"
        case ["terminal", _]:
            return ""
    return key


def _dotted(*parts: str | None) -> str:
    return " · ".join(filter(None, parts))


_STORES = {"memory": "MEMORY.md", "user": "USER.md", "skills": "skill", "embedded": "forest"}


def journey(inv: Invocation) -> int:
    with session.queries(inv, curator=True) as ask, inv.progress("Reading"):
        found = ask.journey(inv.args.names)
    for problem in found.problems:
        inv.warn(f"hegi: {problem}")
    if inv.args.graph:
        built = graph.build(found)
        nodes, edges = list(map(asdict, built.nodes)), list(map(asdict, built.edges))
        inv.emit({"nodes": nodes, "edges": edges, "density": built.density})
    else:
        inv.emit(list(map(asdict, found.items)))
    if inv.json:
        return 0
    if not found.items:
        inv.say("Nothing has been learned yet.")
    elif inv.args.graph:
        _links(inv, built)
    else:
        _timeline(inv, found.items, ask.rt.config)
    return 0


def _timeline(inv: Invocation, items: list[Item], config: Config) -> None:
    def day(item: Item) -> str:
        return f"{config.local_time(item.at):%Y-%m-%d}" if item.at else "Undated"

    for heading, same_day in groupby(items, day):
        inv.say(heading)
        for item in same_day:
            facts = [item.id, item.profile, _STORES.get(item.store, item.store), item.origin]
            if item.use_count is not None:
                facts.append(f"used {item.use_count}×")
            facts += ["pinned" if item.pinned else "", item.stage]
            facts.append("" if item.dated or not item.at else "this day or earlier")
            inv.say(f"  {_label(item)}\n    {' · '.join(filter(None, facts))}")


def _links(inv: Invocation, built: Graph) -> None:
    nodes, degrees = {node.id: node for node in built.nodes}, built.degrees
    linked: dict[str, list[str]] = {}
    for edge in built.edges:
        linked.setdefault(edge.target, []).append(f"  {edge.basis:<9}{_label(nodes[edge.source])}")
        if edge.kind == "skill-skill":
            linked.setdefault(edge.source, []).append(
                f"  {edge.basis:<9}{_label(nodes[edge.target])}"
            )
    for skill in sorted(linked, key=lambda name: (-degrees[name], name)):
        inv.say("\n".join([skill, *linked[skill]]))
    inv.say(
        "\nSkills: {skills}. Memories: {memories}. Links: {skill_skill_edges} among skills, "
        "{memory_skill_edges} from memories, {edges_per_node} per node. "
        "Unlinked: {isolated_pct}%.".format(**built.density)
    )


def _label(item: Item) -> str:
    return one_line(f"{item.title}: {item.text}" if item.kind == "skill" else item.text, 110)


def view(inv: Invocation) -> int:
    places = session.places(inv)
    with session.queries(inv, *places, curator=True) as ask, inv.progress("Reading"):
        found = content.gather(rt := ask.rt, ask.viewer)
        html = page.render(rt, found, ask.viewer)
    if inv.args.output:
        path = Path(inv.args.output).expanduser().absolute()
    else:
        private_dir(rt.home.data)
        path = rt.home.view
    page.write(path, html)
    for problem in found.problems:
        inv.warn(f"hegi: {problem}")
    inv.emit({"path": path, **found.counts})
    inv.say(f"Wrote {path}\nOpen it in a browser: {path.as_uri()}")
    return 0
