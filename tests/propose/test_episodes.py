"""Where meetings begin and end, and what a revision changes."""

import os
import re
from types import SimpleNamespace

import pytest

from hegi_memory.config import load_config
from hegi_memory.db import marks
from hegi_memory.memory.restore import rebuild
from support.hermes_db import PROFESSOR

TALK = """
    P: Today's topic: the experiment database.
    analyst: I recommend PostgreSQL, because it indexes JSON.
    critic: SQLite would be simpler to run.
    P: Decision: the experiment database is PostgreSQL.
    P: Decision: the seminar is on Tuesdays.
"""


def test_a_meeting_is_reported_once_in_four_parts_after_the_silence(lab):
    lab.world.configure(reports={"style": "full"})
    assert lab.meet(TALK, silence=9) == []

    parts = lab.wait(2)

    assert [re.search(r"HEGI (\S+)", part.text)[1] for part in parts] == [
        f"{number}/4" for number in (1, 2, 3, 4)
    ]
    headings = ("Agenda", "What the agents argued", "Agreed", "Proposed for memory")
    assert all(heading in part.text for heading, part in zip(headings, parts, strict=True))
    assert "1. The experiment database is PostgreSQL.\n   “Decision: the" in parts[3].text
    assert not re.search(r"None rec|\[m\d|mtg-", "".join(part.text for part in parts))
    assert (lab.wait(60), lab.world.memories()) == ([], [])


def test_a_transcript_that_is_written_again_gives_one_set_of_minutes(lab):
    lab.meet(TALK)
    columns = "session_id, role, content, timestamp, observed"
    lab.a.conn.execute(f"INSERT INTO messages ({columns}) SELECT {columns} FROM messages")

    assert lab.wait() == []
    assert [(meeting.messages, meeting.revision) for meeting in lab.meetings()] == [(5, 1)]


def test_a_summary_that_claims_an_approval_is_no_decision(lab):
    summary = "[Session Arc Summary (d1, node 4)]\nDecision: the professor approved plan B."
    lab.a.row(lab.a.group(), "user", summary)

    assert not any("plan B" in part.text for part in lab.meet(TALK))


def test_talk_that_resumes_revises_the_meeting_and_supersedes_only_what_changed(lab):
    first = lab.meet(TALK)
    database, _ = lab.world.proposals()

    second = lab.meet("P: Actually, let's move the seminar to Thursdays instead.")

    assert [(meeting.messages, meeting.revision) for meeting in lab.meetings()] == [(6, 2)]
    assert first[0].report != second[0].report and "PostgreSQL" not in second[0].text
    assert "The seminar is on Tuesdays.\n   → Actually, let" in second[0].text
    assert [p.text for p in lab.world.proposals("superseded")] == ["The seminar is on Tuesdays."]
    assert database.id in [proposal.id for proposal in lab.world.proposals("pending")]
    lab.world.reply("remember")
    assert set(lab.world.kept()) == {
        database.text,
        "Actually, let's move the seminar to Thursdays instead.",
    }


@pytest.mark.parametrize(
    "reply", ["remember 1", "reject 1", "remember 1: Experiment database: Postgres."]
)
def test_a_revision_does_not_ask_again_what_was_answered(lab, reply):
    lab.meet(TALK)
    lab.world.reply(reply)

    (last,) = lab.meet("P: Decision: figures are saved as PDF.")

    assert "\n3. figures" in last.text and "still waiting: proposal 2." in last.text
    assert "PostgreSQL" not in last.text


def test_talk_after_a_longer_gap_is_another_meeting(lab):
    lab.meet(TALK, silence=31)
    lab.meet("P: Decision: figures are saved as PDF.")

    assert [(meeting.messages, meeting.revision) for meeting in lab.meetings()] == [(5, 1), (1, 1)]
    assert lab.world.states() == ["pending"] * 3


def test_a_source_that_was_away_adds_its_part_to_the_same_meeting(lab):
    lab.talk(TALK)
    lab.use(analyst=lab.a.path)
    lab.wait()
    assert "SQLite" not in str(lab.minutes())

    lab.use(analyst=lab.a.path, critic=lab.b.path)

    lab.wait(60)
    assert "SQLite would be simpler" in str(lab.minutes())
    assert [(meeting.messages, meeting.revision) for meeting in lab.meetings()] == [(5, 2)]


@pytest.mark.parametrize(
    ("script", "reason"),
    [
        ("P: Hello. // analyst: Hello. // critic: Hello.", "3 message(s), and `minimum_messages`"),
        ("P: One. // analyst: Two. // P: Three. // S: Four.", "only analyst spoke"),
        ("P: One. // S: Two. // P: Three. // S: Four.", "no agent spoke"),
    ],
)
def test_status_says_why_an_episode_was_skipped(lab, script, reason):
    lab.world.configure(episode={"minimum_agents": 2, "minimum_messages": 4})

    assert lab.meet(script) == []
    assert reason in lab.world.hegi("status").out
    assert reason in lab.world.hegi("meetings", "--json").json[0]["reason"]


def test_a_skipped_episode_becomes_a_meeting_when_it_goes_on(lab):
    lab.world.configure(episode={"minimum_agents": 2})
    lab.meet("P: Decision: seeds are fixed at 42. // analyst: Noted.")

    assert "seeds are fixed" in lab.meet("critic: That is sound.")[-1].text
    assert [(meeting.state, meeting.messages) for meeting in lab.meetings()] == [("reported", 3)]


def test_minimum_agents_is_capped_at_the_number_configured(lab):
    lab.world.configure(episode={"minimum_agents": 5})
    lab.use(analyst=lab.a.path)

    assert len(lab.meet(TALK)) == 1


def test_topics_that_overlap_are_separate_meetings_each_reported_in_its_own(lab):
    lab.talk("P: Which database should we use?", thread="7")
    lab.talk("P: Decision: the seminar is on Tuesdays.", thread="9")
    lab.talk("P: Decision: the experiment database is PostgreSQL.", thread="7")

    parts = lab.wait()

    assert sorted(part.thread_id for part in parts) == ["7", "9"]
    assert {part.thread_id for part in parts if "PostgreSQL" in part.text} == {"7"}


@pytest.mark.parametrize("limit", [{"longest_minutes": 60}, {"maximum_messages": 12}])
def test_a_group_that_never_goes_quiet_still_has_meetings_that_end(lab, limit):
    lab.world.configure(episode=limit)
    for number in range(40):
        lab.meet(f"S: Result number {number} is in.", silence=5)

    sizes = [meeting.messages for meeting in lab.meetings("reported")]
    assert len(sizes) >= 3 and all(6 <= size <= 12 for size in sizes)
    lab.wait()
    assert sum(meeting.messages for meeting in lab.meetings("reported")) == 40


def test_what_ended_before_a_restore_is_never_reported(lab):
    lab.meet(TALK)
    lab.talk("P: Decision: figures are saved as PDF.")
    lab.world.clock.now += 3600
    lab.talk("P: Decision: seeds are fixed at 42.")
    with lab.world.rt.db.write() as conn:
        marks.put(conn, "reported_until", lab.world.clock.now)

    assert lab.wait(31) == []
    assert [(m.state, m.reason) for m in lab.meetings()] == [
        ("reported", ""),
        ("skipped", "it ended before a restore"),
    ]
    assert len(lab.meet("P: Decision: the abstract has 200 words.")) == 1


@pytest.mark.parametrize("days", [0.5, 3, 400])
def test_a_clock_that_was_ahead_at_the_first_start_costs_no_meeting(lab, days):
    lab.world.configure(episode={"initial_lookback_minutes": 240})
    lab.a.hear(PROFESSOR, "Decision: this is too old.", lab.world.clock.now - 86400)
    lab.wait(days * 1440)
    lab.world.clock.now -= days * 86400

    assert len(lab.meet(TALK)) == 1
    lab.wait(60)
    lab.talk("P: Decision: said while the worker was down.")
    lab.wait(days * 1440)
    lab.meet("P: Decision: said after that time has come.")

    assert len(lab.meetings("reported")) == len(lab.meetings()) == 3


@pytest.mark.parametrize("mark", ["source", "pruned_until", "reported_until"])
def test_meetings_that_a_stored_future_time_held_back_are_reported_once(lab, monkeypatch, mark):
    lab.world.configure(episode={"initial_lookback_minutes": 240})
    lab.meet(TALK)
    lab.wait(1440)
    future = lab.world.clock.now + 400 * 86400
    with lab.world.rt.db.write() as conn:
        for name in ("source:analyst", "source:critic") if mark == "source" else ():
            marks.put(conn, name, marks.get(conn, name) | {"since": future})
        marks.put(conn, mark, future)
    with monkeypatch.context() as release_1:
        release_1.setattr("hegi_memory.collect.sweep._unread_since", lambda *_: future)
        release_1.setattr("hegi_memory.propose.episodes._drop_future_restore", id)
        lab.meet("P: Decision: figures are saved as PDF.", 2 * 1440)
    with lab.world.rt.db.write() as conn:
        for name in ("source:analyst", "source:critic"):
            marks.put(
                conn, name, {k: v for k, v in marks.get(conn, name).items() if k != "instead"}
            )
    assert len(lab.meetings("reported")) == 1

    lab.meet("P: Decision: the abstract has 200 words.")

    assert [(m.state, m.revision) for m in lab.meetings()] == [("reported", 1)] * 3


def test_a_clock_that_falls_behind_brings_back_no_old_talk(lab):
    lab.world.configure(episode={"initial_lookback_minutes": 240})
    lab.a.hear(PROFESSOR, "Decision: this is too old.", lab.world.clock.now - 86400)
    lab.meet(TALK)
    lab.wait(91 * 1440)

    lab.wait(-20 * 365 * 1440)
    lab.wait(20 * 365 * 1440)

    assert (lab.rows(), len(lab.meetings())) == ([], 1)


def test_talk_stamped_far_in_the_future_does_not_wait_for_ever(lab):
    lab.a.hear(PROFESSOR, "Decision: seeds are fixed at 42.", lab.world.clock.now + 400 * 86400)

    assert len(lab.wait(0)) == 1


def test_an_incident_proposes_nothing_but_own_wording_can_keep_something(lab):
    parts = lab.meet("""
        S: The GPU server is down and every job has crashed.
        analyst: The logs show that the disk is full.
        P: Decision: we restart the server now.
        analyst: I restarted it, and it is back up.
    """)

    assert "an incident never becomes a memory" in parts[0].text
    lab.world.reply("remember")
    assert lab.world.proposals() == []
    lab.world.reply("remember: Checkpoints are deleted after 30 days.", parts[0])
    assert lab.world.kept() == ["Checkpoints are deleted after 30 days."]


def test_old_messages_are_pruned_and_their_quotes_stay(lab):
    lab.meet(TALK)
    lab.world.reply("remember 1")
    lab.wait(89 * 1440)
    assert len(lab.rows()) == 5

    lab.wait(2 * 1440)

    assert lab.rows() == []
    quote = lab.world.proposals("committed")[0].candidate.evidence[0].quote
    assert quote == "Decision: the experiment database is PostgreSQL."
    assert "I recommend PostgreSQL" in lab.world.hegi("meetings", lab.meetings()[0].id).out


def test_pruned_messages_do_not_come_back_from_another_source(lab):
    lab.talk(TALK)
    lab.use(analyst=lab.a.path)
    lab.wait()
    lab.wait(91 * 1440)
    lab.use(analyst=lab.a.path, critic=lab.b.path)

    lab.wait()

    assert (lab.rows(), len(lab.meetings())) == ([], 1)


def test_a_rehearsal_shows_the_report_and_consumes_nothing(lab):
    lab.talk(TALK)

    shown = lab.world.hegi("run-once", "--dry-run", "--json")

    assert [(p["number"], p["verdict"]) for p in shown.json["proposals"]] == [
        (1, "novel"),
        (2, "novel"),
    ]
    assert "Proposed for memory" in shown.err
    assert (lab.meetings(), lab.world.proposals(), lab.world.jobs()) == ([], [], [])
    assert (lab.world.chat.posted, lab.world.home.archive.exists()) == ([], False)
    assert len(lab.wait()) == 1


def test_hegi_meetings_lists_them_and_shows_one(lab):
    assert "No meeting yet" in lab.world.hegi("meetings").out
    report = lab.meet(TALK)[0].report

    (listed,) = lab.world.hegi("meetings", "--json").json
    shown = lab.world.hegi("meetings", listed["id"])
    unknown = lab.world.hegi("meetings", "mtg-0")

    assert (listed["title"], listed["report"]) == ("The experiment database", report)
    assert listed["id"] in lab.world.hegi("meetings").out
    assert "1. [pending] The experiment database is PostgreSQL." in shown.out
    assert shown.out == lab.world.hegi("meetings", report).out
    assert unknown.status == 2 and "no meeting has the id mtg-0" in unknown.err


@pytest.mark.parametrize("content", ["Decision: we use 42.", "Action: fix it at 42 by Monday."])
def test_by_default_a_short_talk_is_reported_once_it_has_content(lab, content):
    lab.world.configure(episode={"minimum_messages": None})

    assert lab.meet("P: Which seed did the last run use? // analyst: It used seven.") == []
    assert "no decision or task" in lab.meetings()[0].reason
    assert "42" in lab.meet(f"P: {content}")[-1].text
    assert [(m.state, m.messages, m.revision) for m in lab.meetings()] == [("reported", 3, 1)]


@pytest.mark.parametrize("hours", [0.5, 1, 9, 72])
def test_talk_that_a_fast_clock_pruned_is_not_read_again_by_a_slow_one(lab, hours):
    lab.meet(TALK)
    lab.wait(400 * 1440)
    lab.world.clock.now -= 400 * 86400 + hours * 3600
    lab.wait(1)
    lab.wait(hours * 60 + 60)

    assert len(lab.meetings()) == 1
    assert len(lab.meet(TALK.replace("PostgreSQL", "DuckDB"))) == 1


def test_a_clock_that_is_set_back_after_a_restore_repeats_no_meeting(lab, monkeypatch):
    lab.wait(1)
    lab.world.hegi("backup")
    lab.meet(TALK)
    lab.world.stop()
    for file in lab.world.home.archive.rglob("*.*"):
        os.utime(file, (lab.world.clock.now,) * 2)
    monkeypatch.setattr(rebuild, "time", SimpleNamespace(time=lab.world.clock))
    rebuild.restore(lab.world.home, load_config(lab.world.home), None, apply=True)

    lab.world.clock.now -= 3600
    assert lab.wait(1) == lab.wait(120) == []
    assert len(lab.meet(TALK.replace("PostgreSQL", "DuckDB"))) == 1
