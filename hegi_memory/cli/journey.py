"""`hegi journey`."""

from dataclasses import asdict
from itertools import groupby

from hegi_memory.cli.invocation import Invocation
from hegi_memory.cli.recall import reading_curator
from hegi_memory.cli.viewer import viewer_of
from hegi_memory.config import Config
from hegi_memory.hermes import profiles
from hegi_memory.memory import graph, timeline
from hegi_memory.memory.graph import Graph
from hegi_memory.memory.timeline import Item
from hegi_memory.util.text import one_line

_STORES = {"memory": "MEMORY.md", "user": "USER.md", "skills": "skill", "embedded": "forest"}


def show(inv: Invocation) -> int:
    names = inv.args.names
    with reading_curator(inv) as rt, inv.progress("Reading"):
        chosen = profiles.selected(inv.home.root, names or "all")
        with_forest = not names or "all" in names
        found = timeline.gather(rt, viewer_of(inv, rt), chosen, with_forest=with_forest)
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
        _timeline(inv, found.items, rt.config)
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
