"""`checkpoint.md`, with the headings that self-ershov-memory gives it."""

from pathlib import Path

from hegi_memory.admin.context.state import State
from hegi_memory.memory.context import Context
from hegi_memory.util.files import private_dir, write_atomic
from hegi_memory.util.text import one_line

_MOST_LINES = 20


def render(state: State) -> str:
    sections = {
        "Active intent": state.intent,
        "Next concrete action": state.next_action,
        "Directives (this session)": state.directives,
        "Task tree": state.tasks,
        "Current work": state.current_work,
        "Files and code sections": state.files,
        "Discovered knowledge": state.findings,
        "Errors and fixes": state.errors,
        "Live resources": state.resources,
        "Design decisions and discussion outcomes": state.decisions,
        "Open notes": state.questions,
    }
    parts = [f"# Session checkpoint: {one_line(state.session)}"]
    for number, (heading, lines) in enumerate(sections.items(), 1):
        body = [f"- {line}" for line in lines[-_MOST_LINES:]] or ["(none)"]
        if len(lines) > _MOST_LINES:
            body.insert(0, f"({len(lines) - _MOST_LINES} earlier left out)")
        parts += [f"## §{number} {heading}", "\n".join(body)]
    return "\n\n".join(parts) + "\n"


def path_of(context: Context, session: str) -> Path:
    return context.folder_of(session) / "checkpoint.md"


def write(path: Path, text: str) -> None:
    """The last one stays beside it, since it may have been edited by hand."""
    private_dir(path.parent)
    if path.exists() and (before := path.read_bytes()) != text.encode():
        write_atomic(path.with_suffix(".md.bak"), before)
    write_atomic(path, text)
