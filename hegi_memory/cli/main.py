"""Runs a command, and turns its failure into one clear line and an exit status."""

import argparse
import io
import os
import pkgutil
import re
import sqlite3
import sys
from collections.abc import Sequence

from hegi_memory.cli.invocation import Invocation
from hegi_memory.cli.parser import build
from hegi_memory.errors import HegiError, InputError, describe, trace_of
from hegi_memory.hermes.host import Host
from hegi_memory.home import Home
from hegi_memory.language.secrets import redact


def main(argv: Sequence[str] | None = None) -> int:
    return run(build().parse_args(argv), Host())


def run(args: argparse.Namespace, host: Host) -> int:
    if not args.hegi_command:
        args.hegi_parser.print_help()
        return 0
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # a console that lacks Hangul
    inv = Invocation(args, Home.resolve(args.runtime_home), host)
    try:
        _check(args)
        return int(pkgutil.resolve_name(f"hegi_memory.{args.hegi_handler}")(inv) or 0)
    except HegiError as error:
        return _fail(inv, redact(str(error)), 2 if isinstance(error, InputError) else 1)
    except ModuleNotFoundError as error:
        return _fail(inv, f"{error}; `hermes hegi doctor` prints the command that installs it", 1)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except KeyboardInterrupt:
        return _fail(inv, "interrupted; if a job was already queued, it stays queued", 130)
    except Exception as error:
        if not isinstance(getattr(error, "orig", error), OSError | sqlite3.Error):
            inv.warn(redact(trace_of(error)))
        return _fail(inv, describe(error), 1)


def _check(args: argparse.Namespace) -> None:
    for name, value in vars(args).items():
        if name in ("limit", "meetings") and value < 1:
            raise InputError(f"--{name} must be 1 or more")
        for item in value if isinstance(value, list) else [value]:
            # Python keeps a byte that it cannot decode as a lone surrogate.
            if isinstance(item, str) and re.search("[\ud800-\udfff]", item):
                raise InputError(f"{item!a} is not text in this terminal's encoding")


def _fail(inv: Invocation, message: str, status: int) -> int:
    inv.warn(f"hegi: {message}")
    if not inv.has_emitted:
        inv.emit({"ok": False, "error": message})
    return status
