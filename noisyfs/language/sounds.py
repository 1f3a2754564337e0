"""How alike two stretches of speech are, by their letters and by their phonemes."""

import re
from collections.abc import Sequence
from functools import reduce
from operator import add
from typing import TYPE_CHECKING, NamedTuple

from Levenshtein import distance
from rapidfuzz.distance import Levenshtein as levenshtein
from rapidfuzz.fuzz import partial_ratio
from rapidfuzz.process import cdist

from noisyfs.language import espeak
from noisyfs.language.readings import letters
from noisyfs.language.tokens import is_unspaced

if TYPE_CHECKING:
    import numpy as np

    from noisyfs.language.base import Language

UNKNOWN_WORDS = frozenset({"unk", "<unk>", "[unk]"})
# Phonemes that recognisers confuse with each other.
_CLASSES = ("pb", "tdɾʔ", "kgɡx", "fvθð", "szʃʒ", "mnŋ", "lɬw", "rɹɚɜ", "iɪᵻjeɛ", "æaɑʌəɐ", "oɔɒuʊ")
TO_CLASS = str.maketrans({phoneme: group[0] for group in _CLASSES for phoneme in group})
_MORE_CLASSES = ("pβ", "kɣχc", "sɕʑʂʐ", "mɲ", "lʎɥ", "rʁʀ", "iyøœ", "oɤɯ")  # outside English
_TO_WIDER_CLASS = TO_CLASS | {ord(p): group[0] for group in _MORE_CLASSES for p in group}
_LONGEST_SYLLABLE, _LEVEL_TONE = 9, "ɜ"  # eSpeak writes the other tones as digits
_NEARLY_ALL = 85  # percent


class Sound(NamedTuple):
    """Speech spelt three ways: in letters, in phonemes, and in classes of similar phonemes."""

    letters: str
    phonemes: str
    classes: str

    @property
    def size(self) -> float:
        """The length in sounds, which is the distance from silence."""
        return (len(self.letters) + 2 * len(self.phonemes)) / 3

    def distance(self, other: "Sound") -> float:
        """The edit distance to `other`, averaged over the three spellings."""
        return (
            distance(self[0], other[0]) + distance(self[1], other[1]) + distance(self[2], other[2])
        ) / 3

    def unlikeness(self, other: "Sound") -> float:
        """Edits per sound of the longer side: 0 for the same sounds, and at most 1."""
        return self.distance(other) / max(self.size, other.size, 1)

    def holds(self, part: "Sound") -> bool:
        """Whether this is longer than `part`, and has nearly all of it inside."""
        likeness = max(partial_ratio(part[0], self[0]), partial_ratio(part[1], self[1]))
        return self.size > part.size > 0 and likeness >= _NEARLY_ALL


def distances(ours: Sequence[Sound], theirs: Sequence[Sound]) -> "np.ndarray":
    """Give `Sound.distance` for all pairs at once: (ours, theirs)."""
    by_spelling = (
        cdist(rows, columns, scorer=levenshtein.distance, dtype="float32")
        for rows, columns in zip(_by_spelling(ours), _by_spelling(theirs), strict=True)
    )
    return reduce(add, by_spelling) / 3


def _by_spelling(sounds: Sequence[Sound]) -> list[tuple[str, ...]]:
    return list(zip(*sounds, strict=True)) or [()] * len(Sound._fields)


def join(sounds: Sequence[Sound]) -> Sound:
    if len(sounds) == 1:
        return sounds[0]
    return Sound(*map("".join, zip(*sounds, strict=True))) if sounds else Sound("", "", "")


def sound_classes(language: "Language", phonemes: str) -> str:
    """Replace each phoneme with the first of those that recognisers confuse it with."""
    return phonemes.translate(_TO_WIDER_CLASS)


def sound_from(language: "Language", word: str, phonemes: str) -> Sound:
    """A word's sound, given what eSpeak made of it."""
    is_syllable = is_unspaced(word) and len(phonemes) <= _LONGEST_SYLLABLE
    if is_unspaced(word) and not is_syllable:  # eSpeak only named the script
        return Sound(word, word, word)
    bare = letters(phonemes.removesuffix(_LEVEL_TONE) if is_syllable else phonemes)
    # A character says nothing of its sound, so its phonemes and tone stand for its letters.
    spelling = re.sub("[-.]", "", phonemes) if is_syllable else letters(word)
    return Sound(spelling or word, bare, language.sound_classes(bare))


def pronounce(language: "Language", reading: str, is_clitic: bool) -> Sound:
    """Sound out words with eSpeak, whose spelling rules also cover names in no dictionary."""
    if len(words := language.tokenise(reading)) == 1:
        return language.sound_from(reading, espeak.phonemes(reading, language.espeak))
    return join([language.pronounce(word, False) for word in words])


def sounds_in_bulk(language: "Language", words: Sequence[str]) -> list[Sound]:
    """The sound of each of many words on its own, with one call to eSpeak for the plain ones."""
    plain = [word for word in dict.fromkeys(words) if language.is_plain_word(word)]
    known = dict(zip(plain, espeak.phonemes_of_each(plain, language.espeak), strict=True))
    return [
        language.sound_from(word, known[word]) if word in known else language.sound_of([word])
        for word in words
    ]


def sound_of(language: "Language", tokens: Sequence[str]) -> Sound:
    """How these tokens sound together, in their most usual reading."""
    ordered = (tokens[n] for n in language.spoken_order(tokens)) if len(tokens) > 1 else tokens
    return join([language.pronounce(language.readings(t)[0], "'" in t[:2]) for t in ordered])


def sounds_of(
    language: "Language", reference: Sequence[str], heard: Sequence[str]
) -> tuple[list[Sound], list[Sound]]:
    """The sound of each token on both sides, in the reading that best matches the other side."""
    shared, readings = set(reference) & set(heard), language.readings

    def read(tokens: Sequence[str], other: Sequence[str]) -> list[str]:
        said = letters("".join(other))
        return [readings(t)[0] if t in shared else _best_reading(readings(t), said) for t in tokens]

    reference_words = read(reference, [readings(token)[0] for token in heard])
    heard_words = read(heard, reference_words)

    def sounds(tokens: Sequence[str], words: list[str]) -> list[Sound]:
        return [
            language.pronounce("" if token in UNKNOWN_WORDS - shared else reading, "'" in token[:2])
            for token, reading in zip(tokens, words, strict=True)
        ]

    return sounds(reference, reference_words), sounds(heard, heard_words)


def _best_reading(choices: Sequence[str], said: str) -> str:
    if len(choices) == 1:
        return choices[0]

    def matched_letters(reading: str) -> float:
        spelled = letters(reading)
        share = partial_ratio(spelled, said.ljust(len(spelled))) / 100
        # The usual reading stands unless another is clearly there.
        return len(spelled) * (4 * share - 3) + 0.5 * (reading == choices[0])

    best = max(choices, key=matched_letters)
    return best if matched_letters(best) > 0 else choices[0]
