"""Finds the stretches of a text and the catalogue's entries that sound most alike."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence, Set
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Levenshtein

from noisyfs.language import Language
from noisyfs.language.sounds import UNKNOWN_WORDS, Sound, distances, join
from noisyfs.repair.index import USUAL_EDITS
from noisyfs.repair.lexicon import LONGEST_VALUE, Entry, Lexicon
from noisyfs.repair.transcript import Transcript

Pair = tuple[int, int, Entry, float]  # a stretch of tokens, an entry, and the edits between them
_Stretch = tuple[int, int, float, str, str, str]  # its place, its handicap and its sound

# These bound the search. What it finds is weighed by the learned decision.
_FARTHEST = 0.72  # edits per sound
_WINDOW = 2 * LONGEST_VALUE  # the stretches that start in this many tokens share one search
_MOST_ALTERNATIVES, _MOST_READINGS = 8, 3
_MOST_COMPARED, _MOST_PLACES, _MOST_AT_TOKEN = 300, 4, 5  # pairs: of a window, an entry, a token
_RANK_EDITS = 0.3  # what a lower-ranked hypothesis starts with
_EVERYDAY_ZIPF, _EVERYDAY_EDITS = 5, 1  # in a long list, something is near every common word
_UNKNOWN_EDITS = 4  # a recogniser's `<unk>` excuses so many missing sounds


class _Version(NamedTuple):
    """What may have been said in each token's place."""

    sounds: list[Sound]
    handicap: float  # in edits


def near_pairs(
    lexicon: Lexicon, heard: Transcript, preferred: Sequence[Entry], exact: Set[tuple[int, int]]
) -> Iterator[Pair]:
    """Yield the nearest pairs.

    Args:
        preferred: Entries that are compared whatever the index finds.
        exact: The stretches that are a known wording. Only very near entries are paired with them.
    """
    tokens, versions = heard.tokens, _versions(lexicon, heard)
    unknowns = np.array([0, *accumulate(token in UNKNOWN_WORDS for token in tokens)])
    is_everyday = [heard.language.zipf_frequency(token) > _EVERYDAY_ZIPF for token in tokens]
    for first in range(0, len(tokens), _WINDOW):
        last = min(first + _WINDOW, len(tokens))
        stretches = list(_heard(lexicon.stretches(range(first, last), len(tokens)), versions))
        sounds = [Sound(*stretch[3:]) for stretch in stretches]
        handicaps = [
            extra + _EVERYDAY_EDITS * all(is_everyday[a:b]) for a, b, extra, *_ in stretches
        ]
        found = (*preferred, *lexicon.candidates(sounds, handicaps, heard.slot))
        if entries := list({entry.tokens: entry for entry in found}.values()):
            yield from _nearest(stretches, unknowns, entries, exact)


@lru_cache(20_000)
def _other_readings(token: str, language: Language) -> tuple[Sound, ...]:
    readings = language.readings(token)[1:_MOST_READINGS]
    return tuple(language.sound_of(reading.split()) for reading in readings)


def _versions(lexicon: Lexicon, heard: Transcript) -> list[_Version]:
    """List the usual reading of a text first, then its other readings and hypotheses."""
    tokens, language = heard.tokens, heard.language
    spoken = [tokens[n] for n in language.spoken_order(tokens)]
    usual = lexicon.sounds(spoken)
    # `oz` may be "oz", "ounces" or "ounce".
    choices = [(s, *_other_readings(t, language)) for s, t in zip(usual, spoken, strict=True)]
    versions = [
        _Version([sounds[min(n, len(sounds) - 1)] for sounds in choices], 0.0)
        for n in range(max(map(len, choices)))
    ]
    # "An iced" sounds just like "a nice".
    if moved := [n for n in range(1, len(tokens)) if tokens[n - 1] == "a" and tokens[n][0] == "n"]:
        shorn = [Sound(*(p[1:] for p in s)) if n in moved else s for n, s in enumerate(usual)]
        versions.append(_Version(shorn, 0.0))
    for rank, other in enumerate(heard.other_tokens[:_MOST_ALTERNATIVES], 1):
        placed: list[list[Sound]] = [[] for _ in tokens]
        sounds = lexicon.sounds(other)
        for step in Levenshtein.opcodes(tokens, other):
            for n, sound in enumerate(sounds[step.dest_start : step.dest_end]):
                placed[max(min(step.src_start + n, step.src_end - 1), 0)].append(sound)
        versions.append(_Version(list(map(join, placed)), _RANK_EDITS * rank**0.5))
    return versions


def _heard(
    stretches: Sequence[tuple[int, int]], versions: Sequence[_Version]
) -> Iterator[_Stretch]:
    """Yield each distinct version of each stretch: its place, its handicap and its spellings."""
    seen = set()
    for sounds, handicap in versions:
        a, b, c = join(sounds)
        i, j, k = ([0, *accumulate(map(len, parts))] for parts in zip(*sounds, strict=True))
        for start, end in stretches:
            if (key := (start, end, letters := a[i[start] : i[end]])) not in seen:
                seen.add(key)
                yield start, end, handicap, letters, b[j[start] : j[end]], c[k[start] : k[end]]


def _nearest(
    stretches: Sequence[_Stretch],
    unknowns: np.ndarray,
    entries: Sequence[Entry],
    exact: Set[tuple[int, int]],
) -> Iterator[Pair]:
    """Compare each stretch with each entry, and keep the nearest few at each token."""
    starts, ends, handicaps, *spellings = zip(*stretches, strict=True)
    edits = distances(list(map(Sound, *spellings)), [entry.sound for entry in entries])
    sizes = np.array([entry.sound.size for entry in entries])
    edits += np.array(handicaps)[:, None]
    if unknowns[-1]:
        missing = sizes - np.array(list(map(len, spellings[-1])))[:, None]
        excused = _UNKNOWN_EDITS * (unknowns[list(ends)] - unknowns[list(starts)])
        edits = (edits - missing.clip(0, excused[:, None])).clip(0)
    closeness = ((USUAL_EDITS * sizes - edits) / np.sqrt(sizes + 1)).ravel().round(4)
    near = np.flatnonzero(edits <= _FARTHEST * sizes)
    lengths = np.subtract(ends, starts)[near // len(entries)]
    # The nearest first, and of two as near, the shorter: a word at its edge must earn its place.
    order = near[np.lexsort((lengths, -closeness[near]))[:_MOST_COMPARED]]
    kept: dict[int, list[tuple[int, int]]] = defaultdict(list)
    crowding = Counter[int]()
    inside = {n for start, end in exact for n in range(start, end)}
    for row, column in zip(
        *(part.tolist() for part in np.divmod(order, len(entries))), strict=True
    ):
        start, end, others = starts[row], ends[row], kept[column]
        if any(start <= a and b <= end for a, b in others) or len(others) == _MOST_PLACES:
            continue
        # Words that are known need no search, unless two values together are a third.
        free = [n for n in range(start, end) if n not in inside]
        if not free and edits[row, column] > 1:
            others.append((start, end))
        elif min((crowding[n] for n in free), default=0) < _MOST_AT_TOKEN:
            others.append((start, end))
            crowding.update(free)
            yield start, end, entries[column], float(edits[row, column])
