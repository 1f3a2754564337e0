"""Scores the beginning of a request under the grammar, so that a decoder can ask at each token."""

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Mapping
from functools import lru_cache
from heapq import nlargest
from itertools import accumulate

from noisyfs.repair.grammar import EDGE, Grammar, Symbol, everyday_log_probability

# Set by hand. They shape only what is proposed, and the check decides.
_MOST_RARITY = 7.0  # being rare in general costs a word only so much, as a log
_USUAL_COST = 1.0  # given back for each word, so that a short text is not favoured
_KEPT_PARSES = 4

# The last word or slot; and the words so far of a listed value that is not finished, or "".
Parse = tuple[Symbol, str]


class _Table:
    """Weighted strings, which gives the total weight of those with some beginning."""

    def __init__(self, weights: Mapping[str, float]) -> None:
        self.weights, self._keys = weights, sorted(weights)
        self._sums = [0.0, *accumulate(weights[key] for key in self._keys)]

    def starting(self, prefix: str) -> float:
        first = bisect_left(self._keys, prefix)
        return self._sums[bisect_left(self._keys, prefix + "\U0010ffff", first)] - self._sums[first]

    def going_on(self, words: str) -> float:
        """The weight of those that have more after these words."""
        return max(self.starting(words) - self.weights.get(words, 0.0), 0.0)


class Expectation:
    """The forward algorithm over a grammar, given the probability of each slot's wordings."""

    def __init__(self, grammar: Grammar, wordings: Mapping[str, Mapping[str, float]]) -> None:
        self._grammar = grammar
        tables = {}
        for entity in set(grammar.entities):
            weights: dict[str, float] = defaultdict(float)
            for wording, probability in wordings.get(entity, {}).items():
                weights["".join(f"{word} " for word in self._words(wording))] += probability
            tables[entity] = _Table(weights)
        self._values = [tables[entity] for entity in grammar.entities]
        self._begins = lru_cache(5_000)(self._beginning)
        self._opened = lru_cache(5_000)(self._slots_opened)
        self._carrier_words = sorted(grammar.carrier_words)
        self._slots_after = lru_cache(2_000)(lambda before: grammar.slots_after(before).tolist())
        self._read = lru_cache(2_000)(self._forward)

    def _words(self, text: str) -> tuple[str, ...]:
        language = self._grammar.language
        return tuple(language.spell_out(language.tokenise(text)))

    def score(self, text: str, is_finished: bool) -> float:
        """What a text or its beginning earns: about 0 for each word of a usual request."""
        words = self._words(text)
        score, parses = self._read(words)
        if is_finished:
            closed = ((last, share) for (last, said), share in parses.items() if not said)
            ending = sum(share * self._grammar.chance(last, EDGE) for last, share in closed)
            return score + math.log(ending + 1e-3)
        if not words or not text[-1].isalpha():
            return score
        before, parses = self._read(words[:-1])
        known = sum(share * self._begins(parse, words[-1]) for parse, share in parses.items())
        return max(score, before + math.log(known + 1e-30) + _USUAL_COST)

    def _slots_opened(self, letters: str) -> list[int]:
        return [slot for slot, values in enumerate(self._values) if values.starting(letters)]

    def _beginning(self, parse: Parse, letters: str) -> float:
        """The chance that the next word is one of the assistant's that begins so."""
        last, said = parse
        if said:
            values = self._values[int(last)]
            return values.starting(said + letters) / values.going_on(said)
        first = bisect_left(self._carrier_words, letters)
        words = self._carrier_words[
            first : bisect_left(self._carrier_words, f"{letters}\U0010ffff")
        ]
        slots = zip(self._slots_after(last), self._values, strict=True)
        in_slots = sum(chance * values.starting(letters) for chance, values in slots)
        return in_slots + sum(self._grammar.chance(last, word) for word in words)

    def _forward(self, words: tuple[str, ...]) -> tuple[float, dict[Parse, float]]:
        """The score of some whole words, and the share of each of their likeliest parses."""
        if not words:
            return 0.0, {(EDGE, ""): 1.0}
        (score, before), word, grammar = self._read(words[:-1]), words[-1], self._grammar
        everyday = everyday_log_probability(word, grammar.language)
        novelty, unlisted = (
            grammar.novelty.tolist(),
            (grammar.novelty * math.exp(everyday)).tolist(),
        )
        parses: dict[Parse, float] = defaultdict(float)

        def add_listed(slot: int, said: str, share: float) -> None:
            parses[slot, ""] += share * self._values[slot].weights.get(said, 0.0)
            parses[slot, said] += share * self._values[slot].going_on(said)

        for (last, said), share in before.items():
            if said:
                slot = int(last)
                add_listed(slot, f"{said}{word} ", share / self._values[slot].going_on(said))
                parses[slot, ""] += share * unlisted[slot]
                continue
            parses[word, ""] += share * grammar.chance(last, word)
            chances = self._slots_after(last)
            for slot in self._opened(f"{word} "):
                add_listed(slot, f"{word} ", share * chances[slot] * (1 - novelty[slot]))
            for slot, chance in enumerate(chances):
                parses[slot, ""] += share * chance * unlisted[slot]
        total = sum(parses.values())
        kept = nlargest(_KEPT_PARSES, parses, parses.__getitem__)
        earned = min(math.log(total) + max(-everyday - _MOST_RARITY, 0), 0) + _USUAL_COST
        return score + earned, {p: parses[p] / total for p in kept if parses[p] > 1e-6 * total}
