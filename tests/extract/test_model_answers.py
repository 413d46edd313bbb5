"""Taking JSON from what a model wrote."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hegi_memory import llm
from hegi_memory.errors import TransientError
from hegi_memory.extract import minutes
from support.minutes import conversation

TEXT = st.text(alphabet='ab한{}[],"\\ \n', max_size=8)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3),
    max_leaves=8,
)
OBJECTS = st.dictionaries(TEXT, VALUES, min_size=1, max_size=3)
FRAMES = ["%s", "```json\n%s\n```", "Sure {here}:\n%s\nAnything else?", '<think>{"a": 1</think>%s']


@pytest.mark.parametrize("answer", ['<seed:think>Like {"a": 1}', 'Like {"a": 1}. So:\n{\n'])
def test_an_example_before_the_cut_is_no_answer(answer):
    with pytest.raises(llm.TooLongError):
        llm.extract(answer)


@given(OBJECTS, st.sampled_from(FRAMES), st.sampled_from([None, 2]))
def test_an_object_is_found_whatever_surrounds_it(value, frame, indent):
    assert llm.extract(frame % json.dumps(value, indent=indent)) == value


def test_a_comma_too_many_is_forgiven_outside_strings():
    assert llm.extract('{"a": [1, ], "b": ", }",\n}') == {"a": [1], "b": ", }"}


@given(OBJECTS, st.data())
def test_an_answer_that_was_cut_short_is_never_taken_for_a_whole_one(value, data):
    text = json.dumps(value)

    with pytest.raises(TransientError):
        llm.extract(text[: data.draw(st.integers(0, len(text) - 1))])


FIELDS = ("kind", "text", "messages", "quote", "speaker", "owner", "deadline", "item", "urgent")


@given(st.dictionaries(st.sampled_from(FIELDS), VALUES, max_size=3))
def test_a_claim_of_any_shape_is_kept_or_counted(odd):
    good = {"kind": "action", "text": "Book it", "messages": [1], "quote": "book the room"}
    answer = {"meeting_type": "other", "claims": [good | odd, odd, None]}

    reading = minutes.check(conversation("S: I will book the room."), minutes.Answer(**answer))

    assert len(reading.claims) + sum(reading.dropped.values()) == 3


def test_what_a_person_struck_out_is_not_their_decision():
    talk = conversation("P: We use ~~the old split~~ the new split.")
    said = ("the old split", "the new split")
    claims = [{"kind": "decision", "text": s, "quote": s, "messages": [1]} for s in said]

    reading = minutes.check(talk, minutes.Answer(meeting_type="other", claims=claims))

    assert [claim.text for claim in reading.claims] == ["the new split"]
