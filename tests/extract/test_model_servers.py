"""What real model servers do: truncate, overflow, ask for a wait, refuse and think aloud."""

import json
import time
from email.utils import formatdate

import pytest

from hegi_memory import llm
from hegi_memory.config.schema import Analysis
from hegi_memory.db import usage
from hegi_memory.errors import PermanentError, TransientError
from hegi_memory.extract.pieces import fitted
from hegi_memory.home import Home
from hegi_memory.jobs.outages import WaitingError
from hegi_memory.model.ports import unrecorded
from hegi_memory.util.text import split
from support.minutes import answer, claim, is_merge_call
from support.model_server import HttpError

TEXT = " ".join(f"Remark{n} is about the data." for n in range(1000))
LLAMA = "request (9000 tokens) exceeds the available context size (4096 tokens), try increasing it"


def completion(content="{}", finish="stop", tokens=1, **message):
    choice = {"message": {"content": content, **message}, "finish_reason": finish}
    usage = {"prompt_tokens": tokens, "completion_tokens": 7}
    return json.dumps({"choices": [choice], "usage": usage}).encode()


@pytest.fixture
def ask(model, tmp_path):
    endpoint = llm.EndpointModel(Analysis(base_url=model.url, max_output_tokens=50), Home(tmp_path))
    return lambda data="Hello": endpoint.ask("Read.", data, {})


@pytest.mark.parametrize(
    "overflow",
    [
        completion(tokens=4096),
        completion(tokens=1500),
        completion(finish="length"),
        completion('{"claims": [{"a": 1}, {"b": tr'),
        HttpError(400, LLAMA),
        HttpError(400, "This model's maximum context length is 4096 tokens."),
        HttpError(413),
    ],
)
def test_what_does_not_fit_is_read_again_in_smaller_pieces_and_only_once(model, ask, overflow):
    model.always(lambda request: overflow if len(request.last) > 15000 else {"read": request.last})
    recorded = {}

    def step(name, work):
        return recorded[name] if name in recorded else recorded.setdefault(name, work())

    def read(size, step):
        pieces = enumerate(split(TEXT, size))
        return [step(f"read-{n}", lambda piece=piece: ask(piece))["read"] for n, piece in pieces]

    pieces = fitted(read, 100000, step)
    calls = len(model.requests)

    assert set(" ".join(pieces).split()) >= set(TEXT.split())
    assert calls == len(pieces) + 1
    assert (fitted(read, 100000, step), len(model.requests)) == (pieces, calls)


def test_a_window_too_small_for_anything_is_named(model, ask):
    model.always(HttpError(400, LLAMA))

    with pytest.raises(llm.TooLongError, match="larger context window"):
        fitted(lambda size, step: step("read", lambda: ask(TEXT[:size])), 30000, unrecorded)


@pytest.mark.parametrize("tokens", [0, 1, len(TEXT) // 4, len(TEXT.split()) + 50, 8192])
def test_an_estimated_or_missing_count_is_not_taken_for_truncation(model, ask, tokens):
    model.always(completion('{"a": 1}', tokens=tokens))

    assert ask(TEXT) == {"a": 1}


@pytest.mark.parametrize("header", [str, lambda s: formatdate(time.time() + s, usegmt=True)])
def test_the_wait_that_a_server_names_is_kept(model, ask, header):
    model.always(HttpError(429, headers=(("Retry-After", header(3000)),)))

    with pytest.raises(WaitingError) as raised:
        ask()

    assert raised.value.until - time.time() == pytest.approx(3000, abs=300)


@pytest.mark.parametrize("refusal", [{"finish": "content_filter"}, {"refusal": "I will not."}])
def test_a_refusal_is_named(model, ask, refusal):
    model.always(completion(**refusal))

    with pytest.raises(PermanentError, match="refused"):
        ask()


def test_a_server_that_wants_the_newer_name_for_the_cap_gets_it_from_then_on(model, ask):
    model.always({"a": 1})
    model.script(HttpError(400, "'max_tokens' is not supported. Use 'max_completion_tokens'."))

    assert ask() == ask() == {"a": 1}
    assert [r.body.get("max_completion_tokens") for r in model.requests] == [None, 50, 50]
    assert "max_tokens" not in model.requests[-1].body


@pytest.mark.parametrize(
    "reasoning",
    [
        '<think>Such as {"a": "a long example"}.</think>',
        '{"a": "a long example"} would do, or {"a": [</think>',
        '[THINK]{"a": "a long example"}[/THINK]',
        '<|channel|>analysis<|message|>{"a": 2}<|end|><|channel|>final<|message|>',
        'The schema is {"type": "object", "required": ["a"]}, so:',
    ],
)
def test_an_example_in_the_reasoning_is_not_the_answer(reasoning):
    assert llm.extract(reasoning + '{"a": "</think>"}', ["a"]) == {"a": "</think>"}


@pytest.mark.parametrize(
    "written",
    [
        '<think>It could be {"a": 1}, but',
        '<think>It could be {"a": 1}</think>',
        'It could be {"a": 1}. Or {"a": 2}.',
        'It could be {"a": 1}. So: {"a": [',
    ],
)
def test_reasoning_alone_is_no_answer(written):
    with pytest.raises(TransientError):
        llm.extract(written, ["a"])


def test_status_counts_the_calls_and_tokens_of_the_last_day_and_week(lab, model):
    model.always(completion('{"meeting_type": "other", "claims": []}', tokens=123))
    for days in (8, 2, 0):
        lab.meet(f"S: Shall we wait {days} days?\nanalyst: I would.\ncritic: So would I.\nP: Fine.")
        lab.wait(days * 1440)

    with lab.world.rt.db.read() as conn:
        assert usage.totals(conn, lab.world.rt.clock()) == {
            "day": {"calls": 1, "input_tokens": 123, "output_tokens": 7},
            "week": {"calls": 2, "input_tokens": 246, "output_tokens": 14},
        }
    assert set(lab.world.hegi("status", "--json").json["model"]) == {"day", "week"}


def test_a_meeting_too_long_for_the_server_is_reported_from_smaller_pieces(lab, model):
    seeds = answer(claim("decision", "Seeds are fixed.", "we fix the seeds"))
    model.always(
        lambda request: HttpError(400, LLAMA) if len(request.last) > 1500 else seeds(request)
    )
    model.always({"obsolete": []}, when=is_merge_call)
    filler = [f"S: Remark{n} {'is about the data. ' * 8}" for n in range(12)]

    lab.meet("\n".join([*filler, "P: So we fix the seeds."]))

    assert [proposal.text for proposal in lab.world.proposals()] == ["Seeds are fixed."]
