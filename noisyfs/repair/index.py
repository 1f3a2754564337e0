"""Finds, among very many values, the few that could be heard somewhere in a text.

Phonemising 100,000 names takes seconds, so values are filed under rough keys, which can be made
from letters as well as from phonemes. N-grams of the keys narrow a long list, and edit distance
ranks what is left.
"""

from collections.abc import Sequence

import numpy as np
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist

from noisyfs.language.sounds import Sound

_SEPARATOR = "\0"
_SILENT_OR_PAIRED = (
    b"sch:sk chr:kr tch:s ch:s sh:s ph:f th:f ght:t ugh: ck:k qu:kw x:ks ce:se ci:si cy:si dg:j "
    b"tio:so wr:r kn:n wh:w ng:n"
)
_RESPELLINGS = [pair.split(b":") for pair in _SILENT_OR_PAIRED.split()]
# Letters, and then phonemes, that are filed as the first of their group.
_LETTER_GROUPS = "pb td kcgq fv szj mn iey ouw"
_PHONEME_GROUPS = "pbβ tdɾʔ kgɡxɣχc fvθð szʃʒɕʑʂʐ mnŋɲ lɬʎ rɹɚɜʁʀ iɪᵻjeɛyøœ aæɑʌəɐ oɔɒuʊwɥɤɯ"
_FROM_PHONEMES = {ord(p): group[0] for group in _PHONEME_GROUPS.split() for p in group}
_FROM_LETTERS = bytes.maketrans(
    _LETTER_GROUPS.replace(" ", "").encode(),
    "".join(group[0] * len(group) for group in _LETTER_GROUPS.split()).encode(),
)
_ONE_VOWEL = bytes.maketrans(b"io", b"aa")
_HASH_FACTOR = np.uint32(2_654_435_761)
_HASH_BITS = 18
# Of a misheard value's n-grams, the share that is expected in the text. This and their sizes gave
# the best recall, among 100,000 values, of misheard SNIPS training values and EVI's tuning names.
_EXPECTED_SHARE = 0.22
_MOST_PAIRS, _LEAST_RANKED = 30_000, 400  # of a stretch and a row, and rows
# Edits per sound at which a long value ranks with a short one. It gave the best recall of the
# misheard values of `benchmarks/domains/training.toml`, in lists of 300 to 20,000.
USUAL_EDITS = 0.35


def _as_bytes(text: str) -> bytes:
    """Give each character one byte. Those outside ASCII share the upper half."""
    codes = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)
    narrow = codes.astype(np.uint8)
    narrow[codes > 127] |= 128
    return narrow.tobytes()


def _without_repeats(keys: bytes) -> bytes:
    codes = np.frombuffer(keys, np.uint8)
    is_kept = codes == 0
    is_kept[:1] = True
    is_kept[1:] |= codes[1:] != codes[:-1]
    return codes[is_kept].tobytes()


def _keys_of_letters(letters: bytes) -> bytes:
    for written, said in _RESPELLINGS:
        letters = letters.replace(written, said)
    return letters.translate(_FROM_LETTERS)


def _keys_of_phonemes(phonemes: Sequence[str]) -> bytes:
    joined = _SEPARATOR.join(phonemes).replace("tʃ", "s").replace("dʒ", "s").replace("ɚ", "ir")
    return _as_bytes(joined.translate(_FROM_PHONEMES))


def _grams(letters: bytes, keys: bytes) -> np.ndarray:
    """Give the distinct pairs of a row and an n-gram's hash, (pairs, 2), in order of hash."""
    fine = _without_repeats(keys)
    coarse = _without_repeats(fine.translate(_ONE_VOWEL, b"h"))
    consonants = _without_repeats(coarse.translate(None, b"a"))
    kinds = [(letters, 3), (fine, 3), (coarse, 4), (consonants, 3), (consonants, 4)]
    pairs, filled = np.empty((sum(len(spelling) for spelling, _ in kinds), 2), "<u4"), 0
    for kind, (spelling, size) in enumerate(kinds):
        padded, count = spelling + bytes(4), len(spelling)
        is_letter = np.frombuffer(padded, np.uint8) != 0
        is_whole = is_letter[:count] & is_letter[1 : count + 1]
        for offset in range(2, size):
            is_whole &= is_letter[offset : count + offset]
        # Four bytes in a row are read as one number, and the shift drops those past the n-gram.
        hashes = np.ndarray(count, "<u4", padded, strides=(1,)) << 8 * (4 - size)
        hashes += kind
        hashes *= _HASH_FACTOR
        hashes ^= hashes >> 15
        hashes *= _HASH_FACTOR
        part = pairs[filled : (filled := filled + count)]
        np.cumsum(~is_letter[:count], dtype=np.uint32, out=part[:, 0])
        part[:, 1] = np.where(is_whole, hashes >> (32 - _HASH_BITS), 2**_HASH_BITS)
    ordered = pairs.view("<i8").ravel()
    ordered.sort()
    ordered = ordered[: np.searchsorted(ordered, 2**_HASH_BITS << 32)]
    return ordered[_is_first(ordered)].view("<i4").reshape(-1, 2)


def _is_first(ordered: np.ndarray) -> np.ndarray:
    is_first = np.ones(len(ordered), bool)
    is_first[1:] = ordered[1:] != ordered[:-1]
    return is_first


class SoundIndex:
    """Rows' rough keys, and an inverted index from their n-grams, each weighted by its rarity."""

    def __init__(self, letters: Sequence[str], phonemes: Sequence[str] | None = None) -> None:
        """Index rows by their letters, and by their phonemes where those are at hand."""
        spelt = _as_bytes(_SEPARATOR.join(letters))
        keys = _keys_of_letters(spelt) if phonemes is None else _keys_of_phonemes(phonemes)
        self._spellings = [
            np.array(each.split(b"\0"), object) for each in (spelt, _without_repeats(keys))
        ]
        self._sizes = (
            np.add(*(np.fromiter(map(len, each), np.float32) for each in self._spellings)) / 2
        )
        rows, hashes = _grams(spelt, keys).T
        self._rows = rows.copy()
        self._starts = np.searchsorted(hashes, np.arange(2**_HASH_BITS + 1, dtype=np.int32))
        counts = np.diff(self._starts)
        self._weights = np.log((len(letters) + 1) / np.maximum(counts, 1), dtype=np.float32)
        totals = np.bincount(self._rows, np.repeat(self._weights, counts), len(letters))
        self._expected = _EXPECTED_SHARE * totals
        self._scales = 1 / np.sqrt(self._expected + 10)

    def search(
        self, stretches: Sequence[Sound], handicaps: Sequence[float], count: int, rows: range
    ) -> list[int]:
        """Give the `count` rows, of these, that are nearest to any stretch, plus its handicap."""
        spelt = _as_bytes(_SEPARATOR.join(stretch.letters for stretch in stretches))
        keys = _keys_of_phonemes([stretch.phonemes for stretch in stretches])
        most, ranked = (
            max(_MOST_PAIRS // len(stretches), _LEAST_RANKED),
            np.arange(rows.start, rows.stop),
        )
        if len(rows) > most:
            ranked = self._most_present(spelt, keys + b"\0" + _keys_of_letters(spelt), most, rows)
        if len(ranked) <= count:
            return ranked.tolist()
        edits = sum(
            cdist(
                ours.split(b"\0"),
                theirs[ranked].tolist(),
                scorer=Levenshtein.distance,
                dtype=np.int16,
            )
            for ours, theirs in zip((spelt, _without_repeats(keys)), self._spellings, strict=True)
        )
        nearest = (edits + 2 * np.array(handicaps, np.float32)[:, None]).min(axis=0) / 2
        sizes = self._sizes[ranked]
        shortfall = (nearest - USUAL_EDITS * sizes) / np.sqrt(sizes + 1)
        return ranked[np.argpartition(shortfall, count)[:count]].tolist()

    def _most_present(self, spelt: bytes, keys: bytes, count: int, rows: range) -> np.ndarray:
        """Give the rows whose n-grams are most fully present in some letters and keys."""
        hashes = _grams(spelt, keys)[:, 1]
        hashes = hashes[_is_first(hashes)]
        starts, ends = self._starts[hashes], self._starts[hashes + 1]
        postings = [self._rows[a:b] for a, b in zip(starts.tolist(), ends.tolist(), strict=True)]
        if not postings:
            return np.arange(0)
        weights = np.repeat(self._weights[hashes].astype(float), ends - starts)
        shared = np.bincount(np.concatenate(postings, dtype=np.intp), weights, len(self._expected))
        part = slice(rows.start, rows.stop)
        shortfall = (self._expected[part] - shared[part]) * self._scales[part]
        return np.argpartition(shortfall, count)[:count] + rows.start
