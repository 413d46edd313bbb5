"""What a newcomer meets: each answer says what to do next, and doing that works."""

import re
import shlex
from contextlib import closing

import pytest

from hegi_memory.config import load_config
from hegi_memory.hermes import skills
from hegi_memory.stores.forest import document
from support import homes
from support.hermes_db import GROUP, PROFESSOR, HermesDb


@pytest.fixture
def new(world):
    """A home with no bot, whose agent was once in a group."""
    new = homes.unconfigured(world)
    homes.profile(new.home.root, token=None, users="")
    with closing(HermesDb(new.home.hermes_state)) as db:
        db.hear(PROFESSOR, "Hello.")
    return new


def test_a_receipt_at_the_terminal_names_the_command_that_takes_it_back(new):
    receipt = new.hegi("remember", "The seminar is on Monday.").out
    assert len(new.hegi("recall", "seminar", "--json").json) == 1

    command = re.search(r"To reply from here: hegi (.*)", receipt)[1]

    assert new.hegi(*shlex.split(command.replace("WORDS", "undo"))).status == 0
    assert new.hegi("recall", "seminar", "--json").json == []


def test_setup_never_leaves_a_group_with_nobody_to_approve(new):
    asked = new.hegi("setup", "--apply", "--group", "all")

    assert (asked.status, new.home.config.exists()) == (2, False)
    assert "--professor-user-id (or choose --no-telegram)" in asked.err

    done = new.hegi("setup", "--apply", "--group", "all", "--no-telegram")

    config = load_config(new.home)
    assert (list(config.conversations.by_chat), config.terminal_may_approve) == ([GROUP], True)
    assert "minutes arrive in `hegi review`" in done.out
    assert "after 10 minutes of silence" in new.hegi("meetings").out


def test_with_no_group_no_meeting_is_promised(new):
    assert "No group is set up; `hegi setup`" in new.hegi("meetings").out


@pytest.mark.parametrize(
    ("files", "advice"),
    [
        (["hegi/state.db"], "Give a Hermes home that has had a conversation"),
        (["config.yaml", "kanban.db"], "Give a Hermes home that has had a conversation"),
        (["export_results.html", "chats/chat_01/messages.html"], "with the format JSON"),
        (["ChatExport_2026-03-04/messages.html"], "with the format JSON"),
    ],
)
def test_a_folder_with_nothing_to_try_gets_advice_that_fits_it(world, tmp_path, files, advice):
    for name in files:
        (path := tmp_path / "given" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text("")

    done = world.hegi("try", tmp_path / "given")

    assert done.status == 2 and advice in done.err


def test_a_trial_takes_its_approver_by_name_and_lists_the_ids(world):
    unknown = world.hegi("try", "--professor-user-id", "Dana")
    named = world.hegi("try", "--professor-user-id", "student", "--reply", "reject", "--json")

    assert unknown.status == 2 and "Professor (1001), Student (1002)" in unknown.err
    assert named.json["professor"] == "1002"


def test_no_break_spaces_in_a_pasted_skill_are_named_with_their_line():
    pasted = "---\nname: deploy\ndescription:\xa0Ship it\nversion: 1\n---\nBuild it.\n"

    with pytest.raises(ValueError, match=r"line [34]: .*no-break"):
        skills.parse(pasted)


def test_a_no_break_space_does_not_make_a_title_part_of_the_memory():
    memory = document.parse("04 stm/general/a.md", "#\xa0Figures\n\nSave them as PDF.\n")

    assert (memory.title, memory.text) == ("Figures", "Save them as PDF.")
