"""What spelling may never be taken for, however near it is to a listed value."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from noisyfs.language import Language
from noisyfs.language.spelling import shape_of, spelling_of
from noisyfs.language.spelling_runs import readings_of
from noisyfs.language.spelling_steps import Word
from noisyfs.repair.letter_alignment import Alignment
from noisyfs.repair.lexicon import Lexicon

_READINGS = 12
_LEAST_CODES, _MOST_NEW_SHAPES = 50, 0.02  # for a list to show every shape that its codes can have
_REAL_WORD_ZIPF = 2.0
_LEAST_DIGITS = 7
_MOST_CODE_EDITS = 2
# Marks that spelling leaves out, and without which a value is another: 1.5, -4, C++, 10%.
_MEANINGFUL_MARK = re.compile(r"\d[.,:]\d|(?<!\S)[-.]\d|\w[+#]|[%°$€£¥₹]")


class Heard(NamedTuple):
    """Some spelling, as the recogniser wrote it."""

    text: str
    words: Sequence[Word]
    address: str
    language: Language
    is_answer: bool  # to a question for the value's slot
    is_clean: bool  # each letter stands alone
    is_undisputed: bool  # no other hypothesis reads otherwise


def is_another(heard: Heard, wording: str, shapes: Counter[str], alignment: Alignment) -> bool:
    """Whether what was heard makes sense as it stands, as another code, number, address or name.

    Args:
        shapes: Those of the codes in the value's slot.
        alignment: Of what was heard with the value.
    """
    spelling = spelling_of(wording)
    readings = readings_of(heard.words, _READINGS)
    usual, is_exact = readings[0], not alignment.edits
    if is_exact and (spelling.isalpha() or usual.replace("o", "0") == spelling.replace("o", "0")):
        return False
    if is_exact:  # "B V 4 7 2" is not B5472
        return shape_of(usual) in shapes or not (spelling.isdigit() or _shows_every_shape(shapes))
    if heard.address or "@" in wording:
        return True
    if spelling.isalpha():
        is_trusted = heard.is_clean and (heard.is_undisputed or " " not in wording)
        is_slip = alignment.edits == alignment.alike and _consonants(usual) != _consonants(spelling)
        is_plain = heard.is_clean or alignment.edits == 1
        return (is_trusted and not is_slip) or (is_plain and _has_real_word(usual, wording, heard.language))
    is_amount = re.fullmatch("9+a*", shape_of(spelling))
    is_well_formed = any(shape_of(r) in shapes for r in (*readings, usual.replace("o", "0")))
    return bool(is_amount or alignment.extra or alignment.edits > _MOST_CODE_EDITS) or is_well_formed or not _shows_every_shape(shapes)


def _consonants(spelling: str) -> str:
    """Names that differ only in their vowels, as Quigly and Quigley do, are both names."""
    return re.sub("[aeiouy]", "", spelling)


def _shows_every_shape(shapes: Counter[str]) -> bool:
    """By Good and Turing's estimate of the chance that the next code has a new shape."""
    total = shapes.total()
    return total >= _LEAST_CODES and list(shapes.values()).count(1) <= _MOST_NEW_SHAPES * total


def _has_real_word(reading: str, wording: str, language: Language) -> bool:
    """Whether a reading is a wording with another word in place of one of its own."""
    parts = [spelling_of(word) for word in wording.split()]
    for n in range(len(parts)):
        before, after = "".join(parts[:n]), "".join(parts[n + 1 :])
        if reading.startswith(before) and reading.endswith(after):
            word = reading[len(before) : len(reading) - len(after)]
            if len(word) > 1 and language.zipf_frequency(word) >= _REAL_WORD_ZIPF:
                return True
    return False


def may_spell(heard: Heard, wording: str, alignment: Alignment, lexicon: Lexicon) -> bool:
    """Whether a value keeps the marks and the numbers of the words that it would replace."""
    if heard.address or "@" in wording:
        return heard.address == wording.casefold()
    if _MEANINGFUL_MARK.search(wording):
        return False
    spelling = spelling_of(wording)
    if alignment.cut_off > spelling.isalpha():
        return False
    if alignment.unspelled and not spelling.isalpha() and _holds_a_value(heard, lexicon):
        return False
    if spelling.isdigit() and len(spelling) < _LEAST_DIGITS and not heard.is_answer:
        return len(heard.words) == len(spelling) > 2 and not alignment.stretched  # not "2 50"
    return spelling.isalpha() or not alignment.unspelled or not alignment.edits


def _holds_a_value(heard: Heard, lexicon: Lexicon) -> bool:
    """Whether the words open with a listed value, as "heater 2 to 5" does beside `heater 225`."""
    tokens = tuple(heard.language.tokenise(heard.text))
    return any(lexicon.get(tokens[:size]) for size in range(2, len(tokens)))


def may_be_new(value: str, written: str, is_answer: bool, language: Language) -> bool:
    """Whether a value that is on no list may be acted on. Nothing could check a new code."""
    if "@" not in value:
        return not any(map(str.isdigit, value))
    name = value.partition("@")[0]  # "look at example dot com" has no address
    return is_answer or not name.isalpha() or not written.casefold().startswith(name)


def with_own_marks(text: str, start: int, end: int, wording: str) -> tuple[int, int]:
    """Widen a range over marks that belong to it: `(212) 555`, or the last point of `U. S. A.`"""
    if text[start - 1 : start] == "(" and ")" in text[start:end]:
        start -= 1
    if text[start - 1 : start] == "+" == wording[0]:
        start -= 1
    is_dotted = re.search(r"\b\w\. ?\w$", text[start:end]) and text[end : end + 1] == "."
    return start, end + bool(is_dotted and text[end + 1 : end + 3].islower())
