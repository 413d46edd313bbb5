"""The three installs and their upgrades, outside the checkout, in environments of their own."""

import functools
import json
import os
import shlex
import shutil
import subprocess
import sys
import uuid
from pathlib import Path

import pytest
import yaml

from hegi_memory import __version__
from hegi_memory.db import migrate
from hegi_memory.hermes import activation
from hegi_memory.home import Home
from support.bot_api import GROUP, PROFESSOR
from support.gateway import Hermes
from support.homes import changed, contents
from support.legacy import OldHegi

pytestmark = [pytest.mark.install, pytest.mark.timeout(600)]

ROOT = Path(__file__).parents[2]
ENABLE = ("plugins", "enable", "hegi-memory", "--no-allow-tool-override")
# The other tests run on this Python, so these take the others where the machine has them.
PYTHONS = {"0.18.1": "3.12", "0.19.0": "3.13"}
on_the_newest = pytest.mark.parametrize("environment", ["0.19.0"], indirect=True)
NEXT_MIGRATION = """
import sqlalchemy as sa
from alembic import op

revision, down_revision = "9000", "{}"


def upgrade():
    op.create_table("added_later", sa.Column("id", sa.Integer))
"""
OLD_PLUGIN = """
def register(ctx):
    ctx.register_cli_command("hegi", "", lambda parser: None, lambda args: print("the old one"))
"""


def run(*command, cwd=None):
    done = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def find_python(version):
    pyenv = Path(os.environ.get("PYENV_ROOT", "~/.pyenv")).expanduser()
    found = [*pyenv.glob(f"versions/{version}.*/bin/python"), shutil.which(f"python{version}")]
    for python in filter(None, found):
        if subprocess.run([python, "-c", ""], capture_output=True).returncode == 0:
            return python
    return sys.executable


class Environment:
    """Hermes and nothing else, as its own installer leaves it: made by uv, with no pip."""

    def __init__(self, folder, version):
        self.python = folder / "bin" / "python"
        run("uv", "venv", "--python", find_python(PYTHONS[version]), folder)
        self.uv("install", f"hermes-agent[messaging]=={version}")
        self.pins = folder / "pins.txt"
        self.pins.write_text(self.uv("freeze"))

    def uv(self, *args):
        return run("uv", "pip", *args, "--python", self.python, cwd=self.python.parent)

    def pip(self, *args, cwd=None):
        self.uv("install", "pip")
        return run(self.python, "-m", "pip", *args, cwd=cwd or self.python.parent)

    def make_bare(self):
        self.uv("sync", self.pins)

    def moved_pins(self):
        return set(self.pins.read_text().splitlines()) - set(self.uv("freeze").splitlines())


class Repository:
    """A git repository of the working tree."""

    def __init__(self, folder):
        self.folder, self.url = folder, folder.as_uri()
        skipped = shutil.ignore_patterns(".*", "__pycache__", "build", "dist", "*.egg-info")
        shutil.copytree(ROOT, folder, ignore=skipped)
        run("git", "init", "--quiet", folder)
        self._commit()

    def release(self):
        """Version 99.0, with one more migration."""
        for name in ("hegi_memory/__init__.py", "plugin.yaml"):
            path = self.folder / name
            path.write_text(path.read_text().replace(__version__, "99.0"))
        script = NEXT_MIGRATION.format(migrate.revisions()[-1])
        (self.folder / "migrations" / "versions" / "9000_later.py").write_text(script)
        self._commit()

    def _commit(self):
        who = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        run("git", "add", "--all", cwd=self.folder)
        run("git", *who, "commit", "--quiet", "--no-gpg-sign", "-m", "Release", cwd=self.folder)


@pytest.fixture(scope="module")
def environments(tmp_path_factory):
    return functools.cache(lambda v: Environment(tmp_path_factory.mktemp("hermes") / "venv", v))


@pytest.fixture(params=PYTHONS)
def environment(request, environments):
    """Without the plugin. Its libraries may be left from the last test, which saves time."""
    made = environments(request.param)
    made.uv("uninstall", "hegi-memory")
    yield made
    assert made.moved_pins() == set()


@pytest.fixture
def repository(tmp_path):
    return Repository(tmp_path / "받은 파일" / "hegi-memory")


@pytest.fixture
def hermes(environment, tmp_path):
    home = tmp_path / "우리 연구실" / "profiles" / f"test-{uuid.uuid4().hex}"
    with Hermes(home, python=environment.python, config={"plugins": {"enabled": []}}) as made:
        yield made
    assert "allow_tool_override: true" not in (home / "config.yaml").read_text()


def hegi(hermes, *args):
    return json.loads(hermes.run("hegi", *args, "--json").stdout)


def check(hermes, name):
    return next(found for found in hegi(hermes, "doctor")["checks"] if found["name"] == name)


def give_a_memory(hermes, world):
    """Give the home real state and a memory, as some weeks of use would."""
    world.remember("Releases go out on Tuesdays.")
    world.stop()
    shutil.copytree(world.home.data, hermes.home / "hegi", dirs_exist_ok=True)
    return contents(hermes.home / "hegi")


def assert_upgraded_with_all_data(hermes, before):
    assert changed(hermes.home / "hegi", before) == []
    assert hegi(hermes, "migrate", "--apply")["applied"]
    audit = hegi(hermes, "audit")
    assert (audit["ok"], audit["memories"]) == (True, 1)


def test_a_folder_install_starts_bare_is_mended_and_updates(environment, repository, hermes, world):
    environment.make_bare()
    said = hermes.run("plugins", "install", repository.url, "--enable", check=True).stdout
    assert "override" not in said.lower()
    hermes.run("hegi", "setup", "--apply", "--professor-user-id", PROFESSOR["id"], check=True)
    hermes.start()
    assert hermes.ask("Are you there?")
    hermes.until(lambda: "cannot load" in hermes.logs(), "the worker's complaint")
    hermes.kill()

    lacking = check(hermes, "dependencies")
    assert lacking["status"] == "fail"
    run(*shlex.split(lacking["fix"]))
    before = give_a_memory(hermes, world)

    repository.release()
    hermes.run("plugins", "update", "hegi-memory", check=True)

    assert_upgraded_with_all_data(hermes, before)


def test_a_wheel_replaces_hegi_and_keeps_its_data(environment, repository, hermes, world, tmp_path):
    old = tmp_path / "old"
    (old / "old_hegi").mkdir(parents=True)
    (old / "old_hegi" / "__init__.py").write_text("def main(): print('the old one')")
    (old / "pyproject.toml").write_text(
        'build-system = {requires = ["hatchling"], build-backend = "hatchling.build"}\n'
        'project = {name = "hermes-hegi", version = "2.0", scripts = {hegi = "old_hegi:main"}}\n'
        'tool.hatch.build.packages = ["old_hegi"]\n'
    )
    environment.uv("install", old)
    run("uv", "build", "--wheel", "--out-dir", tmp_path / "dist", repository.folder)
    (wheel,) = (tmp_path / "dist").glob("*.whl")
    shutil.rmtree(repository.folder)

    environment.uv("install", wheel)
    hermes.run(*ENABLE, check=True)
    before = give_a_memory(hermes, world)

    # Removing the old package takes the script with it; the fix must bring it back.
    assert check(hermes, "old_plugin")["status"] == "warn"
    environment.uv("uninstall", "hermes-hegi")
    environment.uv("install", "--reinstall-package", "hegi-memory", wheel)
    (found,) = hermes.hegi("recall", "releases")
    assert found["text"] == "Releases go out on Tuesdays."
    assert changed(hermes.home / "hegi", before) == []


def test_pip_installs_and_upgrades_from_git(environment, repository, hermes, world):
    environment.pip("install", "--no-compile", f"git+{repository.url}")
    hermes.run(*ENABLE, check=True)
    before = give_a_memory(hermes, world)

    repository.release()
    environment.pip("install", "--no-compile", "--upgrade", f"git+{repository.url}")

    assert_upgraded_with_all_data(hermes, before)


@on_the_newest
def test_the_four_commands_of_the_readme_lead_to_a_report(environment, repository, hermes):
    environment.make_bare()
    variables = hermes.home / ".env"
    variables.write_text(f"{variables.read_text()}TELEGRAM_ALLOWED_USERS={PROFESSOR['id']}\n")
    hermes.start()

    environment.pip("install", "--no-compile", ".", cwd=repository.folder)
    hermes.run(*ENABLE, check=True)
    hermes.run("hegi", "setup", "--apply", check=True)
    hermes.restart()

    # Only so as not to wait ten minutes for the silence, nor script a model's minutes.
    found = yaml.safe_load((hermes.home / "hegi" / "config.yaml").read_text())
    hurry = {"episode": {"quiet_minutes": 0.1}, "daemon": {"poll_seconds": 0.2}}
    hermes.write_config(yaml.safe_dump(found | hurry | {"analysis": {"engine": "rules"}}))
    hermes.ask("Which day suits the releases?")
    hermes.ask("Decision: releases go out on Tuesdays.")

    def last_part():
        return [sent for sent in hermes.api.sent if "/hegi" in sent["text"]]

    (report,) = hermes.until(last_part, "the report")
    assert report["chat"]["id"] == GROUP["id"]
    assert "go out on Tuesdays" in report["text"]
    assert [c for c in hegi(hermes, "doctor")["checks"] if c["status"] == "fail"] == []
    assert hermes.hegi("run-once", "--diagnostic")["problems"] == []
    assert hermes.refused_hosts() == []


@on_the_newest
def test_the_scripts_of_a_fresh_clone_take_over_from_hegi_and_go_back(repository, hermes):
    plugin = hermes.home / "plugins" / "hegi-telegram"
    plugin.mkdir(parents=True)
    (plugin / "plugin.yaml").write_text("name: hegi-telegram\n")
    (plugin / "__init__.py").write_text(OLD_PLUGIN)
    activation.switch(hermes.home, on=["hegi-telegram"]).apply()
    hermes.configure()
    OldHegi(Home(hermes.home)).meeting("first", "Releases go out on Tuesdays.")
    script = repository.folder / "scripts" / "migrate-existing-install.sh"

    said = run(script, "--apply", "--runtime-home", hermes.home, "--hermes-python", hermes.python)
    assert [proposal["state"] for proposal in hegi(hermes, "proposals")] == ["pending"]

    run(*shlex.split(said.split("To roll back")[1].splitlines()[0]))
    assert hermes.run("hegi").stdout == "the old one\n"
