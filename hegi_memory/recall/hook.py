"""What Hermes is told of recall. The code that does it is loaded by the first turn."""

from functools import cache
from typing import TYPE_CHECKING, Any

from hegi_memory.hermes import host
from hegi_memory.home import Home

if TYPE_CHECKING:
    from hegi_memory.recall.turns import Turns

TOOL = {
    "name": "hegi_recall",
    "description": (
        "Search the approved long-term memory: decisions, facts and lessons that a person has "
        "signed off. Use it when an earlier decision may matter. With `source` it gives instead "
        "the open tasks (who does what by when, what is overdue) or the minutes of past meetings. "
        "It only reads; no tool can add to this memory or approve a proposal."
    ),
    "parameters": {
        "type": "object",
        "properties": {
            "query": {"type": "string", "description": "A question or a few words"},
            "source": {"type": "string", "enum": ["memory", "tasks", "minutes"]},
            "since": {"type": "string", "description": "For minutes: the first day, YYYY-MM-DD"},
            "until": {"type": "string", "description": "For minutes: the last day, YYYY-MM-DD"},
        },
        "required": ["query"],
    },
}


@cache
def _turns(home: Home) -> "Turns":
    from hegi_memory.recall.turns import Turns

    return Turns(home)


def register(ctx: Any, home: Home) -> None:
    whose_turn = host.follower(ctx, home)

    def before_turn(**call: Any) -> dict[str, str] | None:
        return _turns(home).before(whose_turn(), **call)

    def after_tool(tool_name: str = "", **call: Any) -> str | None:
        return _turns(home).after_command(**call) if tool_name == "terminal" else None

    def search(args: Any, session_id: str = "", **_: Any) -> str:
        if isinstance(args, dict) and args.get("source") in ("tasks", "minutes"):
            return _turns(home).look_up(args, session_id)
        return _turns(home).search(args, session_id)

    ctx.register_hook("pre_llm_call", before_turn)
    ctx.register_hook("transform_tool_result", after_tool)
    ctx.register_tool(name=TOOL["name"], toolset="hegi", schema=TOOL, handler=search)
