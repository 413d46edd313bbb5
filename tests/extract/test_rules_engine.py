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
    Decision — npm ci runs first => npm ci runs first
    Decision: if the loss diverges, we restart. => If the loss diverges, we restart.
    Decision: sections are cut at 20 um. => sections are cut at 20 um.
    Decision: Let's Encrypt issues our certificates. => Let's Encrypt issues our certificates.
    Decision: files are named with today's date. => files are named with today's date.
    Decision: we invite Dr. Han. She knows MRI. Thanks all. => We invite Dr. Han. She knows MRI.
    OK, we’ll go with Qwen 2.5 as the base model. => We’ll go with Qwen 2.5 as the base model.
    We agreed that every PR needs two reviews.
    After discussing it, we decided not to use synthetic data.
    ✅ ## Decision: releases are monthly => releases are monthly
    We settled on 5-fold cross-validation.
    From now on, all code reviews happen on GitHub.
    The abstract deadline is June 22.
    Decisions:\\n1. Use LaTeX\\n2. Reports are weekly\\nBye. => Use LaTeX | Reports are weekly
    S: Who has the key to the lab? // P: Let's use lxml. => Let's use lxml.
    P: Decision: chunk size is 512. // P: Decision: chunk size is 1024. => chunk size is 1024.
    P: Decision: we use ACL. // P: Scratch that, we'll go with EMNLP. => We'll go with EMNLP.
    P: ACL's deadline is May 1. // P: ACL's deadline is May 8. => ACL's deadline is May 8.
    [AGREED] releases are monthly => releases are monthly
    P: #agree Ship v2. Drop v1. // P: #rejected a fork => Ship v2. Drop v1. | Rejected: a fork
    P: #agreed Ship v2 // P: #accepted Drop the wiki // P: #undo => Ship v2
    P: #agreed Ship v2 // P: #info It is raining // P: #undo => Ship v2
    P: #agreed Chunk size is 512 // P: #agreed Chunk size is 64 // P: #undo => Chunk size is 512
    S: #startmeeting // J: #agreed Ship v2 // S: #chair jisoo // J: #agreed Buy RAM => Buy RAM
    We agreed to follow J. R. Smith's protocol.
    We agreed to meet on Mar. 20 in Rm. 301.
    We agreed to use Acme Inc. for sequencing at 5 min. intervals.
    We agreed to use R. Anyone have the key? => We agreed to use R.
    We agreed to store it at 4 C. Jisoo knows how. => We agreed to store it at 4 C.
    We agreed to ship,\\nbut not on Fridays. => We agreed to ship, but not on Fridays.
    Decision: we run ```make all``` nightly. => We run ```make all``` nightly.
    P: #startvote Go? // S: #vote no // J: #vote YES // S: #vote yes // P: #endvote => Go? (Yes: 2)
    P: #startvote Which? ACL, CHI // S: #vote chi // J: #vote no // P: #endvote => Which? (CHI: 1)
    P: #vote Ship // S: -1 // J: -1 sadly // P: +1 // P: #endvote => Ship (-1: 2, +1: 1)
    P: #voters jisoo // P: #vote Ship // S: -1 // J: +1 // P: #endvote => Ship (+1: 1)
    평가 지표는 macro F1으로 결정.
    데이터베이스는 PostgreSQL로 결정했습니다.
    세미나는 매주 화요일에 하기로 합시다.
    주 지표는 F1으로 결정하도록 하겠습니다.
    이번 논문에서는 합성 데이터를 쓰지 않기로 했습니다.
    초록은 내일까지 제출하기로 합시다.
    초록 마감은 6월 22일입니다.
    결정: 논문은 ACL에 투고한다 => 논문은 ACL에 투고한다
    P: 회의는 화요일로 결정. // P: 회의는 목요일로 바꿉시다. => 회의는 목요일로 바꿉시다.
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
    `Decision: we use Java.`
    ~~Decision: we use Java.~~
    ~~Java로 결정합니다~~
    "Decision: we use Java."
    Decision: run this:\\n```\\nmake\\n```
    P: #startvote Ship? // S: #vote no // J: #vote yes // P: #endvote
    P: #startvote Ship? // analyst: #vote yes // P: #endvote
    P: #startvote Ship? // S: #vote yes // P: #endvote // P: #undo
    P: #startmeeting // P: #startvote Ship? // S: #vote yes // S: #endvote
    Decision: pending
    Decision trees overfit on this data.
    We'll go with pizza for lunch.
    We'll go with that.
    Let's keep going.
    Agreed. The weather is awful.
    P: Agreed\\nThe weather is awful.
    Is the abstract deadline June 22?
    analyst: Decision: we use MongoDB for everything.
    analyst: #agreed We use MongoDB.
    S: Let's use Rust.
    P: We'll use MySQL for the logs. // P: Scratch that.
    PostgreSQL로 결정할까요?
    PostgreSQL로 결정된 건 아닙니다.
    MySQL로 결정하면 서버가 필요합니다.
    다른 연구실은 Slack을 쓰기로 했대요.
    결정 트리는 과적합됩니다.
    점심은 김밥으로 합시다.
    오늘은 여기까지 합시다.
"""
TASKS = """
    Minjun, please rerun the baseline by next Friday. => Minjun: Rerun the baseline, 03-13
    Minjun will write the methods by March 20. => Minjun: Write the methods, 03-20
    @jisoo can you book the room? => Jisoo: Book the room
    Please book the room, Jisoo. => Jisoo: Book the room
    Hyejin, please order the cables by Monday. => Hyejin: Order the cables, 03-09
    Minjun and Jisoo, please label the samples. => Minjun, Jisoo: Label the samples
    Figures, please redo them by Monday. => : Figures, please redo them, 03-09
    Slides, please send by Monday. => : Slides, please send, 03-09
    Please send the slides by Monday, thanks. => : Send the slides by Monday, thanks, 03-09
    Please check the logs, ASAP. => : Please check the logs, ASAP
    Please invite Dana, Minjun and Jisoo. =>
    J. Kim will redo the figures by Monday. => J. Kim: redo the figures, 03-09
    Minjun, Jisoo will send you the data by Monday. =>
    Minjun will never finish by Monday. =>
    #action minjun redo the figures => Minjun: redo the figures
    #action Minjun asked for the data => : Minjun asked for the data
    #action Figures to be redone => : Figures to be redone
    민준 씨는 바쁘니까 지수 씨가 해 주세요. =>
    제가 보기엔 민준 씨가 월요일까지 하면 좋겠습니다. =>
    TODO: Figures: redo the plots => : Figures: redo the plots
    TODO: Slides - fix the typo => : Slides - fix the typo
    TODO: @dana: order the cables => dana: Order the cables
    좋아, 내일까지 표를 보내 주세요. => : 좋아, 내일까지 표를 보내 주세요, 03-07
    TODO: update the README => : Update the README
    Action items:\\n- Minjun: plot the curves (due Mar 13) => Minjun: Plot the curves, 03-13
    S: I'll clean the dataset by Wednesday. => Minjun: Clean the dataset, 03-11
    S: I'll post the ad by 4pm. => Minjun: Post the ad, 03-06
    S: I'll post the ad by Monday the 17th. => Minjun: Post the ad by Monday the 17th
    Jisoo, please post the ad by 5/2. => Jisoo: Post the ad by 5/2
    Jisoo, please post the ad by a week from Tuesday. => Jisoo: Post the ad, 03-17
    P: Can someone fix the wiki by Monday? // J: I'll do it. => Jisoo: Fix the wiki, 03-09
    P: Jisoo, please fix the wiki. // J: Sorry, I am away. => : Fix the wiki
    #action Jisoo to order the cables => Jisoo: Order the cables
    [action] user13 and jisoo to order the cables => user13, Jisoo: Order the cables
    #action order the cables (Jisoo) => Jisoo: Order the cables (Jisoo)
    #action send the slides to @jisoo => : Send the slides to @jisoo
    P: #action Jisoo to order the cables // P: #undo =>
    The abstract deadline is June 22. => : The abstract deadline is June 22, 06-22
    Please send me the figures by Monday. => : Send me the figures, 03-09
    Great work, please send me the figures by Monday. => : Send me the figures, 03-09
    Honestly, please stop. =>
    I'll need the figures by Monday. =>
    Jisoo, I'll need the figures by Monday. =>
    Minjun: bash comes with it by default. =>
    S: I'll think about it. =>
    Please note that the server is slow. =>
    @lab_analyst_bot please plot the curves. =>
    민준, 다음 주 금요일까지 실험 다시 돌려 주세요. => Minjun: 실험 다시 돌려 주세요, 03-13
    민준 씨와 지수 씨는 그림을 그려 주세요. => Minjun, Jisoo: 그림을 그려 주세요
    지수님, 내일 오전까지 슬라이드 공유 부탁드립니다. => Jisoo: 슬라이드 공유 부탁드립니다, 03-07
    S: 그래프는 제가 월요일까지 만들게요. => Minjun: 그래프는 제가 월요일까지 만들게요, 03-09
    담당: 민준, 기한: 3월 13일, 청소 => Minjun: 담당: 민준, 기한: 3월 13일, 청소, 03-13
    민준 씨가 만든 표를 고쳐 주세요. =>
    제가 월요일까지 검토를 부탁드릴게요. => : 제가 월요일까지 검토를 부탁드릴게요, 03-09
    오늘은 데이터 보관 정책을 정하겠습니다. =>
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

    assert found == [[row["decision"]] for row in rows]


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
    assert cited(minutes.disagreements) == [(7,)]
    assert cited(minutes.unresolved_questions) == [(20,)]
    assert cited(minutes.agent_positions) == [(3,), (5,), (10,), (11,), (13,)]
    assert [(item.owner, item.deadline[5:]) for item in minutes.action_items] == [
        ("Minjun", "01-08"),
        ("Seo Yuna", "01-15"),
    ]
    assert minutes.warnings[0].startswith("No model was used")


def test_what_an_agent_did_is_kept_apart_from_what_it_argued():
    did, argued = "I searched three indexes.", "The newer method looks clearly stronger."

    minutes, _ = read(f"analyst: {did} // analyst: {argued}")

    assert [point.text for point in minutes.agent_activity_log] == [did]
    assert [point.text for point in minutes.agent_positions] == [argued]


def test_meetbots_other_commands_fill_their_sections():
    said = "#startmeeting Weekly sync", "#topic Disks", "#idea RAID", "#link a.org", "#help A ride"

    minutes, _ = read(" // P: ".join(said))

    sections = ("agenda", "research_direction", "evidence_and_sources", "unresolved_questions")
    found = [point.text for name in sections for point in getattr(minutes, name)]
    assert (minutes.title, found) == ("Weekly sync", ["Disks", "RAID", "a.org", "A ride"])


@pytest.mark.parametrize(
    ("said", "end"),
    [
        ("Decision: the GPUs are Jisoo's until March 31.", "2026-03-31"),
        ("회의는 3월 말까지만 온라인으로 하기로 합시다.", "2026-03-31"),
        ("Decision: the GPUs are Jisoo's until the Friday after the review.", ""),
        ("Decision: we submit by March 31.", ""),
    ],
)
def test_a_decision_ends_on_the_day_that_was_said(said, end):
    claims = reader.read(conversation(f"P: {said}")).claims

    assert [claim.valid_until for claim in claims if claim.kind == "decision"] == [end]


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
