"""A real worker process dies by SIGKILL at each point of each stage, and is started again."""

import shutil
import time
from collections import Counter
from contextlib import closing
from datetime import date, timedelta

import pytest

from hegi_memory.model.minutes import ActionItem
from hegi_memory.records import actions
from hegi_memory.records.notices import without_repeat_mark
from support import crash, fleets, hermes_db
from support.bot_api import BotApi
from support.world import GROUP

TUESDAYS, FRIDAYS = "Releases go out on Tuesdays.", "Releases go out on Fridays."
# The other steps are the same for every operation.
THE_WRITE = ("commit.commit.", "store.", "forest.", "commit.index.", "commit.backup.")


@pytest.fixture
def api(world):
    with BotApi() as api:
        crash.connect(world, api)
        yield api


def each_kill(world, api, expected, within=""):
    """Yields, for each point, the texts that were sent by a killed worker and by the next."""
    world.stop()
    saved = shutil.copytree(world.home.root, world.home.root.with_name("saved"))
    points = [point for point in crash.distinct(crash.work(world)) if point[0].startswith(within)]
    assert set(expected) <= {name for name, _ in points}
    for point in points:
        world.stop()
        shutil.rmtree(world.home.root)
        shutil.copytree(saved, world.home.root)
        before = len(api.sent)
        crash.work(world, point)
        crash.work(world)
        print("killed at", point)
        assert {job.state for job in world.jobs()} == {"done"}
        assert (world.problems(), world.app.intake.inbox.letters()) == ({}, [])
        yield once_each(api.texts()[before:])


def once_each(texts):
    """A message may come twice only if it was perhaps sent, and then it says that it repeats."""
    unmarked = Counter(text for text in texts if without_repeat_mark(text) == text)
    assert set(unmarked.values()) <= {1}
    return list(dict.fromkeys(map(without_repeat_mark, texts)))


def assert_maintained(world, entries):
    assert len(world.ledger()) == len(list((world.home.backups / "changes").iterdir())) == entries
    assert list((world.home.drafts / "embedded").glob("*.json")) == []
    assert world.hegi("audit", "--json").json["problems"] == []


def test_collecting_and_reporting_end_in_one_meeting_and_every_part(world, api):
    nas = world.home.root / "nas"
    nas.mkdir()
    world.configure(archive={"nas_root": nas}, reports={"style": "full"})
    with closing(hermes_db.HermesDb(world.home.hermes_state, at=time.time() - 1800)) as db:
        db.ask(hermes_db.PROFESSOR, "What is left to settle for the paper?")
        db.answer("The day of the releases is still open.")
        db.hear(hermes_db.STUDENT, "We compared the options last week.")
        db.hear(hermes_db.PROFESSOR, "Decision: releases go out on Tuesdays.")
    expected = ["collect.store.after", "collect.meeting.after", "report.archive.after"]
    expected += ["deliver.intent.recorded", "deliver.send-4.after", "nas.copy.after"]

    for sent in each_kill(world, api, expected):
        (proposal,) = world.proposals()
        footers = [text.splitlines()[-1] for text in sent]
        assert footers == [f"HEGI {part}/4 · {proposal.report}" for part in (1, 2, 3, 4)]
        for folder in (world.home.archive, nas):
            files = (file for file in folder.rglob("*") if file.suffix in (".json", ".md"))
            assert sorted(file.suffix for file in files) == [".json", ".md"]
        status = world.hegi("status", "--json").json
        assert (status["messages"], sum(status["meetings"].values())) == (4, 1)
        assert (proposal.state, world.kept()) == ("pending", [])


def test_an_approval_ends_in_one_memory_and_one_receipt(world, api):
    world.propose(TUESDAYS, "The codebook lives in Zotero.")
    world.reply("save them all but 2", drain=False)
    steps = ["search", "draft", "validate_draft", "approve", "commit", "validate", "audit", "index"]
    expected = [f"commit.{step}.after" for step in (*steps, "backup")]
    expected += ["inbox.take.recorded", "store.write.after", "commit.receipt.before"]

    for sent in each_kill(world, api, expected):
        assert [text[:23] for text in sent] == ["✓ Remembered proposal 1"]
        assert len(list((world.home.forest / "04 stm").rglob("*.md"))) == 1
        assert (world.kept(), world.states()) == ([TUESDAYS], ["committed", "pending"])
        assert_maintained(world, 1)


def test_a_replacement_ends_with_the_new_memory_alone_and_the_old_one_as_history(world, api):
    world.remember(TUESDAYS)
    world.propose(FRIDAYS)
    world.reply("replace", drain=False)

    for sent in each_kill(world, api, ["forest.file.after"], THE_WRITE):
        assert ["in place of" in text for text in sent] == [True]
        holders = [f for f in world.home.forest.rglob("*.md") if TUESDAYS in f.read_text()]
        assert (world.kept(), len(holders)) == ([FRIDAYS], 1)
        assert_maintained(world, 2)


def test_one_tap_on_a_changed_and_a_new_decision_ends_in_one_receipt(world, api):
    world.remember(TUESDAYS)
    report = world.propose(FRIDAYS, "The codebook lives in Zotero.")
    world.hear(world.message(f"/remember_{report[2:]}@lab_analyst_bot"))
    points = ("commit.receipt.", "deliver.")

    for sent in each_kill(world, api, ["commit.receipt.before", "deliver.intent.recorded"], points):
        assert [text.count("✓") for text in sent] == [2]
        assert world.kept() == [FRIDAYS, "The codebook lives in Zotero."]


def test_lessons_and_staged_writes_end_in_one_plan(world, api, operator):
    operator.says("Always indent with tabs.")
    fleets.stage(operator.home, action="add", target="memory", content="The CI is on Forgejo.")

    for sent in each_kill(world, api, ["plan.join.before"], "plan."):
        assert [("tabs" in text, "Forgejo" in text) for text in sent] == [(True, True)]
        assert world.states() == ["pending"] * 2


def test_an_undo_happens_once(world, api):
    world.remember(TUESDAYS)
    world.reply("undo", drain=False)

    for sent in each_kill(world, api, ["forest.file.after"], THE_WRITE):
        assert [text[:8] for text in sent] == ["✓ Undone"]
        assert (world.kept(), world.states()) == ([], ["undone"])
        assert_maintained(world, 2)


def test_what_is_asked_in_the_chat_is_done_and_answered_once(world, api):
    world.hegi("actions", "add", "Book the room", "--for", GROUP)
    old = world.remember(FRIDAYS)
    (listed,) = world.reply("/hegi tasks")
    for text in ("/hegi remember The codebook lives in Zotero.", f"/hegi forget {old.id}", "done"):
        world.hear(world.message(text, listed))

    for sent in each_kill(
        world, api, ["inbox.take.recorded", "ask.answer.before"], ("inbox.t", "ask.")
    ):
        assert len(sent) == 3
        assert all(words in "".join(sent) for words in ("Book the room", "Zotero", "Remove"))
        assert (world.states(), world.kept()) == (["committed", "pending", "pending"], [FRIDAYS])
        assert world.hegi("actions", "--json").json == []


def test_a_task_reminder_is_sent_once(world, api):
    # The worker keeps the real time, so it is given a zone in which that is about noon.
    world.configure(timezone=f"Etc/GMT{time.gmtime().tm_hour - 12:+d}")
    with world.rt.db.write() as conn:
        late = ActionItem("a-1", "Book the room", deadline=str(date.today() - timedelta(3)))
        actions.add(conn, late, GROUP, time.time() - 5 * 86400)

    for sent in each_kill(world, api, ["deliver.intent.recorded"], "deliver."):
        assert ["Book the room (overdue" in text for text in sent] == [True]


def test_a_job_that_kills_the_process_every_time_becomes_a_dead_letter(world, api):
    world.propose(TUESDAYS)
    world.reply("remember", drain=False)

    for _ in range(6):
        crash.work(world, ("commit.draft.before", 1), may_survive=True)
    crash.work(world)

    (letter,) = world.hegi("dead-letters", "--json").json
    assert ("died 5 times" in letter["error"], letter["in_doubt"]) == (True, False)
    assert (sum("died 5 times" in text for text in api.texts()), world.kept()) == (1, [])
    assert world.hegi("dead-letters", "retry", letter["id"]).status == 0
    assert world.kept() == [TUESDAYS]


def test_a_commit_in_doubt_says_what_to_check_and_is_never_written_twice(world, api):
    world.propose(TUESDAYS)
    world.reply("remember", drain=False)
    crash.work(world, ("store.write.after", 1))
    (file,) = (world.home.forest / "04 stm").rglob("*.md")
    written = file.read_text()
    file.write_text(written.replace("Tuesdays", "Mondays"))

    crash.work(world)
    (letter,) = world.hegi("dead-letters", "--json").json
    assert (letter["in_doubt"], file.name in letter["error"]) == (True, True)
    assert "held up by a failure" in world.reply("remember", world.chat.posted[0])[0].text
    assert world.hegi("dead-letters", "retry", letter["id"]).status == 1
    assert (world.ledger(), list(file.parent.iterdir())) == ([], [file])

    file.write_text(written)
    assert world.hegi("dead-letters", "retry", letter["id"]).status == 0
    assert (world.kept(), len(world.ledger())) == ([TUESDAYS], 1)
