"""What spelling may never be taken for, however near it is to a listed value."""

import re
from collections import Counter
from collections.abc import Sequence

from noisyfs.language.spelling import shape_of, spelling_of
from noisyfs.language.spelling_runs import readings_of
from noisyfs.language.spelling_steps import Word
from noisyfs.repair.spelled.alignment import Alignment
from noisyfs.repair.spelled.stretch import SpelledStretch, is_clean

_READINGS = 12
_LEAST_CODES, _MOST_NEW_SHAPES = 50, 0.02  # for a list to show every shape that its codes can have
_MOST_CODE_EDITS = 2  # a character that sounds unlike the value's counts twice
_REAL_WORD_ZIPF = 2.0  # once in ten million words
_LONGEST_AMOUNT = 6  # digits
# Marks that spelling leaves out, and without which a value is another: 1.5, -4, C++, 10%.
_MEANINGFUL_MARK = re.compile(r"\d[.,:]\d|(?<!\S)[-.]\d|\w[+#]|[%°$€£¥₹]")


class Claim:
    """The claim that some words of a stretch spell a slot's wording."""

    def __init__(
        self, stretch: SpelledStretch, words: Sequence[Word], slot: str, wording: str
    ) -> None:
        self._stretch, self._words, self._slot, self._wording = stretch, words, slot, wording
        self._spelling, self._parts = spelling_of(wording), list(map(spelling_of, wording.split()))

    def is_baseless(self) -> bool:
        """Whether it needs a mark, or runs numbers together, as "2 50 dollar cards" would be."""
        stretch, spelling = self._stretch, self._spelling
        if _MEANINGFUL_MARK.search(self._wording) and "@" not in self._wording:
            return True
        if spelling.isdigit() and len(spelling) <= _LONGEST_AMOUNT and self._slot != stretch.slot:
            return len(self._words) < 3 or any(
                len(w.steps[0][1]) != 1 for w in self._words if w.steps
            )
        if spelling.isalpha() or self._words[0].is_sign_of_spelling:
            return False
        # "Heater 2 to 5" is not heater 225, if heater 2 is listed.
        tokens = tuple(stretch.language.tokenise(stretch.written(self._words)))
        return any(stretch.lexicon.get(tokens[:size]) for size in range(2, len(tokens)))

    def keeps_all(self, alignment: Alignment) -> bool:
        """Whether the value has the marks that were heard, and needs none that were not."""
        if (address := self._stretch.run.address) or "@" in self._wording:
            return address == self._wording.casefold()
        is_name = self._spelling.isalpha()
        if alignment.cut_off > (1 if is_name else 0):
            return False
        return is_name or not (alignment.unspelled and alignment.edits)

    def is_another(self, alignment: Alignment) -> bool:
        """Whether the words make sense as they stand: as another name, code, number or address."""
        if not alignment.edits and (self._spelling.isalpha() or not alignment.stretched):
            return False
        if self._stretch.run.address or "@" in self._wording:
            return True
        if self._spelling.isalpha():
            return self._is_another_name(alignment)
        return self._is_another_code(alignment)

    def _is_another_code(self, alignment: Alignment) -> bool:
        spelling, shapes = self._spelling, self._stretch.shapes(self._slot)
        readings = readings_of(self._words, _READINGS)
        with_zeros = readings[0].replace("o", "0")
        if not alignment.edits:  # by a homophone, as "B V 4 7 2" would be B5472
            if with_zeros == spelling.replace("o", "0"):
                return False
            return shape_of(readings[0]) in shapes or not (spelling.isdigit() or _are_all(shapes))
        is_amount = re.fullmatch("9+a*", shape_of(spelling))
        if (
            is_amount
            or alignment.extra
            or alignment.edits + alignment.unlike > _MOST_CODE_EDITS
            or alignment.missing > 1
        ):
            return True
        return not _are_all(shapes) or any(shape_of(r) in shapes for r in (*readings, with_zeros))

    def _is_another_name(self, alignment: Alignment) -> bool:
        stretch, reading = self._stretch, readings_of(self._words, 1)[0]
        is_plain = is_clean([word for word in self._words if word.spelling not in self._parts])
        if stretch.said and (is_plain or stretch.said_spelling == stretch.reading):
            return True  # a spelling overrules the word before it
        is_trusted = is_plain and (stretch.agreement == 1 or len(self._parts) == 1)
        # Quigly is as good a name as Quigley, so only a consonant can be a slip.
        is_slip = (
            alignment.edits == alignment.alike
            and len({re.sub("[aeiouy]", "", letters) for letters in (reading, self._spelling)}) > 1
        )
        if (is_trusted and not is_slip) or (is_plain and stretch.commonness >= _REAL_WORD_ZIPF):
            return True
        return self._has_real_word(reading, 2 if is_plain or alignment.edits == 1 else 4)

    def _has_real_word(self, reading: str, shortest: int) -> bool:
        """Whether a reading is the wording with another word in place of one of its own."""
        for n in range(len(self._parts)):
            before, after = "".join(self._parts[:n]), "".join(self._parts[n + 1 :])
            if reading.startswith(before) and reading.endswith(after):
                word = reading[len(before) : len(reading) - len(after)]
                if (
                    len(word) >= shortest
                    and self._stretch.language.zipf_frequency(word) >= _REAL_WORD_ZIPF
                ):
                    return True
        return False


def _are_all(shapes: Counter[str]) -> bool:
    """Whether a slot's codes have no other shapes, by Good and Turing's estimate."""
    total = shapes.total()
    return total >= _LEAST_CODES and list(shapes.values()).count(1) <= _MOST_NEW_SHAPES * total
