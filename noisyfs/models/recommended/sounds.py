"""How alike words and spans sound, for the noise-aware tagger."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import torch
from rapidfuzz.distance import Indel
from rapidfuzz.process import cdist
from torch import Tensor

from noisyfs.language.sounds import sound_of

_CHANCE_LIKENESS = 0.45  # unrelated words share about this much


@lru_cache(maxsize=200_000)
def sound_key(token: str) -> str:
    """Spell a token's sound, each phoneme after its class, so that near misses match in part."""
    _, phonemes, classes = sound_of([token])
    return "".join(map(str.__add__, classes.upper(), phonemes)) or token


def likeness(sounds: Sequence[str], others: Sequence[str]) -> Tensor:
    """Say how alike two lists of sound keys are, from 0 to 1: (sounds, others)."""
    shared = cdist(sounds, others, scorer=Indel.normalized_similarity, dtype=np.float32)
    return ((torch.from_numpy(shared) - _CHANCE_LIKENESS) / (1 - _CHANCE_LIKENESS)).relu().square()
