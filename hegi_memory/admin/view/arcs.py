"""Lays the learning graph out as arc diagrams: a row for each node, so no label is ever covered."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from hegi_memory.memory.graph import Graph
from hegi_memory.memory.timeline import Item

ROW, GUTTER, DOT = 32, 72, 62
_MOST_CLUSTERS, _MOST_ROWS = 12, 16


@dataclass(frozen=True, slots=True)
class Arc:
    path: str
    kind: str


@dataclass(frozen=True, slots=True)
class Cluster:
    """Nodes that are linked to each other, and to no others."""

    rows: list[Item]
    arcs: list[Arc]
    left_out: int


def clusters(graph: Graph) -> list[Cluster]:
    """The largest first."""
    nodes, linked = {node.id: node for node in graph.nodes}, defaultdict(list)
    for edge in graph.edges:
        linked[edge.source].append(edge.target)
        linked[edge.target].append(edge.source)
    for others in linked.values():  # leaves first, so that a skill's memories sit right below it
        others.sort(key=lambda name: (len(linked[name]) > 1, nodes[name].kind, name))
    seen: set[str] = set()
    hubs = sorted(linked, key=lambda name: (nodes[name].kind != "skill", -len(linked[name]), name))
    groups = [list(_reached(hub, linked, seen)) for hub in hubs if hub not in seen]
    return [
        _drawn(graph, [nodes[name] for name in group[:_MOST_ROWS]], len(group[_MOST_ROWS:]))
        for group in sorted(groups, key=len, reverse=True)[:_MOST_CLUSTERS]
    ]


def _reached(start: str, linked: dict[str, list[str]], seen: set[str]) -> Iterator[str]:
    todo = [start]
    while todo:
        if (name := todo.pop()) not in seen:
            seen.add(name)
            yield name
            todo += reversed(linked[name])


def _drawn(graph: Graph, rows: list[Item], left_out: int) -> Cluster:
    place, arcs = {item.id: number for number, item in enumerate(rows)}, []
    for edge in graph.edges:
        if edge.source in place and edge.target in place:
            top, bottom = sorted((place[edge.source], place[edge.target]))
            start, height = (top + 0.5) * ROW, (bottom - top) * ROW
            # Wider for a longer arc, so that arcs nest, and never wider than the gutter.
            width = (DOT - 2) * height / (height + 2.5 * ROW)
            path = f"M{DOT} {start:g}a{width:.1f} {height / 2:g} 0 0 0 0 {height}"
            arcs.append(Arc(path, edge.kind))
    return Cluster(rows, arcs, left_out)
