"""Whether a store still holds what was shown, or what was written."""

from collections.abc import Callable, Iterable

from hegi_memory.errors import RefusedError
from hegi_memory.model.memory import Commit, Edit, Memory


def require_unchanged(targets: Iterable[Memory], get: Callable[[str], Memory | None]) -> None:
    for target in targets:
        now = get(target.id)
        if now is None or now.hash != target.hash:
            raise RefusedError(f"{target.id} has changed or gone since it was shown")


def unwritten(commit: Commit | None, stored: Callable[[Edit], str | None]) -> list[str]:
    return [
        f"{edit.path} does not hold what was committed"
        for edit in (commit.edits if commit else ())
        if stored(edit) != edit.after
    ]
