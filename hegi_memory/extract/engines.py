"""The one way in: an episode becomes claims, by a model or, with none, by `rules`."""

from functools import partial
from typing import overload

from hegi_memory.config.schema import Analysis
from hegi_memory.extract import lessons, minutes, pieces
from hegi_memory.extract.rules import lessons as lesson_rules
from hegi_memory.extract.rules import minutes as minute_rules
from hegi_memory.model.claims import Reading, Talk
from hegi_memory.model.lessons import Learnt, Sittings
from hegi_memory.model.ports import Model, Step
from hegi_memory.util import codec


@overload
def extract(episode: Talk, model: Model | None, settings: Analysis, step: Step) -> Reading: ...
@overload
def extract(episode: Sittings, model: Model | None, settings: Analysis, step: Step) -> Learnt: ...
def extract(
    episode: Talk | Sittings, model: Model | None, settings: Analysis, step: Step
) -> Reading | Learnt:
    """Either result has the `claims` that stand, and counts those `dropped` by each check."""
    if isinstance(episode, Sittings):
        if model is None:
            return lesson_rules.read(episode)
        size = min(settings.chunk_chars, settings.max_input_chars)
        return pieces.fitted(partial(lessons.read, episode, model), size, step)
    if model:
        return minutes.read(episode, model, settings, step)
    return codec.load(Reading, step("read", lambda: codec.dump(minute_rules.read(episode))))
