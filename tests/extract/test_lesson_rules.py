"""The rules, their benchmark, and the parsers beside them."""

import json
import runpy
import unicodedata
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from hegi_memory.admin.context import state
from hegi_memory.extract.rules import lessons
from hegi_memory.hermes import history, skills
from hegi_memory.hermes.conversations import open_state
from hegi_memory.language import failures, sentences
from hegi_memory.language.relate import Neighbours, relate
from hegi_memory.propose.lessons import skills as skill_text
from hegi_memory.stores.profile import bank
from support.hermes_db import HermesDb

BENCH = Path(__file__).parents[2] / "scripts" / "bench"
bench = runpy.run_path(str(BENCH / "lessons.py"))


def cases(name, label):
    listed = yaml.safe_load((BENCH / "lessons_set" / f"{name}.yaml").read_text("utf-8"))[label]
    return [text for texts in listed.values() for text in texts]


LESSONS, TRAPS = cases("tuning", "lesson"), cases("tuning", "trap")


def taken(messages):
    found, _ = bench["learn"]([{"session": [text]} for text in messages], {})
    return list(map(bool, found))


def test_on_the_tuning_set_nine_proposals_in_ten_are_lessons():
    found = sum(taken(LESSONS))

    assert found >= 50 and sum(taken(TRAPS)) <= found / 9


def test_no_held_out_case_is_in_the_tuning_set():
    assert {*LESSONS, *TRAPS}.isdisjoint(cases("held-out", "lesson") + cases("held-out", "trap"))


def test_the_speed_row_runs(monkeypatch):
    monkeypatch.setenv("PATH", "")
    row = runpy.run_path(str(BENCH / "rows" / "lessons.py"))["measure"](0.03)

    assert (row["messages"], row["proposals"] > 0) == (3000, True)


@pytest.mark.parametrize(
    ("message", "entries"),
    [
        ("No, don't use pip. Use uv.", ["Don't use pip. Use uv."]),
        ("Didn't I tell you not to use emojis?", []),
        ("ok so from now on, npm needs --ci", ["npm needs --ci"]),
        ("From now on:\n- no emojis\n- cite sources", ["No emojis", "cite sources"]),
        ("Fix the build. Also, we use pnpm here.", ["We use pnpm here."]),
        ("Summarise the paper. Use bullet points.", []),
        ("For this task, always use absolute paths.", []),
        ("Never do that.", []),
        ("If we used Go we would never see this.", []),
        ("Make the sidebar always open.", []),
        ("앞으로 2주 일정표 만들어줘", []),
        ("Dana Kim, [09.03.26 10:02]\nAlways use Excel.", []),
        ("Remember my editor is Helix.", ["My editor is Helix."]),
        ("No pushing to main from now on", ["No pushing to main from now on"]),
        ("Remember: --force is banned", ["--force is banned"]),
        ("lets rename it", []),
        ("After that, email me", []),
        ("TODO\n- always show the total\n- never allow a negative quantity", []),
        ("- [ ] always show the total", []),
        ("always do it like that", []),
        *((said, []) for said in ("Stop trying.", "Stop running the tests", "항상 건강하세요")),
        *((said, []) for said in ("앞으로 잘 부탁해", "앞으로는 잘 부탁드립니다")),
        ("앞으로는 main에 푸시하지 마", ["앞으로는 main에 푸시하지 마"]),
        ("절대 경로로 바꿔줘", []),
        ("앞으로 답변은 영어로 해줘", ["앞으로 답변은 영어로 해줘"]),
    ],
)
def test_an_entry_is_the_operators_words_without_what_led_up_to_them(message, entries):
    assert [found.text for found in lessons.find(message)] == entries


@pytest.mark.parametrize(
    ("new", "old", "is_reversal"),
    [
        ("Use pnpm, not npm.", "Always use npm.", True),
        ("Don't use emojis.", "Use emojis.", True),
        ("Staging listens on port 5433.", "Staging listens on port 5432.", True),
        ("답변은 영어로 해줘.", "답변은 한국어로 해줘.", True),
        ("Отвечай подробно.", "Отвечай коротко.", True),
        ("Use tabs in Go.", "Use spaces in Python.", False),
        ("In atlas, never squash.", "In borealis, always squash.", False),
        ("In atlas, never squash.", "Always squash.", False),
        ("In atlas, never squash.", "In atlas, always squash.", True),
        ("Use tabs in Makefiles.", "Use spaces.", False),
        ("Staging Redis listens on port 6379.", "Staging listens on port 5432.", False),
        ("Python 3.9 is installed too.", "Python 3.11 is installed.", False),
        ("Never use Docker.", "Docker is installed.", False),
        ("Never push to main on Fridays.", "Push to main.", False),
        ("Staging listens on port 5433.", "Redis listens on port 6379.", False),
    ],
)
def test_only_a_change_of_mind_is_a_reversal(new, old, is_reversal):
    near = Neighbours()
    near.add(old, old)

    assert any(relate(new, other) == "opposite" for other in near.of(new)) == is_reversal


WORDS = sorted({word for text in LESSONS + TRAPS for word in text.split()})
MARKS = ["\n", "\n\n", '"', "'", "`", "```", ":", "?", ",", "-", "> ", "1. ", "_", "\u200b", "§"]
TALK = st.lists(st.sampled_from(WORDS) | st.sampled_from(MARKS) | st.text(max_size=3)).map(" ".join)
LESSON = st.sampled_from([text for text in LESSONS if "\n" not in text and '"' not in text])


@given(TALK)
def test_any_text_gives_only_quotes_of_itself(message):
    for found in lessons.find(message):
        assert 0 < len(found.text) <= lessons.LONGEST_ENTRY + 10
        assert all(word in message for word in found.quote.split())


@given(TALK)
def test_sentences_lose_nothing_but_white_space(text):
    line = text.replace("\n", " ")

    assert "".join("".join(sentences.sentences(line)).split()) == "".join(line.split())


@given(LESSON, st.sampled_from(["> {}", "```\n{}\n```", 'It says "{}"', "Translate this:\n\n{}"]))
def test_a_lesson_that_is_only_quoted_is_never_taken(lesson, frame):
    assert lessons.find(frame.format(lesson)) == []


def test_decomposed_letters_crlf_and_curly_apostrophes_change_no_verdict():
    saved = [unicodedata.normalize("NFD", t).replace("'", "’") + "\r\n" for t in LESSONS]

    assert taken(saved) == taken(LESSONS)


@given(LESSON, LESSON)
def test_nothing_both_repeats_and_reverses_and_every_reversal_is_a_neighbour(one, other):
    near = Neighbours()
    near.add(other, other)
    repeats, reverses = relate(one, other) == "same", relate(one, other) == "opposite"

    assert relate(one, one) == "same" and not (repeats and reverses)
    assert near.of(one) == [other] or not (repeats or reverses)


@given(TALK, st.sampled_from(["KeyError: {}", "a.ts: error TS2322: {}", "panic: {}", "{}"]))
def test_a_failures_name_is_always_a_safe_path(text, frame):
    failure = failures.identify(frame.format(text), "pytest")

    assert failure or frame == "{}"
    assert not failure or failure.id.replace("/", "", 1).replace("-", "").isalnum()


LINE = TALK.map(lambda text: " ".join(["x", *text.split()]))
CASES = st.lists(st.tuples(LINE, LINE, LINE), min_size=1, max_size=4)


@given(CASES, st.sampled_from(["", "# Mine\n\nMy notes.", "No heading"]))
def test_the_bank_counts_each_case_once_and_keeps_what_was_there(parts, start):
    seen = [bank.Case(f"2026-03-0{day} 10:00:00", *part) for day, part in enumerate(parts, 1)]
    text = start
    for case in seen:
        text = bank.updated(text, "python/keyerror", "KeyError", [case])

    assert (bank.count(text), bank.last_seen(text)) == (len(seen) + bool(start), seen[-1].seen)
    assert bank.updated(text, "python/keyerror", "KeyError", seen[-1:]) == text
    assert all(line in text for line in start.splitlines())


@given(LINE, LESSON)
def test_a_skill_reads_back_and_a_patch_changes_only_its_own_section(title, correction):
    code = "```sh\n## Steps\nmake\n```"
    text = skills.render("a", title[:200], f"{code}\n\n## Steps\n\n1. old\n\n## Notes\n\nMine.")

    patched = skill_text.with_correction(skill_text.with_steps(text, "1. new", True), correction)

    front, body = skills.parse(patched)
    assert front == {"name": "a", "description": title[:200]}
    assert body.startswith(f"{code}\n\n## Steps\n\n1. new\n\n## Notes\n\nMine.")


JSON = st.recursive(
    st.none() | st.integers() | st.text(max_size=5) | st.sampled_from(["terminal", "make", "c"]),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(
            st.sampled_from(["command", "path", "todos", "exit_code", "output"]), inner
        )
    ),
    max_leaves=5,
)


@given(st.sampled_from(["terminal", "patch", "todo", "skill_view"]), JSON, JSON, JSON)
def test_no_tool_row_hides_the_words_after_it(tmp_path, tool, arguments, result, calls):
    db = HermesDb(tmp_path / "state.db")
    session = db.session(f"s{db.conn.execute('SELECT count(*) FROM sessions').fetchone()[0]}")
    db.tool(session, tool, arguments, json.dumps(result))
    db.row(session, "assistant", b"\xff", tool_calls=json.dumps(calls))
    db.row(session, "user", "Never push to main.")
    db.close()

    with open_state(db.path) as read:
        found = history.sessions_of(read, [session])[session]
        events = history.events(read, found, history.whole(session), ())

    text = state.checkpoint(state.State(session, "terminal", events))
    assert "## §3 Directives (this session)\n\n- Never push to main." in text
