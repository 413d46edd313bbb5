"""Jobs and their steps, on a real SQLite file."""

import pytest
from sqlalchemy import update
from sqlalchemy.exc import IntegrityError

from hegi_memory.db.schema import jobs
from hegi_memory.errors import InDoubtError, PermanentError, RetryLaterError, UnavailableError
from hegi_memory.jobs import queue
from hegi_memory.jobs.service import Duty, Workflow
from hegi_memory.model.orders import Order, Priority


def start(world, run, kind="test", priority=Priority.BACKGROUND, key=None):
    class Test(Order, kind=kind, priority=priority):
        pass

    world.app.worker.workflows[kind] = Workflow(Test, lambda rt, job: run(job))
    with world.rt.db.write() as conn:
        return queue.enqueue(conn, Test(), world.clock(), key=key)


def failing(*errors, then="ok"):
    left = list(errors)

    def work(*_):
        if left:
            raise left.pop(0)
        return then

    return work


def test_a_retry_resumes_at_the_first_unfinished_step(world):
    calls, flaky = [], failing(OSError("no"))
    start(world, lambda run: [run.step("a", lambda: calls.append(1) or 7), run.step("b", flaky)])

    world.drain()
    assert [(job.state, job.step) for job in world.jobs(kind="test")] == [("queued", "b")]
    world.retry_all()

    assert (calls, world.jobs(kind="test")[0].result) == ([1], [7, "ok"])


def test_a_job_that_keeps_failing_is_a_dead_letter_told_once(world):
    start(world, lambda run: run.step("a", lambda: 1 / 0))

    world.retry_all()

    (letter,) = world.hegi("dead-letters", "--json").json
    assert (letter["job"], letter["step"], letter["in_doubt"]) == ("test", "a", False)
    assert len(world.chat.texts("ZeroDivisionError")) == 1
    assert world.hegi("status", "--json").json["dead_letters"] == 1


@pytest.mark.parametrize("error", [SystemExit(3), MemoryError(), RecursionError(), GeneratorExit()])
def test_the_worker_survives_anything_and_the_next_job_runs(world, error):
    start(world, failing(error), "bad")
    start(world, lambda run: "fine", "good")

    world.drain()

    assert world.jobs(kind="good")[0].result == "fine"
    assert type(error).__name__ in world.jobs(kind="bad")[0].error


def test_a_result_that_is_not_json_fails_only_its_job(world):
    start(world, lambda run: object())

    world.retry_all()

    assert [job.state for job in world.jobs(kind="test")] == ["dead"]


@pytest.mark.parametrize(
    ("error", "state"),
    [(UnavailableError("no store"), "waiting"), (RetryLaterError("", 5), "queued")],
)
def test_waiting_costs_no_attempts(world, error, state):
    start(world, failing(*[error] * 20))

    for _ in range(20):
        world.drain()
        assert world.jobs(kind="test")[0].state == state
        world.clock.now += 31
    world.drain()

    assert world.jobs(kind="test")[0].state == "done"


def test_an_approval_waits_for_one_step_at_most(world):
    order = []

    def first():
        order.append("slow 1")
        start(world, lambda run: order.append("approval"), "urgent", Priority.APPROVAL)

    start(world, lambda run: [run.step("1", first), run.step("2", lambda: order.append("slow 2"))])
    world.drain()

    assert order == ["slow 1", "approval", "slow 2"]


@pytest.mark.parametrize(
    ("settle", "writes", "state"),
    [
        (lambda: "found", 1, "done"),
        (lambda: None, 2, "done"),
        (failing(InDoubtError("?")), 1, "dead"),
    ],
)
def test_an_effect_is_repeated_only_if_it_surely_did_not_happen(world, settle, writes, state):
    calls, flaky = [], failing(TimeoutError())
    start(
        world, lambda run: run.effect("w", lambda: flaky(calls.append(1)), key="k", settle=settle)
    )

    world.retry_all()

    (job,) = world.jobs(kind="test")
    assert (len(calls), job.state, job.in_doubt) == (writes, state, state == "dead")


def test_a_key_makes_one_job(world):
    assert [bool(start(world, print, key="once")) for _ in range(2)] == [True, False]


@pytest.mark.parametrize("values", [{"state": "lost"}, {"state": "done"}, {"finished_at": 1}])
def test_the_database_refuses_an_impossible_job(world, values):
    start(world, print)

    with pytest.raises(IntegrityError), world.rt.db.write() as conn:
        conn.execute(update(jobs).values(**values))


def test_a_clock_that_went_back_does_not_strand_a_retry(world):
    start(world, failing(OSError()))
    world.drain()

    world.clock.now -= 365 * 24 * 3600
    world.run_once()

    assert world.jobs(kind="test")[0].state == "done"


def test_a_failing_duty_shows_in_status_until_it_works(world):
    odd = failing(*[PermanentError("it broke")] * 2, then=False)
    world.app.worker.duties.append(Duty("odd", odd))

    world.run_once()
    world.run_once()
    assert world.problems() == {"odd": "it broke"}
    world.run_once()

    assert world.problems() == {}
    assert len(world.chat.texts("it broke")) == 1
