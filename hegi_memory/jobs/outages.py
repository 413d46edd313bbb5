"""The health of outside services. While one is down, a single probe backs off for all its jobs."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

from hegi_memory.errors import HegiError, OutageError, describe

MODEL = "the model"
CALLER = ContextVar("job", default=0)

_LONGEST_PAUSE = 900
# So many failures are a blip, which a command waits out and nobody hears of.
_BLIP = 2


@dataclass
class Outage:
    error: str = ""
    failures: int = 0
    next_probe: float = 0
    second_until: float = 0
    """Till then one more job may try, in case it is only the probe's own request that fails."""
    tried: list[int] = field(default_factory=list)
    """The jobs that have failed in it. Each gets that second try again only in its turn."""

    @property
    def is_blip(self) -> bool:
        return self.failures <= _BLIP


class WaitingError(HegiError):
    """The job waits for a service, at no cost in attempts."""

    def __init__(self, outage: Outage, *, is_suspect: bool = False) -> None:
        super().__init__(outage.error)
        self.until, self.is_blip = outage.next_probe, outage.is_blip
        self.is_suspect = is_suspect
        """It failed again while others passed, which does count as an attempt."""


class Outages:
    """Kept in memory: a worker that starts may have a mended cause, and so probes at once."""

    def __init__(self, clock: Callable[[], float]) -> None:
        self.tell: Callable[[str, Outage | None], None] = lambda service, outage: None
        """Hears of each failed probe, and with None that the service works."""
        self._clock = clock
        self._known: dict[str, Outage | None] = {}
        self._suspects: dict[tuple[str, int], bool] = {}
        """Jobs that failed where the next one passed, and whether one has passed since."""

    @contextmanager
    def calling(self, service: str) -> Iterator[None]:
        """Jobs wake together and run in their order, so the first is the probe."""
        known, now, job = self._known.get(service), self._clock(), CALLER.get()
        early = known if known and 0 < known.next_probe - now <= 3600 else None
        if early and (now > early.second_until or job in early.tried):
            raise WaitingError(early)
        try:
            yield
        except OutageError as error:
            outage, now = known or Outage(), self._clock()
            outage.error = describe(error)
            if not known and (service, job) in self._suspects:
                is_suspect, self._suspects[service, job] = self._suspects[service, job], False
                outage.failures, outage.next_probe = _BLIP + 1, now + _LONGEST_PAUSE
                raise WaitingError(outage, is_suspect=is_suspect) from None
            self._known[service], outage.second_until = outage, 0
            outage.tried = [*(one for one in outage.tried if one != job), job]
            if not early:
                pause = max(min(_LONGEST_PAUSE, 3 ** min(outage.failures, 9)), error.seconds)
                outage.next_probe, outage.failures = now + min(pause, 3600), outage.failures + 1
                if outage.failures > 4 and not error.seconds:
                    outage.second_until = now + 5
                    if outage.failures % 5 == 0 and len(outage.tried) > 1:
                        del outage.tried[0]
            self.tell(service, outage)
            raise WaitingError(outage) from None
        passed = [one for name, one in self._suspects if name == service]
        for one in (*passed, *(early.tried if early else ())):
            self._suspects[service, one] = True
        self._suspects.pop((service, job), None)
        if known or service not in self._known:
            self._known[service] = None
            self.tell(service, None)

    def heard_from(self, service: str) -> None:
        """A reply has come through it, so the answer is worth a try."""
        if known := self._known.get(service):
            known.second_until = self._clock() + 60
