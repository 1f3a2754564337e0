"""The values that each slot is known to take, and the wordings that stand for them.

A *value* is canonical: what the assistant acts on, such as `NYC` or the number 2. A *wording* is
what a person says for it, such as "the big apple".
"""

import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from operator import length_hint
from pathlib import Path
from types import MappingProxyType
from typing import Any

from noisyfs.core.errors import NoisyfsError, located
from noisyfs.core.textfiles import kind_of
from noisyfs.corpus.slot_values import (
    MOST_VALUES,
    SlotValues,
    check_size,
    listed_values,
    stored_value,
)
from noisyfs.corpus.slot_values import Value as Value
from noisyfs.corpus.slot_values import ValueLists as ValueLists
from noisyfs.corpus.utterance import ROLE_SEPARATOR, Piece, Utterance
from noisyfs.corpus.value_files import bare_lists, table_entries
from noisyfs.language.tokens import text_key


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


@dataclass(repr=False)
class Catalogue:
    """Every slot's known values. Wordings match whatever their letter case and spacing.

    Attributes:
        shared_synonyms: Rasa's one table for a whole project, from a wording in lower case to its
            value. Rasa applies it once, to entities of every slot. None for other formats.
    """

    shared_synonyms: dict[str, Value] | None = None
    _slots: dict[str, SlotValues] = field(default_factory=dict)
    _is_frozen: bool = field(default=False, compare=False)

    @classmethod
    def from_values(cls, values: ValueLists) -> "Catalogue":
        """Make a catalogue of `{slot: [value, ...]}`, or of `{slot: {value: [synonym, ...]}}`."""
        if not isinstance(values, Mapping):
            raise NoisyfsError('give the values by their slot, as in {"city": ["Leeds", "York"]}')
        catalogue = cls()
        for slot, listed in values.items():
            if not isinstance(slot, str) or not slot.strip():
                raise NoisyfsError(f"a slot's name must be text, not {slot!r}")
            check_size(length_hint(listed))
            known = catalogue._own(slot)
            with located(f"slot `{slot}`"):
                for value, wordings in islice(listed_values(listed), MOST_VALUES + 1):
                    known.add(value, wordings)
            check_size(len(catalogue))
        return catalogue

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
        return MappingProxyType(self._known(slot).wordings)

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
        found = known.keys.by_wording.get(key, ())
        if len(found) > 1:  # `a part` and `apart` share a key, but each may be written exactly
            found = tuple(value for value in found if text in known.wordings[value]) or found
        if len(found) == 1:
            return found[0]
        return text if text in known.wordings else next(iter(known.keys.by_name.get(key, ())), None)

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
            for table in known.keys
            for value in table.get(key, ())
        ]
        shared = (self.shared_synonyms or {}).get(text.lower())
        if shared is not None and all(value != shared for _, value in found):
            found.append(("", shared))
        return list(dict.fromkeys(found))

    def add(self, slot: str, value: Value, wordings: Iterable[str] = ()) -> None:
        """Add a value with its wordings. With none, the value is its own wording."""
        texts = [wordings] if isinstance(wordings, str) else list(wordings)
        self._own(slot).add(value, texts or [str(value)])

    def describe(self, slot: str, closed: bool | None, built_in_type: str | None = None) -> None:
        """Record what a format says of a slot. A slot that is open anywhere stays open."""
        known = self._own(slot)
        if known.closed is not False and closed is not None:
            known.closed = closed
        known.built_in_type = known.built_in_type or built_in_type

    def update(self, other: "Catalogue") -> None:
        """Add all that another catalogue knows."""
        self._check_unfrozen()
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

    def frozen(self) -> "Catalogue":
        """Give a copy that cannot be changed, for a repair to hold."""
        return self if self._is_frozen else (self | Catalogue())._freeze()

    def with_values(self, values: "ValueLists | Catalogue") -> "Catalogue":
        """Give a frozen copy that also knows these values."""
        more = values if isinstance(values, Catalogue) else Catalogue.from_values(values)
        changed = self._copy_to_change(more.slots)
        changed.update(more)
        return changed._freeze()

    def without(self, values: ValueLists) -> "Catalogue":
        """Give a frozen copy that lacks these values, and all their wordings."""
        hidden = Catalogue.from_values(values)
        changed, gone = self._copy_to_change(hidden.slots), set[Value]()
        for slot in set(hidden.slots).intersection(self.slots):
            gone.update(hidden.values(slot))
            for value in hidden.values(slot):
                changed._own(slot).remove(value)
        if shared := changed.shared_synonyms:
            gone = {v for v in gone if not any(v in changed.values(slot) for slot in self.slots)}
            changed.shared_synonyms = {text: v for text, v in shared.items() if v not in gone}
        return changed._freeze()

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
            slots = [(slot, dict(known)) for slot, known in stored["slots"].items()]
        except (KeyError, TypeError, AttributeError, ValueError):
            raise NoisyfsError("the stored catalogue of slot values is damaged") from None
        for slot, known in slots:
            with located(f"the catalogue's slot `{slot}`"):
                catalogue._add_stored(slot, known)
        return catalogue

    def _add_stored(self, slot: str, stored: Mapping[str, Any]) -> None:
        closed, kind, entries = map(stored.get, ("closed", "built_in_type", "values"))
        if not isinstance(entries, list):
            raise NoisyfsError(f"`values` must be a list, not {kind_of(entries)}")
        if not isinstance(closed, bool | None) or not isinstance(kind, str | None):
            raise NoisyfsError("`closed` must be true, false or null; `built_in_type` text or null")
        check_size(len(self) + len(entries))
        self.describe(slot, closed, kind)
        known = self._own(slot)
        for number, entry in enumerate(entries, 1):
            try:
                known.add(*stored_value(entry))
            except NoisyfsError as error:
                raise NoisyfsError(f"value {number:,}: {error}") from None

    def _copy_to_change(self, slots: Sequence[str]) -> "Catalogue":
        """Copy these slots, and share the others with a frozen catalogue."""
        base = self.frozen()
        parts = {slot: own.copy() if slot in slots else own for slot, own in base._slots.items()}
        return Catalogue(base.shared_synonyms, parts)

    def _freeze(self) -> "Catalogue":
        check_size(len(self))
        self._is_frozen = True
        return self

    def _check_unfrozen(self) -> None:
        if self._is_frozen:
            raise NoisyfsError(
                "a repair's catalogue cannot be changed. "
                "`repair.with_values({slot: values})` gives a repair that knows more."
            )

    def _known(self, slot: str) -> SlotValues:
        return self._slots.get(entity_of(slot)) or SlotValues()

    def _own(self, slot: str) -> SlotValues:
        self._check_unfrozen()
        if (entity := entity_of(slot)) not in self._slots:
            self._slots[entity] = SlotValues()
        return self._slots[entity]


def read_catalogue(path: str | Path, slot: str | None = None) -> Catalogue:
    """Read a table or a list of known slot values.

    Args:
        path: A CSV, TSV, `.xlsx`, JSON or JSON Lines file with the columns `slot`, `value` and,
            optionally, `synonym`. A value has a row for each synonym, or lists them in a
            column `synonyms`. Or a bare list: a `.txt` file with a value on each line, or JSON
            that holds `[value, ...]` or `{slot: [value, ...]}`.
        slot: The slot of the values that name none. For a bare list it is the file's name.

    Raises:
        NoisyfsError: The file is missing, empty, malformed or too long. The message names the line.
    """
    if not (path := Path(path)).is_file():
        raise NoisyfsError(f"{path}: no such file. A catalogue is a table of slot, value, synonym.")
    if (lists := bare_lists(path, slot or path.stem)) is not None:
        with located(path):
            catalogue = Catalogue.from_values(lists)
    else:
        catalogue = Catalogue()
        for entry in table_entries(path, slot):
            catalogue.add(*entry)
    if not catalogue:
        raise NoisyfsError(f"{path}: holds no values")
    return catalogue
