"""Commands that show what is kept: `recall`, `why`, `journey` and `view`."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import asdict
from datetime import datetime
from itertools import groupby
from pathlib import Path

from hegi_memory.admin.view import content, page
from hegi_memory.cli import session
from hegi_memory.cli.invocation import Invocation
from hegi_memory.config import Config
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


def recall(inv: Invocation) -> None:
    query = " ".join(inv.args.query)
    with session.queries(inv, curator=True) as ask, inv.progress("Searching"):
        found = ask.recall(query, inv.args.limit, inv.args.as_of)
    lines = [_found(item, query) for item in found] or ["No approved memory matches."]
    inv.emit([item.as_json() for item in found], lines)


def _found(item: Recalled, query: str) -> str:
    origin = f"approved by {item.approved_by}" if item.approved_by else item.status
    details = _dotted(item.caveat, item.memory.id, item.date, origin, item.memory.path)
    return f"{one_line(excerpt(Hit(item.memory, item.score), query).memory.text)}\n  {details}"


def reindex(inv: Invocation) -> None:
    count = session.request(inv, orders.Reindex())
    inv.emit({"memories": count}, [f"The search index was rebuilt. Memories in it: {count:,}."])


_STATES = {
    "edited": "edited since its approval; the approved text is shown (see `hegi audit`)",
    "missing": "approved, but no longer in the store",
    "external": "external: the store held it, and HEGI did not write it",
    "unapproved": "added outside HEGI and not approved, so not recalled (see `hegi audit`)",
}


def why(inv: Invocation) -> None:
    with session.queries(inv, curator=True) as ask:
        found = ask.why(inv.args.id)
    lack = "was purged" if found["state"] == "purged" else "is no longer on record"
    lines = [found["text"] or f"(Its text {lack}.)", ""]
    for label, facts in groupby(_facts(found, ask.rt.config), lambda fact: fact[0]):
        lines.append(f"{label:<13}" + f"\n{'':13}".join(one_line(line) for _, line in facts))
    inv.emit(found, lines)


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
        report = found["report"] and f"report {found['report']}"
        yield "Proposed", _dotted(found["proposal"], report)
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
        run, at = one["cron_job"] and f"cron job {one['cron_job']}", when(one["at"])
        yield "Given to", _dotted(one["profile"], run, one["session"], *one["places"], at)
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


def journey(inv: Invocation) -> None:
    with session.queries(inv, curator=True) as ask, inv.progress("Reading"):
        found = ask.journey(inv.args.names)
    inv.complain(found.problems)
    empty = [] if found.items else ["Nothing has been learned yet."]
    if inv.args.graph:
        built = graph.build(found)
        nodes, edges = list(map(asdict, built.nodes)), list(map(asdict, built.edges))
        inv.emit({"nodes": nodes, "edges": edges, "density": built.density}, empty or _links(built))
    else:
        inv.emit(list(map(asdict, found.items)), empty or _timeline(found.items, ask.rt.config))


def _timeline(items: list[Item], config: Config) -> Iterator[str]:
    for day, same_day in groupby(items, lambda i: config.local_day(i.at) if i.at else "Undated"):
        yield day
        for item in same_day:
            facts = [item.id, item.profile, _STORES.get(item.store, item.store), item.origin]
            if item.use_count is not None:
                facts.append(f"used {item.use_count}×")
            facts += ["pinned" if item.pinned else "", item.stage]
            facts.append("" if item.dated or not item.at else "this day or earlier")
            yield f"  {_label(item)}\n    {_dotted(*facts)}"


def _links(built: Graph) -> Iterator[str]:
    nodes, degrees = {node.id: node for node in built.nodes}, built.degrees
    linked = defaultdict(list)
    for edge in built.edges:
        linked[edge.target].append(f"  {edge.basis:<9}{_label(nodes[edge.source])}")
        if edge.kind == "skill-skill":
            linked[edge.source].append(f"  {edge.basis:<9}{_label(nodes[edge.target])}")
    for skill in sorted(linked, key=lambda name: (-degrees[name], name)):
        yield from (skill, *linked[skill])
    yield (
        "\nSkills: {skills}. Memories: {memories}. Links: {skill_skill_edges} among skills, "
        "{memory_skill_edges} from memories, {edges_per_node} per node. "
        "Unlinked: {isolated_pct}%.".format(**built.density)
    )


def _label(item: Item) -> str:
    return one_line(f"{item.title}: {item.text}" if item.kind == "skill" else item.text, 110)


def view(inv: Invocation) -> None:
    with session.queries(inv, *session.places(inv), curator=True) as ask, inv.progress("Reading"):
        found = content.gather(ask.rt, ask.viewer)
        html, home = page.render(ask.rt, found), ask.rt.home
    if not inv.args.output:
        private_dir(home.data)
    path = Path(inv.args.output or home.view).expanduser().absolute()
    page.write(path, html)
    inv.complain(found.problems)
    inv.emit({"path": path, **found.counts})
    inv.say(f"Wrote {path}\nOpen it in a browser: {path.as_uri()}")
