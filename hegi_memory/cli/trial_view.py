"""How `hegi try` looks."""

import re
import shlex
import shutil
import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from rich.console import Group as Stack
from rich.console import RenderableType
from rich.panel import Panel
from rich.table import Table
from rich.text import Text

from hegi_memory.admin.trial import Inputs, Professor, sample
from hegi_memory.cli.invocation import Invocation
from hegi_memory.collect.sessions import TRIAL_SESSIONS
from hegi_memory.hermes import profiles
from hegi_memory.memory.catalogue import Recalled
from hegi_memory.model import commands
from hegi_memory.model.proposals import Report
from hegi_memory.model.sources import Group
from hegi_memory.util.text import one_line, printable

_WIDEST = 100
_FILE_LINES = 40
_ENGINES = {
    "rules": "rules (no model; it quotes what it recognises)",
    "hermes": "Hermes's model",
    "endpoint": "the model at --base-url",
}
_SENT = (
    "the latest {meetings} meetings, each profile's latest {sessions} sessions, and the memories "
    "that a proposal is compared with. Recognised secrets are removed first."
)
_STEPS = {
    "search": "is it still new?",
    "draft": "staged outside the store",
    "validate_draft": "the draft is the very text that you approved",
    "approve": "your reply goes on record",
    "commit": "written once, and entered in the ledger",
    "validate": "the store can read it back",
    "audit": "its links and provenance hold",
    "index": "it can be found",
    "backup": "it can be restored",
    "receipt": "the chat is told",
}
_ITEM = re.compile(r"(• |\d+\. | {3})(.*)")
_REFERENCE = r"\[m\d+(?:, m\d+)*\]|\b(?:mtg|[amr])-[0-9a-f]{6,}\b"


class View:
    def __init__(self, inv: Invocation) -> None:
        self._inv = inv
        self._console = inv.console
        self._console.width = min(self._console.width, _WIDEST)
        self._has_explained = False

    def opening(
        self, found: Inputs, group: Group | None, count: int, chosen: Professor | None, engine: str
    ) -> None:
        args = self._inv.args
        self._heading("HEGI Memory", "a trial in a throwaway home; nothing is sent to any chat")
        names = [*found.files, *(path.name for path in found.transcripts)]
        rows = [("Input", ", ".join(names) + ("" if args.paths else " (a sample)"))]
        if group:
            others = len(found.groups) - 1
            choice = f", one of {others + 1} (--chat-id picks)" if others else ""
            name = f"{group.name} ({group.chat_id})" if group.name else group.chat_id
            rows.append(("Chat", f"{name}{choice}: {count:,} distinct messages"))
            who = chosen and f"{chosen.name} ({chosen.user_id}), {chosen.why}"
            other = "; --professor-user-id picks another" if args.paths else ""
            rows.append(("Approver", f"{who or 'no person with a user id spoke'}{other}"))
        elif not found.transcripts:
            rows.append(("Chat", "no group in it, so there are only lessons to find"))
        if known := [profiles.at(home).name for home in found.homes]:
            unnamed = " One that names no profile is the default's." if known[1:] else ""
            checked = "Lessons are checked against copies of their memory and skills."
            rows.append(("Profiles", f"{', '.join(known)}. {checked}{unnamed}"))
        rows.append(("Analysis", _ENGINES[engine]))
        sent = _SENT.format(meetings=args.meetings, sessions=TRIAL_SESSIONS)
        if engine != "rules":
            rows.append(("It is sent", sent))
        elif found.has_model:
            again = shlex.join(["hermes", "hegi", "try", *args.paths])
            how = f"with this plugin installed, `{again}` uses it and finds far more"
            rows.append(("Model", f"Hermes has one: {how}. Its provider is then sent {sent}"))
        self._table(rows)
        if not args.paths:
            script = sample(args.language or "en")
            for name, title in (("group", "Said in the group"), ("terminal", "Said at a terminal")):
                self._heading(title, "")
                self._table(script[name])

    def report(self, report: Report, parts: Sequence[str]) -> None:
        """The very messages that a chat would get."""
        if not parts:
            if report.minutes:
                self.note("A talk with no decision, task or open question: the chat gets nothing.")
            return
        what = "Minutes" if report.minutes else "Lessons"
        self._heading(what, f"report {report.id}")
        for number, part in enumerate(parts, 1):
            border = "yellow" if number == len(parts) else "dim"
            panel = Panel(_laid_out(_without_footer(part)), border_style=border)
            if parts[1:]:
                panel.subtitle, panel.subtitle_align = f"{number}/{len(parts)}", "right"
            self._console.print(panel)

    def ask(self, usual: str) -> str | None:
        enter = f"for {usual}" if usual else "to go on"
        return self._inv.ask(f"\nYour reply (Enter {enter}) › ", usual)

    def replied(self, words: str) -> None:
        self._console.print(Text.assemble("\nYour reply › ", _text(words, "bold")))

    def outcome(self, steps: Sequence[Sequence[str]], answers: Sequence[str]) -> None:
        """The steps that each proposal's job recorded, then what the chat would be told."""
        done = Counter(name for recorded in steps for name in recorded)
        if done:
            self._console.print()
            rows = [_step(name, count, len(steps)) for name, count in done.items()]
            if self._has_explained:
                self._print(Text("✓ " + ", ".join(label.plain[2:] for label, _ in rows), "dim"))
            else:
                self._print(_columns(rows, gap=2))
            self._has_explained = True
        for answer in answers:
            self._console.print()
            first, _, rest = _without_footer(answer).partition("\n")
            self._print(_text(first, "bold green" if first.startswith("✓") else "bold yellow"))
            if rest:
                self._print(_text(rest), indent=4)

    def file(self, path: str, content: str, home: Path) -> None:
        self._heading("The memory file", path.removeprefix(f"{home}/"))
        lines = content.strip().split("\n")
        if len(lines) > _FILE_LINES:
            lines[_FILE_LINES:] = [f"…and {len(lines) - _FILE_LINES} more lines"]
        text = _text("\n".join(lines))
        text.highlight_regex(r"(?s)\A---\n.*?\n---", "dim")
        text.highlight_regex(r"(?m)^#.*", "bold")
        self._console.print(Panel(text, border_style="dim"))

    def recalled(self, query: str, found: Sequence[Recalled]) -> None:
        self._heading("Recall", f"hegi recall {query}")
        for item in found:
            self._print(_text(one_line(item.memory.text, 600), "bold"))
            details = (item.memory.id, item.date, f"approved by {item.approved_by}")
            self._print(_text(" · ".join(details), "dim"))
        if not found:
            self._print(Text("No approved memory matches."))

    def note(self, line: str) -> None:
        self._print(_text(line, "yellow"))

    def closing(self, kept: Path | None) -> None:
        args, is_sample = self._inv.args, not self._inv.args.paths
        fate = "was kept" if kept else "is gone; --keep DIR keeps it"
        self._heading("Next", f"the throwaway home {fate}")
        hegi = _as_typed(args.hegi_parser.prog)
        there = f"{hegi} --runtime-home {shlex.quote(str(kept))}"
        for is_due, what, how in (
            (kept, "Look around, also with meetings, actions or view", f"{there} proposals"),
            (is_sample, "Your own conversations, or a Telegram export", f"{hegi} try ~/.hermes"),
            (is_sample and not args.language, "The same in Korean", f"{hegi} try --language ko"),
            (True, "In your gateway, once it is installed as the README says", "hermes hegi setup"),
        ):
            if is_due:
                self._print(Text(f"{what}:", "dim"))
                self._console.print(_text(f"    {how}", "cyan"), soft_wrap=True)

    def _heading(self, title: str, detail: str) -> None:
        self._console.print()
        self._print(Text.assemble((title, "bold cyan"), "  ", _text(detail, "dim")), indent=0)

    def _table(self, rows: Sequence[tuple[str, str]]) -> None:
        self._print(_columns([(Text(name, "dim"), _text(value)) for name, value in rows], gap=2))

    def _print(self, content: RenderableType, indent: int = 2) -> None:
        """Line by line, since rich's own padding also fills each line out with spaces."""
        options = self._console.options.update(width=max(self._console.width - indent, 10))
        for segments in self._console.render_lines(content, options, pad=False):
            line = Text.assemble(" " * indent, *((s.text, s.style or "") for s in segments))
            line.rstrip()
            self._console.print(line)


def _as_typed(prog: str) -> str:
    """What runs this again from here. In a clone, `hegi` is not on PATH."""
    script, here = Path(sys.executable).with_name("hegi"), Path.cwd()
    if prog != "hegi" or shutil.which("hegi"):
        return prog
    return shlex.quote(f"./{script.relative_to(here)}" if here in script.parents else str(script))


def _text(text: str, style: str = "") -> Text:
    return Text(printable(text), style, overflow="fold")


def _step(name: str, count: int, jobs: int) -> tuple[Text, Text]:
    share = "" if count == jobs else f" ({count} of {jobs})"
    label = Text.assemble(("✓ ", "green"), name.replace("_", " "), (share, "yellow"))
    return label, Text(_STEPS.get(name, ""), "dim")


def _without_footer(text: str) -> str:
    return text.rpartition("\n")[0].rstrip() if commands.report_in(text) else text


def _laid_out(part: str) -> Stack:
    """Headings stand out, references recede, and a long item hangs under its own first line."""
    rows: list[RenderableType] = []
    is_first = True
    for line in part.split("\n"):
        item = _ITEM.fullmatch(line)
        is_proposal = bool(item and item[1][0].isdigit())
        style = "bold yellow" if is_proposal else "bold" if is_first and not item else ""
        text = _text(item[2] if item else line, style)
        text.highlight_regex(_REFERENCE, "dim")
        rows.append(_columns([(Text(item[1], style or "dim"), text)]) if item else text)
        is_first = not line
    return Stack(*rows)


def _columns(rows: Sequence[tuple[Text, Text]], gap: int = 0) -> Table:
    grid = Table.grid(padding=(0, gap))
    grid.add_column(overflow="fold", min_width=None if gap else rows[0][0].cell_len)
    grid.add_column(overflow="fold")
    for row in rows:
        grid.add_row(*row)
    return grid
