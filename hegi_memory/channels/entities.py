"""Formatting as entities beside the text, so that nothing in the text is ever read as markup."""

import re

from telegram import MessageEntity

from hegi_memory.model.commands import REPORT_ID

# Telegram would turn a quoted /command into a button that sends it, and a @name into a ping.
# Set as code, they do neither, and a tap copies them.
_CODE = re.compile(
    rf"/memory (?:remember|기억해)|(?<![\w/<>])/[a-z0-9_]+(?:@\w+)?(?![\w/])|(?<!\w)@[a-z0-9_]{{3,}}"
    rf"|{REPORT_ID.pattern}",
    re.IGNORECASE,
)
_MOST = 100


def entities_for(text: str) -> list[MessageEntity]:
    found = [
        MessageEntity(MessageEntity.CODE, match.start(), len(match[0]))
        for match in _CODE.finditer(text)
    ]
    return list(MessageEntity.adjust_message_entities_to_utf_16(text, found[:_MOST]))
