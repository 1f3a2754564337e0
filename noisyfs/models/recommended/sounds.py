"""How alike words and spans sound, for the noise-aware tagger."""

from collections.abc import Iterable

import numpy as np

from noisyfs.language.sounds import Sound, distances

_CHANCE_LIKENESS = 0.25  # unrelated words share about this much


class Sounds:
    """A list of sounds, each distinct one of which is compared only once."""

    def __init__(self, sounds: Iterable[Sound]) -> None:
        self.each, places = list(sounds), dict[Sound, int]()
        self._places = np.array([places.setdefault(s, len(places)) for s in self.each], int)
        self._distinct = list(places)
        self._sizes = np.array([max(sound.size, 1) for sound in places], np.float32)

    def likeness(self, others: "Sounds") -> np.ndarray:
        """Say how alike these and others are, from 0 to 1: (sounds, others' sounds)."""
        longer = np.maximum(self._sizes[:, None], others._sizes)
        shared = 1 - distances(self._distinct, others._distinct) / longer
        alike = ((shared - _CHANCE_LIKENESS) / (1 - _CHANCE_LIKENESS)).clip(0) ** 2
        return alike.take(others._places, axis=1).take(self._places, axis=0)
