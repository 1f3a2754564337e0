"""Finds, among very many values, the few that could be heard somewhere in a text."""

from collections.abc import Sequence

import numpy as np

from noisyfs.language.sounds import Sound

_GRAM_SIZES = (3, 2, 3)  # of a sound's letters, phonemes and phoneme classes
_HASH_BITS = 18
_HASH_FACTOR = np.uint32(2_654_435_761)
_EXPECTED_SHARE = 0.5  # of a misheard value's n-grams that are still in the text


def _grams(sounds: Sequence[Sound]) -> tuple[np.ndarray, np.ndarray]:
    """Hash every n-gram of the sounds; return the hashes, and the sound that each is from."""
    hashes, owners = [], []
    for kind, size in enumerate(_GRAM_SIZES):
        spellings = [sound[kind] for sound in sounds]
        joined = "\0".join(spellings) + "\0" * size
        codes = np.frombuffer(joined.encode("utf-32-le"), np.uint32)
        count = len(codes) - size + 1
        mixed, is_whole = np.full(count, kind + 1, np.uint32), np.ones(count, bool)
        for offset in range(size):
            part = codes[offset : offset + count]
            mixed = (mixed * np.uint32(8191) + part) * _HASH_FACTOR
            is_whole &= part != 0
        hashes.append(mixed[is_whole] >> (32 - _HASH_BITS))
        owners.append(np.cumsum(codes[:count] == 0)[is_whole])
    return np.concatenate(hashes), np.concatenate(owners)


class SoundIndex:
    """An inverted index from the n-grams of sounds, each weighted by its rarity."""

    def __init__(self, sounds: Sequence[Sound]) -> None:
        hashes, owners = _grams(sounds)
        pairs = np.sort(hashes.astype(np.int64) << 32 | owners)
        pairs = pairs[np.diff(pairs, prepend=-1) != 0]
        hashes, self._owners = pairs >> 32, pairs & 0xFFFFFFFF
        counts = np.bincount(hashes, minlength=2**_HASH_BITS)
        self._starts = np.concatenate([[0], np.cumsum(counts)])
        self._weights = np.log((len(sounds) + 1) / np.maximum(counts, 1))
        totals = np.bincount(self._owners, self._weights[hashes], len(sounds))
        self._expected = _EXPECTED_SHARE * totals

    def search(self, texts: Sequence[Sound], count: int) -> list[int]:
        """Give the numbers of the `count` sounds that are most fully present in these texts."""
        if count >= len(self._expected):
            return list(range(len(self._expected)))
        hashes = np.unique(_grams(texts)[0])
        starts, ends = self._starts[hashes], self._starts[hashes + 1]
        postings = [self._owners[a:b] for a, b in zip(starts.tolist(), ends.tolist(), strict=True)]
        if not postings:
            return []
        weights = np.repeat(self._weights[hashes], ends - starts)
        shared = np.bincount(np.concatenate(postings), weights, len(self._expected))
        shortfall = (self._expected - shared) / np.sqrt(self._expected + 10)
        return np.argpartition(shortfall, count)[:count].tolist()
