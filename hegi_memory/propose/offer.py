"""The `offer` job: files what a command proposes."""

from sqlalchemy import Connection

from hegi_memory.jobs.run import Run
from hegi_memory.jobs.service import Workflow
from hegi_memory.model import audience, orders
from hegi_memory.model.proposals import Destination
from hegi_memory.records import destinations, filing, notices
from hegi_memory.runtime import Runtime


def _offer(rt: Runtime, run: Run[orders.Offer]) -> object:
    order, request = run.order, run.job.request
    audiences = [change.audience for one in order.candidates for change in one.changes]
    narrowest = max(audiences, key=audience.person_of, default=audience.TERMINAL)
    in_terminal = rt.config.terminal_may_approve and not order.by_agent
    where = Destination() if in_terminal else destinations.for_audience(rt, narrowest)

    def file(conn: Connection) -> str:
        language = notices.usual_language(rt, conn)
        return filing.file_report(
            rt, conn, "command", order.title, order.candidates, where, language, request=request
        ).id

    return run.transaction("file", file)


WORKFLOW = Workflow(orders.Offer, _offer)
