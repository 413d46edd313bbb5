"""The examples of docs/extensions.md, taken from that page."""

import os
import re
import subprocess
import sys
import time
from pathlib import Path

import pytest

PAGE = Path(__file__).parents[2] / "docs" / "extensions.md"


@pytest.fixture
def example(tmp_path):
    folder = tmp_path / "example"
    folder.mkdir()
    for name, code in re.findall(r"^`(\S+)`\n\n```\w+\n(.*?)^```", PAGE.read_text(), re.S | re.M):
        (folder / name).write_text(code)
    return folder


def python(site, *arguments, cwd=None):
    environment = {**os.environ, "PYTHONPATH": str(site)}
    command = [sys.executable, "-P", *map(str, arguments)]
    done = subprocess.run(command, env=environment, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def hegi(site, world, *arguments):
    world.stop()
    return python(site, "-m", "hegi_memory", "--runtime-home", world.home.root, *arguments)


@pytest.mark.install
def test_the_store_is_installed_keeps_the_contract_and_takes_a_commit(example, tmp_path, world):
    site = tmp_path / "site"
    python(site, "-m", "pip", "install", "--quiet", "--target", site, example)
    (example / "hegi_notes.py").unlink()

    outcome = python(site, "-m", "pytest", "--quiet", cwd=example).splitlines()[-1]
    assert int(re.fullmatch(r"(\d+) passed in .*", outcome)[1]) > 15

    world.without_telegram()
    world.configure(memory={"store": "notes"})
    report = world.propose("Releases go out on Tuesdays.", chat="", drain=False)
    hegi(site, world, "run-once", "--send")
    hegi(site, world, "reply", report, "remember")
    (note,) = (world.home.root / "notes").iterdir()
    assert note.read_text() == "Releases go out on Tuesdays."
    hegi(site, world, "run-once", "--send")
    assert note.stem in hegi(site, world, "recall", "releases")
    hegi(site, world, "undo", note.stem)
    assert not note.exists()


def test_the_source_proposer_and_channel_work_together(example, world):
    metadata = example / "hegi_more-1.0.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text("Metadata-Version: 2.1\nName: hegi-more\nVersion: 1.0\n")
    (metadata / "entry_points.txt").write_text("[hegi_memory]\nmore = hegi_more\n")
    talk = ["Which day suits us?", "Tuesday is calm.", "Any objection?", "None from me."]
    talk.append("Decision: releases go out on Tuesdays.")
    start = time.time() - 1800
    lines = [f"{start + n * 20}\t{'AB'[n % 2]}\t{text}\n" for n, text in enumerate(talk)]
    (world.home.root / "chat.tsv").write_text("".join(lines))
    (world.home.root / "rules.txt").write_text("The last one out locks the door.\n")
    world.configure(reports={"channel": "outbox"}, episode={"minimum_agents": 0})

    for _ in range(2):
        hegi(example, world, "run-once", "--send")

    outbox = (world.home.root / "outbox.txt").read_text()
    assert (outbox.count("Full minutes"), outbox.count("locks the door")) == (1, 1)
    assert (world.states(), world.kept()) == (["pending", "pending"], [])
