"""Reads a text as spelling: for each word, the letters and digits that it may stand for."""

import re
from collections.abc import Iterator, Mapping, Sequence
from enum import IntEnum
from functools import cache
from typing import NamedTuple

import regex

from noisyfs.language import Language
from noisyfs.language.spelling import Alphabet, Phrase, alphabet_of, spelling_of
from noisyfs.language.tokens import UNSPACED

_LETTER = rf"[[\p{{L}}\p{{N}}\p{{M}}]--{UNSPACED}]"
_WORD = regex.compile(
    rf"""
      (?P<amount>(?:\p{{Sc}}|(?<!\S)[-\u2212.])\d[\d.,]*+|\d++(?:[.,:]\d++)++[%°]?
        | \d++\ ?[%°\p{{Sc}}])
    | {UNSPACED} | {_LETTER}++(?:['’]{_LETTER}++)?
    | [&+\#@_] | (?<={_LETTER})\.(?={_LETTER}{{2}})
    """,
    regex.VERBOSE | regex.VERSION1,
)
_LONGEST_PHRASE = 5  # "nine hundred and ninety nine"
_LONGEST_CHUNK = 3  # letters that a recogniser ran together, as in "w il k ins"
_LONGEST_CAPITALS = 6


class Way(IntEnum):
    """How a word comes to stand for some characters, from the surest way to the least."""

    WRITTEN = 0  # `b`, `472`, `BD` or `w20`
    NAMED = 1  # "bee", "bravo", "b for Bob", "double l" or "seven"
    SILENT = 2  # "space" or "um"
    HOMOPHONE = 3  # "you" or "to"
    CHUNK = 4  # a short word, taken for its own letters
    WORD = 5  # a longer one
    INITIAL = 6  # a code word of the speaker's own making, as in "mother echo golf"


class LetterStep(NamedTuple):
    """A reading of the next word, or of the next few."""

    size: int  # in words
    characters: str
    way: Way


class Word(NamedTuple):
    """A word of a text, with its readings, the likeliest first. An amount has none."""

    start: int
    end: int
    spelling: str  # a sign, such as `#`, stands for itself
    steps: tuple[LetterStep, ...]
    is_sign_of_spelling: bool  # as a lone letter or a digit is, but not "a", "I" or "you"

    @property
    def is_silent(self) -> bool:
        return bool(self.steps) and self.steps[0].way == Way.SILENT


def read_words(text: str, language: Language) -> list[Word]:
    """Split a text into words, and list the ways to read each as part of a spelling."""
    matches = list(_WORD.finditer(text))
    words = tuple("" if m["amount"] else spelling_of(m[0]) or m[0] for m in matches)
    reader = _Reader(language, words)
    has_case = not text.isupper() or len(words) == 1 or max(map(len, words), default=0) <= 3
    found = []
    for n, (match, word) in enumerate(zip(matches, words, strict=True)):
        is_capitals = has_case and match[0].isupper() and 1 < len(word) <= _LONGEST_CAPITALS
        steps = tuple(reader.steps(n, is_capitals)) if word else ()
        is_sure = bool(steps) and (steps[0].way <= Way.NAMED or reader.opens_number(n))
        is_everyday = is_sure and steps[0].size == 1 and word in reader.everyday
        is_sign = is_sure and (not is_everyday or reader.stands_as_letter(n, text, match))
        found.append(Word(match.start(), match.end(), word, steps, is_sign))
    return found


class _Reader:
    """Lists the readings of the words of one text."""

    def __init__(self, language: Language, words: Phrase) -> None:
        self._words, self._alphabet = words, alphabet_of(language)
        self._fillers, self.everyday = language.fillers, language.function_words
        has_hundreds = _hundred(language) in words
        self._names, self._first_words = _names(language, 1000 if has_hundreds else 100)

    def steps(self, n: int, is_capitals: bool) -> list[LetterStep]:
        word, alphabet = self._words[n], self._alphabet
        single = self._single(n, is_capitals)
        steps = [*single, *self._repeated(n), *self._illustrated(n, single, alphabet)]
        steps.sort(key=lambda step: (step.way > Way.NAMED, -step.size, step.way))
        if len(word) > _LONGEST_CHUNK and word.isalpha() and steps[0].way > Way.NAMED:
            steps.append(LetterStep(1, word[0], Way.INITIAL))
        return steps

    def opens_number(self, n: int) -> bool:
        """Whether a word is the "#" or the "number" of "heater number two"."""
        is_mark = self._words[n] == "#" or self._words[n] in self._alphabet.silent
        after = self._single(n + 1) if is_mark and any(self._words[n + 1 : n + 2]) else ()
        return any(step.way <= Way.NAMED and step.characters.isdigit() for step in after)

    def stands_as_letter(self, n: int, text: str, word: "regex.Match[str]") -> bool:
        """Whether a word such as "a" or "I" is placed as only a letter would be."""
        start, end = word.span()
        if text[end : end + 1] in ("", "-", ".", ",") or text[start - 1 : start] == "-":
            return True
        before, _, after = ("", *self._words, "")[n : n + 3]
        if self._words[n] == "i":
            is_clause = after in self._alphabet.after_i
            return not is_clause and (
                len(before) == 1 or len(after) < 3 or after in self._first_words
            )
        return not start or word[0].isupper() or len(before) == 1

    def _single(self, n: int, is_capitals: bool = False) -> list[LetterStep]:
        """Give the readings that need no other letter beside them."""
        word, steps = self._words[n], []
        if word in self._first_words:
            steps += [
                LetterStep(*found, Way.NAMED) for found in _phrases(self._words, n, self._names)
            ]
        if word in self._alphabet.silent or word in self._fillers or word in "#._":
            steps.append(LetterStep(1, "", Way.SILENT))
        steps += [LetterStep(1, c, Way.HOMOPHONE) for c in self._alphabet.heard_as.get((word,), ())]
        if word.isalnum():
            is_letter = len(word) == 1 and (word.isascii() or word != word.upper())
            if is_letter or is_capitals or not word.isalpha():
                steps.append(LetterStep(1, word, Way.WRITTEN))
            else:
                steps.append(
                    LetterStep(1, word, Way.CHUNK if len(word) <= _LONGEST_CHUNK else Way.WORD)
                )
        return steps or [LetterStep(1, "", Way.SILENT)]

    def _repeated(self, n: int) -> Iterator[LetterStep]:
        """Read "double l"; and "deux p", but not "deux quatre"."""
        for times in self._alphabet.repeats.get(self._words[n : n + 1], ()):
            for step in self._single(n + 1) if any(self._words[n + 1 : n + 2]) else ():
                is_number = step.characters.isdigit() and self._words[n : n + 1] in self._names
                if len(step.characters) == 1 and not is_number:
                    yield LetterStep(step.size + 1, step.characters * int(times), Way.NAMED)

    def _illustrated(
        self, n: int, single: Sequence[LetterStep], alphabet: Alphabet
    ) -> Iterator[LetterStep]:
        """Read "b for Bob". The word is heard better than the letter, so it decides."""
        for link in alphabet.as_in:
            after = n + 1 + len(link)
            if self._words[n + 1 : after] == link and after < len(self._words):
                example = self._words[after]
                letters = {step.characters for step in single if step.way < Way.CHUNK}
                is_alike = not letters.isdisjoint(alphabet.alike.get(example[:1], ""))
                if len(example) > 2 and example.isalpha() and (example[0] in letters or is_alike):
                    is_sure = example[0] in letters or not link[0].isdigit()
                    yield LetterStep(
                        len(link) + 2, example[0], Way.NAMED if is_sure else Way.HOMOPHONE
                    )


def _phrases(
    words: Phrase, n: int, table: Mapping[Phrase, Sequence[str]]
) -> Iterator[tuple[int, str]]:
    """Yield the size and the meaning of each phrase of a table that starts at a word."""
    for size in range(min(_LONGEST_PHRASE, len(words) - n), 0, -1):
        yield from ((size, meant) for meant in table.get(words[n : n + size], ()))


def sign_at(words: Phrase, n: int, language: Language) -> tuple[int, str] | None:
    """Give the size and the sign of a phrase such as "dot" that starts at a word."""
    if words[n] in ("@", ".", "_", "+"):
        return 1, words[n]
    return next(_phrases(words, n, alphabet_of(language).signs), None)


def _phrase(said: str) -> Phrase:
    return tuple(map(spelling_of, (match[0] for match in _WORD.finditer(said))))


@cache
def _hundred(language: Language) -> str:
    return _phrase(language.readings("100")[0])[-1]


@cache
def _names(language: Language, numbers: int) -> tuple[dict[Phrase, list[str]], frozenset[str]]:
    """Give the names of the letters and of the first so many numbers, and their first words."""
    names = dict(alphabet_of(language).names)
    for number in map(str, range(numbers)):
        for said in language.readings(number)[: 2 if len(number) > 2 else 1]:
            if not re.search(r"\d", said):
                names.setdefault(_phrase(said), [number])
    return names, frozenset(phrase[0] for phrase in names)
