"""`pre_gateway_dispatch`. It runs on the gateway's event loop, so it only writes to the inbox."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import asdict
from typing import Any

from hegi_memory.db.inbox import Inbox
from hegi_memory.hermes import adapters
from hegi_memory.hermes import policy as policies
from hegi_memory.hermes.policy import Policy
from hegi_memory.home import Home
from hegi_memory.model.audience import TELEGRAM
from hegi_memory.model.questions import Question
from hegi_memory.telegram import follow_ups, screen
from hegi_memory.util import addresses

_SKIP = {"action": "skip", "reason": "a reply to a HEGI report"}


class ApprovalHook:
    def __init__(self, home: Home, wake: Callable[[], None]) -> None:
        self._home = home
        self._inbox = Inbox(home.inbox)
        self._wake = wake
        self._link = adapters.link(home)
        self._follow_ups = follow_ups.FollowUps(self._inbox)

    def __call__(self, event: Any) -> dict[str, str] | None:
        """If the insert raises, Hermes passes the message on, and it is noticed as missed."""
        platform = adapters.name_of(event.source.platform)
        event = event if platform == TELEGRAM else self._link.heard(event)
        message = getattr(event, "raw_message", None)
        self._follow_ups.notice(message)
        question = screen.question_in(message)
        if not (question or screen.may_be_command(message)):
            talk = screen.talk_under_a_report(message)
            policy = talk and policies.current(self._home)
            if talk and policy and policy.enabled and policy.accepts(talk.user_id, talk.place):
                self._inbox.put(screen.key_of(talk), "reply", asdict(talk))
                self._wake()
            return None
        policy = policies.current(self._home)
        if not (policy.enabled if policy else self._home.config.exists()):
            return None
        if policy and policy.curator:
            return self._as_joined(event, question, policy.curator)
        if question:
            return self._ask(event, question, policy, self._inbox)
        if not screen.is_about_a_report(message, policy or Policy()):
            return None
        is_joined, is_followed = follow_ups.joined(event)
        if reply := screen.screen(message, policy, merged=is_joined and not is_followed):
            if is_followed:
                reply = self._follow_ups.stop(reply)
            elif reply.text.startswith("/"):
                reply = self._follow_ups.hold(reply)
            self._inbox.put(screen.key_of(reply), "reply", asdict(reply))
            self._wake()
        elif is_joined:
            return None
        # A stranger's command is dropped too: the agent might act on it with its own memory tool.
        return dict(_SKIP)

    def _as_joined(self, event: Any, question: Question | None, at: str) -> dict[str, str] | None:
        """The curator hears a group for itself. A question asked in private is passed on to it."""
        message, curator = event.raw_message, Home(addresses.path(self._home, at))
        policy, place = policies.current(curator) or Policy(), screen.place_of(message)
        if not question:
            return dict(_SKIP) if screen.is_about_a_report(message, policy) else None
        if place.person and place.platform == TELEGRAM and policy.enabled:
            with closing(Inbox(curator.inbox)) as inbox:
                return self._ask(event, question, policy, inbox, str(self._home.root))
        return None if question.is_hermes_too else dict(_SKIP)

    def _ask(
        self, event: Any, question: Question, policy: Policy | None, inbox: Inbox, profile: str = ""
    ) -> dict[str, str] | None:
        """With no policy yet, the worker decides who may ask."""
        place = screen.place_of(event.raw_message)
        if policy and not policy.conversations.is_known(place):
            return None
        if question.verb == "reply" and follow_ups.joined(event)[0]:
            question = question._replace(words="")  # "done", and behind it "well, nearly"
        if letter := screen.asked(event.raw_message, question, profile):
            inbox.put(*letter)
            self._wake()
        return None if question.is_hermes_too else dict(_SKIP)
