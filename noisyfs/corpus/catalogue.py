"""The values that each slot is known to take, and the wordings that stand for them.

A *value* is canonical: what the assistant acts on, such as `NYC` or the number 2. A *wording* is
what a person says for it, such as "the big apple".
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from noisyfs.core.errors import NoisyfsError, located
from noisyfs.core.records import Record, read_records, text_field
from noisyfs.corpus.utterance import ROLE_SEPARATOR, Piece, Utterance
from noisyfs.language.tokens import text_key

Value = str | int | float

_SLOT = ("slot", "entity", "slot_name", "entity_name", "slot_type", "entity_type")
_VALUE = ("value", "canonical", "canonical_value", "slot_value")
_SYNONYM, _SYNONYMS = ("synonym", "alias", "variant"), ("synonyms", "aliases", "variants")
_BETWEEN_SYNONYMS = re.compile(r"[;|\n]|(?<!\d),|,(?!\d)")


def entity_of(slot: str) -> str:
    """A slot's label without its role: `city@from` takes the values of `city`."""
    entity, _, role = slot.partition(ROLE_SEPARATOR)
    return entity if entity and role else slot


def loose_name(name: str) -> str:
    """The name of a slot or intent, less slips of typing: letter case, width, a full stop."""
    return unicodedata.normalize("NFKC", name).casefold().rstrip(".")


def stated_synonyms(pieces: Iterable[Piece]) -> dict[str, Value]:
    """What these slots add to Rasa's table: their values, by their words in lower case."""
    return {
        text.lower(): slot.value
        for text, slot in pieces
        if slot and slot.value is not None and str(slot.value) != text
    }


@dataclass
class _SlotValues:
    wordings: dict[Value, list[str]] = field(default_factory=dict)
    closed: bool | None = None
    built_in_type: str | None = None
    # Values by the `text_key` of their wordings, and of their own names.
    by_wording: dict[str, tuple[Value, ...]] = field(default_factory=dict, compare=False)
    by_name: dict[str, Value] = field(default_factory=dict, compare=False)

    def copy(self) -> "_SlotValues":
        wordings = {value: list(texts) for value, texts in self.wordings.items()}
        return replace(
            self, wordings=wordings, by_wording=dict(self.by_wording), by_name=dict(self.by_name)
        )


@dataclass(repr=False)
class Catalogue:
    """Every slot's known values. Wordings match whatever their letter case and spacing.

    Attributes:
        shared_synonyms: Rasa's one table for a whole project, from a wording in lower case to its
            value. Rasa applies it once, to entities of every slot. None for other formats.
    """

    shared_synonyms: dict[str, Value] | None = None
    _slots: dict[str, _SlotValues] = field(default_factory=dict)

    @classmethod
    def from_rows(cls, rows: Iterable[Utterance]) -> "Catalogue":
        """The values that these utterances mark."""
        return cls().with_rows(rows)

    def __len__(self) -> int:
        return sum(len(known.wordings) for known in self._slots.values())

    def __repr__(self) -> str:
        return f"Catalogue({len(self):,} values of {len(self._slots):,} slots)"

    @property
    def slots(self) -> list[str]:
        """The slots' names, without roles."""
        return list(self._slots)

    def values(self, slot: str) -> Mapping[Value, Sequence[str]]:
        """A slot's values, each with at least one wording."""
        return self._known(slot).wordings

    def entries(self) -> Iterator[tuple[str, Value, str]]:
        """Yield the slot, value and wording of everything known."""
        for slot, known in self._slots.items():
            for value, wordings in known.wordings.items():
                yield from ((slot, value, wording) for wording in wordings)

    def is_closed(self, slot: str) -> bool | None:
        """Whether the slot takes only the listed values; None where the format does not say."""
        return self._known(slot).closed

    def built_in_type(self, slot: str) -> str | None:
        """The platform's own type for the slot, such as `AMAZON.NUMBER` or `sys.date`."""
        return self._known(slot).built_in_type

    def resolve(self, slot: str, text: str) -> Value | None:
        """The value that these words name; None if they are unknown, or stand for two values."""
        if self.shared_synonyms and text.lower() in self.shared_synonyms:
            return self.shared_synonyms[text.lower()]
        known, key = self._known(slot), text_key(text)
        found = known.by_wording.get(key, ())
        if len(found) > 1:  # `a part` and `apart` share a key, but each may be written exactly
            found = tuple(value for value in found if text in known.wordings[value]) or found
        if len(found) == 1:
            return found[0]
        return text if text in known.wordings else known.by_name.get(key)

    def value_of(self, piece: Piece) -> Value:
        """What a marked slot means: the value written on it, else the known one, else its text."""
        text, slot = piece
        value = slot and (self.resolve(slot.label, text) if slot.value is None else slot.value)
        return text if value is None else value

    def meanings(self, text: str) -> list[tuple[str, Value]]:
        """Every slot and value that these words already name. A new synonym must have none.

        A shared synonym that no slot uses has the slot "".
        """
        key = text_key(text)
        found = [
            (slot, value)
            for slot, known in self._slots.items()
            for value in (*known.by_wording.get(key, ()), known.by_name.get(key))
            if value is not None
        ]
        shared = (self.shared_synonyms or {}).get(text.lower())
        if shared is not None and all(value != shared for _, value in found):
            found.append(("", shared))
        return list(dict.fromkeys(found))

    def add(self, slot: str, value: Value, wordings: Iterable[str] = ()) -> None:
        """Add a value with its wordings. With none, the value is its own wording."""
        known = self._own(slot)
        if value not in known.wordings:
            known.wordings[value] = []
            known.by_name.setdefault(text_key(str(value)), value)
        own = known.wordings[value]
        for wording in list(wordings) or [str(value)]:
            key = text_key(wording)
            if value not in (meant := known.by_wording.get(key, ())):
                known.by_wording[key] = (*meant, value)
            elif wording in own:
                continue
            own.append(wording)

    def describe(self, slot: str, closed: bool | None, built_in_type: str | None = None) -> None:
        """Record what a format says of a slot. A slot that is open anywhere stays open."""
        known = self._own(slot)
        if known.closed is not False and closed is not None:
            known.closed = closed
        known.built_in_type = known.built_in_type or built_in_type

    def update(self, other: "Catalogue") -> None:
        """Add all that another catalogue knows."""
        if other.shared_synonyms is not None:
            self.shared_synonyms = other.shared_synonyms | (self.shared_synonyms or {})
        for slot, known in other._slots.items():
            if slot not in self._slots:  # the usual case, which needs no keys made again
                self._slots[slot] = known.copy()
                continue
            self.describe(slot, known.closed, known.built_in_type)
            for value, wordings in known.wordings.items():
                self.add(slot, value, wordings)

    def __or__(self, other: "Catalogue") -> "Catalogue":
        merged = Catalogue()
        merged.update(self)
        merged.update(other)
        return merged

    def spelt_like(self, slots: Iterable[str]) -> "Catalogue":
        """A copy whose slots take these spellings, where they differ only by `loose_name`."""
        exact, renamed = set(slots), Catalogue(self.shared_synonyms)
        spellings = {loose_name(slot): slot for slot in sorted(exact)}
        for slot, known in self._slots.items():
            name = slot if slot in exact else spellings.get(loose_name(slot), slot)
            renamed.update(Catalogue(None, {name: known}))
        return renamed

    def with_rows(self, rows: Iterable[Utterance]) -> "Catalogue":
        """A copy that also knows the values marked in these utterances."""
        merged = self | Catalogue()
        marked = dict.fromkeys(p for row in rows if row.spans for p in row.pieces if p.slot)
        if merged.shared_synonyms is not None:
            merged.shared_synonyms |= stated_synonyms(marked)
        # Slots that state their value go first, so that the same words elsewhere take that value.
        for states_value in (True, False):
            for piece in marked:
                if piece.slot and (piece.slot.value is not None) == states_value:
                    merged.add(piece.slot.label, merged.value_of(piece), [piece.text])
        return merged

    def to_json(self) -> dict[str, Any]:
        """Plain data for `from_json`. Values are in pairs, since JSON's keys cannot be numbers."""
        slots = {
            slot: {
                "closed": known.closed,
                "built_in_type": known.built_in_type,
                "values": [[value, list(words)] for value, words in known.wordings.items()],
            }
            for slot, known in self._slots.items()
        }
        return {"slots": slots, "shared_synonyms": self.shared_synonyms}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Catalogue":
        """Rebuild a catalogue from `to_json`."""
        try:
            shared = stored["shared_synonyms"]
            catalogue = cls(None if shared is None else dict(shared))
            for slot, known in stored["slots"].items():
                catalogue.describe(slot, known["closed"], known["built_in_type"])
                for value, wordings in known["values"]:
                    catalogue.add(slot, value, wordings)
        except (KeyError, TypeError, AttributeError, ValueError):
            raise NoisyfsError("the stored catalogue of slot values is damaged") from None
        return catalogue

    def _known(self, slot: str) -> _SlotValues:
        return self._slots.get(entity_of(slot)) or _SlotValues()

    def _own(self, slot: str) -> _SlotValues:
        if (entity := entity_of(slot)) not in self._slots:
            self._slots[entity] = _SlotValues()
        return self._slots[entity]


def read_catalogue(path: str | Path) -> Catalogue:
    """Read a table of known slot values.

    Args:
        path: A CSV, TSV, `.xlsx`, JSON or JSON Lines file with the columns `slot`, `value` and,
            optionally, `synonym`. A value has a row for each synonym, or lists them in a
            column `synonyms`.

    Raises:
        NoisyfsError: The file is missing, empty or malformed. The message names the line.
    """
    if not Path(path).is_file():
        raise NoisyfsError(f"{path}: no such file. A catalogue is a table of slot, value, synonym.")
    catalogue = Catalogue()
    for where, record in read_records(Path(path), (_SLOT, _VALUE)):
        with located(where):
            catalogue.add(*_entry(record))
    if not catalogue:
        raise NoisyfsError(f"{path}: holds no values")
    return catalogue


def _entry(record: Record) -> tuple[str, Value, list[str]]:
    slot = (text_field(record, *_SLOT) or "").strip()
    value = next((record[name] for name in _VALUE if record.get(name) not in (None, "")), None)
    if not slot or not isinstance(value, Value) or not text_key(str(value)):
        raise NoisyfsError("each row needs a slot and a value")
    value, wordings = _tidy(value) if isinstance(value, str) else value, [value]
    for name, cell in record.items():
        if name in _SYNONYMS and isinstance(cell, str):
            wordings += _BETWEEN_SYNONYMS.split(cell)
        elif name.rstrip("_0123456789") in (*_SYNONYM, *_SYNONYMS) and cell is not None:
            wordings += cell if isinstance(cell, list) else [cell]
    return _tidy(slot), value, [text for text in map(_tidy, map(str, wordings)) if text_key(text)]


def _tidy(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).split())
