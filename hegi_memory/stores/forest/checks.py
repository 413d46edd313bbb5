"""What is wrong with some of a forest's files."""

from collections.abc import Collection, Iterator
from pathlib import Path

from hegi_memory.errors import InputError
from hegi_memory.stores.forest import document, layout
from hegi_memory.stores.forest.reader import read


def form(root: Path, paths: Collection[str], approved: Collection[str]) -> Iterator[str]:
    """Where a person keeps an `approved` memory, and what they link it to, is up to them."""
    for path in sorted(paths):
        try:
            read(root, path)
        except InputError as error:
            yield str(error)
        if path.startswith(layout.STM) and layout.parent_of(path) is None and path not in approved:
            yield f"{path}: a memory belongs in {layout.STM}/<tree>/<branch>/"


def links(root: Path, paths: Collection[str], approved: Collection[str]) -> Iterator[str]:
    present = set(paths)
    for path in sorted(paths):
        try:
            targets = set(document.links(path, read(root, path) or ""))
        except InputError:
            continue
        parent = layout.parent_of(path)
        if path in approved:
            targets &= {parent}
        elif parent and parent not in targets:
            yield f"{path}: the link {layout.parent_link(path)} is missing"
        for target in sorted(targets):
            if not _adjacent(path, target):
                yield f"{path}: the link to {target} must lead to the layer above or below"
            elif target not in present and not (root / target).is_file():
                yield f"{path}: it links to {target}, which is not there"


def _adjacent(path: str, target: str) -> bool:
    layers = [name.partition("/")[0] for name in (path, target)]
    return layers[1] in layout.LAYERS and abs(int(layers[0][:2]) - int(layers[1][:2])) == 1
