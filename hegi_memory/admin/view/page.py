"""Renders the page and writes it."""

import base64
import hashlib
from collections.abc import Sequence
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from hegi_memory.admin.fleet import NEARLY_FULL
from hegi_memory.admin.view import arcs
from hegi_memory.admin.view.content import Content
from hegi_memory.admin.view.words import WORDS
from hegi_memory.errors import InputError
from hegi_memory.records.filing import safe
from hegi_memory.runtime import Runtime
from hegi_memory.util.files import write_atomic
from hegi_memory.util.sizes import in_bytes
from hegi_memory.util.text import one_line

_HERE = Path(__file__).parent
_DOCTYPE = b"<!doctype html"


def render(rt: Runtime, content: Content) -> str:
    """Every value is escaped and loses its secrets. The policy allows only our style and script."""

    def say(key: str, **values: object) -> str:
        return WORDS[key](content.language, **values) if key in WORDS else key.rpartition(".")[2]

    environment = Environment(
        loader=FileSystemLoader(_HERE),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: safe(value) if type(value) is str else value,
    )
    environment.filters.update(
        day=lambda at: f"{rt.config.local_time(at):%Y-%m-%d}",
        size=in_bytes,
        number="{:,}".format,
        percent="{:.0%}".format,
        # Secrets go first: half of one would not be recognised.
        line=lambda text, limit: one_line(safe(text), limit),
        sparkline=_sparkline,
    )
    style, script = ((_HERE / name).read_text("utf-8") for name in ("page.css", "page.js"))
    used = [share for profile in content.fleet for share in profile.trend]
    return environment.get_template("page.html").render(
        page=content,
        t=say,
        project=rt.config.memory.default_project,
        now=rt.config.local_time(rt.clock()),
        in_terminal=rt.config.terminal_may_approve,
        anchors={item.id: f"i{number}" for number, item in enumerate(content.items)},
        scale=min(2.0, max([1.0, *used])),
        nearly_full=NEARLY_FULL,
        arcs=arcs,
        style=Markup(style),
        script=Markup(script),
        style_hash=Markup(_hash(style)),
        script_hash=Markup(_hash(script)),
    )


def write(path: Path, html: str) -> None:
    """It replaces only a page, so that a slip of the hand cannot cost another file."""
    try:
        if path.exists() and not _is_page(path):
            raise InputError(f"{path} exists, and is not an HTML page; name another file")
        write_atomic(path.resolve(), html)
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}") from None


def _is_page(path: Path) -> bool:
    if not path.is_file():
        return False
    if path.suffix.lower() in (".html", ".htm"):
        return True
    with path.open("rb") as file:
        return file.read(len(_DOCTYPE)) in (b"", _DOCTYPE)


def _hash(source: str) -> str:
    return base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()


def _sparkline(values: Sequence[float], top: float) -> str:
    """Points in a box of 100 by 24, on the scale of the bars."""
    step = 100 / (len(values) - 1)
    heights = (22 - 20 * min(value / top, 1) for value in values)
    return " ".join(f"{place * step:.1f},{height:.1f}" for place, height in enumerate(heights))
