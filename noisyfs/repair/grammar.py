"""The one model of an assistant's phrasing: a bigram model over carrier words and slots."""

import math
from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import pairwise

import numpy as np

from noisyfs.core.groups import grouped
from noisyfs.corpus.catalogue import entity_of
from noisyfs.language import Language
from noisyfs.language.sounds import UNKNOWN_WORDS
from noisyfs.repair.lexicon import LONGEST_VALUE, Lexicon
from noisyfs.repair.usage import Usage, template_pieces

Symbol = str | int  # a carrier word, or a slot's number; "" is the edge of a request
EDGE = ""
_NONE: Counter[Symbol] = Counter()
# Smoothing, set by hand. The learned decision takes this model's scores as two of its features.
_LEAST_ZIPF = 1.5  # for a word that no list holds; each letter past the fifth makes it rarer still
_SHORT_WORD, _ZIPF_PER_LETTER, _LONG_WORD = 5, 0.35, 20
_NUMBER_ZIPF, _UNKNOWN_ZIPF = 4.5, 6.5  # for digits, and for a recogniser's `<unk>`
_LEAST_BACKOFF = 0.05  # examples are tidier than what people say
_EVERYDAY_SHARE = 0.4  # of a carrier word's probability that comes from everyday speech
_OWN_WORDS_SHARE = 0.3  # of a new value's words that the slot's known values have too
# Bands of rarity, by their edges as log probabilities, and the share of everyday speech in each.
_BAND_EDGES, _BAND_SHARES = (-13.8, -11.5, -9.2), np.array([0.04, 0.08, 0.18, 0.7])
_BAND_SMOOTHING = 4  # words


@lru_cache(20_000)
def everyday_log_probability(token: str, language: Language) -> float:
    """Give the log probability of a word in everyday speech."""
    if token in UNKNOWN_WORDS:
        zipf = _UNKNOWN_ZIPF
    elif any(map(str.isdigit, token)) or not any(map(str.isalpha, token)):
        zipf = max(language.zipf_frequency(token), _NUMBER_ZIPF)
    else:
        extra_letters = max(min(len(token), _LONG_WORD) - _SHORT_WORD, 0)
        zipf = language.zipf_frequency(token) or _LEAST_ZIPF - _ZIPF_PER_LETTER * extra_letters
    return (zipf - 9) * math.log(10)


class Grammar:
    """Gives the chance of each word or slot after another, and of a slot's unlisted values.

    Attributes:
        slots: The slots' labels, with their roles. Arrays by slot follow this order.
        entities: The same, without their roles.
        slots_of: By entity, its places in `slots`.
        novelty: By slot, the chance that a value is not in the catalogue.
        strange_shares: By slot, the share of its words that no dictionary has.
        carrier_words: Those that the examples have outside their slots.
    """

    def __init__(self, usage: Usage, lexicon: Lexicon) -> None:
        language = self.language = lexicon.language
        pieces = {template: template_pieces(template) for template in usage.templates}
        labels = {slot.label for parts in pieces.values() for _, slot in parts if slot}
        self.slots = sorted(labels | (set(lexicon.catalogue.slots) - set(map(entity_of, labels))))
        self.entities = list(map(entity_of, self.slots))
        self.slots_of = grouped(range(len(self.slots)), self.entities.__getitem__)
        self.novelty = np.array([usage.novelty.get(entity, 0.5) for entity in self.entities])
        numbers = {label: number for number, label in enumerate(self.slots)}
        self._counts: Counter[Symbol] = Counter([EDGE, *numbers.values()])
        followers: dict[Symbol, Counter[Symbol]] = defaultdict(Counter)
        for template, count in usage.templates.items():
            symbols: list[Symbol] = [EDGE]
            for text, slot in pieces[template]:
                symbols += [numbers[slot.label]] if slot else language.tokenise(text)
            for before, after in pairwise([*symbols, EDGE]):
                followers[before][after] += count
                self._counts[after] += count
        self._followers = dict(followers)
        self.carrier_words = {word for word in self._counts if word and isinstance(word, str)}
        self._total = self._counts.total()
        self._totals = {symbol: counts.total() for symbol, counts in followers.items()}
        self._words = [lexicon.words.get(entity, Counter()) for entity in self.entities]
        self._word_totals = np.array([max(words.total(), 1) for words in self._words])
        ratios = list(map(self._band_ratios_of, self._words))
        self._band_ratios = np.reshape(ratios, (-1, len(_BAND_SHARES)))
        self.strange_shares = [
            sum(not language.zipf_frequency(word) for word in words) / (len(words) + 1)
            for words in self._words
        ]
        lengths = [_length_shares(lexicon.lengths.get(entity, {})) for entity in self.entities]
        self._log_lengths = np.log(lengths).T.reshape(LONGEST_VALUE + 1, -1)
        slots = range(len(self.slots))
        self._slots_alone = np.array(list(map(self.alone, slots)))
        self._slot_weights = np.reshape(list(map(self._weights, slots)), (-1, 2)).T
        self._between_slots = np.reshape(list(map(self.slots_after, slots)), (len(slots),) * 2)
        self._around = lru_cache(maxsize=5_000)(self._around_word)

    def number(self, slot: str) -> int:
        """Give a slot's place in `slots`. A role that no template has counts as another one."""
        return (
            self.slots.index(slot) if slot in self.slots else self.entities.index(entity_of(slot))
        )

    def alone(self, symbol: Symbol) -> float:
        """A symbol's chance out of context. A word's comes in part from everyday speech."""
        chance = (1 - _EVERYDAY_SHARE) * self._counts[symbol] / self._total
        if isinstance(symbol, str) and symbol != EDGE:
            chance += _EVERYDAY_SHARE * math.exp(everyday_log_probability(symbol, self.language))
        return chance

    def _weights(self, before: Symbol) -> tuple[float, float]:
        """Witten and Bell's weights after a symbol, of a follower's count and of its chance."""
        if before not in self._totals:
            return 0.0, 1.0
        kinds, total = len(self._followers[before]), self._totals[before]
        backoff = max(kinds / (kinds + total), _LEAST_BACKOFF)
        return (1 - backoff) / total, backoff

    def has_seen(self, before: Symbol, after: Symbol) -> bool:
        """Whether an example has one symbol after another."""
        return after in self._followers.get(before, _NONE)

    def chance(self, before: Symbol, after: Symbol) -> float:
        """The chance of one symbol after another."""
        (per_count, backoff), followers = self._weights(before), self._followers.get(before, _NONE)
        return per_count * followers.get(after, 0) + backoff * self.alone(after)

    def slots_after(self, before: Symbol) -> np.ndarray:
        """The chance of each slot after a symbol."""
        (per_count, backoff), followers = self._weights(before), self._followers.get(before, _NONE)
        counts = np.array([followers.get(slot, 0) for slot in range(len(self.slots))])
        return per_count * counts + backoff * self._slots_alone

    def _around_word(self, word: str) -> np.ndarray:
        """(3, slots): the chance of each slot after the word, and of the word after and in each."""
        counts = [self._followers.get(slot, _NONE).get(word, 0) for slot in range(len(self.slots))]
        after = self._slot_weights[0] * counts + self._slot_weights[1] * self.alone(word)
        own = np.array([words.get(word, 0) for words in self._words]) / self._word_totals
        everyday = math.exp(everyday_log_probability(word, self.language))
        other = everyday * self._band_ratios[:, self._band(word)]
        inside = _OWN_WORDS_SHARE * own + (1 - _OWN_WORDS_SHARE) * other
        return np.array([self.slots_after(word), after, inside])

    def transitions(self, tokens: Sequence[str]) -> np.ndarray:
        """Give the chance of each state after each other, at every gap between tokens.

        The result is (tokens + 1, slots + 1, slots + 1). The last state is the word on that side
        of the gap as a carrier word, or the edge of the request.
        """
        words = [EDGE, *tokens, EDGE]
        around = np.array([self._around(word) for word in words])
        chances = np.empty((len(tokens) + 1, len(self.slots) + 1, len(self.slots) + 1))
        chances[:, :-1, :-1] = self._between_slots
        chances[:, -1, :-1], chances[:, :-1, -1] = around[:-1, 0], around[1:, 1]
        chances[:, -1, -1] = [self.chance(*pair) for pair in pairwise(words)]
        return chances

    def new_values(self, tokens: Sequence[str]) -> np.ndarray:
        """Give the log probability of each stretch among a slot's unlisted values.

        The result is (start, length - 1, slot), and minus infinity past the end of the text.
        """
        inside = np.log([self._around(token)[2] for token in tokens])
        padded = np.vstack([inside, np.full((LONGEST_VALUE + 1, len(self.slots)), -np.inf)])
        positions = np.arange(len(tokens))[:, None] + np.arange(LONGEST_VALUE + 1)
        return padded[positions].cumsum(axis=1) + self._log_lengths

    def _band(self, word: str) -> int:
        return bisect(_BAND_EDGES, everyday_log_probability(word, self.language))

    def _band_ratios_of(self, words: Mapping[str, int]) -> np.ndarray:
        """How much commoner each band of rarity is in a slot than in everyday speech."""
        counts = np.bincount(list(map(self._band, words)), list(words.values()), len(_BAND_SHARES))
        return (counts / _BAND_SHARES + _BAND_SMOOTHING) / (counts.sum() + _BAND_SMOOTHING)


def _length_shares(lengths: Mapping[int, int]) -> np.ndarray:
    """The chance of each length of a new value: like the known ones, or else short."""
    counts = np.array([lengths.get(n, 0) + 2 * 0.5**n for n in range(1, LONGEST_VALUE + 2)])
    return counts / counts.sum()
