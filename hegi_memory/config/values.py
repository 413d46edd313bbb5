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
from hegi_memory.util import addresses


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


def _user_id(value: Any) -> str:
    text = str(value).strip()
    if not re.fullmatch(r"[0-9]+", text):
        raise ValueError("must be a numeric Telegram user id; a name can be taken by anyone")
    return str(int(text))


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
UserIds = Annotated[tuple[Annotated[str, BeforeValidator(_user_id)], ...], BeforeValidator(as_list)]
Names = Annotated[tuple[str, ...], BeforeValidator(as_list)]
_STORED = PlainSerializer(_stored, when_used="json")
FilePath = Annotated[Path, BeforeValidator(_path), _STORED]
OptionalPath = Annotated[Path | None, BeforeValidator(_path), _STORED]
Zone = Annotated[str, AfterValidator(_zone)]
Url = Annotated[str, AfterValidator(_url)]
AlwaysTrue = Annotated[bool, _fixed(True)]
AlwaysFalse = Annotated[bool, _fixed(False)]
