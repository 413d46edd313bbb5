"""Reads a meeting with whichever engine its job names."""

from hegi_memory.config.schema import Analysis
from hegi_memory.extract import minutes
from hegi_memory.extract.rules import minutes as reader
from hegi_memory.model.claims import Conversation, Reading
from hegi_memory.model.ports import Model, Step
from hegi_memory.util import codec


def read(talk: Conversation, model: Model | None, settings: Analysis, step: Step) -> Reading:
    if model is None:
        return codec.load(Reading, step("read", lambda: codec.dump(reader.read(talk))))
    return minutes.read(talk, model, settings, step)
