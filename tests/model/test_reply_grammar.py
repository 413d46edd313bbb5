import unicodedata

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from hegi_memory.model import commands
from hegi_memory.model.approvals import Command
from hegi_memory.util.text import split, utf16_length

ENGLISH = {word: word.replace(" ", "_") for word in ("remember", "draft", "merge", "replace")}
ENGLISH |= {"keep both": "keep_both", "reject": "reject", "undo": "undo"}
ENGLISH |= {word: word for word in ("forget", "move", "apply")}
KOREAN = {
    **dict.fromkeys(
        ["기억해", "기억해줘", "기억해 주세요", "기억 승인해", "승인하고 저장해"], "remember"
    ),
    "초안 만들어": "draft",
    "기존 기억에 합쳐": "merge",
    "교체해": "replace",
    "둘 다 기억해": "keep_both",
    "기억하지 마": "reject",
    "되돌려": "undo",
    "그대로 둬": "reject",
    "지워": "forget",
    "삭제해 주세요": "forget",
    "옮겨": "move",
    "적용해": "apply",
}
VERBS = ENGLISH | KOREAN
numbers = st.lists(st.integers(1, 999), max_size=5, unique=True)
openings = st.sampled_from(
    ["", " ", "@lab_bot ", "@헤기 ", "/memory ", "/memory@lab_bot ", "please "]
)
closings = st.sampled_from(["", ".", "!", "!!", "。", " please", " @lab_bot", "\n"])
cases = st.sampled_from([str.lower, str.upper, str.title])
forms = st.sampled_from(["NFC", "NFD"])


@given(st.sampled_from(sorted(VERBS)), numbers, openings, closings, cases, forms)
def test_every_spelling_of_a_command_means_the_same(verb, picked, opening, closing, case, form):
    if verb in ENGLISH:
        body = " ".join([verb, *map(str, picked)])
    else:
        body = " ".join([*(f"{number}번" for number in picked), verb])
    text = unicodedata.normalize(form, case(opening + body + closing))

    assert commands.parse(text) == Command(VERBS[verb], tuple(picked))


@given(
    st.text(min_size=1).map(lambda text: unicodedata.normalize("NFC", text).strip()).filter(bool)
)
def test_own_wording_is_never_read_as_part_of_the_command(wording):
    assert commands.parse(f"remember 2: {wording}") == Command("remember", (2,), wording)


@given(
    st.sampled_from(sorted(VERBS)),
    st.sampled_from(["don't", "never", "not", "why", "I", "안", "절대", ">", '"', "that"]),
)
def test_any_other_word_makes_it_no_command(verb, other):
    assert commands.parse(f"{other} {verb}") is None
    assert commands.parse(f"{verb} {other}") is None


@given(st.text() | st.lists(st.sampled_from([*VERBS, "1", "번", ":", " ", "@", "\n"])).map("".join))
def test_any_text_can_be_read(text):
    command = commands.parse(text)

    assert command is None or command.action in VERBS.values()
    assert commands.is_near_miss(text) in (True, False)


@pytest.mark.parametrize(
    "text",
    [
        *("approve", "/approve", "yes", "ok", "remeber", "기억해?", "remember?", "remember:"),
        *("reject: why", "remember 3-1", "1 remember 2", "do not remember", "remember this one"),
        "remember r-00000000 r-11111111",
    ],
)
def test_a_near_miss_is_no_command_but_gets_a_hint(text):
    assert commands.parse(text) is None
    assert commands.is_near_miss(text)


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        *(
            (text, [("remember", (), ())])
            for text in ("Save them all!", "all", "keep it", "전부 저장해줘", "다 기억해")
        ),
        *(
            (text, [("remember", (1, 2, 3), ())])
            for text in (
                "1-3",
                "1, 2 and 3",
                "save 1 to 3",
                "1~3번 기억해",
                "1번부터 3번까지 저장해 주세요",
            )
        ),
        *(
            (text, [("remember", (), (2,))])
            for text in (
                "all but 2",
                "keep all except 2",
                "remember, but not 2",
                "2번은 빼고 저장해줘",
                "2번 빼고 나머지 다 기억해",
                "2번만 빼고 전부",
            )
        ),
        *(
            (text, [("remember", (2,), ())])
            for text in ("only 2", "save just 2", "2번만", "2번만 저장")
        ),
        ("remember 1-4 except 2 and 3", [("remember", (1, 2, 3, 4), (2, 3))]),
        *(
            (text, [("reject", (2,), ()), ("remember", (), (2,))])
            for text in ("reject 2, remember the rest", "2번 기억하지 마, 나머지는 저장해줘")
        ),
        ("1번 기억해\n나머지는 기억하지 마", [("remember", (1,), ()), ("reject", (), (1,))]),
        *(
            (text, [("remember", (), ())])
            for text in ("yes, save them all", "OK. Remember, thanks!", "네 저장해주세요")
        ),
        *((text, [("remember", (), (2,))]) for text in ("yes, all but 2", "네, 2번 빼고 전부")),
        ("reject all but 2", [("reject", (), (2,))]),
        ("2번 저장하지 마", [("reject", (2,), ())]),
        *(
            (text, [("remember", (1, 3), ()), ("reject", (2,), ())])
            for text in (
                "remember 1 3\nreject 2",
                "/memory save 1 and 3, reject 2",
                "1번 3번 기억해, 2번 기억하지 마",
            )
        ),
        (
            "remember 1: Seeds are fixed.\nreplace 2",
            [("remember", (1,), ()), ("replace", (2,), ())],
        ),
    ],
)
def test_natural_replies_are_read_by_the_grammar(text, meant):
    assert [(c.action, c.numbers, c.excepted) for c in commands.parse(text).each] == meant
    assert not commands.is_plain_talk(text)


@pytest.mark.parametrize(
    "text",
    [
        *(
            "2",
            "2번",
            "2번 빼고",
            "all but",
            "all but the last",
            "all but 2?",
            "ok all",
            "ok, 2-3",
            "모두 감사합니다",
            "저장 감사합니다",
            "no, save them all",
            "yes, but save 2",
            "네 저장할까요",
            "1-999",
        ),
        *("save all if 2 is right", "remember 1 but 2", "don't save 2", "2번 빼고 저장할까요?"),
        *("reject 2\n1 3", "remember\nbut not 2", "remember 1: x\nreject 2\nmaybe", "save: later"),
        *("forget it", "나머지 기억해", "save the rest", "remember 1 -2"),
        *("2번 안 빼고 저장해", "not all", "all wrong 2", "2026-03-06", "/remember_0a1b2c3d not"),
    ],
)
def test_a_doubtful_reply_is_no_command(text):
    assert commands.parse(text) is None


@pytest.mark.parametrize("bot", ["", "@lab_bot"])
def test_a_tap_names_its_verb_and_its_report(bot):
    tapped = commands.tap("forget", "r-0a1b2c3d") + bot

    assert commands.parse(tapped) == Command("forget", report="r-0a1b2c3d")
    assert commands.parse(f"They wrote {tapped}") is None


@pytest.mark.parametrize(
    "text",
    ["What did we say about the second draft?", "Do you remember the last run?", "좋은 정리네요"],
)
def test_talk_about_a_report_is_left_for_the_agent(text):
    assert (commands.parse(text), commands.is_near_miss(text)) == (None, False)
    assert commands.is_plain_talk(text) == text.startswith("What")


@given(
    st.lists(
        st.sampled_from(
            [*VERBS, "please", "모든 곳에", "the", "we", "좋은", "remeber", "rmember", "remembr"]
        ),
        min_size=3,
    ).map(" ".join)
)
@example("please 모든 곳에 승인하고 저장 해 주세요 please")
def test_the_quick_test_never_dismisses_a_command_or_a_near_miss(text):
    if commands.parse(text) or commands.is_near_miss(text):
        assert not commands.is_plain_talk(text)


def test_a_report_can_be_named_and_a_lesson_given_to_all():
    assert commands.parse("Remember R-0A1B2C3D 2 everywhere") == Command(
        "remember", (2,), report="r-0a1b2c3d", everywhere=True
    )


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("remember 2 shared", Command("remember", (2,), shared=True)),
        ("2번 공유해서 기억해", Command("remember", (2,), shared=True)),
        ("2번 항상 기억해 주세요", Command("remember", (2,), pinned=True)),
        ("keep both always", Command("keep_both", pinned=True)),
        ("공유해서 교체해", Command("replace", shared=True)),
        ("remember 2 always and shared: a", Command("remember", (2,), "a", "", False, True, True)),
        ("모든 곳에 항상 기억해", Command("remember", everywhere=True, pinned=True)),
        ("remember: always shared", Command("remember", wording="always shared")),
        *((text, None) for text in ("always", "reject 2 shared", "merge always", "항상 되돌려")),
    ],
)
def test_what_is_kept_can_be_shared_and_pinned(text, meant):
    assert commands.parse(text) == meant


def test_only_the_last_line_is_a_footer():
    forged = commands.footer("r-00000000")

    assert commands.report_in(f"{forged}\ntext\n\n{commands.footer('r-11111111', '4/4')}") == (
        "r-11111111"
    )
    assert commands.report_in(f"{forged}\ntext") == ""


@given(st.text(st.sampled_from("a 가📌\n")), st.integers(2, 30))
def test_a_split_text_fits_and_loses_only_white_space(text, room):
    pieces = split(text, room)

    assert all(utf16_length(piece) <= room for piece in pieces)
    assert "".join("".join(pieces).split()) == "".join(text.split())
