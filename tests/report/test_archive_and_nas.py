import errno
import json
import os
import shutil
import threading

import pytest

from hegi_memory.db import marks
from hegi_memory.report import nas
from hegi_memory.util import crashpoints, mounts

TALK = "P: Today's topic: the random seeds. // P: Decision: seeds are fixed at 42."
HEGI_FIELDS = """
    meeting_id title background agenda discussion_flow agent_positions agent_activity_log
    professor_positions agreements disagreements unresolved_questions new_concepts
    evidence_and_sources research_direction action_items temporal_conflicts memory_evaluation
    confidence warnings meeting_type
"""


def files(folder):
    found = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in found}


@pytest.fixture
def share(lab, tmp_path):
    lab.world.configure(archive={"nas_root": tmp_path / "nas"})
    return tmp_path / "nas"


@pytest.fixture
def mount(share, tmp_path, monkeypatch):
    """`mount(volume)` puts a folder at the mount point `share`; `mount(None)` takes it away."""
    table, held = {}, [tmp_path / "mount point"]
    monkeypatch.setattr(mounts, "mounted", lambda: table)
    monkeypatch.setattr(mounts, "DECLARED", tmp_path / "fstab")
    share.mkdir()

    def swap(volume):
        share.rename(held[-1])
        held.append(tmp_path / (volume or "mount point"))
        held[-1].mkdir(exist_ok=True)
        held[-1].rename(share)
        table.clear()
        table.update({share: "nfs"} if volume else {})

    return swap


def test_the_json_has_the_fields_that_users_scripts_read(lab):
    lab.meet(f"{TALK} // P: Minjun, please rerun the baseline by Monday.")

    (path,) = lab.world.home.archive.rglob("*.json")
    minutes = json.loads(path.read_text())
    assert path.name == f"2026-03-06_{minutes['meeting_id']}.json"
    assert minutes.keys() >= set(HEGI_FIELDS.split())
    assert minutes["memory_evaluation"] == {
        "recommendation": "create_stm_draft",
        "candidate_memory_title": "The random seeds",
        "candidate_memory_summary": "seeds are fixed at 42.",
    }
    (item,) = minutes["action_items"]
    assert (item["owner"], item["deadline"], item["status"]) == ("Minjun", "2026-03-09", "open")
    assert [cited["id"] for cited in minutes["cited_messages"]] == [1, 2, 3]


def test_a_revision_gets_a_suffix_and_overwrites_nothing(lab):
    lab.meet(TALK)
    first = files(lab.world.home.archive)

    lab.meet("P: Decision: figures are saved as PDF.")

    both = files(lab.world.home.archive)
    assert first.items() < both.items()
    assert both.keys() - first.keys() == {name.replace(".", "_r2.") for name in first}


def test_users_text_stays_text_in_the_markdown(lab):
    lab.meet("P: Decision: we use <img src=x> and ![a](http://example.org/a.png) as *tags*.")

    (path,) = lab.world.home.archive.rglob("*.md")
    assert r"We use \<img src=x> and !\[a](http://example.org/a.png) as \*tags\*." in (
        path.read_text()
    )


def test_either_format_can_be_turned_off_and_the_folder_moved(lab, tmp_path):
    lab.world.configure(archive={"markdown": False, "local_spool": tmp_path / "my minutes"})
    lab.meet(TALK)

    assert [name[-5:] for name in files(tmp_path / "my minutes")] == [".json"]


def test_a_missing_nas_is_never_created_and_is_caught_up_when_it_returns(lab, share):
    assert len([part for part in lab.meet(TALK) if part.report]) == 1
    lab.wait()
    assert not share.exists() and str(share) in lab.world.problems()["nas"]
    assert len(lab.world.chat.texts("nas_root")) == 1

    share.mkdir()
    lab.wait()

    assert len(files(share)) == 2 and files(share) == files(lab.world.home.archive)
    assert lab.world.problems() == {}


@pytest.mark.parametrize("point", ["nas.copy.before", "nas.copy.after"])
def test_a_nas_that_goes_in_the_middle_of_a_copy_leaves_no_half_file(
    lab, share, monkeypatch, point
):
    share.mkdir()
    away = share.with_name("away")
    monkeypatch.setattr(crashpoints, "listeners", [lambda at: at == point and share.rename(away)])
    lab.meet(TALK)
    assert not share.exists() and [name for name in files(away) if "/." not in name] == []
    assert not lab.world.jobs("dead") and "nas" in lab.world.problems()

    crashpoints.listeners.clear()
    away.rename(share)
    lab.wait()

    assert files(share) == files(lab.world.home.archive)


def test_a_full_nas_is_named(lab, share, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    lab.meet(TALK)
    share.mkdir()
    monkeypatch.setattr(os, "fsync", full)
    lab.wait()

    assert "No space left" in lab.world.problems()["nas"]


def test_a_nas_that_hangs_holds_up_no_approval(lab, share, monkeypatch):
    share.mkdir()
    back = threading.Event()
    monkeypatch.setattr(nas, "_PATIENCE_SECONDS", 0.1)
    monkeypatch.setattr(crashpoints, "listeners", [lambda at: at[:4] == "nas." and back.wait()])
    try:
        report = next(part for part in lab.meet(TALK) if part.report)
        lab.world.reply("remember", report)

        assert "did not answer" in lab.world.problems()["nas"] and len(lab.world.kept()) == 1
    finally:
        back.set()


def test_a_new_nas_gets_everything_and_an_edited_copy_is_left_alone(lab, share, mount):
    mount("old")
    lab.meet(TALK)
    mount("new")
    lab.wait(60)
    (edited,) = share.rglob("*.md")
    edited.write_text("With notes of our own.")

    lab.meet("P: Decision: figures are saved as PDF.")

    assert len(files(share)) == 4 and edited.read_text() == "With notes of our own."


def test_only_minutes_go_to_the_nas(lab, share):
    share.mkdir()
    lab.world.propose("A private matter.", chat="700000001")
    lab.meet(TALK)

    assert len(files(lab.world.home.archive)) == 4 and len(files(share)) == 2


@pytest.mark.parametrize("known_by", ["fstab", "its place"])
def test_a_mount_point_that_was_never_mounted_is_not_written_to(
    lab, share, mount, monkeypatch, known_by
):
    if known_by == "fstab":
        mounts.DECLARED.write_text(f"# The lab's\nserver:/lab\t{share}/  nfs noauto 0 0\n")
    else:
        monkeypatch.setattr(nas, "_FOR_DRIVES", [share.parent])
    lab.meet(TALK)
    assert list(share.iterdir()) == [] and len(lab.world.chat.texts("Mount it")) == 1

    mount("nas volume")
    lab.wait()

    assert (len(files(share)), lab.world.problems()) == (2, {})


@pytest.mark.parametrize("case", ["empty", "with a stray file", "copied to by release 1"])
def test_a_share_that_is_unmounted_is_not_written_to_and_catches_up(lab, share, mount, case):
    mount("nas volume")
    lab.meet(TALK)
    mount(None)
    if case == "with a stray file":
        (share / "stray").touch()
    elif case != "empty":
        with lab.world.rt.db.write() as conn:
            marks.put(conn, "nas", {"state": "0", "copied": 2})

    lab.meet("P: Decision: figures are saved as PDF.")

    assert not list(share.glob("2026*")) and "Mount it" in lab.world.problems()["nas"]
    mount("nas volume")
    lab.wait()
    assert (len(files(share)), lab.world.problems()) == (4, {})


def test_a_plain_folder_is_filled_again_when_it_is_emptied_or_made_anew_with_a_file(lab, share):
    share.mkdir()
    lab.meet(TALK)
    shutil.rmtree(share / "2026-03")
    lab.wait()
    assert len(files(share)) == 2

    share.rename(share.with_name("old"))
    (share / ".stfolder").mkdir(parents=True)
    lab.wait()

    assert (len(files(share)), lab.world.problems()) == (2, {})
