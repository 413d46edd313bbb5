"""A loopback stand-in for an OpenAI-compatible model. Its answers are scripted."""

import itertools
import json
from dataclasses import dataclass

from support.loopback import LoopbackServer


@dataclass(frozen=True)
class ToolCall:
    name: str
    arguments: dict


@dataclass(frozen=True)
class HttpError:
    status: int
    message: str = "scripted failure"
    headers: tuple = ()


@dataclass
class Request:
    body: dict
    headers: dict

    @property
    def messages(self):
        return self.body.get("messages", [])

    @property
    def text(self):
        """All that the model was given to read."""
        return "\n".join(_content(message) for message in self.messages)

    @property
    def last(self):
        return _content(self.messages[-1]) if self.messages else ""

    @property
    def tools(self):
        return [tool["function"]["name"] for tool in self.body.get("tools") or []]

    @property
    def is_turn(self):
        """An agent's turn, rather than a call from the plugin or for a session's title."""
        return bool(self.tools)


class Hold:
    """An answer that is kept back until `release`."""

    def __init__(self, server, answer):
        self._server, self.answer = server, answer
        self.reached = self.released = False

    def wait_until_reached(self):
        self._server.wait(lambda: self.reached)

    def release(self):
        with self._server.changed:
            self.released = True
            self._server.changed.notify_all()


class ModelServer(LoopbackServer):
    """An answer is text, a dict (sent as JSON text), a `ToolCall`, an `HttpError`, bytes (the
    whole HTTP body), or a function from the `Request` to one of these.

    Calls for cues stay out of `requests` and of the script. `cues` maps a text to its cues, or to
    their fields; anything else there is the whole answer."""

    def __init__(self, default="Noted."):
        self.default = default
        self.requests = []
        self.cues, self.cue_requests = {}, []
        self._rules = []
        super().__init__()
        self.url = f"http://127.0.0.1:{self.port}/v1"

    def script(self, *answers, when=lambda request: True):
        """Give these answers in order, each once, to requests that match. The newest rule wins.

        `when` is a function of the `Request`, or text in the last message of an agent's turn.
        """
        self._rules.insert(0, (_matcher(when), iter(answers)))

    def always(self, answer, when=lambda request: True):
        self._rules.insert(0, (_matcher(when), itertools.repeat(answer)))

    def hold(self, when=lambda request: True, answer="Done."):
        hold = Hold(self, answer)
        self.script(hold, when=when)
        return hold

    def turns(self):
        return [request for request in self.requests if request.is_turn]

    def wait_for_turn(self, text):
        return self.wait(lambda: next((r for r in self.turns() if text in r.last), None))

    def describe(self):
        return "\n---\n".join(request.last[-300:] for request in self.requests) or "no request"

    def serve(self, exchange):
        if exchange.path.endswith("/models"):
            return exchange.answer({"object": "list", "data": [{"id": "mock", "object": "model"}]})
        if not exchange.path.endswith("/chat/completions"):
            return exchange.answer({"error": {"message": "not found"}}, 404)
        request = Request(json.loads(exchange.body), dict(exchange.headers))
        answer = self._choose(request)
        if callable(answer):
            answer = answer(request)
        if isinstance(answer, HttpError):
            body = {"error": {"message": answer.message}}
            return exchange.answer(body, answer.status, headers=answer.headers)
        if isinstance(answer, bytes):
            return exchange.answer(answer)
        return _complete(exchange, request, answer, len(self.requests))

    def _cues_for(self, request):
        if not isinstance(self.cues, dict):
            return self.cues
        entries = map(json.loads, request.last.splitlines()[1:-1])
        given = {entry["entry"]: self.cues.get(entry["text"], "-") for entry in entries}
        fields = {at: {"same": one} if isinstance(one, str) else one for at, one in given.items()}
        return {"cues": [{"entry": at, "other": "", **one} for at, one in fields.items()]}

    def _choose(self, request):
        with self.changed:
            if request.text.startswith("Write search cues"):
                self.cue_requests.append(request)
                self.changed.notify_all()
                return self._cues_for
            self.requests.append(request)
            self.changed.notify_all()
            scripted = (left for matches, left in self._rules if matches(request))
            answer = next(itertools.chain.from_iterable(scripted), self.default)
            if not isinstance(answer, Hold):
                return answer
            answer.reached = True
            self.changed.wait_for(lambda: answer.released or self.stopped)
            return answer.answer


def _matcher(when):
    return when if callable(when) else lambda request: request.is_turn and when in request.last


def _content(message):
    content = message.get("content") or ""
    return content if isinstance(content, str) else "".join(p.get("text", "") for p in content)


def _complete(exchange, request, answer, number):
    if isinstance(answer, ToolCall):
        function = {"name": answer.name, "arguments": json.dumps(answer.arguments)}
        call = {"index": 0, "id": f"call_{number}", "type": "function", "function": function}
        message, reason = {"content": None, "tool_calls": [call]}, "tool_calls"
    else:
        text = answer if isinstance(answer, str) else json.dumps(answer, ensure_ascii=False)
        message, reason = {"content": text}, "stop"
    message["role"] = "assistant"
    head = {"id": f"answer-{number}", "created": 0, "model": request.body.get("model", "mock")}
    head["usage"] = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
    if not request.body.get("stream"):
        choice = {"index": 0, "message": message, "finish_reason": reason}
        return exchange.answer({**head, "object": "chat.completion", "choices": [choice]})
    chunks = [
        json.dumps({**head, "object": "chat.completion.chunk", "choices": [{"index": 0, **part}]})
        for part in ({"delta": message}, {"delta": {}, "finish_reason": reason})
    ]
    events = "".join(f"data: {chunk}\n\n" for chunk in (*chunks, "[DONE]"))
    return exchange.answer(events.encode(), content_type="text/event-stream")
