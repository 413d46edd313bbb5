"""Links among skills, and from memories to the skills that they are about."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from hegi_memory.hermes import skills
from hegi_memory.language.terms import substance, terms
from hegi_memory.memory.timeline import Item, Timeline

_MOST_SKILLS_PER_MEMORY = 3
_NAME = re.compile(r"[a-z0-9](?:[a-z0-9._-]*[a-z0-9])?")


@dataclass(frozen=True, slots=True)
class Edge:
    source: str
    target: str
    kind: Literal["skill-skill", "memory-skill"]
    basis: Literal["declared", "named", "words"]
    """In `related_skills`, by name in the text, or by rare words in common."""


@dataclass(frozen=True, slots=True)
class Graph:
    nodes: list[Item]
    edges: list[Edge]

    @property
    def degrees(self) -> Counter[str]:
        return Counter(end for edge in self.edges for end in (edge.source, edge.target))

    @property
    def density(self) -> dict[str, float]:
        count, edges = len(self.nodes), len(self.edges)
        learned = sum(node.kind == "skill" for node in self.nodes)
        among = sum(edge.kind == "skill-skill" for edge in self.edges)
        possible = learned * (learned - 1) // 2 + learned * (count - learned)
        isolated = count - len(self.degrees)
        return {
            "nodes": count,
            "skills": learned,
            "memories": count - learned,
            "edges": edges,
            "skill_skill_edges": among,
            "memory_skill_edges": edges - among,
            "edges_per_node": round(edges / count, 3) if count else 0,
            "density": round(edges / possible, 4) if possible else 0,
            "isolated": isolated,
            "isolated_pct": round(100 * isolated / count, 1) if count else 0,
        }


def build(timeline: Timeline) -> Graph:
    """Of what is in use. A profile's memories link to its own skills, the forest's to any."""
    nodes = [item for item in timeline.items if item.stage != "archived"]
    edges: list[Edge] = []
    for profile in dict.fromkeys(node.profile for node in nodes if node.kind == "skill"):
        learned = {n.title: n for n in nodes if n.kind == "skill" and n.profile == profile}
        known = [n for n in nodes if n.kind == "memory" and n.profile in (profile, "")]
        edges += _among_skills(learned, timeline.sources)
        edges += _to_skills(known, learned)
    return Graph(nodes, edges)


def _among_skills(learned: dict[str, Item], sources: dict[str, str]) -> list[Edge]:
    edges: dict[frozenset[str], Edge] = {}
    for name, skill in learned.items():
        try:
            front, body = skills.parse(sources[skill.id])
        except ValueError:
            continue
        declared = _declared(front)
        for other in sorted((declared | _named_in(body)) & learned.keys() - {name}):
            pair = frozenset((name, other))
            if other in declared:
                edges[pair] = Edge(skill.id, learned[other].id, "skill-skill", "declared")
            edges.setdefault(pair, Edge(skill.id, learned[other].id, "skill-skill", "named"))
    return list(edges.values())


def _to_skills(known: Sequence[Item], learned: dict[str, Item]) -> Iterator[Edge]:
    holders = defaultdict(list)
    for name, skill in learned.items():
        for term in _topics(f"{name} {skill.text}"):
            holders[term].append(name)
    rare = max(2, len(learned) // 10)
    for memory in known:
        shared = Counter(
            name
            for term in sorted(_topics(memory.text))
            if len(holders.get(term, ())) <= rare
            for name in holders.get(term, ())
        )
        named = sorted(_named_in(memory.text) & learned.keys())
        alike = [name for name, count in shared.most_common() if count >= 2 and name not in named]
        for name in [*named, *alike][: max(len(named), _MOST_SKILLS_PER_MEMORY)]:
            basis: Literal["named", "words"] = "named" if name in named else "words"
            yield Edge(memory.id, learned[name].id, "memory-skill", basis)


def _declared(front: dict[str, Any]) -> set[str]:
    """Hermes reads `related_skills` at the top, or under `metadata.hermes`."""
    nested: Any = front
    for key in ("metadata", "hermes", "related_skills"):
        nested = nested.get(key) if isinstance(nested, dict) else None
    given = front.get("related_skills") or nested or ""
    names = given if isinstance(given, list) else str(given).split(",")
    return {name.strip() for name in names if isinstance(name, str)}


def _named_in(text: str) -> set[str]:
    """A name of one plain word, such as `deploy`, counts only where it is marked as a name."""
    lower = text.lower()
    marked = re.findall(r"`([\w.-]+)`|([\w.-]+) (?:skill|스킬)|skill ([\w-]+)", lower)
    joined = {name for name in _NAME.findall(lower) if not name.isalpha()}
    return joined | {"".join(groups) for groups in marked}


def _topics(text: str) -> set[str]:
    return {term for term in terms(text) if substance(term) == 1 and not term.isdigit()}
