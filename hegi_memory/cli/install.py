"""Commands that set up and diagnose. They load even where our libraries are missing."""

import os
from dataclasses import asdict
from pathlib import Path

from hegi_memory.admin import setup
from hegi_memory.admin.doctor import examine
from hegi_memory.admin.setup import Discovery, Draft, Flags, discover, greeted_chat
from hegi_memory.cli.invocation import Invocation
from hegi_memory.errors import HegiError, InputError
from hegi_memory.hermes import activation, profiles, programs, settings
from hegi_memory.hermes.bots import masked
from hegi_memory.hermes.dependencies import PLUGIN
from hegi_memory.home import Home
from hegi_memory.model.audience import Place


def set_up(inv: Invocation) -> None:
    args = inv.args
    home, root = _places(inv)
    flags = Flags(
        chat_id=(args.chat_id or "").strip(),
        approvers=tuple(args.professor_user_id),
        curator_env=Path(args.curator_env).expanduser().absolute() if args.curator_env else None,
        project=args.project or "",
        groups=tuple(one.strip() for one in args.group),
        no_telegram=args.no_telegram,
        forest=Path(args.forest).expanduser().absolute() if args.forest else None,
    )
    if args.join and flags != Flags():
        raise InputError("a joined profile takes its settings from the curator; give --join alone")
    found = Discovery() if args.join else discover(home, root, flags)
    is_talk = inv.interactive and not inv.json
    if is_talk:
        found = _converse(inv, home, root, flags, found)
    if found.questions:
        raise InputError("\n".join([*map(str, found.questions), "Nothing was written."]))
    curator = args.join and Home.resolve(args.join)
    planned = setup.join(home, curator) if curator else setup.draft(home, found.values)
    if args.all_profiles and planned.config.recall.home:
        raise InputError(f"run --all-profiles in the curator, {planned.config.recall.home}")
    others, left = setup.join_all(home, root) if args.all_profiles else ([], [])

    shown = {"hermes_root": str(root), **_summary(planned)}
    if args.all_profiles:
        shown["profiles"] = ", ".join(other.profile.name for other in others)
    inv.fields({name.replace("_", " ").capitalize(): value for name, value in shown.items()}, 14)
    notes = [*found.notes, *left]
    if args.join and not setup.is_installed(planned.home.root):
        notes.append(
            "That profile does not have the plugin. --all-profiles links a folder install."
        )
    for note in notes:
        inv.warn(note)
    applies, unsaved = args.apply, "Nothing was written. Add --apply."
    if is_talk and not (applies or args.dry_run):
        unsaved = "Nothing was written."
        then = " and send a test message" if greeted_chat(planned.config) else ""
        applies = (inv.ask(f"\nSave this{then}? [y/N] ") or "").lower() in ("y", "yes")
    backup, sent = None, False
    if applies:
        # A script may run this every day, and the group should hear of it once.
        is_new = greeted_chat(planned.config) != greeted_chat(setup.current_config(planned.home))
        backup = planned.apply()
        for other in others:
            other.apply()
        sent = bool(greeted_chat(planned.config)) and (is_new or is_talk) and _greet(inv, planned)
    inv.say("\n" + (_outcome(inv, planned, backup) if applies else unsaved))
    inv.emit({**shown, "notes": notes, "applied": applies, "backup": backup, "sent": sent})


def _converse(inv: Invocation, home: Home, root: Path, flags: Flags, found: Discovery) -> Discovery:
    """A wrong answer is told, and its question is asked again."""
    while found.questions:
        question = found.questions[0]
        listed = (f"  {n}. {shown}" for n, shown in enumerate(question.options.values(), 1))
        inv.say("\n".join([question.prompt, *listed]))
        if not (typed := inv.ask(f"{question.how} (Enter to stop): ")):
            raise InputError("stopped, and nothing was written")
        try:
            answered = question.answered(flags, typed)
            found, flags = discover(home, root, answered), answered
        except InputError as error:
            inv.say(f"That will not do: {error}")
        inv.say()
    return found


def _greet(inv: Invocation, planned: Draft) -> bool:
    chat = masked(greeted_chat(planned.config))
    try:
        setup.greet(planned.home, planned.config)
    except (HegiError, ModuleNotFoundError) as error:
        inv.warn(f"\nThe test message to {chat} was not sent: {error}")
        return False
    inv.say(f"\nSent a test message to {chat}. Look for it in Telegram.")
    return True


def _places(inv: Invocation) -> tuple[Home, Path]:
    home, root = inv.home, profiles.root_of(inv.home.root)
    if inv.args.hermes_root:
        root = Home.resolve(inv.args.hermes_root).root
        if not (inv.args.runtime_home or os.environ.get("HERMES_HOME", "").strip()):
            home = Home(root)
    for folder in (root, home.root):
        if not folder.is_dir():
            raise InputError(f"{folder} is not a folder; give the Hermes home with --runtime-home")
    return home, root


def _summary(planned: Draft) -> dict[str, str]:
    home, config = planned.home, planned.config
    if config.recall.home:
        return {"runtime_home": str(home.root), "recalls_from": str(config.recall.home)}
    telegram = {"telegram": "not used: reports and approvals are in the terminal"}
    if config.uses_chat or config.groups:
        telegram = {
            "env_file": str(config.env_file(home)),
            "group": ", ".join(map(masked, config.conversations.by_chat)) or "none",
            "approvers": ", ".join(map(masked, config.conversations.approvers)) or "the terminal",
        }
    agents = [f"{agent.name} ({agent.db_path})" for agent in config.agents]
    return {
        "runtime_home": str(home.root),
        **telegram,
        "agents": ", ".join(agents) or f"this one ({home.hermes_state})",
        "store": config.memory.store,
        "project": config.memory.default_project,
        "archive": str(config.archive_folder(home)),
    }


def _outcome(inv: Invocation, planned: Draft, backup: Path | None) -> str:
    path = planned.home.config
    lines = [f"Wrote {path}." if planned.is_change else f"{path} already says this."]
    if backup:
        lines.append(f"The old file is {backup}.")
    steps = ["hermes gateway restart", "hegi doctor"]
    if not activation.is_enabled(planned.home.root, PLUGIN):
        steps.insert(0, activation.ENABLE)
    lines.append(programs.next_steps(steps, planned.home, inside_hermes=inv.host.ctx is not None))
    if inv.args.all_profiles:
        lines.append("Restart the other profiles' gateways too.")
    config = planned.config
    if groups := config.conversations.groups:
        is_sent = any(config.uses(Place.stored(group.id).platform) for group in groups)
        where = "a group" if is_sent else "`hegi review`"
        quiet = f"{config.episode.quiet_minutes:g}"
        lines.append(f"Then minutes arrive in {where} {quiet} minutes after the talk goes quiet.")
    if not config.recall.home:
        where = "in the first approver's private chat" if config.uses_chat else "in `hegi review`"
        lines.append(f"Lessons are proposed {where}.")
        if config.uses_telegram:
            lines.append("That person must have pressed Start in the bot's chat.")
        lines.append("Nothing is saved until someone approves it.")
    return "\n".join(lines)


def doctor(inv: Invocation) -> int:
    checks = examine(inv.home, inv.host)
    # Plain lines: a table would wrap the commands that are there to be copied.
    for check in checks:
        inv.say(f"{check.status:<5}{check.name:<14}" + check.detail.replace("\n", "\n" + " " * 19))
        if check.status != "ok":
            inv.say(f"{'fix:':>18} {check.fix}")
    statuses = [check.status for check in checks]
    inv.say(f"\nFailures: {statuses.count('fail')}. Warnings: {statuses.count('warn')}.")
    inv.emit({"ok": "fail" not in statuses, "checks": [asdict(check) for check in checks]})
    return int("fail" in statuses)


def uninstall(inv: Invocation) -> None:
    root = inv.home.root
    if not (root / "config.yaml").exists():
        raise InputError(f"{root} has no config.yaml, so no plugin is enabled there")
    backup = activation.switch(root, off=[PLUGIN]).apply()
    if activation.is_enabled(root, PLUGIN) and settings.read(root).is_managed("plugins.disabled"):
        raise HegiError("a managed configuration keeps the plugin on; ask its administrator")
    inv.say(f"{PLUGIN} is disabled in {root}. It stops with `hermes gateway restart`.")
    inv.say(f"Configuration, state, memories and archive stay in {inv.home.data}.")
    inv.say(f"To come back: {activation.ENABLE}")
    inv.emit({"disabled": True, "kept": inv.home.data, "backup": backup})
