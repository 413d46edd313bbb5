"""What a newcomer gets for no command, or a wrong one."""

import argparse
import re

import pytest

from hegi_memory.cli import main, parser


def test_no_command_lists_every_command_once_and_the_daily_ones_first(capsys):
    (group,) = (a for a in parser.build()._actions if isinstance(a, argparse._SubParsersAction))

    assert main.main([]) == 0

    listed = re.findall(r"(?m)^  ([a-z][a-z-]+) ", capsys.readouterr().out)
    assert sorted(listed) == sorted(group.choices)
    assert listed[:4] == ["try", "status", "review", "recall"]


@pytest.mark.parametrize(
    ("typed", "advised"),
    [("search", "recall"), ("list", "journey"), ("stauts", "status"), ("xyzzy", "--help")],
)
def test_an_unknown_command_gets_the_one_that_was_meant_in_hermes_too(capsys, typed, advised):
    hermes = argparse.ArgumentParser(prog="hermes")
    parser.declare(hermes.add_subparsers().add_parser("hegi"))

    with pytest.raises(SystemExit, match="2"):
        hermes.parse_args(["hegi", typed, "words"])

    said = capsys.readouterr().err
    assert f"Try `hermes hegi {advised}`" in said and said.count("\n") == 1
