import json
import shutil
import sqlite3
import subprocess
import sys
from collections import Counter
from contextlib import closing
from functools import partial

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from hegi_memory import limits
from hegi_memory.collect import sweep
from hegi_memory.collect.duties import collect
from hegi_memory.collect.sweep import admit
from hegi_memory.jobs import queue
from hegi_memory.model import commands, orders
from hegi_memory.model.sources import Said
from hegi_memory.records import meetings
from hegi_memory.util import crashpoints
from support.hermes_db import GROUP, PROFESSOR, SAMPLES, STUDENT

ALL_OF_TIME = {"initial_lookback_minutes": 10**8}


@pytest.mark.parametrize(
    ("version", "files", "spoke"),
    [
        (version, files, spoke)
        for files, spoke in (
            (["analyst", "critic"], (7, 6, 3, 4)),
            (["critic", "analyst"], (7, 6, 3, 4)),
            (["analyst"], (5, 5, 3, 0)),
            (["critic"], (7, 5, 0, 4)),
            (["critic-compacted"], (7, 5, 0, 4)),
            (["analyst", "critic-compacted"], (7, 6, 3, 4)),
            (["critic", "critic-compacted"], (7, 5, 0, 4)),
        )
        for version in ("0.19.0", "0.18.1")
        if version == "0.19.0" or "critic-compacted" not in files
    ],
)
def test_real_gateways_databases_give_each_message_once(lab, version, files, spoke):
    lab.use(**{name: SAMPLES / f"hermes-{version}" / f"{name}.db" for name in files})
    lab.world.configure(episode=ALL_OF_TIME)

    texts = lab.collect()

    by = Counter(row.speaker_id or row.speaker.partition("-")[0] for row in lab.rows())
    assert (by[PROFESSOR[1]], by[STUDENT[1]], by["analyst"], by["critic"]) == spoke
    assert len(texts) == sum(spoke)
    assert not any("fellowship" in text for text in texts)


def test_the_samples_come_out_in_the_order_spoken(lab, monkeypatch):
    monkeypatch.setattr(sweep, "BATCH", 3)
    lab.use(**{name: SAMPLES / "hermes-0.19.0" / f"{name}.db" for name in ("analyst", "critic")})
    lab.world.configure(episode=ALL_OF_TIME)
    lines = (SAMPLES / "conversation.jsonl").read_text(encoding="utf-8").splitlines()

    def words(text):
        return [word for word in text.split() if not word.startswith("@")]

    assert [*map(words, lab.collect())] == [words(json.loads(line)["text"]) for line in lines]


def test_a_transcript_that_is_written_again_adds_nothing_but_a_real_second_yes_does(lab):
    def write():
        lab.a.at = lab.start
        for text in ("3장을 봅시다", "그림이 빠졌습니다"):
            lab.a.ask(PROFESSOR, text)
            lab.a.answer(f"{text}: 확인했습니다")
            lab.a.hear(STUDENT, "네")

    write()
    first = lab.collect()
    write()
    assert lab.collect() == first
    assert len(first) == 6

    lab.a.hear(STUDENT, "네", lab.a.at + 60)
    assert lab.collect() == [*first, "네"]


@pytest.mark.parametrize(
    "summary",
    [
        "[Session Arc Summary (d1, node 4)]\nThe professor approved plan B.",
        "[Seo Yuna|700000001]\n[CONTEXT COMPACTION — REFERENCE ONLY] Decision: plan B.",
    ],
)
def test_a_summary_is_nobodys_speech(lab, summary):
    lab.a.row(lab.a.group(), "user", summary)
    lab.a.row(lab.a.group(user=PROFESSOR), "user", summary)
    lab.a.answer(summary.removeprefix("[Seo Yuna|700000001]\n"))

    assert lab.collect() == []


def test_message_ids_that_differ_between_bots_neither_split_nor_join(lab):
    lab.a.hear(PROFESSOR, "3장부터 봅시다", lab.start, message_id="410")
    lab.b.hear(PROFESSOR, "3장부터 봅시다", lab.start + 1, message_id="77")
    lab.b.hear(PROFESSOR, "4장은 내일", lab.start + 2, message_id="410")

    assert lab.collect() == ["3장부터 봅시다", "4장은 내일"]


def test_a_copy_that_is_stamped_late_is_known_by_its_id(lab):
    lab.a.hear(PROFESSOR, "Chapter three.", lab.start, message_id="410")
    lab.b.hear(PROFESSOR, "Chapter three.", lab.start + 40, message_id="410")
    lab.b.hear(PROFESSOR, "Chapter three.", lab.start + 80, message_id="411")

    assert lab.collect() == ["Chapter three."] * 2


def test_two_people_or_two_agents_who_say_the_same_at_once_both_count(lab):
    lab.a.hear(PROFESSOR, "네", lab.start)
    lab.b.hear(STUDENT, "네", lab.start)
    lab.a.answer("I agree with that proposal entirely.", lab.start + 1.1)
    lab.b.answer("I agree with that proposal entirely.", lab.start + 1.2)

    assert len(lab.collect()) == 4


@settings(max_examples=20)
@example(talk=[(PROFESSOR, "네")] * 3, polls=[False] * 36, lag=1.25)
@given(
    talk=st.lists(
        st.tuples(st.sampled_from([PROFESSOR, STUDENT]), st.sampled_from(["네", "yes", "a\n\nb"])),
        max_size=12,
    ),
    polls=st.lists(st.booleans(), min_size=36, max_size=36),
    lag=st.floats(-1.4, 1.4),
)
def test_whenever_the_polls_fall_each_real_message_is_kept_once(lab, talk, polls, lag):
    lab.start += 400
    before, chances = len(lab.collect()), iter(polls)
    for database, offset in ((lab.a, 0), (lab.b, lag), (lab.a, 0)):
        for number, (who, text) in enumerate(talk):
            database.hear(who, text, lab.start + number + offset)
            if next(chances):
                lab.collect()

    assert lab.collect()[before:] == [text for _, text in talk]


def test_only_what_was_said_in_the_group_is_speech(lab):
    a, group = lab.a, lab.a.group()
    a.hear(STUDENT, "another group", session=a.group("-1009"))
    a.row(a.private(), "user", "in private")
    a.row(a.session("terminal"), "user", "at a terminal")
    a.tool(group, "terminal", {"command": "ls"}, "tool output")
    a.answer("Proposed for memory\n\n" + commands.footer("r-0123abcd", "4/4"))
    for command in (
        "기억해",
        "@lab_bot remember 1 3",
        "/memory reject",
        "/new",
        "기억해: 고친 문장",
    ):
        a.hear(PROFESSOR, command)
    a.undo(a.ask(PROFESSOR, "taken back"))
    a.hear(STUDENT, "Remember: the seminar is on Tuesday")
    a.hear(STUDENT, "/data/run3 is full")

    assert lab.collect() == ["Remember: the seminar is on Tuesday", "/data/run3 is full"]


def test_an_agents_answer_to_a_command_that_reached_it_is_not_speech(lab):
    lab.a.ask(PROFESSOR, "기억해", reply_to="기억 제안")
    lab.collect()
    lab.a.answer("저장했습니다!")
    lab.a.ask(PROFESSOR, "다음 안건은?")
    lab.a.answer("일정입니다.")

    assert lab.collect() == ["다음 안건은?", "일정입니다."]


WORDS = "remember Draft merge replace reject undo please everywhere 1 #2 3번 r-0123abcd @lab_bot"
KOREAN = [
    "keep both",
    "기억해",
    "기억 승인해",
    "승인하고 저장해",
    "초안 만들어",
    "기존 기억에 합쳐",
]
MORE = [
    "교체해",
    "둘 다 기억해",
    "기억하지 마",
    "되돌려",
    "모든 곳에",
    "/memory",
    "@헤기",
    ": x",
    "",
]


@settings(max_examples=400)
@given(st.lists(st.sampled_from([*WORDS.split(), *KOREAN, *MORE]), max_size=3).map(" ".join))
def test_whatever_the_grammar_takes_for_a_command_stays_out(text):
    said = Said(1, "analyst", "1", GROUP, "person", PROFESSOR[0], text, PROFESSOR[1])

    command = commands.parse(text)  # a casual one, such as "1 1", may answer anything

    assert not (command and not command.is_casual and admit([said], 0, [PROFESSOR[1]]).messages)


@pytest.mark.parametrize("text", ["Draft it.", "merge them", "apply these, please"])
def test_an_order_to_an_agent_that_uses_one_of_our_verbs_is_talk(text):
    said = Said(1, "analyst", "1", GROUP, "person", PROFESSOR[0], text, PROFESSOR[1])

    assert admit([said], 0, [PROFESSOR[1]]).messages == [said]


def test_automatic_compaction_with_new_times_for_answers_adds_nothing(lab):
    a = lab.a
    a.ask(PROFESSOR, "Run it.", lab.start)
    a.answer("Done.")
    lab.collect()
    a.conn.execute("UPDATE messages SET active = 0, compacted = 1")
    now = lab.start + 900
    a.ask(PROFESSOR, "Run it.", lab.start)
    a.answer("Done.", now)
    a.row(a.group(), "user", "[CONTEXT COMPACTION] It was run.", now + 1e-6)
    a.ask(PROFESSOR, "Again.", now + 5)
    a.answer("Done.")

    assert lab.collect() == ["Run it.", "Done.", "Again.", "Done."]


@pytest.mark.parametrize(("first", "retried"), [("One.", False), ("One.", True), ("기억해", False)])
def test_a_run_of_messages_written_back_as_one_row_adds_nothing(lab, first, retried):
    lab.a.hear(PROFESSOR, first, lab.start)
    lab.a.hear(STUDENT, "Two.")
    before = lab.collect()
    if retried:
        lab.a.conn.execute("DELETE FROM messages")
    lab.a.hear(PROFESSOR, f"{first}\n\n[Minjun|700000002]\nTwo.", lab.start)

    assert lab.collect() == before


def test_an_undo_takes_back_what_was_read_unless_another_agent_heard_it(lab):
    lab.a.hear(STUDENT, "Kept.")
    row = lab.a.ask(PROFESSOR, "Both heard this.")
    lab.b.hear(PROFESSOR, "Both heard this.", lab.a.at + 1)
    lab.a.answer("A wrong answer.")
    assert len(lab.collect()) == 3

    lab.a.undo(row)
    assert lab.collect() == ["Kept.", "Both heard this."]
    lab.b.undo(1)
    assert lab.collect() == ["Kept."]


def test_the_first_read_goes_back_no_further_than_the_lookback(lab):
    lab.a.hear(STUDENT, "Too old.", lab.world.clock.now - 241 * 60)
    lab.a.hear(STUDENT, "Recent.", lab.world.clock.now - 239 * 60)
    assert lab.collect() == ["Recent."]

    lab.a.hear(STUDENT, "Said while the worker was down.", lab.world.clock.now)
    lab.world.stop()
    lab.world.clock.now += 7 * 86400
    assert lab.collect() == ["Recent.", "Said while the worker was down."]


@pytest.mark.parametrize("rows", [1, 3])
def test_a_database_that_was_made_anew_is_read_from_its_start(lab, rows):
    lab.a.hear(STUDENT, "Old 1")
    lab.a.hear(STUDENT, "Old 2")
    lab.collect()
    lab.a.close()
    shutil.rmtree(lab.a.path.parent)
    anew = lab.database("analyst")
    for number in range(rows):
        anew.hear(STUDENT, f"New {number}", lab.start + 100 + number)

    assert len(lab.collect()) == 2 + rows


def test_talk_under_a_supergroups_id_is_read_once_the_move_is_known(lab):
    lab.a.hear(STUDENT, "Before.")
    lab.a.hear(STUDENT, "After.", session=lab.a.group("-1002"))
    assert lab.collect() == ["Before."]

    with lab.world.rt.db.write() as conn:
        lab.world.rt.follow(conn, {GROUP: "-1002"})
    assert lab.collect() == ["Before.", "After."]


def test_profiles_that_share_a_gateways_database_are_separate_agents(lab):
    lab.use(main=lab.a.path, critic=lab.a.path)
    for profile in ("main", "critic"):
        session = lab.a.group(profile=profile)
        lab.a.ask(PROFESSOR, "Well?", lab.start, session=session)
        lab.a.answer(f"I am {profile}.", session=session)

    lab.collect()
    assert [row.speaker for row in lab.rows()] == [PROFESSOR[0], "main", "critic"]


def test_without_agents_the_homes_own_database_is_read(lab):
    lab.use()
    assert (lab.collect(), lab.world.problems()) == ([], {})

    lab.folder = lab.world.home.root.parent
    lab.database(lab.world.home.root.name).hear(STUDENT, "Hello.")
    assert lab.collect() == ["Hello."]


def test_agents_without_a_group_are_a_problem_that_names_the_key(lab):
    lab.world.configure(telegram={"chat_id": None})
    lab.collect()

    assert ["telegram.chat_id" in line for line in lab.world.problems().values()] == [True]


def _foreign(path):
    with closing(sqlite3.connect(path)) as db:
        db.execute("CREATE TABLE bookmarks (url)")


def _torn(path):
    data = (SAMPLES / "hermes-0.19.0" / "critic.db").read_bytes()
    path.write_bytes(data[:4096] + b"\xff" * (len(data) - 4096))


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda path: None, "no such file"),
        (lambda path: path.mkdir(), "not a file"),
        (lambda path: path.write_bytes(b"rubbish" * 999), "not a SQLite database"),
        (_torn, "corrupt"),
        (_foreign, "not a Hermes state.db"),
    ],
)
def test_a_bad_database_is_named_in_one_line_and_the_others_go_on(lab, spoil, cause):
    bad = lab.folder / "bad.db"
    spoil(bad)
    lab.use(broken=bad, analyst=lab.a.path)
    lab.a.hear(STUDENT, "Still read.")

    assert lab.collect() == lab.collect() == ["Still read."]
    (line,) = lab.world.problems().values()
    assert line.startswith(f"broken: {bad}: ") and cause in line and "\n" not in line
    lab.world.drain()
    assert len(lab.world.chat.texts(cause)) == 1


def test_a_locked_database_is_named_and_its_rows_are_read_later(lab, monkeypatch):
    monkeypatch.setattr("hegi_memory.util.sqlite.BUSY_SECONDS", 0)
    locked = lab.database("third", wal=False)
    lab.use(analyst=lab.a.path, critic=lab.b.path, third=locked.path)
    for database, text in ((lab.a, "A"), (lab.b, "B"), (locked, "C")):
        database.answer(text)
    locked.conn.execute("BEGIN EXCLUSIVE")

    assert lab.collect() == ["A", "B"]
    (line,) = lab.world.hegi("status", "--json").json["problems"]
    assert str(locked.path) in line and "locked" in line

    locked.conn.execute("COMMIT")
    assert (lab.collect(), lab.world.problems()) == (["A", "B", "C"], {})


def test_a_source_that_raises_anything_does_not_stop_the_others(lab):
    class Faulty:
        name = "faulty"

        def read(self, cursor, scope, limit):
            raise KeyError("page")

    built_in = lab.world.rt.find_sources
    lab.world.rt.find_sources = lambda setup: [Faulty(), *built_in(setup)]
    lab.a.hear(STUDENT, "Still read.")

    assert lab.collect() == ["Still read."]
    assert list(lab.world.problems().values()) == ["faulty: KeyError"]


def test_odd_rows_hide_nothing_after_them(lab):
    group = lab.a.group()
    lab.a.conn.execute(
        "INSERT INTO messages (session_id, role, content, timestamp) VALUES "
        "(?1, 'assistant', CAST(x'ff61' AS TEXT), ?2), (?1, 'user', NULL, ?2), "
        "(?1, 'user', 'when?', 'noon'), ('no such session', 'user', 'where?', ?2)",
        (group, lab.start),
    )
    lab.a.answer('\0json:[{"type": "text", "text": "In parts."}, {"type": "image_url"}]')

    assert lab.collect() == ["\ufffda", "In parts."]


def test_a_scan_and_a_backup_leave_live_writers_locks_and_logs_alone(lab):
    def read_elsewhere(path):
        count = "import sqlite3, sys; db = sqlite3.connect(sys.argv[1]); "
        count += "print(db.execute('SELECT count(*) FROM messages').fetchone()[0]); db.close()"
        return int(subprocess.check_output([sys.executable, "-S", "-c", count, path]))

    world, live = lab.world, (lab.a.path, lab.world.home.state)
    lab.a.hear(STUDENT, "One.")
    lab.collect()
    with world.rt.db.write() as conn:
        queue.enqueue(conn, orders.BackUp(), now=world.clock())
    world.drain()
    assert world.jobs("done", kind="backup") and [*map(read_elsewhere, live)] == [1, 1]
    assert all(path.with_name("state.db-wal").exists() for path in live)

    lab.a.hear(STUDENT, "Two.")
    lab.collect()

    assert [*map(read_elsewhere, live)] == [2, 2]


def test_where_wal_is_refused_meetings_are_still_reported_with_one_warning(lab, monkeypatch):
    class OnNfs(sqlite3.Connection):
        def execute(self, statement, *values):
            if statement == "PRAGMA journal_mode = WAL":
                raise sqlite3.OperationalError("locking protocol")
            return super().execute(statement, *values)

    monkeypatch.setattr(sqlite3, "connect", partial(sqlite3.connect, factory=OnNfs))
    lab.talk("S: Hi. // analyst: Hi. // critic: Hi. // P: Decision: seeds are fixed at 42.")
    lab.wait()
    lab.world.reply("remember")
    lab.world.stop()
    lab.wait()

    assert lab.world.kept() == ["seeds are fixed at 42."]
    assert len(lab.world.chat.texts("locking protocol")) == 1
    assert not lab.world.home.state.with_name("state.db-wal").exists()


def test_a_message_past_the_limit_is_refused_by_name_and_the_rest_is_read(lab):
    lab.a.hear(STUDENT, "x" * (limits.MESSAGE_CHARS + 1))
    lab.a.hear(STUDENT, "y " * (limits.MESSAGE_CHARS // 2 - 1) + "y")

    left_out, kept = lab.collect()
    assert (left_out, len(kept)) == ("[a message of 100,001 characters was left out]", 99_999)
    (line,) = lab.world.problems().values()
    assert "analyst: message 1" in line and "limit of 100,000" in line

    lab.world.clock.now += 86400
    lab.collect()
    assert lab.world.problems() == {}


@pytest.mark.parametrize("point", ["before", "after", "recorded"])
def test_a_failure_in_the_middle_of_a_long_read_loses_and_doubles_nothing(lab, monkeypatch, point):
    monkeypatch.setattr(sweep, "BATCH", 4)
    for number in range(20):
        lab.a.hear(STUDENT, f"{number % 3}")
        lab.b.hear(STUDENT, f"{number % 3}", lab.a.at + 0.5)
    rounds = iter(range(100))

    def fail(name):
        if name == f"collect.store.{point}" and next(rounds) == 2:
            raise OSError("disk full")

    monkeypatch.setattr(crashpoints, "listeners", [fail])
    with pytest.raises(OSError, match="disk full"):
        lab.collect()
    with lab.world.rt.db.read() as conn:
        assert meetings.is_collecting(conn)

    assert lab.collect() == [f"{number % 3}" for number in range(20)]


def test_an_idle_poll_writes_nothing(lab):
    lab.a.undo(lab.a.hear(STUDENT, "Taken back."))
    lab.a.hear(STUDENT, "Kept.")
    lab.collect()
    lab.collect()
    with closing(sqlite3.connect(lab.world.home.state)) as db:
        before = db.execute("PRAGMA data_version").fetchone()
        assert collect(lab.world.rt) is False
        assert db.execute("PRAGMA data_version").fetchone() == before
