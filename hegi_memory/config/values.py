"""Kinds of value, accepted in each form that people write them."""

import re
from pathlib import Path
from typing import Annotated, Any
from zoneinfo import ZoneInfo

from pydantic import (
    AfterValidator,
    BeforeValidator,
    PlainSerializer,
    SerializationInfo,
    ValidationInfo,
)

from hegi_memory.home import Home
from hegi_memory.model.audience import TELEGRAM, TERMINAL, Place
from hegi_memory.util import addresses

_UNPROVEN = ("email", "irc", "sms", "ntfy", "webhook", "api_server", "homeassistant")
_PLATFORM = "[a-z][a-z0-9_-]*"


def _chat_id(value: Any) -> str:
    text = str(value).strip()
    if text and not re.fullmatch(r"-?[0-9]+", text):
        raise ValueError("must be Telegram's numeric id, such as -1001234567890")
    if re.fullmatch(r"100[0-9]{10}", text):
        raise ValueError("must have its minus sign, as in -1001234567890")
    return text and str(int(text))


def _number(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("must be a number")
    return value


def _user_id(value: Any, info: ValidationInfo) -> str:
    """As records name a person. In a group's own lists, a bare id is of the group's platform."""
    usual = (info.data or {}).get("platform", TELEGRAM)
    named = re.fullmatch(rf"(?:({_PLATFORM}):)?(.*)", str(value).strip(), re.DOTALL | re.IGNORECASE)
    platform, name = ((named[1] or usual).lower(), named[2].strip()) if named else (usual, "")
    if platform in _UNPROVEN:
        raise ValueError(f"cannot be on {platform}, where anyone can write under another's id")
    if platform != TELEGRAM:
        return Place(_platform(platform)).named(_word(name))
    if not re.fullmatch(r"[0-9]+", name):
        raise ValueError(
            "must be a numeric Telegram user id, or `platform:id`; a name can be taken by anyone"
        )
    return str(int(name))


def _platform(value: Any) -> str:
    name = str(value).strip().lower()
    if not re.fullmatch(_PLATFORM, name) or name == TERMINAL:
        raise ValueError("must name one of Hermes's chat platforms, such as discord")
    return name


def _word(name: str) -> str:
    if not re.fullmatch(r"[^\s*]+", name):
        raise ValueError("must be one id, as its platform writes it")
    return name


def _group_id(value: Any, info: ValidationInfo) -> str:
    platform = (info.data or {}).get("platform", "")
    return _chat_id(value) if platform == TELEGRAM else _word(str(value).strip())


def as_list(value: Any) -> Any:
    """One value, or several with commas between, where a list is expected."""
    if isinstance(value, str):
        return [part.strip() for part in value.split(",") if part.strip()]
    return value if isinstance(value, list | tuple) else [value]


def _path(value: Any, info: ValidationInfo) -> Path | None:
    """A relative path starts at the Hermes home, whatever the current directory is."""
    if not isinstance(value, str | Path):
        raise ValueError("must be a path")
    if not str(value).strip():
        return None
    try:
        path = Path(str(value).strip()).expanduser()
    except RuntimeError:
        raise ValueError("starts with the `~` of an unknown user; did you mean `~/`?") from None
    root: Path = (info.context or {}).get("root", Path())
    return addresses.path(Home(root), path, root)


def _stored(path: Path | None, info: SerializationInfo) -> str | None:
    home = (info.context or {}).get("home")
    return None if path is None else addresses.relative(home, path) if home else str(path)


def _zone(name: str) -> str:
    try:
        if name:
            ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ValueError("must be a time zone's name, such as Asia/Seoul") from None
    return name


def _url(url: str) -> str:
    if url and not re.match(r"https?://[^/\s]+", url):
        raise ValueError("must start with http:// or https://")
    return url


def _fixed(required: bool) -> AfterValidator:
    def check(value: bool) -> bool:
        if value is not required:
            raise ValueError(f"can only be {str(required).lower()}: safety is not configurable")
        return value

    return AfterValidator(check)


Whole = Annotated[int, BeforeValidator(_number)]
Number = Annotated[float, BeforeValidator(_number)]
ChatId = Annotated[str, BeforeValidator(_chat_id)]
GroupId = Annotated[str, BeforeValidator(_group_id)]
Platform = Annotated[str, BeforeValidator(_platform)]
UserIds = Annotated[tuple[Annotated[str, BeforeValidator(_user_id)], ...], BeforeValidator(as_list)]
# Published settings are read again, and a bare id would then be taken for the group's platform.
GroupUserIds = Annotated[
    UserIds, PlainSerializer(lambda ids: [one if ":" in one else f"telegram:{one}" for one in ids])
]
Names = Annotated[tuple[str, ...], BeforeValidator(as_list)]
_STORED = PlainSerializer(_stored, when_used="json")
FilePath = Annotated[Path, BeforeValidator(_path), _STORED]
OptionalPath = Annotated[Path | None, BeforeValidator(_path), _STORED]
Zone = Annotated[str, AfterValidator(_zone)]
Url = Annotated[str, AfterValidator(_url)]
AlwaysTrue = Annotated[bool, _fixed(True)]
AlwaysFalse = Annotated[bool, _fixed(False)]
