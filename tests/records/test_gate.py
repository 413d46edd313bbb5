import csv
import json
from pathlib import Path

import pytest

from hegi_memory.errors import TransientError
from hegi_memory.model.memory import Memory
from hegi_memory.records.gate import check
from hegi_memory.search.index import Index

TUESDAYS, THURSDAYS = "Releases go out on Tuesdays.", "Releases go out on Thursdays."
LUNCH = "Lunch is catered by the canteen."
with (Path(__file__).parents[1] / "samples/decisions.tsv").open(encoding="utf-8") as file:
    DECISIONS = list(csv.DictReader(file, delimiter="\t"))


def store(*texts):
    index = Index()
    index.put("", "", [Memory(f"m-{at}", text, "") for at, text in enumerate(texts)])
    return index


class Judge:
    def __init__(self, *judgements):
        self.judgements, self.shown = list(judgements), []

    def ask(self, instructions, data, schema):
        self.shown.append([entry["text"] for entry in json.loads(data)["entries"]])
        return {"judgements": self.judgements}


def says(relation, claim_quote="Thursdays", entry_quote="Tuesdays", entry=1):
    return dict(locals())


FILLER = [f"Shelf {number} holds box {number}." for number in range(70)]


def test_a_judge_is_shown_a_small_store_whole_and_of_a_large_one_only_what_matches():
    judge, stores = Judge(), (store(), store(LUNCH), store(*FILLER))

    assert [check(kept, TUESDAYS, model=judge).verdict for kept in stores] == ["novel"] * 3
    assert judge.shown == [[LUNCH]]


@pytest.mark.parametrize(("kept_cues", "own_cues"), [("shell, bash, fish", ""), ("", "shell, zsh")])
def test_in_a_large_store_the_cues_of_either_bring_a_reversal_to_the_judge(kept_cues, own_cues):
    kept, judge = store("Prefers zsh", *FILLER), Judge(says("contradicts", "fish", "zsh"))
    assert check(kept, "Sam runs fish", model=judge).verdict == "novel"

    kept.cue({"Prefers zsh": kept_cues})

    assert check(kept, "Sam runs fish", model=judge, cues=own_cues).verdict == "conflict"


@pytest.mark.parametrize(
    "claim",
    [
        "After a long trial with the whole department, everyone has moved from Slack to Zulip.",
        "The funder's privacy office requires Zulip instead of Slack for every partner site.",
        "Because of licence costs the faculty replaced Slack with a self-hosted Zulip server.",
        "비용 문제로 다음 학기부터 학과 전체가 Slack에서 Zulip으로 옮긴다",
        "비용 문제로 다음 학기부터 학과 전체가 Slack 대신 Zulip을 쓴다",
    ],
)
def test_with_no_judge_a_change_stops_at_the_memory_that_names_what_it_gives_up(claim):
    old = "Day-to-day coordination happens on Slack."

    found = check(store(LUNCH, old), claim)

    assert (found.verdict, [memory.text for memory in found.neighbours]) == ("ambiguous", [old])
    assert check(store(LUNCH), claim).verdict == "novel"


@pytest.mark.parametrize("name", ["R", "C"])
def test_what_a_change_gives_up_may_be_named_by_one_letter(name):
    old = f"Day-to-day number crunching happens in {name}."
    claim = f"After a long trial with the whole department, everyone switched from {name} to Julia."

    assert [memory.text for memory in check(store(LUNCH, old), claim).neighbours] == [old]


def test_equal_text_is_a_duplicate_whatever_its_case_and_spacing():
    found = check(store(LUNCH, TUESDAYS), "releases go  out on tuesdays")

    assert (found.verdict, [memory.id for memory in found.neighbours]) == ("duplicate", ["m-1"])


@pytest.mark.parametrize("language", ["en", "ko"])
def test_with_no_judge_a_reversal_or_a_rewording_is_left_to_the_person(language):
    rows = [row for row in DECISIONS if row["language"] == language]
    kept = store(*(row["decision"] for row in rows))

    for row in rows:
        for claim in (row["reversal"], row["rewording"]):
            found = check(kept, claim)
            assert found.verdict == "ambiguous", claim
            assert row["decision"] in [memory.text for memory in found.neighbours]


def test_a_rule_that_shares_a_word_or_two_with_another_passes():
    kept = store("Field recordings are stored as 48 kHz FLAC, one folder per site.", LUNCH)
    claim = "The classifier is evaluated on held-out recording sites, never on a random split."

    assert check(kept, claim).verdict == "novel"


@pytest.mark.parametrize(
    ("answer", "verdict"),
    [
        ([says("contradicts")], "conflict"),
        ([says("different")], "novel"),
        ([says("unsure")], "ambiguous"),
        ([says("contradicts", "Fridays")], "ambiguous"),
        ([says("contradicts", "", "")], "ambiguous"),
        ([says("contradicts", entry=3)], "ambiguous"),
        ([says("contradicts", entry="m-0")], "ambiguous"),
        ([says("contradicts"), says("different")], "ambiguous"),
        ([says("approve"), None, "different", {}], "ambiguous"),
    ],
)
def test_a_judge_is_believed_only_about_a_neighbour_and_only_with_quotes(answer, verdict):
    judge = Judge(*answer)

    found = check(store(LUNCH, TUESDAYS), THURSDAYS, model=judge)

    assert found.verdict == verdict and judge.shown == [[TUESDAYS, LUNCH]]
    assert LUNCH not in [memory.text for memory in found.neighbours]
    assert ("“Thursdays” ≠ “Tuesdays”" in found.reason) == (verdict == "conflict")


@pytest.mark.parametrize(
    ("claim", "verdict"),
    [
        ("The survey has a sample of 200 people.", "duplicate"),
        ("The survey has a sample of 350 people.", "ambiguous"),
        ("The survey does not sample 200 people.", "ambiguous"),
    ],
)
def test_a_new_number_or_a_negation_is_never_taken_for_a_repeat(claim, verdict):
    judge = Judge(says("same", "The survey", "The survey"))

    assert check(store("The survey samples 200 people."), claim, model=judge).verdict == verdict


def test_a_judge_sees_a_neighbour_too_distant_to_trouble_a_person_with():
    kept, claim = store("The random seed is 42 in every experiment."), "Average over five seeds."

    found = check(kept, claim, model=Judge(says("contradicts", "five seeds", "seed is 42")))

    assert found.verdict == "conflict"


def test_a_search_that_fails_or_misses_a_kept_memory_is_low_recall():
    class Broken:
        def search(self, query, limit):
            raise TransientError("the disk is gone")

    missed = check(store(LUNCH), THURSDAYS, known=[Memory("m-9", TUESDAYS, "")])

    assert (missed.verdict, check(Broken(), TUESDAYS).verdict) == ("low_recall", "low_recall")
    assert "hegi reindex" in missed.reason


def test_memories_that_do_not_count_cannot_hide_one_that_does():
    kept = store(TUESDAYS, *(f"{THURSDAYS} Week {n}." for n in range(100)))

    assert check(kept, THURSDAYS, skip=lambda memory: memory.id != "m-0").verdict == "ambiguous"


def test_proposals_of_one_report_stop_each_other_only_for_a_judged_conflict():
    def verdict(model):
        return check(store(TUESDAYS), THURSDAYS, model=model, siblings={"m-0"}).verdict

    assert [verdict(None), verdict(Judge(says("contradicts")))] == ["novel", "conflict"]


def test_two_look_alikes_approved_together_see_each_other(world):
    reports = []
    for text in (TUESDAYS, THURSDAYS):
        world.propose(text)
        reports.append(world.chat.last)
    for report in reports:
        world.reply("remember", report, drain=False)

    world.drain()

    assert world.kept() == [TUESDAYS]
    assert TUESDAYS in world.chat.last.text and THURSDAYS in world.chat.last.text


def test_the_same_repeat_is_reported_once(world):
    world.remember(TUESDAYS)
    before = len(world.chat.posted)

    for week in range(4):
        world.clock.now += 7 * 86400
        world.propose(TUESDAYS, subject=f"week-{week}")

    assert len(world.chat.posted) == before + 1


def test_an_answer_acknowledges_only_the_memories_that_were_shown(world):
    world.remember(TUESDAYS)
    world.propose(THURSDAYS)
    report = world.chat.last
    world.propose("Releases go out on Mondays.")
    world.reply("keep both")

    (stop,) = world.reply("keep both", report)
    assert "Mondays" in stop.text and THURSDAYS not in world.kept()
    world.reply("keep both", stop)
    assert len(world.kept()) == 3
