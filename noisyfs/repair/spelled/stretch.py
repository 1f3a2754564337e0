"""One spelled stretch of a text: what it reads as, and what a value would replace."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from noisyfs.corpus.catalogue import Value
from noisyfs.language.spelling_runs import Run, readings_of, said_before
from noisyfs.language.spelling_steps import LetterStep, Way, Word
from noisyfs.repair.lexicon import Lexicon

_READINGS = 8
_EVERYDAY_ZIPF = 4.5
_NEIGHBOURS = 3  # words on each side


class SpelledOption(NamedTuple):
    """A value that some characters may spell.

    Attributes:
        wording: What the mended text would have in their place.
        is_allowed: Whether any evidence from text could justify it. If not, it is only suggested.
    """

    start: int
    end: int
    slot: str
    value: Value | None
    wording: str
    features: dict[str, float]
    is_allowed: bool


class SpelledStretch:
    """One run of spelling in a text, and the same run in the recogniser's other hypotheses.

    Attributes:
        slot: The one that the assistant has just asked for.
        readings: The likeliest strings that it spells, of which `reading` is the first.
        said: The words that it repeats, as "Grey" is in "Grey, that's G-R-E-Y".
        run: The run, with its spelling in the place of those words.
    """

    def __init__(
        self, lexicon: Lexicon, text: str, run: Run, others: Sequence[Run], slot: str | None
    ) -> None:
        self.lexicon, self.language, self.text, self.slot = lexicon, lexicon.language, text, slot
        self.core, self.readings, self._others = run.spelled, run.readings(_READINGS), others
        self.reading = self.readings[0]
        said, end = said_before(run, self.reading, self.language)
        self.said, self._last_named = run.words[said.start : said.stop], run.words[end - 1]
        self.run = _in_place_of(said, end, run)

    @cached_property
    def versions(self) -> list[tuple[Run, str]]:
        """Each hypothesis's run, with its usual reading."""
        versions = [(self.run, self.reading)]
        for run in self._others:
            reading = run.readings(1)[0]
            if self.said:
                run = _in_place_of(*said_before(run, reading, self.language), run)
            versions.append((run, reading))
        return versions

    @cached_property
    def agreement(self) -> float:
        """The share of the hypotheses that read as the first does."""
        return [reading for _, reading in self.versions].count(self.reading) / len(self.versions)

    @cached_property
    def commonness(self) -> float:
        """How surely the reading is a real word, from 0 to 3."""
        return min(self.language.zipf_frequency(self.reading), 3) if self.reading.isalpha() else 0

    @property
    def said_spelling(self) -> str:
        return "".join(word.spelling for word in self.said)

    @cached_property
    def features(self) -> dict[str, float]:
        """The evidence that all of its options share."""
        steps = _usual_steps(self.core)
        return {
            "asked": bool(self.slot),
            "address": bool(self.run.address),
            "follows its word": bool(self.said),
            "clean": is_clean(self.core),
            "signs": min(sum(len(chars) for _, chars, way in steps if way <= Way.NAMED), 8),
            "share of signs": sum(step.way <= Way.SILENT for step in steps) / len(steps),
        }

    def shapes(self, slot: str | None) -> Counter[str]:
        """Count the shapes of the codes of one slot, or of all."""
        parts = (item for layer in self.lexicon.layers for item in layer.code_shapes.items())
        return sum((shapes for name, shapes in parts if slot in (None, name)), Counter[str]())

    def with_neighbours(self) -> Iterator[str]:
        """Read the spelling with some of the words on each side, as in "data G P T"."""
        words, start, stop = self.run.words, self.run.core.start, self.run.core.stop
        before = (words[n:start] for n in range(start)[-_NEIGHBOURS:])
        after = (words[stop : n + 1] for n in range(stop, len(words))[:_NEIGHBOURS])
        ends = ["", *(reading for part in after for reading in readings_of(part, 2))]
        for opening in ("", *(reading for part in before for reading in readings_of(part, 2))):
            yield from (opening + self.reading + end for end in ends)

    def letters_beside(self, start: int, end: int) -> int:
        """Count the words just outside some of the run's that could be letters too."""
        beside = (*self.run.words[:start][-1:], *self.run.words[end:][:1])
        return sum(word.steps[0].way <= Way.HOMOPHONE for word in beside if word.steps)

    def rare_words_beside(self, start: int, end: int) -> int:
        """Count those that are no everyday word, and so may be letters that ran together."""
        beside = (*self.run.words[:start][-1:], *self.run.words[end:][:1])
        return sum(self.language.zipf_frequency(word.spelling) < _EVERYDAY_ZIPF for word in beside)

    def written(self, words: Sequence[Word]) -> str:
        return self.text[min(word.start for word in words) : max(word.end for word in words)]

    def placed(self, words: Sequence[Word], wording: str) -> tuple[int, int, str]:
        """Give the characters that a wording replaces, and what they become.

        After the word that it repeats, a spelling stays, and only that word is mended.
        """
        if not self.said:
            return *_with_own_marks(self.text, words[0].start, words[-1].end, wording), wording
        named = [*self.said, *(word for word in words if word.end <= self._last_named.end)]
        start, last = min(word.start for word in named), max(word.end for word in named)
        return start, self.core[-1].end, wording + self.text[last : self.core[-1].end]


def is_clean(words: Sequence[Word]) -> bool:
    """Whether each letter was heard on its own."""
    return all(way <= Way.SILENT and len(set(chars)) <= 1 for _, chars, way in _usual_steps(words))


def _usual_steps(words: Sequence[Word]) -> list[LetterStep]:
    steps, n = [], 0
    while n < len(words):
        steps.append(words[n].steps[0] if words[n].steps else LetterStep(1, "", Way.WORD))
        n += steps[-1].size
    return steps


def _in_place_of(said: range, end: int, run: Run) -> Run:
    """Put a spelling where the words that it repeats stood, and drop all that came after `end`."""
    if not said:
        return run
    moved = [*run.words[: said.start], *run.spelled, *run.words[said.stop : end]]
    return Run(moved, range(said.start, said.start + len(run.core)))


def _with_own_marks(text: str, start: int, end: int, wording: str) -> tuple[int, int]:
    """Widen a range over the marks that belong to it, as in `(212) 555` and `U. S. A. and`."""
    if text[start - 1 : start] == "(" and ")" in text[start:end]:
        start -= 1
    if text[start - 1 : start] == wording[0] and wording[0] in "+#@":
        start -= 1
    is_dotted = re.search(r"\b\w\. ?\w$", text[start:end]) and text[end : end + 1] == "."
    return start, end + bool(is_dotted and text[end + 1 : end + 3].islower())
