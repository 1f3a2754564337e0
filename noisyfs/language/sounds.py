"""How alike two stretches of speech are, by their letters and by their phonemes."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from Levenshtein import distance
from rapidfuzz.fuzz import partial_ratio

from noisyfs.language import espeak
from noisyfs.language.profile import cached_by_language, current_language, is_english
from noisyfs.language.readings import is_plain_word, letters, readings, spoken_order
from noisyfs.language.tokens import is_unspaced, tokenise

UNKNOWN_WORDS = frozenset({"unk", "<unk>", "[unk]"})
# Phonemes that recognisers confuse with each other.
_CLASSES = ("pb", "tdɾʔ", "kgɡx", "fvθð", "szʃʒ", "mnŋ", "lɬw", "rɹɚɜ", "iɪᵻjeɛ", "æaɑʌəɐ", "oɔɒuʊ")
_TO_CLASS = str.maketrans({phoneme: group[0] for group in _CLASSES for phoneme in group})
_MORE_CLASSES = ("pβ", "kɣχc", "sɕʑʂʐ", "mɲ", "lʎɥ", "rʁʀ", "iyøœ", "oɤɯ")  # outside English
_TO_CLASS_ELSEWHERE = _TO_CLASS | {ord(p): group[0] for group in _MORE_CLASSES for p in group}
_LONGEST_SYLLABLE, _LEVEL_TONE = 9, "ɜ"  # eSpeak writes the other tones as digits
_NEARLY_ALL = 85  # percent
_CLITIC_PHONEMES = {"s": "s", "d": "d", "m": "m", "re": "ɚ", "ve": "v", "ll": "l", "n't": "nt"}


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


def join(sounds: Sequence[Sound]) -> Sound:
    return Sound(*map("".join, zip(*sounds, strict=True))) if sounds else Sound("", "", "")


def _phonemes(text: str) -> str:
    return espeak.phonemes(text, current_language().espeak)


def _sound_from(word: str, phonemes: str) -> Sound:
    """A character's letters say nothing of its sound, so its phonemes and tone stand for them."""
    if is_english():
        return Sound(letters(word), phonemes, sound_classes(phonemes))
    is_syllable = is_unspaced(word) and len(phonemes) <= _LONGEST_SYLLABLE
    if is_unspaced(word) and not is_syllable:  # eSpeak only named the script
        return Sound(word, word, word)
    bare = letters(phonemes.removesuffix(_LEVEL_TONE) if is_syllable else phonemes)
    spelling = re.sub("[-.]", "", phonemes) if is_syllable else letters(word)
    return Sound(spelling or word, bare, sound_classes(bare))


def phonemes_in_bulk(plain_words: Sequence[str]) -> list[str]:
    """The phonemes of many words in one call, since a call to eSpeak costs more than a word."""
    return _phonemes("; ".join(plain_words)).split(";")


@cached_by_language(200_000)
def _sound(reading: str, is_clitic: bool = False) -> Sound:
    """Pronounce words with eSpeak, whose spelling rules also cover names in no dictionary."""
    words = reading.split() if is_english() else tokenise(reading)
    if not is_english() and len(words) == 1:
        return _sound_from(reading, _phonemes(reading))
    if len(words) != 1:
        return join([_sound(word) for word in words])
    if is_clitic and reading in _CLITIC_PHONEMES:
        phonemes = _CLITIC_PHONEMES[reading]
    elif not reading.isascii():  # eSpeak would name each foreign letter
        phonemes = letters(reading)
    else:
        phonemes = _phonemes(reading)
    return Sound(letters(reading), phonemes, sound_classes(phonemes))


def sounds_in_bulk(words: Sequence[str]) -> list[Sound]:
    """The sound of each of many words on its own, with one call to eSpeak for the plain ones."""
    plain = [word for word in dict.fromkeys(words) if is_plain_word(word)]
    known = dict(zip(plain, phonemes_in_bulk(plain), strict=False))
    return [_sound_from(word, known[word]) if word in known else sound_of([word]) for word in words]


def sound_classes(phonemes: str) -> str:
    return phonemes.translate(_TO_CLASS if is_english() else _TO_CLASS_ELSEWHERE)


def sound_of(tokens: Sequence[str]) -> Sound:
    """How these tokens sound together, in their most usual reading."""
    ordered = (tokens[index] for index in spoken_order(tokens)) if len(tokens) > 1 else tokens
    return join([_sound(readings(token)[0], "'" in token[:2]) for token in ordered])


def sounds_of(reference: Sequence[str], heard: Sequence[str]) -> tuple[list[Sound], list[Sound]]:
    """The sound of each token on both sides, in the reading that best matches the other side."""
    shared = set(reference) & set(heard)

    def read(tokens: Sequence[str], other: Sequence[str]) -> list[str]:
        said = letters("".join(other))
        return [readings(t)[0] if t in shared else _best_reading(t, said) for t in tokens]

    reference_words = read(reference, [readings(token)[0] for token in heard])
    heard_words = read(heard, reference_words)

    def sounds(tokens: Sequence[str], words: list[str]) -> list[Sound]:
        return [
            _sound("" if token in UNKNOWN_WORDS - shared else reading, "'" in token[:2])
            for token, reading in zip(tokens, words, strict=True)
        ]

    return sounds(reference, reference_words), sounds(heard, heard_words)


def _best_reading(token: str, said: str) -> str:
    choices = readings(token)
    if len(choices) == 1:
        return choices[0]

    def matched_letters(reading: str) -> float:
        spelled = letters(reading)
        share = partial_ratio(spelled, said.ljust(len(spelled))) / 100
        # The usual reading stands unless another is clearly there.
        return len(spelled) * (4 * share - 3) + 0.5 * (reading == choices[0])

    best = max(choices, key=matched_letters)
    return best if matched_letters(best) > 0 else choices[0]
