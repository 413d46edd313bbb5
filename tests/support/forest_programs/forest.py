"""Stands in for `memory-forest`, by its published contract, and fails when a test tells it to."""

import hashlib
import json
import os
import sys

from stage import answer, begin, misbehave, read, write

folder, _, operation, root, *rest = sys.argv[1:]
fault = begin(folder, operation, rest)


def refuse(code):
    answer({"ok": False, "error": {"code": code, "message": "Refused.", "details": {}}}, 2)


def sha256(value):
    data = value if isinstance(value, bytes) else json.dumps(value, sort_keys=True).encode()
    return hashlib.sha256(data).hexdigest()


def hash_of(path):
    if os.path.exists(path):
        with open(path, "rb") as file:
            return sha256(file.read())
    return None


def snapshot():
    files = [f"{place}/{name}" for place, _, names in os.walk(root) for name in names]
    return sha256({f: hash_of(f) for f in files if f[len(root) + 1 :][:2] in ("02", "03", "04")})


def path_of(layer, tree, branch, leaf):
    return {
        "ltm": f"{root}/02 ltm/{tree}_LTM.md",
        "mtm": f"{root}/03 mtm/{tree}/{branch}.md",
        "stm": f"{root}/04 stm/{tree}/{branch}/{leaf}.md",
    }[layer]


def apply(plan):
    receipt = f"{root}/.memory-forest/receipts/{plan['transaction_id']}.json"
    if os.path.exists(receipt):
        return read(receipt) == sha256(plan) or refuse("receipt_conflict")
    if "changes" in plan and plan["provenance"]["forest_snapshot_sha256"] != snapshot():
        refuse("structured_snapshot_mismatch")
    files = {path_of(**change["target"]): change for change in plan.get("changes", ())}
    if any(hash_of(path) != change["expected_sha256"] for path, change in files.items()):
        refuse("structured_preimage_mismatch")
    for path, change in files.items():
        write(path, change["body"])
    write(receipt, sha256(plan))
    return False


def locked(work):
    try:
        os.mkdir(f"{root}.maintenance.lock")
    except FileExistsError:
        refuse("maintenance_lock_busy")
    try:
        misbehave(folder, fault)
        return work()
    finally:
        os.rmdir(f"{root}.maintenance.lock")


if fault.startswith("error:"):
    refuse(fault[6:])
if fault.startswith("issue:"):
    issue = {"level": "error", "code": "broken", "message": "It is broken.", "path": fault[6:]}
    answer({"ok": False, "issues": [issue]}, 1)
if not os.path.isdir(root):
    refuse("root_not_found")
reply = {"ok": True, "operation": operation, "issues": []}
if operation.startswith("apply-"):
    reply["already_applied"] = locked(lambda: apply(json.load(sys.stdin)))
elif operation == "index":
    locked(lambda: None)
else:
    misbehave(folder, fault)
if operation == "structured-context":
    reply |= json.loads(read(f"{root}/.memory-forest/forest.json"))
    reply["forest_snapshot_sha256"] = snapshot()
if fault.startswith("then-"):
    misbehave(folder, fault[5:])
answer(reply)
