"""Public chat logs and meeting transcripts, where they are at hand."""

import json
import subprocess
import sys
from datetime import datetime
from pathlib import Path

import pytest

from support.minutes import answer, claim, is_minutes_call

ROOT = Path(__file__).parents[2]
DATA = ROOT.parent / "shared" / "data"
needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="../shared/data is not here")


def replay(lab, name, *, in_topics):
    """Poll every ten minutes of the log's own time, as a worker would."""
    text = (DATA / "chat-irc" / f"{name}.jsonl").read_text(encoding="utf-8")
    lines = [json.loads(line) for line in text.splitlines()]
    polled = 0
    for number, line in enumerate(lines):
        lab.world.clock.now = datetime.fromisoformat(line["timestamp"]).timestamp() + number / 100
        session = lab.a.group(thread=str(line["conversation"]) if in_topics else None)
        who = (line["speaker"], line["speaker"][-2:])
        lab.a.hear(who, line["text"], lab.world.clock.now, session=session)
        if lab.world.clock.now - polled > 600:
            lab.wait(0)
            polled = lab.world.clock.now
    lab.wait()
    return lines


@needs_data
def test_a_busy_channel_is_cut_into_meetings_that_hold_every_message(lab):
    lab.world.configure(episode={"longest_minutes": 60})

    lines = replay(lab, "support", in_topics=False)

    held = lab.meetings("reported")
    assert sum(meeting.messages for meeting in held) == len(lines) == len(lab.rows())
    assert len(held) >= 4 and max(m.ended_at - m.started_at for m in held) <= 3600
    assert len(lab.world.hegi("actions", "--json").json) < len(lines) / 50


@needs_data
def test_conversations_that_overlap_end_each_in_its_own_topic(lab):
    lines = replay(lab, "meeting", in_topics=True)

    held = lab.meetings("reported")
    assert {meeting.thread_id for meeting in held} == {str(line["conversation"]) for line in lines}
    assert (sum(meeting.messages for meeting in held), lab.world.jobs("dead")) == (len(lines), [])


def bench(*args):
    command = [sys.executable, ROOT / "scripts" / "bench" / "minutes.py", *args, "--json"]
    return json.loads(subprocess.check_output(command))


def test_the_benchmark_scores_an_endpoint_against_the_references(model, tmp_path):
    said = ["The case is rubber.", "The buttons are blue.", "Kim orders the batteries."]
    meeting = {
        "id": "one",
        "turns": [
            {"speaker": "Manager", "start_seconds": n, "text": t} for n, t in enumerate(said)
        ],
        "decisions": ["The case will be made of rubber.", "It will be sold abroad."] * 2,
        "actions": [],
    }
    (tmp_path / "meetings.jsonl").write_text(json.dumps(meeting))
    model.always(answer(*(claim("decision", text, text) for text in said[:2])), is_minutes_call)

    scores = bench(tmp_path / "meetings.jsonl", "--base-url", model.url)["decisions"]

    assert (scores["matched"], scores["precision"], scores["recall"]) == (1, 50, 25)
