"""Checks of Hermes, the libraries and the processes. They need no configuration."""

import shutil
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from packaging.version import Version

from hegi_memory import __version__
from hegi_memory.admin.doctor.check import Check, Patient
from hegi_memory.hermes import activation, dependencies, profiles, programs, settings
from hegi_memory.hermes.dependencies import OLD_PLUGIN, PLUGIN
from hegi_memory.jobs import heartbeat

_OLDEST, _NEWEST = Version("0.18.1"), Version("0.19.0")
_CALLS = ("register_hook", "register_cli_command", "register_tool", "dispatch_tool")
_HOOKS = ("pre_gateway_dispatch", "pre_llm_call", "transform_tool_result")
_INSIDE = "Run `hermes hegi doctor` to check it from inside Hermes."
# State that changed this recently is probably being worked on from cron.
_CRON_SECONDS = 3600
_SUPPORTED = "Use Hermes 0.18.1 or 0.19.0."


def hermes(patient: Patient) -> Iterator[Check]:
    version = dependencies.version_of("hermes-agent")
    if version is None:
        yield Check("hermes", "warn", "this Python does not have Hermes", _INSIDE)
    elif _is_newer(version):
        detail = f"Hermes {version} is newer than any that we ran; the newest was {_NEWEST}"
        fix = (
            "Nothing, if the other checks pass. Its formats are read as its source describes them."
        )
        yield Check("hermes", "warn", detail, fix)
    elif Version(version) < _OLDEST:
        yield Check("hermes", "fail", f"Hermes {version} is too old", "hermes update")
    else:
        yield Check("hermes", "ok", f"Hermes {version}, {PLUGIN} {__version__}")


def _is_newer(version: str | None) -> bool:
    """A Hermes that runs from git may call itself 0.0.0."""
    return version is not None and not Version("0.0.0") < Version(version) <= _NEWEST


def plugin_api(patient: Patient) -> Iterator[Check]:
    ctx = patient.host.ctx
    if ctx is None:
        yield Check("plugin_api", "warn", "not checked outside Hermes", _INSIDE)
        return
    known_hooks = getattr(sys.modules.get(type(ctx).__module__), "VALID_HOOKS", _HOOKS)
    offered = {name: callable(getattr(ctx, name, None)) for name in _CALLS}
    offered["llm.complete"] = hasattr(patient.host.llm, "complete")
    offered |= {name: name in known_hooks for name in _HOOKS}
    if lacking := [name for name, is_there in offered.items() if not is_there]:
        yield Check("plugin_api", "fail", f"Hermes lacks {', '.join(lacking)}", _SUPPORTED)
    else:
        yield Check("plugin_api", "ok", ", ".join(offered))


def libraries(patient: Patient) -> Iterator[Check]:
    extra = "semantic" if patient.config_or_defaults.search.semantic else ""
    if lacking := dependencies.missing(extra):
        fix = programs.written(dependencies.install_command(lacking))
        if _is_newer(dependencies.version_of("hermes-agent")):
            fix = (
                "This Hermes manages its own Python, and installs the libraries with the plugin: "
                "run `hermes plugins install URL --force`. See “Newer Hermes” in docs/install.md."
            )
        yield Check("dependencies", "fail", f"missing or unsuitable: {' '.join(lacking)}", fix)
    else:
        yield Check("dependencies", "ok", f"all installed for {sys.executable}")


def plugin(patient: Patient) -> Iterator[Check]:
    root = patient.home.root
    settings.read(root)
    fix = activation.ENABLE
    gateway = profiles.root_of(root)
    # A 0.19 gateway loads only its own profile's plugins, whomever it serves.
    if (
        gateway != root
        and settings.read_or_defaults(gateway).serves_all_profiles
        and not _is_newer(dependencies.version_of("hermes-agent"))
        and not activation.is_enabled(gateway, PLUGIN)
    ):
        detail = f"the gateway of {gateway} serves this profile, and does not load the plugin"
        yield Check("plugin", "fail", detail, f"Install it there too, and run `{fix}` there.")
    elif activation.is_enabled(root, PLUGIN):
        yield Check("plugin", "ok", f"enabled in {root}")
    elif (root / "config.yaml").exists():
        yield Check("plugin", "fail", f"not enabled in {root / 'config.yaml'}", fix)
    else:
        yield Check("plugin", "warn", f"{root} has no Hermes configuration", fix)


def worker(patient: Patient) -> Iterator[Check]:
    home = patient.home
    beat = heartbeat.read(home)
    if beat["running"] and not beat["detail"]:
        yield Check("worker", "ok", f"running in process {beat['pid']}")
    elif beat["detail"]:
        fix = "Do as that says. The worker notices by itself."
        yield Check("worker", "warn" if beat["running"] else "fail", beat["detail"], fix)
    elif not (home.config.exists() and patient.config_or_defaults.enabled):
        fix = "See the configuration check. The worker notices by itself."
        yield Check("worker", "warn", "none runs until the configuration turns it on", fix)
    elif programs.gateway_runs(home):
        yield Check("worker", "fail", "the gateway runs without it", "hermes gateway restart")
    else:
        fix = f"Run `hermes gateway start`. With no gateway, add to cron: {cron_line(patient)}"
        idle = time.time() - home.state.stat().st_mtime if home.state.exists() else None
        if idle is not None and idle < _CRON_SECONDS:
            detail = f"no gateway is running; the last work was {max(idle, 0) // 60:.0f} min ago"
            yield Check("worker", "warn", detail, fix)
        else:
            status = "fail" if patient.config_or_defaults.uses_telegram else "warn"
            yield Check("worker", status, "no gateway is running, so nothing is collected", fix)


def cron_line(patient: Patient) -> str:
    """Through `hermes` where that is how it was called, because that brings the model."""
    name = "hegi" if patient.host.ctx is None else "hermes"
    beside = shutil.which(name, path=str(Path(sys.executable).parent))
    command = [beside or shutil.which(name) or name, *(["hegi"] if name == "hermes" else [])]
    home = programs.written([patient.home.root])
    line = f"*/5 * * * * HERMES_HOME={home} {programs.written(command)} run-once --send"
    return line.replace("%", r"\%")


def competitors(patient: Patient) -> Iterator[Check]:
    service = programs.old_service()
    if service.competes:
        fix = programs.written(service.command("disable"))
        yield Check("old_service", "fail", f"{programs.OLD_UNIT} is {service}", fix)
    else:
        yield Check("old_service", "ok", f"{programs.OLD_UNIT} is {service}")
    if activation.is_enabled(patient.home.root, OLD_PLUGIN):
        detail = f"{OLD_PLUGIN} is enabled, and takes the same command, lock and replies"
        yield Check("old_plugin", "fail", detail, f"hermes plugins disable {OLD_PLUGIN}")
    elif dependencies.version_of("hermes-hegi"):
        detail = "hermes-hegi is installed too, so the `hegi` script may be its own"
        fix = f"Uninstall hermes-hegi, then install {PLUGIN} again. `hermes hegi` works meanwhile."
        yield Check("old_plugin", "warn", detail, fix)
    else:
        yield Check("old_plugin", "ok", f"{OLD_PLUGIN} is not enabled")
