"""Shares and paired changes, in percent, with 95% intervals.

The clips of one utterance succeed or fail together far more often than chance would have it, so
every figure here takes a group for each case, and counts the group as the unit of evidence.
"""

import math
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence

import numpy as np
from typing_extensions import TypedDict

_Z = 1.96


class Share(TypedDict):
    """How many cases succeed."""

    mean: float
    interval: list[float]
    cases: int


class PairedChange(TypedDict):
    """How the same cases fare after a change, in points."""

    mean: float
    interval: list[float]
    broken: int
    fixed: int
    p_drop: float  # the chance of so large a drop, were each group as likely to gain as to lose
    p_gain: float


def share(outcomes: Sequence[bool], groups: Sequence[Hashable]) -> Share:
    """Wilson's interval, on the number of independent cases that the groups are worth."""
    sizes, cases = Counter(groups), len(outcomes)
    successes = Counter(group for group, outcome in zip(groups, outcomes, strict=True) if outcome)
    mean = sum(outcomes) / cases
    variance = _variance([successes[group] - mean * size for group, size in sizes.items()], cases)
    # With no failure, or no success, nothing shows how alike a group's cases are.
    worth = min(mean * (1 - mean) / variance, cases) if variance > 1e-12 else len(sizes)
    low, high = wilson(mean, worth)
    return Share(mean=_percent(mean), interval=[_percent(low), _percent(high)], cases=cases)


def wilson(rate: float, cases: float) -> tuple[float, float]:
    """Wilson's 95% score interval of a rate from 0 to 1."""
    centre = rate * cases + _Z**2 / 2
    spread = _Z * math.sqrt(cases * rate * (1 - rate) + _Z**2 / 4)
    return max(centre - spread, 0) / (cases + _Z**2), min((centre + spread) / (cases + _Z**2), 1)


def change(
    before: Sequence[bool], after: Sequence[bool], groups: Sequence[Hashable]
) -> PairedChange:
    """Compare the outcomes of the same cases, in the same order."""
    steps = [int(new) - int(old) for old, new in zip(before, after, strict=True)]
    sizes, cases, gains = Counter(groups), len(steps), Counter[Hashable]()
    for group, step in zip(groups, steps, strict=True):
        gains[group] += step
    mean = sum(steps) / cases
    residuals = [gains[group] - mean * size for group, size in sizes.items()]
    # Half a group that gains and half that loses (Agresti and Min 2005): few changes prove little.
    spread = _Z * math.sqrt(_variance(residuals, cases) + 1 / (len(sizes) + 2) ** 2)
    chances, gained = _sign_flips(gains.values()), sum(gain for gain in gains.values() if gain > 0)
    return PairedChange(
        mean=_percent(mean),
        interval=[_percent(max(mean - spread, -1)), _percent(min(mean + spread, 1))],
        broken=steps.count(-1),
        fixed=steps.count(1),
        p_drop=float(f"{chances[: gained + 1].sum():.3g}"),
        p_gain=float(f"{chances[gained:].sum():.3g}"),
    )


def _variance(residuals: Sequence[float], cases: int) -> float:
    """The variance of a mean over cases, from each group's summed residual."""
    count = len(residuals)
    return sum(residual**2 for residual in residuals) * count / max(count - 1, 1) / cases**2


def _sign_flips(gains: Iterable[int]) -> np.ndarray:
    """The exact chance of each sum of the positive gains, when a coin gives each gain its sign."""
    chances = np.ones(1)
    for size in map(abs, filter(None, gains)):
        padding = np.zeros(size)
        chances = (np.append(chances, padding) + np.append(padding, chances)) / 2
    return chances


def _percent(rate: float) -> float:
    return round(100 * rate, 2)
