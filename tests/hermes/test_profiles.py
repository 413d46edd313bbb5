"""Which home and zone the plugin takes, and its life under one `register` for each profile."""

import contextvars
import json
import os
import sys
from contextlib import closing

import pytest

from hegi_memory import plugin
from hegi_memory.config import load_config
from hegi_memory.errors import UnavailableError
from hegi_memory.hermes import host
from hegi_memory.home import Home
from hegi_memory.jobs import heartbeat
from hegi_memory.util.locks import FileLock
from support.hermes_db import HermesDb
from support.loopback import eventually
from support.world import World

PROFILE = contextvars.ContextVar("a name that the plugin cannot know", default="default")


class Context:
    """What newer Hermes gives `register`."""

    def __init__(self):
        self.hooks, self.unloads = {}, []
        self.on_unload = self.unloads.append
        self.register_cli_command = self.register_tool = lambda *args, **more: None

    @property
    def profile_name(self):
        return PROFILE.get()

    def register_hook(self, name, callback):
        self.hooks.setdefault(name, []).append(callback)


def as_profile(name, call, *args):
    context = contextvars.Context()
    context.run(PROFILE.set, name)
    return context.run(call, *args)


def test_each_profile_gets_its_own_worker_and_context_until_it_is_unloaded(tmp_path, monkeypatch):
    monkeypatch.setenv("HERMES_HOME", str(tmp_path))
    (tmp_path / "gateway.pid").write_text(json.dumps({"pid": os.getpid()}))
    homes = {"default": Home(tmp_path), "curator": Home(tmp_path / "profiles" / "curator")}
    contexts = {name: Context() for name in homes}
    try:
        for name, home in homes.items():
            home.data.mkdir(parents=True)
            home.config.write_text("enabled: true\n")
            as_profile(name, plugin.register, contexts[name])
            eventually(lambda home=home: heartbeat.read(home)["running"], f"the worker of {name}")
        as_profile("curator", contexts["curator"].hooks["pre_llm_call"][0])
        assert [host.with_credentials(home).run(PROFILE.get) for home in homes.values()] == [*homes]

        contexts["curator"].unloads.pop()()

        lock = FileLock(homes["curator"].lock)
        eventually(lock.acquire, "the worker to let its lock go")
        lock.release()
        assert heartbeat.read(homes["default"])["running"]
    finally:
        for ctx in contexts.values():
            for unload in ctx.unloads:
                unload()


def test_a_hosted_profile_never_falls_back_on_the_gateways_model(tmp_path):
    host.require_credentials(Home(tmp_path))
    with pytest.raises(UnavailableError, match="send it a message"):
        host.with_credentials(Home(tmp_path))


@pytest.mark.parametrize(
    ("files", "zone"),
    [
        ({"config.yaml": "timezone: Asia/Seoul"}, "Asia/Seoul"),
        ({"config.yaml": "timezone: ''", ".env": "HERMES_TIMEZONE=Asia/Tokyo"}, "Asia/Tokyo"),
        ({"config.yaml": "timezone: Asia/Seoul", "hegi/config.yaml": "timezone: UTC"}, "UTC"),
        ({"config.yaml": "timezone: Mars/Olympus"}, ""),
        ({"config.yaml": "timezone: [unclosed"}, ""),
    ],
)
def test_dates_follow_hermess_zone_unless_ours_names_one(tmp_path, files, zone):
    (tmp_path / "hegi").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert load_config(Home(tmp_path)).timezone == zone


def test_on_windows_the_default_home_is_in_local_app_data(tmp_path, monkeypatch):
    monkeypatch.delenv("HERMES_HOME", raising=False)
    monkeypatch.setenv("LOCALAPPDATA", str(tmp_path))
    monkeypatch.setattr(sys, "platform", "win32")
    assert Home.resolve().root == tmp_path / "hermes"


def test_a_named_curator_learns_from_its_own_sessions_in_the_gateways_database(tmp_path):
    (tmp_path / "gateway_state.json").write_text('{"served_profiles": ["default", "curator"]}')
    with closing(World(tmp_path / "profiles" / "curator")) as world:
        with closing(HermesDb(tmp_path / "state.db", at=world.clock.now - 3600)) as db:
            db.row(db.private(profile="curator"), "user", "No, use uv instead of pip in this repo.")
            db.row(db.private(), "user", "No, use yarn instead of npm in this repo.")
        world.run_once()
        world.clock.now += 86400
        world.run_once()

        assert [p.text for p in world.proposals()] == ["Use uv instead of pip in this repo."]
