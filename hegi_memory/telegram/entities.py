"""Formatting as entities beside the text, so that nothing in the text is ever read as markup."""

import re

from telegram import MessageEntity

from hegi_memory.model import commands

# Telegram would turn a quoted /command into a button that sends it, and a @name into a ping.
# Set as code, they do neither, and a tap copies them.
_CODE = re.compile(
    rf"(?<![\w/<>])/[a-z0-9_]+(?:@\w+)?(?![\w/])|(?<!\w)@[a-z0-9_]{{3,}}"
    rf"|{commands.REPORT_ID.pattern}",
    re.IGNORECASE,
)
_MOST = 100


def entities_for(text: str) -> list[MessageEntity]:
    found: list[MessageEntity] = []
    end = 0
    while len(found) < _MOST and (match := _CODE.search(text, end)):
        start, end = match.span()
        line = text[start:].partition("\n")[0]
        # All of it, or a tap on "/memory remember 2" would copy a command that covers more.
        if match[0] == "/memory" and commands.parse(line):
            end = start + len(line)
        found.append(MessageEntity(MessageEntity.CODE, start, end - start))
    return list(MessageEntity.adjust_message_entities_to_utf_16(text, found))
