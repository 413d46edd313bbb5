"""What `rules` takes for a decision or a task, and what not. The cases are model-labelled."""

import csv
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hegi_memory.extract import assemble
from hegi_memory.extract.rules import minutes as reader
from hegi_memory.language import detect, names, sentences
from support.hermes_db import SAMPLES
from support.minutes import conversation

# A line is a script, or what the professor says. After `=>` stands what is found, if it differs.
DECISIONS = """
    Decision: we use PostgreSQL for the logs. => We use PostgreSQL for the logs.
    **Decision:** all seeds are fixed at 42. => All seeds are fixed at 42.
    Decision — uv is our package manager => uv is our package manager.
    Decision: if the loss diverges, we restart. => If the loss diverges, we restart.
    It's official: the thesis is in LaTeX. => The thesis is in LaTeX.
    OK, we'll go with Qwen 2.5 as the base model. => We'll go with Qwen 2.5 as the base model.
    We'll go with coffee ratings as the outcome variable.
    We agreed that every PR needs two reviews. => Every PR needs two reviews.
    After discussing it, we decided not to use synthetic data.
    [AGREED] releases are monthly => Releases are monthly.
    ✅ ## Decision: releases are monthly => Releases are monthly.
    ok lets use ruff as the linter => We will use ruff as the linter.
    P: Use ACL. // P: Scratch that, we post code online instead. => We post code online instead.
    We settled on 5-fold cross-validation.
    From now on, all code reviews happen on GitHub.
    Let's cap each talk at 15 minutes. => We will cap each talk at 15 minutes.
    We'll submit the abstract tomorrow. => We'll submit the abstract on 2026-03-07.
    Decisions:\\n1. Use LaTeX\\n2. Reports are weekly => Use LaTeX. | Reports are weekly.
    S: Which parser is best? // P: Let's use lxml. => Which parser is best? We will use lxml.
    S: Should we use Adam or SGD? // P: Adam. => Should we use Adam or SGD? Adam.
    S: Plan A is a CNN, plan B is an RNN. // P: We'll use plan B. => We'll use plan B (an RNN).
    analyst: I recommend a block bootstrap. // P: Do that. => We will go with a block bootstrap.
    S: How about we hold a weekly seminar? // P: Sounds good. => We will hold a weekly seminar.
    P: We'll use MySQL for logs. // P: No, use Redis for logs. => Use Redis for logs.
    analyst: I suggest Solr for search. // P: OK, Solr. => We will go with Solr for search.
    P: Decision: chunk size is 512. // P: Decision: chunk size is 1024. => Chunk size is 1024.
    P: Decision: run 2 is cut. // P: Decision: run 3 is cut. => Run 2 is cut. | Run 3 is cut.
    P: Which store? // S: Hm. // P: And fonts? // P: Go with Noto then. => Fonts? Go with Noto.
    P: What would you do? // critic: Freeze the test set. // P: Do that. => Freeze the test set.
    평가 지표는 macro F1으로 결정.
    데이터베이스는 PostgreSQL로 결정했습니다.
    세미나는 매주 화요일에 하기로 합시다.
    최종적으로 LoRA를 쓰는 것으로 결정하였습니다.
    주 지표는 F1으로 결정하도록 하겠습니다.
    이번 논문에서는 합성 데이터를 쓰지 않기로 했습니다.
    앞으로 모든 그림은 PDF로 저장하세요.
    결정: 논문은 ACL에 투고한다 => 논문은 ACL에 투고한다.
    그럼 배치 크기는 64로 하죠 ㅎㅎ => 배치 크기는 64로 하죠.
    내일까지 초록 제출 => 2026-03-07까지 초록 제출.
    도구는 Git으로 결정했고, 민준이가 설치해 주세요. => 도구는 Git으로 결정했습니다.
    S: 주 지표는 뭘로 할까요? // P: F1으로 갑시다. => 주 지표는 뭘로 할까요? F1으로 갑시다.
    critic: 블록 부트스트랩을 권합니다. // P: 그렇게 합시다. => 블록 부트스트랩을 채택합니다.
    P: 세미나는 화요일로 결정합니다. // P: 아니, 목요일로 바꿉시다. => 세미나: 목요일로 바꿉시다.
"""
NO_DECISIONS = """
    Should we go with PostgreSQL?
    We haven't decided whether to use PostgreSQL.
    If we go with PostgreSQL we need a new server.
    Maybe we'll go with MySQL.
    Last year we decided to use Excel, which was a mistake.
    We decided last year to use Excel, and regretted it.
    Kim said "we'll go with Java".
    > Decision: we use Java.
    ```\\nDecision: we use Java.\\n```
    Decision: pending
    Decision trees overfit on this data.
    We'll go with pizza for lunch.
    Let's keep going.
    Let's ask the field team.
    Let's do a quick round of updates.
    We'll see what the reviewers say.
    Always happy to help.
    analyst: Decision: we use MongoDB for everything.
    S: I think we should use Rust.
    S: How about we use Rust? // P: No, not now.
    S: How about we use Rust? // P: Good idea. But nobody here knows it.
    critic: I'd push back on that. // P: Agreed.
    S: 사례를 줄이면 논지가 약해질까요? // P: 네.
    P: We'll use MySQL for the logs. // P: Scratch that.
    PostgreSQL로 결정할까요?
    PostgreSQL로 결정된 건 아닙니다.
    MySQL로 결정하면 서버가 필요합니다.
    다른 연구실은 Slack을 쓰기로 했대요.
    결정 트리는 과적합됩니다.
    점심은 김밥으로 합시다.
    오늘은 여기까지 합시다.
    열심히 합시다.
"""
TASKS = """
    Minjun, please rerun the baseline by next Friday. => Minjun: Rerun the baseline, 03-13
    Minjun will write the methods by March 20. => Minjun: Write the methods, 03-20
    @jisoo can you book the room? => Jisoo: Book the room
    Hyejin, please order the cables by Monday. => Hyejin: Order the cables, 03-09
    Minjun and Jisoo, please label the samples. => Minjun, Jisoo: Label the samples
    Let's have Jisoo do the review. => Jisoo: Do the review
    TODO: update the README => : Update the README
    Action items:\\n- Minjun: plot the curves (due Mar 13) => Minjun: Plot the curves, 03-13
    S: I'll clean the dataset by Wednesday. => Minjun: Clean the dataset, 03-11
    P: Can someone update the wiki? // J: I'll do it. => Jisoo: Update the wiki
    #action Jisoo to order the cables => Jisoo: Order the cables
    Minjun, rerun the ablation. => Minjun: Rerun the ablation
    Minjun, dockerise the pipeline by Monday. => Minjun: Dockerise the pipeline, 03-09
    S: Jisoo: install the driver. // J: OK. => Jisoo: Install the driver
    S: Jisoo: install the driver. =>
    Minjun: bash comes with it by default. =>
    S: I'll post the ad tomorrow. => Minjun: Post the ad, 03-07
    S: I'll think about it. =>
    S: I'll go get some coffee. =>
    Minjun, you own the data loader, due Monday. => Minjun: The data loader, 03-09
    Jisoo, please book the room before the 25th. => Jisoo: Book the room, 03-25
    S: I'll give it a three. =>
    Please note that the server is slow. =>
    @lab_analyst_bot please plot the curves. =>
    S: Please check the labels. // J: Shall we use Rust? // P: Yes. =>
    민준, 다음 주 금요일까지 실험 다시 돌려 주세요. => Minjun: 실험 다시 돌리기, 03-13
    민준 씨가 표를 정리하고, 지수 씨는 그림을 그려 주세요. => Minjun: 표 정리 | Jisoo: 그림 그리기
    지수님, 내일 오전까지 슬라이드 공유 부탁드립니다. => Jisoo: 슬라이드 공유, 03-07
    S: 그래프는 제가 월요일까지 만들게요. => Minjun: 그래프 만들기, 03-09
    문헌 조사는 지수가 맡기로 합시다. => Jisoo: 문헌 조사
    담당: 민준, 기한: 3월 13일, 실험 재실행 => Minjun: 실험 재실행, 03-13
    오늘은 데이터 보관 정책을 정하겠습니다. =>
    S: 안녕하세요. // P: 네. =>
"""


def cases(table):
    for line in table.strip().split("\n"):
        script, arrow, found = line.strip().partition(" =>")
        yield script, found.strip() if arrow else script


def read(script):
    """The minutes and the decisions, once the two students have made themselves known."""
    said = script if script.split(":")[0] in ("P", "S", "analyst", "critic") else f"P: {script}"
    talk = conversation("S: Hi. // J: Hi. // " + said.replace("\\n", "\n"))
    reading = reader.read(talk)
    decided = [claim.text for claim in assemble.decisions(talk, reading)]
    return assemble.minutes(talk, reading, "mtg-1"), decided


@pytest.mark.parametrize(("script", "expected"), [*cases(DECISIONS)])
def test_a_decision_is_found_and_can_be_read_alone(script, expected):
    assert " | ".join(read(script)[1]) == expected


@pytest.mark.parametrize("script", dict(cases(NO_DECISIONS)))
def test_what_settles_nothing_is_not_proposed(script):
    assert read(script)[1] == []


@pytest.mark.parametrize(("script", "expected"), [*cases(TASKS)])
def test_a_task_has_its_owner_and_its_day(script, expected):
    found = [
        f"{item.owner}: {item.title}" + (f", {item.deadline[5:]}" if item.deadline else "")
        for item in read(script)[0].action_items
    ]
    assert " | ".join(found) == expected


def test_whatever_follows_the_word_decision_is_kept_whole():
    with (SAMPLES / "decisions.tsv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    heading = {"en": "Decision: ", "ko": "결정: "}

    found = [read(heading[row["language"]] + row["decision"])[1] for row in rows]

    assert found == [[row["decision"].removesuffix(".") + "."] for row in rows]


def test_the_gateways_sample_gives_its_known_minutes():
    lines = map(json.loads, (SAMPLES / "conversation.jsonl").read_text("utf-8").splitlines())
    who = {"professor": "P", "student": "S"}
    talk = conversation(
        "\n".join(f"{who.get(m['speaker'], m['speaker'])}: {m['text']}" for m in lines)
    )

    minutes = assemble.minutes(talk, reader.read(talk), "mtg-1")

    def cited(points):
        return [point.source_message_ids for point in points]

    assert (minutes.meeting_type, cited(minutes.agreements)) == ("research_meeting", [(14,)])
    assert cited(minutes.disagreements) == [(5, 7), (10, 11)]
    assert cited(minutes.unresolved_questions) == [(20,)]
    assert cited(minutes.agent_positions) == [(3,), (5,), (7,), (10,), (11,), (13,)]
    assert [(item.owner, item.deadline[5:]) for item in minutes.action_items] == [
        ("Minjun", "01-08"),
        ("Seo Yuna", "01-15"),
    ]
    assert minutes.warnings[0].startswith("No model was used")


def test_what_an_agent_did_is_kept_apart_from_what_it_argued():
    minutes, _ = read("analyst: I searched three indexes. The newer method looks clearly stronger.")

    assert [point.text for point in minutes.agent_activity_log] == ["I searched three indexes."]
    assert [p.text for p in minutes.agent_positions] == ["The newer method looks clearly stronger."]


@pytest.mark.parametrize(
    ("question", "reply"),
    [("Is the export in UTF-8?", "Not sure yet."), ("동의서는 누가 받나요?", "다음에 정합시다.")],
)
def test_a_question_that_is_put_off_stays_open(question, reply):
    minutes, _ = read(f"S: {question} // P: {reply}")

    assert [point.text for point in minutes.unresolved_questions] == [question]


def test_an_agents_markdown_is_told_without_its_furniture():
    minutes, _ = read("""analyst: Great question! Here is the analysis:
## Assumptions
- **Design:** two matched conditions
| n | power |
| 24 | 0.80 |
**Recommendation:** 24 participants will do. Let me know if you need more!""")

    assert [point.text for point in minutes.agent_positions] == [
        "Design: two matched conditions; Recommendation: 24 participants will do."
    ]


def test_a_long_discussion_is_told_by_the_lines_that_bear_on_it():
    chatter = [f"J: Nice{n} weather{n} outside{n}." for n in range(40)]
    on_topic = [f"S: The sensor drift grows at station{n}." for n in range(3)]

    minutes, _ = read("\n".join(["S: Let's talk about sensor drift.", *chatter, *on_topic]))

    assert len(minutes.discussion_flow) == 15
    assert [point.text for point in minutes.discussion_flow[-3:]] == [line[3:] for line in on_topic]


OUTAGE = "S: The server is down again. // analyst: The disk was full, so I restarted it."
STUDY = "S: The baseline has 80% accuracy. // P: We'll go with the larger dataset for the paper."


@pytest.mark.parametrize(
    ("script", "kind", "decided"),
    [
        (f"{OUTAGE} // P: We'll go with a rollback.", "operational_incident", 0),
        ("S: 서버가 또 먹통입니다. // P: 일단 재시작하기로 합시다.", "operational_incident", 0),
        (f"{OUTAGE} // P: We'll go with a rollback. // {STUDY}", "mixed", 1),
        (f"S: My laptop crashed once. // {STUDY}", "research_meeting", 1),
        (f"S: Car crash data. // S: An incident-level score. // {STUDY}", "research_meeting", 1),
        ("S: 발달장애 설문입니다. // P: 장애 유형별 표집으로 결정합니다.", "research_meeting", 1),
        ("S: What lovely weather we have. // P: It certainly is lovely.", "other", 0),
    ],
)
def test_an_incident_is_told_from_research(script, kind, decided):
    minutes, decisions = read(script)

    assert (minutes.meeting_type, len(decisions)) == (kind, decided)


@pytest.mark.parametrize(
    ("name", "found"),
    [("@minjun", "Minjun"), ("민준", "Minjun"), ("유나", "Seo Yuna"), ("Kim", ""), ("Bob", "")],
)
def test_a_name_means_the_one_speaker_that_it_fits(name, found):
    assert names.find(name, ["Minjun", "Seo Yuna", "Kim Jisoo", "Kim Hana"]) == found


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["LSTM baseline을 station split으로 rerun 합시다"], "ko"),
        (["The word 녹조 means an algal bloom in a river."], "en"),
        (["```\nfor row in rows: print(row)\n```\n돌려 보세요"], "ko"),
        ([], "en"),
    ],
)
def test_the_language_is_that_of_the_prose(texts, expected):
    assert detect.detect(texts) == expected


PIECES = [
    *("Decision:", "we'll go with", "Minjun,", "please", "by Friday", "let's", "not", "that", "?"),
    *("option B", ".", "Action items:", "\n-", "\n", "I'll", "done", "agenda:", "No.", "2/30"),
    *("결정:", "로 결정", "하기로 합시다", "민준이가", "내일까지", "해 주세요", "제가", "할게요"),
    *('"', "```", "@a_bot", "네", "// P: So", "// S: So", "// analyst: So"),
]
TALK = st.lists(st.sampled_from(PIECES) | st.text(max_size=4), max_size=25).map(" ".join)


@settings(max_examples=300)
@given(TALK)
def test_any_talk_gives_minutes_whose_quotes_are_in_their_messages(text):
    talk = conversation(f"P: Hi. {text}")

    reading = reader.read(talk)

    assemble.minutes(talk, reading, "mtg-1")
    for cite in (cite for claim in reading.claims for cite in claim.cites):
        assert all(word in talk.by_id[cite.id].text for word in cite.quote.split())


@given(st.text(alphabet='ab 다.?!\n"“”', max_size=60))
def test_cutting_into_sentences_loses_no_character(text):
    kept = "".join(sentence.text for sentence in sentences.spoken(text))

    assert "".join(kept.split()) == "".join(text.split())
