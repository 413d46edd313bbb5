"""Sentences for people, in each language that reports are written in."""

from dataclasses import dataclass
from typing import Literal

Language = Literal["en", "ko"]


@dataclass(frozen=True, slots=True)
class Phrase:
    en: str
    ko: str

    def __call__(self, language: str, /, **values: object) -> str:
        return (self.ko if language == "ko" else self.en).format(**values)
