"""Reads a meeting without a model: it quotes what is stated outright, and guesses nothing."""

import re
from collections import Counter
from dataclasses import replace
from datetime import datetime
from itertools import groupby
from typing import Any

from hegi_memory.extract import tasks
from hegi_memory.extract.rules import stated
from hegi_memory.language import dates, names, relate, sentences, terms
from hegi_memory.model.claims import Cite, Claim, Kind, Reading, Talk
from hegi_memory.model.minutes import ActionItem, MeetingType
from hegi_memory.model.phrases import Phrase
from hegi_memory.model.sources import Message
from hegi_memory.util.text import one_line

_CHANGED = Phrase("“{old}” was changed to “{new}”", "“{old}” → “{new}”")
_MOST_LINES = 15
"""Of each kind of line that only tells how the talk went."""
_REACH = 3
"""In messages: how long an answer or a retraction can come after."""
_COMPARED = 30
# Names that stand apart from the task's words. One inside them may have asked for it, or get it.
_MARKED = re.compile(
    r"(?:^|(?<!\bto )(?<!for )(?<!with )(?<!from )(?<!\bby )"
    r"(?=@\w+(?:@\w++|and|\W){0,20}+(?:$|by )))@\w+"
    r"|(?<=\()(?:(?:[^\sa-z()][^\s()]*+|and) ?)++(?=\))|(?<=\()\w+(?=\))"
)


def read(talk: Talk) -> Reading:
    reader = _Reader(talk)
    for message in talk.messages:
        reader.hear(message)
    kind = _meeting_type(talk, any(c.kind in ("decision", "action") for c in reader.found))
    claims = tuple(
        # What was decided about an incident is no memory.
        replace(c, kind="agreement")
        if kind == "mixed" and c.kind == "decision" and _is_operational(c.text)
        else c
        for c in reader.found
    )
    return Reading(reader.title, kind, claims)


def settles(text: str) -> bool:
    """Whether a message is worded as a decision. To ask about one, or recall one, is not."""
    return any(
        stated.HEADINGS["decision"].match(said.text) or _is_decision(_opened(said.text), True)
        for said in sentences.spoken(text)
    )


class _Reader:
    def __init__(self, talk: Talk) -> None:
        self.talk, self.title = talk, ""
        self.found: list[Claim] = []
        self._people = talk.people
        self._agents = {m.speaker for m in talk.messages if m.role == "agent"}
        self._turns = {message.id: turn for turn, message in enumerate(talk.messages)}
        self._told = Counter[tuple[str, str]]()
        self._chairs: set[str] = set()
        self._commanded: list[Claim] = []
        self._reversed: dict[Claim, Claim] = {}
        self._motion: Claim | None = None
        self._options: list[str] = []
        self._ballots: dict[str, str] = {}
        self._voters: set[str] = set()

    def hear(self, message: Message) -> None:
        self._message, before = message, len(self.found)
        heading: Kind | None = None
        for _, parts in groupby(sentences.spoken(message.text), lambda said: said.line):
            line = list(parts)
            text = " ".join(said.text for said in line)
            if heading and (line[0].is_item or len(self.found) == before):
                self._declared(heading, text)
            elif not (self._ballot(text) or self._command(text)):
                heading, before = self._line([said.text for said in line]), len(self.found)
        if not any(claim.cites[0].id == message.id for claim in self.found[-1:]):
            self._remark()

    def _line(self, said: list[str]) -> Kind | None:
        """The kind of a heading that ends the line, and so governs what comes below."""
        while said:
            text = _opened(said.pop(0))
            heads = ((kind, form.match(text)) for kind, form in stated.HEADINGS.items())
            kind, head = next((pair for pair in heads if pair[1]), (None, None))
            if not (kind and head):
                self._sentence(text)
                continue
            parts = [text[head.end() :]]
            while said and kind == "decision" and not self._ends_a_decision(said[0]):
                parts.append(said.pop(0))
            if words := " ".join(parts).strip():
                self._declared(kind, words, " ".join([text, *parts[1:]]))
            elif not said:
                return kind
        return None

    def _ends_a_decision(self, text: str) -> bool:
        is_heading = any(form.match(text) for form in stated.HEADINGS.values())
        return bool(is_heading or stated.ASIDE.match(text) or self._task(text, text))

    def _declared(self, kind: Kind, text: str, quote: str = "") -> None:
        """What stands under a heading or a command. An agent's word settles nothing."""
        quote = quote or text
        if stated.NOT_YET.match(text) or not (self._is_person or kind == "question"):
            return
        if kind == "action":
            self.found.append(self._listed(text, quote))
        elif kind != "decision":
            self._add(kind, sentences.capitalised(text).removesuffix("."), quote)
        elif not text.endswith(("?", ":")):
            self._decide(text, quote)

    def _command(self, line: str) -> bool:
        if not (self._is_person and (found := stated.COMMAND.fullmatch(line))):
            return False
        name, rest = (found["hash"] or found["square"]).lower(), found["rest"]
        kind, speaker = stated.COMMANDS.get(name), self._message.speaker
        listed = {names.find(n, self._people) or n for n in re.findall(r"[^\s,@]+", rest)}
        is_chair = not self._chairs or speaker in self._chairs or self._is_professor
        if name == "nick":
            self._people += listed
        elif not is_chair and kind in (None, "decision", "agenda"):
            pass
        elif kind and rest:
            is_refusal = name.startswith(("reject", "failed"))
            before = len(self.found)
            self._declared(kind, f"{name.title()}: {rest}" if is_refusal else rest, line)
            self._commanded += self.found[before : before + 1]
        elif name == "undo" and self._commanded:
            last = self._commanded.pop().cites[0]
            left = (claim for claim in self.found if claim.cites[0] != last)
            self.found = [self._reversed.get(c, c) if last in c.cites else c for c in left]
        elif name in ("startmeeting", "meetingname", "chair"):
            self._chairs |= {speaker, *(listed if name == "chair" else ())}
            self.title = self.title if name == "chair" else rest or self.title
        elif name in ("unchair", "endmeeting"):
            self._chairs -= listed if name == "unchair" else set(self._chairs)
        else:
            return self._vote(name, rest, listed, line)
        return True

    def _vote(self, name: str, rest: str, listed: set[str], line: str) -> bool:
        """MeetBot has two dialects: `#startvote Ship? yes, no`, and `#vote Ship` with +1 or -1."""
        if name == "voters":
            self._voters = set() if rest in ("all", "everyone") else self._voters | listed
        elif name in ("startvote", "vote") and rest and not self._motion:
            asked, options = re.split(r"(?<=\?)(?!.*\?)|$", rest, maxsplit=1)
            asked, options = (rest, "+1 -1 +0") if name == "vote" else (asked, options.strip())
            self._motion, self._ballots = self._claim("decision", asked, line), {}
            self._options = re.split(", *" if "," in options else " +", options or "Yes No")
        elif name == "endvote" and self._motion:
            tally = Counter(self._ballots.values()).most_common()
            is_won = tally and tally[0][0] != "+0" and all(n < tally[0][1] for _, n in tally[1:])
            text = f"{self._motion.text} ({', '.join(f'{o}: {n}' for o, n in tally) or 0})"
            cites, self._motion = (*self._motion.cites, Cite(self._message.id, line)), None
            self._commanded.append(Claim("decision" if is_won else "question", text, cites))
            self.found.append(self._commanded[-1])
        else:
            return False
        return True

    def _ballot(self, line: str) -> bool:
        """Each person's last one counts."""
        if not (self._motion and self._is_person and (cast := stated.BALLOT.match(line))):
            return False
        choice, speaker = (cast[1] or cast[0]).lower(), self._message.speaker
        for option in self._options if not self._voters or speaker in self._voters else ():
            if option.lower() == choice:
                self._ballots[speaker] = option
        return True

    def _sentence(self, text: str) -> None:
        if stated.STILL_OPEN.search(text) and not text.endswith("?"):
            self._add("question", one_line(self._message.text, 300), text)
        if not self._is_person or not sentences.masked(text).strip("_."):
            return
        if back := stated.RETRACTION.match(text):
            self._retract(text)
            text = text[back.end() :].lstrip(",:; ")
        if self._answers(text) or self._updates(text):
            return
        if task := self._task(text, text):
            self.found.append(task)
        elif _is_decision(text, self._is_professor):
            self._decide(text, text)
        elif stated.ANNOUNCED.search(text):
            # The topic itself may be in the next sentence.
            onward = self._message.text[self._message.text.find(text) :].partition("\n")[0]
            self._add("agenda", one_line(onward, 300), text)

    def _decide(self, text: str, quote: str) -> None:
        new = self._claim("decision", sentences.capitalised(text), quote)
        for n, old in [*enumerate(self.found)][-_COMPARED:]:
            if old.kind == "decision" and self._may_change(old) and _reverses(new, old):
                told = _CHANGED(self.talk.language, old=old.text, new=new.text)
                self.found[n] = Claim("reversal", told, old.cites + new.cites)
                self._reversed[self.found[n]] = old
        end = None if stated.MOVED.search(text) else dates.until(text, self._now)
        self.found.append(replace(new, valid_until=end.isoformat() if end else ""))
        if not end and dates.due(text, self._now):
            self.found.append(self._action(text, quote, []))

    def _retract(self, text: str) -> None:
        n = self._recent("decision", "action")
        if n is not None and self._may_change(old := self.found[n]):
            cites = (*old.cites, Cite(self._message.id, text))
            self.found[n] = replace(old, kind="reversal", cites=cites)

    def _task(self, text: str, quote: str) -> Claim | None:
        """Its owner is whoever is named or promises it, never whoever asks."""
        if stated.UNSURE.search(text.rstrip("?")):
            return None
        has_day = bool(dates.limits(text, self._now))
        for form in (*stated.ASKED, *[stated.TOLD] * has_day):
            found = form.match(text)
            if found and (owners := self._named(found, form is not stated.TOLD)):
                is_at_once = all(o in self._agents or o.lower().endswith("bot") for o in owners)
                if stated.NO_TASK.match(found["what"]) or (is_at_once and not has_day):
                    return None
                is_sure = self._owners(found["who"], False) or not found["who"].isalpha()
                if is_sure or (
                    text.startswith(found["who"].title())
                    and not stated.NO_OBJECT.match(found["what"])
                ):
                    return self._action(found["what"], quote, owners)
                return self._action(text, quote, [])
        if (found := stated.PROMISED.match(text)) and not text.endswith("?"):
            if has_day or dates.deadline(text, self._now):
                return self._action(found["what"] or text, quote, [self._message.speaker])
        elif found := stated.IN_CHARGE.match(text):
            return self._action(text, quote, self._named(found, True))
        elif has_day and (found := stated.PLEASE.match(text)):
            return self._action(found["what"] or text, quote, [])
        return None

    def _listed(self, text: str, quote: str) -> Claim:
        if task := self._task(text, quote):
            return task
        for form in (stated.LISTED, stated.LED):
            if (found := form.match(text)) and (
                owners := self._named(found, form is stated.LISTED)
            ):
                return self._action(found["what"], quote, owners)
        if (found := stated.IN_CHARGE.search(text)) and (owners := self._named(found, True)):
            return self._action(text, quote, owners)
        marked = _MARKED.findall(text)
        return self._action(text, quote, [o for who in marked for o in self._owners(who, False)])

    def _named(self, found: re.Match[str], strangers: bool) -> list[str]:
        """Before a colon or a dash, an unknown word is as likely a label: "Figures: redo them"."""
        is_label = found.string.startswith((":", " -", " –", " —"), found.end("who"))
        return self._owners(found["who"], strangers and (found["who"][0] == "@" or not is_label))

    def _owners(self, who: str, strangers: bool) -> list[str]:
        """With `strangers`, also those who have not spoken, if that can only be a name."""
        owners = []
        for called in re.split(r",? (?:and|&) |, | (?=@)|/|(?:[와과]|이?랑|하고) ", who.strip()):
            name = re.sub(rf"^@|(?:{stated.TITLE})$", "", called)
            is_titled = name != called and called[-1] not in "아야"  # 좋아 calls nobody
            is_name = is_titled or (called.isascii() and not stated.NO_NAME.fullmatch(name))
            is_sure = tasks.EVERYONE.fullmatch(name) or re.match(r"(?:[A-Z]|Dr|Prof)\. [A-Z]", name)
            owners.append(
                names.find(called, self._people)
                or names.find(name, self._people)
                or (name if is_sure or (strangers and is_name) else "")
            )
        return owners if all(owners) else []

    def _action(self, what: str, quote: str, owners: list[str]) -> Claim:
        """The title ends before a deadline, or starts after one: that has its own field."""
        title, day = what.rstrip(".?! "), dates.deadline(what, self._now)
        if (due := dates.due(title, self._now)) and not title[due.end :].strip(") "):
            rest = title[: due.start].rstrip(",( ")
            title = title if rest.endswith((" is", " are")) else rest or title
        elif due and not due.start:
            title = title[due.end :].lstrip(", ")
        handed = self._item(what) if stated.HANDED_OVER.search(what) else None
        return replace(
            self._claim("action", sentences.capitalised(title or what), quote),
            owner=", ".join(dict.fromkeys(owners)),
            deadline=day.isoformat() if day else None,
            urgent=bool(stated.URGENT.search(quote)),
            item=handed.action_id if handed else "",
        )

    def _answers(self, text: str) -> bool:
        """Someone takes on the task that was just asked for, or turns it down."""
        is_taken, speaker = stated.TAKEN.match(text), self._message.speaker
        if not (is_taken or stated.REFUSED.match(text)) or (n := self._recent("action")) is None:
            return False
        task = self.found[n]
        owners = [owner for owner in task.owner.split(", ") if owner]
        is_theirs = speaker in owners or (is_taken and not owners)
        if not is_theirs or self.talk.by_id[task.cites[0].id].speaker == speaker:
            return False
        owners = owners or [speaker] if is_taken else [o for o in owners if o != speaker]
        day = dates.deadline(text, self._now) if is_taken else None
        self.found[n] = replace(
            task,
            owner=", ".join(owners),
            deadline=day.isoformat() if day else task.deadline,
            cites=(*task.cites, Cite(self._message.id, text)),
        )
        return True

    def _updates(self, text: str) -> bool:
        """A task is reported done or called off, or a deadline is set: that is a decision too."""
        if stated.UNSURE.search(text):
            return False
        kind = next((kind for kind, form in stated.PROGRESS.items() if form.search(text)), None)
        if kind and not stated.NOT_DONE.search(text) and (item := self._item(text)):
            self._add(kind, item.title, text, item=item.action_id)
            return True
        is_deadline = stated.DEADLINE.search(text)
        day = dates.deadline(text, self._now) if is_deadline or stated.MOVED.search(text) else None
        item = self._item(text) if day else None
        if not (day and (item or (is_deadline and tasks.subject(text)))):
            return False
        self._decide(text, text)
        if self.found[-1].kind == "action":
            self.found.pop()
        title, known = (item.title, item.action_id) if item else (text.rstrip("."), "")
        self._add("action", title, text, deadline=day.isoformat(), item=known)
        return True

    def _item(self, text: str) -> ActionItem | None:
        """Those of this meeting have no id yet, and are found again by their title."""
        set_here = (c for c in self.found[-_COMPARED:] if c.kind == "action" and not c.item)
        new = {c.text: ActionItem("", c.text, owner=c.owner) for c in set_here}
        return tasks.about(text, self._message.speaker, [*self.talk.open_items, *new.values()])

    def _remark(self) -> None:
        """A message that settles nothing is told by how it opens."""
        message = self._message
        spoken = [s.text for s in sentences.spoken(message.text)[:4] if s.text[:1] != "#"]
        text = one_line(_opened(" ".join(spoken)), 300)
        kind: Kind = "discussion"
        if stated.OBJECTION.match(text):
            kind, text = "disagreement", f"{message.speaker}: {text}"
        elif len(terms.content(text)) < 3:
            return
        elif not self._is_person:
            kind = "activity" if stated.DID.search(spoken[0]) else "position"
        elif self._is_professor and "?" not in text:
            kind = "position"
        self._told[kind, message.role] += 1
        if self._told[kind, message.role] <= _MOST_LINES:
            self._add(kind, text, spoken[0])

    def _recent(self, *kinds: Kind) -> int | None:
        for n in range(len(self.found))[::-1]:
            if self._turns[self._message.id] - self._turns[self.found[n].cites[0].id] > _REACH:
                break
            if self.found[n].kind in kinds:
                return n
        return None

    def _may_change(self, claim: Claim) -> bool:
        said_by = self.talk.by_id[claim.cites[0].id].speaker
        return self._is_professor or said_by == self._message.speaker

    def _claim(self, kind: Kind, text: str, quote: str, **more: Any) -> Claim:
        return Claim(kind, text, (Cite(self._message.id, quote),), **more)

    def _add(self, kind: Kind, text: str, quote: str, **more: Any) -> None:
        self.found.append(self._claim(kind, text, quote, **more))

    @property
    def _is_person(self) -> bool:
        return self._message.role == "person"

    @property
    def _is_professor(self) -> bool:
        return self.talk.is_professor(self._message)

    @property
    def _now(self) -> datetime:
        return self.talk.local_time(self._message.at)


def _opened(text: str) -> str:
    """From its first word that says something."""
    return stated.OPENING.sub("", text, count=1)


def _is_decision(text: str, by_professor: bool) -> bool:
    own = sentences.masked(text)
    is_stated = stated.DECIDED.search(own) or (by_professor and stated.RULED.search(own))
    return bool(is_stated) and not stated.UNSURE.search(own)


def _reverses(new: Claim, old: Claim) -> bool:
    if new.cites[0].id == old.cites[0].id:
        return False
    if stated.DEADLINE.search(new.text) and stated.DEADLINE.search(old.text):
        return tasks.subject(new.text) == tasks.subject(old.text) and new.text != old.text
    ours, theirs = relate.words(new.text), relate.words(old.text)
    if stated.CHANGE.search(new.text) and ours & theirs and len(theirs - ours) <= 2:
        return True
    return relate.relate(new.text, old.text) == "opposite"


def _is_operational(text: str) -> bool:
    return bool(stated.BROKEN.search(text) or stated.MENDING.search(text))


def _meeting_type(talk: Talk, has_outcome: bool) -> MeetingType:
    """One crash that is mentioned in passing makes no incident."""
    texts = [message.text[:2000] for message in talk.messages if len(message.text.encode()) > 12]
    operational = sum(map(_is_operational, texts))
    research = sum(bool(stated.RESEARCH.search(t)) and not _is_operational(t) for t in texts)
    if operational >= max(2, len(texts) / 5) and any(map(stated.BROKEN.search, texts)):
        return "mixed" if research >= max(2, operational / 3) else "operational_incident"
    return "research_meeting" if research > 1 or has_outcome else "other"
