"""Stands in for HEGI's unpublished approval command. Like that one, it may commit twice."""

import hashlib
import json
import os
import sys

from stage import answer, begin, misbehave, read, write

folder, operation, draft_id, *rest = sys.argv[1:]
fault = begin(folder, operation, [draft_id, *rest])
misbehave(folder, fault)
file = f"{os.environ.get('MEMORY_FOREST_QUEUE_ROOT', f'{folder}/queue')}/{draft_id}.json"
if fault == "fail" or not os.path.exists(file):
    sys.exit("the queue cannot be read")
record = json.loads(read(file))
draft = record["draft"]


def commit():
    root = f"{folder}/forest"
    write(f"{root}/02 ltm/lab_LTM.md", "# Lab\n\n[[../01 xltm/XLTM.md]]\n")
    write(f"{root}/03 mtm/lab/notes.md", "# Notes\n\n[[../../02 ltm/lab_LTM.md]]\n")
    name = f"stm-{os.urandom(4).hex()}"
    path = f"04 stm/lab/notes/{name}.md"
    parts = [f"# {draft['title']}", "[[../../../03 mtm/lab/notes.md]]", "## Observed"]
    parts += [*draft["observed_facts"], "## Judgment", draft["current_judgment"]]
    if not os.path.exists(f"{folder}/no-sources"):
        parts += ["## Sources", *draft["sources"]]
    body = "\n\n".join(parts) + "\n"
    write(f"{root}/{path}", body.replace("Tuesdays", "Mondays") if fault == "reword" else body)
    digest = hashlib.sha256(body.encode()).hexdigest()
    return {"ok": True, "path": path, "memory_id": name, "sha256": digest}


reply = record
if operation == "approve":
    assert rest[0] == "--note" and rest[2:] == ["--no-commit"] and record["status"] == "pending"
    record["status"] = "approved"
elif operation == "commit":
    assert record["status"] != "pending"
    result = {"ok": False} if fault == "not-ok" else commit()
    if fault == "die-unrecorded":
        misbehave(folder, "die")
    record["status"] = "committed" if result["ok"] else "approved"
    reply = {"forest_result": result}
write(file, json.dumps(record))
if fault.startswith("then-"):
    misbehave(folder, fault[5:])
answer(reply)
