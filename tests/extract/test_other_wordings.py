"""Other samples of the kinds of wording that must not be cut, misread or given away."""

from datetime import date

import pytest

from hegi_memory.extract.rules import lessons, minutes
from hegi_memory.language import dates, grounding
from hegi_memory.language.secrets import redact
from support.minutes import conversation

FRIDAY = date(2026, 3, 6)


def claims(text, kind):
    talk = conversation(f"S: Hello. // J: Hello. // P: {text}")
    return [claim for claim in minutes.read(talk).claims if claim.kind == kind]


@pytest.mark.parametrize(
    "words", ["E. coli", "the U.S. cohort", "No. 5 filters", "9 a.m. slots", "St. Mary's lab"]
)
def test_a_shortened_word_ends_no_sentence(words):
    said = f"We decided to use {words} only."
    assert [claim.text for claim in claims(f"{said} Coffee?", "decision")] == [said]


@pytest.mark.parametrize(
    ("task", "owner"),
    [
        ("Upload to Zenodo by Monday", ""),
        ("send the data, requested by @Minjun", ""),
        ("send the data (@Minjun asked)", ""),
        ("email @Jisoo the data", ""),
        ("send the data (Minjun and Jisoo)", "Minjun, Jisoo"),
        ("send the data @Jisoo", "Jisoo"),
        ("Dana to send the data", "Dana"),
    ],
)
def test_a_task_goes_only_to_whoever_is_to_do_it(task, owner):
    assert [claim.owner for claim in claims(f"Action: {task}", "action")] == [owner]


@pytest.mark.parametrize(
    "said",
    [
        *("by Tuesday, no, Wednesday", "by Tuesday in a fortnight", "by a week on Tuesday"),
        *("by Tuesday 17", "by Monday the sixteenth", "by Monday (the 16th)"),
        "다음 달 첫 월요일까지",
    ],
)
def test_a_weekday_in_a_phrase_that_is_not_understood_is_no_deadline(said):
    assert dates.deadline(said, FRIDAY) is None


@pytest.mark.parametrize(
    ("said", "claim", "stands"),
    [
        ("lr 1e-4", "0.0001", True),
        ("0.0003", "3e-4", True),
        ("lr 3e-4", "4e-3", False),
        ("삼십 퍼센트", "30%", True),
        ("예순 명", "60명", True),
        ("3 만원", "30,000원", True),
    ],
)
def test_numbers_are_compared_by_value(said, claim, stands):
    assert (not grounding.unsupported(claim, [(said, FRIDAY)])) == stands


@pytest.mark.parametrize(
    "command", ["curl -s -u admin:{} host", "mysql -uroot -p{} db", "sshpass -p '{}' ssh lab"]
)
def test_a_password_among_a_commands_options_is_removed(command):
    assert redact(command.format("Tr0ub4dor")) == command.format("[redacted]")


@pytest.mark.parametrize(
    "said", ["Always fails on reruns.", "Always getting a 404.", "We use 3 GPUs today."]
)
def test_a_complaint_or_the_days_news_is_no_lesson(said):
    assert lessons.find(said) == []


@pytest.mark.parametrize(
    "said",
    [
        "Always cite J. Smith for that method.",
        "Never deploy on Fri. afternoons.",
        "Always run ```make lint``` before a commit.",
        "Always wrap names in <b>bold</b> tags.",
        "Never push to main,\nunless I say so.",
        "Always use tabs. Except in YAML.",
    ],
)
def test_a_lesson_is_kept_whole(said):
    assert [found.text for found in lessons.find(said)] == [said.replace("\n", " ")]


@pytest.mark.parametrize("words", ["npm audit of the site", "pandas are pinned", "numpy 2 is out"])
@pytest.mark.parametrize("kind", ["decision", "action"])
def test_a_name_at_the_start_keeps_its_case(words, kind):
    assert [claim.text for claim in claims(f"{kind}: {words}", kind)] == [words]
