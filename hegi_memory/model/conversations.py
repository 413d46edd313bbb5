"""Who talks where, who decides there, and so who may see what. Standard library only."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cached_property
from pathlib import PurePosixPath
from zoneinfo import ZoneInfo

from hegi_memory.model import audience
from hegi_memory.model.audience import EVERYONE, TERMINAL, Place
from hegi_memory.model.memory import Memory


@dataclass(frozen=True)
class Conversation:
    """A chat with its people and its settings."""

    chats: tuple[str, ...] = ()
    """Every id that it has had, the current one last. The terminal has none."""
    approvers: tuple[str, ...] = ()
    members: tuple[str, ...] = ()
    """Others who are given its memory in their own private chats."""
    project: str = ""
    language: str = "auto"
    zone: str = ""

    @property
    def id(self) -> str:
        return self.chats[-1] if self.chats else ""

    @property
    def audience(self) -> str:
        return audience.of_chat(self.id)

    def local_time(self, at: float) -> datetime:
        return datetime.fromtimestamp(at, UTC).astimezone(
            ZoneInfo(self.zone) if self.zone else None
        )


@dataclass(frozen=True)
class Conversations:
    """Every conversation of one home."""

    groups: tuple[Conversation, ...] = ()
    """Those that are configured."""
    terminal: Conversation = field(default_factory=Conversation)
    """Its approvers and settings are also those of any chat that is not configured."""
    shared_paths: tuple[str, ...] = ()
    """What the first group may see of a forest that others write."""
    ever: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The last approvers of each chat that was ever listed. A private chat has its person.
    Taking one out of the configuration must not hand its past to the terminal's approvers."""

    @property
    def first(self) -> Conversation:
        """The group of whatever names none, as HEGI's records do. Without one, the terminal."""
        return self.groups[0] if self.groups else self.terminal

    @cached_property
    def approvers(self) -> tuple[str, ...]:
        """Everyone who may approve somewhere."""
        listed = (self.terminal, *self.groups)
        return tuple(dict.fromkeys(person for one in listed for person in one.approvers))

    @cached_property
    def people(self) -> frozenset[str]:
        return frozenset(self.approvers).union(*(one.members for one in self.groups))

    @cached_property
    def by_chat(self) -> dict[str, Conversation]:
        """The configured groups, by each of their ids."""
        return {chat: one for one in self.groups for chat in one.chats}

    def at(self, chat_id: str) -> Conversation:
        """The conversation of a chat, as records name it."""
        if known := self.by_chat.get(chat_id):
            return known
        last = self.ever.get(chat_id, self.terminal.approvers)
        approvers = tuple(person for person in last if person in self.approvers)
        return replace(self.terminal, chats=(chat_id,) if chat_id else (), approvers=approvers)

    def of(self, seen_by: str) -> Conversation:
        """The conversation in which something for this audience was said."""
        return self.at(seen_by.partition(":")[2])

    def place(self, chat_id: str) -> Place:
        """Unlike `audience.of_chat`, it knows a listed person's private chat on any platform."""
        return Place.stored(chat_id, people=self.ever.get(chat_id, self.people))

    def has_left(self, chat_id: str) -> bool:
        return chat_id in self.ever and not self.is_known(self.place(chat_id))

    def is_known(self, place: Place) -> bool:
        """Whether it is a configured group, or the private chat of an approver or a member."""
        return place.id in (self.people if place.person else self.by_chat)

    def may_approve(self, person: str, place: Place) -> bool:
        if place.person:
            return place.audience == audience.private(person) and person in self.approvers
        return place.id in self.by_chat and person in self.by_chat[place.id].approvers

    def answered_by(self, person: str) -> tuple[str, ...]:
        """The chats whose reports are this person's to answer."""
        return (*(chat for chat, one in self.by_chat.items() if person in one.approvers), person)

    def may_see(self, place: str, seen_by: str) -> bool:
        """Whether text for the audience `seen_by` may appear where `place` is the audience."""
        if place == TERMINAL:
            return True
        kind, _, who = place.partition(":")
        if kind not in ("group", "private") or not who:
            return False
        if seen_by in (place, EVERYONE):
            return True
        if audience.person_of(seen_by):
            return False  # not even to another approver
        origin = self.of(seen_by)
        return who in (origin.chats if kind == "group" else (*origin.approvers, *origin.members))

    def meet(self, one: str, other: str) -> bool:
        """Whether what is for one audience can repeat or contradict what is for the other."""
        if audience.person_of(one) and audience.person_of(other):
            return one == other
        groups = [self.of(seen_by).id for seen_by in (one, other) if seen_by.startswith("group:")]
        if len(groups) == 2:
            return groups[0] == groups[1]
        if not groups or EVERYONE in (one, other):
            return True
        # Someone must be able to see both, or nobody could answer the gate.
        first, second = (
            {person} if (person := audience.person_of(seen_by)) else {*self.of(seen_by).approvers}
            for seen_by in (one, other)
        )
        return bool(first & second or not (first and second))

    def audience_of_external(self, memory: Memory) -> str:
        """For an entry of the forest that the ledger does not know."""
        is_shared = any(map(PurePosixPath(memory.path).is_relative_to, self.shared_paths))
        return audience.unrecorded(memory.audience, self.first.audience if is_shared else TERMINAL)

    def viewer(self, *places: str, profile: str = "") -> "Viewer":
        return Viewer(places, self, profile)

    def viewer_in(self, chat_id: str) -> "Viewer":
        return self.viewer(self.place(chat_id).audience)

    def following(
        self, moves: Mapping[str, str], ever: Mapping[str, Sequence[str]] = {}
    ) -> "Conversations":
        """With both ids of each group that has become a supergroup, whichever is configured."""
        pairs = {chat: pair for pair in moves.items() for chat in pair}
        moved = tuple(replace(g, chats=pairs[g.id]) if g.id in pairs else g for g in self.groups)
        now = {chat: [*one.approvers] for one in moved for chat in one.chats}
        return replace(self, groups=moved, ever={**ever, **{p: [p] for p in self.people}, **now})


@dataclass(frozen=True)
class Viewer:
    """Whoever is about to be shown something."""

    places: tuple[str, ...]
    """The audience of each place where the text will appear. Empty if that is not known."""
    conversations: Conversations = field(default_factory=Conversations)
    profile: str = ""
    """The address of the reading agent's profile. Empty for the operator, who may read all."""

    @cached_property
    def other_groups(self) -> frozenset[str]:
        """The audiences of the configured groups that it may not see."""
        return frozenset(
            audience.group(chat)
            for one in self.conversations.groups
            if not self.may_see(audience.group(one.id))
            for chat in one.chats
        )

    def may_see(self, seen_by: str) -> bool:
        places = self.places
        return bool(places) and all(self.conversations.may_see(one, seen_by) for one in places)
