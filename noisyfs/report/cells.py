"""Writes scores as the cells of a table."""

from dataclasses import dataclass

from noisyfs.scoring.summary import MetricEstimate

NOTHING = "–"


@dataclass(frozen=True)
class ScoreCell:
    """A mean with its interval and significance marks, which each format sets in its own way."""

    mean: str
    interval: str
    marks: str = ""
    is_best: bool = False

    def __str__(self) -> str:
        return f"{self.mean}{self.marks} {self.interval}"


Cell = str | ScoreCell


def percent(value: float | None) -> str:
    """To one decimal place, or a dash for no value."""
    return NOTHING if value is None else f"{value:.1f}"


def mean_and_std(estimate: MetricEstimate | None) -> str:
    """As in `90.9 ± 0.4`, where the spread is over seeds."""
    if not estimate:
        return NOTHING
    spread = "" if estimate["std"] is None else f" ± {estimate['std']:.1f}"
    return percent(estimate["mean"]) + spread


def absolute_difference(estimate: MetricEstimate | None) -> str:
    """The mean and spread over episodes of the absolute difference from clean, if there is one."""
    change = estimate and estimate.get("from_clean")
    return f"{change['absolute_mean']:.1f} ± {change['absolute_std']:.1f}" if change else ""


def condition_title(name: str, is_simulated: bool) -> str:
    """A condition's name, which always says so if its errors were simulated."""
    return f"{name} (simulated)" if is_simulated else name
