"""The built-in parts, which `app` puts together."""

from hegi_memory.admin import fleet
from hegi_memory.approve import missed, second_bot
from hegi_memory.collect import duties as collect
from hegi_memory.memory import maintenance
from hegi_memory.memory.purge import history
from hegi_memory.memory.purge import job as purge
from hegi_memory.propose import adopt, exposure
from hegi_memory.propose.lessons import jobs as lessons
from hegi_memory.propose.meetings import episodes as meetings
from hegi_memory.propose.upkeep import jobs as upkeep
from hegi_memory.recall import indexing as recall
from hegi_memory.report import nas, reminders, supergroup
from hegi_memory.stores import forests
from hegi_memory.stores.profile import builtin as profile
from hegi_memory.takeover import jobs as legacy
from hegi_memory.telegram import channel as channels

HOOKS = (collect, meetings, exposure, lessons, upkeep, adopt, forests, profile, history, channels)
"""Modules of hooks, registered as another package's would be."""

# Duties run in this order, with the proposers' between the two.
BEFORE_PROPOSERS = (collect.SERVICE,)
AFTER_PROPOSERS = (
    nas.SERVICE,
    reminders.SERVICE,
    supergroup.SERVICE,
    second_bot.SERVICE,
    missed.SERVICE,
    recall.SERVICE,
    fleet.SERVICE,
    purge.SERVICE,
    legacy.SERVICE,
    maintenance.SERVICE,
)
