"""The wordings of a catalogue as numbered rows, with the tables that find them."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import cache, cached_property
from heapq import nlargest
from operator import methodcaller

import numpy as np
from rapidfuzz.distance import LCSseq, Prefix
from rapidfuzz.process import cdist

from noisyfs.corpus.catalogue import Catalogue, Value
from noisyfs.language import Language
from noisyfs.language.sounds import Sound
from noisyfs.language.spelling import is_code, shape_of, spellings_of
from noisyfs.language.tokens import is_unspaced
from noisyfs.repair.index import SoundIndex

_MOST_PHONEMISED = 3_000  # rows, which take about 0.2 s; a longer list is indexed by its letters
_MEASURED = 500  # rows of a long list
_LENGTH_WEIGHT = 0.4  # of a value's letters, the share that one spelling has of another by chance
_SHORT_NUMBER = re.compile(r"(?=\d)(?<!\d)(?:19|20)?\d\d?(?!\d)")


def is_sayable(value: Value) -> bool:
    """Whether a value's own name can be said for it, as a code such as `card_7` cannot."""
    return isinstance(value, str) and value.replace(" ", "").isalpha()


class Layer:
    """One catalogue's rows, which every lexicon that is derived from it shares.

    Attributes:
        rows: By slot, the numbers of its rows.
        values: Each row's value.
        wordings: Each row's wording.
        spellings: Each row's letters and digits.
    """

    def __init__(
        self,
        catalogue: Catalogue,
        language: Language,
        pronounce: Callable[[Sequence[str]], list[Sound]],
    ) -> None:
        self._language, self._pronounce = language, pronounce
        self.rows: dict[str, range] = {}
        self.values: list[Value] = []
        self.wordings: list[str] = []
        for slot in catalogue.slots:
            first, known = len(self.values), catalogue.values(slot)
            names = [str(v) for v, own in known.items() if v not in own and is_sayable(v)]
            self.values += [value for value, own in known.items() for _ in own] + names
            self.wordings += [wording for own in known.values() for wording in own] + names
            self.rows[slot] = range(first, len(self.values))
        self.spellings = spellings_of(self.wordings)
        # Few rows share a spelling, so lists are kept only for those that do.
        self._last = dict(zip(self.spellings, range(len(self.spellings)), strict=True))
        self._earlier: dict[str, list[int]] = defaultdict(list)
        for row, spelling in enumerate(self.spellings):
            if self._last[spelling] != row:
                self._earlier[spelling].append(row)

    def __len__(self) -> int:
        return len(self.values)

    def spelt(self, spelling: str) -> list[tuple[str, Value, str]]:
        """Give the slot, value and wording of each row that has this spelling."""
        if spelling not in self._last:
            return []
        return [
            (self.slot_of(row), self.values[row], self.wordings[row])
            for row in (*self._earlier.get(spelling, ()), self._last[spelling])
        ]

    def slot_of(self, row: int) -> str:
        return next(slot for slot, rows in self.rows.items() if row in rows)

    def rows_of(self, slot: str | None) -> range:
        """Give the rows of one slot, or all of them."""
        return range(len(self)) if slot is None else self.rows.get(slot, range(0))

    def spelt_like(self, readings: Sequence[str], count: int, rows: range) -> list[str]:
        """Give the spellings, of these rows, that share most with any of some readings.

        Those that open as the first does count for more, since callers are often cut off.
        """
        spellings = self.spellings[rows.start : rows.stop]
        if len(spellings) <= count:
            return spellings
        shared = cdist(readings, spellings, scorer=LCSseq.similarity, dtype=np.int8).max(axis=0)
        opening = cdist(readings[:1], spellings, scorer=Prefix.similarity, dtype=np.int8)[0]
        shortfall = _LENGTH_WEIGHT * self._lengths[rows.start : rows.stop] - shared - opening / 2
        return [spellings[n] for n in np.argpartition(shortfall, count)[:count].tolist()]

    @cached_property
    def _lengths(self) -> np.ndarray:
        return np.fromiter(map(len, self.spellings), np.float32, len(self))

    @cached_property
    def code_shapes(self) -> dict[str, Counter[str]]:
        """By slot, how many of its codes have each shape; for a long list, of a sample."""
        return {
            slot: Counter(
                shape_of(self.spellings[row])
                for row in rows[:: len(rows) // _MEASURED + 1]
                if is_code(self.wordings[row])
            )
            for slot, rows in self.rows.items()
        }

    @cached_property
    def most_tokens(self) -> int:
        """The length of the longest wording; in a long list, of those that are likeliest to be."""
        longest = nlargest(_MEASURED, self.wordings, key=len)
        wordiest = nlargest(_MEASURED, self.wordings, key=methodcaller("count", " "))
        return max(len(self._language.tokenise(wording)) for wording in {*longest, *wordiest})

    @cached_property
    def index(self) -> SoundIndex:
        if len(self) <= _MOST_PHONEMISED:
            sounds = self._pronounce(self.wordings)
            return SoundIndex([s.letters for s in sounds], [s.phonemes for s in sounds])
        return SoundIndex(self._spoken_letters())

    def _spoken_letters(self) -> list[str]:
        """Give each row's letters, with short numbers and Chinese characters as they sound."""
        language, rows = self._language, self.spellings

        @cache
        def letters(token: str) -> str:
            return language.sound_of([token]).letters

        @cache
        def character(char: str) -> str:
            return letters(char) if is_unspaced(char) else char

        def read(row: str) -> str:
            row = _SHORT_NUMBER.sub(lambda number: letters(number[0]), row)
            return row if row.isascii() else "".join(map(character, row))

        return [row if row.isascii() and row.isalpha() else read(row) for row in rows]
