"""A bootstrap over both episodes and distinct utterances, since episodes reuse utterances."""

from functools import lru_cache

import numpy as np

from noisyfs.scoring.metrics import Layout, Metric
from noisyfs.scoring.summary import Difference, MetricEstimate

RESAMPLES = 2_000
_MOST_GROUPS = 5_000  # more utterances than this are resampled in fixed groups, to bound memory


@lru_cache(maxsize=8)
def _resamples(size: int) -> np.ndarray:
    """Resample `size` units, and give each one's count less 1: (resamples, size)."""
    random = np.random.RandomState(size)
    rows = [np.bincount(random.randint(size, size=size), minlength=size) for _ in range(RESAMPLES)]
    return np.array(rows, np.float32) - 1


def deviations(influence: np.ndarray, layout: Layout) -> np.ndarray:
    """Resampled errors of an estimate, from each query's share in it."""
    # Utterances are drawn within intents, so an intent's own level adds no error among them.
    # Among episodes it does, where they draw different intents; elsewhere it sums to nothing.
    intent = layout.intent_of
    level = np.bincount(intent, influence) / np.maximum(np.bincount(intent), 1)
    shares = influence - level[intent]
    sums = [
        np.bincount(layout.episode_of, influence),
        np.bincount(layout.utterance_of % _MOST_GROUPS, shares),
    ]
    variances = [np.square(part).sum() * len(part) / max(len(part) - 1, 1) for part in sums]
    draws = _resamples(len(sums[0])) @ sums[0].astype(np.float32)
    draws = draws + (_resamples(len(sums[1])) @ sums[1].astype(np.float32))[::-1]
    # Both resamplings hold each query's own noise: take one copy out (Cameron et al. 2011).
    variance = max(sum(variances) - np.square(shares).sum(), *variances)
    return (draws - draws.mean()) * np.sqrt(variance / max(draws.var(), 1e-24))


def interval(estimate: float, errors: np.ndarray) -> list[float]:
    """The 95% bootstrap interval of an estimate, from its resampled errors."""
    return [estimate + float(error) for error in np.quantile(errors, [0.025, 0.975])]


def describe(metric: Metric) -> MetricEstimate:
    """A metric's mean, with its spread over seeds and its 95% interval."""
    bounds = interval(metric.mean, deviations(metric.influence, metric.layout))
    bounds = [min(max(bound, 0.0), 100.0) for bound in bounds]
    return {"mean": metric.mean, "std": metric.std_over_seeds, "interval": bounds}


def difference(first: Metric, second: Metric) -> Difference:
    """`second` less `first`, paired; with the paper's absolute difference (its footnote 6)."""
    signed = second.mean - first.mean
    errors = deviations(second.influence - first.influence, first.layout)
    absolute = np.abs(second.by_episode - first.by_episode)[first.is_counted | second.is_counted]
    spread = _resamples(len(absolute)) @ absolute.astype(np.float32) / len(absolute)
    return {
        "signed": signed,
        "interval": interval(signed, errors),
        "p_value": float((np.sum(np.abs(errors) >= abs(signed) - 1e-9) + 1) / (RESAMPLES + 1)),
        "absolute_mean": float(absolute.mean()),
        "absolute_std": float(absolute.std()),
        "absolute_interval": interval(float(absolute.mean()), spread),
    }
