"""A marker is planted in each thing that can fail, and must come out nowhere."""

import errno
import json
import sqlite3
from contextlib import closing
from types import SimpleNamespace

import pydantic
import pytest
import yaml

from hegi_memory.errors import HegiError, PermanentError, RefusedError, UnavailableError, describe
from hegi_memory.llm import HermesModel
from support import bot_api
from support.forests import Forest
from support.model_server import HttpError, ModelServer
from support.wired import Wired
from support.world import GROUP, PROFESSOR, STUDENT

MARK = "quokka4417"
KEPT, NEW = "Releases go out on Tuesdays at noon.", "Releases go out on Tuesdays at nine."


def everywhere(world):
    """All that tells of errors."""
    said = [job.error for job in world.jobs()] + list(world.problems().values())
    said += [*world.chat.texts(), world.home.log.read_text()]
    for command in ("status", "doctor", "dead-letters", "proposals", "export-diagnostics"):
        done = world.hegi(command, "--json")
        said += [done.out, done.err]
    return "\n".join(said)


def to(world, chat):
    return "\n".join(message.text for message in world.chat.posted if message.chat_id == chat)


def failing(error):
    def fail(*_, **__):
        raise error

    return fail


def chained():
    try:
        int(MARK)
    except ValueError as error:
        error.add_note(MARK)
        raise RuntimeError(MARK) from error


def in_sqlite(query):
    with closing(sqlite3.connect(":memory:")) as conn:
        conn.execute("CREATE VIRTUAL TABLE t USING fts5(a)")
        conn.execute(query).fetchall()


ECHOES = {
    "KeyError": lambda: {}[MARK],
    "ValidationError": lambda: pydantic.TypeAdapter(int).validate_python(MARK),
    "ScannerError": lambda: yaml.safe_load(f"a: '{MARK}"),
    "UnicodeEncodeError": lambda: f"{MARK}\ud800".encode(),
    "RuntimeError, after ValueError": chained,
    "ExceptionGroup": failing(ExceptionGroup(MARK, [ValueError(MARK)])),
    "No space left": failing(OSError(errno.ENOSPC, MARK, MARK)),
    "no such column": lambda: in_sqlite(f"SELECT * FROM t('{MARK}: x')"),
    "Could not decode": lambda: in_sqlite(f"SELECT '{MARK}' || CAST(x'ff' AS TEXT)"),
}


@pytest.mark.parametrize("cause", ECHOES)
def test_a_librarys_error_is_named_and_never_quoted(world, monkeypatch, cause):
    world.propose(KEPT)
    monkeypatch.setattr(world.rt.store(world.rt.forest).inner, "draft", lambda _: ECHOES[cause]())

    world.reply("remember")
    world.retry_all()

    assert cause in to(world, PROFESSOR) and cause not in to(world, GROUP)
    assert "workflow.py" in world.home.log.read_text()
    assert MARK not in everywhere(world)


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (f"I cannot discuss {MARK}.", "no JSON object"),
        (HttpError(400, MARK), "HTTP 400"),
        (HttpError(503, MARK), "HTTP 503"),
        (f"<html>{MARK}</html>".encode(), "no chat completion"),
    ],
)
def test_a_models_refusal_and_a_providers_body_are_never_quoted(world, answer, cause):
    world.remember(KEPT)
    with ModelServer(answer) as server:
        world.configure(analysis={"engine": "endpoint", "base_url": server.url, "model": "m"})
        world.propose(NEW)
        world.retry_all()

    assert cause in to(world, PROFESSOR) and cause not in to(world, GROUP)
    assert MARK not in everywhere(world)


def test_an_error_of_hermess_model_is_told_by_its_status(world):
    error = type("BadRequestError", (Exception,), {"status_code": 400})(MARK)
    llm = SimpleNamespace(complete=failing(error))

    with pytest.raises(HegiError, match="BadRequestError, HTTP 400") as raised:
        HermesModel(world.rt.config.analysis, world.home, llm).ask("", "", {})

    assert MARK not in describe(raised.value)


@pytest.mark.parametrize(
    ("call", "kind"),
    [
        ("draft", PermanentError),
        ("draft", RefusedError),
        ("draft", UnavailableError),
        ("search", PermanentError),
        ("index", PermanentError),
    ],
)
def test_the_details_go_only_to_the_approver_who_answered(world, monkeypatch, call, kind):
    world.configure(memory={"professor_user_ids": [PROFESSOR, STUDENT]})
    monkeypatch.setattr(world.rt.store(world.rt.forest).inner, call, failing(kind("/srv/forest")))
    world.propose(KEPT)

    private, public = world.reply("remember", user=STUDENT)

    assert (private.chat_id, public.chat_id) == (STUDENT, GROUP)
    assert world.chat.texts("/srv/forest") == [private.text]
    assert "told why in private" in public.text


def test_what_a_server_or_a_program_says_is_never_quoted(world, tmp_path):
    forest = Forest(tmp_path / "theirs")
    forest.serve(world, "mcp")
    forest.replies["memory_create_stm_draft"] = [{"error": MARK}]
    world.propose(KEPT)
    world.reply("remember")
    assert "memory_create_stm_draft failed" in world.jobs("queued")[0].error

    forest.fail("backup", "fail")
    world.retry_all()

    told = everywhere(world)
    assert "exit status 1" in told and MARK not in told and "backup disk is full" not in told


@pytest.mark.parametrize(
    "fault",
    [
        bot_api.bad_request(f"can't parse entities: {MARK}"),
        bot_api.Fault(502, body=MARK.encode()),
        bot_api.Fault(200, body=MARK.encode()),
    ],
)
def test_telegrams_answer_is_never_quoted(tmp_path, caplog, fault):
    with closing(Wired(tmp_path / "home")) as wired:
        wired.api.fail(fault)
        wired.propose(KEPT)
        (error,) = [job.error for job in wired.jobs() if job.error]
        assert "Telegram" in error
        assert MARK not in error + wired.home.log.read_text() + caplog.text


def test_a_command_that_crashes_prints_where_and_not_what(world, monkeypatch):
    monkeypatch.setattr("hegi_memory.cli.status.gather", lambda _: chained())

    done = world.hegi("status")

    assert done.status == 1 and "in chained" in done.err and MARK not in done.err


def test_errors_that_release_1_stored_lose_their_quotes(world, monkeypatch):
    world.propose(KEPT)
    monkeypatch.setattr(world.rt.store(world.rt.forest).inner, "draft", failing(PermanentError()))
    world.reply("remember")
    world.stop()
    old = f"the endpoint answered HTTP 400: {MARK}"
    with closing(sqlite3.connect(world.home.state)) as conn, conn:
        conn.execute("DELETE FROM marks WHERE name = 'old errors cut'")
        conn.execute("UPDATE jobs SET error = ? WHERE state = 'dead'", (old,))
        conn.execute("UPDATE proposals SET stop_reason = ?", (old,))
        conn.execute("INSERT INTO problems VALUES ('lessons', ?, 0)", (old,))
    world.home.log.write_text(json.dumps({"error": old, "exception": MARK}) + "\n")

    told = everywhere(world)

    assert "the endpoint answered HTTP 400" in told and MARK not in told
