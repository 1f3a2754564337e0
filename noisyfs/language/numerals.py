"""Spells numbers in words, and reads Roman numerals."""

import re
from functools import lru_cache

from num2words import num2words

from noisyfs.language.memo import PHRASES

_ROMAN = re.compile(r"(?!x+l$|liv$|lix$|l.?$)(xl|l?x{0,3})(ix|iv|v?i{0,3})")
_ROMAN_DIGITS = {"i": 1, "v": 5, "x": 10, "l": 50}
MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july"),
    *("august", "september", "october", "november", "december"),
)


@lru_cache(maxsize=PHRASES)
def spell(number: int, kind: str = "cardinal") -> str:
    """A `cardinal` or an `ordinal` in words, with only spaces between them."""
    return re.sub(r"[,\-]+ ?", " ", num2words(number, to=kind))


def spell_fraction(numerator: int, denominator: int) -> str:
    """`3/4` is "three quarters"."""
    part = {2: "half", 4: "quarter"}.get(denominator) or spell(denominator, "ordinal")
    parts = "halves" if denominator == 2 else f"{part}s"
    return f"{spell(numerator)} {part if numerator == 1 else parts}"


def roman_value(word: str) -> int | None:
    """The value of a Roman numeral up to 89, but not of one that is a size or a name, as XL is."""
    if not word or not _ROMAN.fullmatch(word):
        return None
    values = [_ROMAN_DIGITS[letter] for letter in word]
    return sum(-v if v < after else v for v, after in zip(values, [*values[1:], 0], strict=True))
