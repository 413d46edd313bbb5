"""Tells what somebody said from what Hermes wrote around it. Standard library only."""

import json
import re
from typing import NamedTuple

from hegi_memory.hermes.conversations import Session


class Speech(NamedTuple):
    text: str
    speaker: str = ""
    speaker_id: str = ""
    quoted: str = ""
    """The start of the message that it replies to."""


_JSON = "\x00json:"
# Compaction stores these under a person's role or the agent's.
_SUMMARY = re.compile(
    r"\[(?:CONTEXT (?:COMPACTION|SUMMARY)|PRIOR CONTEXT|Your active task list"
    r"|(?:Recent|Session Arc|Durable|Depth-\d+) Summary\b)"
)
_MACHINE = re.compile(
    r"\[(?:System: |SYSTEM: |IMPORTANT: |ASYNC DELEGATION|Continuing toward|Cron delivery: "
    r"|Delivered from |Session was just handed off|Runtime note:|SYSTEM\]|Planning state preserved)"
    r"|Cronjob Response:|This turn did not complete\b|Your request was not processed\. "
    r"|An automated delivery was interrupted and was not run again\."
    r"|You've reached the maximum number of tool-calling|You just executed tool calls but"
)
_UNSENT = re.compile(r"\W{0,2}(?:NO[_ ]REPLY|SILENT|\(empty\))\W{0,2}\Z|Operation interrupted[:. ]")
_QUOTE = re.compile(r'\[Replying to(?: your previous message)?: "')
_QUOTE_CHARS = 500
# A quote may itself hold what ends one. The last end is taken, so that none of it becomes speech.
_REPLY = re.compile(_QUOTE.pattern + r'(.*)"\]\n\n', re.DOTALL)
_LABELLED_REPLY = re.compile(_QUOTE.pattern + r'(.*?)"\]\n\n(?=\[[^\n]{1,130}\|\w+\]\n)', re.DOTALL)
_STEER = re.compile(r"\[OUT-OF-BAND USER[^\n]*\n(.*)\n\[/OUT-OF-BAND USER MESSAGE\]\s*", re.DOTALL)
# Discord and Slack put other people's messages first. The last end is taken here too.
_CONTEXT = re.compile(
    r"\[(?:Recent channel messages\]|Context around the replied-to|Messages prefixed with \[unv"
    r"|Thread context — prior).*\n\[(?:New message\]\n|End of thread context\]\n\n)",
    re.DOTALL,
)
_LABEL = re.compile(r"\[([^\n]{1,130}?)\|(-?\d+|unknown)\](?:\n|\Z)")
_JOINED = re.compile(r"\n\n\[(?:Replying to[: ]|[^\n\]]{1,130}\](?: |\n)|[^\n]{1,130}\|\w+\]\n)")
_NAME = re.compile(r"\[([^\n\]]{1,130})\] ")
_NOTICE = re.compile(
    r"^\[(?:The user (?:sent|attached|attempted|shared)|User (?:sent|attached)|System note: "
    r"|If you need a closer look|You can (?:also )?examine|Note: model was just|Voice input "
    r"|Voice channel now|Triggering message id|Observed Telegram attachment|Replied-to "
    r"|Image attached|Attached image|screenshot(?=\])"
    r"|(?:image|video|audio|document) '[^\n]{0,300}' saved at"
    r"|(?:[A-Z][a-z]{2} )?\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d)"
    r"(?:[^\n\]]*+\]|(?s:.*?)(?:\]$|\Z))\s*",
    re.MULTILINE,
)
# Hermes puts a voice message's transcript in quotation marks, ahead of the sender's label.
_VOICE = re.compile(r'"((?:[^"\n]|(?<=\s)"[^"\n]*+")++)"(?:\n\n|\s*\Z)')
_FILE = re.compile(r"\[Content of [^\n]{1,300}\]:\n")
_INJECTED = re.compile(
    r"<(memory-context|think|REASONING_SCRATCHPAD)>.*?(?:</\1>|\Z)"
    r"|\n--- (?:Attached Context|Context Warnings) ---\n.*",
    re.DOTALL,
)


def text_of(content: object) -> str:
    """A row's content as text. Of a list of parts, only the text parts count."""
    if isinstance(content, bytes):
        content = content.decode("utf-8", "replace")
    if isinstance(content, str) and not content.startswith(_JSON):
        return content
    if not isinstance(content, str | list):
        return "" if content is None else str(content)
    try:
        value = json.loads(content[len(_JSON) :]) if isinstance(content, str) else content
    except (ValueError, RecursionError):
        return ""
    parts = value if isinstance(value, list) else [value]
    texts = (part.get("text") if isinstance(part, dict) else part for part in parts)
    return "\n".join(text for text in texts if isinstance(text, str))


def agent_speech(content: object) -> str:
    """What an `assistant` row said to the chat; empty if nothing."""
    text = _without_injections(text_of(content)).strip()
    if text[:1] == "[" and _SUMMARY.match(text):
        return ""
    return "" if _UNSENT.match(text) or _MACHINE.match(text) else text


def person_speech(content: object, session: Session) -> Speech | None:
    """What the person in a `user` row said, and who they are; None if nobody said anything."""
    text = _without_injections(text_of(content)).lstrip()
    text = _CONTEXT.sub("", text, count=1) if "\n[" in text else text
    if steer := _STEER.fullmatch(text):
        text = "" if session.shared else steer[1]  # it has no label to say who typed it
    if _SUMMARY.match(text) or _MACHINE.match(text):
        return None
    quoted = ""
    # Where several may speak, only the row's own label says who did.
    name, user_id = session.user_name, "" if session.shared else session.user_id
    if text[:1] in '["':
        text = _without_leading_notices(text)
        if reply := (session.shared and _LABELLED_REPLY.match(text)) or _REPLY.match(text):
            quoted, text = reply[1][:_QUOTE_CHARS], _without_leading_notices(text[reply.end() :])
        elif _QUOTE.match(text):
            return None
        text = _as_if_typed(text)
        # In one person's own session, a label with another id is only something they typed.
        label = _LABEL.match(text) if session.source in ("telegram", "") else None
        if label and (session.shared or label[2] == user_id):
            name, user_id, text = label[1], label[2].replace("unknown", ""), text[label.end() :]
            # A label can be typed too: after the sender's name, or in the message replied to.
            if "] [" in name or (reply and _ends_a_quote(text)):
                user_id = ""
        elif session.shared and (label := _NAME.match(text)):
            name, text = label[1], text[label.end() :]
    if "[" in text:
        # A file's text runs into its caption with nothing between, so neither is taken.
        text = "" if _FILE.match(text) or _SUMMARY.match(text.lstrip()) else _NOTICE.sub("", text)
    if text.startswith("[") and _MACHINE.match(text):
        return None
    text = text.strip()
    return Speech(text, name, user_id, quoted) if text else None


def first_message(text: str) -> str:
    """Compaction joins several people's messages into one row, under the first one's label."""
    joint = _JOINED.search(text)
    return text[: joint.start()] if joint else text


def _ends_a_quote(text: str) -> bool:
    return bool(re.search(r'"\]\n\n["\[]', text.partition("[Replying to")[0]))


def _as_if_typed(text: str) -> str:
    """A quotation that leads a typed message is left as it is."""
    spoken, end = "", 0
    while voice := _VOICE.match(text, end):
        spoken, end = f"{spoken}{voice[1]}\n", voice.end()
    rest = text[end:]
    if spoken and (label := _LABEL.match(f"{rest}\n") or _NAME.match(f"{rest} ")):
        return label[0] + spoken + rest[label.end() :]
    return text if rest else spoken


def _without_injections(text: str) -> str:
    return _INJECTED.sub("", text) if "<" in text or "\n--- " in text else text


def _without_leading_notices(text: str) -> str:
    position = 0
    while notice := _NOTICE.match(text, position):
        position = notice.end()
    return text[position:]
