"""The two language models: Hermes's own, and any OpenAI-compatible API."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

from hegi_memory.analysis import prompts
from hegi_memory.config.schema import Analysis
from hegi_memory.errors import HegiError, PermanentError, TransientError, UnavailableError
from hegi_memory.hermes import scope
from hegi_memory.home import Home
from hegi_memory.util.deadline import Deadline
from hegi_memory.util.envfile import variable
from hegi_memory.util.secrets import REDACTED, redact
from hegi_memory.util.text import one_line

Chat = list[dict[str, str]]

_HINTS = {
    401: "check `analysis.api_key_env`",
    403: "check `analysis.api_key_env`",
    404: "check `analysis.base_url` and `analysis.model`",
    413: "lower `analysis.chunk_chars`",
}


class _ChatModel(ABC):
    def __init__(self, settings: Analysis, home: Home, engine: str) -> None:
        self.name = settings.model or engine
        self._settings = settings
        self._home = home
        self._deadline = Deadline("the model", settings.timeout_seconds)

    def ask(self, instructions: str, data: str, schema: Mapping[str, Any]) -> dict[str, Any]:
        chat = prompts.compose(instructions, data, schema)
        return prompts.extract(self._deadline.call(lambda: self._complete(chat)))

    @abstractmethod
    def _complete(self, chat: Chat) -> str: ...


class HermesModel(_ChatModel):
    def __init__(self, settings: Analysis, home: Home, llm: Any) -> None:
        super().__init__(settings, home, "hermes")
        self._llm = llm

    def _complete(self, chat: Chat) -> str:
        settings = self._settings
        try:
            result = scope.context(self._home).run(
                self._llm.complete,
                chat,
                provider=settings.provider or None,
                model=settings.model or None,
                max_tokens=settings.max_output_tokens,
                timeout=settings.timeout_seconds,
                purpose="hegi-memory",
            )
        except Exception as error:
            raise _from_hermes(error) from None
        self.name = str(result.model or self.name)
        return str(result.text or "")


def _from_hermes(error: Exception) -> HegiError:
    """Hermes's error classes are known by name, since its modules are never imported."""
    kind, detail = type(error).__name__, one_line(redact(str(error)), 300)
    if kind == "UnscopedSecretError":
        return UnavailableError(
            "this gateway serves several profiles, and lends its model only after this "
            "profile's agent has had a turn: send it a message"
        )
    if kind == "PluginLlmTrustError":
        return PermanentError(f"Hermes refused `analysis.model` or `analysis.provider`: {detail}")
    return TransientError(f"Hermes's model failed: {kind}: {detail}")


class EndpointModel(_ChatModel):
    def __init__(self, settings: Analysis, home: Home) -> None:
        super().__init__(settings, home, "endpoint")

    def _complete(self, chat: Chat) -> str:
        import httpx

        settings = self._settings
        url = settings.base_url.rstrip("/").removesuffix("/chat/completions") + "/chat/completions"
        body = {"messages": chat, "model": settings.model, "max_tokens": settings.max_output_tokens}
        key = self._key()
        try:
            response = httpx.post(
                url,
                json={name: value for name, value in body.items() if value},
                headers={"Authorization": f"Bearer {key}"} if key else {},
                timeout=settings.timeout_seconds,
            )
        except httpx.TimeoutException:
            seconds = settings.timeout_seconds
            raise TransientError(f"the model did not answer within {seconds:g} s") from None
        except httpx.HTTPError as error:
            cause = _without(key, f"{type(error).__name__}: {error}")
            raise TransientError(f"`analysis.base_url` cannot be reached: {cause}") from None
        if not response.is_success:
            raise _from_status(response.status_code, _without(key, response.text))
        try:
            content = response.json()["choices"][0]["message"]["content"] or ""
            return content if isinstance(content, str) else _joined(content)
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            shown = _without(key, response.text)
            raise TransientError(f"the endpoint sent no chat completion: {shown!r}") from None

    def _key(self) -> str:
        name = self._settings.api_key_env
        key = variable(name, self._home.root / ".env") if name else ""
        if name and not key:
            raise UnavailableError(
                f"`analysis.api_key_env` names {redact(name)}, which is set neither in the "
                "home's .env nor in the environment"
            )
        if not (key.isascii() and key.isprintable()):
            raise UnavailableError(f"{name} holds a character that no API key has")
        return key


def _joined(parts: list[dict[str, Any]]) -> str:
    return "".join(part.get("text", "") for part in parts)


def _without(key: str, text: str) -> str:
    """Some servers repeat a wrong key in their error."""
    return one_line(redact(text.replace(key, REDACTED) if key else text), 200)


def _from_status(status: int, body: str) -> HegiError:
    hint = f" ({_HINTS[status]})" if status in _HINTS else ""
    passing = status >= 500 or status in (408, 409, 425, 429)
    message = f"the endpoint answered HTTP {status}{hint}: {body}"
    return TransientError(message) if passing else PermanentError(message)
