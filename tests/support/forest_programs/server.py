"""Stands in for HEGI's unpublished MCP servers. Run as a program, it serves on the official SDK."""

import json
import sys
import uuid
from pathlib import Path
from typing import Any


def tools(folder):
    def memory_search(query: str, limit: int = 10, include_body: bool = False) -> dict[str, Any]:
        """Find the memories that have every word."""
        rows = []
        for file in sorted(folder.glob("forest/04 stm/**/*.md")):
            body = file.read_text("utf-8")
            if set(query.split()) <= set(body.split()):
                route = {"path": file.relative_to(folder / "forest").as_posix()}
                rows.append({"route": route, "score": 1, "body": body if include_body else None})
        return {"results": rows[:limit]}

    def memory_create_stm_draft(
        project: str,
        title: str,
        observed_facts: list[str],
        current_judgment: str,
        status: str,
        unresolved_risks: list[str],
        sources: list[str],
        conversation_id: str,
        rationale: str,
    ) -> str:
        """Queue a draft for approval."""
        draft = {name: value for name, value in locals().items() if name != "folder"}
        record = {"draft_id": f"d-{uuid.uuid4().hex[:8]}", "status": "pending", "draft": draft}
        (folder / "queue" / f"{record['draft_id']}.json").write_text(json.dumps(record))
        return json.dumps({"draft_id": record["draft_id"]})

    return {
        "memory-forest-read": memory_search,
        "memory-forest-curator-draft": memory_create_stm_draft,
    }


if __name__ == "__main__":
    from mcp.server.fastmcp import FastMCP

    server = FastMCP(sys.argv[2], log_level="ERROR")
    server.add_tool(tools(Path(sys.argv[1]))[sys.argv[2]])
    server.run()
