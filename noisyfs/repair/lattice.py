"""Weighs every way of cutting a text into carrier words and slot values."""

import numpy as np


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
