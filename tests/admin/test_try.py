"""`hegi try`, from the command line."""

import json
import re
import shlex
import shutil
import tempfile

import pytest

from support import fleets
from support.hermes_db import GROUP, PROFESSOR, SAMPLES, STUDENT, HermesDb
from support.minutes import answer, claim, is_minutes_call

STEPS = ("search", "draft", "validate draft", "approve", "commit", "audit", "backup", "receipt")


def decisions(result):
    return [(p["text"], p["state"]) for p in result.json["proposals"] if p["kind"] == "decision"]


def snapshot(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.fixture
def own(tmp_path):
    """A Hermes home with one agent, which heard two groups years ago."""
    db = HermesDb(tmp_path / "my hermes" / "state.db", at=1_600_000_000)
    for who, text in [(STUDENT, "Hello."), (STUDENT, "Hi."), (PROFESSOR, "Decision: we use Git.")]:
        db.hear(who, text)
    db.hear(STUDENT, "Decision: the club meets on Sundays.", session=db.group("-42", name="Club"))
    db.close()
    return db.path.parent


def test_the_sample_ends_with_a_recalled_memory_and_leaves_nothing(world, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    before = snapshot(tmp_path)

    result = world.hegi("try", typed="")

    shown = [
        "Birdsong Lab",
        "Approver  Professor (1001)",
        "The rare birds are the reason",
        "Proposed for memory",
        *(f"✓ {step} " for step in STEPS),
    ]
    shown += ["Lessons", "The memory file", "## Evidence", "hegi recall", "approved by terminal"]
    places = [result.out.index(words) for words in shown]
    assert (result.status, result.err, places) == (0, "", sorted(places))
    lines = result.out.split("\nNext")[0].split("\n")
    assert all(len(line) <= 100 and line == line.rstrip() for line in lines)
    assert snapshot(tmp_path) == before


def test_the_korean_sample_is_answered_in_korean(world):
    result = world.hegi("try", "--language", "ko", "--reply", "기억해", "--json")

    assert decisions(result)[1] == ("논문의 대표 지표는 macro F1으로 결정합니다.", "committed")
    assert len(result.json["memories"]) == len(result.json["proposals"]) > 2
    assert "기억 제안" in result.err


@pytest.mark.parametrize(
    ("version", "critic"),
    [("0.18.1", "critic"), ("0.19.0", "critic"), ("0.19.0", "critic-compacted")],
)
def test_real_gateways_databases_end_with_a_recalled_memory(world, tmp_path, version, critic):
    folder = shutil.copytree(SAMPLES / f"hermes-{version}", tmp_path / "input")
    before, paths = snapshot(folder), [folder / "analyst.db", folder / f"{critic}.db"]

    result = world.hegi("try", *paths, "--reply", "remember", "--json")

    found = result.json
    assert (found["messages"], found["meetings"], found["professor"]) == (20, 1, PROFESSOR[1])
    (memory,) = found["memories"]
    assert memory["text"].startswith("2025년 홀드아웃을 주 결과로")
    assert memory["id"] in result.err.split("hegi recall")[1]
    assert "fellowship" not in result.out + result.err and snapshot(folder) == before


def test_it_takes_the_busiest_group_of_a_home_and_says_whom_it_took_for_professor(world, own):
    before = snapshot(own)

    result = world.hegi("try", own, "--json")

    assert decisions(result) == [("We use Git.", "pending")] and snapshot(own) == before
    assert f"Bloom Lab ({GROUP})" in result.err and "Seo Yuna (700000001)" in result.err


def test_another_group_is_chosen_by_its_id(world, own):
    chosen = world.hegi("try", own, "--chat-id", "-42", "--json")
    unknown = world.hegi("try", own, "--chat-id", "-7")

    assert decisions(chosen) == [("The club meets on Sundays.", "pending")]
    assert unknown.status == 2 and f"it holds {GROUP} Bloom Lab, -42 Club" in unknown.err


def test_an_export_with_no_agent_in_it_will_do(world, tmp_path):
    said = {"id": 1, "date": "2019-05-01T09:00:00", "from": "Ann", "from_id": "user5"}
    export = {"type": "private_group", "id": 9, "messages": [said | {"text": "We'll use Go."}]}
    (tmp_path / "result.json").write_text(json.dumps(export))

    result = world.hegi("try", tmp_path, "--reply", "remember", "--json")

    assert [memory["text"] for memory in result.json["memories"]] == ["We'll use Go."]
    assert "/2019-05/" in result.json["memories"][0]["path"]


def test_it_asks_until_each_proposal_is_answered(world):
    result = world.hegi("try", "--json", typed="yes please\nreject 1\nremember 2: Use macro F1.\n")

    assert [state for _, state in decisions(result)] == ["rejected", "committed"]
    assert [memory["text"] for memory in result.json["memories"]] == ["Use macro F1."]


def test_a_kept_home_is_one_that_the_other_commands_open(world, own, tmp_path):
    kept = tmp_path / "kept home"
    world.hegi("try", own, "--reply", "remember", "--keep", kept)
    again = world.hegi("try", "--keep", kept)

    def ask(*args):
        return world.hegi("--runtime-home", kept, *args, "--json").json

    assert [found["text"] for found in ask("recall", "git")] == ["We use Git."]
    assert ask("audit")["ok"] and ask("run-once", "--send")["reports"] == []
    assert again.status == 2 and "name a new or empty folder" in again.err


def test_a_bad_file_is_named_in_one_line_and_the_others_go_on(world, own, tmp_path):
    (tmp_path / "broken.db").write_text("not a database " * 100)
    bad = [tmp_path / "broken.db", tmp_path / "missing.db"]

    result = world.hegi("try", *bad, own, "--json")
    alone = world.hegi("try", bad[0])

    named = [line for line in result.err.split("\n") if line.startswith("hegi: ")]
    assert [line.split(": ")[1] for line in named] == [str(path) for path in bad]
    assert (result.status, len(decisions(result))) == (0, 1)
    assert (alone.status, alone.err.count("\n")) == (2, 1) and "not a SQLite" in alone.err


def test_only_the_latest_meetings_of_a_long_history_are_analysed(world, tmp_path):
    db = HermesDb(tmp_path / "long.db")
    for day in range(4):
        db.hear(PROFESSOR, f"Decision: sample {day} is dropped.", 1_600_000_000 + day * 86400)
    db.close()

    result = world.hegi("try", db.path, "--meetings", 2, "--json")

    assert [text for text, _ in decisions(result)] == [f"sample {n} is dropped." for n in (2, 3)]
    assert "Left out 2" in result.err


def test_an_endpoint_writes_the_minutes_and_its_failure_is_not_hidden(world, own, model):
    failed = world.hegi("try", own, "--base-url", model.url, "--json")
    model.always(answer(claim("decision", "The lab uses Git.", "we use Git")), is_minutes_call)
    model.script("One bad answer is forgiven.", when=is_minutes_call)
    result = world.hegi("try", own, "--base-url", model.url, "--json")

    assert (failed.status, decisions(failed)) == (1, []) and "no JSON object" in failed.err
    assert decisions(result) == [("The lab uses Git.", "pending")]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--reply", "yes"], "--reply"),
        (["--model", "x"], "--base-url"),
        (["--meetings", 0], "1 or"),
    ],
)
def test_a_wrong_flag_is_refused_before_anything_runs(world, flags, cause):
    result = world.hegi("try", *flags)

    assert (result.status, result.out) == (2, "") and cause in result.err


def test_whoever_only_talks_of_decisions_is_not_taken_for_the_professor(world, tmp_path):
    db = HermesDb(tmp_path / "lab.db")
    db.hear(STUDENT, "We decided last year to use Excel.")
    db.hear(STUDENT, "If it is slow, do we go with Redis?")
    db.hear(PROFESSOR, "Final call: we use Postgres.")
    db.close()

    assert world.hegi("try", db.path, "--json").json["professor"] == PROFESSOR[1]


def test_the_command_that_it_advises_can_be_run(world, monkeypatch):
    monkeypatch.setenv("PATH", "")

    out = world.hegi("try", "--reply", "reject").out

    (advice,) = [line for line in out.split("\n") if line.endswith("try ~/.hermes")]
    assert shutil.which(shlex.split(advice)[0])


def test_each_lesson_is_its_profiles_and_is_checked_against_that_profiles_files(world, tmp_path):
    root, pdf, tabs = tmp_path / "hermes", "Always save figures as PDF.", "Never indent with tabs."
    fleets.configure(root, model={"default": "a-model", "api_key": "not-for-copying"})
    for name in ("analyst", "critic", "tutor"):
        db = HermesDb(root / "profiles" / name / "state.db")
        for rule in (pdf, tabs):
            session = db.session(rule)
            db.row(session, "user", "Do the report.")
            db.answer("Done.", session=session)
            db.row(session, "user", f"No, that's wrong. {rule}")
        if name == "tutor":
            db.hear(STUDENT, "Hello.")
        db.close()
    HermesDb(root / "state.db").close()
    for name, known in (("analyst", pdf), ("critic", tabs), ("tutor", tabs)):
        fleets.remember(root / "profiles" / name, known, file="USER.md")
    before, kept = snapshot(root), tmp_path / "kept"

    result = world.hegi("try", root, "--reply", "remember", "--keep", kept)

    offered = re.findall(r"\d\. (.*?) +│\n│ +For (\w+)", result.out)
    assert sorted(offered) == [(pdf, "critic"), (pdf, "tutor"), (tabs, "analyst")]
    holds = {p.parts[-3] for p in kept.glob("profiles/*/memories/*.md") if pdf in p.read_text()}
    assert holds == {"analyst", "critic"}  # a group reads the tutor's files
    assert snapshot(root) == before and "not-for" not in (kept / "config.yaml").read_text()
    assert "Its provider is then sent the latest 5" in " ".join(result.out.split())


@pytest.mark.parametrize(("name", "delay"), [("Professor Bot helper", 200), ("Prof Athena", 4)])
def test_a_bot_is_not_taken_for_the_professor(world, tmp_path, name, delay):
    turns = [(0, "Ann", "user5", "What now?"), (delay, name, "user6", "Decision: we wait. " * 5)]
    said = [
        {
            "date_unixtime": str(1_600_000_000 + n * 500 + at),
            "from": who,
            "from_id": i,
            "text": text,
        }
        for n in range(3)
        for at, who, i, text in turns
    ]
    messages = [{"id": number, **one} for number, one in enumerate(said, 1)]
    export = {"type": "private_group", "id": 9, "messages": messages}
    (tmp_path / "result.json").write_text(json.dumps(export))

    assert world.hegi("try", tmp_path, "--json").json["professor"] == "5"
