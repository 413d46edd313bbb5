"""Reads `config.yaml`, and says where and how it is wrong."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from hegi_memory import limits
from hegi_memory.config.schema import Config, Section
from hegi_memory.errors import ConfigError, InputError
from hegi_memory.home import Home
from hegi_memory.util.envfile import variable
from hegi_memory.util.textfile import read_text
from hegi_memory.util.yamlfile import Document, KeyPath, parse_yaml, read_yaml


def load_config(home: Home) -> Config:
    """The home's configuration, or the defaults if it has none."""
    if not home.config.exists():
        return _zoned(Config(), home)
    try:
        document = read_yaml(home.config)
    except InputError as error:
        raise ConfigError(str(error)) from None
    return _zoned(_validate(document, home), home)


def parse_config(data: dict[str, Any], home: Home) -> Config:
    """Check values that are about to become the home's configuration."""
    return _validate(Document(data, {}), home)


def _zoned(config: Config, home: Home) -> Config:
    """Without a zone of its own it takes Hermes's, and like Hermes passes over a wrong one."""
    if config.timezone:
        return config
    name, path = None, home.root / "config.yaml"
    with suppress(InputError, OSError, AttributeError):
        if "timezone" in (text := read_text(path, limits.YAML_BYTES)):
            name = parse_yaml(text, path, strict=False).data.get("timezone")
    with suppress(InputError, OSError, ValidationError):
        name = str(name or variable("HERMES_TIMEZONE", home.root / ".env")).strip()
        return config.model_copy(update={"timezone": Config(timezone=name).timezone})
    return config


def _validate(document: Document, home: Home) -> Config:
    # An editor that is half-way through saving leaves an empty file. Taking that for the
    # defaults would turn terminal approval on.
    if not isinstance(document.data, dict):
        raise ConfigError(f"{home.config}: it holds no settings; the least is `enabled: true`")
    try:
        return Config.model_validate(document.data, context={"root": home.root})
    except ValidationError as error:
        problems: dict[KeyPath, str] = {}
        for detail in error.errors():
            key, problem = _explain(detail)
            problems.setdefault(key, problem)
        lines = []
        for key, problem in problems.items():
            line = document.line_of(key)
            place = f"{home.config}, line {line}" if line else str(home.config)
            lines.append(f"{place}: `{'.'.join(map(str, key))}` {problem}")
        raise ConfigError("\n".join(lines)) from None


def _explain(detail: ErrorDetails) -> tuple[KeyPath, str]:
    # Pydantic names the branch of a union as if it were a key.
    key = tuple(
        p for p in detail["loc"] if isinstance(p, int) or (p.isidentifier() and p != "bool")
    )
    if detail["type"] == "unknown_key":
        name, close = detail["ctx"]["key"], detail["ctx"]["close"]
        homes = [path for path in _keys(Config) if path.rpartition(".")[2] == name]
        guesses = " or ".join(f"`{guess}`" for guess in homes[:3] or [close] if guess)
        advice = f"did you mean {guesses}?" if guesses else "remove it"
        return (*key, name), f"is not a known key; {advice}"
    if detail["type"] == "missing":
        return key, "is missing"
    if detail["type"] == "model_type":
        return key, "must hold keys, each indented on a line of its own"
    if detail["type"] == "string_type" and isinstance(detail["input"], bool):
        return key, "is read as true or false; put it in quotes"
    if key[-1:] == ("terminal_approval",):
        return key, "must be auto, true or false"
    message = detail["msg"].removeprefix("Value error, ").replace("Input should", "must")
    return key, message if message.startswith(("must", "can")) else f"is wrong: {message}"


def _keys(section: type[Section], prefix: str = "") -> Iterator[str]:
    for name, field in section.model_fields.items():
        yield prefix + (field.alias or name)
        if isinstance(field.default, Section):
            yield from _keys(type(field.default), f"{prefix}{name}.")
