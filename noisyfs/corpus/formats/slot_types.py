"""Slot types, as the platforms define them: a list of values, or one of their built-in kinds."""

import tomllib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from noisyfs.corpus.catalogue import Catalogue, Value
from noisyfs.corpus.locales import language_of
from noisyfs.corpus.utterance import Piece

_BUILT_IN_PREFIXES = ("amazon.", "sys.")


@dataclass(frozen=True)
class SlotType:
    """A named set of values that slots can take."""

    name: str
    values: Sequence[tuple[Value, list[str]]] = ()  # each with its wordings
    closed: bool | None = None

    @property
    def is_built_in(self) -> bool:
        return self.name.lower().startswith(_BUILT_IN_PREFIXES)

    @cached_property
    def catalogue(self) -> Catalogue:
        """The type's values, as those of a slot with the type's name."""
        return catalogue_of([(self.name, self)])


def with_listed_values(pieces: Iterable[Piece], types: Mapping[str, SlotType]) -> list[Piece]:
    """Give each slot whose words are a synonym in its type the value that they stand for."""
    valued = []
    for text, slot in pieces:
        if slot and (kind := types.get(slot.label)):
            value = kind.catalogue.resolve(kind.name, text.strip())
            slot = slot._replace(value=None if value == text.strip() else value)
        valued.append(Piece(text, slot))
    return valued


def catalogue_of(slots: Iterable[tuple[str, SlotType]]) -> Catalogue:
    """The values that these slots take from their types."""
    catalogue, seen = Catalogue(), set()
    for slot, kind in slots:
        if (slot, kind.name, kind.closed) in seen:  # many intents share a slot
            continue
        seen.add((slot, kind.name, kind.closed))
        if kind.is_built_in:
            catalogue.describe(slot, bool(kind.closed), kind.name)
        else:
            catalogue.describe(slot, kind.closed)
        for value, wordings in kind.values:
            catalogue.add(slot, value, wordings)
    return catalogue


@cache
def _examples_by_type() -> dict[str, list[str]]:
    table = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    return {name.lower(): kind["values"] for kind in table.values() for name in kind["types"]}


def example_values(kind: SlotType, locale: str) -> list[str]:
    """Examples of a built-in type, such as `AMAZON.US_CITY`; none for a type that is not known.

    Most are English, so other languages get only those that are written in digits.
    """
    values = _examples_by_type().get(kind.name.lower(), [])
    if language_of(locale) == "en":
        return values
    return [value for value in values if value.replace(" ", "").isdigit()]
