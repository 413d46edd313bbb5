"""What the Hermes process that loaded the plugin can do for it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Host:
    """The standalone command has no context, and so no model and no tools."""

    ctx: Any = None
    """Hermes's `PluginContext`."""
    in_gateway: bool = False

    @property
    def llm(self) -> Any:
        return getattr(self.ctx, "llm", None)

    @property
    def dispatch_tool(self) -> Callable[[str, dict[str, Any]], str] | None:
        """Only a gateway has loaded the MCP tools."""
        return getattr(self.ctx, "dispatch_tool", None) if self.in_gateway else None
