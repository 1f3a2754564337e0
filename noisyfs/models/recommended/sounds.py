"""How alike words and spans sound, for the noise-aware tagger."""

from collections.abc import Sequence

import numpy as np
from rapidfuzz.distance import Indel
from rapidfuzz.process import cdist

from noisyfs.language.profile import (
    cached_by_language,
)
from noisyfs.language.sounds import sound_of

_CHANCE_LIKENESS = 0.45  # unrelated words share about this much


@cached_by_language(200_000)
def sound_key(token: str) -> str:
    """Spell a token's sound, each phoneme after its class, so that near misses match in part."""
    _, phonemes, classes = sound_of([token])
    return "".join(map(str.__add__, classes.upper(), phonemes)) or token


def likeness(sounds: Sequence[str], others: Sequence[str]) -> np.ndarray:
    """Say how alike two lists of sound keys are, from 0 to 1: (sounds, others)."""
    (rows, row_of), (columns, column_of) = map(_distinct, (sounds, others))
    shared = cdist(rows, columns, scorer=Indel.normalized_similarity, dtype=np.float32)
    alike = ((shared - _CHANCE_LIKENESS) / (1 - _CHANCE_LIKENESS)).clip(0) ** 2
    return alike.take(column_of, axis=1).take(row_of, axis=0)


def _distinct(keys: Sequence[str]) -> tuple[list[str], list[int]]:
    """The keys without repeats, and the place of each key among those."""
    places: dict[str, int] = {}
    found = [places.setdefault(key, len(places)) for key in keys]
    return list(places), found
