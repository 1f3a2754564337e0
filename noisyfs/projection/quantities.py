"""Mends what alignment by sound gets wrong about numbers, which must be taken whole."""

import re
from collections.abc import Iterator, Sequence
from itertools import count, pairwise, product

from noisyfs.core.spans import Span
from noisyfs.language import Language
from noisyfs.language.numerals import roman_value
from noisyfs.language.tokens import is_symbol
from noisyfs.language.units import UNITS
from noisyfs.projection.aligners import Placement

_REACH = 3  # tokens by which an edge may move to take in the same value
_MINUS = {("minus",), ("negative",), ("-",)}
_LONGEST_PART = 5  # tokens of the reference that one part of a token may stand for
_PART = re.compile(r"^[-+](?=\d)|\d+(?:,\d{3})*|[^\W\d_]+")


def cut_shared_tokens(
    said: Sequence[str], slots: list[Span], heard: Sequence[str], language: Language
) -> list[str]:
    """Cut a token that holds both sides of a slot's edge, as `6:45` does for an hour and a minute.

    A corpus's own tokens are cut at slots' edges too. A token is cut only where each part is the
    same value as what was said, and between two numbers only if both are slots.
    """
    edges = {edge for slot in slots for edge in slot[1:]}
    cut = []
    for token in heard:
        is_compound = not (token.isalpha() or token.isdigit() or token in said)
        parts = _PART.findall(token) if is_compound and language.has_quantity([token]) else []
        found = (
            _parts_for(said, slots, token, edge, language)
            for edge in sorted(edges)
            if len(parts) > 1
        )
        cut += next(filter(None, found), [token])
    return cut


def _parts_for(
    said: Sequence[str], slots: list[Span], token: str, edge: int, language: Language
) -> list[str]:
    """The parts of `token`, if the first was said just before `edge` and the rest just after."""
    ends, starts = {slot.end: slot for slot in slots}, {slot.start: slot for slot in slots}
    for before, after in pairwise(_PART.finditer(token)):
        left, right = token[: before.end()], token[after.start() :]
        firsts = list(range(max(edge - _LONGEST_PART, 0), edge))
        lasts = list(range(edge + 1, edge + _LONGEST_PART + 1))
        if left == "-" and tuple(said[edge - 1 : edge]) not in _MINUS:  # a dash is "to" as well
            continue
        if left[-1].isdigit() and right[0].isdigit():
            if edge in ends and (
                parts := _around_a_mark(said, slots, ends[edge], left, right, token, language)
            ):
                return parts
            if edge not in ends or edge not in starts:
                continue
            firsts, lasts = [ends[edge].start], [starts[edge].end]
        if not any(language.same_value(said[first:edge], [left]) for first in firsts):
            continue
        if any(language.same_value(said[edge:last], [right]) for last in lasts):
            return [left, right]
        if edge in starts and (rest := _parts_for(said, slots, right, starts[edge].end, language)):
            return [left, *rest]
    return []


def _around_a_mark(
    said: Sequence[str],
    slots: list[Span],
    slot: Span,
    left: str,
    right: str,
    token: str,
    language: Language,
) -> list[str]:
    """The parts of `4/5`, if its numbers are two slots with "out of" or "over" between them."""
    mark = token[len(left) : -len(right)]
    after = next((other for other in slots if other.start >= slot.end), None)
    if not after or after.start == slot.end:
        return []
    stretches = pairwise((slot.start, slot.end, after.start, after.end))
    parts = [left, mark, right]
    is_said = (
        language.same_value(said[s:e], [part])
        for (s, e), part in zip(stretches, parts, strict=True)
    )
    return parts if all(is_said) else []


def fit_quantities(
    said: Sequence[str],
    slots: list[Span],
    heard: Sequence[str],
    placements: list[Placement],
    language: Language,
) -> list[Placement]:
    """Move each slot onto the same value if that is near, then make it hold whole numbers.

    So `[twenty](count)` heard as "twenty five" is a changed value, and not a kept one.
    """
    if not language.has_quantity(heard) and not any(map(is_symbol, (*said, *heard))):
        return placements
    values = [said[start:end] for _, start, end in slots]
    placed = list(placements)
    is_kept = [
        language.same_value(v, heard[p.start : p.end]) for v, p in zip(values, placed, strict=True)
    ]
    for index, value in enumerate(values):
        if is_kept[index] or not _may_be_amount(value, language):
            continue
        for start, end in _ranges_near(placed, is_kept, index, len(heard)):
            if language.same_value(value, heard[start:end]):
                placed, is_kept[index] = _moved(placed, index, Placement(start, end, False)), True
                break
    return _widened(said, slots, heard, placed, is_kept, language)


def _widened(
    said: Sequence[str],
    slots: list[Span],
    heard: Sequence[str],
    placed: list[Placement],
    is_kept: list[bool],
    language: Language,
) -> list[Placement]:
    """Widen each slot that ends inside a number, as far as the kept values beside it allow."""
    inside = language.inner_edges(heard)
    for index, slot in enumerate(slots):
        start, end, is_unsure = placed[index]
        if start == end:
            continue
        first = next(edge for edge in range(start, -1, -1) if edge not in inside)
        last = next(edge for edge in count(end) if edge not in inside)
        if (first, last) == (start, end) or _was_said(said, slot, heard[first:last], language):
            continue
        kept = [place for n, place in enumerate(placed) if is_kept[n] and n != index]
        first = start if any(first < place.end <= start for place in kept) else first
        last = end if any(end <= place.start < last for place in kept) else last
        placed = _moved(placed, index, Placement(first, last, is_unsure))
    return placed


def _may_be_amount(value: Sequence[str], language: Language) -> bool:
    return language.has_quantity(value) or any(
        (token,) in UNITS or not token.isalpha() or roman_value(token) for token in value
    )


def _was_said(said: Sequence[str], slot: Span, quantity: Sequence[str], language: Language) -> bool:
    """Whether the reference has this quantity too, and the slot is only a part of it there."""
    starts = range(max(slot.start - _LONGEST_PART, 0), slot.end)
    ends = range(slot.start + 1, min(slot.end + _LONGEST_PART, len(said)) + 1)
    return any(s < e and language.same_value(said[s:e], quantity) for s, e in product(starts, ends))


def _ranges_near(
    placed: list[Placement], is_kept: list[bool], index: int, length: int
) -> Iterator[tuple[int, int]]:
    """Places that a slot could move to, nearest first. Each other slot keeps a token."""
    first, last, _ = placed[index]
    low, high = 0, length
    for other, (start, end, _) in enumerate(placed):
        if other < index and end > start:
            low = end if is_kept[other] else start + 1
        if other > index and end > start:
            high = min(high, start if is_kept[other] else end - 1)
    starts = range(max(low, first - _REACH), min(first + _REACH, high) + 1)
    ends = range(max(low, last - _REACH), min(last + _REACH, high) + 1)
    touch = first == last
    ranges = [
        (s, e) for s, e in product(starts, ends) if s < min(e, last + touch) and e + touch > first
    ]
    yield from sorted(ranges, key=lambda found: abs(found[0] - first) + abs(found[1] - last))


def _moved(placed: list[Placement], index: int, new: Placement) -> list[Placement]:
    """Put one slot in a new place, and take those tokens from its neighbours."""
    before = [Placement(min(s, new.start), min(e, new.start), u) for s, e, u in placed[:index]]
    after = [Placement(max(s, new.end), max(e, new.end), u) for s, e, u in placed[index + 1 :]]
    return [*before, new, *after]
