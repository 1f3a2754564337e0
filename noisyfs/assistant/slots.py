"""Describes an answer's slots: the words as written, the safe value, and those to ask about."""

import re
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from noisyfs.corpus.catalogue import Catalogue, Value, entity_of
from noisyfs.models.answers import Answer, SlotValue
from noisyfs.repair.file import Repair
from noisyfs.repair.rewriting import Found, Rewriting

_UNKNOWN_WORD = re.compile(r"<unk>|\[unk\]", re.IGNORECASE)  # what a recogniser could not spell
_WORTH_ASKING = 0.1  # the probability from which a suggestion makes a slot; a judgement


class Heard(NamedTuple):
    """A request after the recogniser and the repair, ready for the NLU."""

    text: str  # as it was typed or recognised
    rewriting: Rewriting
    listened: bool = False  # whether the repair checked it against its recording


def slots_of_answer(
    heard: Heard, answer: Answer, repair: Repair | None, more: Catalogue | None
) -> list[dict[str, Any]]:
    """Describe the slots that an NLU found in the mended text.

    Args:
        heard: The request.
        answer: The NLU's.
        repair: Resolves the slots' words.
        more: Other values, which are only looked up as they are written.
    """
    slots = (_slot_of_value(heard, value, repair, more) for value in answer.values)
    return [slot for slot in slots if slot]


def slots_of_repair(heard: Heard) -> list[dict[str, Any]]:
    """Describe the values that the repair found by itself, and the stretches that it suspects."""
    found, suggested = heard.rewriting.found, heard.rewriting.suggested
    slots = [_slot(heard, f.slot, f.start, f.end, f.value, ()) for f in found]
    for each in (each for each in suggested if each.probability >= _WORTH_ASKING):
        if not any(each.start < slot["end"] and slot["start"] < each.end for slot in slots):
            rivals = _overlapping(suggested, each.slot, each.start, each.end)
            slots.append(_slot(heard, each.slot, each.start, each.end, None, rivals))
    return sorted(slots, key=lambda slot: slot["start"])


def _slot_of_value(
    heard: Heard, value: SlotValue, repair: Repair | None, more: Catalogue | None
) -> dict[str, Any] | None:
    text, slot = heard.rewriting.text, value.slot
    if (place := value.place_in(text)) is None:  # a value of the NLU's own making, such as a date
        if _UNKNOWN_WORD.fullmatch(str(value.value)):
            return None
        known = repair.catalogue.resolve(slot, str(value.value)) if repair else None
        described = _slot(heard, slot, 0, 0, known, ())
        return described | {"value": value.value, "start": None, "end": None}
    first, last = _without_unknown_words(text, *place)
    if first >= last:
        return None
    start, end = heard.rewriting.original_range(first, last)
    resolved: Value | None = None
    if value.value != text[slice(*place)] and value.start is not None:
        resolved = value.value  # the NLU's own synonym or conversion
    elif (first, last) == place:  # or a part of the value was not heard
        resolved = _resolve(heard, first, last, slot, repair)
        if resolved is None and more:
            resolved = more.resolve(slot, text[first:last])
    candidates: Sequence[Found] = ()
    if resolved is None:
        candidates = _overlapping(heard.rewriting.suggested, slot, start, end)
        if repair and not (candidates or heard.listened):
            candidates = repair.candidates(text, first, last, slot)
    described = _slot(heard, slot, start, end, resolved, candidates)
    is_unknown = _UNKNOWN_WORD.fullmatch(described["value"])  # and mended from an alternative
    return described | {"value": text[first:last]} if is_unknown else described


def _resolve(heard: Heard, first: int, last: int, slot: str, repair: Repair | None) -> Value | None:
    if repair is None:
        return None
    span = heard.rewriting.text, first, last
    if not heard.listened:
        return repair.resolve(*span, slot)
    # What the repair left alone after listening must not be changed now, from the text.
    place = heard.rewriting.original_range(first, last)
    for each in _overlapping(heard.rewriting.found, slot, *place):
        if (each.start, each.end) == place:
            return each.value
    return repair.with_strengths(resolve=0).resolve(*span, slot)


def _without_unknown_words(text: str, start: int, end: int) -> tuple[int, int]:
    """Narrow a range to leave out any `<unk>` at its edges. It is empty if nothing else is left."""
    marks = [match.span() for match in _UNKNOWN_WORD.finditer(text)]
    for left, right in marks:
        if left <= start < right:
            start = len(text) - len(text[right:].lstrip())
    for left, right in reversed(marks):
        if left < end <= right:
            end = len(text[:left].rstrip())
    return start, end


def _overlapping(values: Iterable[Found], slot: str, start: int, end: int) -> list[Found]:
    own = (each for each in values if entity_of(each.slot) == entity_of(slot))
    return [each for each in own if each.start < end and start < each.end]


def _slot(
    heard: Heard, slot: str, start: int, end: int, value: Value | None, rivals: Iterable[Found]
) -> dict[str, Any]:
    candidates: dict[Value, float] = {}
    for each in sorted(rivals, key=lambda each: -each.probability):
        candidates.setdefault(each.wording if each.value is None else each.value, each.probability)
    return {
        "slot": slot,
        "value": heard.text[start:end],
        "resolved": value,
        "candidates": [{"value": v, "probability": round(p, 4)} for v, p in candidates.items()],
        "start": start,
        "end": end,
    }
