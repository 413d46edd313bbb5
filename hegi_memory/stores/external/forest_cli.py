"""`memory.store: forest-cli`. Our index reads the forest, and only its own command writes it."""

from dataclasses import replace

from hegi_memory.errors import InDoubtError, RefusedError
from hegi_memory.hookspecs import Setup
from hegi_memory.model.memory import Commit, Draft, Edit, Memory, Operation
from hegi_memory.stores import checks
from hegi_memory.stores.drafts import Staged
from hegi_memory.stores.external import plans
from hegi_memory.stores.external.base import ExternalForest
from hegi_memory.stores.external.forest_command import ForestError
from hegi_memory.stores.forest import document, layout
from hegi_memory.util.crashpoints import crashpoint

# Answers which prove that a plan was never applied, even if it has been sent before.
_OUTDATED = ("structured_snapshot_mismatch", "structured_preimage_mismatch")
_ENTRY_IS_THERE = ("receipt_state_mismatch", "receipt_conflict", "duplicate_daily_entry_id")
_FULL = (
    "the forest is at the limit of `memory-forest` ({code}). To go on in the same folder, "
    "set `memory.store: embedded`, which has none"
)


class ForestCliStore(ExternalForest):
    # The command cannot delete a file, so nothing can be removed or undone.
    operations: frozenset[Operation] = frozenset({"add", "replace", "merge"})

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup, "forest-cli")

    def draft(self, draft: Draft) -> str:
        return self._stage(draft).draft.key

    def commit(self, draft_id: str) -> Commit:
        if earlier := self.find(draft_id):
            return earlier
        staged = self.drafts.approved(draft_id)
        try:
            return self._commit(staged)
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
            self.drafts.save(replace(staged, plan=None))
            return None

    def validate(self, commit: Commit | None) -> list[str]:
        changed = checks.unwritten(commit, lambda edit: self._stored(edit.path))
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
        changes = plans.changes(self.root, draft, plan)
        # The snapshot comes first, so that it covers all the time since the gate's search.
        forest_id, snapshot = self.command.state()
        daily = staged.notes.get("daily") or plans.daily(draft, forest_id)
        staged = self.drafts.save(replace(staged, notes={"daily": daily}))
        crashpoint("forest-cli.daily.before")
        try:
            self.command.apply("apply-daily", daily)
        except ForestError as error:
            if error.code not in _ENTRY_IS_THERE:
                raise
        crashpoint("forest-cli.daily.after")
        notes = {
            "daily": daily,
            "sent": plans.structured(draft, plan, changes, forest_id, snapshot),
        }
        sent = self.drafts.save(replace(staged, plan=plan, notes=notes))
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
        self.drafts.save(replace(staged, done=True))
        return plan

    def _plan(self, draft: Draft) -> Commit:
        change, why = draft.change, draft.provenance
        if change.op == "merge":
            path, before = self._target(change.targets[0])
            edits = [Edit(change.targets[0].id, path, before, document.with_evidence(before, why))]
        else:
            edits = [self._reader.new_leaf(draft, ascii_only=True)]
        for target in change.targets if change.op == "replace" else ():
            path, before = self._target(target)
            after = document.superseded_in_place(path, before, why, edits[0].id)
            edits.append(Edit(target.id, path, before, after, live=False))
        return Commit(draft.key, edits[0].id, edits[0].path, tuple(edits))

    def _target(self, target: Memory) -> tuple[str, str]:
        path, content = self._reader.unchanged(target)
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
