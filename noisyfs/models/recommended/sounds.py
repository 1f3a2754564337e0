"""How alike words and spans sound, for the noise-aware tagger."""

from collections.abc import Iterable
from functools import lru_cache

import numpy as np
from rapidfuzz.distance import Indel
from rapidfuzz.process import cdist

from noisyfs.language import Language

_CHANCE_LIKENESS = 0.45  # unrelated words share about this much


@lru_cache(20_000)
def sound_key(token: str, language: Language) -> str:
    """Spell a token's sound, each phoneme after its class, so that near misses match in part."""
    _, phonemes, classes = language.sound_of([token])
    return "".join(map(str.__add__, classes.upper(), phonemes)) or token


class Sounds:
    """A list of sound keys, each distinct one of which is compared only once."""

    def __init__(self, keys: Iterable[str]) -> None:
        self.keys, places = list(keys), dict[str, int]()
        self._places = np.array([places.setdefault(key, len(places)) for key in self.keys], int)
        self._distinct = list(places)

    def likeness(self, others: "Sounds") -> np.ndarray:
        """Say how alike these and others are, from 0 to 1: (keys, others' keys)."""
        scorer = Indel.normalized_similarity
        shared = cdist(self._distinct, others._distinct, scorer=scorer, dtype=np.float32)
        alike = ((shared - _CHANCE_LIKENESS) / (1 - _CHANCE_LIKENESS)).clip(0) ** 2
        return alike.take(others._places, axis=1).take(self._places, axis=0)
