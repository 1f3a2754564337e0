"""Places slots that are listed apart from their text: by offsets, or by their own words."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from itertools import pairwise, zip_longest
from typing import Any

from noisyfs.core.errors import NoisyfsError
from noisyfs.core.textfiles import quoted
from noisyfs.corpus.formats.fields import whole_number
from noisyfs.corpus.formats.markup import OverlappingSlotsError, slot_from_entity
from noisyfs.corpus.utterance import Piece, Slot, cut_at

Offsets = tuple[int, int]

# Keys as they are once in lower case with no underscores, as the labelling tools write them.
_NAME = ("entity", "label", "slotname", "slot", "entitytype", "type", "category", "name", "tag")
_WORDS = ("text", "surface", "word", "mention", "rawvalue")
_START = ("start", "startoffset", "startchar", "startindex", "beginoffset", "begin", "offset")
_END = ("end", "endoffset", "endchar", "endindex", "exclusiveend")


def pieces_from_entities(text: str, entities: Any) -> list[Piece]:
    """Cut a text at its slots.

    `entities` is a list of objects or of `[start, end, name]`, or an object of `name: words`.
    """
    if isinstance(entities, Mapping):
        entities = _as_list(entities)
    return cut_entities(text, [_placed(text, _as_object(entity)) for entity in entities])


def cut_entities(text: str, slots: Iterable[tuple[int, int, Slot]]) -> list[Piece]:
    """Cut a text at the character ranges of its slots. A slot that is listed twice counts once."""
    ordered = sorted(dict.fromkeys(slots), key=lambda found: found[:2])
    if any(first[1] > second[0] for first, second in pairwise(ordered)):
        raise OverlappingSlotsError("several slots on the same words")
    return cut_at(text, ordered)


def from_utf16(text: str, offset: int) -> int:
    """Convert an offset in UTF-16 units, where an emoji counts as two, to one in characters."""
    return _from_units(text, offset, "utf-16-le", 2)


def _from_units(text: str, offset: int, encoding: str, width: int) -> int:
    encoded = text.encode(encoding, "replace")
    past_the_end = max(0, offset - len(encoded) // width)
    return len(encoded[: offset * width].decode(encoding, "ignore")) + past_the_end


def _as_list(entities: Mapping[Any, Any]) -> list[Mapping[Any, Any]]:
    """The entities in an object: one alone, a list for each field, or words by the slot's name."""
    start = entities.get("start") if "end" in entities else None
    if type(start) is int:
        return [entities]
    is_by_field = all(isinstance(column, list) for column in entities.values())
    if isinstance(start, list) and is_by_field and set(map(type, start)) <= {int}:
        return [dict(zip(entities, row, strict=True)) for row in zip_longest(*entities.values())]
    return list(_named_words(entities))


def _named_words(entities: Mapping[Any, Any]) -> Iterable[Mapping[Any, Any]]:
    for name, found in entities.items():
        for words in found if isinstance(found, list) else [found]:
            if isinstance(words, Mapping):
                yield {"entity": name, **words}
            elif words not in (None, ""):
                yield {"entity": name, "text": words}


def _as_object(entity: Any) -> dict[str, Any]:
    """An entity in any tool's form, with plain keys and its name under `entity`."""
    if isinstance(entity, (list, tuple)) and len(entity) in (3, 4):
        names_first = type(entity[1]) is type(entity[2]) is int and isinstance(entity[0], str)
        keys = ("entity", "start", "end") if names_first else ("start", "end", "entity")
        entity = dict(zip((*keys, "text"), entity, strict=False))
    if not isinstance(entity, Mapping):
        raise NoisyfsError(f"a slot must be an object or [start, end, name], not {quoted(entity)}")
    fields = {str(k).lower().replace("_", ""): v for k, v in entity.items() if v is not None}
    name = _first(fields, (*_NAME, "labels"))
    return fields | {"entity": name[0] if isinstance(name, list) and len(name) == 1 else name}


def _first(fields: Mapping[str, Any], names: Iterable[str]) -> Any:
    return next((fields[name] for name in names if name in fields), None)


def _placed(text: str, fields: dict[str, Any]) -> tuple[int, int, Slot]:
    slot, words = slot_from_entity(fields), _first(fields, _WORDS)
    offsets = _offsets(fields, slot.label)
    if offsets is None:
        return *_find(text, slot.value if words is None else words, slot.label), slot
    return *_checked(text, offsets, slot, None if words is None else str(words)), slot


def _offsets(fields: dict[str, Any], label: str) -> Offsets | None:
    def whole(value: Any) -> int:
        if (number := whole_number(value)) is None:
            raise NoisyfsError(f"the slot {label} needs character offsets `start` and `end`")
        return number

    if "startpos" in fields:  # LUIS, whose end is inclusive
        return whole(fields["startpos"]), whole(fields.get("endpos")) + 1
    start, end = _first(fields, _START), _first(fields, _END)
    if start is None and end is None:
        return None
    if end is None and "length" in fields:
        return whole(start), whole(start) + whole(fields["length"])
    return whole(start), whole(end)


def _find(text: str, words: Any, label: str) -> Offsets:
    """The one place where a slot's words stand in the text."""
    if words is None:
        raise NoisyfsError(f"the slot {label} needs character offsets `start` and `end`")
    matches = re.finditer(re.escape(str(words).strip()), text, re.IGNORECASE)
    found = [match.span() for match in matches if is_whole(text, match.span())]
    if len(found) != 1:
        raise NoisyfsError(
            f"the slot {label} has no offsets, and its words {quoted(words)} are "
            f"{'repeated' if found else 'not'} in the text. Give its `start` and `end`."
        )
    return found[0]


def _from_words(text: str, start: int, end: int) -> Offsets:
    words = [match.span() for match in re.finditer(r"\S+", text)][start:end]
    return (words[0][0], words[-1][1]) if words else (0, 0)


def _from_composed(text: str, offset: int) -> int:
    """Convert an offset that was counted before a tool stored each accent apart from its letter."""
    return len(unicodedata.normalize("NFD", unicodedata.normalize("NFC", text)[:offset]))


# The ways in which tools count offsets, Python's first.
_CONVENTIONS: dict[str, Callable[[str, int, int], Offsets]] = {
    "characters": lambda text, start, end: (start, end),
    "UTF-16 units": lambda text, start, end: (from_utf16(text, start), from_utf16(text, end)),
    "accented letters as one character": lambda text, start, end: (
        (_from_composed(text, start), _from_composed(text, end))
        if unicodedata.is_normalized("NFD", text)
        else (start, end)
    ),
    "an inclusive end": lambda text, start, end: (start, end + 1),
    "UTF-8 bytes": lambda text, start, end: (
        _from_units(text, start, "utf-8", 1),
        _from_units(text, end, "utf-8", 1),
    ),
    "a count from 1": lambda text, start, end: (start - 1, end),
    "a start and end from 1": lambda text, start, end: (start - 1, end - 1),
    "words": _from_words,
}


def _checked(text: str, offsets: Offsets, slot: Slot, words: str | None) -> Offsets:
    """The range that the offsets mean, which must hold the slot's own words if it has any.

    A `value` may be canonical and stand nowhere in the text, so it can confirm a range but not
    rule one out. With nothing to confirm it, a range must not cut a word.
    """
    expected = str(slot.value if words is None else words).strip().casefold()
    if words is not None or slot.value is not None:
        for convention in _CONVENTIONS.values():
            start, end = convention(text, *offsets)
            covered = text[start:end].strip() if 0 <= start < end <= len(text) else None
            # A code such as OSL must not confirm the start of Oslo.
            is_credible = words is not None or covered == slot.value or is_whole(text, (start, end))
            if covered is not None and covered.casefold() == expected and is_credible:
                return start, end
    start, end = offsets
    found = f"the slot {slot.label} ({start} to {end}) "
    if not text[start:end]:
        raise NoisyfsError(f"{found}holds none of the text's {len(text):,} characters")
    found += f"covers {quoted(text[start:end])}"
    if words is not None:
        raise NoisyfsError(f"{found}, but its own text is {quoted(words)}. Correct its offsets.")
    if is_whole(text, offsets):
        return offsets
    likely = (name for name, to in _CONVENTIONS.items() if is_whole(text, to(text, start, end)))
    cause = (
        f" The offsets may be in another convention: {name}." if (name := next(likely, "")) else ""
    )
    raise NoisyfsError(
        f"{found}, which is not whole words.{cause} Count characters from 0 and end after the "
        "last one, or add the slot's words as its `text`."
    )


def cuts_a_word(text: str, index: int) -> bool:
    """Whether an edge parts two digits, two letters of a spaced script, or off an accent."""
    pair = text[index - 1 : index + 1] if index else ""
    return len(pair) == 2 and (
        pair.isdigit()
        or all(c.lower() != c.upper() for c in pair)
        or bool(unicodedata.combining(pair[1]))
    )


def is_whole(text: str, found: Offsets) -> bool:
    """Whether a range holds whole words of the text."""
    start, end = found
    is_inside = 0 <= start < end <= len(text) and not text[start:end].isspace()
    return is_inside and not any(cuts_a_word(text, edge) for edge in found)
