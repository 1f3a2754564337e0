"""Reads times of day and dates from a run of words, as `numbers` reads numbers."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from noisyfs.language.numbers import Words, digit_group, ordinal, whole
from noisyfs.language.numerals import MONTHS

MONTH_NUMBERS = {name[:size]: n for n, name in enumerate(MONTHS, 1) for size in (3, 9)}
MONTH_NUMBERS["sept"] = 9
NAMED_TIMES = {"noon": "pm", "midday": "pm", "midnight": "am"}
_HALVES = {
    tuple(form.split()): half
    for half, forms in {
        "am": "am|a.m|a m|in the morning",
        "pm": "pm|p.m|p m|in the afternoon|in the evening|at night",
    }.items()
    for form in forms.split("|")
}
_CLOCK = re.compile(r"(\d\d?)([:.]?)([0-5]\d)")
_DIRECTIONS = {"past": 1, "after": 1, "to": -1, "till": -1, "til": -1, "before": -1}
_IN_DIGITS = [
    re.compile(r"(?P<month>\d\d?) / (?P<day>\d\d?)(?: / (?P<year>\d\d|\d{4}))?"),
    re.compile(r"(?P<month>\d\d?) - (?P<day>\d\d?) - (?P<year>(?:19|20)\d\d)"),
    re.compile(r"(?P<year>(?:19|20)\d\d) [-/] (?P<month>\d\d?) [-/] (?P<day>\d\d?)"),
]


class _Clock(NamedTuple):
    end: int
    hour: int
    minute: int
    is_padded: bool = False  # as 07:15 is, which shows a 24-hour clock
    needs_half: bool = False  # 645 is a time only before "am" or "pm"


def _minutes(words: Words, index: int) -> tuple[int, int] | None:
    group = digit_group(words, index)
    if group and group.digits == "0" and (digit := digit_group(words, group.end)):
        return (digit.end, digit.value) if len(digit.digits) == 1 else None
    return (group.end, group.value) if group and len(group.digits) == 2 else None


def _hour_first(words: Words, index: int) -> Iterator[_Clock]:
    if match := _CLOCK.fullmatch(words.at(index)):
        end, is_padded = words.skip(index + 1, "hours", "hrs"), match[1][0] == "0"
        for stop in {index + 1, end}:
            needs_half = not match[2] and (stop == index + 1 or len(match[0]) < 4)
            yield _Clock(stop, int(match[1]), int(match[3]), is_padded, needs_half)
    first = digit_group(words, index)
    after_zero = first and first.digits == "0" and whole(words, first.end)
    for hour, is_padded in ((first, False), (after_zero, True)):
        if not hour:
            continue
        end = hour.end
        yield _Clock(end, hour.value, 0, needs_half=True)
        if words.at(end) in ("o'clock", "oclock") or words[end : end + 2] == ("o", "clock"):
            yield _Clock(words.skip(end, "o") + 1, hour.value, 0)
        if hour.is_spelt and words[end - 1] == "hundred":
            if is_padded or hour.value > 1200:
                yield _Clock(end, hour.value // 100, 0, is_padded)
            if words.at(end) == "hours":
                yield _Clock(end + 1, hour.value // 100, 0, True)
        if minutes := _minutes(words, end):
            yield _Clock(minutes[0], hour.value, minutes[1], is_padded)
        # A recogniser may write `6-45 am`, but `9-10 am` is a range.
        if words.at(end) == "-" and (minutes := _minutes(words, end + 1)) and minutes[1] > 12:
            yield _Clock(minutes[0], hour.value, minutes[1], needs_half=True)


def _minutes_first(words: Words, index: int) -> Iterator[_Clock]:
    """Reads "ten past nine" and "a quarter to seven"."""
    end = words.skip(index, "a") + 1
    minutes = {"quarter": 15, "half": 30}.get(words.at(end - 1), 0)
    if number := whole(words, index):
        end, minutes = words.skip(number.end, "minutes", "minute"), number.value
    direction, hour = _DIRECTIONS.get(words.at(end)), whole(words, end + 1)
    if not (direction and 0 < minutes <= 30):
        return
    if hour and 1 <= hour.value <= 12:
        yield _Clock(hour.end, (hour.value - (direction < 0)) or 12, direction * minutes % 60)
    elif half := NAMED_TIMES.get(words.at(end + 1)):
        named = ((12 if half == "pm" else 24) - (direction < 0)) % 24
        yield _Clock(end + 2, named, direction * minutes % 60, True)


def times(words: Words, index: int) -> Iterator[tuple[int, str]]:
    """Each time that begins here, as `6:30`, `6:30am` or `6:30pm`; `18:30` is only the last."""
    named = words.skip(index, "12", "twelve", "12:00")
    if half := NAMED_TIMES.get(words.at(named)):
        yield named + 1, f"12:00{half}"
        if half == "pm":
            yield named + 1, "12:00"
    for clock in (*_hour_first(words, index), *_minutes_first(words, index)):
        end, hour, minute = clock[:3]
        if hour > 24 or minute > 59:
            continue
        on_dial, is_on_dial = f"{hour % 12 or 12}:{minute:02}", 1 <= hour <= 12
        implied = "pm" if 12 <= hour < 24 else "am"
        for size in (1, 2, 3):
            half = _HALVES.get(words[end : end + size]) if end + size <= len(words) else None
            if half and words[end + size - 1] == "night" and not 5 < hour < 12:
                half = "am"
            if half and (is_on_dial or half == implied):
                yield end + size, on_dial + half
        if not clock.needs_half:
            if is_on_dial:
                yield end, on_dial
            if clock.is_padded or not is_on_dial:
                yield end, on_dial + implied


def _day(words: Words, index: int) -> tuple[int, int]:
    """The end and the number of a day of the month; the number is 0 if there is none."""
    index = words.skip(index, "the")
    number = whole(words, index)
    end, day = ordinal(words, index) or ((number.end, number.value) if number else (index, 0))
    return end, day if day <= 31 else 0


def dates(words: Words, index: int) -> Iterator[tuple[int, str, str]]:
    """Each date that begins here: its end, its day as `may 21`, and any year that came in digits.

    In digits, the month comes before the day, unless it cannot.
    """
    if month := MONTH_NUMBERS.get(words.at(index)):
        end, day = _day(words, index + 1)
        if day:
            yield end, f"{MONTHS[month - 1]} {day}", ""
    end, day = _day(words, index)
    if day and (month := MONTH_NUMBERS.get(words.at(end := words.skip(end, "of")))):
        yield end + 1, f"{MONTHS[month - 1]} {day}", ""
    for size in (5, 3) if words.at(index + 1) in ("/", "-") else ():
        for pattern in _IN_DIGITS:
            if match := pattern.fullmatch(" ".join(words[index : index + size])):
                month, day = int(match["month"]), int(match["day"])
                month, day = (day, month) if month > 12 else (month, day)
                if 1 <= month <= 12 and 1 <= day <= 31 and index + size <= len(words):
                    yield index + size, f"{MONTHS[month - 1]} {day}", match["year"] or ""
