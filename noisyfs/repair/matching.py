"""Compares every stretch of a text with the catalogue's wordings, by sound."""

import math
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist

from noisyfs.language.readings import readings, spoken_order
from noisyfs.language.sounds import UNKNOWN_WORDS, Sound, join, sound_of
from noisyfs.language.values import same_value
from noisyfs.repair.grammar import everyday_log_probability
from noisyfs.repair.guards import cuts_number, may_replace, replaces_known
from noisyfs.repair.lexicon import LONGEST_VALUE, Entry, Lexicon, Tokens

MOST_ALTERNATIVES = 4
_WINDOW = 2 * LONGEST_VALUE  # the stretches that start in this many tokens share one search
_MOST_READINGS = 3
_MOST_MATCHES = 48  # in one window
_WEIGHTS = (0.2, 0.18, 0.3, 0.32)  # of the edits to letters, phonemes, classes and manners
# From a phoneme's class to its manner: any vowel, stop, fricative or liquid is like another.
_TO_MANNER = str.maketrans("iæopkfhr", "aaattssl")
_REPEATS = re.compile(r"(.)\1+")
_FARTHEST = 0.55  # edits per sound
_SAME_EDITS = 1.0  # nearer than this, a stretch may be the wording itself, written another way
_JUNCTURE_EDITS = 0.1
_RANK_EDITS = 0.3  # what a lower-ranked hypothesis starts with
_UNKNOWN_SOUNDS, _UNKNOWN_REBATE = 7, 0.6  # a recogniser's `<unk>` excuses some missing sounds
# Minus the log probability of a recognition error, fitted by logistic regression on the words that
# differ. A recogniser favours common words: it seldom writes a rare one that was not said, and
# often misses one that was.
_COST_OF_ANY = -5.0
_COST_PER_WORD_SAID = 4.5
_COST_PER_SHARE = 26.0  # of their sounds that were changed
_COST_OF_RARE_HEARD, _COST_OF_RARE_SAID = 0.9, -0.5  # for each unit of log rarity
_RAREST_WORD = -14.5  # as a log probability; past it, a word is likelier the recogniser's invention
_LEAST_COST = 1.0


class Match(NamedTuple):
    """A stretch of tokens that could be how a wording was heard."""

    start: int
    end: int
    entry: Entry
    edits: float
    cost: float  # minus the log probability of hearing it so; 0 if the same thing is said
    # The log probability of the words that differ, if they may have been meant in place of the
    # wording's own, as in "some oat milk" for "some soy milk".
    variation: float = -math.inf


@lru_cache(maxsize=100_000)
def _sounds(token: str) -> tuple[Sound, ...]:
    """The sound of each usual reading of a token: `oz` may be "oz", "ounces" or "ounce"."""
    if token in UNKNOWN_WORDS:
        return (Sound("", "", ""),)
    others = readings(token)[1:_MOST_READINGS]
    return (sound_of([token]), *(sound_of(reading.split()) for reading in others))


def _versions(tokens: Tokens, alternatives: Sequence[Tokens]) -> list[tuple[list[Sound], float]]:
    """List what may have been said in each token's place, with the edits that it starts with."""
    sounds = [_sounds(tokens[n]) for n in spoken_order(tokens)]
    versions = [
        ([choices[min(n, len(choices) - 1)] for choices in sounds], 0.0)
        for n in range(max(map(len, sounds)))
    ]
    # "An iced" sounds just like "a nice".
    if moved := [n for n in range(1, len(tokens)) if tokens[n - 1] == "a" and tokens[n][0] == "n"]:
        usual = enumerate(versions[0][0])
        shorn = [
            Sound(*(part[1:] for part in sound)) if n in moved else sound for n, sound in usual
        ]
        versions.append((shorn, _JUNCTURE_EDITS))
    for rank, other in enumerate(alternatives[:MOST_ALTERNATIVES], 1):
        placed: list[list[Sound]] = [[] for _ in tokens]
        for _, start, end, first, last in Levenshtein.opcodes(tokens, other):
            for n, token in enumerate(other[first:last]):
                placed[max(min(start + n, end - 1), 0)].append(_sounds(token)[0])
        versions.append((list(map(join, placed)), _RANK_EDITS * rank**0.5))
    return versions


def find_matches(
    lexicon: Lexicon, tokens: Tokens, alternatives: Sequence[Tokens], strength: float
) -> list[Match]:
    """Find the wordings that are in a text, or that sound like a stretch of it.

    Args:
        alternatives: The recogniser's lower-ranked hypotheses, best first.
        strength: It divides the cost of each changed sound. At 0, only exact wordings are found.
    """
    longest = min(lexicon.longest, LONGEST_VALUE - 1) + 2
    exact = [
        Match(start, end, entry, 0.0, 0.0)
        for start, end in _stretches(range(len(tokens)), len(tokens), longest)
        if (entry := lexicon.get(tokens[start:end]))
    ]
    matches, versions = list(exact), _versions(tokens, alternatives)
    for first in range(0, len(tokens) if strength else 0, _WINDOW):
        starts = range(first, min(first + _WINDOW, len(tokens)))
        texts = [join(sounds[first : starts.stop + longest]) for sounds, _ in versions]
        if entries := lexicon.candidates(texts):
            stretches = list(_stretches(starts, len(tokens), longest))
            for start, end, entry, edits in _near(tokens, stretches, versions, entries):
                known = [match for match in exact if match.start < end and start < match.end]
                if all(match[:2] != (start, end) for match in known):
                    is_safe = not replaces_known(entry, (match.entry for match in known))
                    weights = _weigh(tokens[start:end], entry.tokens, edits, is_safe, strength)
                    matches.append(Match(start, end, entry, edits, *weights))
    return [match for match in matches if not cuts_number(tokens, match.start, match.end)]


def _stretches(starts: range, length: int, longest: int) -> Iterator[tuple[int, int]]:
    return ((a, b) for a in starts for b in range(a + 1, min(a + longest, length) + 1))


def _spellings(sounds: Sequence[Sound]) -> list[Sequence[str]]:
    """Spell sounds in four ways, from the finest to the coarsest."""
    letters, phonemes, classes = zip(*sounds, strict=True)
    manners = _REPEATS.sub(r"\1", "\n".join(classes).translate(_TO_MANNER)).split("\n")
    return [letters, phonemes, classes, manners]


def _edits(heard: Sequence[Sound], entries: Sequence[Entry]) -> np.ndarray:
    """Weigh the edits between every stretch and every entry: (stretches, entries)."""
    spellings = zip(_spellings(heard), _spellings([e.sound for e in entries]), strict=True)
    counts = [cdist(a, b, scorer=Levenshtein.distance, dtype=np.float32) for a, b in spellings]
    return sum(weight * count for weight, count in zip(_WEIGHTS, counts, strict=True))


def _near(
    tokens: Tokens,
    stretches: list[tuple[int, int]],
    versions: list[tuple[list[Sound], float]],
    entries: list[Entry],
) -> Iterator[tuple[int, int, Entry, float]]:
    """Yield the nearest pairs of a stretch and an entry, with the edits between them."""
    sizes = np.array([max(entry.sound.size, 1) for entry in entries])
    heard = [join(versions[0][0][start:end]) for start, end in stretches]
    edits = _edits(heard, entries)
    for sounds, handicap in versions[1:]:
        differs = [a != b for a, b in zip(sounds, versions[0][0], strict=True)]
        if rows := [n for n, (start, end) in enumerate(stretches) if any(differs[start:end])]:
            other = [join(sounds[slice(*stretches[n])]) for n in rows]
            edits[rows] = np.minimum(edits[rows], _edits(other, entries) + handicap)
    if not UNKNOWN_WORDS.isdisjoint(tokens):
        gaps = [sum(t in UNKNOWN_WORDS for t in tokens[start:end]) for start, end in stretches]
        missing = sizes - np.array([sound.size for sound in heard])[:, None]
        edits -= _UNKNOWN_REBATE * missing.clip(0, _UNKNOWN_SOUNDS * np.array(gaps)[:, None])
    # A word at either edge that brings a stretch no nearer is not part of the value.
    place = {stretch: row for row, stretch in enumerate(stretches)}
    padded = np.vstack([edits, np.full(len(entries), np.inf)])
    shorter = np.minimum(
        padded[[place.get((start + 1, end), -1) for start, end in stretches]],
        padded[[place.get((start, end - 1), -1) for start, end in stretches]],
    )
    closeness = np.where(edits < shorter, _FARTHEST * sizes - edits, -1)
    rows, columns = np.nonzero(closeness >= 0)
    best = np.argsort(-closeness[rows, columns], kind="stable")[:_MOST_MATCHES]
    for row, column in zip(rows[best].tolist(), columns[best].tolist(), strict=True):
        yield *stretches[row], entries[column], float(edits[row, column])


def _weigh(
    stretch: Tokens, wording: Tokens, edits: float, is_safe: bool, strength: float
) -> tuple[float, float]:
    """Work out a match's `cost` and `variation`, from the words that differ."""
    if edits < _SAME_EDITS and same_value(stretch, wording):
        return 0.0, -math.inf
    heard = [token for token in stretch if token not in wording]
    said = [token for token in wording if token not in stretch]
    rarity, said_rarity = (-sum(map(everyday_log_probability, words)) for words in (heard, said))
    variation = -rarity if said and 0 < len(heard) < len(stretch) else -math.inf
    size = max(sum(_sounds(token)[0].size for token in words) for words in (heard, said))
    share = edits / (size + 1)
    if share > _FARTHEST or not is_safe or not may_replace(stretch, wording):
        return math.inf, variation
    cost = _COST_OF_ANY + _COST_PER_WORD_SAID * len(said) + _COST_PER_SHARE * share / strength
    cost -= _COST_OF_RARE_HEARD * sum(max(everyday_log_probability(t), _RAREST_WORD) for t in heard)
    cost += _COST_OF_RARE_SAID * said_rarity
    return max(cost, _LEAST_COST) if edits else 0.0, variation
