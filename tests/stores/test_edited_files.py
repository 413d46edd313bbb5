"""What people and their tools do to a memory's file. The approved words decide."""

import re
import unicodedata

import pytest
import yaml

from hegi_memory.hermes.turn import Turn
from hegi_memory.recall.library import Library
from support.world import GROUP, PROFESSOR

CLAIM = "Releases go out on Tuesdays, and 공지 goes to #general."
OTHER = CLAIM.replace("Tuesdays", "Fridays")


def rewriting(change):
    return lambda file: file.write_bytes(change(file.read_text("utf-8")).encode())


def replacing(old, new):
    return rewriting(lambda text: new.join(text.rsplit(old, 1)))


def moving(place, then=lambda file: None):
    def move(file):
        new = file.parents[3] / place.format(name=file.name)
        new.parent.mkdir(parents=True, exist_ok=True)
        then(file.rename(new))

    return move


def as_obsidian(text):
    _, front, body = text.split("---\n", 2)
    return f"---\n{yaml.safe_dump(yaml.safe_load(front) | {'tags': ['lab']})}---\n{body}"


def claim_as(new):
    return rewriting(lambda text: text.replace(f"\n{CLAIM}\n", f"\n{new}\n"))


HARMLESS = {
    "properties": rewriting(as_obsidian),
    "tag": claim_as(f"{CLAIM} #lab/releases"),
    "tag above": rewriting(lambda text: text.replace("---\n# ", "---\n#lab\n# ")),
    "marks": claim_as(CLAIM.replace("Releases", "[[Releases]]").replace("on ", "**on** ")),
    "alias": claim_as(CLAIM.replace("Releases", "[[Plans/2026|Releases]]").replace("go ", "*go* ")),
    "spaces": claim_as(CLAIM.replace(", ", ",  \n") + " ^a1b2c3 "),
    "last newline": rewriting(str.rstrip),
    "windows and mac": rewriting(
        lambda text: "\ufeff" + unicodedata.normalize("NFD", text).replace("\n", "\r\n")
    ),
    "no marker": replacing("<!-- end of claim -->", ""),
    "renamed": moving("04 stm/lab/2026-03/Release day.md", claim_as(f"{CLAIM} #lab")),
    "moved": moving(
        "04 stm/{name}", rewriting(lambda text: re.sub(r"\[\[.*/(.*)\.md", r"[[\1", text))
    ),
    "promoted": moving("03 mtm/lab/Release day.md"),
    "own folder": moving("Notes/day.md", rewriting(lambda text: text.split("---\n")[2])),
}


def in_a_turn(world, chat=GROUP):
    library = Library(world.home)
    place = f"group:{chat}" if chat.startswith("-") else f"private:{chat}"
    turn = Turn(profile=world.home.root, places=(place,), text="")
    with library.visit(turn, library.settings()) as visit:
        found = visit.search("When do releases go out?", lambda hit: True)
    return [(item.memory.text, item.approved_by) for item in found]


def assert_approved(world, text=CLAIM):
    assert in_a_turn(world) == [(text, PROFESSOR)]
    assert world.hegi("audit", "--json").json == {"ok": True, "memories": 1, "problems": []}
    assert world.kept() == [text]
    assert in_a_turn(world) == [(text, PROFESSOR)]


@pytest.mark.parametrize("how", HARMLESS)
def test_a_file_with_the_approved_words_is_recalled_and_can_be_changed(world, how):
    memory = world.remember(CLAIM)
    receipt = world.chat.last

    HARMLESS[how](world.home.forest / memory.path)

    assert_approved(world)
    for text, answer in [(CLAIM, "merge"), (OTHER, "replace")]:
        world.propose(text)
        assert "✓" in world.reply(answer)[0].text
        assert_approved(world, text)
        assert "✓" in world.reply("undo")[0].text
        assert_approved(world)
    assert "✓" in world.reply("undo", receipt)[0].text
    assert world.kept() == in_a_turn(world) == []
    assert not world.chat.texts("outside HEGI")


@pytest.mark.parametrize("how", ["properties", "renamed"])
@pytest.mark.parametrize(("text", "answer"), [(CLAIM, "merge"), (OTHER, "replace")])
def test_a_change_can_be_undone_after_its_file_was_touched(world, how, text, answer):
    world.remember(CLAIM)
    world.propose(text)
    world.reply(answer)
    HARMLESS[how](world.home.forest / world.memories()[0].path)

    assert "✓" in world.reply("undo")[0].text

    assert_approved(world)
    assert "Merged" not in (world.home.forest / world.memories()[0].path).read_text("utf-8")


@pytest.mark.parametrize(
    "change",
    [
        claim_as(OTHER),
        claim_as(CLAIM.replace("#general", "#random")),
        claim_as(CLAIM.replace("Tuesdays", "[[Tuesdays|Fridays]]")),
        claim_as(f"~~{CLAIM}~~"),
        claim_as(f"{CLAIM}\n\nNot any more."),
        moving("Notes/day.md", claim_as(OTHER)),
    ],
)
def test_other_words_are_not_recalled_and_the_approver_hears(world, change):
    change(world.home.forest / world.remember(CLAIM).path)

    assert in_a_turn(world) == []
    world.run_once()

    assert in_a_turn(world) == []
    assert len(world.chat.texts("edited since it was approved")) == 1


def test_no_edit_widens_a_memory(world):
    file = world.home.forest / world.remember(CLAIM, chat=PROFESSOR).path
    widen = replacing(f'audience: "private:{PROFESSOR}"', f'audience: "group:{GROUP}"')

    moving("04 stm/lab/2026-03/ours.md", widen)(file)
    world.run_once()

    assert in_a_turn(world) == []
    assert in_a_turn(world, PROFESSOR) == [(CLAIM, PROFESSOR)]


def test_an_altered_copy_of_the_same_name_does_not_displace_the_memory(world):
    file = world.home.forest / world.remember(CLAIM).path
    (file.parents[1] / file.name).write_text(
        file.read_text("utf-8").replace("Tues", "Fri"), "utf-8"
    )

    assert world.kept() == [OTHER, CLAIM]
    assert in_a_turn(world) == [(CLAIM, PROFESSOR)]
