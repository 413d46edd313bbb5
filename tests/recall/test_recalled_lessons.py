import json

import pytest

from hegi_memory.model import audience
from hegi_memory.model.memory import Change, StoreRef
from hegi_memory.model.proposals import Candidate
from hegi_memory.records import problems
from hegi_memory.stores.profile import bank
from support.agent import Agent, ids_in
from support.gateway import Hermes
from support.model_server import ToolCall
from support.world import GROUP, PROFESSOR, STUDENT

LESSON = "Pass --retry 3 to curl, since the mirror resets connections."
TRACEBACK = "Traceback (most recent call last):\nModuleNotFoundError: No module named 'yaml'"
FIX = "pip install pyyaml"


def learn(world, text, store="memory", seen_by=audience.EVERYONE, **fields):
    profile = world.rt.address(world.home.root)
    ref = world.rt.forest if store == "forest" else StoreRef(store, profile)
    fields = {"profile": profile, **fields}
    change = Change(ref, "add", text, "Lesson", "2026-03-06", audience=seen_by, fields=fields)
    world.propose(Candidate("correction", change, gated=False), chat=PROFESSOR)
    world.reply("remember")


def cron(world, prompt="Fetch the feeds.", deliver="local", to=None, job="a1b2", others=(), **more):
    """`to` is the first destination, as Hermes resolves it."""
    jobs = {"jobs": [{"id": job, "prompt": prompt, "deliver": deliver, **more}, *others]}
    (world.home.root / "cron").mkdir(exist_ok=True)
    (world.home.root / "cron/jobs.json").write_text(json.dumps(jobs), encoding="utf-8-sig")
    platform, _, chat = (to or "").partition(":")
    first = {
        "HERMES_CRON_AUTO_DELIVER_PLATFORM": platform,
        "HERMES_CRON_AUTO_DELIVER_CHAT_ID": chat,
    }
    agent = Agent(world.home, "", "cron", f"cron_{job}_20260306_090000", **first)
    return agent.ask(f"[IMPORTANT: You are running as a scheduled cron job.]\n\n{prompt}")


@pytest.mark.parametrize("store", ["memory", "forest"])
def test_a_cron_job_gets_its_own_lessons_whatever_its_prompt_says(world, store):
    learn(world, LESSON, store, cron_job="a1b2")

    assert f"(2026-03-06, approved) {LESSON}" in cron(world)
    assert LESSON in cron(world, deliver="discord", to="discord:12345")
    assert cron(world, job="c3d4") == ""
    world.reply("undo")
    assert cron(world) == ""


def test_a_cron_job_gets_the_approved_entries_that_bear_on_it_and_a_chat_does_not(world):
    learn(world, "Feeds are fetched through the campus proxy.")
    learn(world, "Write summaries in Korean.", "user")
    with (world.home.root / "memories/MEMORY.md").open("a") as file:
        file.write("\n§\nFeeds are fetched twice, says the agent.")

    block = cron(world)

    assert "campus proxy" in block and len(ids_in(block)) == 1
    assert Agent(world.home).ask("Fetch the feeds.") == ""  # Hermes loads the file itself


def test_a_cron_jobs_audience_is_everywhere_it_delivers(world):
    world.remember("The survey closes in May.")
    world.remember("Student A's survey answers are confidential.", chat=PROFESSOR)
    group, professor = f"telegram:{GROUP}", f"telegram:{PROFESSOR}"
    origin = {"platform": "telegram", "chat_id": int(GROUP)}

    def seen(deliver, to):
        block = cron(world, "Report on the survey.", deliver, to, origin=origin)
        return ["May" in block, "confidential" in block]

    assert seen("local", None) == seen(professor, professor) == [True, True]
    assert seen("origin", group) == seen("telegram", group) == [True, False]
    assert seen(f"{professor},{group}:7", professor) == [True, False]
    assert seen([professor, "origin"], professor) == [True, False]
    assert seen(f"{professor},telegram:{STUDENT}", professor) == [False, False]
    assert seen(f"{professor},slack", professor) == seen("all", professor) == [False, False]
    assert Agent(world.home, "", "cron", "cron_gone_20260306_090000").ask("survey") == ""


def test_an_entry_moved_to_the_forest_is_found_in_every_chat_of_its_own_profile(world):
    learn(world, "The plotter needs A0 paper.", "forest", moved_from="memory")
    learn(world, "The plotter is out of ink.", "forest", profile="/elsewhere")

    for platform, chat in (("telegram", STUDENT), ("discord", "5"), ("cli", "")):
        block = Agent(world.home, chat, platform).ask("How do I use the plotter?")
        assert "A0 paper" in block and "ink" not in block
    assert Agent(world.home, "", "api_server").ask("How do I use the plotter?") == ""


@pytest.fixture
def banked(world):
    case = bank.Case("2026-03-06 09:00:00", TRACEBACK.splitlines()[1], "Not installed.", FIX)
    name = "python/modulenotfounderror"
    learn(world, bank.updated("", name, "ModuleNotFoundError", [case]), "error-bank", id=name)
    return world.home.root / f"memories/error-bank/{name}.md"


def test_the_fix_is_offered_when_the_same_error_shows_up_again(world, banked):
    agent = Agent(world.home)
    assert agent.ask("Run the report script.") == ""
    assert FIX not in agent.ran("python report.py", "KeyError: 'x'")
    assert FIX not in agent.ran("cat old.log", TRACEBACK, exit_code=0)

    result = agent.ran("python report.py", TRACEBACK)

    assert json.JSONDecoder().raw_decode(result)[0]["output"] == TRACEBACK
    assert FIX in result.partition("<memory-context>")[2]
    assert FIX not in agent.ran("python report.py", TRACEBACK)
    assert FIX in Agent(world.home).ask(f"I get this:\n{TRACEBACK}")


@pytest.mark.gateway
def test_a_real_terminal_chat_gets_the_memory_the_fix_and_the_notice(world, banked):
    world.remember("The report is built on Mondays.")
    world.without_telegram()
    problems.report(world.rt, "nas", "the NAS is not mounted")
    script = world.home.root / "report.sh"
    script.write_text(f'echo "{TRACEBACK}"; exit 1')

    with Hermes(world.home.root) as hermes:
        hermes.model.script(ToolCall("terminal", {"command": f"sh {script}"}), when="Build")
        hermes.run("chat", "--quiet", "--query", "Build the report.", check=True)
        asked, failed = hermes.model.turns()

    assert "on Mondays" in asked.last and "the NAS is not mounted" in asked.last
    assert FIX in failed.last and FIX not in asked.text


def test_a_fix_that_was_edited_since_its_approval_is_not_offered(world, banked):
    banked.write_text(banked.read_text().replace(FIX, "sh unreviewed.sh"))

    assert Agent(world.home).ask(TRACEBACK) == ""


def test_a_lesson_stays_with_its_job_and_its_profile_through_an_edit_and_a_purge(world):
    world.configure(memory={"terminal_approval": True})
    learn(world, LESSON, "forest", cron_job="a1b2")
    learn(world, "The parrot is named Kea.", "forest", profile="/another/profile")
    ids = {memory.text: memory.id for memory in world.memories()}

    world.hegi("edit", ids[LESSON], "Give curl five tries.")
    world.hegi("edit", ids["The parrot is named Kea."], "Our parrot answers to Kaka.")

    for purged in ([], ids.values()):
        for name in purged:  # the old wordings, which the records of the new ones quote
            assert world.hegi("forget", name, "--purge").status == 0
        assert world.kept() == ["Give curl five tries.", "Our parrot answers to Kaka."]
        assert "five tries" in cron(world)
        assert Agent(world.home).ask("What does our parrot answer to?") == ""


@pytest.mark.parametrize(("deliver", "is_given"), [("local", True), (f"telegram:{GROUP}", False)])
def test_a_cron_job_answers_for_the_jobs_that_are_given_its_output(world, deliver, is_given):
    secret = world.remember("The safe opens with 4417.", chat=PROFESSOR).text
    chain = [
        {"id": "e5", "context_from": ["c3"], "deliver": deliver},
        {"id": "c3", "context_from": ["a1b2", "e5"]},
    ]

    assert (secret in cron(world, prompt="What opens the safe?", others=chain)) == is_given
