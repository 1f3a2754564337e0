"""Cuts a reference and its hypothesis into single mistakes, and names their kinds."""

from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from typing import NamedTuple

from Levenshtein import opcodes

from noisyfs.language import Language
from noisyfs.language.sounds import UNKNOWN_WORDS, join

Tokens = tuple[str, ...]
LONGEST_PHRASE = 4
KINDS = ("dropped", "swapped", "respelled", "split", "merged", "spelled_out", "unknown")
_SHAPES = [(1, 1), (1, 0), (0, 1)] + [
    shape for size in range(2, LONGEST_PHRASE + 1) for shape in ((1, size), (size, 1))
]
_LONGEST_RUN = 16  # longer ones are a recogniser that went astray, and are paired word by word
_RARE = 3.0


class Step(NamedTuple):
    """A word or phrase of the reference, and what the hypothesis has in its place."""

    said: Tokens  # empty for an insertion
    heard: Tokens  # empty for a deletion


def steps_between(said: Tokens, heard: Tokens, language: Language) -> Iterator[Step]:
    """Each word that was heard right, and each mistake, in order."""
    done, heard_done = 0, 0
    for kind, start, end, heard_start, heard_end in opcodes(said, heard):
        if kind == "equal":
            yield from _cut(said[done:start], heard[heard_done:heard_start], language)
            yield from (Step((word,), (word,)) for word in said[start:end])
            done, heard_done = end, heard_end
    yield from _cut(said[done:], heard[heard_done:], language)


def _cut(said: Tokens, heard: Tokens, language: Language) -> Sequence[Step]:
    """Divide a run of differing words into the steps whose two sides sound most alike."""
    if len(said) == len(heard) or not (said and heard) or len(said + heard) > _LONGEST_RUN:
        return [Step(said[n : n + 1], heard[n : n + 1]) for n in range(max(len(said), len(heard)))]
    sounds, heard_sounds = language.sounds_of(said, heard)

    @cache
    def best(i: int, j: int) -> tuple[float, tuple[Step, ...]]:
        options = []
        # Only shapes that close the gap in length, so that the mistakes cost no more edits
        # than the whole did.
        for a, b in _SHAPES:
            gap = (len(said) - i) - (len(heard) - j)
            if i + a <= len(said) and j + b <= len(heard) and min(0, gap) <= a - b <= max(0, gap):
                cost = join(sounds[i : i + a]).distance(join(heard_sounds[j : j + b]))
                rest, steps = best(i + a, j + b)
                options.append((cost + rest, (Step(said[i : i + a], heard[j : j + b]), *steps)))
        return min(options, default=(0.0, ()))

    return best(0, 0)[1]


@lru_cache(200_000)
def word_class(word: str, language: Language) -> str:
    """Group a word with those as rare and as long, whose mistakes an unseen word borrows."""
    if any(map(str.isdigit, word)):
        return "digits" if word.isdigit() else "digits and signs"
    if "'" in word[:2]:
        return "clitic"
    rarity = min(int(language.zipf_frequency(word)), 6)
    return f"zipf {max(rarity, 1)}, {'short' if len(word) < 6 else 'long'}"


def kind_of_mistake(step: Step, language: Language) -> str:
    """Which of `KINDS` a step is."""
    said, heard = step
    if not heard:
        return "dropped"
    if UNKNOWN_WORDS.intersection(heard):
        return "unknown"
    if len(said) > 1:
        return "merged"
    if word_class(said[0], language).startswith("digits") and language.same_value(said, heard):
        return "spelled_out"
    if len(heard) > 1:
        return "split"
    return "respelled" if language.zipf_frequency(heard[0]) < _RARE else "swapped"
