"""What a command is given, and how it prints."""

import argparse
import json
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from hegi_memory.hermes.host import Host
from hegi_memory.home import Home
from hegi_memory.util.text import printable

if TYPE_CHECKING:
    from rich.console import Console


@dataclass
class Invocation:
    """With `--json`, standard output holds one value, and all else goes to standard error."""

    args: argparse.Namespace
    home: Home
    host: Host
    has_emitted: bool = False

    @property
    def json(self) -> bool:
        return bool(self.args.json)

    @property
    def interactive(self) -> bool:
        return sys.stdin is not None and sys.stdin.isatty()

    @cached_property
    def console(self) -> "Console":
        """For tables and panels. Markup is off, so that users' text stays text."""
        from rich.console import Console

        return Console(stderr=self.json, markup=False, highlight=False, emoji=False)

    def say(self, text: str = "") -> None:
        print(printable(text), file=sys.stderr if self.json else sys.stdout, flush=True)

    def warn(self, text: str) -> None:
        print(printable(text), file=sys.stderr, flush=True)

    def complain(self, lines: Iterable[str]) -> None:
        for line in lines:
            self.warn(f"hegi: {line}")

    def fields(self, rows: Mapping[str, object], width: int) -> None:
        """Plain lines: a table would wrap the paths and commands that are there to be copied."""
        self.say("\n".join(f"{name:<{width}}{value}" for name, value in rows.items()))

    def emit(self, value: object, lines: Iterable[str] = ()) -> None:
        """The command's result: `value` if JSON was asked for, and otherwise `lines`."""
        self.has_emitted = True
        if self.json:
            unicode = (sys.stdout.encoding or "").lower().startswith("utf")
            print(json.dumps(value, ensure_ascii=not unicode, indent=2, default=str))
        else:
            for line in lines:
                self.say(line)

    def ask(self, prompt: str, usual: str = "") -> str | None:
        """One line from the person; None when there is no more input, and `usual` is shown."""
        print(prompt, end="", file=sys.stderr if self.json else sys.stdout, flush=True)
        line = sys.stdin.readline() if sys.stdin else ""
        if not (line and self.interactive):
            self.say(line.strip() or usual)
        return line.strip() if line else None

    @contextmanager
    def progress(self, doing: str) -> Iterator[Callable[[str], object]]:
        """A spinner on a terminal while slow work runs; nothing in a pipe. It yields its update."""
        if not sys.stderr.isatty():
            yield str
            return
        from rich.console import Console
        from rich.markup import escape

        with Console(stderr=True).status(escape(doing)) as status:
            yield lambda words: status.update(escape(printable(words)))
