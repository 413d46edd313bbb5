"""Whether Hermes started this process, for an agent."""

import os

# A chat's tools get the first; a terminal chat's and a subagent's, the second; then a cron job,
# `execute_code` (whose environment is scrubbed), and a script that the gateway runs.
_MARKS = (
    "HERMES_SESSION_PLATFORM",
    "HERMES_SESSION_ID",
    "HERMES_SESSION_KEY",
    "HERMES_SESSION_CHAT_ID",
    "HERMES_CRON_SESSION",
    "HERMES_RPC_SOCKET",
    "HERMES_RPC_DIR",
    "_HERMES_GATEWAY",
)


def agents_mark() -> str:
    """The variable that says so, if one does. Only a command may ask: a gateway has them too."""
    return next((name for name in _MARKS if os.environ.get(name)), "")
