"""One slot's part of a catalogue, and the forms in which people list a slot's values."""

import math
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import repeat
from typing import Any, NamedTuple

from noisyfs.core.errors import NoisyfsError
from noisyfs.core.textfiles import quoted
from noisyfs.language.tokens import text_key

Value = str | int | float
ValueList = Iterable[Value] | Mapping[Value, Iterable[str]]  # values, or each with its synonyms
ValueLists = Mapping[str, ValueList]  # by slot
MOST_VALUES = 500_000  # in a repair, and rows in a catalogue's file


class Keys(NamedTuple):
    """A slot's values, by the `text_key` of their wordings and of their own names."""

    by_wording: dict[str, tuple[Value, ...]]
    by_name: dict[str, tuple[Value, ...]]

    def of(
        self, value: Value, wordings: Iterable[str]
    ) -> Iterator[tuple[dict[str, tuple[Value, ...]], str]]:
        """Yield each table and key under which a value is filed."""
        yield self.by_name, text_key(str(value))
        for wording in wordings:
            yield self.by_wording, text_key(wording)

    def add(self, value: Value, wordings: Iterable[str]) -> None:
        for table, key in self.of(value, wordings):
            if value not in (meant := table.get(key, ())):
                table[key] = (*meant, value)

    def remove(self, value: Value, wordings: Iterable[str]) -> None:
        for table, key in self.of(value, wordings):
            table[key] = tuple(other for other in table[key] if other != value)


@dataclass
class SlotValues:
    """A slot's values with their wordings.

    A list of wordings is replaced and never changed, so that copies can share it.
    """

    wordings: dict[Value, list[str]] = field(default_factory=dict)
    closed: bool | None = None
    built_in_type: str | None = None
    _keys: Keys | None = field(default=None, compare=False)

    @property
    def keys(self) -> Keys:
        """The tables for look-up, which are made when they are first needed."""
        if self._keys is None:
            keys = Keys({}, {})
            for value, wordings in self.wordings.items():
                keys.add(value, wordings)
            self._keys = keys
        return self._keys

    def copy(self) -> "SlotValues":
        keys = self._keys and Keys(*(table.copy() for table in self._keys))
        return replace(self, wordings=self.wordings.copy(), _keys=keys)

    def add(self, value: Value, wordings: list[str]) -> None:
        if len(wordings) > 1 or value in self.wordings:
            self.wordings[value] = list(dict.fromkeys([*self.wordings.get(value, ()), *wordings]))
        else:
            self.wordings[value] = wordings
        if self._keys:
            self._keys.add(value, wordings)

    def remove(self, value: Value) -> None:
        wordings = self.wordings.pop(value, None)
        if wordings and self._keys:
            self._keys.remove(value, wordings)


def check_size(count: int, what: str = "values") -> None:
    """Refuse a catalogue that is too large to repair with."""
    if count > MOST_VALUES:
        raise NoisyfsError(
            f"more than the limit of {MOST_VALUES:,} {what}. Keep those that a caller can ask "
            "for, or make a repair for each region or customer."
        )


def tidy(text: str) -> str:
    """Compose a text's accents, and leave single spaces between its words."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def is_value(value: Any) -> bool:
    """Whether this can be a slot's value: a number, or text with something to say."""
    if isinstance(value, str):
        return value[:1].isalnum() or bool(text_key(value))
    return isinstance(value, int) or (isinstance(value, float) and math.isfinite(value))


def listed_values(values: ValueList) -> Iterator[tuple[Value, list[str]]]:
    """Yield each value of a caller's list with its wordings, its own name first."""
    pairs = values.items() if isinstance(values, Mapping) else zip(_items(values), repeat(()))
    for value, synonyms in pairs:
        if not is_value(value):
            raise NoisyfsError(f"{quoted(value)} is no value: give words or a number")
        wordings = [tidy(str(value))]
        for synonym in _items(synonyms) if synonyms else ():
            if not isinstance(synonym, str) or not is_value(synonym):
                raise NoisyfsError(f"the synonyms of {quoted(value)} must be words")
            wordings.append(tidy(synonym))
        yield value, wordings


def _items(listed: Any) -> Iterable[Any]:
    """Take a lone item as a list of one, and never as a list of its characters."""
    return (
        [listed] if isinstance(listed, str | bytes) or not isinstance(listed, Iterable) else listed
    )


def stored_value(entry: Any) -> tuple[Value, list[str]]:
    """Read `[value, [wording, ...]]` from a file, or a shorter form that can mean only one thing.

    `["Austin", "Dallas"]` is refused, since it may be two values or a value and its synonym.
    """
    match entry:
        case [str(value), [str()] as wordings]:  # nearly all of a long list
            return value, wordings
    parts = entry if isinstance(entry, list) else [entry]
    if len(parts) in (1, 2) and isinstance(value := parts[0], Value):
        wordings = parts[1] if len(parts) == 2 else []
        if isinstance(wordings, str) and text_key(wordings) == text_key(str(value)):
            return value, [wordings]
        if isinstance(wordings, list) and set(map(type, wordings)) <= {str}:
            return value, wordings or [str(value)]
    raise NoisyfsError(
        f'cannot read {quoted(entry)}. Write "Houston" for a value, or '
        '["NYC", ["NYC", "the big apple"]] for a value and all that is said for it.'
    )
