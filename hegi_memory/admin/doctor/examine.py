"""Runs the checks that apply. It writes nothing."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from hegi_memory.admin.doctor import chat, features, installation, storage
from hegi_memory.admin.doctor.check import Check, Patient
from hegi_memory.errors import ConfigError, HegiError, describe
from hegi_memory.hermes import programs
from hegi_memory.hermes.host import Host
from hegi_memory.home import Home
from hegi_memory.language.secrets import redact

Probe = Callable[[Patient], Iterable[Check]]

_ALWAYS: tuple[Probe, ...] = (
    *(installation.hermes, installation.plugin_api, installation.libraries),
    *(features.configuration, installation.plugin, installation.competitors),
    *(storage.sqlite, storage.drive, storage.modes),
)
_STATE: tuple[Probe, ...] = (storage.schema, storage.backups, storage.health, installation.worker)
_CURATOR: tuple[Probe, ...] = (
    chat.operators,
    *(chat.token, chat.approvers, chat.group, chat.private_chat, storage.sources, storage.paths),
    *(features.engine, features.store, features.joined, features.postures, features.privacy),
)


def examine(home: Home, host: Host) -> list[Check]:
    patient = Patient(home, host)
    try:
        rest = (features.curator,) if patient.config.recall.home else (*_STATE, *_CURATOR)
    except ConfigError:
        rest = _STATE
    return [
        replace(check, fix=programs.aimed(check.fix, home, inside_hermes=host.ctx is not None))
        for probe in (*_ALWAYS, *rest)
        for check in _run(probe, patient)
    ]


def _run(probe: Probe, patient: Patient) -> list[Check]:
    """One check that cannot be made must not hide the others."""
    try:
        return list(probe(patient))
    except ModuleNotFoundError as error:
        detail = f"not checked without {error.name}"
        return [Check(probe.__name__, "warn", detail, "Install the dependencies first.")]
    except (HegiError, OSError) as error:
        return [Check(probe.__name__, "fail", redact(str(error)), "Mend that file.")]
    except Exception as error:
        fix = "Report this, with the file that `hegi export-diagnostics` writes."
        return [Check(probe.__name__, "fail", describe(error), fix)]
