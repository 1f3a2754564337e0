"""Reads the numbers in a run of words, whether they are in digits or spelt out.

Each reader takes the words and a position, and gives what can be read from there and where it ends.
"""

import math
import re
from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

from noisyfs.language.numerals import spell

# A quantity marked WRITTEN matches only one marked SAID. So "two three" is `2-3`, and "four
# twenty" is `$4.20`, while `2-3` is not `2/3`, nor `$4.20` `£4.20`.
WRITTEN, SAID = "\x01", "\x02"
_SMALL = {spell(n): n for n in (*range(20), *range(20, 100, 10))} | {"nought": 0}
_LARGE = {spell(10**power).split()[1]: 10**power for power in (3, 6, 9, 12)}
CARDINALS = _SMALL | {"hundred": 100} | _LARGE
_ORDINALS = {spell(n, "ordinal").split()[-1]: word for word, n in CARDINALS.items() if n}
SCALES = _LARGE | {"hundred": 100, "dozen": 12, "k": 1000, "grand": 1000, "m": 10**6, "bn": 10**9}
_PARTS = {"half": 2, "halves": 2, "quarter": 4, "quarters": 4} | {
    ordinal + plural: CARDINALS[cardinal]
    for ordinal, cardinal in _ORDINALS.items()
    for plural in ("", "s")
    if CARDINALS[cardinal] > 2
}
_ENDINGS = ("rds", "ths")  # as in 2/3rds
REPEATS = {"double": 2, "triple": 3, "treble": 3}
NUMBER_WORDS = frozenset({*CARDINALS, *_ORDINALS, *_PARTS, "dozen"})
_WHOLE = re.compile(r"\d+|[1-9]\d{0,2}(?:,\d\d)*(?:,\d{3})+")
_DECIMAL = re.compile(rf"(?:{_WHOLE.pattern})?\.\d+")
_MOST_DIGITS = 30  # longer strings are codes, which are compared digit by digit
_MOST_ORDINAL_WORDS = 8


class Words(tuple[str, ...]):
    """Words that can be read past their end."""

    def at(self, index: int) -> str:
        return self[index] if 0 <= index < len(self) else ""

    def skip(self, index: int, *optional: str) -> int:
        """The position after one of the `optional` words, if one stands at `index`."""
        return index + (self.at(index) in optional)


class Sense(NamedTuple):
    """What the words from `start` to `end` may stand for."""

    start: int
    end: int
    spelling: str
    is_number: bool = False


class Whole(NamedTuple):
    """A whole number, or a group of a digit string."""

    end: int
    digits: str  # with any leading zeros
    is_spelt: bool

    @property
    def value(self) -> int:
        return int(self.digits[:_MOST_DIGITS])


def _below_hundred(words: Words, index: int) -> tuple[int, int]:
    value = _SMALL.get(words.at(index), 0)
    if value >= 20 and 0 < (units := _SMALL.get(words.at(index + 1), 0)) < 10:
        return index + 2, value + units
    return index + bool(value), value


def _hundreds(words: Words, index: int) -> tuple[int, int]:
    """Reads up to "ninety nine hundred and ninety nine"; the value is 0 if there is nothing."""
    end, value = _below_hundred(words, index)
    if words.at(end) != "hundred":
        return end, value
    after, rest = _below_hundred(words, words.skip(end + 1, "and"))
    if rest and words.at(after) != "hundred":  # "one hundred and two hundred" is two numbers
        return after, (value or 1) * 100 + rest
    return end + 1, (value or 1) * 100


def _cardinal(words: Words, index: int) -> tuple[int, int]:
    end, total, limit = index, 0, 10**15
    if words.at(index) == "a" and CARDINALS.get(words.at(index + 1), 0) >= 100:
        index += 1
    while True:
        after, value = _hundreds(words, index)
        scale = _LARGE.get(words.at(after), 1)
        value = (value or int(scale > 1 and not total)) * scale
        if not 0 < value < limit:
            return end, total
        end, total, limit = after + (scale > 1), total + value, scale
        index = words.skip(end, "and")


def whole(words: Words, index: int) -> Whole | None:
    """The longest whole number, so that "twenty one" is never twenty and then one."""
    word = words.at(index)
    if word[:1].isdecimal():
        return Whole(index + 1, word.replace(",", ""), False) if _WHOLE.fullmatch(word) else None
    if _SMALL.get(word) == 0:
        return Whole(index + 1, "0", True)
    if word not in CARDINALS and word != "a":
        return None
    end, value = _cardinal(words, index)
    return Whole(end, str(value), True) if value else None


def digit_group(words: Words, index: int) -> Whole | None:
    """A whole number, or what is said only in a digit string: "oh", "double five"."""
    if words.at(index) in ("oh", "o") and words.at(index + 1) != "clock":
        return Whole(index + 1, "0", True)
    if (times := REPEATS.get(words.at(index))) and words.at(index + 1) not in REPEATS:
        digit = digit_group(words, index + 1)
        if digit and len(digit.digits) == 1:
            return Whole(digit.end, digit.digits * times, True)
    return whole(words, index)


def ordinal(words: Words, index: int) -> tuple[int, int] | None:
    """The end and the value of `21st` or "twenty first"."""
    if match := re.fullmatch(r"(\d{1,30})(?:st|nd|rd|th)", words.at(index).replace(",", "")):
        return index + 1, int(match[1])
    for last in range(index, min(index + _MOST_ORDINAL_WORDS, len(words))):
        if cardinal := _ORDINALS.get(words[last]):
            end, value = _cardinal(Words((*words[index:last], cardinal)), 0)
            return (last + 1, value) if index + end == last + 1 else None
    return None


def fraction(words: Words, index: int) -> tuple[int, int, int] | None:
    """The end, numerator and denominator of `3/4`, "three quarters" or "half"."""
    top = whole(words, index)
    end, count = (top.end, top.value) if top else (words.skip(index, "a", "an"), 1)
    has_ending = words.at(end + 2) in _ENDINGS or words.at(end + 1).endswith(("rd", "th"))
    if top and (words.at(end) == "/" or (words.at(end) == "-" and has_ending)):  # or `1-3rd`
        bottom = whole(words, end + 1)
        end, parts = (bottom.end, bottom.value) if bottom else ordinal(words, end + 1) or (end, 0)
        end = words.skip(end, *_ENDINGS)
    else:
        parts = _PARTS.get(words.at(end), 0)
        if end == index and words.at(end) not in ("half", "quarter"):  # "third" is an ordinal
            return None
        if count > 1 and not words.at(end).endswith("s") and parts != 4:  # so is "twenty fifth"
            return None
        end += 1
    return (end, count, parts) if count and parts else None


def decimal(words: Words, index: int) -> tuple[int, str] | None:
    """The end and the digits of `2.50` or "two point five oh"."""
    word = words.at(index)
    if len(word) <= _MOST_DIGITS and _DECIMAL.fullmatch(word):
        return index + 1, word.replace(",", "")
    before = digit_group(words, index)
    end, digits = before.end if before else index, ""
    if words.at(end) != "point" and not (before and words.at(end) == "dot"):
        return None
    end += 1
    while True:
        # In "two point five million", the million scales the whole.
        scale = next((n for n in range(end, len(words)) if words[n] in _LARGE), len(words))
        if not (group := digit_group(Words(words[:scale]), end)):
            break
        end, digits = group.end, digits + group.digits
    written = f"{before.digits if before else 0}.{digits}"
    return (end, written) if digits and len(written) <= _MOST_DIGITS else None


def _unscaled(words: Words, index: int) -> Iterator[tuple[int, Fraction]]:
    number = whole(words, index)
    if number and len(number.digits) <= _MOST_DIGITS and str(number.value) == number.digits:
        yield number.end, Fraction(number.value)
        if (part := fraction(words, words.skip(number.end, "and", "-"))) and part[1] < part[2]:
            yield part[0], number.value + Fraction(*part[1:])
    if pointed := decimal(words, index):
        yield pointed[0], Fraction(pointed[1])
    # 2/4 and 24/7 are not said as the numbers that they equal.
    if (part := fraction(words, index)) and part[1] < part[2] and math.gcd(*part[1:]) == 1:
        end = part[0]
        yield end, Fraction(*part[1:])
        if words.at(article := words.skip(end, "of")) in ("a", "an"):  # "half a cup"
            yield article + 1, Fraction(*part[1:])
    if words.at(dozen := words.skip(index, "a")) == "dozen":
        yield dozen + 1, Fraction(12)


def amounts(words: Words, index: int) -> Iterator[tuple[int, Fraction]]:
    """Each whole number, decimal or fraction that begins here, with and without its scale."""
    for end, value in _unscaled(words, index):
        yield end, value
        if scale := SCALES.get(words.at(end)):
            yield end + 1, value * scale
