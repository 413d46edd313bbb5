"""Finds the embedding model, on the hub or in a folder, and loads it once for the process."""

import threading
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hegi_memory.errors import HegiError, TransientError
from hegi_memory.home import Home
from hegi_memory.util.text import one_line

if TYPE_CHECKING:
    from hegi_memory.search.encoder import Encoder

DEFAULT = "ibm-granite/granite-embedding-107m-multilingual"
# The one that was measured. Whatever is pushed to its branch later never reaches a user.
_REVISIONS = {DEFAULT: "d6cffd338414d6a1c1f5decfad5fec62eebc90d5"}

_loaded: dict[str, "Encoder"] = {}
_loading = threading.Lock()


def chosen(settings: Mapping[str, Any], home: Home) -> str:
    """The hub name or absolute folder that the `search` section asks for; "" for none."""
    if not settings.get("semantic"):
        return ""
    name: str = settings.get("model") or DEFAULT
    folder = home.root / Path(name).expanduser()
    return str(folder) if name.startswith((".", "~", "/")) or folder.is_dir() else name


def is_loaded(name: str) -> bool:
    return name in _loaded


def load(name: str, *, download: bool = True) -> "Encoder":
    if name not in _loaded:
        with _loading:
            if name not in _loaded:
                _loaded[name] = _open(name, download)
    return _loaded[name]


def _open(name: str, download: bool) -> "Encoder":
    try:
        from hegi_memory.search.encoder import Encoder

        return Encoder(Path(name) if Path(name).is_absolute() else _from_hub(name, download))
    except ImportError as error:
        cause = f'{error.name} is missing; run `pip install ".[semantic]"` in the plugin\'s folder'
    except HegiError as error:
        cause = str(error)
    except Exception as error:  # the hub, a tokenizer and a damaged file each have their own
        cause = f"{name} cannot be loaded ({one_line(str(error), 160)}); check `search.model`"
    raise TransientError(f"semantic search: {cause}, or set `search.semantic: false`")


def _from_hub(name: str, download: bool) -> Path:
    """A model that is in the cache needs no network, and never changes under its vectors."""
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import EntryNotFoundError

    from hegi_memory.search.encoder import FILES, VOCABULARIES

    def fetch(*alternatives: str) -> Path:
        for offline in (True, False) if download else (True,):
            for file in alternatives:
                with suppress(EntryNotFoundError):
                    at = _REVISIONS.get(name)
                    return Path(hf_hub_download(name, file, revision=at, local_files_only=offline))
        raise FileNotFoundError(f"its {alternatives[0]} is not in the cache, and no hub gave it")

    folder, *_ = [fetch(file).parent for file in FILES]
    fetch(*VOCABULARIES)
    return folder
