"""Approvals, repeats, rejections, undos, restarts and store faults, in any order."""

import hashlib
import tempfile
from collections import Counter
from pathlib import Path
from unittest import mock

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import Bundle, RuleBasedStateMachine, initialize, invariant, rule

from hegi_memory.stores.embedded import EmbeddedStore
from support.world import STUDENT, World

CALLS = ["draft", "approve", "write", "commit", "find", "validate", "index", "backup"]


class Approvals(RuleBasedStateMachine):
    reports = Bundle("reports")

    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.world = World(Path(self.folder.name) / "home")
        self.said = {}
        """For each text, the professor's commands in the order of arrival."""
        self.messages = []

    @initialize(target=reports)
    def first(self):
        return self.propose()

    @rule(target=reports)
    def propose(self):
        words = hashlib.sha256(bytes([len(self.said)])).hexdigest().translate(LETTERS)
        text = f"{words[:8]} {words[8:16]} {words[16:24]}."
        self.said[text] = []
        self.world.propose(text)
        return text, next(m for m in self.world.chat.posted if text in m.text)

    @rule(
        report=reports, word=st.sampled_from(["remember", "remember", "draft", "reject", "undo 1"])
    )
    def the_professor_replies(self, report, word):
        self.said[report[0]].append(word)
        self.messages.append(self.world.message(word, report[1]))
        self.world.hear(self.messages[-1])

    @rule(report=reports)
    def a_student_replies(self, report):
        self.world.reply("remember", report[1], user=STUDENT, drain=False)

    @rule(which=st.integers(0, 20))
    def telegram_delivers_an_update_again(self, which):
        if self.messages:
            self.world.hear(self.messages[which % len(self.messages)])

    @rule()
    def work(self):
        self.world.app.step()

    @rule()
    def restart(self):
        self.world.stop()

    @rule(call=st.sampled_from(CALLS), took_effect=st.booleans())
    def work_while_the_store_fails(self, call, took_effect):
        real = getattr(EmbeddedStore, call)

        def fail(*args):
            if took_effect:
                real(*args)
            raise OSError("the store failed")

        with mock.patch.object(EmbeddedStore, call, fail):
            self.world.app.step()

    @invariant()
    def nothing_is_unapproved_or_doubled(self):
        files = (self.world.home.forest / "04 stm").rglob("*.md")
        contents = [file.read_text() for file in files]
        kept = Counter(text for text in self.said for content in contents if text in content)
        assert (sum(kept.values()), set(kept.values()) - {1}) == (len(contents), set())
        assert all("remember" in self.said[text] for text in kept)

    def teardown(self):
        try:
            self.world.retry_all(rounds=60)
            expected = {text: state_after(words) for text, words in self.said.items()}
            assert {p.change.text: p.state for p in self.world.proposals()} == expected
            ends = Counter(expected.values())
            assert self.world.kept() == sorted(t for t in expected if expected[t] == "committed")
            assert len(self.world.ledger()) == ends["committed"] + 2 * ends["undone"]
            assert len(self.world.chat.texts("✓")) == len(self.world.ledger())
        finally:
            self.world.close()
            self.folder.cleanup()


LETTERS = str.maketrans("0123456789", "ghjklmnpqr")
MOVES = {
    ("pending", "remember"): "committed",
    ("pending", "draft"): "drafted",
    ("pending", "reject"): "rejected",
    ("drafted", "remember"): "committed",
    ("drafted", "reject"): "rejected",
    ("committed", "undo 1"): "undone",
}


def state_after(words):
    state = "pending"
    for word in words:
        state = MOVES.get((state, word), state)
    return state


TestApprovals = Approvals.TestCase
TestApprovals.settings = settings(max_examples=20, stateful_step_count=30)
