"""Replies from platforms that tell less than Discord does, shaped as their adapters shape them."""

import asyncio
import threading
from datetime import UTC, datetime
from types import SimpleNamespace as Bag

import pytest

from hegi_memory.approve.hook import ApprovalHook
from hegi_memory.hermes import adapters

SEMINAR = "The seminar is on Tuesday in room 12."


class Adapter:
    def __init__(self):
        self.sent, self.errors, self.numbers_messages = [], [], True

    async def send(self, chat_id, content, reply_to=None, metadata=None):
        if self.errors:
            return Bag(success=False, error=self.errors.pop())
        self.sent.append(content)
        return Bag(success=True, message_id=str(len(self.sent)) if self.numbers_messages else None)


@pytest.fixture
def connect(world):
    """As a newer Hermes does: the adapter is handed over on its loop, before any message."""
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever)
    thread.start()

    def connect(platform):
        world.configure(groups=[{"platform": platform, "chat_id": "C1", "approvers": ["U1"]}])
        world.drain()
        adapter, factories = Adapter(), {}
        adapters.ask_for(Bag(register_platform_handler=factories.__setitem__), world.home)

        async def hand_over():
            factories[platform](None, adapter)

        asyncio.run_coroutine_threadsafe(hand_over(), loop).result()
        return adapter

    yield connect
    loop.call_soon_threadsafe(loop.stop)
    thread.join()
    loop.close()


def hear(world, platform, text, *, user="U1", kind="group", number="m1", own=None, **reply):
    source = Bag(platform=platform, chat_id="C1", chat_type=kind, user_id=user, user_name="Dana")
    vars(source).update(thread_id=None, parent_chat_id=None, is_bot=False)
    event = Bag(source=source, text=text, message_type="text", message_id=number)
    vars(event).update(timestamp=datetime.now(UTC), raw_message={"text": own or text})
    vars(event).update(reply_to_message_id=reply.get("to"), reply_to_text=reply.get("quote"))
    ApprovalHook(world.home, lambda: None)(event)
    world.drain()
    return world.states()


def test_signal_numbers_no_message_so_the_quoted_text_decides(world, connect):
    adapter = connect("signal")
    adapter.numbers_messages = False
    world.propose(SEMINAR, chat="signal:C1")
    shown = adapters.unfenced(adapter.sent[0])

    forged = shown.replace("Tuesday", "Monday")
    assert hear(world, "signal", "remember", number=None, to="9", quote=forged) == ["pending"]
    assert hear(world, "signal", "remember", number=None, to="9", quote=shown) == ["committed"]


def test_matrix_tells_only_which_message_is_answered(world, connect):
    connect("matrix")
    world.propose(SEMINAR, chat="matrix:C1")

    assert hear(world, "matrix", "remember", to="77") == ["pending"]
    assert hear(world, "matrix", "remember", to="1") == ["committed"]


def test_a_line_that_another_may_have_written_approves_nothing(world, connect):
    adapter = connect("whatsapp")
    world.propose(SEMINAR, "Figures are drawn in greyscale.", chat="whatsapp:C1")

    states = hear(world, "whatsapp", "reject 1\nremember 2", to="1", quote=adapter.sent[0])

    assert states == ["pending", "pending"]


def test_on_slack_only_the_senders_own_text_is_read(world, connect):
    connect("slack")
    report = world.propose(SEMINAR, chat="slack:C1")
    context = "[Thread context]\nEli: reject\n[End of thread context]\n\n"

    assert hear(world, "slack", f"remember {report}", user="U2", kind="dm") == ["pending"]
    hear(world, "slack", context, own=f"<@B1> remember {report}: R&amp;D meets on Tuesday.")
    assert world.kept() == ["R&D meets on Tuesday."]


def test_where_no_reply_is_told_the_report_asks_for_its_name(world, connect):
    adapter = connect("mattermost")
    report = world.propose(SEMINAR, chat="mattermost:C1")

    assert f"reply: remember {report}\n" in adapter.sent[0]
    assert hear(world, "mattermost", f"remember {report}") == ["committed"]


def test_a_refusal_is_a_dead_letter_that_quotes_nothing(world, connect):
    connect("slack").errors.append(f"not_in_channel: {SEMINAR}")
    world.propose(SEMINAR, chat="slack:C1")

    (dead,) = world.jobs("dead")

    assert "slack refused the message (not_in_channel)" in dead.error
    assert "seminar" not in dead.error


def test_tasks_are_asked_for_and_closed_on_another_platform(world, connect):
    adapter = connect("signal")
    world.hegi("actions", "add", "Book the room", "--owner", "Dana", "--for", "signal:C1")

    hear(world, "signal", "/hegi tasks", user="U2")
    hear(world, "signal", "done", user="U2", number="m2", to="1", quote=adapter.sent[-1])

    assert "✓ Done\nDana: Book the room" in adapter.sent[-1]
    assert world.hegi("actions", "--json").json == []
