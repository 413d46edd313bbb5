from datetime import date, datetime, timedelta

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
}
WHOLE_PHRASES = {
    "2026-03-04": ["by 4pm", "by 16:30, please", "오후 4시까지", "two days before Friday"],
    "2026-03-05": [
        "by 4pm tomorrow",
        "tmrw by 5pm",
        "Tomorrow, send it by 4pm",
        "금요일 전날까지",
        "tomorrow (Thu)",
    ],
    "2026-03-06": ["수요일이 아니라 금요일까지", "by Friday, not Thursday", "by 5 pm on Friday"],
    "2026-03-13": ["by 13/3", "by 13/3/2026", "수요일 말고 다음 주 금요일 오후 3시까지"],
    "2026-03-16": ["Monday the 16th", "by Mon 16 March", "16일(월)까지", "3월 16일 월요일까지"],
    "2026-03-17": ["a week from Tuesday", "by a week from Tuesday", "화요일로부터 일주일 뒤"],
    "2026-03-18": ["two weeks from today", "two weeks from now", "moved from March 11 to March 18"],
    "2026-03-20": ["20일 오후 5시까지", "금요일(20일)까지", "다다음 주 금욜 5시까지"],
    "2026-04-02": ["2026. 4. 2.", "2026. 4. 2.까지", "2026. 4. 2.(목)까지", "by Thursday 2/4"],
    "2026-04-03": ["4/3(금)", "4/3(금)까지", "4/3까지", "by Friday, 4/3", "by April the 3rd"],
    "2026-05-05": ["by 5/5", "by may 5"],
    None: [
        *(
            "the March 20 run",
            "by 5/2",
            "by 4pm on 5/2",
            "Monday the 17th",
            "by Monday, March 17",
            "4/3(목)까지",
        ),
        *("by March 10-12", "by March 10 to 12"),
        *("the Friday after next", "by the Friday before the conference", "by Tuesday week"),
        *("by the first Monday of April", "by Tuesday or Wednesday", "the week after next Friday"),
        *("4월 첫째 주 금요일까지", "화요일이나 수요일까지", "학회 끝난 그 다음 월요일까지"),
        *("by Friday next month", "three working days after Monday", "slides for Friday's talk"),
        *("by the week of March 16", "by early next week", "a draft by Monday, the rest by Friday"),
        *("by Good Friday", "by a week today", "by next next Friday", "by Thursday/Friday"),
        *("in 2 weeks and 3 days", "by end of March 2027", "by 48 hours before Friday"),
        *("by Friday the week after next", "by this time next week", "다음 다음 주 월요일까지"),
        *("3.20(금)까지", "5. 7.(목)까지", "2~3일 안에", "학회 전날 5시까지", "다음 주 중반까지"),
        "every Friday",
        "매주 금요일",
        "by February 30",
        "version 3.10",
        "we may 3 times",
        "yesterday",
    ],
}


@pytest.mark.parametrize(
    ("words", "day"),
    [(words, day) for day, ways in (*DEADLINES.items(), *WHOLE_PHRASES.items()) for words in ways],
)
def test_a_deadline_is_counted_from_the_day_it_was_said(words, day):
    assert dates.deadline(words, WEDNESDAY) == (day and date.fromisoformat(day))


def test_in_december_january_is_next_year():
    assert dates.deadline("by January 8", date(2026, 12, 25)) == date(2027, 1, 8)


def test_an_hour_that_is_over_means_the_next_day():
    assert dates.deadline("by 9am", datetime.fromisoformat("2026-03-04T22:00")) == date(2026, 3, 5)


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
    assert dates.deadline(text, said) != date.min
