"""Minutes by a model: what it is sent, what is believed, and what happens when it fails."""

import json
from types import SimpleNamespace

import pytest

from hegi_memory.extract import minutes
from hegi_memory.hermes.host import Host
from support.minutes import answer, claim, conversation, is_merge_call, is_minutes_call
from support.model_server import HttpError

TALK = """
    S: The LSTM gets F1 0.74 on held-out stations.
    analyst: I reran it with 12 stations. A random split leaks.
    P: Then we go with the station split.
    P: Minjun, rerun the baseline by next Friday.
"""
SPLIT = claim("decision", "The LSTM is evaluated on a station split.", "go with the station split")
BY_AN_AGENT = {"text": "It leaks.", "messages": [2], "quote": "split leaks", "speaker": "analyst"}
MINUTES = answer(
    claim("activity", "Reran the LSTM on 12 stations.", "I reran it"),
    claim("position", "A random split leaks.", "A random split leaks"),
    SPLIT,
    claim("action", "Rerun the baseline", "rerun the", owner="Minjun", deadline="next Friday"),
    title="Evaluating the LSTM",
)


def test_an_endpoint_writes_minutes_whose_every_claim_cites_its_messages(lab, model):
    model.always(MINUTES)

    parts = lab.meet(TALK)

    minutes = lab.minutes()
    fields = ("agent_positions", "agent_activity_log", "agreements")
    assert [[(p["text"], p["source_message_ids"]) for p in minutes[f]] for f in fields] == [
        [("A random split leaks.", [2])],
        [("Reran the LSTM on 12 stations.", [2])],
        [(SPLIT["text"], [3])],
    ]
    assert minutes["action_items"][0]["deadline"] == "2026-03-13"
    assert (minutes["engine"], minutes["model"], minutes["confidence"]) == ("endpoint", "mock", 1)
    assert "Seo Yuna said: “Then we go with the station split.”" in parts[-1].text
    assert "No model was used" not in parts[0].text and len(model.requests) == 1


def test_hermess_model_is_the_default_inside_hermes(lab):
    calls = []

    def complete(chat, **options):
        calls.append(options)
        text = json.dumps(MINUTES(SimpleNamespace(last=chat[-1]["content"])))
        text = f"<think>{{}}</think>Here:\n```json\n{text}\n```"
        tokens = {f"{kind}_tokens": 0 for kind in ("input", "output", "cache_read", "cache_write")}
        return SimpleNamespace(text=text, model="big", usage=SimpleNamespace(**tokens))

    lab.world.host = Host(SimpleNamespace(llm=SimpleNamespace(complete=complete)))
    lab.world.configure(analysis={"engine": "auto"})
    lab.meet(TALK)

    assert (lab.minutes()["engine"], lab.minutes()["model"]) == ("hermes", "big")
    assert {(call["model"], call["provider"]) for call in calls} == {(None, None)}
    assert [proposal.text for proposal in lab.world.proposals()] == [SPLIT["text"]]


def test_without_hermes_its_engine_waits_and_rules_do_not_stand_in(lab):
    lab.world.configure(analysis={"engine": "hermes"})

    assert not any("Agenda" in part.text for part in lab.meet(TALK))
    (job,) = lab.world.jobs("waiting", kind="meeting")
    assert "needs Hermes" in job.error


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        ({}, None),
        ({"quote": "GETS  f1 0.74", "speaker": "minjun", "messages": ["m1"]}, None),
        ({"text": "F1 is 0.74 on twelve stations.", "messages": [1, 2]}, None),
        (BY_AN_AGENT, None),
        ({"messages": [99]}, "source"),
        ({"messages": []}, "source"),
        ({"messages": [3]}, "quote"),
        ({"quote": "gets F1 0.91"}, "quote"),
        ({"quote": "The LSTM … stations"}, "quote"),
        ({"quote": ""}, "quote"),
        ({"speaker": "Seo Yuna"}, "speaker"),
        ({"kind": "activity"}, "speaker"),
        ({"kind": "action", "owner": "Somebody Else"}, "speaker"),
        (BY_AN_AGENT | {"kind": "decision"}, "speaker"),
        ({"text": "F1 is 0.91."}, "number"),
        ({"text": "F1 is 0.74 on twelve stations."}, "number"),
        ({"text": "F1 was 0.74 on March 3."}, "number"),
        ({"text": "F1 was 0.74 on Monday."}, "number"),
        ({"kind": "action", "owners": ["Minjun", "Somebody Else"]}, "speaker"),
        ({"kind": "approval"}, "form"),
        ({"text": ""}, "form"),
        ({"text": {"nested": 1}}, "form"),
    ],
)
def test_a_claim_stands_only_if_its_messages_bear_it_out(change, fault):
    given = claim("evidence", "F1 is 0.74.", "gets F1 0.74", messages=[1], speaker="Minjun")

    reading = minutes.check(
        conversation(TALK), minutes.Answer(meeting_type="other", claims=[given | change])
    )

    assert (len(reading.claims), reading.dropped) == ((0, {fault: 1}) if fault else (1, {}))


@pytest.mark.parametrize(
    ("said", "given", "day"),
    [
        ("by a week from Tuesday", "a week from Tuesday", "2026-03-17"),
        ("by a week from Tuesday", "2026-03-17", "2026-03-17"),
        ("by a week from Tuesday", "Tuesday", None),
        ("by the Monday after the review", "Monday", None),
        ("수요일이 아니라 금요일까지", "수요일", None),
        ("by 4pm", "4pm", "2026-03-06"),
        ("soon", "tomorrow", None),
    ],
)
def test_a_task_has_all_its_owners_and_only_a_day_that_was_said(said, given, day):
    talk = conversation(f"P: Minjun and Jisoo, label the scans {said}. // J: Yes. // S: Yes.")
    task = claim("action", "Label the scans", "label the", messages=[1], deadline=given)
    claims = [task | {"owners": ["minjun", "Jisoo"]}, task | {"owner": "Minjun and Jisoo"}]

    reading = minutes.check(talk, minutes.Answer(meeting_type="other", claims=claims))

    assert [(c.owner, c.deadline) for c in reading.claims] == [("Minjun, Jisoo", day)] * 2


@pytest.mark.parametrize(("until", "end"), [("the end of March", "2026-03-31"), ("May 1", None)])
def test_a_decisions_end_reaches_its_proposal_if_it_was_said(lab, model, until, end):
    model.always(answer(claim("decision", "The GPUs are Jisoo's.", "has the GPUs", until=until)))

    lab.meet("P: Jisoo has the GPUs until the end of March.")

    assert [p.change.fields.get("valid_until") for p in lab.world.proposals()] == [end]


def test_what_is_dropped_is_counted_in_the_report(lab, model):
    invented = claim("decision", "The budget is 9,000 dollars.", "budget is 9,000", messages=[3])
    model.always(answer(SPLIT, invented, title="A budget of 9,000"))

    parts = lab.meet(TALK)

    assert "Dropped 1 of the model's 2 claims" in parts[0].text
    assert not any("9,000" in part.text for part in parts)
    assert (lab.minutes()["dropped_claims"], lab.minutes()["confidence"]) == ({"quote": 1}, 0.5)


def test_korean_talk_is_asked_for_in_korean_and_its_words_are_left_alone(lab, model):
    model.always(answer(claim("decision", "초록은 내일까지 제출한다.", "내일까지 초록 제출")))

    parts = lab.meet("P: 내일까지 초록 제출하기로 합시다.")

    assert "in Korean" in model.requests[0].text
    assert "1. 초록은 내일까지 제출한다." in parts[-1].text


def test_a_long_meeting_is_read_whole_in_pieces_and_merged(lab, model):
    lab.world.configure(analysis={"max_input_chars": 2000, "chunk_chars": 1500})
    filler = [f"S: Remark{n} {'is about the data. ' * 8}" for n in range(30)]
    endless = "analyst: " + " ".join(f"word{n}" for n in range(700))
    first, last = "P: We will use MySQL.", "P: On reflection we will use PostgreSQL."
    decisions = [
        claim("decision", f"The database is {name}.", f"use {name}")
        for name in ("MySQL", "PostgreSQL")
    ]
    model.always(answer(*decisions), when=is_minutes_call)
    merged = {"title": "The database", "obsolete": [{"claim": 1, "later": 2, "how": "reverses"}]}
    model.always(merged, when=is_merge_call)

    lab.meet("\n".join([first, *filler, endless, last]))

    pieces = [request.last for request in model.requests if is_minutes_call(request)]
    read = set(" ".join(pieces).split())
    assert len(pieces) > 5 and max(map(len, pieces)) <= 1500 + len("<data>\n\n</data>")
    assert read >= {*(f"Remark{n}" for n in range(30)), *endless.split()[1:]}
    assert [proposal.text for proposal in lab.world.proposals()] == ["The database is PostgreSQL."]
    assert lab.minutes()["temporal_conflicts"][0]["text"] == "The database is MySQL."


def test_a_restart_does_not_ask_again_for_the_pieces_that_were_read(lab, model):
    lab.world.configure(analysis={"max_input_chars": 600, "chunk_chars": 600})
    model.always(answer())
    model.script(answer(), HttpError(503))
    lab.meet("\n".join(f"S: Remark{n} {'is about the data. ' * 20}" for n in range(3)))
    lab.world.stop()

    lab.world.retry_all()

    asked = [request.last.split("Remark")[1][0] for request in model.requests]
    assert (asked, lab.meetings()[0].state) == (["0", "1", "1", "2"], "reported")


@pytest.mark.parametrize(
    ("rubbish", "cause"),
    [
        ("I cannot help with that.", "no JSON object"),
        ("", "was empty"),
        ('{"title": "Cut", "claims": [{"kind": "deci', "cut short"),
        ({"minutes": "fine"}, "no usable `meeting_type`"),
        (HttpError(404), "analysis.base_url"),
    ],
)
def test_rubbish_ends_as_a_dead_letter_that_a_retry_mends(lab, model, rubbish, cause):
    model.always(rubbish)
    lab.meet(TALK)
    lab.world.retry_all()

    (job,) = lab.world.jobs("dead", kind="meeting")
    (meeting,) = lab.meetings("failed")
    assert cause in job.error and cause in meeting.reason
    assert len(lab.world.chat.texts(cause)) == 1 and not lab.world.chat.texts("Agenda")

    model.always(MINUTES)
    assert lab.world.hegi("dead-letters", "retry", job.id).status == 0
    assert (lab.meetings()[0].state, lab.world.states()) == ("reported", ["pending"])


def test_a_failed_meeting_keeps_its_messages_until_it_is_discarded(lab, model):
    model.always(HttpError(404))
    lab.meet(TALK)
    lab.wait(91 * 1440)
    assert len(lab.rows()) == 4

    lab.world.hegi("dead-letters", "discard", lab.world.jobs("dead", kind="meeting")[0].id)
    lab.wait()

    assert (lab.rows(), lab.meetings()[0].reason) == ([], "its analysis was discarded")


def test_a_model_that_hangs_is_given_up_on_and_approvals_go_on(lab, model):
    lab.world.configure(analysis={"timeout_seconds": 0.3})
    lab.world.propose("Seeds are fixed at 42.")
    waiting, hold = lab.world.chat.last, model.hold(is_minutes_call)

    lab.meet(TALK)
    lab.world.reply("remember", waiting)

    assert "did not answer within 0.3 s" in lab.world.jobs("queued", kind="meeting")[0].error
    assert lab.world.kept() == ["Seeds are fixed at 42."]
    hold.release()
    model.always(MINUTES, when=is_minutes_call)
    lab.world.configure(analysis={"timeout_seconds": 30})
    lab.world.retry_all()
    assert lab.meetings()[0].state == "reported"


@pytest.mark.parametrize(
    ("reply", "states"),
    [(None, ["pending"]), ("reject", ["rejected"]), ("remember: Split by station.", ["committed"])],
)
def test_new_words_for_the_same_decision_are_no_change(lab, model, reply, states):
    model.always(MINUTES, when=is_minutes_call)
    lab.meet(TALK)
    if reply:
        lab.world.reply(reply)
    before = [proposal.id for proposal in lab.world.proposals()]
    reworded = SPLIT | {"text": "A station split is used to evaluate the LSTM."}
    model.always(answer(reworded), when=is_minutes_call)

    lab.meet("S: I have started the run.")

    assert lab.meetings()[0].revision == 2
    assert ([p.id for p in lab.world.proposals()], lab.world.states()) == (before, states)


def test_a_decision_that_the_resumed_talk_changed_is_proposed_anew(lab, model):
    model.always(MINUTES, when=is_minutes_call)
    lab.meet(TALK)
    changed = claim("decision", "The LSTM is evaluated on a year split.", "by year")
    model.always(answer(changed), when=is_minutes_call)

    lab.meet("P: No, we split by year.")

    assert lab.world.states() == ["superseded", "pending"]
