"""The `offer` job: files what a command proposes."""

from hegi_memory.jobs.run import Run
from hegi_memory.jobs.service import Workflow
from hegi_memory.model import audience, orders
from hegi_memory.model.proposals import Destination
from hegi_memory.records import destinations, filing, notices
from hegi_memory.runtime import Runtime


def _offer(rt: Runtime, run: Run[orders.Offer]) -> object:
    config = rt.config
    candidates = run.order.candidates
    audiences = [change.audience for one in candidates for change in one.changes]
    narrowest = max(audiences, key=audience.person_of, default=audience.TERMINAL)
    return run.transaction(
        "file",
        lambda conn: (
            filing.file_report(
                rt,
                conn,
                kind="command",
                title=run.order.title,
                candidates=candidates,
                destination=(
                    Destination()
                    if config.terminal_may_approve and not run.order.by_agent
                    else destinations.for_audience(rt, narrowest)
                ),
                language=notices.usual_language(rt, conn),
                request=run.job.request,
            ).id
        ),
    )


WORKFLOW = Workflow(orders.Offer, _offer)
