"""`hegi lessons --full` by rules over 100,000 messages, beside self-ershov-memory.

All sessions are private Telegram chats, the only kind that the other tool reads, in English,
Korean and Russian. One request in fifty is a correction, and one in ten leads to a tool call,
which that tool skips. Start-up is left out.

The row is each tool's default, a dry run. `execute` is `--execute`, in which ours also files each
proposal, searches for its neighbours and archives a report. `repeat` is a second `--execute`.
"""

import json
import os
import random
import shutil
import sqlite3
import subprocess
import tempfile
import time
from contextlib import closing, redirect_stderr, redirect_stdout
from io import StringIO
from operator import sub
from pathlib import Path
from unittest import mock

import yaml

from hegi_memory.cli.main import main

MESSAGES, SESSION_ROWS = 100_000, 40
CASES = Path(__file__).parent.parent / "lessons_set" / "tuning.yaml"
MODES = {"": "--dry-run", "execute_": "--execute", "repeat_": "--execute"}
SCHEMA = """
PRAGMA journal_mode = WAL;
CREATE TABLE sessions (id TEXT PRIMARY KEY, source TEXT, chat_id TEXT, chat_type TEXT,
    user_id TEXT, title TEXT, started_at REAL);
CREATE TABLE messages (id INTEGER PRIMARY KEY AUTOINCREMENT, session_id TEXT, role TEXT,
    content TEXT, timestamp REAL, tool_calls TEXT, tool_call_id TEXT,
    observed INTEGER DEFAULT 0, active INTEGER DEFAULT 1, compacted INTEGER DEFAULT 0);
CREATE INDEX idx_messages_session ON messages (session_id, timestamp);
"""
CHAT = "INSERT OR IGNORE INTO sessions VALUES (?, 'telegram', '7', 'dm', '7', 'Chat', ?)"
INSERT = """INSERT INTO messages (session_id, timestamp, role, content, tool_calls, tool_call_id)
    VALUES (?, ?, ?, ?, ?, ?)"""
REQUESTS = {
    "en": ("Can you check the {} for ticket {}?", "Please update the {} and send me part {}."),
    "ko": ("{} {}번 항목 확인해 줄래?", "{} 정리해서 {}쪽까지 보내줘."),
    "ru": ("Проверь {} по задаче {}.", "Что показывает {} за неделю {}?"),
}
THINGS = ("report", "invoice", "schema", "dashboard", "draft", "backlog", "budget", "changelog")


def exchange(rng, cases, number):
    """The rows of one turn. No two requests are equal unless they are corrections."""
    language = rng.choices(("en", "ko", "ru"), (6, 2, 2))[0]
    talk = cases["trap"][language]
    request = rng.choice(REQUESTS[language]).format(rng.choice(THINGS), number)
    if rng.random() < 0.02:
        request = rng.choice(cases["lesson"][language])
    elif rng.random() < 0.5:
        request = f"{rng.choice(talk)} {request}"
    yield "user", request, None, None
    if rng.random() < 0.1:
        function = {"name": "terminal", "arguments": json.dumps({"command": f"make t{number}"})}
        yield "assistant", "", json.dumps([{"id": f"c{number}", "function": function}]), None
        yield "tool", json.dumps({"output": "ok\n" * 30, "exit_code": 0}), None, f"c{number}"
    yield "assistant", " ".join(rng.choices(talk, k=rng.randint(2, 20))), None, None


def write_home(home, messages):
    rng, cases = random.Random(1), yaml.safe_load(CASES.read_text(encoding="utf-8"))
    (home / "memories").mkdir(parents=True)
    for name in ("MEMORY.md", "USER.md"):
        entries = (f"The {thing} of {name} is kept on the shared drive." for thing in THINGS)
        (home / "memories" / name).write_text("\n§\n".join(entries), encoding="utf-8")
    start, step = time.time() - 28 * 86400, 27 * 86400 / max(1, messages)
    with closing(sqlite3.connect(home / "state.db")) as db, db:
        db.executescript(SCHEMA)
        rows = 0
        while rows < messages:
            session = (f"s{rows // SESSION_ROWS}", start + rows * step)
            db.execute(CHAT, session)
            for row in exchange(rng, cases, rows):
                db.execute(INSERT, (session[0], start + rows * step, *row))
                rows += 1


def ours(home, mode):
    """Seconds, CPU seconds and the number of proposals."""
    out, started, used = StringIO(), time.perf_counter(), time.process_time()
    with redirect_stdout(out), redirect_stderr(StringIO()), mock.patch("sys.stdin", None):
        status = main(["lessons", mode, "--full", "--json", "--runtime-home", str(home)])
    seconds, cpu = time.perf_counter() - started, time.process_time() - used
    if status:
        raise RuntimeError(out.getvalue())
    return seconds, cpu, len(json.loads(out.getvalue()))


def theirs(program, home, mode):
    started, before = time.perf_counter(), os.times()
    env = {"HOME": str(home.parent), "LANG": "C.UTF-8"}
    subprocess.run([program, mode, "--full"], env=env, stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - started, sum(os.times()[2:4]) - sum(before[2:4])


def measure(scale=1.0):
    messages, program = int(MESSAGES * scale), shutil.which("self-ershov-memory")
    with tempfile.TemporaryDirectory(prefix="hegi-bench-") as folder:
        names = ("small", "empty", "ours", "theirs")
        small, empty, home, copy = (Path(folder, name, ".hermes") for name in names)
        for place, size in ((small, 1000), (empty, 0), (home, messages)):
            write_home(place, size)
        shutil.copytree(home, copy)
        ours(small, "--execute")  # loads the code
        runs = {name: ours(home, mode) for name, mode in MODES.items()}
        proposals = [run[2] for run in runs.values()]
        if not proposals[0] or proposals != [proposals[0], proposals[0], 0]:
            raise RuntimeError(f"the three runs proposed {proposals}")
        row = {"unit": "s", "messages": messages, "proposals": proposals[0]}
        start_up = program and theirs(program, empty, "--dry-run")
        for name, (seconds, cpu, _) in runs.items():
            row |= {f"{name}ours": seconds, f"{name}baseline": None, f"{name}ratio": None}
            if program:
                other, other_cpu = map(sub, theirs(program, copy, MODES[name]), start_up)
                row |= {f"{name}baseline": other, f"{name}ratio": seconds / other}
                row[f"{name}cpu_ratio"] = cpu / other_cpu
    return row
