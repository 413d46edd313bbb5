"""Jobs that gave up: telling of them, and explaining them."""

from sqlalchemy import Connection

from hegi_memory.jobs.queue import Job
from hegi_memory.model.phrases import Phrase
from hegi_memory.records import notices
from hegi_memory.runtime import Runtime

_GAVE_UP = Phrase(
    "HEGI gave up on a {kind} job at its step {step}: {error}\n"
    "Once that is mended, run: hegi dead-letters retry {job}",
    "HEGI의 {kind} 작업이 {step} 단계에서 멈췄습니다: {error}\n"
    "고친 뒤 실행하세요: hegi dead-letters retry {job}",
)


def tell(rt: Runtime, conn: Connection, job: Job) -> None:
    values = {"kind": job.kind, "step": job.step, "error": job.error, "job": job.id}
    notices.alert(rt, conn, f"dead:{job.id}", _GAVE_UP, **values)


def advice(job: Job) -> str:
    if job.kind == "legacy-dead-letter":
        return "It cannot be retried: `discard` it. What HEGI left unreported was queued anew."
    if job.in_doubt and job.kind != "commit":
        return "See whether it was done. If it was, `discard`; if not, `retry`."
    if job.in_doubt:
        return (
            "Look in the store for this change. `retry` asks the store again, and writes only if "
            "the store says that the change is absent. If it cannot say, `discard`; then answer "
            "the proposal again only if you found the change missing."
        )
    return "Mend the cause, then `retry`: it resumes at this step. `discard` gives the job up."
