"""The health of outside services. While one is down, a single probe backs off for all its jobs."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from hegi_memory.errors import HegiError, OutageError, describe

MODEL = "the model"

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

    @property
    def is_blip(self) -> bool:
        return self.failures <= _BLIP


class WaitingError(HegiError):
    """The job waits for a service, at no cost in attempts."""

    def __init__(self, outage: Outage, *, is_suspect: bool = False) -> None:
        super().__init__(outage.error)
        self.until, self.is_blip = outage.next_probe, outage.is_blip
        self.is_suspect = is_suspect
        """It failed while the service was well, which does count as an attempt."""


class Outages:
    """Kept in memory: a worker that starts may have a mended cause, and so probes at once."""

    def __init__(self, clock: Callable[[], float]) -> None:
        self.tell: Callable[[str, Outage | None], None] = lambda service, outage: None
        """Hears of each failed probe, and with None that the service works."""
        self._clock = clock
        self._known: dict[str, Outage | None] = {}

    @contextmanager
    def calling(self, service: str) -> Iterator[None]:
        """Jobs wake together and run in their order, so the first is the probe."""
        known, now = self._known.get(service), self._clock()
        if known and 0 < known.next_probe - now <= 3600 and now > known.second_until:
            raise WaitingError(known)
        try:
            yield
        except OutageError as error:
            outage, now = known or Outage(), self._clock()
            self._known[service], outage.error = outage, describe(error)
            if now >= outage.next_probe or not outage.second_until:
                pause = max(min(_LONGEST_PAUSE, 3 ** min(outage.failures, 9)), error.seconds)
                outage.next_probe, outage.failures = now + min(pause, 3600), outage.failures + 1
                outage.second_until = now + 5 if outage.failures % 5 == 0 else 0
            else:
                outage.second_until = 0
            self.tell(service, outage)
            raise WaitingError(outage, is_suspect=not known) from None
        if known or service not in self._known:
            self._known[service] = None
            self.tell(service, None)

    def heard_from(self, service: str) -> None:
        """A reply has come through it, so the answer is worth a try."""
        if known := self._known.get(service):
            known.second_until = self._clock() + 60
