"""The two language models: Hermes's own, and any OpenAI-compatible API."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

from hegi_memory.config.schema import Analysis
from hegi_memory.errors import HegiError, PermanentError, TransientError, UnavailableError, cause_of
from hegi_memory.hermes import scope
from hegi_memory.home import Home
from hegi_memory.language.secrets import redact
from hegi_memory.llm import prompts
from hegi_memory.util.deadline import Deadline
from hegi_memory.util.envfile import variable

Chat = list[dict[str, str]]

_HINTS = {
    400: "check `analysis.model`, or lower `analysis.chunk_chars`",
    401: "check the API key",
    402: "check the account's credit",
    403: "check the API key",
    404: "check the model's name and address",
    413: "lower `analysis.chunk_chars`",
    429: "a rate limit or a quota was reached",
}
_ENDPOINT_HINTS = {
    **_HINTS,
    401: "check `analysis.api_key_env`",
    403: "check `analysis.api_key_env`",
    404: "check `analysis.base_url` and `analysis.model`",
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
    kind, status = type(error).__name__, getattr(error, "status_code", None)
    if kind == "UnscopedSecretError":
        return UnavailableError(
            "this gateway serves several profiles, and lends its model only after this "
            "profile's agent has had a turn: send it a message"
        )
    if kind == "PluginLlmTrustError":
        return PermanentError(
            "Hermes refused `analysis.model` or `analysis.provider`; see `hegi doctor`"
        )
    if isinstance(status, int):
        return TransientError(f"Hermes's model failed: {kind}, {_http(status, _HINTS)}")
    return TransientError(f"Hermes's model failed: {cause_of(error)}; check `hermes model`")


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
            cause = cause_of(error)
            raise TransientError(f"`analysis.base_url` cannot be reached: {cause}") from None
        if not response.is_success:
            raise _from_status(response.status_code)
        try:
            content = response.json()["choices"][0]["message"]["content"] or ""
            return content if isinstance(content, str) else _joined(content)
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            raise TransientError(
                "the endpoint sent no chat completion; check `analysis.base_url`"
            ) from None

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


def _http(status: int, hints: Mapping[int, str]) -> str:
    """Never the body: providers repeat the prompt and the key in it."""
    return f"HTTP {status}" + (f" ({hints[status]})" if status in hints else "")


def _from_status(status: int) -> HegiError:
    passing = status >= 500 or status in (408, 409, 425, 429)
    message = f"the endpoint answered {_http(status, _ENDPOINT_HINTS)}"
    return TransientError(message) if passing else PermanentError(message)
