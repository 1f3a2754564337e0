"""Paired bootstrap tests between results that were scored on the same rows."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from noisyfs.core.errors import NoisyfsError, listing
from noisyfs.scoring.bootstrap import difference
from noisyfs.scoring.metrics import METRICS, VALUE_METRICS, Metric
from noisyfs.scoring.result import Result
from noisyfs.scoring.summary import ComparedMetric, Comparison, MetricName

logger = logging.getLogger(__name__)

SIGNIFICANCE_LEVEL = 0.05
Rank = Literal["best", "worse"]


def compare(
    first: Result | str | Path, second: Result | str | Path, shared_episodes: bool = False
) -> Comparison:
    """Test whether two results differ, with a paired bootstrap.

    Args:
        first, second: Results, or their files.
        shared_episodes: Allows results on different episodes, and compares those that they share.

    Returns:
        For each condition and metric, `second` less `first`, with its interval and p value.
    """
    a, b = (r if isinstance(r, Result) else Result.load(r) for r in (first, second))
    names = [name for name in a.conditions if name in b.conditions]
    if not names:
        raise NoisyfsError(f"{a.name} and {b.name} have no condition in common")
    if differing := differing_conditions(a, b):
        cause = f", made by tokenisers {a.tokeniser} and {b.tokeniser}"
        raise NoisyfsError(
            f"{a.name} and {b.name} were scored on different rows of {listing(differing)}"
            f"{cause * (a.tokeniser != b.tokeniser)}. "
            "Evaluate both on the same benchmark and split."
        )
    if unshared := a.conditions.keys() ^ b.conditions.keys():
        logger.warning(f"Only one of the results has {listing(sorted(unshared))}.")
    if a.layout.episode_ids != b.layout.episode_ids:
        shared = set(a.layout.episode_ids) & set(b.layout.episode_ids)
        if not shared_episodes or not shared:
            raise NoisyfsError(
                f"{a.name} and {b.name} were scored on different episodes, and share "
                f"{len(shared):,}. To compare on those alone, use --shared-episodes."
            )
        a, b = a.only(shared), b.only(shared)
    if a.value_rule != b.value_rule:
        older = min(a, b, key=lambda result: result.value_rule)
        logger.warning(
            f"Value recall is not compared: {older.name} was scored under an earlier rule for "
            "when two values are the same. Evaluate it again."
        )
    # No model affects value survival.
    metrics: list[MetricName] = [name for name in METRICS if name != "value_survival"]
    conditions = {}
    for condition in names:
        pairs = _paired(a, b, condition)
        conditions[condition] = {m: _compared(*pairs[m]) if m in pairs else None for m in metrics}
    return Comparison(
        first=a.name,
        second=b.name,
        episodes=len(a.layout.episode_ids),
        simulated=[name for name in names if a.conditions[name].simulated],
        conditions=conditions,
    )


def differing_conditions(a: Result, b: Result) -> list[str]:
    """The conditions that both results have, but with other rows."""
    shared = (name for name in a.conditions if name in b.conditions)
    return [name for name in shared if a.conditions[name].sha256 != b.conditions[name].sha256]


def _paired(a: Result, b: Result, condition: str) -> dict[MetricName, tuple[Metric, Metric]]:
    """The metrics that both results have, and that mean the same in both."""
    first, second = a.metrics(condition), b.metrics(condition)
    unlike = VALUE_METRICS if a.value_rule != b.value_rule else ()
    return {m: (first[m], second[m]) for m in first if m in second and m not in unlike}


def _compared(one: Metric, other: Metric) -> ComparedMetric:
    share = (100 - other.mean) / (100 - one.mean) if one.mean < 100 else None
    return {"first": one.mean, "second": other.mean, **difference(one, other), "error_share": share}


def ranks(results: Sequence[Result], condition: str, name: MetricName) -> dict[str, Rank]:
    """By name, which of several results are best, and which are significantly worse than that.

    They are compared on the episodes that all of them have, and none is ranked if there are none.
    """
    scored = [r for r in results if condition in r.conditions and name in r.metrics(condition)]
    if len(scored) < 2:
        return {}
    shared = set.intersection(*(set(result.layout.episode_ids) for result in scored))
    metrics = {r.name: r.only(shared).metric(condition, name) for r in scored if shared}
    if not (metrics := {model: metric for model, metric in metrics.items() if metric}):
        return {}
    best = max(metrics.values(), key=lambda metric: metric.mean)
    ranked: dict[str, Rank] = {}
    for model, metric in metrics.items():
        if metric.mean == best.mean:
            ranked[model] = "best"
        elif difference(best, metric)["p_value"] < SIGNIFICANCE_LEVEL:
            ranked[model] = "worse"
    return ranked
