"""A catalogue as the resolver needs it: each wording's tokens, sound and probability."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from heapq import nlargest
from typing import NamedTuple

from noisyfs.corpus.catalogue import Catalogue, Value
from noisyfs.language.readings import spoken_order
from noisyfs.language.sounds import UNKNOWN_WORDS, Sound, join, sounds_in_bulk
from noisyfs.language.tokens import tokenise
from noisyfs.repair.index import SoundIndex

Tokens = tuple[str, ...]
LONGEST_VALUE = 12  # tokens; a longer one is resolved only where it is written exactly
_MOST_OTHER_SOUNDS = 100_000  # of words outside the catalogue, that are remembered
_LEAST_UNUSED_SHARE = 0.25  # of a slot's probability, spread evenly whatever the examples use
_SEARCHED, _ALWAYS_TRIED = 80, 24  # wordings compared with a text: by the index, and the most used


class Meaning(NamedTuple):
    """What a wording stands for in one slot."""

    value: Value | None  # None if the wording stands for two values
    wording: str  # as the catalogue writes it
    log_probability: float  # among the slot's known wordings


class Entry(NamedTuple):
    """One sequence of tokens that the catalogue knows."""

    tokens: Tokens
    sound: Sound
    meanings: dict[str, Meaning]  # by slot


def wording_probabilities(wordings: Sequence[str], uses: Mapping[str, int]) -> dict[str, float]:
    """Share one slot's probability among its wordings, by their use, the likeliest first."""
    counts = [uses.get(wording, 0) for wording in wordings]
    total = sum(counts)
    unused = max((counts.count(1) + 1) / (total + 1), _LEAST_UNUSED_SHARE)
    return {
        wording: (1 - unused) * count / max(total, 1) + unused / len(wordings)
        for wording, count in sorted(zip(wordings, counts, strict=True), key=lambda p: -p[1])
    }


def _meanings(catalogue: Catalogue, slot: str, uses: Mapping[str, int]) -> dict[Tokens, Meaning]:
    """Give what each wording of a slot stands for."""
    values = catalogue.values(slot)
    pairs = [(wording, value) for value, wordings in values.items() for wording in wordings]
    # A value's own name can be said too, unless it is a code such as `card_7`.
    names = [
        (value, value)
        for value, wordings in values.items()
        if isinstance(value, str) and value not in wordings and value.replace(" ", "").isalpha()
    ]
    shares = wording_probabilities([wording for wording, _ in pairs + names], uses)
    found: dict[Tokens, Meaning] = {}
    for number, (wording, value) in enumerate(pairs + names):
        tokens, meaning = (
            tuple(tokenise(wording)),
            Meaning(value, wording, math.log(shares[wording])),
        )
        if other := found.get(tokens):
            is_ambiguous = other.value != value and number < len(pairs)
            likelier = max(other, meaning, key=lambda each: each.log_probability)
            meaning = likelier._replace(value=None if is_ambiguous else other.value)
        if 0 < len(tokens) <= LONGEST_VALUE:
            found[tokens] = meaning
    return found


class Lexicon:
    """Looks wordings up, exactly or by sound."""

    def __init__(self, catalogue: Catalogue, uses: Mapping[str, Mapping[str, int]]) -> None:
        meanings: dict[Tokens, dict[str, Meaning]] = defaultdict(dict)
        self.words: dict[str, Counter[str]] = {}  # by slot: the tokens of its wordings
        self.lengths: dict[str, Counter[int]] = {}  # by slot: its wordings' lengths in tokens
        for slot in catalogue.slots:
            own = _meanings(catalogue, slot, uses.get(slot, {}))
            for tokens, meaning in own.items():
                meanings[tokens][slot] = meaning
            self.words[slot] = Counter(token for tokens in own for token in tokens)
            self.lengths[slot] = Counter(map(len, own))
        words = list({token for counts in self.words.values() for token in counts})
        sounds = self._sounds = dict(zip(words, sounds_in_bulk(words), strict=True))
        self._sounds |= dict.fromkeys(UNKNOWN_WORDS, join([]))
        self._most_sounds = len(sounds) + _MOST_OTHER_SOUNDS
        self.entries = [
            Entry(tokens, join([sounds[tokens[n]] for n in spoken_order(tokens)]), by_slot)
            for tokens, by_slot in meanings.items()
        ]
        self.numbers = {entry.tokens: number for number, entry in enumerate(self.entries)}
        # A misheard value may come out as a few more words than it has.
        self.reach = min(max(map(len, self.numbers), default=0) + 2, LONGEST_VALUE + 1)
        self._index = SoundIndex([entry.sound for entry in self.entries])
        used = ((n, wording) for counts in uses.values() for wording, n in counts.items() if n > 1)
        commonest = (tuple(tokenise(wording)) for _, wording in nlargest(_ALWAYS_TRIED, used))
        self._commonest = {self.numbers[tokens] for tokens in commonest if tokens in self.numbers}

    def stretches(self, starts: range, length: int) -> list[tuple[int, int]]:
        """List the stretches of a text of this length that are short enough to be a value."""
        return [(a, b) for a in starts for b in range(a + 1, min(a + self.reach, length) + 1)]

    def sounds(self, words: Sequence[str]) -> list[Sound]:
        """Give each word's sound, with at most one call to the phonemiser."""
        missing = [word for word in words if word not in self._sounds]
        new = dict(zip(missing, sounds_in_bulk(missing), strict=True)) if missing else {}
        if len(self._sounds) < self._most_sounds:
            self._sounds |= new
        return [new.get(word) or self._sounds[word] for word in words]

    def candidates(self, texts: Sequence[Sound]) -> list[Entry]:
        """Give the entries that are worth comparing with the stretches of these texts."""
        numbers = self._commonest.union(self._index.search(texts, _SEARCHED))
        return [self.entries[number] for number in sorted(numbers)]

    def get(self, tokens: Tokens) -> Entry | None:
        """Give the entry with exactly these tokens."""
        number = self.numbers.get(tokens)
        return None if number is None else self.entries[number]
