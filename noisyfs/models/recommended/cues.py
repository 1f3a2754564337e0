"""Spots the words that announce a self-correction, such as "no wait" or "sorry, I mean"."""

from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from noisyfs.models.recommended.arrays import Array, gelu, like, unit, with_zero_row
from noisyfs.models.recommended.words import EmbeddedWords

# A token is part of a cue; and it comes before the old value said again, as "not" in "not Boston".
IN_CUE, NAMES_OLD = range(2)
# The log odds that a cue's words need, and a word between two of them; and the peak of a request's
# first cue, and of its later ones. Chosen by `python -m benchmarks.robustness --validation`.
_LEAST_CUE, _LEAST_GAP, _FIRST_PEAK, _LATER_PEAK = -1.0, -4.0, 2.0, 6.0
_GAIN = 10  # brings products of unit vectors to a range in which the network learns quickly


class Cue(NamedTuple):
    """The words that announce a correction, by their place in the request."""

    start: int
    end: int
    log_odds: float
    named: tuple[int, int] | None  # the earlier words that it says again, to take them back


def cue_log_odds(weights: Mapping[str, Array], words: EmbeddedWords) -> Array:
    """Give each token's log odds of `IN_CUE` and of `NAMES_OLD`: (tokens, 2).

    A small network reads the encoder's vectors, and then the tokens on either side. The vectors
    hold meaning and context, so it knows phrasings that it was not shown, and passes "no sugar".
    """

    def linear(name: str, x: Array) -> Array:
        return x @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]

    directions = unit(words.vectors - np.asarray(weights["centre"]))
    flat = directions.reshape(len(directions), weights["token.weight"].shape[1])
    own = gelu(linear("token", _GAIN * like(weights["centre"], flat)))
    padded = with_zero_row(own)
    context = linear("own", own) + linear("left", padded[words.left])
    return linear("output", gelu(context + linear("right", padded[words.right])))


def find_cues(tokens: Sequence[str], log_odds: np.ndarray) -> list[Cue]:
    """Join a request's cue words into cues, less any that opens it and so takes nothing back."""
    odds, named = log_odds[:, IN_CUE].copy(), dict[int, tuple[int, int]]()
    for marker in np.flatnonzero(log_odds[:, NAMES_OLD] > _LEAST_CUE).tolist():
        if marker not in named and (old := _said_again(tokens, marker)):
            end = marker + 1 + old[1] - old[0]
            odds[marker:end] = max(odds[marker], log_odds[marker, NAMES_OLD])
            named |= dict.fromkeys(range(marker, end), old)
    is_cue = odds > _LEAST_CUE
    is_cue[1:-1] |= is_cue[:-2] & is_cue[2:] & (odds[1:-1] > _LEAST_GAP)
    runs = (list(run) for flag, run in groupby(range(len(tokens)), is_cue.__getitem__) if flag)
    cues: list[Cue] = []
    for run in runs:
        old, peak = next(filter(None, map(named.get, run)), None), float(odds[run].max())
        if run[0] and peak >= (_LATER_PEAK if cues and not old else _FIRST_PEAK):
            cues.append(Cue(run[0], run[-1] + 1, peak, old))
    return cues


def _said_again(tokens: Sequence[str], marker: int) -> tuple[int, int] | None:
    """Find the longest stretch before `marker` that the words after it repeat."""
    following = tokens[marker + 1 :]
    for length in range(min(len(following), marker), 0, -1):
        for start in range(marker - length + 1):
            if tokens[start : start + length] == following[:length]:
                return start, start + length
    return None
