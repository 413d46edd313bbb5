"""Calls the recall hooks as Hermes 0.19 does, in this process."""

import contextvars
import itertools
import json
import re

from hegi_memory.recall import hook
from support.world import GROUP

_sessions = itertools.count()
_variables = {}


class Agent:
    """One session. `variables` are context variables that Hermes would have set for its turns."""

    def __init__(self, home, chat=GROUP, platform="telegram", session=None, **variables):
        self.hooks, self.tools, self.history = {}, {}, []
        self.session, self.platform = session or f"session-{next(_sessions)}", platform
        bound = {"HERMES_SESSION_PLATFORM": platform, "HERMES_SESSION_CHAT_ID": chat}
        self.variables = {**(bound if chat else {}), **variables}
        self.profile_name = "default"
        hook.register(self, home)

    def register_hook(self, name, callback):
        self.hooks[name] = callback

    def register_tool(self, name, toolset, schema, handler):
        self.tools[name] = handler

    def ask(self, text, *, replayed=True):
        """What joined the message; "" for nothing. Hermes 0.18 does not replay it."""
        message = {"role": "user", "content": text}
        self.history.append(message)
        call = {"user_message": text, "conversation_history": [*self.history], "sender_id": ""}
        added = self._in_turn(self.hooks["pre_llm_call"], platform=self.platform, **call)
        if added and replayed:
            message["api_content"] = f"{text}\n\n{added['context']}"
        self.history.append({"role": "assistant", "content": "Noted."})
        return added["context"] if added else ""

    def search(self, args):
        return json.loads(self._in_turn(self.tools["hegi_recall"], args))

    def ran(self, command, output, exit_code=1):
        """A `terminal` result, as the model gets it."""
        result = json.dumps({"output": output, "exit_code": exit_code, "error": None})
        call = {"tool_name": "terminal", "args": {"command": command}, "result": result}
        return self._in_turn(self.hooks["transform_tool_result"], **call) or result

    def _in_turn(self, callback, *args, **call):
        context = contextvars.Context()
        for name, value in self.variables.items():
            context.run(_variables.setdefault(name, contextvars.ContextVar(name)).set, value)
        return context.run(callback, *args, session_id=self.session, task_id="t", **call)


def ids_in(block):
    return re.findall(r"^- \[(.+?)\] \((?!withdrawn)", block, re.MULTILINE)
