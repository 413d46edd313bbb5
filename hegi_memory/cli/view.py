"""`hegi view`."""

from pathlib import Path

from hegi_memory.cli.invocation import Invocation
from hegi_memory.cli.recall import reading_curator
from hegi_memory.ops.view import content, page
from hegi_memory.util.files import private_dir


def write(inv: Invocation) -> int:
    with reading_curator(inv) as rt, inv.progress("Reading"):
        found = content.gather(rt)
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
