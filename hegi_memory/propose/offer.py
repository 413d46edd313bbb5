"""The `offer` job: files what a command proposes."""

from hegi_memory.jobs.queue import Priority
from hegi_memory.jobs.run import Run
from hegi_memory.jobs.service import Workflow
from hegi_memory.model import audience
from hegi_memory.model.proposals import Candidate, Destination
from hegi_memory.records import destinations, filing, notices
from hegi_memory.runtime import Runtime
from hegi_memory.util import codec


def _offer(rt: Runtime, run: Run) -> object:
    config = rt.config
    candidates = [codec.load(Candidate, item) for item in run.payload["candidates"]]
    audiences = [change.audience for one in candidates for change in one.changes]
    narrowest = max(audiences, key=audience.person_of, default=audience.TERMINAL)
    return run.transaction(
        "file",
        lambda conn: (
            filing.file_report(
                rt,
                conn,
                kind="command",
                title=run.payload["title"],
                candidates=candidates,
                destination=(
                    Destination()
                    if config.terminal_may_approve and not run.payload.get("by_agent")
                    else destinations.for_audience(config, narrowest)
                ),
                language=notices.usual_language(rt, conn),
                request=run.job.request,
            ).id
        ),
    )


WORKFLOW = Workflow("offer", _offer, on_request=Priority.REPORT)
