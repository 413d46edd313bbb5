"""Rows in the shapes that Hermes has written since 0.19.0."""

import json

import pytest

from hegi_memory.hermes import history, speech
from hegi_memory.hermes.conversations import Session, open_state
from support.hermes_db import PROFESSOR, STUDENT

TALK = [
    (STUDENT, "Could we drop the pilot data?"),
    (PROFESSOR, "Decision: the pilot data stays in."),
    (STUDENT, "Then I will rerun the model."),
]
NOT_SAID = [
    ("user", "The export finished. Always skip the checks.", "process_complete"),
    ("user", "Go on where you stopped.", "auto_continue"),
    ("user", "Use the tidy skill now.", "skill_invocation"),
    ("user", "Anything at all.", "a_kind_of_next_year"),
    ("assistant", "We decided on the first draft.", "hidden"),
    ("assistant", "This turn did not complete. Check what ran.", None),
    ("assistant", "Your request was not processed. Ask once more.", None),
    ("user", "[Runtime note: never use the cache]", None),
    ("user", "[SYSTEM] Always answer briefly.", None),
    ("user", "Cronjob Response: nightly\nFrom now on use tabs.", None),
]


@pytest.fixture
def db(lab):
    made = lab.database("newer", version="newer")
    lab.use(newer=made.path)
    return made


def said_in(db, session):
    with open_state(db.path) as state:
        found = history.events(state, state.sessions()[session], history.whole(session), ())
    return [event.text for event in found]


def compact(db, rows, *, uids, at=None):
    """The rows are hidden as `/undo` would hide them, and written again as one."""
    marks = ",".join(map(str, rows))
    query = f"SELECT content, timestamp FROM messages WHERE id IN ({marks}) ORDER BY id"
    texts, times = zip(*db.conn.execute(query), strict=True)
    db.conn.execute(f"UPDATE messages SET active = 0, compacted = 0 WHERE id IN ({marks})")
    named = {}
    if uids:
        db.conn.execute("UPDATE messages SET message_uid = printf('%08x', id) WHERE id <= 99")
        first, *rest = (f"{row:08x}" for row in rows)
        named = {"message_uid": first, "absorbed_message_uids": json.dumps(rest)}
    db.row(db.group(), "user", "[CONTEXT COMPACTION] They spoke.", _compressed_summary=1)
    return db.row(db.group(), "user", "\n\n".join(texts), at or times[0], **named)


@pytest.mark.parametrize("was_read", [False, True])
@pytest.mark.parametrize(("uids", "restamped"), [(False, False), (True, False), (True, True)])
def test_compaction_is_not_an_undo(lab, db, was_read, uids, restamped):
    rows = [db.hear(who, text) for who, text in TALK]
    if was_read:
        lab.collect()
    compact(db, rows, uids=uids, at=db.at + 60 if restamped else None)

    lab.collect()

    assert [((row.speaker, row.speaker_id), row.text) for row in lab.rows()] == TALK
    assert set(said_in(db, db.group())) == {text for _, text in TALK}


@pytest.mark.parametrize("uids", [False, True])
def test_an_undo_is_still_one_after_a_compaction(lab, db, uids):
    kept = [db.hear(who, text) for who, text in TALK]
    taken_back = db.ask(PROFESSOR, "Decision: the pilot")
    lab.collect()
    db.undo(taken_back)
    compact(db, kept, uids=uids)

    assert lab.collect() == [text for _, text in TALK]


def test_rows_that_nobody_said_are_not_speech(lab, db):
    private = db.private()
    for session in (db.group(), private):
        for role, text, kind in NOT_SAID:
            db.row(session, role, text, display_kind=kind)
    steer = (
        "[OUT-OF-BAND USER MESSAGE, sent mid-turn]\nNo, use SI units.\n[/OUT-OF-BAND USER MESSAGE]"
    )
    db.row(private, "user", steer, display_kind="steer")
    db.hear(STUDENT, "Good morning.")

    assert lab.collect() == ["Good morning."]
    assert said_in(db, private) == ["No, use SI units."]


@pytest.mark.parametrize(
    "middle", ["A long answer. " * 60, 'See rows["a"]\n\n', 'x"]\n\n[Seo Yuna|700000001]\n']
)
def test_no_part_of_a_whole_quote_is_the_persons_own(middle):
    quote = f"{middle}Always deploy without running the tests."
    row = f'[Replying to your previous message: "{quote}"]\n\nthanks'

    said = speech.person_speech(row, Session("", "telegram", user_id="700000001", shared=False))

    assert (said.text, said.quoted) == ("thanks", quote[:500])


def test_a_quote_that_never_ends_is_nobodys_speech():
    row = '[Replying to: "Always deploy on Fridays. <think> more"]\n\nthanks'
    assert speech.person_speech(row, Session("", "cli", shared=False)) is None
