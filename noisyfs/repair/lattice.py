"""Weighs every way of cutting a text into carrier words and slot values."""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from noisyfs.repair.grammar import Grammar, everyday_log_probability
from noisyfs.repair.lexicon import LONGEST_VALUE, Tokens
from noisyfs.repair.proposals import Match

# Set by hand, with the grammar's smoothing.
_OFF_TOPIC_PRIOR = -3.0  # the log odds of speech that is about something else
_FLUENCY = 0.7  # how much likelier each word of such speech is than its frequency says, as a log


class Lattice:
    """Where the assistant's phrasing puts each slot in one text, which has at least one token.

    Arrays are (start, length - 1, slot), with the slots in the grammar's order.

    Attributes:
        unlisted: The log probability that a slot holds each stretch as an unlisted value.
        emissions: The same, as any value.
        contexts: The log posterior of the slot at each stretch, less its emission.
        on_topic: The probability that the text is a request to this assistant at all.
    """

    def __init__(
        self, grammar: Grammar, tokens: Tokens, matches: Sequence[Match], novelty: np.ndarray
    ) -> None:
        self.unlisted = grammar.new_values(tokens) + np.log(novelty)
        carrier = np.full((*self.unlisted.shape[:2], 1), -np.inf)
        carrier[:, 0] = 0  # the transitions have each carrier word's probability
        emissions = np.concatenate([self.unlisted, carrier], axis=2)
        for start, end, entry in matches:
            for entity, meaning in entry.meanings.items():
                for slot in grammar.slots_of.get(entity, ()):
                    listed = math.log1p(-novelty[slot]) + meaning.log_probability
                    place = start, end - start - 1, slot
                    emissions[place] = np.logaddexp(emissions[place], listed)
        contexts, total = forward_backward(emissions, grammar.transitions(tokens))
        self.emissions, self.contexts = emissions[:, :, :-1], contexts[:, :, :-1]
        everyday = sum(everyday_log_probability(t, grammar.language) + _FLUENCY for t in tokens)
        self.on_topic = math.exp(total - np.logaddexp(total, everyday + _OFF_TOPIC_PRIOR))

    def context(self, start: int, end: int) -> np.ndarray:
        """`contexts` at one stretch, by slot."""
        return self.contexts[start, min(end - start - 1, LONGEST_VALUE)]

    @cached_property
    def in_slot(self) -> list[float]:
        """For each token, the probability that it is in some slot, if the text is on topic."""
        by_stretch = self.posteriors().sum(axis=2)
        count, longest = by_stretch.shape
        reaching = by_stretch[:, ::-1].cumsum(axis=1)[:, ::-1]  # at least so many tokens on
        tokens = np.arange(count)[:, None] + np.arange(longest)
        return np.bincount(tokens.ravel(), reaching.ravel())[:count].tolist()

    def posteriors(self) -> np.ndarray:
        """The probability that each slot lies at each stretch, if the text is on topic."""
        return np.exp(self.contexts + self.emissions)


def forward_backward(emissions: np.ndarray, transitions: np.ndarray) -> tuple[np.ndarray, float]:
    """Sum over all paths through a semi-Markov model.

    Args:
        emissions: (start, length - 1, state): the log probability of each stretch in each state.
        transitions: (tokens + 1, state, next state): chances, at each gap between tokens. The last
            state stands for the edge of the text at either end.

    Returns:
        Each stretch's log posterior less its own emission, in the shape of `emissions`; and the
        log probability of the text.
    """
    count, longest, states = emissions.shape
    edge = np.where(np.arange(states) == states - 1, 0.0, -np.inf)
    # `opened` is the probability of all that is before a state; `closed`, of all that is after.
    opened = np.empty((count + 1, states))
    arrived = np.full((count + longest + 1, states), -np.inf)
    arrived[0] = edge
    for start in range(count + 1):
        opened[start] = _step(arrived[start], transitions[start])
        if start < count:
            ahead = arrived[start + 1 : start + 1 + longest]
            np.logaddexp(ahead, opened[start] + emissions[start], out=ahead)
    closed = np.full((count + longest + 1, states), -np.inf)
    closed[count] = _step(edge, transitions[count].T)
    for start in reversed(range(1, count)):
        ahead = emissions[start] + closed[start + 1 : start + 1 + longest]
        top = ahead.max()
        closed[start] = np.log(transitions[start] @ np.exp(ahead - top).sum(axis=0)) + top
    total = float(opened[count, -1])
    ends = np.arange(count)[:, None] + np.arange(1, longest + 1)
    return opened[:count, None] + closed[ends] - total, total


def _step(log_chances: np.ndarray, transitions: np.ndarray) -> np.ndarray:
    top = log_chances.max()
    return np.log(np.exp(log_chances - top) @ transitions) + top
