"""Finds the catalogue's values in a text by their sound, choosing spans and values together.

This is a noisy-channel model. A request is a sequence of carrier words and slots, each slot holds a
known or a new value, and the recogniser may have misheard a known one. A stretch is resolved only
when one value has most of the probability, over all the ways of explaining the text.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from noisyfs.corpus.catalogue import Catalogue, Value, entity_of
from noisyfs.language.profile import current_language
from noisyfs.repair.grammar import Grammar, everyday_log_probability
from noisyfs.repair.lattice import forward_backward
from noisyfs.repair.lexicon import Lexicon, Meaning, Tokens
from noisyfs.repair.matching import Match, find_matches
from noisyfs.repair.usage import Usage

_REMEMBERED_TEXTS = 256  # a model asks about each text several times
# The least probability of a value that is resolved. It rises with the slot's chance of a new value.
_SURE_IF_CLOSED, _SURE_IF_OPEN, _OPEN_NOVELTY = 0.6, 0.9, 0.12
_OFF_TOPIC_PRIOR = -3.0  # the log odds of speech that is about something else
_FLUENCY = 0.7  # how much likelier each word of such speech is than its frequency says, as a log
_TIE_EDITS = 0.05  # two values whose distances differ by no more are as near as each other
_LEAST_RIVAL = 0.01  # of the best value's probability, for a tie to count
_VARIATIONS = 0.2  # the share of new values that are a known one with some words changed


class Candidate(NamedTuple):
    """A match as the value of one slot."""

    match: Match
    slot: int  # its place in the grammar's slots
    meaning: Meaning
    log_likelihood: float  # that the slot holds this value, and that it is heard so


class Choice(NamedTuple):
    """A candidate that was accepted."""

    candidate: Candidate
    probability: float


class Resolver:
    """Holds what is worked out once for an assistant: its lexicon and its grammar."""

    def __init__(self, catalogue: Catalogue, usage: Usage) -> None:
        self.catalogue = catalogue
        self.lexicon = Lexicon(catalogue, usage.uses, current_language())
        self.grammar = Grammar(usage.templates, usage.novelty, self.lexicon)
        self._slots_of = defaultdict(list)
        for number, entity in enumerate(self.grammar.entities):
            self._slots_of[entity].append(number)
        self.analyse = lru_cache(_REMEMBERED_TEXTS)(self._analyse)

    def _analyse(
        self, tokens: Tokens, alternatives: tuple[Tokens, ...], strength: float
    ) -> "Analysis":
        """Weigh the values that a text may hold. It must have at least one token."""
        known = np.log1p(-self.grammar.novelty).tolist()
        candidates = [
            Candidate(match, slot, meaning, known[slot] + meaning.log_probability - match.cost)
            for match in find_matches(self.lexicon, tokens, alternatives, strength)
            for entity, meaning in match.entry.meanings.items()
            for slot in self._slots_of[entity]
        ]
        return Analysis(self.grammar, tokens, candidates)


class Analysis:
    """What the resolver makes of one text.

    Attributes:
        on_topic: The probability that the text is a request to this assistant at all.
    """

    def __init__(self, grammar: Grammar, tokens: Tokens, candidates: list[Candidate]) -> None:
        self._grammar, self._candidates = grammar, candidates
        self._new = grammar.new_values(tokens)
        carrier = np.full((*self._new.shape[:2], 1), -np.inf)
        carrier[:, 0] = 0  # the transitions have each carrier word's probability
        emissions = np.concatenate([self._new, carrier], axis=2)
        places = [(c.match.start, c.match.end - c.match.start - 1, c.slot) for c in candidates]
        where = tuple(np.array(places, int).reshape(-1, 3).T)
        likelihoods = np.array([candidate.log_likelihood for candidate in candidates])
        variations = np.array([c.meaning.log_probability + c.match.variation for c in candidates])
        variations += np.log(_VARIATIONS * grammar.novelty)[where[2]]
        np.logaddexp.at(emissions, where, np.logaddexp(likelihoods, variations))
        contexts, total = forward_backward(emissions, grammar.transitions(tokens))
        everyday = sum(map(everyday_log_probability, tokens)) + _FLUENCY * len(tokens)
        self.on_topic = math.exp(total - np.logaddexp(total, everyday + _OFF_TOPIC_PRIOR))
        self._emissions, self._contexts = emissions[:, :, :-1], contexts[:, :, :-1]
        self._posteriors = (self.on_topic * np.exp(contexts[where] + likelihoods)).tolist()

    def choices(self) -> list[Choice]:
        """Give the values that the text holds, by the assistant's phrasing alone, in order."""
        weighed = list(map(Choice, self._candidates, self._posteriors))
        weighed = sorted((c for c in weighed if c.probability > 1e-3), key=lambda c: -c.probability)
        chosen: list[Choice] = []
        for candidate, _ in weighed:
            if any(_overlap(candidate.match, other.candidate.match) for other in chosen):
                continue
            if choice := self._accepted(candidate, weighed):
                chosen.append(choice)
        return sorted(chosen, key=lambda choice: choice.candidate.match.start)

    def evidence(self, slots: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """Give a tagger two kinds of evidence that each stretch is each of these slots.

        Both are (start, length - 1, slot), for stretches of up to `LONGEST_VALUE + 1` tokens.

        Returns:
            How much likelier the catalogue makes those words in that slot, as a logarithm; and the
            probability that the slot is just there, by the assistant's phrasing.
        """
        columns = list(map(self._grammar.number, slots))
        emissions, new = self._emissions[:, :, columns], self._new[:, :, columns]
        ratios = np.subtract(emissions, new, out=np.zeros_like(new), where=np.isfinite(new))
        posteriors = self.on_topic * np.exp(self._contexts[:, :, columns] + emissions)
        return ratios + np.log(self._grammar.novelty[columns]), posteriors

    def resolve(self, start: int, end: int, slot: str) -> Value | None:
        """Give the value of a stretch that a tagger has found to be this slot, if one is sure."""
        if not (own := list(self._at(start, end, entity_of(slot)))):
            return None
        best = max(own, key=lambda candidate: candidate.log_likelihood)
        total = self._emissions[start, end - start - 1, best.slot]
        weighed = [
            Choice(candidate, self.on_topic * math.exp(candidate.log_likelihood - total))
            for candidate in own
            if candidate.slot == best.slot
        ]
        is_sure = not best.match.cost or self._accepted(best, weighed)
        return best.meaning.value if is_sure else None

    def _at(self, start: int, end: int, entity: str) -> Iterator[Candidate]:
        entities = self._grammar.entities
        here = (each for each in self._candidates if each.match[:2] == (start, end))
        return (each for each in here if entities[each.slot] == entity)

    def _accepted(self, candidate: Candidate, weighed: Sequence[Choice]) -> Choice | None:
        """Accept a value that is sure, counting its other spans and slots, and is not tied."""
        match, probability, rival = candidate.match, 0.0, 0.0
        for other, share in weighed:
            if _overlap(match, other.match) and _agree(candidate, other):
                probability += share
            elif other.match[:2] == match[:2] and other.match.edits <= match.edits + _TIE_EDITS:
                rival = max(rival, share)
        needed = _SURE_IF_CLOSED
        if match.cost:
            openness = min(self._grammar.novelty[candidate.slot] / _OPEN_NOVELTY, 1)
            needed += (_SURE_IF_OPEN - _SURE_IF_CLOSED) * openness
        is_tied = match.cost and rival > _LEAST_RIVAL * probability
        return None if is_tied or probability < needed else Choice(candidate, min(probability, 1))


def _overlap(first: Match, second: Match) -> bool:
    return first.start < second.end and second.start < first.end


def _agree(first: Candidate, second: Candidate) -> bool:
    """Whether two candidates are one value, or are spelt alike but for their spaces."""
    is_same_value = first.meaning.value == second.meaning.value is not None
    return is_same_value or first.match.entry.sound.letters == second.match.entry.sound.letters
