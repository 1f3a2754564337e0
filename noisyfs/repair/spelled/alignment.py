"""Aligns the readings of some spelled words with many values at once."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from noisyfs.language.spelling_runs import Run
from noisyfs.language.spelling_steps import Way

MOST_CHARACTERS = 60  # of a value
COST_UNIT = 4  # the cost of odds of e to 1
_MOST_LEFT_OUT = 8  # characters of one word that are counted


class Alignment(NamedTuple):
    """The cheapest way in which some words spell a value, as counts of what it takes."""

    start: int = 0  # the place of its first word
    stretched: int = 0  # words that are read as a homophone or by their initial
    unspelled: int = 0  # characters that come from whole words
    alike: int = 0  # characters heard as one that sounds alike
    unlike: int = 0  # characters heard as any other
    extra: int = 0  # characters that were heard, and are not in the value
    stray: int = 0  # such letters that are a vowel or a repeat, as when "f" is written "a f"
    missing: int = 0
    cut_off: int = 0  # characters that are missing at the end
    cost: int = 0
    end: int = 0  # the place after its last word

    @property
    def edits(self) -> int:
        return self.alike + self.unlike + self.extra + self.stray + self.missing + self.cut_off


# An alignment is packed into one integer with its cost on top, so that adding two adds every count,
# and the least of two is the cheaper.
_WIDTHS = (7, 5, 6, 5, 5, 6, 5, 5, 6, 13)
_SHIFTS = np.cumsum([0, *_WIDTHS[:-1]])
_MASKS = 2 ** np.array(_WIDTHS) - 1


def _packed(**counts: int) -> int:
    return sum(n << int(_SHIFTS[Alignment._fields.index(name)]) for name, n in counts.items())


# The costs are rough log odds. They only choose the alignment: the decision weighs it.
_ALIKE, _UNLIKE = _packed(cost=9, alike=1), _packed(cost=19, unlike=1)
_EXTRA, _STRAY = _packed(cost=15, extra=1), _packed(cost=9, stray=1)
_MISSING, _UNDOUBLED = _packed(cost=13, missing=1), _packed(cost=7, missing=1)
_STOPPED, _CUT_OFF = _packed(cost=16), _packed(cost=2, cut_off=1)
_PASSED_OVER = _packed(cost=18, extra=1)
_WHOLE_WORD, _ITS_LETTER = _packed(cost=3), _packed(unspelled=1)
_BY_WAY = {
    Way.HOMOPHONE: _packed(cost=2, stretched=1),
    Way.CHUNK: _packed(cost=1),
    Way.INITIAL: _packed(cost=8, stretched=1),
}


class Aligner:
    """Holds some values' spellings. Each row of its tables is a value, and each column a place.

    A column's entries are kept less the cost of missing all the characters before it. That way,
    a running minimum along the row allows for any that are missing.
    """

    def __init__(self, spellings: Sequence[str], alike: Mapping[str, str]) -> None:
        self._alike, width = alike, max(map(len, spellings))
        padded = "".join(spelling.ljust(width) for spelling in spellings)
        self._characters = sorted(set(padded))
        numbers = {char: number for number, char in enumerate(self._characters)}
        self._numbers = np.array([numbers[char] for char in padded]).reshape(len(spellings), width)
        is_doubled = np.diff(self._numbers, prepend=-1) == 0
        self._missing = np.where(is_doubled, _UNDOUBLED, _MISSING)
        places = np.arange(width + 1)
        left = np.array(list(map(len, spellings)))[:, None] - places
        endings = np.where(left > 0, _STOPPED + left * _CUT_OFF, 0)
        endings[:, 1:] += self._missing.cumsum(axis=1)
        self._endings = np.where(left < 0, _packed(cost=2_000), endings)
        self._swaps: dict[str, np.ndarray] = {}

    def align(self, runs: Sequence[Run]) -> np.ndarray:
        """Give (runs, values, the fields of `Alignment`), for the best stretch of each run."""
        totals = [self._totals(run) for run in runs]
        counts = np.array([each.min(axis=0) for each in totals])[:, :, None] >> _SHIFTS & _MASKS
        return np.dstack([counts, [each.argmin(axis=0) for each in totals]])

    def _totals(self, run: Run) -> np.ndarray:
        """Give the best alignment that ends before each word. Spelling left out of it is extra."""
        words = run.words
        left_out = np.cumsum([0, *_costs_of_leaving_out(run)])
        tables = np.empty((len(words) + 1, *self._endings.shape), np.int64)
        tables[:] = (left_out + np.arange(len(words) + 1))[:, None, None]
        last = ""
        for n, word in enumerate(words):
            if word.steps and word.steps[0].way > Way.NAMED:
                np.minimum(tables[n + 1], tables[n] + _PASSED_OVER, out=tables[n + 1])
            for size, characters, way in word.steps:
                if n + size <= len(words) and len(characters) <= MOST_CHARACTERS:
                    table = self._after(tables[n], characters, way, last)
                    np.minimum(tables[n + size], table, out=tables[n + size])
            last = word.steps[0].characters[-1:] if word.steps else ""
        return (tables + self._endings).min(axis=2) + (left_out[-1] - left_out)[:, None]

    def _after(self, table: np.ndarray, characters: str, way: Way, last: str) -> np.ndarray:
        """Give a table as it is after some more characters were heard."""
        for char in characters:
            matched = table[:, :-1] + self._swap(char)
            is_stray = char in (last, "a", "e", "i") and char.isalpha()
            table = table + (_STRAY if is_stray else _EXTRA)
            np.minimum(table[:, 1:], matched, out=table[:, 1:])
            np.minimum.accumulate(table, axis=1, out=table)
            last = char
        if way == Way.WORD:
            return table + (_WHOLE_WORD + _ITS_LETTER * len(characters))
        return table + _BY_WAY[way] if way in _BY_WAY else table

    def _swap(self, heard: str) -> np.ndarray:
        """Give the cost of hearing a character for each one of the values."""
        if heard not in self._swaps:
            alike = self._alike.get(heard, "")
            costs = [
                0 if c == heard else _ALIKE if c in alike else _UNLIKE for c in self._characters
            ]
            self._swaps[heard] = np.array(costs)[self._numbers] - self._missing
        return self._swaps[heard]


def _costs_of_leaving_out(run: Run) -> list[int]:
    costs, words = [0] * len(run.words), run.words
    n = run.core.start
    while n < run.core.stop:
        if words[n].is_sign_of_spelling or (words[n].steps and words[n].steps[0].way <= Way.NAMED):
            costs[n] = _EXTRA * min(len(words[n].steps[0].characters), _MOST_LEFT_OUT)
            n += words[n].steps[0].size - 1
        n += 1
    return costs
