"""The two tools of HEGI's MCP servers, called through Hermes."""

import re
import time
from typing import Any

from hegi_memory.errors import TransientError, UnavailableError
from hegi_memory.hookspecs import Setup
from hegi_memory.util.codec import mapping

_ROWS = ("results", "matches", "memories", "items")
# A gateway starts its plugins before it has connected to its MCP servers.
_STARTUP_SECONDS = 30
# Hermes's words for a call that it never sent.
_NOT_SENT = re.compile(r"Unknown tool|MCP server '.*' (is not connected|is unreach|transport is)")


class NotSentError(TransientError):
    """The server never heard the call."""


class Tools:
    def __init__(self, setup: Setup) -> None:
        self._dispatch = setup.dispatch_tool
        self._settings = settings = setup.config.memory
        self._ready_by = time.monotonic() + min(_STARTUP_SECONDS, settings.approval.timeout_seconds)

    def require_gateway(self) -> None:
        if self._dispatch is None:
            raise UnavailableError(
                "the mcp store works only in a running gateway, since no other process has "
                "Hermes's MCP tools; start it with `hermes gateway run`"
            )

    def search(self, query: str, limit: int) -> list[dict[str, Any]]:
        tool = self._settings.search_tool
        arguments = {"query": query, "limit": limit, "include_body": True}
        reply = self._call(self._settings.read_server, tool, arguments)
        rows = next((reply[name] for name in _ROWS if name in reply), None)
        if not (isinstance(rows, list) and all(isinstance(row, dict) for row in rows)):
            raise TransientError(f"{tool} did not answer with a list under {', '.join(_ROWS)}")
        return rows

    def create_draft(self, fields: dict[str, Any]) -> str:
        tool = self._settings.draft_tool
        draft_id = draft_id_in(self._call(self._settings.draft_server, tool, fields))
        if not draft_id:
            raise TransientError(f"{tool} did not answer with a usable `draft_id`")
        return draft_id

    def _call(self, server: str, tool: str, arguments: dict[str, Any]) -> dict[str, Any]:
        self.require_gateway()
        assert self._dispatch
        name = "__".join(re.sub(r"[^A-Za-z0-9_]", "_", part) for part in ("mcp", server, tool))
        while True:
            outer = mapping(self._dispatch(name, arguments))
            error = str(outer.get("error") or "")
            if not error.startswith("Unknown tool") or time.monotonic() > self._ready_by:
                break
            time.sleep(0.1)
        if _NOT_SENT.match(error):
            raise NotSentError(f"{tool} is not connected; see `{server}` in Hermes's `mcp_servers`")
        reply = mapping(outer.get("structuredContent")) or mapping(outer.get("result"))
        # The SDK wraps a tool that returns text in one more `result`.
        reply = mapping(reply["result"]) if set(reply) == {"result"} else reply
        if error or reply.get("error") or reply.get("ok") is False:
            raise TransientError(f"{tool} failed; see the log of the MCP server `{server}`")
        return reply


def draft_id_in(reply: dict[str, Any]) -> str:
    """It becomes an argument of the approval command, so it must not look like an option."""
    value = reply.get("draft_id", reply.get("id"))
    is_usable = type(value) in (str, int) and re.fullmatch(r"\w[\w.:+@-]{0,199}", str(value))
    return str(value) if is_usable else ""
