"""One commit as the two plans that the `memory-forest` command applies."""

import hashlib
import json
import re
from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from hegi_memory.errors import RefusedError
from hegi_memory.model.memory import Commit, Draft
from hegi_memory.stores.forest import layout
from hegi_memory.util.text import digest, one_line

NAME = re.compile(r"[a-z0-9](?:[a-z0-9-]{0,78}[a-z0-9])?")
"""The only tree, branch and leaf names that a plan can address."""
_BODY_CHARS = 65_536
_PLAN_BYTES = 256 * 1024


def daily(draft: Draft, forest_id: str) -> dict[str, Any]:
    """The day's record of the approval, which the memory then cites as its source."""
    entry = {
        "entry_id": _entry_id(draft),
        "source_record_ids": [f"hegi:{draft.provenance.proposal}"],
        "summary": one_line(draft.change.text, 4000) or draft.change.op,
    }
    return {
        "schema_version": "memory-forest-daily-plan-v1",
        **_heading(draft, forest_id, "daily"),
        "entries": [entry],
        "provenance": {
            "packet_sha256": _token(draft, "packet"),
            "result_sha256": _token(draft, "result"),
            "batch_id": _token(draft, "daily"),
        },
    }


def changes(root: Path, draft: Draft, commit: Commit) -> list[dict[str, Any]]:
    """The commit's edits, after any parents that they lack. It refuses what cannot be sent."""
    parents = layout.ancestors(commit.path)
    bodies = {path: body for path, body in parents.items() if not (root / path).exists()}
    bodies |= {edit.path: edit.after or "" for edit in commit.edits}
    replaced = {edit.path for edit in commit.edits if edit.before is not None}
    listed = [
        {
            "action": "replace" if path in replaced else "create",
            "target": _target(path),
            "expected_sha256": _sha256(root / path) if path in replaced else None,
            "body": body,
            "source_daily_entry_ids": [_entry_id(draft)] if path == commit.path else [],
            "reason": _reason(draft),
            "confidence": "high",
        }
        for path, body in bodies.items()
    ]
    size = len(json.dumps(listed, ensure_ascii=False).encode())
    if max(map(len, bodies.values())) > _BODY_CHARS or size > _PLAN_BYTES - 4096:
        raise RefusedError(
            f"with its evidence this is more than `memory-forest` takes ({_BODY_CHARS:,} "
            f"characters a file, {_PLAN_BYTES:,} bytes a commit)"
        )
    return listed


def structured(
    draft: Draft, commit: Commit, listed: list[dict[str, Any]], forest_id: str, snapshot: str
) -> dict[str, Any]:
    disposition = {
        "daily_entry_id": _entry_id(draft),
        "status": "promoted",
        "reason": _reason(draft),
        "targets": [_target(commit.path)],
    }
    return {
        "schema_version": "memory-forest-structured-sweep-plan-v1",
        **_heading(draft, forest_id, "structured"),
        "changes": listed,
        "dispositions": [disposition],
        "provenance": {
            "packet_sha256": _token(draft, "packet"),
            "result_sha256": _token(draft, "structured"),
            "forest_snapshot_sha256": snapshot,
            "daily_commit_sha256s": [_token(draft, "result")],
        },
    }


def _target(path: str) -> Mapping[str, str | None]:
    layer, *names = path.removesuffix(".md").removesuffix("_LTM").split("/")
    if layer == layout.XLTM:
        names = []
    if not all(map(NAME.fullmatch, names)):
        raise RefusedError(
            f"`memory-forest` can only change files named in a-z, 0-9 and -, not {path}; "
            "edit it by hand"
        )
    tree, branch, leaf = [*names, None, None, None][:3]
    return {"layer": layer.partition(" ")[2], "tree": tree, "branch": branch, "leaf": leaf}


def _heading(draft: Draft, forest_id: str, kind: str) -> dict[str, str]:
    day = datetime.fromtimestamp(draft.provenance.approved_at, UTC).date().isoformat()
    return {"forest_id": forest_id, "transaction_id": _token(draft, kind), "date": day}


def _token(draft: Draft, kind: str) -> str:
    """Made from the key, so that the forest itself refuses a second commit of one change."""
    return digest(f"{draft.key}/{kind}")


def _entry_id(draft: Draft) -> str:
    return f"hegi-{_token(draft, 'entry')[:24]}"


def _reason(draft: Draft) -> str:
    return one_line(f"approved by {draft.provenance.approved_by}", 200)


def _sha256(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()
