"""One memory as Markdown: front matter, title, parent link, claim, evidence."""

import json
import posixpath
import re
import unicodedata
from collections.abc import Iterator, Mapping

from hegi_memory.errors import RefusedError
from hegi_memory.model.memory import Draft, Memory, Provenance
from hegi_memory.stores.forest import layout
from hegi_memory.util.text import clean, digest, one_line, timestamp

_END_OF_CLAIM = "<!-- end of claim -->"
_EVIDENCE = "\n## Evidence\n"
_FRONT_MATTER = re.compile(r"\A---[ \t]*\n(.*?\n)??---[ \t]*(?:\n|\Z)", re.S)
_FIELD = re.compile(r"^(id|date|project|audience):[ \t]*(.*?)[ \t]*$", re.M)
_TITLE = re.compile(r"\A\s*#[^\S\n](.*)")
_LINK = re.compile(r"\[\[([^\[\]\n]+)\]\]")
# A line that only points elsewhere, such as `Parent: [[...]]`.
_LINK_LINE = re.compile(r"^(?:[-*] |[^\n:\[]{1,24}: )?\[\[\.\./[^\]\n]+\]\][ \t]*(?:\n|\Z)", re.M)
# The hash of the hint that `memory-forest init` leaves in the top file. It is no memory.
_STARTER = "2ca0b73c167b4b5b"
# The place before a tag, or inside an image's `![`, with the backslashes that stand there.
_LIVE = re.compile(r"(?<!\\)((?<=!)\\*(?=\[)|\\*(?=<[A-Za-z/?]|<![A-Za-z]))")
_FENCE = re.compile(r" {0,3}(`{3,}|~{3,})")
# What an editor puts on a text without changing its words: a line that is only a link, a tag,
# a block's id, link brackets and targets, emphasis, a highlight, and a backslash before a sign.
_MARK = re.compile(
    r"^\[\[[^\]\n]+\]\][ \t]*$|(?:^|\s)#(?=[\d/-]*[^\W\d])[\w/-]+|\s\^[a-z0-9]{6}[ \t]*$"
    r"|\[\[(?:[^\]\n|]+\|)?|\]\]|\*|==|\\(?=[^\w\s]|_)",
    re.M,
)


def escape(text: str) -> str:
    """Keep text from being read as a link, HTML, an image or our marker."""
    return _LIVE.sub(r"\1\1\\", re.sub(r"\[(?=\\*\[)|<(?=\\*!--)", r"\g<0>\\", text))


def unescape(text: str) -> str:
    if "\\" not in text:
        return text
    text = _LIVE.sub(lambda run: run[1][: len(run[1]) // 2] if len(run[1]) % 2 else run[1], text)
    return re.sub(r"(\[)\\(?=\\*\[)|(<)\\(?=\\*!--)", r"\1\2", text)


def parse(path: str, content: str) -> Memory | None:
    """The memory in a file, whoever wrote it. None if it holds only a title and links."""
    front, body = _split(content)
    title = _TITLE.match(body)
    claim = body[title.end() if title else 0 :].partition(_END_OF_CLAIM)[0]
    claim = _LINK_LINE.sub("", claim).strip()
    if not path.startswith(layout.STM):
        said = [line for line in claim.split("\n") if line.strip() and not line.startswith("#")]
        if all(digest(line).startswith(_STARTER) for line in said):
            return None
    elif not claim and title and _END_OF_CLAIM not in body:
        claim = title[1].strip()
    if not claim:
        return None
    fields = {name: _scalar(value) for name, value in _FIELD.findall(front)}
    folders = path.split("/")[1:-1]
    return Memory(
        id=layout.id_of(path),
        text=unescape(claim),
        hash=digest(content),
        path=path,
        title=unescape(title[1].strip()) if title else posixpath.basename(path)[:-3],
        date=fields.get("date", ""),
        project=fields.get("project", folders[0] if folders else ""),
        audience=fields.get("audience", ""),
    )


def claims(content: str) -> list[str]:
    """What a file may be claiming: all above its evidence, with or without the first heading."""
    body = _split(content.lstrip())[1]
    body = body.partition(_END_OF_CLAIM if _END_OF_CLAIM in body else _EVIDENCE)[0]
    body = unescape(_LINK_LINE.sub("", body))
    heading = re.search(r"^#+[^\S\n](.*)", body, re.M)
    if heading is None or bare(body[: heading.start()]):
        return [body]
    below = body[heading.end() :]
    return [below, body] if bare(below) or _END_OF_CLAIM in content else [below, heading[1]]


def bare(text: str) -> str:
    return one_line(_MARK.sub("", text))


def is_same(claim: str, approved: str) -> bool:
    """Marks may be added. One that was approved, such as `#general`, is a word like any other."""
    marks = map(str.strip, _MARK.findall(claim))
    kept = all(mark.strip() in marks for mark in _MARK.findall(approved))
    return bool(approved) and kept and bare(claim) == bare(approved)


def says(content: str, approved: str) -> bool:
    return any(is_same(claim, approved) for claim in claims(content))


def declared_id(content: str) -> str:
    return _scalar(dict(_FIELD.findall(_split(content)[0])).get("id", ""))


def merges(content: str) -> list[str]:
    """The proposals whose evidence has joined it."""
    return re.findall(r"^Merged from (\S+), approved by", content, re.M)


def render(path: str, draft: Draft) -> str:
    """A new leaf. The link stands above the claim, where no unclosed code fence can hide it."""
    change, why = draft.change, draft.provenance
    targets = ", ".join(target.id for target in change.targets)
    fields = {
        "id": layout.id_of(path),
        "date": change.date,
        "project": change.project,
        "kind": why.kind,
        "audience": change.audience,
        "subject": why.subject,
        "report": why.report,
        "proposal": why.proposal,
        "approved_by": why.approved_by,
        "approved_at": timestamp(why.approved_at),
        "approval_message": why.approval_message,
        "supersedes" if change.op == "replace" else "kept_beside": targets,
    }
    title = escape(one_line(clean(change.title) or change.text, 80))
    parts = [f"# {title}", layout.parent_link(path), escape(change.text), _END_OF_CLAIM]
    content = _normal(f"---\n{_lines(fields)}---\n" + "\n\n".join(parts) + _evidence(why) + "\n")
    read_back = parse(path, content)
    if read_back is None or read_back.text != change.text:
        raise RefusedError("the text is empty, or has spacing or characters that a file would lose")
    return content


def with_evidence(content: str, why: Provenance) -> str:
    """The same claim, said again."""
    if _END_OF_CLAIM not in content and declared_id(content).startswith("m-"):
        content = content.replace(_EVIDENCE, f"\n{_END_OF_CLAIM}\n{_EVIDENCE}", 1)
    marker = "" if _END_OF_CLAIM in content else f"\n\n{_END_OF_CLAIM}"
    when = timestamp(why.approved_at)
    note = f"Merged from {why.proposal}, approved by {why.approved_by} at {when}."
    return _normal(f"{content.rstrip()}{marker}\n\n{_quoted(note)}{_evidence(why)}\n")


def archived(content: str, why: Provenance, successor: str) -> str:
    """A leaf for the archive, from where its links would lead nowhere."""
    front, body = _split(content)
    body = re.sub(r"\[(?=\[)", r"[\\", _LINK_LINE.sub("", body))
    return f"---\n{escape(front)}{_retirement(why, successor)}---\n{body}"


def superseded_in_place(path: str, content: str, why: Provenance, successor: str) -> str:
    """A leaf that cannot be moved: it claims nothing, and keeps its old words below."""
    front, body = _split(content)
    parts = [f"# Superseded by {successor}", layout.parent_link(path), _END_OF_CLAIM]
    old = _LINK_LINE.sub("", body).replace(_END_OF_CLAIM, "").strip()
    quoted = re.sub(r"(?m)^", "> ", re.sub(r"\[(?=\[)", r"[\\", old))
    return f"---\n{front}{_retirement(why, successor)}---\n" + "\n\n".join([*parts, quoted]) + "\n"


def links(path: str, content: str) -> Iterator[str]:
    """Where each link outside a code fence leads."""
    fence = ""
    for line in content.split("\n") if "[[" in content else ():
        mark = _FENCE.match(line)
        if mark and (not fence or mark[1].startswith(fence)):
            fence = "" if fence else mark[1]
        elif not fence:
            yield from (_resolve(path, link) for link in _LINK.findall(line))


def without_links(path: str, content: str, gone: set[str]) -> str:
    """Drop the lines that only link to `gone`, and turn other such links into its id."""

    def line(found: re.Match[str]) -> str:
        return "" if gone.intersection(links(path, found[0])) else found[0]

    def link(found: re.Match[str]) -> str:
        target = _resolve(path, found[1])
        return layout.id_of(target) if target in gone else found[0]

    return _LINK.sub(link, _LINK_LINE.sub(line, content))


def _resolve(path: str, link: str) -> str:
    target = re.split(r"[|#]", link)[0].strip()
    suffix = "" if target.endswith((".md", ".jsonl")) else ".md"
    return posixpath.normpath(posixpath.join(posixpath.dirname(path), target + suffix))


def _split(content: str) -> tuple[str, str]:
    front = _FRONT_MATTER.match(content)
    return (front[1] or "", content[front.end() :]) if front else ("", content)


def _retirement(why: Provenance, successor: str) -> str:
    fields = {
        "superseded_by": successor,
        "retired_by": why.approved_by,
        "retired_at": timestamp(why.approved_at),
    }
    return _lines(fields)


def _lines(fields: Mapping[str, str]) -> str:
    """A JSON string is a YAML string too, and stays on its line."""
    values = {name: json.dumps(clean(value), ensure_ascii=False) for name, value in fields.items()}
    lines = "".join(f"{name}: {value}\n" for name, value in values.items() if value != '""')
    return lines.replace("[", r"\u005b")


def _scalar(value: str) -> str:
    """Editors rewrite front matter with other quotes, or with none."""
    try:
        return clean(json.loads(value)) if value.startswith('"') else value.strip("'")
    except ValueError:
        return value


def _evidence(why: Provenance) -> str:
    items = []
    for item in why.evidence:
        when = timestamp(item.at) if item.at else ""
        where = [item.speaker, when, f"{item.source} {item.message_id}"]
        quote = re.sub(r"(?m)^", "> ", escape(clean(item.quote)))
        items.append(f"\n\n{quote}\n>\n> — {_quoted(', '.join(filter(None, where)))}")
    return "\n\n## Evidence" + "".join(items) if items else ""


def _quoted(text: str) -> str:
    return escape(one_line(clean(text)))


def _normal(content: str) -> str:
    """The form that reading the file gives, so that its hash is the same."""
    return unicodedata.normalize("NFC", content.replace("\r", "\n"))
