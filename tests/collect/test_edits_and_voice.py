"""An edited message counts once, in its last wording, and a voice message is its speaker's."""

from dataclasses import replace

import pytest

from hegi_memory.extract import minutes
from hegi_memory.hermes import history
from hegi_memory.hermes.conversations import open_state
from hegi_memory.propose.episodes import end_meetings
from support.hermes_db import PROFESSOR
from support.minutes import conversation

TUESDAY, THURSDAY = (f"Decision: the seminar is on {day}." for day in ("Tuesday", "Thursday"))
LABEL = "[{}|{}]".format(*PROFESSOR)


@pytest.mark.parametrize("polls_between", [False, True])
@pytest.mark.parametrize("wordings", [(TUESDAY, THURSDAY), (THURSDAY, TUESDAY, THURSDAY)])
def test_an_edit_replaces_the_message_however_the_agents_heard_it(lab, wordings, polls_between):
    for n, text in enumerate(wordings):
        lab.a.ask(PROFESSOR, text, lab.start)
        lab.b.hear(PROFESSOR, text, lab.start + 0.4 + 600 * n, message_id="7")
        if polls_between:
            lab.collect()

    assert lab.collect() == [THURSDAY]


def test_two_messages_of_one_second_are_both_kept(lab):
    lab.a.hear(PROFESSOR, TUESDAY, lab.start, message_id="7")
    lab.a.hear(PROFESSOR, THURSDAY, lab.start, message_id="8")
    lab.a.ask(("Minjun", "700000002"), "Which one?", lab.start)

    assert len(lab.collect()) == 3


def test_an_edit_after_the_report_revises_it(lab):
    lab.world.configure(episode={"minimum_agents": 0, "minimum_messages": 1})
    lab.a.ask(PROFESSOR, TUESDAY, lab.start)
    lab.wait(60)
    lab.a.ask(PROFESSOR, THURSDAY, lab.start)
    lab.wait(60)

    (pending,) = [p for p in lab.world.proposals() if p.state == "pending"]
    assert "Thursday" in pending.text
    assert [meeting.messages for meeting in lab.meetings()] == [1]


@pytest.mark.parametrize("wordings", [[THURSDAY], ["Decision: there is no seminar.", THURSDAY]])
def test_an_edit_during_the_analysis_waits_for_it_and_then_revises_it(lab, wordings):
    lab.world.configure(episode={"minimum_messages": 1})
    for n, text in enumerate([TUESDAY, *wordings]):
        lab.a.ask(PROFESSOR, text, lab.start)
        lab.b.hear(PROFESSOR, text, lab.start + 0.4 + 600 * n, message_id="7")
        assert lab.collect()[0] == TUESDAY
        end_meetings(lab.world.rt)
    lab.wait(60)
    lab.wait(60)

    assert lab.collect() == [THURSDAY]
    assert [p.text for p in lab.world.proposals("pending")] == ["The seminar is on Thursday."]
    assert [(meeting.messages, meeting.revision) for meeting in lab.meetings()] == [(1, 2)]


@pytest.mark.parametrize("is_a_copy", [False, True])
def test_an_edit_that_is_overheard_days_later_replaces_the_message(lab, is_a_copy):
    lab.world.configure(episode={"minimum_messages": 1})
    if is_a_copy:
        lab.a.ask(PROFESSOR, TUESDAY, lab.start)
    lab.b.hear(PROFESSOR, TUESDAY, lab.start + 0.4, message_id="7")
    lab.wait(2 * 24 * 60)
    lab.b.hear(PROFESSOR, THURSDAY, lab.world.clock.now, message_id="7")
    lab.wait(60)

    assert lab.collect() == [THURSDAY]
    assert [p.text for p in lab.world.proposals("pending")] == ["The seminar is on Thursday."]


@pytest.mark.parametrize(
    ("stored", "text"),
    [
        (f'"{TUESDAY}"\n\n{LABEL}\n', TUESDAY),
        (f'[Replying to: "When?"]\n\n"{TUESDAY}"\n\n{LABEL}', TUESDAY),
        (f'"Call it "final" now."\n\n{LABEL}\nA caption', 'Call it "final" now.\nA caption'),
        (f'{LABEL}\n"{TUESDAY}"', f'"{TUESDAY}"'),
    ],
)
def test_a_voice_message_is_unquoted_and_a_typed_quotation_is_not(lab, stored, text):
    lab.a.row(lab.a.group(), "user", stored, lab.start)

    assert lab.collect() == [text]
    assert lab.rows()[0].speaker_id == PROFESSOR[1]


def test_a_lesson_is_taken_from_the_last_wording(lab):
    session = lab.a.group()
    for text in ("Always use pip.", "Always use uv."):
        lab.a.ask(PROFESSOR, text, lab.start)

    with open_state(lab.a.path) as db:
        span = history.Span(session, 0, 99, 0, lab.start + 1, 2)
        found = history.events(db, db.sessions("id = ?", session)[session], span, [PROFESSOR[1]])

    assert [event.text for event in found] == ["Always use uv."]


@pytest.mark.parametrize(
    ("text", "stands"),
    [
        ("Kim wrote:\n> We use MySQL now.", False),
        ("The note has ```We use MySQL now.``` in it", False),
        ("> Which one?\nWe use `MySQL` now.", True),
    ],
)
def test_a_model_cannot_make_a_quotation_its_senders_decision(text, stands):
    talk = conversation("P: Hello.")
    talk = replace(talk, messages=[replace(talk.messages[0], text=text)])
    quote = "We use `MySQL` now" if stands else "We use MySQL now"
    claim = {"kind": "decision", "text": "We use MySQL.", "messages": [1], "quote": quote}

    reading = minutes.check(talk, minutes.Answer(meeting_type="other", claims=[claim]))

    assert reading.dropped == ({} if stands else {"speaker": 1})
