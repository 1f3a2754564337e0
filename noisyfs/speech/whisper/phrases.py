"""How much likelier a text is as a request to one assistant than as speech in general.

The assistant's side is a word trigram model of its templates, in which a slot is one symbol that
stands for any of its wordings. The general side is word frequency. Both also score a text that
stops in the middle of a word, so a decoder can ask after every token, however it spells or splits.
"""

import math
import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Mapping
from functools import lru_cache
from heapq import nlargest
from itertools import accumulate, islice
from typing import NamedTuple

from noisyfs.corpus.catalogue import entity_of
from noisyfs.language.numerals import spell
from noisyfs.language.profile import cached_by_language, is_english
from noisyfs.language.vocabulary import frequencies
from noisyfs.language.wer import normalise
from noisyfs.repair.file import Repair

_START, _END, _UNKNOWN = "<s>", "</s>", "<unk>"
_WORD = re.compile(r"\d+|[^\W\d_]+(?:'[^\W\d_]*)?")
_COMMON_WORDS = 30_000
_RARE_SHARE, _PER_LETTER = 0.03, 0.1  # how everyday speech spells a word outside those
_UNKNOWN_SHARE = 0.5  # of what the templates leave to words that they never saw in this place
_LEAST_SURPRISE = 0.05  # what they leave to those at least, however often they repeat
_NEW_VALUE_GOES_ON = 0.5
_GENERAL_ENDING, _LEAST_ENDING = 0.1, 0.002  # the chance that a text ends after a word
_MOST_RARITY, _USUAL_COST = 7.0, 1.0
_NUMBERED_WORDINGS, _OTHER_NUMBERS = 200, 0.3  # the likeliest so many; a share of their weight
_KEPT_PARSES = 6

History = tuple[str, str]


@cached_by_language(50_000)
def spoken_words(text: str) -> tuple[str, ...]:
    """A text's words, in lower case with small numbers spelt out and no punctuation."""
    if not is_english():
        return tuple(normalise(text).split())
    words = _WORD.findall(text.lower().replace("’", "'"))
    return tuple(part for word in words for part in (_spelt(word) if word.isdecimal() else [word]))


@lru_cache(maxsize=10_000)
def _spelt(digits: str) -> list[str]:
    return spell(int(digits)).split() if len(digits) < 4 else [digits]


def _with_other_numbers(wordings: Mapping[str, float]) -> dict[str, float]:
    """Where `twelve ounce` is known, expect `fourteen ounce` too, or it is misheard as that."""
    numbers = [" ".join(spoken_words(str(number))) for number in range(1, 101)]
    pattern = re.compile(rf"\b(?:{'|'.join(reversed(numbers))})\b")
    frames: dict[tuple[str, str], float] = defaultdict(float)
    for wording in islice(wordings, _NUMBERED_WORDINGS):
        if match := pattern.search(wording):
            frames[wording[: match.start()], wording[match.end() :]] += wordings[wording]
    others = {
        before + number + after: _OTHER_NUMBERS * weight / len(numbers)
        for (before, after), weight in frames.items()
        for number in numbers
    }
    return others | dict(wordings)


class _Table:
    """Weighted strings, which gives the total weight of those with some beginning."""

    def __init__(self, weights: Mapping[str, float]) -> None:
        self.weights, self._keys = weights, sorted(weights)
        self._sums = [0.0, *accumulate(weights[key] for key in self._keys)]

    def starting(self, prefix: str) -> float:
        first = bisect_left(self._keys, prefix)
        return self._sums[bisect_left(self._keys, prefix + "\U0010ffff", first)] - self._sums[first]


@cached_by_language(8)
def _common_words() -> _Table:
    from wordfreq import get_frequency_dict

    shares = get_frequency_dict("en", "small") if is_english() else frequencies()
    return _Table({f"{w} ": shares[w] for w in nlargest(_COMMON_WORDS, shares, shares.__getitem__)})


@cached_by_language(50_000)
def _general(prefix: str) -> float:
    """The probability that an everyday word starts so. A whole word ends in a space."""
    return _common_words().starting(prefix) + _RARE_SHARE * _PER_LETTER ** min(len(prefix), 12)


class _Parse(NamedTuple):
    """One way to read the words so far."""

    history: History  # the last two words or slots
    value: str | None = None  # the words of the slot that is still open; "" for a new value


class _Reading(NamedTuple):
    """The scores of some whole words, and the share of each of their likeliest parses."""

    log_ratio: float
    fit: float
    parses: dict[_Parse, float]


class _Followers(NamedTuple):
    """What comes after a history, in the templates."""

    symbols: dict[str, float]
    words: _Table
    slots: dict[str, float]
    rest: float  # the probability left to a shorter history


class PhraseModel:
    """Scores texts and their beginnings for one assistant."""

    def __init__(self, repair: Repair) -> None:
        counts: dict[tuple[str, ...], Counter[str]] = defaultdict(Counter)
        self._values: dict[str, _Table] = {}
        self._novelty: dict[str, float] = {}
        for pieces, count in repair.phrases():
            symbols = [_START, _START]
            for text, gap in pieces:
                symbols += [self._add_slot(repair, gap.label)] if gap else spoken_words(text)
            following = [*symbols[2:], _END]
            for first, second, third in zip(symbols, symbols[1:], following, strict=False):
                counts[first, second][third] += count
        # As in Kneser-Ney smoothing, a shorter history counts contexts and not occurrences.
        for length in (2, 1):
            for history in [history for history in counts if len(history) == length]:
                counts[history[1:]].update(counts[history].keys())
        for slot in repair.catalogue.slots:
            counts[()][self._add_slot(repair, slot)] += 1
        counts[()][_END] += 1
        self._followers = {history: self._estimate(history, c) for history, c in counts.items()}
        openings = defaultdict(float, self._followers[()].words.weights)
        self._slots_opened: dict[str, list[str]] = defaultdict(list)
        for slot, share in self._followers[()].slots.items():
            for value, weight in self._values[slot].weights.items():
                first = value[: value.index(" ") + 1]
                openings[first] += share * weight
                if slot not in self._slots_opened[first]:
                    self._slots_opened[first].append(slot)
        self._openings = _Table(openings)
        self._parses = lru_cache(maxsize=5_000)(self._parse)
        self._sources = lru_cache(maxsize=5_000)(self._next_word_sources)

    def _add_slot(self, repair: Repair, label: str) -> str:
        slot = entity_of(label)
        if (symbol := f"{{{slot}}}") not in self._values:
            novelty = self._novelty[symbol] = repair.novelty.get(slot, 0.5)
            weights: dict[str, float] = defaultdict(float)
            for wording, probability in repair.wordings(slot).items():
                if words := spoken_words(wording):
                    weights[" ".join(words) + " "] += probability * (1 - novelty)
            self._values[symbol] = _Table(_with_other_numbers(weights))
        return symbol

    def _estimate(self, history: tuple[str, ...], counts: Counter[str]) -> _Followers:
        """Witten-Bell smoothing: the more kinds of follower, the more is left to new ones."""
        total = counts.total()
        rest = (
            max(len(counts) / (total + len(counts)), _LEAST_SURPRISE) if history else _UNKNOWN_SHARE
        )
        symbols = {symbol: (1 - rest) * count / total for symbol, count in counts.items()}
        words = {f"{s} ": p for s, p in symbols.items() if s[0] not in "<{"}
        slots = {symbol: p for symbol, p in symbols.items() if symbol in self._values}
        return _Followers(symbols, _Table(words), slots, rest)

    def _levels(self, history: History) -> tuple[list[tuple[float, _Followers]], float]:
        """The weighted followers of a history and of its last symbol, and the weight left."""
        levels, weight = [], 1.0
        for followers in map(self._followers.get, (history, history[1:])):
            if followers:
                levels.append((weight, followers))
                weight *= followers.rest
        return levels, weight

    def _probability(self, symbol: str, history: History) -> float:
        levels, rest = self._levels(history)
        levels.append((rest, self._followers[()]))
        return sum(weight * followers.symbols.get(symbol, 0.0) for weight, followers in levels)

    def _parse(self, words: tuple[str, ...]) -> _Reading:
        """Extend the reading of all but the last word: the forward algorithm."""
        if not words:
            return _Reading(0.0, 0.0, {_Parse((_START, _START)): 1.0})
        ratio, fit, before = self._parses(words[:-1])
        word, general = f"{words[-1]} ", _general(f"{words[-1]} ")
        parses: dict[_Parse, float] = defaultdict(float)

        def add_known(history: History, said: str, weight: float) -> None:
            values = self._values[history[1]]
            whole = values.weights.get(said, 0.0)
            parses[_Parse(history)] += weight * whole
            parses[_Parse(history, said)] += weight * max(values.starting(said) - whole, 0.0)

        def add_new(history: History, weight: float) -> None:
            parses[_Parse(history)] += weight * general * (1 - _NEW_VALUE_GOES_ON)
            parses[_Parse(history, "")] += weight * general * _NEW_VALUE_GOES_ON

        for (history, value), share in before.items():
            if value:
                add_known(history, value + word, share / self._unfinished(history[1], value))
            elif value is not None:
                add_new(history, share)
            else:
                levels, rest = self._levels(history)
                last = history[1]
                parses[_Parse((last, words[-1]))] += share * self._probability(words[-1], history)
                parses[_Parse((last, _UNKNOWN))] += share * rest * _UNKNOWN_SHARE * general
                for slot in self._slots_opened.get(word, ()):
                    add_known((last, slot), word, share * self._probability(slot, history))
                for weight, followers in levels:
                    for slot, probability in followers.slots.items():
                        add_new((last, slot), share * weight * probability * self._novelty[slot])
        total = sum(parses.values()) or 1e-30
        kept = nlargest(_KEPT_PARSES, parses, parses.__getitem__)
        shares = {parse: parses[parse] / total for parse in kept if parses[parse] > 1e-6 * total}
        ratio, fit = ratio + math.log(total / general), fit + _word_fit(total, general)
        return _Reading(ratio, fit, shares or {_Parse((_UNKNOWN, _UNKNOWN)): 1.0})

    def _unfinished(self, slot: str, said: str) -> float:
        values = self._values[slot]
        return max(values.starting(said) - values.weights.get(said, 0.0), 1e-12)

    def _next_word_sources(
        self, words: tuple[str, ...]
    ) -> tuple[list[tuple[_Table, str, float]], float]:
        """The tables that the next word may come from, and the chance that it is any word."""
        weights: dict[tuple[_Table, str], float] = defaultdict(float)
        unknown = 0.0
        for (history, value), share in self._parses(words).parses.items():
            if value:
                weights[self._values[history[1]], value] += share / self._unfinished(
                    history[1], value
                )
            elif value is not None:
                unknown += share
            else:
                levels, rest = self._levels(history)
                weights[self._openings, ""] += share * rest
                unknown += share * rest * _UNKNOWN_SHARE
                for weight, followers in levels:
                    weights[followers.words, ""] += share * weight
                    for slot, probability in followers.slots.items():
                        weights[self._values[slot], ""] += share * weight * probability
                        unknown += share * weight * probability * self._novelty[slot]
        return [(*source, weight) for source, weight in weights.items() if weight > 1e-4], unknown

    def _ending(self, words: tuple[str, ...]) -> float:
        """The log-probability that a request ends after these words."""
        closed = (pair for pair in self._parses(words).parses.items() if pair[0].value is None)
        chance = sum(share * self._probability(_END, parse.history) for parse, share in closed)
        return math.log(min(chance + _LEAST_ENDING, 1))

    def log_ratio(self, text: str) -> float:
        """How much likelier a whole text is as a request than in general, as a natural log."""
        words = spoken_words(text)
        return self._parses(words).log_ratio + self._ending(words) - math.log(_GENERAL_ENDING)

    def fit(self, text: str, is_finished: bool) -> float:
        """What a text or its beginning earns in a search: about 0 for each word of a usual request.

        With the ratio itself, a decoder would gain by inventing words, and would loop.
        """
        words = spoken_words(text)
        if is_finished:
            return self._parses(words).fit + self._ending(words)
        if not words or not (text[-1].isalpha() or text[-1] == "'"):
            return self._parses(words).fit
        (sources, unknown), general = self._sources(words[:-1]), _general(words[-1])
        known = sum(weight * table.starting(said + words[-1]) for table, said, weight in sources)
        return self._parses(words[:-1]).fit + _word_fit(known + unknown * general, general)


def _word_fit(probability: float, general: float) -> float:
    """A word's log-probability above the usual. Being rare in general costs it only so much."""
    ratio, rarity = math.log(probability / general + 1e-9), min(-math.log(general), _MOST_RARITY)
    return min(ratio - rarity, 0) + _USUAL_COST
