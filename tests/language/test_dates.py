from datetime import date, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hegi_memory.language import dates

WEDNESDAY = date(2026, 3, 4)
DAYS = st.dates(date(2001, 1, 1), date(2090, 1, 1))
DEADLINES = {
    "2026-03-04": ["by EOD", "today", "오늘 중으로"],
    "2026-03-05": ["by tomorrow", "내일까지"],
    "2026-03-06": ["by Friday", "this Friday", "by the end of the week", "금요일까지", "모레까지"],
    "2026-03-11": ["by Wednesday", "in a week", "일주일 안에"],
    "2026-03-13": ["next Friday", "by next week", "다음 주 금요일까지", "by 3/13", "by the 13th"],
    "2026-03-20": ["by March 20", "20th of March", "3월 20일까지", "2026.3.20", "Fri, Mar 20"],
    "2026-03-31": ["by the end of the month", "월말까지"],
    "2027-01-08": ["by January 8, 2027", "내년 1월 8일까지"],
    None: [
        "every Friday",
        "매주 금요일",
        "by February 30",
        "version 3.10",
        "we may 3 times",
        "yesterday",
    ],
}


@pytest.mark.parametrize(
    ("words", "day"), [(words, day) for day, ways in DEADLINES.items() for words in ways]
)
def test_a_deadline_is_counted_from_the_day_it_was_said(words, day):
    assert dates.deadline(words, WEDNESDAY) == (day and date.fromisoformat(day))


def test_in_december_january_is_next_year():
    assert dates.deadline("by January 8", date(2026, 12, 25)) == date(2027, 1, 8)


@pytest.mark.parametrize(
    ("said", "lasting"),
    [
        ("Submit it tomorrow.", "Submit it on 2026-03-05."),
        ("Submit it by Friday.", "Submit it by Friday (2026-03-06)."),
        ("내일까지 초록 제출", "2026-03-05까지 초록 제출"),
        ("The seminar is on Friday.", "The seminar is on Friday."),
        ("Answer reviews within two days.", "Answer reviews within two days."),
    ],
)
def test_a_memory_names_the_day_but_a_standing_rule_does_not(said, lasting):
    assert dates.resolve(said, WEDNESDAY) == lasting


@given(DAYS, st.integers(0, 200), st.sampled_from(["%Y-%m-%d", "%B %d", "%d %b %Y", "%m월 %d일"]))
def test_a_day_ahead_is_read_back_however_it_is_written(said, ahead, form):
    day = said + timedelta(ahead)

    assert dates.deadline(f"Send it by {day:{form}}, please.", said) == day


@given(DAYS)
def test_next_friday_is_the_friday_of_next_week_in_both_languages(said):
    day = dates.deadline("next Friday", said)

    assert day == dates.deadline("다음 주 금요일", said)
    assert (day.weekday(), (day - timedelta(7)).isocalendar()[:2]) == (4, said.isocalendar()[:2])


WORDS = (
    "by next this Friday tomorrow week month 3 31 99 / - May 내일 다음 주 달 월 일 까지 금요일 ſ İ"
)


@given(st.lists(st.sampled_from([*WORDS.split(), " "]), max_size=10).map(" ".join), DAYS)
def test_any_words_give_mentions_that_do_not_overlap(text, said):
    edges = [edge for found in dates.find(text, said) for edge in (found.start, found.end)]

    assert edges == sorted(edges)
    assert bool(dates.resolve(text, said)) == bool(text)
