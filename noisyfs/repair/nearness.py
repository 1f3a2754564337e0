"""Finds the stretches of a text and the catalogue's entries that sound most alike."""

import re
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist, cpdist

from noisyfs.language.profile import cached_by_language
from noisyfs.language.readings import readings, spoken_order
from noisyfs.language.sounds import UNKNOWN_WORDS, Sound, join, sound_of
from noisyfs.repair.lexicon import LONGEST_VALUE, Entry, Lexicon, Tokens

MOST_ALTERNATIVES = 4
FARTHEST = 0.55  # edits per sound
_WINDOW = 2 * LONGEST_VALUE  # the stretches that start in this many tokens share one search
_MOST_READINGS = 3
_MOST_COMPARED, _MOST_PAIRS = 160, 24  # in one window: compared in full, and returned
_WEIGHTS = np.array([0.2, 0.18, 0.3, 0.32])  # of edits to letters, phonemes, classes and manners
# From a phoneme's class to its manner: any vowel, stop, fricative or liquid is like another.
_TO_MANNER = str.maketrans("iæopkfhr", "aaattssl")
_REPEATS = re.compile(r"(.)(?=\1)")
_JUNCTURE_EDITS, _RANK_EDITS = 0.1, 0.3  # what those versions of a text start with
_UNKNOWN_SOUNDS, _UNKNOWN_REBATE = 7, 0.6  # a recogniser's `<unk>` excuses some missing sounds


class Pair(NamedTuple):
    """A stretch of tokens, and an entry that it sounds like."""

    start: int
    end: int
    entry: Entry
    edits: float


class _Version(NamedTuple):
    """What may have been said in each token's place."""

    sounds: list[Sound]
    handicap: float  # in edits


def near_pairs(lexicon: Lexicon, tokens: Tokens, alternatives: Sequence[Tokens]) -> Iterator[Pair]:
    """Yield the nearest pairs, given a text and the recogniser's lower-ranked hypotheses."""
    versions = _versions(lexicon, tokens, alternatives)
    unknowns = np.array([0, *accumulate(token in UNKNOWN_WORDS for token in tokens)])
    for first in range(0, len(tokens), _WINDOW):
        last = min(first + _WINDOW, len(tokens))
        texts = [join(sounds[first : last + lexicon.reach]) for sounds, _ in versions]
        if entries := lexicon.candidates(texts):
            stretches = lexicon.stretches(range(first, last), len(tokens))
            yield from _nearest(stretches, versions, unknowns, entries)


@cached_by_language(100_000)
def _other_readings(token: str) -> tuple[Sound, ...]:
    return tuple(sound_of(reading.split()) for reading in readings(token)[1:_MOST_READINGS])


def _versions(lexicon: Lexicon, tokens: Tokens, alternatives: Sequence[Tokens]) -> list[_Version]:
    """List the usual reading of a text first, then its other readings and hypotheses."""
    spoken = [tokens[n] for n in spoken_order(tokens)]
    usual = lexicon.sounds(spoken)
    # `oz` may be "oz", "ounces" or "ounce".
    choices = [(s, *_other_readings(token)) for s, token in zip(usual, spoken, strict=True)]
    versions = [
        _Version([sounds[min(n, len(sounds) - 1)] for sounds in choices], 0.0)
        for n in range(max(map(len, choices)))
    ]
    # "An iced" sounds just like "a nice".
    if moved := [n for n in range(1, len(tokens)) if tokens[n - 1] == "a" and tokens[n][0] == "n"]:
        shorn = [Sound(*(p[1:] for p in s)) if n in moved else s for n, s in enumerate(usual)]
        versions.append(_Version(shorn, _JUNCTURE_EDITS))
    for rank, other in enumerate(alternatives[:MOST_ALTERNATIVES], 1):
        placed: list[list[Sound]] = [[] for _ in tokens]
        sounds = lexicon.sounds(other)
        for step in Levenshtein.opcodes(tokens, other):
            for n, sound in enumerate(sounds[step.dest_start : step.dest_end]):
                placed[max(min(step.src_start + n, step.src_end - 1), 0)].append(sound)
        versions.append(_Version(list(map(join, placed)), _RANK_EDITS * rank**0.5))
    return versions


def _heard(
    stretches: Sequence[tuple[int, int]], versions: Sequence[_Version]
) -> Iterator[tuple[int, int, float, str, str, str]]:
    """Yield each distinct version of each stretch: its place, its handicap and its spellings."""
    seen = set()
    for sounds, handicap in versions:
        a, b, c = join(sounds)
        i, j, k = ([0, *accumulate(map(len, parts))] for parts in zip(*sounds, strict=True))
        for start, end in stretches:
            if (key := (start, end, letters := a[i[start] : i[end]])) not in seen:
                seen.add(key)
                yield start, end, handicap, letters, b[j[start] : j[end]], c[k[start] : k[end]]


def _spellings(sounds: Sequence[Sequence[str]]) -> list[Sequence[str]]:
    """Spell sounds in four ways, from the finest to the coarsest."""
    letters, phonemes, classes = zip(*sounds, strict=True)
    manners = _REPEATS.sub("", "\n".join(classes).translate(_TO_MANNER)).split("\n")
    return [letters, phonemes, classes, manners]


def _nearest(
    stretches: Sequence[tuple[int, int]],
    versions: Sequence[_Version],
    unknowns: np.ndarray,
    entries: Sequence[Entry],
) -> Iterator[Pair]:
    """Compare everything by phoneme classes alone, and then the best pairs in every spelling."""
    heard = list(_heard(stretches, versions))
    starts, ends, handicaps, _, _, classes = zip(*heard, strict=True)
    wanted = [entry.sound.classes for entry in entries]
    sizes = np.array(list(map(len, wanted)))
    missing = sizes - np.array(list(map(len, classes)))[:, None]
    excused = _UNKNOWN_SOUNDS * (unknowns[list(ends)] - unknowns[list(starts)])
    offsets = np.array(handicaps)[:, None] - _UNKNOWN_REBATE * missing.clip(0, excused[:, None])
    rough = cdist(classes, wanted, scorer=Levenshtein.distance, dtype=np.float32) + offsets
    closeness = (FARTHEST * sizes + 1 - rough).ravel()
    best = np.flatnonzero(closeness >= 0)
    best = best[np.argsort(-closeness[best], kind="stable")[:_MOST_COMPARED]]
    if not len(best):
        return
    rows, columns = (part.tolist() for part in np.divmod(best, len(entries)))
    sides = (
        _spellings([heard[n][3:] for n in rows]),
        _spellings([entries[n].sound for n in columns]),
    )
    counts = [cpdist(a, b, scorer=Levenshtein.distance) for a, b in zip(*sides, strict=True)]
    edits = (_WEIGHTS @ np.array(counts) + offsets.ravel()[best]).clip(0)
    closeness = FARTHEST * sizes[columns] - edits
    kept: dict[int, list[tuple[int, int]]] = {}
    # The nearest first, and of two as near, the shorter: a word at its edge must earn its place.
    lengths = [ends[row] - starts[row] for row in rows]
    count = 0
    for n in np.lexsort((lengths, -closeness.round(4))).tolist():
        if closeness[n] < 0 or count == _MOST_PAIRS:
            return
        start, end, others = starts[rows[n]], ends[rows[n]], kept.setdefault(columns[n], [])
        if not any(start <= a and b <= end for a, b in others):
            others.append((start, end))
            count += 1
            yield Pair(start, end, entries[columns[n]], float(edits[n]))
