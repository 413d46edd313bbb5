"""What the user docs of release 1 show. Others have built on it, so these lists only grow.

The modules are named in strings, out of the reach of a tool that rewrites imports.
"""

import inspect
import re
from importlib import import_module
from pathlib import Path
from typing import get_args

import pytest

NAMES = {
    "config": "Config",
    "errors": "RefusedError UnavailableError InDoubtError RetryLaterError PermanentError",
    "home": "Home",
    "hookspecs": "Setup hegi_stores hegi_channels hegi_sources hegi_proposers",
    "jobs.service": "Duty Service",
    "model.memory": "Change Commit Edit Memory",
    "model.ports": "Channel Sent Store",
    "model.proposals": "Candidate",
    "model.sources": "Batch Said Source",
    "records.destinations": "for_approver",
    "records.filing": "file_report unseen",
    "search.opening": "search_among",
    "stores.journaled": "JournaledStore",
    "testing": "StoreContract",
    "util.files": "private_dir write_atomic",
    "util.text": "digest",
}
# Release 1 already gave these out from a module of the package.
FROM_BELOW = ("config", "testing")
# The arguments given by position, then those given by name. No other may be required.
CALLS = {
    "model.sources:Said": ("at source source_id chat_id role speaker text", ""),
    "model.sources:Batch": ("messages cursor", "more"),
    "model.memory:Memory": ("id text hash path", ""),
    "model.memory:Edit": ("id path before after", ""),
    "model.memory:Commit": ("key memory_id path edits", ""),
    "model.memory:Change": ("store op text", "title"),
    "model.proposals:Candidate": ("kind change", ""),
    "model.ports:Sent": ("", ""),
    "config:Config": ("", ""),
    "home:Home": ("root", ""),
    "hookspecs:Setup": ("home config", ""),
    "hookspecs:hegi_sources": ("setup", ""),
    "jobs.service:Duty": ("name run", ""),
    "jobs.service:Service": ("", "duties"),
    "records.destinations:for_approver": ("config", ""),
    "records.filing:unseen": ("conn candidates", ""),
    "records.filing:file_report": ("rt conn", "candidates destination kind title language"),
    "search.opening:search_among": ("memories query limit", ""),
    "stores.journaled:JournaledStore": ("setup name", ""),
    "util.files:private_dir": ("path", ""),
    "util.files:write_atomic": ("path content", ""),
    "util.text:digest": ("text", ""),
}
MEMBERS = {
    "model.memory:Draft": "key change",
    "model.memory:Change": "op text targets",
    "model.ports:Channel": "limit send close",
    "model.sources:Source": "name read",
    "stores.journaled:JournaledStore": "entries search plan stored write",
}
COMMANDS = {
    "try": "--chat-id --professor-user-id --reply --language --keep --meetings "
    "--base-url --model --api-key-env en ko",
    "meetings": "",
    "actions": "--all done",
    "status": "",
    "proposals": "--open",
    "reply": "",
    "review": "",
    "run-once": "--dry-run --send --diagnostic",
    "recall": "--limit",
    "why": "",
    "reindex": "",
    "lessons": "--dry-run --execute --quick --full",
    "checkpoint": "--session --dry-run",
    "rebuild": "--session --budget",
    "fts-index": "",
    "fts-search": "--limit",
    "fleet": "",
    "upkeep": "--dry-run --execute",
    "govern": "--posture --dry-run --apply off governed",
    "journey": "--graph",
    "edit": "--text --file",
    "forget": "--purge",
    "view": "--output",
    "undo": "",
    "audit": "",
    "dead-letters": "retry discard",
    "backup": "",
    "restore": "--dry-run --apply --backup",
    "setup": "--dry-run --apply --hermes-root --chat-id --professor-user-id "
    "--curator-env --project --no-telegram --join --all-profiles",
    "doctor": "",
    "migrate": "--dry-run --apply",
    "export-diagnostics": "--output",
    "uninstall": "--keep-data",
}
SCRIPTS = {
    "migrate-existing-install.sh": "--dry-run --apply --runtime-home "
    "--keep-old-service --hermes-python",
    "rollback.sh": "--dry-run --apply --runtime-home --backup-dir --restore-db "
    "--enable-old-service",
}
KEYS = {
    "": "version enabled language timezone agents profiles extensions",
    "telegram": "enabled chat_id curator_env api_base_url approval_bot_token_env",
    "agents": "name db_path",
    "episode": "quiet_minutes max_gap_minutes minimum_agents minimum_messages "
    "maximum_messages longest_minutes timestamp_bucket_seconds "
    "initial_lookback_minutes",
    "analysis": "engine base_url api_key_env provider model max_input_chars chunk_chars"
    " max_output_tokens timeout_seconds prompt_version",
    "archive": "local_spool nas_root sync_when_available markdown json",
    "memory": "enabled store professor_user_ids default_project terminal_approval "
    "read_server search_tool draft_server draft_tool auto_commit auto_draft"
    " require_professor_approval",
    "memory.approval": "cli queue_root timeout_seconds forest_cli forest_root backup_script "
    "allow_autonomous_commit require_reply_or_meeting_id "
    "require_fresh_search require_draft_validation "
    "require_post_commit_validation require_audit require_index "
    "require_backup",
    "search": "semantic model",
    "recall": "enabled home max_memories budget_chars timeout_seconds",
    "lessons": "enabled quiet_minutes lookback_days digest_hours digest_limit",
    "upkeep": "enabled every_days check_hosts",
    "retention": "messages_days jobs_days backups",
    "daemon": "poll_seconds",
    "reports": "telegram channel remind_hours",
    "v3": "enabled",
    "v4": "enabled",
    "v5": "enabled",
}


def find(place):
    module, _, name = place.partition(":")
    return getattr(import_module(f"hegi_memory.{module}"), name)


def words_of(text):
    return set(re.findall(r"[\w-]+", text))


@pytest.mark.parametrize("module", NAMES)
def test_each_name_is_at_home_in_its_documented_module(module):
    for name in NAMES[module].split():
        home = find(f"{module}:{name}").__module__
        is_below = module in FROM_BELOW and home.startswith(f"hegi_memory.{module}.")
        assert is_below or home == f"hegi_memory.{module}", name


@pytest.mark.parametrize("place", CALLS)
def test_each_documented_call_still_fits(place):
    by_position, by_name = (names.split() for names in CALLS[place])
    bound = inspect.signature(find(place)).bind(*by_position, **{name: name for name in by_name})
    assert {name: bound.arguments.get(name) for name in by_position} == {n: n for n in by_position}


@pytest.mark.parametrize("place", MEMBERS)
def test_each_documented_member_is_there(place):
    owner = find(place)
    assert set(MEMBERS[place].split()) <= {*dir(owner), *inspect.get_annotations(owner)}


def test_an_extension_is_given_what_the_examples_use(world):
    rt, setup = world.rt, find("hookspecs:Setup")(world.home, world.rt.config)
    assert find("hookspecs:hookimpl").project_name == "hegi_memory"
    assert rt.home.root == setup.home.root == world.home.root
    assert rt.config.telegram.chat_id and setup.config.extensions == {}
    assert isinstance(rt.forest, find("model.memory:StoreRef"))
    with rt.db.write() as conn:
        assert find("records.filing:unseen")(conn, []) == []


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_keeps_its_flags(world, command):
    result = world.hegi(command, "--help")
    assert result.status == 0
    assert {"--json", "--runtime-home", *COMMANDS[command].split()} <= words_of(result.out)


@pytest.mark.parametrize("script", SCRIPTS)
def test_each_script_keeps_its_flags(script):
    """Running one would build an environment, and the reference is written from its parser."""
    root = Path(__file__).parents[2]
    reference = (root / "docs" / "commands.md").read_text("utf-8").splitlines()
    (usage,) = (line for line in reference if line.startswith(f"scripts/{script} "))
    assert (root / "scripts" / script).exists() and set(SCRIPTS[script].split()) <= words_of(usage)


@pytest.mark.parametrize("path", KEYS)
def test_each_configuration_key_is_there(path):
    section = find("config:Config")
    for name in filter(None, path.split(".")):
        kind = section.model_fields[name].annotation
        section = next(one for one in (kind, *get_args(kind)) if hasattr(one, "model_fields"))
    known = {field.alias or name for name, field in section.model_fields.items()}
    assert set(KEYS[path].split()) <= known
