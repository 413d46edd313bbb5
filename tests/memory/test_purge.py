"""`hegi forget --purge`: after it, no byte that HEGI keeps holds the text."""

import json
import re
import shutil
import sqlite3
import subprocess
import time
from contextlib import closing
from dataclasses import replace

import pytest

from hegi_memory.cli.invocation import Invocation
from hegi_memory.memory import listing
from hegi_memory.memory import saved_homes as sealed
from hegi_memory.memory.backup import copy_database
from hegi_memory.memory.purge.eraser import Eraser
from support import crash, fleets, hermes_db
from support.agent import Agent
from support.bot_api import BotApi
from support.forests import Forest
from support.sessions import Operator
from support.world import GROUP, PROFESSOR

TEXT = 'Xanthippe sees the "quokka" clinic & its 상담사 on Mondays.'
WORDS = ("xanthipp", "quokka", "상담사")
TASK = "TODO: Sam will Port the loader to Python by Friday."
OTHER = "The seminar is on Tuesday."


@pytest.fixture
def home(world):
    world.configure(lessons={"enabled": False}, memory={"terminal_approval": True})
    return world.home.root


def holders(*roots, words=WORDS):
    """The files with any of the words, as they are or as JSON escapes them."""
    forms = {form.encode() for word in words for form in (word, json.dumps(word)[1:-1])}
    files = (path for root in roots for path in root.rglob("*") if path.is_file())
    return sorted(str(p) for p in files if any(map(p.read_bytes().lower().__contains__, forms)))


def purge(world, name):
    result = world.hegi("forget", name, "--purge", "--json")
    assert result.status == 0, result.out + result.err
    assert result.json["purged"]
    return result.json["unreachable"]


def id_of(world, words):
    return next(i["id"] for i in world.hegi("journey", "--json").json if words in i["text"])


def assert_sound(world, home, *kept):
    world.stop()
    assert holders(home) == []
    assert world.hegi("audit", "--json").json["problems"] == []
    assert world.kept() == sorted(kept)


def test_a_decision_goes_from_the_meeting_the_archive_the_nas_and_every_backup(
    world, home, tmp_path
):
    nas, source = tmp_path / "nas", tmp_path / "analyst.db"
    nas.mkdir()
    world.configure(agents=[{"name": "analyst", "db_path": source}], archive={"nas_root": nas})
    with closing(hermes_db.HermesDb(source, at=time.time() - 3600)) as db:
        db.ask(hermes_db.PROFESSOR, "What is left to settle?")
        db.answer("Two points are still open.")
        db.hear(hermes_db.PROFESSOR, f"Decision: {OTHER}")
        db.hear(hermes_db.PROFESSOR, f"Decision: {TEXT}")
    world.run_once()
    world.reply("remember")
    for command in ("backup", "backup", "view"):
        assert world.hegi(command).status == 0
    backups = sorted(world.home.backups.glob("full-*"))
    assert all(map(holders, (*backups, nas, world.home.archive, world.home.indexes)))

    left = "\n".join(purge(world, id_of(world, "quokka")))

    assert holders(nas) == [] and holders(nas, words=["seminar"])
    assert_sound(world, home, OTHER)
    assert f"Telegram chat {GROUP}" in left and str(source) in left
    for backup in ([], ["--backup", backups[0].name]):
        result = world.hegi("restore", *backup, "--apply")
        assert result.status == 0, result.err
        assert_sound(world, home, OTHER)
    assert OTHER in world.hegi("recall", "seminar").out


def meet(world, tmp_path, *said):
    """A meeting whose decisions are all kept, with a NAS copy and a backup."""
    nas, source = tmp_path / "nas", tmp_path / "analyst.db"
    nas.mkdir()
    (nas / "theirs.txt").write_text("Python")
    world.configure(agents=[{"name": "analyst", "db_path": source}], archive={"nas_root": nas})
    with closing(hermes_db.HermesDb(source, at=time.time() - 3600)) as db:
        db.ask(hermes_db.PROFESSOR, "What is left to settle?")
        db.answer("Two points are still open.")
        for text in said:
            db.hear(hermes_db.PROFESSOR, text)
    world.run_once()
    world.reply("remember")
    assert world.hegi("backup").status == 0
    return nas


def everything(*roots):
    """Each row and each file."""
    found = set()
    for path in (path for root in roots for path in root.rglob("*") if path.is_file()):
        if path.name == "state.db":
            with closing(sqlite3.connect(path)) as db:
                found |= {(path, row) for row in db.iterdump()}
        elif path.suffix in (".md", ".json", ".txt", ".bak"):
            found.add((path, path.read_text()))
    return found


def tasks(world):
    return [item["title"] for item in world.hegi("actions", "--json").json]


@pytest.mark.parametrize("word", ["Python", "loader", "loader to"])
def test_a_short_entry_goes_and_nothing_that_only_mentions_it_changes(world, home, tmp_path, word):
    nas = meet(world, tmp_path, TASK, "Decision: We pin the loader to Python 3.12.")
    fleets.remember(home, word, "Keep the loader to Python scripts.")
    world.hegi("edit", id_of(world, "scripts"), "Keep the loader to Python modules.")
    name = next(i["id"] for i in world.hegi("journey", "--json").json if i["text"] == word)
    before = {one for one in everything(home, nas) if word in one[1]}
    # The edit's card showed it as the nearest memory, which is a copy and no mention.
    before = {one for one in before if not re.search(r'Nearest memory|"nearest": ?\[\{', one[1])}

    result = world.hegi("forget", name, "--purge", "--json")

    changed = {path for path, _ in before - everything(home, nas)}
    (snapshot,) = changed - {home / "memories" / "MEMORY.md"}
    assert snapshot.read_text().split("\n§\n") == ["[purged]", "Keep the loader to Python scripts."]
    marred = [
        text for _, text in everything(home) if re.search(r"(Port|pin|Keep)[\w ]*\[purged", text)
    ]
    assert marred == []
    kinds = {one["notes"][0].partition(".")[0] for one in result.json["related"]}
    assert kinds == {"Memory", "Task", "Line of the minutes", "Collected message"}
    assert result.err.index("Port the loader") < result.err.index("✓")


def test_a_short_decision_goes_from_its_own_minutes_and_the_task_there_stays(world, home, tmp_path):
    nas = meet(
        world, tmp_path, "Decision: Use Python.", "TODO: Sam will use Python for the loader."
    )
    (task,) = tasks(world)

    purge(world, world.memories()[0].id)

    assert tasks(world) == [task] and holders(nas, words=[task.lower()])
    left = [text for _, text in everything(home, nas) if re.search(r"(?i)use python(?! for)", text)]
    assert left == []
    assert not [text for _, text in everything(home, nas) if "[purged] for" in text]


@pytest.mark.parametrize("choice", ["none", "the task", "all"])
def test_the_approver_chooses_by_number_and_a_plain_reply_chooses_none(
    world, home, tmp_path, choice
):
    nas = meet(world, tmp_path, TASK, "Decision: We pin the loader to Python 3.12.")
    world.configure(memory={"terminal_approval": False})
    fleets.remember(home, "Python")
    name = next(i["id"] for i in world.hegi("journey", "--json").json if i["text"] == "Python")
    printed = world.hegi("forget", name, "--purge", "--json")
    world.drain()
    listed, (task,) = world.proposals("pending"), tasks(world)
    assert task in world.chat.last.text and "loader" not in printed.out + printed.err
    numbers = {
        "none": [],
        "the task": [1, *(p.number for p in listed if p.candidate.notes[0].startswith("Task"))],
        "all": [p.number for p in listed],
    }[choice]
    backups = len(list(world.home.backups.glob("full-*")))

    world.reply(" ".join(["forget", *map(str, numbers)]))

    assert fleets.remembered(home) == []
    assert tasks(world) == ([task] if choice == "none" else [])
    assert len(world.kept()) == (choice != "all")
    assert len(list(world.home.backups.glob("full-*"))) == backups + 1
    assert world.hegi("audit", "--json").json["problems"] == []
    if choice == "all":
        assert holders(home, nas, words=["the loader"]) == []


def test_a_task_from_the_same_message_is_listed_and_stays(world, home, tmp_path):
    meet(world, tmp_path, f"Decision: {OTHER}", f"Decision: {TEXT}\n{TASK}")
    (task,) = tasks(world)

    related = world.hegi("forget", id_of(world, "quokka"), "--purge", "--json").json["related"]

    assert tasks(world) == [task] and task in [one["text"] for one in related]
    assert holders(home) == []


def test_the_list_counts_what_the_approver_may_not_see_and_does_not_show_it(world, home):
    world.configure(memory={"terminal_approval": False})
    world.propose(world.decision("Ada dislikes Python.", audience="private:42"))
    fleets.remember(home, "Python")

    world.hegi("forget", id_of(world, "Python"), "--purge")
    world.drain()

    assert "Ada" not in world.chat.last.text and "cannot be shown" in world.chat.last.text


def test_the_terminal_is_asked_first_and_a_wrong_number_changes_nothing(world, home, monkeypatch):
    monkeypatch.setattr(Invocation, "interactive", True)
    fleets.remember(home, "Python", "Python is slow.", "Python is fun.")
    name = id_of(world, "Python")

    assert world.hegi("forget", name, "--purge", typed="9\n").status == 2
    assert len(fleets.remembered(home)) == 3
    assert world.hegi("forget", name, "--purge", typed="3\n").status == 0
    assert fleets.remembered(home) == ["Python is slow."]


def test_many_messages_share_one_number(world, home, tmp_path):
    meet(world, tmp_path, f"Decision: {OTHER}", *(f"Quokka {n}, I see." for n in range(12)))
    fleets.remember(home, "quokka")

    related = world.hegi("forget", id_of(world, "quokka"), "--purge", "--json").json["related"]
    assert "12 in all" in related[-1]["notes"][0]
    world.hegi("reply", related[0]["report"], "remember", *(one["number"] for one in related))

    assert_sound(world, home, OTHER)


def test_it_stays_gone_when_the_state_is_lost_and_restored(world, home):
    world.remember(OTHER)
    memory = world.remember(TEXT)
    purge(world, memory.id)
    shutil.rmtree(world.home.forest)
    world.home.state.unlink()

    assert world.hegi("restore", "--apply").status == 0

    assert_sound(world, home, OTHER)


def test_it_waits_for_the_approver_and_is_gone_while_the_worker_still_runs(world, home):
    world.configure(memory={"terminal_approval": False})
    memory = world.remember(TEXT)
    world.hegi("forget", memory.id, "--purge")
    assert world.kept() == [TEXT] and "cannot be undone" in world.chat.last.text
    world.clock.now += 600

    *_, receipt = world.reply("forget")

    assert "cannot reach" in receipt.text
    # Another process reads, since closing a live database's file here would drop our locks.
    found = subprocess.run(["grep", "-rliE", "|".join(WORDS), home], capture_output=True, text=True)
    assert (found.stdout, found.returncode) == ("", 1)


def test_earlier_wordings_go_too_and_an_archived_memory_can_be_purged(world, home):
    memory = world.remember(TEXT)
    world.hegi("edit", memory.id, "Xanthippe has an appointment each week.")
    name = id_of(world, "appointment")
    world.hegi("forget", name)

    purge(world, name)

    assert_sound(world, home)
    assert world.hegi("journey", "--json").json == []
    assert world.hegi("undo", name).status == 1


@pytest.mark.parametrize("where", ["file", "forest", "archive"])
def test_an_agents_entry_goes_from_its_file_and_the_snapshots(world, home, where):
    critic = home / "profiles" / "critic"
    stale = f"{TEXT} See /srv/gone/notes."
    fleets.remember(critic, "Use metres.", stale)
    name = id_of(world, "quokka")
    if where == "archive":
        world.hegi("forget", name)
    elif where == "forest":
        (proposal,) = world.hegi("upkeep", "critic", "--execute", "--json").json
        world.hegi("reply", proposal["report"], "remember")
        name = world.memories()[0].id

    purge(world, name)

    assert_sound(world, home)
    assert fleets.remembered(critic) == ["Use metres."]


def test_a_lesson_and_a_fixed_error_go_with_their_sightings_and_checkpoints(world, home):
    world.configure(lessons={"enabled": True})
    operator = Operator(world)
    with closing(operator.db):
        operator.teaches("Never mention the quokka clinic in reports.")
        operator.fixes(new="row.get('xanthippe')")
        operator.digest()
        world.reply("remember")
    for command in (["checkpoint", "--session", "cli-1"], ["fts-index"]):
        assert world.hegi(*command).status == 0
    assert len(holders(home / "context")) == 2

    for word in ("quokka", "xanthippe"):
        purge(world, id_of(world, word))

    assert holders(home) == [str(world.home.hermes_state)]


@pytest.mark.parametrize("store", ["forest-cli", "mcp"])
def test_from_an_external_forest_it_is_deleted_by_hand_and_then_purged(
    world, home, tmp_path, store
):
    forest = Forest(tmp_path / "theirs")
    forest.serve(world, store)
    memory = world.remember(TEXT)

    refused = world.hegi("forget", memory.id, "--purge")
    assert refused.status == 2 and "delete it there" in refused.err
    (leaf,) = forest.root.rglob("04 stm/*/*/*.md")
    leaf.unlink()

    assert f"the history and backups of the {store} store" in purge(world, memory.id)
    assert holders(home) == []


def test_a_secret_goes_though_reports_only_showed_it_masked(world, home):
    key = "sk-proj-" + "Ab3dEf6hIj" * 4
    fleets.remember(home, f"The quokka key is {key} for Xanthippe.", "Use metres.")

    purge(world, id_of(world, "quokka"))

    assert holders(home, words=(*WORDS, key.lower())) == []


@pytest.mark.parametrize("archived", [False, True])
def test_a_skill_goes_with_its_folder_and_its_earlier_versions(world, home, archived):
    steps = f"1. Open the diary.\n2. {TEXT}\n3. Close the diary."
    path = fleets.skill(home, "diary", "Keeps the diary.", steps)
    (path.parent / "references").mkdir()
    (path.parent / "references" / "notes.md").write_text("Ask for Xanthippe.")
    world.hegi("edit", "diary", "--text", path.read_text().replace("Close", "Lock"))
    if archived:
        world.hegi("forget", "diary")

    purge(world, "diary")

    assert_sound(world, home)
    assert list((home / "skills").rglob("*.md")) == []


def test_a_waiting_proposal_that_mentions_it_is_withdrawn_only_if_chosen(world, home):
    memory = world.remember(TEXT)
    world.propose(f"{TEXT} It is confidential.", OTHER)
    report = world.chat.last

    related = world.hegi("forget", memory.id, "--purge", "--json").json["related"]
    assert f"{TEXT} It is confidential." in [p.text for p in world.proposals("pending")]
    (chosen,) = (one for one in related if "confidential" in one["text"])
    assert world.hegi("reply", chosen["report"], "remember", chosen["number"]).status == 0
    world.reply("remember", report)

    assert_sound(world, home, OTHER)


def test_another_live_copy_is_listed_and_left_for_its_own_approval(world, home):
    memory = world.remember(TEXT)
    path = fleets.remember(home, TEXT)
    pending = fleets.stage(home / "profiles" / "critic", action="add", content=TEXT)

    left = "\n".join(purge(world, memory.id))

    assert path.read_text().strip() == TEXT
    assert f"hegi forget {id_of(world, 'quokka')} --purge" in left and str(pending) in left
    purge(world, id_of(world, "quokka"))
    assert holders(home) == [str(pending)]


def test_a_memory_that_was_kept_beside_it_stays_and_is_still_recalled(world, home):
    memory = world.remember(TEXT)
    world.propose(world.decision(OTHER, targets=(memory,)))
    world.reply("remember")

    purge(world, memory.id)

    assert_sound(world, home, OTHER)
    (item,) = world.hegi("journey", "--json").json
    assert (item["origin"], item["stage"]) == ("decision", "active")
    assert OTHER in world.hegi("recall", "seminar").out
    for state in ("approved", "removed"):
        told = world.hegi("why", item["id"], "--json").json
        assert (told["state"], told["text"], told["evidence"][0]["quote"]) == (state, OTHER, OTHER)
        world.hegi("forget", item["id"])
    assert world.hegi("why", memory.id, "--json").json["state"] == "purged"


def test_what_it_replaced_stays_superseded(world, home):
    old = world.remember(OTHER)
    new = world.decision(TEXT)
    world.propose(replace(new, change=replace(new.change, op="replace", targets=(old,))))
    world.reply("remember")

    purge(world, id_of(world, "quokka"))

    told = world.hegi("why", old.id, "--json").json
    assert (told["state"], told["text"], told["replaced_by"]) == ("superseded", OTHER, None)


def test_a_memory_whose_evidence_quotes_it_is_listed(world, home):
    world.propose(replace(world.decision(OTHER), evidence=world.decision(TEXT).evidence))
    world.reply("remember")
    fleets.remember(home, TEXT)

    left = "\n".join(purge(world, id_of(world, "quokka")))

    assert f"hegi forget {id_of(world, 'seminar')} --purge" in left


def test_the_entry_that_it_contradicted_neither_keeps_it_nor_reaches_other_profiles(world, home):
    world.configure(recall={"timeout_seconds": 60})
    fleets.remember(home / "profiles" / "critic", *(f"The API port is {n}." for n in (80, 9191)))
    (proposal,) = world.hegi("upkeep", "critic", "--execute", "--json").json
    world.hegi("reply", proposal["report"], "remember")

    purge(world, id_of(world, "is 9191"))

    assert holders(home, words=["is 9191"]) == []
    assert Agent(world.home).ask("What is the API port?") == ""


def test_a_migrations_backup_is_erased_and_still_whole(world, home):
    memory = world.remember(TEXT)
    world.stop()
    folder = sealed.new_folder(world.home, "migrate")
    sealed.create(world.home, folder)
    assert holders(folder)

    purge(world, memory.id)

    assert holders(home) == [] and sealed.verify(folder)


def test_a_worker_that_is_killed_again_and_again_finishes_the_purge_once(world, home):
    with BotApi() as api:
        crash.connect(world, api)
        world.configure(memory={"terminal_approval": False})
        world.remember(OTHER)
        world.hegi("forget", world.remember(TEXT).id, "--purge")
        world.stop()
        folder = sealed.new_folder(world.home, "migrate")
        sealed.create(world.home, folder)
        world.clock.now = time.time()
        world.reply("forget", drain=False)
        for point in ("seal.before", "files.after", "rows.before", "rows.recorded", "pages.after"):
            crash.work(world, (f"purge.{point}", 1))
        crash.work(world)

    assert_sound(world, home, OTHER)
    assert sealed.verify(folder)
    assert len([text for text in api.texts() if "Purged" in text]) == 1


@pytest.mark.parametrize(
    ("given", "erased"),
    [
        ("> Ada sees\n> the **clinic**, weekly.", "> [purged]."),
        ("Title: ada sees the cli…", "Title: [purged]…"),
        ("1. Ada sees the clinic weekly, by bus.", "1. Ada sees the clinic weekly, by bus."),
        ("Ada sees the dean weekly.", "Ada sees the dean weekly."),
    ],
)
def test_a_text_is_found_however_it_was_laid_out_and_no_other_is(given, erased):
    kept = ["Ada sees the clinic weekly, by bus."]
    assert Eraser(["Ada sees the clinic weekly."], kept).erase(given) == erased


def confides(world, text):
    """In private, to a profile that serves a group too."""
    world.configure(lessons={"enabled": True})
    operator = Operator(world)
    with closing(operator.db):
        operator.db.row(operator.db.private(hermes_db.PROFESSOR), "user", text)
        operator.digest()
    return world.chat.last.text


@pytest.mark.parametrize(
    "reply", ["remember", "remember: Publish, then upload the site.", "remember shared"]
)
def test_what_sharing_would_have_written_goes_too(world, home, reply):
    steps = "first build the wombat site, then check the links, then upload it."
    card = confides(world, f"Whenever you publish the quokka atlas, {steps}")
    assert "quokka-atlas/SKILL.md" in card and "Topic: ." not in card
    world.reply(reply)
    world.hegi("backup")

    purge(world, world.hegi("journey", "--json").json[0]["id"])

    # A skill's name is its id, which the ledger keeps.
    words = ["wombat", "quokka atlas" if "shared" in reply else "quokka"]
    assert holders(world.home.data, words=words) == []


def test_an_entry_goes_from_the_card_that_offered_to_replace_it_if_shared(world, home):
    fleets.remember(home, "Always use quokka for the plots.")
    assert "In place of: Always use" in confides(world, "Never use quokka for the plots.")

    purge(world, id_of(world, "quokka"))

    assert holders(world.home.data, words=["always use quokka"]) == []


def test_an_older_state_that_is_put_back_loses_the_words_again(world, home, tmp_path):
    memory = world.remember(TEXT)
    world.remember(OTHER)
    copy_database(world.home.state, older := tmp_path / "older.db")
    purge(world, memory.id)

    copy_database(older, world.home.state)
    world.run_once()

    assert_sound(world, home, OTHER)


def test_it_goes_from_the_history_that_a_restore_set_aside(world, home):
    world.remember(OTHER)
    assert world.hegi("backup").status == 0
    memory = world.remember(TEXT)
    assert world.hegi("backup").status == 0
    newest = max(world.home.backups.glob("full-*"))
    world.stop()
    assert world.hegi("restore", "--backup", newest.name, "--apply").status == 0
    assert holders(*world.home.backups.glob("*/changes"))

    purge(world, memory.id)

    assert_sound(world, home, OTHER)


def test_the_receipt_is_in_the_reports_language(world, home):
    world.configure(language="ko")
    left = purge(world, world.remember(TEXT).id)
    assert left and all(re.search("[가-힣]", line) for line in left)


@pytest.mark.parametrize("place", [".trash/{}.md", "00 life_archive/old.md", "04 stm/{}.md.bak"])
def test_a_file_that_an_editor_put_away_goes_too(world, home, place):
    memory = world.remember(TEXT)
    away = world.home.forest / place.format(memory.id)
    away.parent.mkdir(exist_ok=True)
    (world.home.forest / memory.path).rename(away)
    assert world.hegi("backup").status == 0

    purge(world, memory.id)

    assert_sound(world, home)


def test_a_note_that_began_as_its_copy_stays_and_is_named(world, home):
    memory, note = world.remember(TEXT), world.home.forest / "Mine.md"
    note.write_text((world.home.forest / memory.path).read_text().replace("Mondays", "Fridays"))

    assert f"{note}: it began as a copy, and was edited" in purge(world, memory.id)
    assert "Fridays" in note.read_text()


@pytest.mark.parametrize("back", ["undo", "restore"])
def test_purging_a_wording_that_was_taken_back_leaves_the_one_that_stands(world, home, back):
    first = world.remember(OTHER)
    name = world.hegi("backup", "--json").json["path"]
    world.hegi("edit", first.id, TEXT)
    edited = id_of(world, "quokka")
    world.hegi(*(["undo", edited] if back == "undo" else ["restore", "--backup", name, "--apply"]))

    purge(world, edited)

    assert_sound(world, home, OTHER)
    assert OTHER in world.hegi("recall", "seminar").out
    for backup in ([], ["--backup", name]):
        assert world.hegi("restore", *backup, "--apply").status == 0
        assert_sound(world, home, OTHER)
    assert world.hegi("forget", first.id).status == 0
    assert world.kept() == []


@pytest.mark.parametrize("backups_since", [0, 1])
def test_a_memory_that_a_restore_dropped_can_still_be_purged(world, home, tmp_path, backups_since):
    name = world.hegi("backup", "--json").json["path"]
    nas = meet(world, tmp_path, f"Decision: {TEXT}")
    dropped = id_of(world, "quokka")
    assert world.hegi("restore", "--backup", name, "--apply").status == 0
    for _ in range(backups_since):
        world.remember(OTHER)
        world.hegi("backup")
    assert holders(world.home.backups) and holders(world.home.archive)

    purge(world, dropped)

    assert holders(nas) == []
    assert_sound(world, home, *[OTHER] * backups_since)


@pytest.mark.parametrize(("chat", "is_known"), [(GROUP, False), (PROFESSOR, True)])
def test_a_dropped_memory_keeps_its_audience(world, home, chat, is_known):
    name = world.hegi("backup", "--json").json["path"]
    dropped = world.remember(TEXT, chat=PROFESSOR).id
    world.hegi("restore", "--backup", name, "--apply")

    found = listing.resolve(world.rt, dropped, world.rt.conversations.viewer_in(str(chat)))

    assert (found and found.memory.text) == (TEXT if is_known else None)


def test_purging_the_copy_of_an_undone_move_names_the_entry_that_is_back(world, home):
    critic, stale = home / "profiles" / "critic", f"{TEXT} See /srv/gone/notes."
    fleets.remember(critic, "Use metres.", stale)
    entry = id_of(world, "quokka")
    (proposal,) = world.hegi("upkeep", "critic", "--execute", "--json").json
    world.hegi("reply", proposal["report"], "remember")
    copy = world.memories()[0].id
    assert world.hegi("undo", copy).status == 0

    left = purge(world, copy)

    assert stale in fleets.remembered(critic)
    assert any(f"hegi forget {entry} --purge" in line for line in left)
    purge(world, entry)
    assert_sound(world, home)
