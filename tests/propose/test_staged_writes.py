"""The writes that Hermes's gates hold back become proposals."""

import pytest

from support import fleets
from support.world import PROFESSOR

DAY = 86400
STEPS = "1. Build.\n2. Test.\n3. Tag.\n4. Upload."


@pytest.fixture
def home(world):
    world.configure(profiles="all", lessons={"enabled": False})
    return fleets.configure(world.home.root / "profiles" / "critic")


def add(home, content, **more):
    return fleets.stage(home, action="add", target="memory", content=content, **more)


def test_a_staged_memory_is_written_once_on_approval_and_can_be_undone(world, home):
    pending = add(home, "Figures are saved as PDF.", origin="background_review")
    world.run_once()
    world.run_once()
    (report,) = world.chat.posted
    assert report.chat_id == PROFESSOR and "background review" in report.text
    assert (fleets.remembered(home), pending.exists()) == ([], True)

    (receipt,) = world.reply("remember")
    assert (fleets.remembered(home), pending.exists()) == (["Figures are saved as PDF."], False)
    assert [entry.record.draft.provenance.kind for entry in world.ledger()] == ["staged"]

    world.reply("undo", receipt)
    world.run_once()
    assert (fleets.remembered(home), world.states()) == ([], ["undone"])


def test_a_batch_replaces_removes_and_adds_as_hermes_would(world, home):
    fleets.remember(home, "Writes in Korean.", "Likes long answers.", file="USER.md")
    steps = [
        {"action": "replace", "old_text": "Korean", "content": "Writes in English."},
        {"action": "remove", "old_text": "long answers"},
        {"action": "add", "content": "Lives in Seoul."},
    ]
    fleets.stage(home, action="batch", target="user", operations=steps)
    world.run_once()
    assert all(words in world.chat.last.text for words in ("in Korean", "long answers", "Seoul"))

    world.reply("remember")

    assert fleets.remembered(home, "USER.md") == ["Writes in English.", "Lives in Seoul."]


def test_a_skill_and_the_patches_that_build_on_it_are_shown_as_diffs_and_applied(world, home):
    text = fleets.skill_text("release", "Cuts a release.", STEPS)
    fleets.stage(home, "skills", action="create", name="release", content=text, category="ops")
    patch = {"action": "patch", "name": "release"}
    fleets.stage(home, "skills", **patch, old_string="3. Tag.", new_string="3. Sign the tag.")
    notes = {"file_path": "references/keys.md", "file_content": "Keys are in the safe."}
    fleets.stage(home, "skills", action="write_file", name="release", **notes)
    world.run_once()
    assert "-3. Tag.\n   +3. Sign the tag." in world.chat.last.text

    world.reply("remember")

    folder = home / "skills" / "ops" / "release"
    assert (folder / "SKILL.md").read_text() == text.replace("3. Tag.", "3. Sign the tag.")
    assert (folder / "references" / "keys.md").read_text() == "Keys are in the safe.\n"
    assert list((home / "pending").rglob("*.json")) == []


def test_a_staged_deletion_archives_the_skill(world, home):
    path = fleets.skill(home, "release")
    fleets.stage(home, "skills", action="delete", name="release")
    world.run_once()

    world.reply("forget")

    assert not path.exists() and (home / "skills/.archive/release/SKILL.md").exists()


@pytest.mark.parametrize("noticed", [True, False])
@pytest.mark.parametrize("approved_there", [True, False])
def test_a_write_settled_in_hermes_meanwhile_is_not_applied_again(
    world, home, noticed, approved_there
):
    pending = add(home, "Figures are saved as PDF.")
    world.run_once()
    report, kept = world.chat.last, ["Figures are saved as PDF."] * approved_there
    fleets.remember(home, *kept)
    pending.unlink()
    if noticed:
        world.run_once()

    world.reply("remember", report)
    world.run_once()

    assert (fleets.remembered(home), world.ledger()) == (kept, [])
    assert world.states() == ["superseded"]


def test_a_rejected_write_is_discarded_and_so_is_its_repeat(world, home):
    first = add(home, "Figures are saved as PNG.")
    world.run_once()
    world.reply("reject")
    again = add(home, "Figures are saved as PNG.")
    world.run_once()

    assert (first.exists(), again.exists(), world.states()) == (False, False, ["rejected"])


def test_a_staged_write_that_contradicts_the_file_is_shown_as_a_change(world, home):
    fleets.remember(home, "The lab seminar is held on Tuesday in room 301.")
    add(home, "The lab seminar is held on Thursday in room 301.")
    world.run_once()

    assert "Tuesday in room 301.\n   → The lab seminar" in world.chat.last.text
    world.reply("remember")

    assert fleets.remembered(home) == ["The lab seminar is held on Thursday in room 301."]


def test_a_write_to_a_full_file_shows_what_would_make_room(world, home):
    fleets.configure(home, memory={"memory_char_limit": 60})
    fleets.remember(home, "Plots are surveyed at dawn.", "The van is booked weekly.")
    add(home, "Figures are saved as PDF.")
    world.run_once()
    assert "Plots are surveyed at dawn." in world.chat.last.text

    world.reply("remember")

    assert sorted(fleets.remembered(home)) == [
        "Figures are saved as PDF.",
        "The van is booked weekly.",
    ]
    assert world.kept() == ["Plots are surveyed at dawn."]


@pytest.mark.parametrize(
    ("subsystem", "payload", "cause"),
    [
        ("memory", {"action": "remove", "old_text": "absent"}, "no entry matches"),
        ("memory", {"action": "add", "content": 7}, "has no `content`"),
        ("memory", {"action": "add", "target": "../x", "content": "A."}, "not a memory store"),
        ("memory", {"action": "add", "content": "One.\n§\nTwo."}, "holds only `§`"),
        ("skills", {"action": "create", "name": "a", "content": "Bare."}, "would not load"),
        ("skills", {"action": "delete", "name": "absent"}, "no longer exists"),
        ("skills", {"action": "delete", "name": "kept"}, "pinned"),
    ],
)
def test_a_write_that_cannot_apply_is_told_once_and_holds_up_no_other(
    world, home, subsystem, payload, cause
):
    fleets.skill(home, "kept")
    fleets.record_use(home, "kept", pinned=True)
    pending = fleets.stage(home, subsystem, **payload)
    world.run_once()
    add(home, "Figures are saved as PDF.")
    world.run_once()

    (told,) = world.chat.texts(cause)
    assert f"/{subsystem} reject {pending.stem}" in told and pending.exists()
    assert [proposal.text for proposal in world.proposals()] == ["Figures are saved as PDF."]


def test_a_skill_file_is_never_written_outside_its_skill(world, home):
    fleets.skill(home, "release")
    file = {"file_path": "references/../../../notes.md", "file_content": "A note."}
    fleets.stage(home, "skills", action="write_file", name="release", **file)
    world.run_once()

    world.reply("remember")

    assert (list(world.home.root.rglob("notes.md")), world.ledger()) == ([], [])


def test_a_backlog_gets_one_short_reminder_and_silence_approves_nothing(world, home):
    """hermes#105770"""
    fleets.remember(home, "The van is booked weekly.", "Use metres.")
    fleets.stage(home, action="replace", old_text="van", content="The van is booked daily.")
    for number in range(29):
        add(home, f"Plot {number} is named {number**3:x}.")
    world.run_once()
    assert world.states() == ["pending"] * 30
    fleets.remember(home, "Use metres.")
    sent = len(world.chat.posted)

    for days in (14, 1, 1):
        world.clock.now += days * DAY
        world.run_once()

    stale, reminder = (posted.text for posted in world.chat.posted[sent:])
    assert "no longer apply: 1" in stale and "no entry matches" in stale
    assert "29 proposals, the oldest for 14 days" in reminder and len(reminder) < 400
    assert (fleets.remembered(home), world.ledger()) == (["Use metres."], [])


@pytest.mark.parametrize("serves_a_group", [True, False])
def test_a_write_says_so_if_other_people_will_read_it(world, home, serves_a_group):
    if serves_a_group:
        (home / ".env").write_text("TELEGRAM_GROUP_ALLOWED_CHATS=-1001000000002")
    add(home, "Has dialysis on Tuesdays.")
    text = fleets.skill_text("release", "Cuts a release.", STEPS)
    fleets.stage(home, "skills", action="create", name="release", content=text)

    world.run_once()

    (report,) = world.chat.posted
    assert report.text.count("Every chat of this profile will read it") == 2 * serves_a_group


def test_a_batch_of_skill_steps_is_one_proposal(world, home):
    path = fleets.skill(home, "release", "Cuts a release.", STEPS)
    rewritten = fleets.skill_text("release", "Cuts a release.", "1. Build.\n2. Ship.")
    steps = [
        {"action": "patch", "name": "release", "content": rewritten},
        {"action": "patch", "name": "release", "old_string": "Ship.", "new_string": "Sign."},
        {"action": "create", "name": "triage", "content": fleets.skill_text("triage")},
        {"action": "write_file", "name": "triage", "file_path": "references/a.md"},
    ]
    steps[-1]["file_content"] = "Oldest first."
    fleets.stage(home, "skills", action="batch", operations=steps)
    world.run_once()
    assert all(words in world.chat.last.text for words in ("2. Sign.", "triage", "Oldest first."))

    world.reply("remember")

    assert path.read_text() == rewritten.replace("Ship.", "Sign.")
    assert (home / "skills/triage/references/a.md").read_text() == "Oldest first.\n"
    assert (world.states(), list((home / "pending").rglob("*.json"))) == (["committed"], [])


@pytest.mark.parametrize("is_later", [False, True])
def test_a_patch_that_was_staged_twice_lands_once(world, home, is_later):
    path = fleets.skill(home, "release", "Cuts a release.", STEPS)
    patch = {"name": "release", "old_string": "2. Test.", "new_string": "2. Test.\n2b. Lint."}
    for _ in range(1 if is_later else 2):
        fleets.stage(home, "skills", action="patch", **patch)
    world.run_once()
    world.reply("remember")
    if is_later:
        fleets.stage(home, "skills", action="patch", **patch)
    world.run_once()

    assert (path.read_text().count("Lint."), world.states()) == (1, ["committed"])


def test_a_skill_written_from_pruned_text_is_not_offered(world, home):
    fleets.skill(home, "release", "Cuts a release.", STEPS)
    cut = fleets.skill_text("release", "Cuts a release.", "[SKILL_PRUNED: load it again]")
    fleets.stage(home, "skills", action="patch", name="release", content=cut)
    world.run_once()

    assert world.states() == [] and "cut short" in world.chat.last.text


def test_a_memory_step_changes_only_the_entry_that_it_pins(world, home):
    fleets.remember(home, "Staging runs on port 8080.", "Backups run at night.", "Uses vim.")
    gone = {"old_text": "Staging", "matched_entry": "Staging is rebuilt on Mondays."}
    fleets.stage(home, action="remove", target="memory", **gone)
    pinned = {"old_text": "run", "matched_entry": "Backups run at night."}
    fleets.stage(home, action="replace", target="memory", new_text="Backups run at noon.", **pinned)
    world.run_once()

    world.reply("remember", next(m for m in world.chat.posted if "noon" in m.text))

    kept = ["Staging runs on port 8080.", "Backups run at noon.", "Uses vim."]
    assert (fleets.remembered(home), world.states()) == (kept, ["committed"])
