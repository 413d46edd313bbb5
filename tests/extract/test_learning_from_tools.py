"""Workarounds, the error bank and skills."""

import json

import pytest

from hegi_memory.hermes import skills
from hegi_memory.language import failures
from hegi_memory.stores.profile import bank
from support.agent import Agent
from support.sessions import KEY_ERROR

STEPS = "Whenever you release, first run the tests, then bump the version, then push the tag."
DEPLOY = "---\nname: deploy\ndescription: Deploy the shop\n---\n\nRun the deploy script.\n"
CORRECTION = "No, always run the migrations before the deploy script."


def test_a_missing_program_is_a_dated_symptom_and_fix_and_never_a_ban(world, operator):
    session, convert = operator.session(), "pandoc a.md -o a.pdf"
    failed = operator.runs(session, convert, "bash: pandoc: command not found", 127)
    operator.db.answer("pandoc does not work. Never use pandoc.", session=session)
    installed = operator.runs(session, "apt-get install pandoc")
    passed = operator.runs(session, convert)

    (proposal,) = operator.digest()

    assert proposal.text == (
        f"On {proposal.change.date}, `{convert}` failed (bash: pandoc: command not found); "
        "it worked after `apt-get install pandoc`."
    )
    rows = [int(item.message_id) for item in proposal.candidate.evidence]
    assert rows == [failed, installed, passed]


def test_with_no_model_a_fix_that_is_in_doubt_teaches_nothing(operator):
    fetch, test = "curl https://example.org/feed", "pytest tests"
    for runs in (
        [(fetch, "curl: (28) Connection timed out", 28), (fetch, "ok", 0)],
        [(test, KEY_ERROR, 1), (test, "3 passed", 0)],
        [(test, KEY_ERROR, 1), ("pip install x", "", 0), (test, KEY_ERROR, 1)],
        [(test, KEY_ERROR, 1), (f"{test} || true", KEY_ERROR, 0)],
        [(test, KEY_ERROR, 1), ("pip install x", "", 0), (f"{test} | tail", KEY_ERROR, 0)],
        [("gti status", "gti: command not found", 127), ("git status", "clean", 0)],
        [(test, KEY_ERROR, 1), ("rm old.log", "", 0), (test, "3 passed", 0)],
        [(test, KEY_ERROR, 1), ("pip install x", "", 0), (test, "3 passed", 0)],
        [("make dist && twine upload dist", "403 Forbidden", 1), ("make dist", "", 0)],
        [("bw sync", "Vault is locked", 1), ("export BW_SESSION=k3Jx9 && bw sync", "", 0)],
        [("feed a | sort | uniq", "error: no agent", 1), ("feed a --agent b | sort | uniq", "", 0)],
    ):
        session = operator.session()
        for run in runs:
            operator.runs(session, *run)
        operator.db.answer("I fixed the KeyError; the root cause was a typo.", session=session)

    assert operator.digest() == []


def test_each_cron_job_learns_its_workaround_once(world, operator):
    def run(job, day):
        session = operator.db.session(f"cron_{job}_202603{day}_090000", "cron")
        operator.runs(session, "fetch-feed news", "error: 403 Forbidden", 1)
        operator.runs(session, "fetch-feed news --agent hermes", "12 items")

    run("a1", 10)
    run("a1", 11)
    (proposal,) = operator.digest()
    world.reply("remember")
    assert proposal.change.fields["cron_job"] == "a1"
    assert "`fetch-feed news --agent hermes` worked" in operator.entries("memory")[0]

    run("a1", 12)
    run("b2", 12)
    assert [p.change.fields["cron_job"] for p in operator.digest()] == ["b2"]


def test_a_fixed_error_gets_one_file_which_a_repeat_updates(world, operator):
    path = operator.home / "memories/error-bank/python/keyerror.md"
    operator.fixes()
    operator.digest()
    world.reply("remember")
    first = path.read_text()
    for part in ("**Count:** 1", "**Last seen:**", "KeyError: 'region'", "**Cause:**", "**Fix:**"):
        assert part in first

    path.write_text(first + "\nMy own note.\n")
    operator.fixes()
    operator.digest()
    operator.fixes(new="row.pop('region', None)")
    operator.digest()
    world.reply("remember")

    text = path.read_text()
    assert world.states() == ["committed", "superseded", "committed"]
    assert (bank.count(text), text.count("## Case"), "My own note." in text) == (3, 2, True)
    assert "row.pop" in Agent(world.home).ask(f"It fails again:\n{KEY_ERROR}")
    assert list(path.parent.iterdir()) == [path]


def test_an_error_met_before_one_sweep_and_fixed_before_the_next_is_found(operator):
    session = operator.session()
    operator.runs(session, "python app.py", KEY_ERROR, 1)
    assert operator.digest() == []

    operator.patches(session, "a", "b")
    operator.runs(session, "python app.py")

    assert [p.candidate.kind for p in operator.digest()] == ["fixed_error"]


def test_a_rejected_fix_is_not_proposed_again(world, operator):
    operator.fixes()
    operator.digest()
    world.reply("reject")
    operator.fixes()

    assert operator.digest() == []


def test_a_file_of_self_ershov_memory_is_added_to(world, operator):
    path = operator.home / "memories/error-bank/python/keyerror.md"
    path.parent.mkdir(parents=True)
    theirs = "# KeyError: old\n\n**Type:** bugfix\n**Source:** chat @ 2026-01-02 10:00\n"
    path.write_bytes(f"{theirs}\n## What\n\nUse a default.\n".replace("\n", "\r\n").encode())
    operator.fixes()
    operator.digest()

    world.reply("remember")

    text = path.read_text()
    assert text.startswith(f"{theirs}**Count:** 2\n") and "Use a default." in text
    assert path.read_bytes().count(b"\r\n") == text.count("\n")
    assert len(list(operator.home.glob("memories/snapshots/keyerror.md.*.bak"))) == 1


@pytest.mark.parametrize(
    ("output", "entry"),
    [
        ("a.ts(3,7): error TS2322: Type 'string' is not assignable", "typescript/ts2322"),
        ("\x1b[31merror[E0502]\x1b[0m: cannot borrow `v`", "rust/error-e0502"),
        ("sqlite3.OperationalError: no such table: t", "sqlite/sqlite3-operationalerror"),
        ("KeyError: 'a'\n\nDuring handling:\n\nValueError: bad", "python/valueerror"),
        ("TypeError: x is not a function\n    at run (/a/b.js:3:1)", "javascript/typeerror"),
        ("./main.go:7:2: undefined: foo", "go/undefined"),
        ("main.c:3:5: error: expected ';'", "c/error"),
        ("FAILED tests/test_a.py::test_b - assert 1 == 2", "tooling/pytest"),
        ("3 passed, and no ValueError was raised", None),
    ],
)
def test_a_failure_is_named_by_language_and_code(output, entry):
    failure = failures.identify(output, "pytest")

    assert (failure and failure.id) == entry


def test_steps_that_the_operator_gives_become_a_skill_and_later_ones_patch_it(world, operator):
    operator.teaches(STEPS)

    (skill,) = skills.installed(operator.home)
    assert (skill.name, skill.problem) == ("release", "")
    assert skill.text.endswith("1. run the tests\n2. bump the version\n3. push the tag\n")
    assert "+2. bump the version" in world.chat.posted[0].text
    operator.says(STEPS)
    assert operator.digest() == []

    operator.teaches(STEPS.replace("bump the version", "write the changelog"))

    digest = world.chat.texts("Lessons from")[-1]
    assert "-2. bump the version" in digest and "+2. write the changelog" in digest
    assert "bump" not in skill.path.read_text()


def corrects_the_skill(operator, folder):
    (folder / "deploy").mkdir(parents=True)
    (folder / "deploy/SKILL.md").write_text(DEPLOY)
    session = operator.session()
    operator.says("Ship the shop.", session)
    operator.db.tool(session, "skill_view", {"name": "deploy"}, {"success": True})
    operator.says(CORRECTION, session)
    return folder / "deploy/SKILL.md"


def test_a_correction_of_a_skill_in_use_patches_it_and_can_be_undone(world, operator):
    path = corrects_the_skill(operator, operator.home / "skills")
    operator.digest()

    world.reply("remember")
    added = "\n## Corrections\n\n- Always run the migrations before the deploy script.\n"
    assert (path.read_text(), operator.entries("memory")) == (DEPLOY + added, [])
    world.reply("undo")
    assert path.read_text() == DEPLOY


PROTECTIONS = {
    ".bundled_manifest": "deploy:abc\n",
    ".usage.json": json.dumps({"deploy": {"pinned": True}}),
    ".hub/lock.json": json.dumps({"installed": {"deploy": {}}}),
}


def protect(operator, record):
    path = operator.home / "skills" / record
    path.parent.mkdir(exist_ok=True)
    path.write_text(PROTECTIONS[record])


@pytest.mark.parametrize("record", [*PROTECTIONS, "external"])
def test_a_protected_skill_is_never_changed(world, operator, record):
    path = corrects_the_skill(operator, operator.home / ("skills" if "." in record else "shared"))
    operator.hermes_config("skills: {external_dirs: [shared]}")
    if record in PROTECTIONS:
        protect(operator, record)
    operator.says(STEPS.replace("release", "deploy"))

    entry, skill = operator.digest()
    world.reply("remember")

    assert (entry.change.store.name, skill.change.fields["name"]) == ("memory", "deploy-2")
    assert (world.states(), path.read_text()) == (["committed"] * 2, DEPLOY)


def test_a_skill_that_was_pinned_after_the_proposal_is_left_alone(world, operator):
    path = corrects_the_skill(operator, operator.home / "skills")
    operator.digest()
    protect(operator, ".usage.json")

    answer, _ = world.reply("remember")

    assert "pinned" in answer.text and path.read_text() == DEPLOY
    assert [p.change.store.name for p in world.proposals("pending")] == ["memory"]
