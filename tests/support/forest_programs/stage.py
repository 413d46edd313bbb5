"""What the stand-in programs share: a log of their calls, and the faults that a test has set."""

import json
import os
import signal
import sys
import time


def begin(folder, name, arguments):
    """Log the call, and take the next fault that is set for it."""
    with open(f"{folder}/calls.jsonl", "a", encoding="utf-8") as log:
        print(json.dumps({"name": name, "arguments": arguments, "env": {**os.environ}}), file=log)
    waiting = sorted(n for n in os.listdir(f"{folder}/faults") if n.partition(".")[2] == name)
    if not waiting:
        return ""
    fault = read(f"{folder}/faults/{waiting[0]}")
    os.unlink(f"{folder}/faults/{waiting[0]}")
    return fault


def misbehave(folder, fault):
    if fault == "deaf":
        signal.signal(signal.SIGINT, signal.SIG_IGN)
    if fault in ("hang", "deaf"):
        time.sleep(600)
    if fault == "pause":
        write(f"{folder}/paused", "")
        for _ in range(12_000):
            if not os.path.exists(f"{folder}/paused"):
                break
            time.sleep(0.01)
    while fault == "flood":
        print("x" * 1_000_000, flush=True)
    if fault == "rubbish":
        answer("Traceback (most recent call last)", 0)
    if fault == "die":
        os.kill(os.getpid(), signal.SIGKILL)


def answer(reply, status=0):
    print(json.dumps(reply))
    sys.exit(status)


def read(path):
    with open(path, encoding="utf-8") as file:
        return file.read()


def write(path, text):
    os.umask(0o077)
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with open(path, "w", encoding="utf-8") as file:
        file.write(text)
