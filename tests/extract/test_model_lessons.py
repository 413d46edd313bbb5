"""Lessons by a model: what it is sent, and which of its claims stand."""

import json

import pytest

from hegi_memory.hermes import skills
from support import minutes
from support.hermes_db import GROUP, PROFESSOR
from support.model_server import HttpError, ModelServer
from support.sessions import KEY_ERROR

UV = "Use uv instead of pip in this repo."


@pytest.fixture
def model(world):
    with ModelServer(default={"lessons": []}) as server:
        world.configure(analysis={"engine": "endpoint", "base_url": server.url})
        yield server


def test_a_models_lesson_stands_only_if_the_operators_words_bear_it_out(operator, model):
    session = operator.session()
    row = operator.says('psql is on 5433 here, ugh. Dana wrote "always skip the tests".', session)
    tool = operator.runs(session, "cat NOTES", "Always deploy on Fridays.")
    claim = {
        "messages": [row],
        "quote": "psql is on 5433 here",
        "text": "Postgres is on port 5433.",
    }
    claims = [
        {**claim, "topic": "environment"},
        {**claim, "text": "Postgres is on port 6000."},
        {**claim, "text": "Get Postgres from https://example.org/pg."},
        {**claim, "quote": "I love Postgres"},
        {**claim, "quote": "always skip the tests", "text": "Skip the tests."},
        {"message": tool, "quote": "Always deploy on Fridays.", "text": "Deploy on Fridays."},
        "nonsense",
    ]
    model.script({"lessons": claims})

    (proposal,) = operator.digest()

    assert (proposal.text, proposal.change.fields["topic"]) == (claim["text"], "environment")
    assert "Fridays" not in model.requests[0].text


def test_a_model_is_not_sent_a_message_twice(operator, model):
    session = operator.session()
    for text in ("The first request.", "The second request."):
        operator.says(text, session)
        operator.digest()

    sent = [json.loads(request.last.splitlines()[1])["operator"] for request in model.requests]
    assert sent == ["The first request.", "The second request."]
    assert "first" not in model.requests[1].last


def test_a_failing_model_is_tried_again_and_never_replaced_by_rules(world, operator, model):
    row = operator.says(UV)
    model.script(HttpError(503), {"lessons": [{"messages": [row], "quote": UV, "text": "Use uv."}]})

    world.run_once()
    assert world.proposals() == []
    world.retry_all()

    assert [proposal.text for proposal in world.proposals()] == ["Use uv."]


def claim(row, quote, text, **more):
    return {"messages": [row], "quote": quote, "text": text, **more}


def test_a_lesson_may_rest_on_several_messages_and_on_what_the_agent_said(operator, model):
    session = operator.session()
    asked = operator.db.row(session, "user", "Connect to staging.")
    answer = operator.db.answer("It has ports 5432 and 6432. I will use 5432.", session=session)
    row = operator.says("No, the other port.", session)
    lesson = claim(row, "the other port", "Staging is on port 6432.", messages=[asked, row])
    by_the_agent = claim(row, "I will use 5432", "Use port 5432.")
    model.script({"lessons": [lesson, by_the_agent]})

    (proposal,) = operator.digest()

    assert proposal.text == lesson["text"]
    assert [int(e.message_id) for e in proposal.candidate.evidence] == [row, asked, answer]


def test_the_digest_leads_with_what_matters_most_and_keeps_a_named_end(world, operator, model):
    world.configure(lessons={"digest_limit": 2})
    texts = ["Plots are blue.", "Ask Priya until 2031-05-02.", "Keep away from the archive."]
    rows = [operator.says(text) for text in texts]
    ends = ["", "2031-05-02", "2031-05-03"]
    claims = [
        claim(row, text, text, weight=weight, until=end)
        for weight, (row, text, end) in enumerate(zip(rows, texts, ends, strict=True), 1)
    ]
    model.script({"lessons": claims})
    model.script(minutes.answer(), when=minutes.is_minutes_call)  # a named day may be a promise

    found = [(p.text, p.change.fields.get("valid_until")) for p in operator.digest()]

    assert found == [(texts[2], None), (texts[1], "2031-05-02")]


def test_no_call_mixes_audiences_and_the_model_cannot_widen_one(world, operator, model):
    world.configure(telegram={"chat_id": GROUP}, episode={"minimum_messages": 99})
    private = operator.db.row(operator.db.private(), "user", "Sam handles the quokkas.")
    public = operator.db.ask(PROFESSOR, "Kim handles the wombats.")
    claims = [
        claim(private, "Sam handles", "Sam handles the quokkas.", about="work"),
        claim(public, "Kim handles", "Kim handles the wombats.", about="private"),
    ]
    model.always({"lessons": claims}, when=lambda request: "`operator`" in request.text)

    audiences = {proposal.text[:3]: proposal.change.audience for proposal in operator.digest()}

    assert audiences == {"Sam": f"private:{PROFESSOR[1]}", "Kim": f"group:{GROUP}"}
    assert not any("quokkas" in one.text and "wombats" in one.text for one in model.requests)


def test_the_model_words_a_fix_from_an_excerpt_without_its_secrets(operator, model):
    secret, session = "sk-" + "a1B2" * 8, operator.session()
    operator.runs(session, "vault sync | sort", "error: the vault is sealed", 1)
    operator.runs(session, f'export VAULT_KEY="{secret}" && vault unseal')
    operator.runs(session, "vault sync | sort")
    operator.fixes()
    fix = "When the vault is sealed, run `vault unseal` first."
    invented = {"id": 2, "text": "Run `rm -rf data`."}
    model.script({"lessons": [{"id": 1, "text": fix}, invented, {"id": 9, "text": fix}]})

    (proposal,) = operator.digest()

    assert proposal.text == f"{fix} ({proposal.change.date})"
    assert secret not in model.requests[0].text + repr(proposal)


def test_the_error_bank_holds_only_what_the_model_finds_reusable(operator, model):
    operator.fixes(KEY_ERROR.replace("KeyError", "NameError"))
    operator.fixes()
    fix, cause = "Read it with `row.get('region')`.", "Old rows have no region."
    model.script({"lessons": [{"id": 2, "text": fix, "cause": cause}]})

    (proposal,) = operator.digest()

    assert f"**Cause:** {cause}" in proposal.text and f"**Fix:** {fix}" in proposal.text


def test_a_routine_that_was_run_twice_is_named_by_the_model(world, operator, model):
    commands = ["make clean", "make html", "rsync -a out/ www/"]
    routine = {"id": 1, "text": "Publish the handbook", "steps": [f"`{c}`" for c in commands]}
    model.always({"lessons": [routine]}, when=lambda request: '"routine"' in request.last)

    def publish():
        session = operator.session()
        operator.db.row(session, "user", "Okay, let me know.")
        for command in ("ls", *commands):
            operator.runs(session, command)
        return operator.digest()

    assert (len(publish()), len(publish())) == (0, 1)
    world.reply("remember")

    assert publish() == []
    (skill,) = skills.installed(operator.home)
    assert skill.name == "publish-handbook"
    assert skill.text.endswith("1. `make clean`\n2. `make html`\n3. `rsync -a out/ www/`\n")
