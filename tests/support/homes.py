"""Hermes profiles as files on disk, and a way to tell that none of them changed."""

import shutil
import stat

import yaml

from support.hermes_db import GROUP, PROFESSOR, HermesDb

TOKEN = "800000001:" + "Ab_-" * 8 + "001"


def profile(home, *, users=PROFESSOR[1], token=TOKEN, groups=(GROUP,), plugins=(), **config):
    """A profile whose bot has heard these groups. Without a token it has no Telegram."""
    home.mkdir(parents=True, exist_ok=True)
    settings = yaml.safe_dump({"plugins": {"enabled": list(plugins)}, **config})
    (home / "config.yaml").write_text(f"# Mine.\n{settings}", encoding="utf-8")
    if token:
        (home / ".env").write_text(f"TELEGRAM_BOT_TOKEN={token}\nTELEGRAM_ALLOWED_USERS={users}\n")
        (home / ".env").chmod(0o600)
    db = HermesDb(home / "state.db")
    for group in groups if token else ():
        db.hear(PROFESSOR, "Good morning.", session=db.group(group, name=f"Lab {group[-1]}"))
    if token:
        db.private()
    db.close()
    return home


def leave_log_behind(path, connection):
    """Close the connection, and leave its database's files as a killed process would."""
    sidecars = {file: file.read_bytes() for file in path.parent.glob(f"{path.name}*")}
    assert len(sidecars) == 3
    connection.close()
    for file, content in sidecars.items():
        file.write_bytes(content)


def contents(root):
    """Every name below `root`, with its mode and bytes."""
    return {
        path.relative_to(root).as_posix(): (mode(path), path.is_file() and path.read_bytes())
        for path in root.rglob("*")
    }


def changed(root, before):
    now = contents(root)
    return sorted(name for name in before | now if before.get(name) != now.get(name))


def mode(path):
    return stat.S_IMODE(path.lstat().st_mode)


def unconfigured(world):
    shutil.rmtree(world.home.data)
    return world
