"""Cuts a reference and its hypothesis into single mistakes, names their kinds, and invents more."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, lru_cache
from typing import NamedTuple

from Levenshtein import opcodes
from rapidfuzz.distance import Prefix

from noisyfs.language import Language
from noisyfs.language.sounds import UNKNOWN_WORDS, join

Tokens = tuple[str, ...]
LONGEST_PHRASE = 4
KINDS = (
    "dropped",
    "swapped",
    "respelled",
    "split",
    "merged",
    "spelled_out",
    "unknown",
    "inflected",
)
_SHAPES = [(1, 1), (1, 0), (0, 1)] + [
    shape for size in range(2, LONGEST_PHRASE + 1) for shape in ((1, size), (size, 1))
]
_LONGEST_RUN = 16  # longer ones are a recogniser that went astray, and are paired word by word
_RARE = 3.0
_SHORTEST_STEM, _LONGEST_ENDING = 3, 3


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


def _shares_stem(word: str, other: str) -> bool:
    """Whether two words differ only in a short ending, as `light` and `lights` do."""
    stem = Prefix.similarity(word, other)
    ending = max(len(word), len(other)) - stem
    return stem >= max(_SHORTEST_STEM, min(len(word), len(other)) - 1) and ending <= _LONGEST_ENDING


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
    if _shares_stem(said[0], heard[0]):
        return "inflected"
    return "respelled" if language.zipf_frequency(heard[0]) < _RARE else "swapped"


def _other_forms(word: str, language: Language) -> list[str]:
    """The real words that it becomes with an ending more or fewer."""
    forms = {form for end in language.endings for form in (word + end, word.removesuffix(end))}
    return sorted(f for f in forms - {word} if _shares_stem(word, f) and language.zipf_frequency(f))


def invented_mistake(
    kind: str, ahead: Tokens, choose: Callable[[list[Tokens]], Tokens], language: Language
) -> Step:
    """A mistake of this kind, or the nearest that can be found, for the first word of `ahead`."""
    word = ahead[:1]
    if kind == "dropped":
        return Step(word, ())
    if kind == "unknown":
        return Step(word, ("unk",))
    if (
        kind == "spelled_out"
        or word_class(word[0], language).startswith("digits")
        or word[0][-1] in "+#-"
    ):
        return Step(word, tuple(language.tokenise(language.readings(word[0])[0])))
    if kind == "inflected" and (forms := _other_forms(word[0], language)):
        return Step(word, (max(forms, key=language.zipf_frequency),))
    if kind == "merged" and len(ahead) > 1:
        run_together: list[Tokens] = [("".join(ahead),)] if all(map(str.isalpha, ahead)) else []
        if choices := language.sound_alikes(ahead, 1) or run_together:
            return Step(ahead, choose(choices))
    choices = language.sound_alikes(word, 2) if kind == "split" else []
    if kind != "respelled":
        choices = choices or language.sound_alikes(word, 1)
    choices = choices or [(spelling,) for spelling in language.respellings(word[0])] or [()]
    return Step(word, choose(choices))
