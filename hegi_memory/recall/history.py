"""Memory in time: what was decided when, what a memory replaced, and what is in doubt or over."""

import json
import re
import threading
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import date
from itertools import islice
from typing import NamedTuple

from hegi_memory.language import dates
from hegi_memory.language.terms import content, everyday, of_substance, terms
from hegi_memory.memory.catalogue import UNAPPROVED, Catalogue, Recalled
from hegi_memory.model.conversations import Viewer
from hegi_memory.model.memory import Hit, Memory, StoreRef
from hegi_memory.search.index import Index
from hegi_memory.search.opening import search_among

_ENDED = """SELECT seq, memory_id, op, approved_at, json_extract(body, '$.draft.change.targets',
    '$.draft.change.date', '$.draft.provenance.kind') FROM ledger JOIN ledger_texts USING (seq)
    WHERE op IN ('replace', 'remove') AND store = ? AND profile = ? AND seq > ? ORDER BY seq"""
_DISPUTES = """SELECT json_extract(finding, '$.verdict'), json_extract(candidate,
    '$.change.audience', '$.change.fields.origin', '$.change.store.name', '$.change.targets[0].id'),
    json_extract(finding, '$.neighbours[0].id') FROM proposals
    WHERE state IN ('pending', 'drafted', 'stopped') AND (kind = 'correction'
    AND json_extract(candidate, '$.change.op') = 'replace'
    OR json_extract(finding, '$.verdict') IN ('conflict', 'ambiguous'))"""
_BEFORE = re.compile(
    r"\b(?:previous(?:ly)?|former(?:ly)?|used to)\b"
    r"|예전|이전|원래|기존|그 ?전[에엔은]|전에는|전엔|(?:바뀌|바꾸|옮기)기 전|^전에",
    re.IGNORECASE,
)
_EARLIER = re.compile(r"\b(?:before|earlier|original(?:ly)?|at first|old|use to)\b", re.IGNORECASE)
_RECORD = re.compile(
    r"\b(?:decid\w+|decisions?|agreed?|settled?|happened|discuss\w*|meetings?|minutes|summar\w+)\b"
    r"|(?:결정|합의|논의|정[했한하해]|회의|미팅|사항|요약)\w*",
    re.IGNORECASE,
)
_OPEN = re.compile(r"\b(?:what|which|anything)\b|[뭐뭘]|무[엇슨]|어떤", re.IGNORECASE)
_PAST = re.compile(r"\b(?:did|was|were|came|\w\w+(?:[^e]|re)ed)\b|[았었였했됐왔갔]", re.IGNORECASE)
# Of a message, for an old value that it names: that one word is what changed.
_COVERED = 0.2

Search = Callable[[str], list[Recalled]]
Choose = Callable[[Hit], bool]


class Former(NamedTuple):
    memory: Memory
    seq: int
    successor: str  # empty if it was only removed
    ended_on: str


class Past:
    """What has left a store. It is read from the ledger and never written down, as a purge asks."""

    def __init__(self) -> None:
        self.formers: dict[str, Former] = {}
        self.index, self._head, self._lock = Index(), (0, ""), threading.Lock()

    def follow(self, known: Catalogue, store: StoreRef, viewer: Viewer) -> "Past":
        with self._lock:
            last = "SELECT seq, hash FROM ledger WHERE seq >= ? ORDER BY seq"
            since = known.ask(last, self._head[0]) or [(0, "")]
            if since[-1] != self._head:
                seen = self._head[0] if since[0] == self._head else 0  # else it was restored
                formers = dict(self.formers) if seen else {}
                for seq, new, op, at, about in known.ask(_ENDED, store.name, store.profile, seen):
                    targets, said_on, kind = json.loads(about)
                    day = viewer.conversations.terminal.local_time(at).date().isoformat()
                    # An edit and a removal carry the old memory's day.
                    said_on = said_on if op == "replace" and kind != "edit" else ""
                    for old in (Memory(**target) for target in targets):
                        ended = said_on if said_on and said_on >= old.date else day
                        formers[old.id] = Former(old, seq, new if op == "replace" else "", ended)
                stamps = {name: one.seq for name, one in formers.items() if one.successor}
                self.index.sync(stamps, lambda name: [formers[name].memory])
                self.formers, self._head = formers, since[-1]
        return self


@dataclass(frozen=True)
class History:
    """One store, as one viewer may know it. `get` admits a live memory by its id."""

    known: Catalogue
    viewer: Viewer
    store: StoreRef
    past: Past
    get: Callable[[str], list[Recalled]]
    today: date

    def answer(
        self,
        query: str,
        search: Search,
        choose: Choose,
        topics: Iterable[str] = (),
        lately: Iterable[str] = (),
        *,
        explain: bool = True,
    ) -> list[Recalled]:
        """`topics`, and the memories given `lately`, stand in for a query that finds nothing.
        With `explain`, an old value that the query names is given beside its successor."""
        found, named, text = search(query), list[Former](), query[:500]
        then = dates.looked_back(text, self.today)
        if then and (listed := self._decided(text, *then, search, choose)):
            # What only mentions that day comes last. Equal scores keep the order among stores.
            listed += () if _RECORD.search(text) else found
            return [*{item.memory.id: replace(item, score=1) for item in listed}.values()]
        asked = {*terms(query[:2000])} if self.past.formers else set()
        is_back = asked and (then or _EARLIER.search(text)) and _PAST.search(text)
        is_about_before = is_back or (asked and _BEFORE.search(text))
        for hit in self.past.index.search(query, 5) if asked else ():
            is_named = hit.signals["telling"] and hit.signals["covered"] >= _COVERED
            old = self.past.formers.get(hit.memory.id) if is_named or choose(hit) else None
            if not (old and self._recalled(old)):
                continue
            for new in self.successor(old.memory.id):
                if asked & {*of_substance(terms(hit.memory.text))} - {*terms(new.memory.text)}:
                    found.insert(len(named), replace(new, score=max(hit.score, new.score)))
                    named.append(old)
        if is_about_before and not found and len(content(text)) < 3:
            changed = (name for name in lately if any(self._before(name)))
            found = [item for name in changed for item in self.get(name)]
        for topic in () if found else topics:
            found += search(topic)
        given = [old for one in named if explain or is_about_before for old in self._recalled(one)]
        for item in found[:2] if is_about_before else ():
            given += (replace(old, score=item.score / 2) for old in self._before(item.memory.id))
        return list({item.memory.id: item for item in (*found[:2], *given, *found[2:])}.values())

    def successor(self, memory_id: str) -> list[Recalled]:
        """What holds now in its place, however many replacements on."""
        passed = {memory_id}
        while (new := self._next(memory_id)) and new not in passed:
            passed.add(memory_id := new)
        return self.get(memory_id) if len(passed) > 1 else []

    def instead_of(self, memory_id: str) -> list[Recalled]:
        """Its successor, or what an undo of it has brought back."""
        back = (old for old, one in self.past.formers.items() if one.successor == memory_id)
        return self.successor(memory_id) or [item for old in back for item in self.get(old)]

    def held_on(self, day: str, live: Iterable[Recalled]) -> list[Recalled]:
        """Those of the `live`, and of all that have gone since, that held on that day."""
        gone = [(one, old) for one in self.past.formers.values() for old in self._recalled(one)]
        waiting = {one.successor for one, _ in gone if day < one.ended_on}
        return [
            item
            for item in (*live, *(old for one, old in gone if day < one.ended_on))
            if item.date <= day <= ((item.standing and item.standing.valid_until) or day)
            and item.memory.id not in waiting
        ]

    def marked(self, items: Iterable[Recalled]) -> list[Recalled]:
        """With what has lapsed, or is disputed by a proposal that the viewer may see, so marked."""
        items, disputes = list(items), {}
        for verdict, about, neighbour in self.known.ask(_DISPUTES) if items else ():
            seen_by, origin, store, target = json.loads(about)
            if self.viewer.may_see(seen_by) and self.viewer.may_see(origin or seen_by):
                verb = "may change" if verdict == "ambiguous" else "contradicts"
                name = neighbour if verdict in ("conflict", "ambiguous") else target
                disputes[store, name] = f"disputed: a proposal that {verb} it awaits a decision"

        def caveat(item: Recalled) -> str:
            until = item.standing.valid_until if item.standing else ""
            if "" < until < self.today.isoformat():
                return f"lapsed: it held only until {until}"
            return disputes.get((item.store.name, item.memory.id), "")

        return [replace(item, caveat=item.caveat or caveat(item)) for item in items]

    def _decided(
        self, text: str, first: str, last: str, rest: str, search: Search, choose: Choose
    ) -> list[Recalled]:
        """What was said in those days, if the message asks for that and does not just name one."""
        topic, is_past = _RECORD.sub(" ", rest), _PAST.search(text)
        words = {*of_substance(content(topic))}
        own = words - everyday()
        asks = _RECORD.search(text) or (_OPEN.search(text) and len(own) <= 2)
        # "On Monday" and "today" are more often ahead: "Book a room on Monday".
        if not is_past and any(m.day >= self.today for m in dates.find(text, self.today)):
            asks = asks and not own
        elif len(words) <= 1:
            asks = asks or not is_past or "?" in text
        if not asks:
            return []
        rows = self.known.said_between(self.store, first, last)
        seen = (row.id for row in rows if self.viewer.may_see(row.audience))
        then = [item for name in islice(seen, 200) for item in self.get(name)]
        ended = (f for f in self.past.formers.values() if first <= f.memory.date <= last)
        then += (old for f in ended if self.successor(f.memory.id) for old in self._recalled(f))
        about = search(topic) if then and own else []
        hits = search_among((item.memory for item in then), topic, 5) if own else []
        names = {item.memory.id for item in about} | {hit.memory.id for hit in hits if choose(hit)}
        chosen = [item for item in then if item.memory.id in names] or [*about[:2], *then]
        now = (new for old in chosen if old.caveat for new in self.successor(old.memory.id))
        return [*chosen, *now]

    def _next(self, memory_id: str) -> str:
        """The catalogue knows of an undo. It does not know what others wrote in a forest."""
        row, former = self.known.standing(self.store, memory_id), self.past.formers.get(memory_id)
        return row.successor if row else former.successor if former else ""

    def _before(self, memory_id: str) -> Iterator[Recalled]:
        """The latest first."""
        names = [memory_id]
        for one in sorted(self.past.formers.values(), key=lambda one: -one.seq):
            if one.successor in names and (old := self._recalled(one)):
                names.append(one.memory.id)
                yield from old

    def _recalled(self, former: Former) -> list[Recalled]:
        """Nothing if it is hidden, purged or back in force."""
        old, known = former.memory, self.known
        row = known.standing(self.store, old.id)
        is_over = row and not row.live and row.successor == former.successor
        is_over = (is_over and row.hash != UNAPPROVED) if row else bool(self.successor(old.id))
        on_record = known.ask("SELECT 1 FROM ledger_texts WHERE seq = ?", former.seq)
        if not (is_over and on_record and known.may_see(self.viewer, self.store, old)):
            return []
        how = "replaced" if former.successor else "removed"
        dated = replace(old, date=old.date or (row.said_on if row else ""))
        return [Recalled(dated, self.store, 0, row, f"{how}: not true since {former.ended_on}")]
