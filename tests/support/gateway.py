"""A real Hermes in a home of its own, which sees only loopback and none of your environment."""

import contextlib
import functools
import json
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import yaml

from support.bot_api import GROUP, PROFESSOR, STUDENT, BotApi
from support.loopback import PATIENCE, eventually
from support.model_server import ModelServer

STAND_INS = str(Path(__file__).with_name("bin"))


def merged(base, changes):
    result = dict(base)
    for key, value in changes.items():
        both = isinstance(value, dict) and isinstance(base.get(key), dict)
        result[key] = merged(base[key], value) if both else value
    return result


@functools.cache
def hermes_version(python):
    code = "import importlib.metadata as m; print(m.version('hermes-agent'))"
    return subprocess.check_output([python, "-c", code], text=True).strip()


class Hermes:
    """`home` is `HERMES_HOME`. `config` is merged into Hermes's own file, `dotenv` into `.env`,
    and `env` into the environment. Stand-ins that are not given are made, and closed with it."""

    def __init__(
        self, home, api=None, model=None, *, bot=None, python=None, config=None, dotenv=None, env=()
    ):
        self._own = contextlib.ExitStack()
        self.api = api or self._own.enter_context(BotApi())
        self.model = model or self._own.enter_context(ModelServer())
        self.bot = bot or self.api.bot
        self.home = Path(home)
        self.python = str(python or os.environ.get("HEGI_TEST_HERMES_PYTHON") or sys.executable)
        self.process = None
        # Beside the home, so that a test can compare the home before and after a command.
        self.scratch = self.home.with_name(f".{self.home.name}-scratch")
        for folder in (self.home / "cache", self.scratch):
            folder.mkdir(parents=True, exist_ok=True)
        self.env = self._environment() | dict(env)
        self._write_home(config or {}, dotenv or {})

    def configure(self, **changes):
        """Write the plugin's `config.yaml`: the group, its professor, `rules`, and no waiting."""
        settings = {
            "telegram": {"chat_id": GROUP["id"], "api_base_url": self.api.url},
            "episode": {"quiet_minutes": 0.03},
            "analysis": {"engine": "rules"},
            "memory": {"professor_user_ids": [PROFESSOR["id"]], "default_project": "lab"},
            "daemon": {"poll_seconds": 0.2},
        }
        self.write_config(yaml.safe_dump(merged(settings, changes), allow_unicode=True))

    def write_config(self, text):
        folder = self.home / "hegi"
        folder.mkdir(mode=0o700, exist_ok=True)
        (folder / "config.new").write_text(text, encoding="utf-8")
        (folder / "config.new").replace(folder / "config.yaml")

    def run(self, *args, program="hermes", input="", check=False):
        """Run `hermes ARGS`, or another program of the same Python, to its end."""
        done = subprocess.run(
            self._command(program, *args),
            env=self.env,
            cwd=self.scratch,
            input=input,
            capture_output=True,
            encoding="utf-8",
            timeout=PATIENCE * 2,
        )
        assert not (check and done.returncode), done.stdout + done.stderr
        return done

    def hegi(self, *args):
        """The JSON that `hegi ARGS --json` prints."""
        return json.loads(self.run(*args, "--json", program="hegi", check=True).stdout)

    def start(self, wait=True):
        return self._launch("run", self.env, wait)

    def restart(self):
        """`hermes gateway restart`, which can end the gateway that `start` began and no other.

        Hermes picks services and stray gateways by the profile's name, so that must be unique.
        Whatever it picks, `sitecustomize` refuses a signal to any other process.
        """
        assert re.fullmatch(r"profiles/test-[0-9a-f]{32}", "/".join(self.home.parts[-2:]))
        old = self.process
        try:
            self._launch("restart", self.env | {"HEGI_TEST_MAY_SIGNAL": str(old.pid)}, wait=True)
            old.wait(30)
        finally:
            old.kill()

    def _launch(self, verb, env, wait):
        polls = self.bot.polls
        with (self.scratch / "gateway.out").open("ab") as output:
            self.process = subprocess.Popen(
                self._command("hermes", "gateway", verb),
                env=env,
                cwd=self.scratch,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
        if wait:
            self.until(lambda: self.bot.polls > polls + 1 and self._is_running(), "the gateway")
        return self

    def stop(self):
        if self.process:
            self.process.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                self.process.wait(30)
            self.kill()

    def kill(self):
        if self.process:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()
            self.process = None

    def until(self, condition, what="the condition"):
        """Wait for a true value while the gateway lives. A failure shows the logs."""

        def checked():
            assert self.process.poll() is None, "the gateway exited"
            return condition()

        try:
            return eventually(checked, what)
        except AssertionError as error:
            raise AssertionError(f"{error}\n{self.logs()[-8000:]}") from None

    def ask(self, text, **how):
        """Say something to the agent, and return its answer."""
        said = self.bot.say(text, **how)
        return self.api.wait(lambda: self.answers(said))[0]

    def answers(self, message):
        return [
            sent
            for sent in self.api.sent
            if sent.get("reply_to_message", {}).get("message_id") == message["message_id"]
        ]

    def logs(self):
        """The gateway's output, Hermes's logs and the plugin's."""
        paths = [self.scratch / "gateway.out", *sorted(self.home.glob("logs/*.log"))]
        paths += self.home.glob("hegi/run.log*")
        return "\n".join(path.read_text("utf-8", "replace") for path in paths if path.exists())

    def refused_hosts(self):
        """The hosts beyond loopback that it tried to reach."""
        path = Path(self.env["HEGI_TEST_REFUSED"])
        return sorted(set(path.read_text().split())) if path.exists() else []

    def __enter__(self):
        return self

    def __exit__(self, *exc):
        self.kill()
        self._own.close()

    def _command(self, program, *args):
        return [str(Path(self.python).with_name(program)), *map(str, args)]

    def _is_running(self):
        with contextlib.suppress(OSError, ValueError):
            state = json.loads((self.home / "gateway_state.json").read_text())
            return (state["pid"], state["gateway_state"]) == (self.process.pid, "running")
        return False

    def _environment(self):
        return {
            "HERMES_HOME": str(self.home),
            "HOME": str(self.scratch),
            "PATH": os.pathsep.join([str(Path(self.python).parent), STAND_INS, os.defpath]),
            "LANG": "C.UTF-8",
            "TZ": "UTC",
            "PYTHONUNBUFFERED": "1",
            "PYTHONPATH": str(Path(__file__).with_name("offline")),
            "HEGI_TEST_REFUSED": str(self.scratch / "refused-hosts"),
            "AWS_EC2_METADATA_DISABLED": "true",
        }

    def _write_home(self, config, dotenv):
        model = {"provider": "custom", "default": "mock", "base_url": self.model.url}
        settings = {
            "model": {**model, "api_key": "none", "context_length": 128000},
            "platforms": {"telegram": {"enabled": True, "extra": {"base_url": self.api.url}}},
            "security": {"tirith_enabled": False, "allow_lazy_installs": False},
            "model_catalog": {"enabled": False},
            "plugins": {"enabled": ["hegi-memory"]},
        }
        variables = {
            "TELEGRAM_BOT_TOKEN": self.bot.token,
            "TELEGRAM_ALLOWED_USERS": f"{PROFESSOR['id']},{STUDENT['id']}",
            "TELEGRAM_HOME_CHANNEL": GROUP["id"],
            "HERMES_TELEGRAM_DISABLE_FALLBACK_IPS": 1,
            # Never contacted: only a list that is not empty stops a look-up over HTTPS.
            "TELEGRAM_FALLBACK_IPS": "233.252.0.1",
        }
        checked = {"ts": time.time(), "behind": 0, "rev": None, "ver": hermes_version(self.python)}
        files = {
            "config.yaml": yaml.safe_dump(merged(settings, config), allow_unicode=True),
            ".env": "".join(f"{name}={value}\n" for name, value in (variables | dotenv).items()),
            # Hermes fetches each of these unless it is fresh.
            ".update_check": json.dumps(checked),
            "models_dev_cache.json": json.dumps({"mock": {"models": {}}}),
            "cache/openrouter_model_metadata.json": json.dumps({"mock": {"name": "mock"}}),
        }
        for name, text in files.items():
            (self.home / name).write_text(text, encoding="utf-8")
