"""The errors that the parts raise. The class decides what a job does next."""


class HegiError(Exception):
    """A failure whose message names the cause and is fit to show to a person."""


class InputError(HegiError):
    """Wrong usage, or a file that cannot be read as it is. Commands exit with status 2."""


class ConfigError(InputError):
    """`config.yaml` is missing or wrong."""


class SchemaError(HegiError):
    """`state.db` belongs to another release."""


class TransientError(HegiError):
    """Nothing happened, and the same call may work later."""


class PermanentError(HegiError):
    """Trying again unchanged is useless. The job becomes a dead letter at once."""


class UnavailableError(HegiError):
    """This process lacks the means (an engine, a store). The job waits, visibly, at no cost."""


class RetryLaterError(HegiError):
    """The other side named a time to wait. It does not count as a failed attempt."""

    def __init__(self, message: str, seconds: float) -> None:
        super().__init__(message)
        self.seconds = seconds


class InDoubtError(HegiError):
    """Nobody can say whether an effect happened. The message says what a person should check."""


class UncertainSendError(TransientError):
    """A message may or may not have arrived."""


class RefusedError(HegiError):
    """A store wrote nothing and will not: the target changed, or the entry does not fit."""
