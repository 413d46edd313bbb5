"""The first read of 1,000,000 messages in 13 databases, beside a bare `sqlite3` read and insert.

One group talks with thirteen agents. Two agents store each thing that a person says, and one of
them answers, so a third of the rows are copies. Both sides write with WAL and `synchronous=FULL`.
"""

import json
import random
import re
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

AGENTS, ROWS, GROUP = 13, 1_000_000, "-1001000000001"
ENGLISH = """
    the a we it is on with for and of to that not model split station test result error data
    interval baseline paper figure table run week score sensor training leak review draft loss
"""
KOREAN = "모델을 결과는 관측소 분할 논문에서 확인했습니다 다시 실험 기준선과 구간이 합시다 네"
RARE = ["https://example.org/a", "token", "key", "@lab_bot", "[1]", "p<0.05", "\n\n", "\n- "]
SCHEMA = f"""
CREATE TABLE sessions (id TEXT PRIMARY KEY, source TEXT, chat_id TEXT, chat_type TEXT);
CREATE TABLE messages (id INTEGER PRIMARY KEY AUTOINCREMENT, session_id TEXT, role TEXT,
    content TEXT, timestamp REAL, platform_message_id TEXT, observed INTEGER,
    active INTEGER DEFAULT 1, compacted INTEGER DEFAULT 0);
CREATE INDEX idx_messages_session ON messages (session_id, timestamp);
INSERT INTO sessions VALUES ('20260101_090000_0a1b2c3d', 'telegram', '{GROUP}', 'group');
"""
COLUMNS = "session_id, role, content, timestamp, platform_message_id, observed"


def sentence(rng, words):
    chosen = rng.choices((KOREAN if rng.random() < 0.3 else ENGLISH).split(), k=words)
    if rng.random() < 0.05:
        chosen.insert(rng.randrange(1, words), rng.choice(RARE))
    return " ".join(chosen) + "."


def write_sources(folder, rows):
    rng, session = random.Random(1), "20260101_090000_0a1b2c3d"
    paths = [folder / f"agent{number}.db" for number in range(AGENTS)]
    databases = [sqlite3.connect(path) for path in paths]
    for db in databases:
        db.executescript("PRAGMA synchronous = OFF;" + SCHEMA)
    insert = f"INSERT INTO messages ({COLUMNS}) VALUES (?, ?, ?, ?, ?, ?)"
    turns = rows // 3
    for turn in range(turns):
        at, person = 1_700_000_000 + turn * 30, rng.randrange(8)
        said = f"[Person {person}|70000000{person}]\n{sentence(rng, rng.randint(2, 25))}"
        asked, listening = rng.sample(databases, 2)
        asked.execute(insert, (session, "user", said, at, None, 0))
        listening.execute(insert, (session, "user", said, at + rng.random(), str(turn), 1))
        answer = sentence(rng, rng.randint(10, 60))
        asked.execute(insert, (session, "assistant", answer, at + 9 + rng.random(), None, 0))
    for db in databases:
        db.commit()
        db.close()
    return paths, turns * 2


def bare(folder, paths):
    with closing(sqlite3.connect(folder / "bare.db")) as out:
        out.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
            f"CREATE TABLE buffer (source_id, {COLUMNS})"
        )
        started = time.perf_counter()
        for path in paths:
            with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as source, out:
                rows = source.execute(f"SELECT id, {COLUMNS} FROM messages")
                out.executemany("INSERT INTO buffer VALUES (?, ?, ?, ?, ?, ?, ?)", rows)
        return time.perf_counter() - started


def ours(folder, paths):
    """Seconds, messages kept, megabytes at the peak, and the milliseconds of an idle poll."""
    from hegi_memory.app import open_runtime
    from hegi_memory.collect.duties import collect
    from hegi_memory.home import Home

    home = Home(folder / "home")
    home.data.mkdir(parents=True)
    settings = {
        "telegram": {"chat_id": GROUP, "enabled": False},
        "agents": [{"name": path.stem, "db_path": str(path)} for path in paths],
        "episode": {"initial_lookback_minutes": 10**8},
    }
    home.config.write_text(json.dumps(settings))
    rt = open_runtime(home)
    started = time.perf_counter()
    while collect(rt):
        pass
    seconds, idle = time.perf_counter() - started, []
    for _ in range(21):
        started = time.perf_counter()
        collect(rt)
        idle.append(time.perf_counter() - started)
    with rt.db.read() as conn:
        kept = conn.exec_driver_sql("SELECT count(*) FROM messages").scalar()
    rt.close()
    # Not `ru_maxrss`, which starts at the size of the process that started this one.
    peak = int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024
    return seconds, kept, peak, statistics.median(idle) * 1000


def run(rows):
    with tempfile.TemporaryDirectory(prefix="hegi-bench-") as name:
        folder = Path(name)
        paths, distinct = write_sources(folder, rows)
        baseline = bare(folder, paths)
        command = [sys.executable, "-P", __file__, folder, *paths]  # `queue.py` is next door
        seconds, kept, peak, idle = json.loads(subprocess.check_output(command))
    if kept != distinct:
        raise RuntimeError(f"{kept:,} messages were kept, of {distinct:,} distinct ones")
    return seconds, baseline, peak, idle


def measure(scale=1.0):
    rows = int(ROWS * scale)
    seconds, baseline, peak, idle = run(rows)
    return {
        "ours": seconds,
        "baseline": baseline,
        "ratio": seconds / baseline,
        "unit": "s",
        "rows": rows,
        "peak_mb": peak,
        "idle_poll_ms": idle,
        "idle_poll_ms_at_a_fiftieth": run(rows // 50)[3],
    }


if __name__ == "__main__":  # `run` starts it so, that the peak of memory be the reader's own
    print(json.dumps(ours(Path(sys.argv[1]), [Path(name) for name in sys.argv[2:]])))
