"""`memory.store: forest-cli`. Our index reads the forest, and only its own command writes it."""

import hashlib
import json
import re
from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from hegi_memory.errors import InDoubtError, RefusedError
from hegi_memory.model.memory import Commit, Draft, Edit, Memory, Operation
from hegi_memory.stores import journaled
from hegi_memory.stores.external.base import ExternalForest
from hegi_memory.stores.external.program import ForestError
from hegi_memory.stores.forest import document, layout
from hegi_memory.stores.forest.reader import content_of
from hegi_memory.stores.journaled import Staged
from hegi_memory.util.crashpoints import crashpoint
from hegi_memory.util.text import digest, one_line

# Answers which prove that a plan was never applied, even if it has been sent before.
_OUTDATED = ("structured_snapshot_mismatch", "structured_preimage_mismatch")
_ENTRY_IS_THERE = ("receipt_state_mismatch", "receipt_conflict", "duplicate_daily_entry_id")
_FULL = (
    "the forest is at the limit of `memory-forest` ({code}). To go on in the same folder, "
    "set `memory.store: embedded`, which has none"
)


class ForestCliStore(ExternalForest):
    name = "forest-cli"
    # The command cannot delete a file, so nothing can be removed or undone.
    operations: frozenset[Operation] = frozenset({"add", "replace", "merge"})

    def commit(self, draft_id: str) -> Commit:
        if earlier := self.find(draft_id):
            return earlier
        try:
            return self._commit(self.drafts.approved(draft_id))
        except ForestError as error:
            raise _explained(error) from None

    def find(self, key: str) -> Commit | None:
        """A leaf on disk proves nothing: the command may roll it back. Its answer does."""
        staged = self.drafts.get(key)
        if staged is None or staged.plan is None or staged.done:
            return staged.plan if staged else None
        try:
            return self._send(staged, staged.plan)
        except ForestError as error:
            is_refused = error.code in _OUTDATED or isinstance(_explained(error), RefusedError)
            if not is_refused or self.command.has_receipt(staged.notes["sent"]):
                raise
            self.drafts.save(staged, plan=None)
            return None

    def validate(self, commit: Commit | None) -> list[str]:
        changed = journaled.unwritten(commit, lambda edit: content_of(self.root, edit.path))
        return changed + super().validate(commit)

    def index(self, commit: Commit | None) -> None:
        super().index(commit)
        # Applying a plan rebuilds the command's own index.
        if commit is None:
            self.command.index()

    def _commit(self, staged: Staged) -> Commit:
        self.require_forest()
        draft = staged.draft
        plan = self._plan(draft)
        changes = changes_plan(self.root, draft, plan)
        # The snapshot comes first, so that it covers all the time since the gate's search.
        forest_id, snapshot = self.command.state()
        daily = staged.notes.get("daily") or daily_plan(draft, forest_id)
        staged = self.drafts.save(staged, notes={"daily": daily})
        crashpoint("forest-cli.daily.before")
        try:
            self.command.apply("apply-daily", daily)
        except ForestError as error:
            if error.code not in _ENTRY_IS_THERE:
                raise
        crashpoint("forest-cli.daily.after")
        notes = {"daily": daily, "sent": structured(draft, plan, changes, forest_id, snapshot)}
        sent = self.drafts.save(staged, plan=plan, notes=notes)
        try:
            return self._send(sent, plan)
        except ForestError:
            # Refused at its first sending, so there is nothing to settle.
            self.drafts.save(staged)
            raise

    def _send(self, staged: Staged, plan: Commit) -> Commit:
        crashpoint("forest-cli.structured.before")
        try:
            self.command.apply("apply-structured", staged.notes["sent"])
        except ForestError as error:
            if error.code == "receipt_conflict":
                raise InDoubtError(
                    f"the forest has a receipt for another plan of this change; look for "
                    f"{staged.draft.provenance.proposal} in {self.root / layout.STM}"
                ) from None
            # That one means: applied earlier, and edited since.
            if error.code != "receipt_state_mismatch":
                raise
        crashpoint("forest-cli.structured.after")
        self.drafts.save(staged, done=True)
        return plan

    def _plan(self, draft: Draft) -> Commit:
        change, why = draft.change, draft.provenance
        if change.op == "merge":
            path, before = self._target(change.targets[0])
            edits = [Edit(change.targets[0].id, path, before, document.with_evidence(before, why))]
        else:
            edits = [self.new_leaf(draft, ascii_only=True)]
        for target in change.targets if change.op == "replace" else ():
            path, before = self._target(target)
            after = document.superseded_in_place(path, before, why, edits[0].id)
            edits.append(Edit(target.id, path, before, after, live=False))
        return Commit(draft.key, edits[0].id, edits[0].path, tuple(edits))

    def _target(self, target: Memory) -> tuple[str, str]:
        path, content = self.unchanged(target)
        if not (path.startswith(layout.STM) and layout.parent_of(path)):
            raise RefusedError(f"other memories hang from {path}; edit that file by hand")
        return path, content


def _explained(error: ForestError) -> Exception:
    code = error.code
    if code in _OUTDATED:
        return ForestError("the forest changed during the commit; it is searched again", code)
    if code.endswith("_exceeded"):
        return RefusedError(_FULL.format(code=code))
    if code.startswith(("postwrite_", "plan_")) or code.endswith("_plan"):
        return RefusedError(str(error))
    return error


NAME = re.compile(r"[a-z0-9](?:[a-z0-9-]{0,78}[a-z0-9])?")
"""The only tree, branch and leaf names that a plan can address."""
_BODY_CHARS = 65_536
_PLAN_BYTES = 256 * 1024


def daily_plan(draft: Draft, forest_id: str) -> dict[str, Any]:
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


def changes_plan(root: Path, draft: Draft, commit: Commit) -> list[dict[str, Any]]:
    """The commit's edits, after any parents that they lack. It refuses what cannot be sent."""
    parents = layout.ancestors(commit.path)
    bodies = {path: body for path, body in parents.items() if not (root / path).exists()}
    bodies |= {edit.path: edit.after or "" for edit in commit.edits}
    replaced = {
        edit.path: hashlib.sha256((root / edit.path).read_bytes()).hexdigest()
        for edit in commit.edits
        if edit.before is not None
    }
    listed = [
        {
            "action": "replace" if path in replaced else "create",
            "target": _target(path),
            "expected_sha256": replaced.get(path),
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
