"""English, whose numbers, times, dates and money are read by rules of its own."""

import re
import unicodedata
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Any

from noisyfs.language import espeak, numbers, senses
from noisyfs.language.base import Language
from noisyfs.language.equivalence import share_a_reading
from noisyfs.language.memo import PHRASES, WORDS, Memo
from noisyfs.language.numbers import NUMBER_WORDS, Sense, Words
from noisyfs.language.numerals import roman_value
from noisyfs.language.readings import is_plain_word, letters, readings, spellings
from noisyfs.language.senses import PLURAL_NUMBERS, graph_of
from noisyfs.language.sounds import TO_CLASS, Sound, join
from noisyfs.language.speakable import speakable, spoken
from noisyfs.language.times import NAMED_TIMES
from noisyfs.language.tokens import fold, is_number
from noisyfs.language.units import UNITS

_QUANTITY_WORDS = frozenset({*NUMBER_WORDS, *PLURAL_NUMBERS, *NAMED_TIMES}) - {"seconds"}
_SPECIAL = {*NUMBER_WORDS, *PLURAL_NUMBERS, *NAMED_TIMES, "negative", "positive", "dot", "oh"}
_SPECIAL |= {form[-1] for form in UNITS}
_CLITIC_PHONEMES = {"s": "s", "d": "d", "m": "m", "re": "ɚ", "ve": "v", "ll": "l", "n't": "nt"}
_COMMON_WORD = re.compile("[a-z]{2,}|a|i")


class English(Language):
    """Replaces the methods of `Language` that English does better. They are described there."""

    def comparable(self, token: str) -> str:
        return token

    def is_plain_word(self, token: str) -> bool:
        return is_plain_word(token)

    def _readings(self, token: str) -> tuple[str, ...]:
        return readings(token)

    readings = Memo(PHRASES, _readings)  # a number has many, and a plain word's are quick

    def speakable(self, text: str) -> str:
        return speakable(text)

    def spoken(self, text: str) -> str:
        return spoken(text)

    def _said_alike(self, first: tuple[str, ...], second: tuple[str, ...]) -> bool:
        if all(map(_has_one_sense, first + second)):
            return "".join(first) == "".join(second)
        one, other = (graph_of(tuple(map(fold, tokens))) for tokens in (first, second))
        return share_a_reading(one.senses, other.senses)

    said_alike = Memo(PHRASES, _said_alike)

    def decimals_in(self, tokens: Sequence[str]) -> list[tuple[str, str]]:
        if "point" in tokens or "dot" in tokens:
            words = Words(tokens)
            spelt = (numbers.decimal(words, n) for n, word in enumerate(words) if "." not in word)
            tokens = [*tokens, *(found[1] for found in spelt if found)]
        return super().decimals_in(tokens)

    def has_quantity(self, tokens: Sequence[str]) -> bool:
        return any(token in _QUANTITY_WORDS or any(map(str.isnumeric, token)) for token in tokens)

    def numbers_in(self, tokens: Sequence[str]) -> tuple[str, ...]:
        """The numbers in one notation: `minus twelve` and `-12` both give `("-12",)`.

        Where words may mean several things, as "six forty five" may, this takes the usual one.
        """
        return _numbers_in(tuple(tokens)) if self.has_quantity(tokens) else ()

    def numbers_said_alike(self, first: Sequence[str], second: Sequence[str]) -> bool:
        return share_a_reading(self._numbers_only(first), self._numbers_only(second))

    def _numbers_only(self, tokens: Sequence[str]) -> list[list[Sense]]:
        """The senses of some tokens, where each word outside a number may also be silent."""
        words, _, by_start = graph_of(tuple(tokens))
        return [
            [*found, Sense(index, index + 1, "")]
            if not self.has_quantity([word]) and word not in ("minus", "negative", "point")
            else list(found)
            for index, (word, found) in enumerate(zip(words, by_start, strict=True))
        ]

    def inner_edges(self, tokens: Sequence[str]) -> set[int]:
        return senses.inner_edges(tokens)

    def sound_classes(self, phonemes: str) -> str:
        return phonemes.translate(TO_CLASS)

    def sound_from(self, word: str, phonemes: str) -> Sound:
        return Sound(letters(word), phonemes, phonemes.translate(TO_CLASS))

    def _pronounce(self, reading: str, is_clitic: bool) -> Sound:
        if len(words := reading.split()) != 1:
            return join([self.pronounce(word, False) for word in words])
        if is_clitic and reading in _CLITIC_PHONEMES:
            return self.sound_from(reading, _CLITIC_PHONEMES[reading])
        if not reading.isascii():  # eSpeak would name each foreign letter
            return self.sound_from(reading, letters(reading))
        return self.sound_from(reading, espeak.phonemes(reading, self.espeak))

    pronounce = Memo(WORDS, _pronounce)

    def common_words(self, count: int) -> list[tuple[str, str]]:
        """The commonest words, and short forms too, with the phonemes of their spelling."""
        found = filter(_COMMON_WORD.fullmatch, self.frequencies())
        words = sorted(found, key=self.zipf_frequency, reverse=True)[:count]
        return list(zip(words, espeak.phonemes_of_each(words, self.espeak), strict=True))

    def respellings(self, word: str) -> list[str]:
        bare = unicodedata.normalize("NFKD", word).encode("ascii", "ignore").decode()
        return [bare] if bare != word and bare.isalpha() else super().respellings(word)

    def _normalise(self, text: str) -> str:
        # Whisper's normaliser drops whatever is in brackets, but a user's hold spoken words.
        return _whisper_normaliser()(speakable(text).replace("(", " ").replace(")", " "))

    normalise = Memo(PHRASES, _normalise)


@cache
def _whisper_normaliser() -> Any:
    from whisper_normalizer.english import EnglishTextNormalizer

    return EnglishTextNormalizer()


@lru_cache(maxsize=WORDS)
def _has_one_sense(token: str) -> bool:
    is_ordinary = is_plain_word(token) and token not in _SPECIAL and not roman_value(token)
    return is_ordinary and len(spellings(token)) == 1


@lru_cache(maxsize=PHRASES)
def _numbers_in(tokens: tuple[str, ...]) -> tuple[str, ...]:
    words, _, by_start = graph_of(tokens)
    found, index = [], 0
    while index < len(words):
        read = [sense for sense in by_start[index] if sense.is_number]
        longest = max(read, key=lambda sense: sense.end, default=None)
        if longest:
            sign = "-" * (words.at(index - 1) in ("minus", "negative"))
            found.append(sign + re.sub("[<>]", "", longest.spelling.replace("minus", "-")))
        elif is_number(words[index]):
            found.append(words[index])
        index = longest.end if longest else index + 1
    return tuple(found)
