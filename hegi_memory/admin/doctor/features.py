"""Checks of the configuration, and of what it turns on."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, suppress

from hegi_memory.admin import setup
from hegi_memory.admin.doctor.check import Check, Patient
from hegi_memory.errors import ConfigError, HegiError
from hegi_memory.hermes import activation, posture, profiles, settings
from hegi_memory.hermes.dependencies import PLUGIN
from hegi_memory.home import Home
from hegi_memory.jobs import heartbeat
from hegi_memory.util.envfile import variable


def configuration(patient: Patient) -> Iterator[Check]:
    path = patient.home.config
    try:
        config = patient.config
        profiles.selected(patient.home.root, config.profiles)
    except ConfigError as error:
        yield Check("configuration", "fail", str(error), f"Mend {path}.")
        return
    if not path.exists():
        yield Check("configuration", "fail", f"{path} does not exist", "hegi setup --apply")
    elif not config.enabled:
        yield Check("configuration", "warn", "`enabled` is false", f"Set it to true in {path}.")
    else:
        yield Check("configuration", "ok", str(path))


def engine(patient: Patient) -> Iterator[Check]:
    analysis, root = patient.config.analysis, patient.home.root
    if analysis.engine == "endpoint" or (analysis.engine == "auto" and analysis.base_url):
        name = analysis.api_key_env
        if name and not variable(name, root / ".env"):
            yield Check("engine", "fail", f"{name} is not set", f"Set it in {root / '.env'}.")
            return
    elif analysis.engine != "rules":
        hermes = settings.read_or_defaults(root)
        for key in ("model", "provider"):
            grant = f"plugins.entries.{PLUGIN}.llm.allow_{key}_override"
            if getattr(analysis, key) and not hermes.get(grant):
                fix = f"Run `hermes config set {grant} true`, or remove `analysis.{key}`."
                yield Check("engine", "fail", f"Hermes does not allow `analysis.{key}`", fix)
                return
    yield Check("engine", "ok", analysis.engine)


def store(patient: Patient) -> Iterator[Check]:
    from hegi_memory.stores.health import check

    yield from (Check("store", *found) for found in check(patient.home, patient.config))


def curator(patient: Patient) -> Iterator[Check]:
    home = Home.resolve(patient.config.recall.home)
    if setup.curator_of(home) == home.root:
        yield Check("curator", "ok", f"recalls from {home.root}")
    else:
        fix = "hegi setup --apply --join HOME"
        yield Check("curator", "fail", f"{home.root} is not set up as a curator", fix)


def joined(patient: Patient) -> Iterator[Check]:
    root = patient.home.root
    others = [p for p in profiles.under(profiles.root_of(root)) if p.home != root]
    if missing := [profile.name for profile in others if not _recalls(Home(profile.home))]:
        detail = f"these profiles do not recall approved memory: {', '.join(missing)}"
        yield Check("profiles", "warn", detail, "hegi setup --apply --all-profiles")
    elif others:
        yield Check("profiles", "ok", f"the other {len(others)} recall approved memory")


def _recalls(home: Home) -> bool:
    try:
        is_set_up = setup.curator_of(home) is not None
    except ConfigError:
        return False
    return is_set_up and activation.is_enabled(home.root, PLUGIN) and setup.is_installed(home.root)


def postures(patient: Patient) -> Iterator[Check]:
    from hegi_memory.admin import fleet

    root, drained = patient.home.root, fleet.drained(patient.home, patient.config)
    found = [
        Check("posture", "warn", f"{profile.name}: {concern.detail}", concern.fix)
        for profile in profiles.under(profiles.root_of(root))
        for concern in posture.half_way(profile.home, profile.home in drained, time.time())
    ]
    yield from found or [Check("posture", "ok", "no profile is half-way governed")]


def privacy(patient: Patient) -> Iterator[Check]:
    from hegi_memory.db import migrate
    from hegi_memory.db.database import Database
    from hegi_memory.propose import exposure
    from hegi_memory.runtime import Runtime
    from hegi_memory.stores import builtin

    home, dry = patient.home, heartbeat.is_absent(patient.home)
    with suppress(HegiError):  # the checks of the schema and the store name what is wrong
        if migrate.inspect(home.state, dry=dry) == "current":
            stores = builtin.hegi_stores()
            db = Database(home.state, readonly=True, dry=dry)
            with closing(Runtime(home, patient.config, db, None, store_factories=stores)) as rt:
                counts = Counter(name for name, _ in exposure.find(rt))
            for name, count in counts.items():
                detail = (
                    f"{name} also talks to a group or to other people, and every chat reads "
                    f"{count} lesson(s) that were said in private"
                )
                fix = "Answer the report that offers to move them: `hegi proposals --open`."
                yield Check("privacy", "warn", detail, fix)
