"""Follows who is asked to do what, who takes it on, and what is reported done."""

import re
from collections.abc import Sequence
from dataclasses import replace

from hegi_memory.extract import tasks
from hegi_memory.extract.rules.acts import task
from hegi_memory.extract.rules.utterances import Utterance
from hegi_memory.language import dates, names
from hegi_memory.language.patterns import pattern
from hegi_memory.model.claims import Claim, Talk
from hegi_memory.model.minutes import ActionItem

_URGENT = pattern(r"""
    \b(urgent(ly)?|asap|right away|immediately|top priority)\b
    급[히하합해] | 긴급 | 최우선 | 당장
""")
_MOVED = pattern(r"""
    \b(mov|push|postpon|extend|delay|slip|reschedul)\w* | \b(deadline|due|until)\b
    미[루룹뤄룰] | 연기 | 연장 | 마감 | 기한 | 늦[추춥춰]
""")
_TAKEN_OVER = pattern(r"\b(?:takes? over|instead|hand(?:ed|s)? over)\b|대신|넘겨|이어받")
_LIMIT_BEFORE = pattern(
    r"""
    ,? ?\b(by|before|due( on| by)?|no later than|until|on|deadline:?)( the)?( end of)?\s$
    ,? ?(기한|마감)[:은]? ?$
"""
)
_LIMIT_AFTER = pattern(r"\s?(오[전후]|아침|저녁|밤)? ?(\d+시 ?)?(전?까지는?|중으로|안에|내로)\s?")
_GOVERNED = pattern(r"\b(for|of|to|from|about|since|after)\s$")
_BARE = pattern(r"\w+ (it|them|that|this)( up| out| again)?")
_REACH = 3
"""In messages: how long a request waits for its answer."""


class Tasks:
    def __init__(self, talk: Talk, utterances: Sequence[Utterance]) -> None:
        self._talk = talk
        self._all = utterances
        self._agents = {m.speaker for m in talk.messages if m.role == "agent"}
        self._found: list[Claim] = []
        self._requests: dict[int, Utterance] = {}
        self._asked: tuple[Utterance, int] | None = None

    def claims(self) -> list[Claim]:
        return [claim for n, claim in enumerate(self._found) if self._counts(claim, n)]

    def hear(self, place: int) -> bool:
        """True if the utterance was about a task."""
        said = self._all[place]
        move, day = said.act.move, dates.deadline(said.raw, self._talk.day(said.message))
        deadline = day.isoformat() if day else None
        if self._answers(said, deadline) or self._updates(said, deadline):
            return True
        if move in ("suggestion", "question"):
            self._asked = None  # the next "yes" answers this, not the request before it
        if move not in ("request", "promise"):
            return False
        owner = said.message.speaker if move == "promise" else said.act.owner
        is_for_an_agent = owner in self._agents or owner.lower().endswith("bot")
        is_listed = said.act.form == "listed" and said.is_human
        is_at_once = is_for_an_agent and not (deadline or is_listed)
        if is_at_once or (move == "request" and not said.is_human):
            return False  # an agent does at once what it is asked, and assigns nothing
        self._add(place, owner, deadline)
        return True

    def note_deadline(self, said: Utterance) -> None:
        """A decision with a due date is also something to do."""
        if due := dates.due(said.act.text, self._talk.day(said.message)):
            title = self._title(said)
            self._found.append(Claim("action", title, (said.cite,), deadline=due.day.isoformat()))

    def _counts(self, claim: Claim, index: int) -> bool:
        """A request that nobody was named for, took on or gave a date is just talk.

        So is "Kim, install the driver" from anyone but the professor: that is advice.
        """
        request = self._requests.get(index)
        if request is None or request.act.form == "listed" or claim.deadline:
            return True
        is_advice = request.act.form == "bare" and not self._talk.is_professor(request.message)
        return bool(claim.owner) and (len(claim.cites) > 1 or not is_advice)

    def _add(self, place: int, owner: str, deadline: str | None) -> None:
        said = self._all[place]
        title, cites = self._title(said), [said.cite]
        if not tasks.subject(title):  # "I'll do it": the thing was named just before
            before = [u for u in self._all[max(0, place - 4) : place] if len(u.words) > 1]
            if not before or not (deadline or before[-1].act.move == "question"):
                return
            title, cites = f"{title}: {before[-1].said}", [*cites, before[-1].cite]
        elif _BARE.fullmatch(title) and place and len(self._all[place - 1].words) > 1:
            earlier = self._all[place - 1]
            title, cites = f"{title} ({task(earlier.said)})", [*cites, earlier.cite]
        handed = self._item(said, "") if _TAKEN_OVER.search(said.raw) else None
        urgent = _URGENT.search(said.raw) is not None
        item = handed.action_id if handed else ""
        self._found.append(Claim("action", title, tuple(cites), owner, deadline, urgent, item))
        if said.act.move == "request":
            self._asked = (said, len(self._found) - 1)
            self._requests[len(self._found) - 1] = said

    def _answers(self, said: Utterance, deadline: str | None) -> bool:
        """ "Sure, I'll have it by Friday" takes on the last request, and is no second task."""
        if not self._asked or not said.is_human or said.turn - self._asked[0].turn > _REACH:
            return False
        request, index = self._asked
        claim, speaker = self._found[index], said.message.speaker
        if speaker == request.message.speaker:
            is_only_a_date = deadline and not tasks.subject(said.raw) and not claim.deadline
            if is_only_a_date:
                self._found[index] = replace(
                    claim, deadline=deadline, cites=(*claim.cites, said.cite)
                )
            return bool(is_only_a_date)
        if claim.owner and not names.is_same(claim.owner, speaker):
            return False
        if said.reaction == "objection":
            self._found[index] = replace(claim, owner="", cites=(*claim.cites, said.cite))
            return False
        is_same_task = len(tasks.subject(said.act.text) - tasks.subject(claim.text)) <= 1
        if (
            said.reaction
            or said.act.move == "adoption"
            or (said.act.move == "promise" and is_same_task)
        ):
            cites = (*claim.cites, said.cite)
            self._found[index] = replace(
                claim, owner=speaker, deadline=deadline or claim.deadline, cites=cites
            )
            return True
        return False

    def _updates(self, said: Utterance, deadline: str | None) -> bool:
        move = said.act.move
        is_moved = deadline and _MOVED.search(said.raw) and move not in ("question", "suggestion")
        if move not in ("done", "cancelled") and not (is_moved and said.is_human):
            return False
        item = self._item(said, said.act.owner or said.message.speaker)
        if item is None or not (said.is_human or item.owner == said.message.speaker):
            return False
        if move == "done" or move == "cancelled":
            claim = Claim(move, item.title, (said.cite,), item.owner, item=item.action_id)
        else:
            claim = Claim(
                "action", item.title, (said.cite,), item.owner, deadline, item=item.action_id
            )
        self._found.append(claim)
        return True

    def _item(self, said: Utterance, owner: str) -> ActionItem | None:
        """Those of this meeting have no id yet, and are found again by their title."""
        new = {
            (claim.text, claim.owner): ActionItem("", claim.text, owner=claim.owner)
            for claim in self._found[-30:]
            if claim.kind == "action" and not claim.item
        }
        text = re.sub(r"^@?\w+, ", "", said.act.text)
        return tasks.about(text, owner, self._talk.open_items) or tasks.about(
            text, owner, new.values()
        )

    def _title(self, said: Utterance) -> str:
        """Without its deadline, which has a field of its own and may change."""
        text = said.act.text
        if due := dates.due(text, self._talk.day(said.message)):
            before, after = (
                _LIMIT_BEFORE.search(text[: due.start]),
                _LIMIT_AFTER.match(text, due.end),
            )
            if before or after:
                text = (
                    text[: before.start() if before else due.start]
                    + text[after.end() if after else due.end :]
                )
        elif last := dates.find(text, self._talk.day(said.message))[-1:]:
            head, tail = text[: last[0].start], text[last[0].end :]
            if not tail and not _GOVERNED.search(head):  # "send it tomorrow", not "for tomorrow"
                text = head.removesuffix(" on ")
        return task(re.sub(r" ?\( ?\)", "", text)) or said.act.text
