"""`hegi view`."""

import re
from pathlib import Path

from hegi_memory.admin.view import content, page
from hegi_memory.cli.invocation import Invocation
from hegi_memory.cli.recall import reading_curator
from hegi_memory.cli.viewer import viewer_of
from hegi_memory.errors import InputError
from hegi_memory.model import audience
from hegi_memory.util.files import private_dir


def write(inv: Invocation) -> int:
    with reading_curator(inv) as rt, inv.progress("Reading"):
        found = content.gather(rt, viewer_of(inv, rt, *map(_place, inv.args.chats)))
        html = page.render(rt, found)
    if inv.args.output:
        path = Path(inv.args.output).expanduser().absolute()
    else:
        private_dir(rt.home.data)
        path = rt.home.view
    page.write(path, html)
    for problem in found.problems:
        inv.warn(f"hegi: {problem}")
    inv.emit({"path": path, **found.counts})
    inv.say(f"Wrote {path}\nOpen it in a browser: {path.as_uri()}")
    return 0


def _place(chat: str) -> str:
    if not re.fullmatch(r"-?[0-9]+", chat.strip()):
        raise InputError(f"--for takes a group's id, or a person's for their private chat: {chat}")
    return audience.of_chat(chat.strip())
