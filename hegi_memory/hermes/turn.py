"""An agent's turn: whose it is, what was asked, and where the answer will appear.

`pre_llm_call` is not told the chat. Hermes keeps it in context variables, which are read here by
name, and hands the same names to the commands that an agent runs.
"""

import contextvars
import json
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hegi_memory.hermes import adapters, history, speech
from hegi_memory.hermes.conversations import Session
from hegi_memory.model import audience
from hegi_memory.model.audience import Place

_LOCAL = ("cli", "tui", "desktop")
_ELSEWHERE = audience.group("elsewhere")
"""A chat that is not one of ours. It sees only what every chat may."""
_TARGET = re.compile(r"(telegram|discord|slack):(-?[0-9A-Z]+)(?::[0-9.]+)?", re.IGNORECASE)
# A reply as short as "is this still on?" is about the message that it answers.
_SHORT_REPLY = 30


@dataclass(frozen=True)
class Turn:
    profile: Path
    places: tuple[str, ...]
    """Empty if they are not known."""
    text: str
    cron_job: str = ""

    @property
    def is_terminal_chat(self) -> bool:
        return self.places == (audience.TERMINAL,) and not self.cron_job


def current(profile: Path, platform: str, session_id: str, message: object) -> Turn | None:
    """The turn that this thread is in. None for Hermes's own background work."""
    told = {var.name: v for var, v in contextvars.copy_context().items() if isinstance(v, str)}
    if platform == "curator" or told.get("skill_write_origin") == "background_review":
        return None
    if platform == "cron":
        name = history.cron_job(Session(session_id, platform))
        jobs = _jobs(profile)
        job = jobs.get(name, {})
        prompt = f"{job.get('name') or ''}\n{job.get('prompt') or ''}"
        places = _destinations(job, told)
        return Turn(profile, places and (*places, *_fed_to(name, jobs)), prompt, name)
    chat = told.get("HERMES_SESSION_CHAT_ID", "")
    if platform in _LOCAL:
        places = of_this_process()
    else:
        is_bound = chat and told.get("HERMES_SESSION_PLATFORM") == platform
        places = (_session_place(told),) if is_bound else ()
    is_shared = platform == "telegram" and Place.stored(chat).is_group
    return Turn(profile, places, _words(message, shared=is_shared))


def of_this_process() -> tuple[str, ...]:
    """The terminal, unless an agent started this process for a chat, where its output may go."""
    if os.environ.get("HERMES_SESSION_PLATFORM", "") not in ("", *_LOCAL):
        return (_session_place(os.environ),)
    if (platform := os.environ.get("HERMES_CRON_AUTO_DELIVER_PLATFORM", "")) not in ("", *_LOCAL):
        return (_place(platform, os.environ.get("HERMES_CRON_AUTO_DELIVER_CHAT_ID", "")),)
    return (audience.TERMINAL,)


def of_this_command() -> tuple[str, ...]:
    """A gateway's script, and code that an agent runs, are not told which chat they answer."""
    places = of_this_process()
    is_untold = any(map(os.environ.get, ("_HERMES_GATEWAY", "HERMES_RPC_SOCKET", "HERMES_RPC_DIR")))
    return (_ELSEWHERE,) if is_untold and places == (audience.TERMINAL,) else places


def _place(platform: str, chat: str, person: str = "") -> str:
    place = Place.of(platform.lower(), chat, person=person)
    if channel := adapters.channels.get(place.id):
        return audience.group(channel)
    return place.audience if chat else _ELSEWHERE


def _session_place(told: Mapping[str, str]) -> str:
    """Only the session's key says whether the chat is private."""
    platform, chat, user, key = (
        told.get(f"HERMES_SESSION_{name}", "") for name in ("PLATFORM", "CHAT_ID", "USER_ID", "KEY")
    )
    return _place(platform, chat, (user or chat) if key.split(":")[3:4] == ["dm"] else "")


def _words(message: object, *, shared: bool) -> str:
    said = speech.person_speech(message, Session("", "", shared=shared))
    if said is None:
        return ""
    return f"{said.text}\n{said.quoted}" if len(said.text) < _SHORT_REPLY else said.text


def _jobs(profile: Path) -> dict[str, Mapping[str, Any]]:
    try:
        saved = json.loads((profile / "cron" / "jobs.json").read_bytes(), strict=False)
        jobs = saved["jobs"] if isinstance(saved, dict) else saved
        return {job["id"]: job for job in jobs if "id" in job}
    except (OSError, ValueError, LookupError, TypeError):
        return {}


def _destinations(job: Mapping[str, Any], told: Mapping[str, str]) -> tuple[str, ...]:
    """Hermes names only the first place that a job delivers to. The job itself lists the rest."""
    if not job:
        return ()
    targets = _listed(job, "deliver")
    platform = told.get("HERMES_CRON_AUTO_DELIVER_PLATFORM", "")
    if not platform:
        # Only a job with nowhere to go keeps its output on this machine.
        is_local = not targets or "HERMES_CRON_AUTO_DELIVER_PLATFORM" in told
        return (audience.TERMINAL,) if is_local else ()
    first = _place(platform, told.get("HERMES_CRON_AUTO_DELIVER_CHAT_ID", ""))
    if len(targets) == 1 and targets[0].lower() != "all":
        return (first,)
    return tuple(dict.fromkeys((first, *(_target(job, target) for target in targets))))


def _fed_to(name: str, jobs: Mapping[str, Mapping[str, Any]]) -> list[str]:
    """Where the jobs deliver that are given this one's output, directly or through others."""
    fed = [name]
    for source in fed:
        fed += [n for n in jobs if n not in fed and source in _listed(jobs[n], "context_from")]
    return [_target(jobs[n], target) for n in fed[1:] for target in _listed(jobs[n], "deliver")]


def _listed(job: Mapping[str, Any], key: str) -> list[str]:
    listed = job.get(key) or ""
    listed = ",".join(map(str, listed)) if isinstance(listed, list) else str(listed)
    return [part.strip() for part in listed.split(",") if part.strip() not in ("", "local")]


def _target(job: Mapping[str, Any], target: str) -> str:
    origin = job.get("origin")
    if isinstance(origin, dict) and target in ("origin", origin.get("platform")):
        return _place(str(origin.get("platform")), str(origin.get("chat_id") or ""))
    named = _TARGET.fullmatch(target)
    return _place(named[1], named[2]) if named else _ELSEWHERE
