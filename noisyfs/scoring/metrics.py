"""Metrics: each is a ratio within an episode, averaged over episodes."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from noisyfs.scoring.outcomes import Counts
from noisyfs.scoring.summary import MetricName


class Ratio(NamedTuple):
    """A metric's title, and the `Counts` that add up to its numerator and its denominator."""

    title: str
    above: list[str]
    below: list[str]


_ALL_SPANS = ["gold_spans", "predicted_spans"]
METRICS: dict[MetricName, Ratio] = {
    "intent_accuracy": Ratio("Intent accuracy", ["intent_right"], ["queries"]),
    "slot_f1": Ratio("Slot F1", ["spans_right"] * 2, _ALL_SPANS),
    "plain_slot_f1": Ratio("Plain slot F1", ["plain_spans_right"] * 2, _ALL_SPANS),
    "exact_match": Ratio("Exact match", ["exact"], ["queries"]),
    "value_recall": Ratio("Value recall", ["values_recalled"], ["scored_values"]),
    "value_survival": Ratio("Value survival", ["values_kept"], ["values"]),
}
HEADLINE: tuple[MetricName, ...] = ("intent_accuracy", "slot_f1")  # those of the paper
VALUE_METRICS: tuple[MetricName, ...] = ("value_recall", "value_survival")  # use `same_value`
PREDICTED_SLOT_METRICS = ("slot_f1", "plain_slot_f1", "exact_match", "value_recall")


def column(counts: np.ndarray, name: str) -> np.ndarray:
    """One of the `Counts`, from an array of (queries, kinds of count)."""
    return counts[:, Counts._fields.index(name)]


@dataclass(frozen=True)
class Layout:
    """The scored episodes and their queries, which all conditions share.

    Each `_of` array has an index for every query of every episode.
    """

    episode_ids: list[str]
    seeds: list[int]
    queries: list[list[int]]  # for each episode, indexes into the two lists below
    utterance_ids: list[str]
    utterance_intents: list[str]

    @cached_property
    def episode_of(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.queries)), list(map(len, self.queries)))

    @cached_property
    def utterance_of(self) -> np.ndarray:
        return np.concatenate(self.queries)

    @cached_property
    def intents(self) -> np.ndarray:
        return np.unique(self.utterance_intents)

    @cached_property
    def intent_of(self) -> np.ndarray:
        return np.searchsorted(self.intents, self.utterance_intents)[self.utterance_of]


class Metric:
    """One metric, in percent, from a (queries, counts) array.

    An episode with nothing to count, such as one with no slots, is left out.
    """

    def __init__(self, name: MetricName, counts: np.ndarray, layout: Layout) -> None:
        above, below = (
            np.sum([column(counts, field) for field in fields], axis=0)
            for fields in METRICS[name][1:]
        )
        self.layout, self._above, self._below = layout, 100.0 * above, below
        self._totals = np.bincount(layout.episode_of, below)
        self.is_counted = self._totals > 0
        self.by_episode = np.bincount(layout.episode_of, self._above) / np.maximum(self._totals, 1)

    def __bool__(self) -> bool:
        return bool(self.is_counted.any())

    @property
    def mean(self) -> float:
        return float(self.by_episode[self.is_counted].mean())

    @property
    def std_over_seeds(self) -> float | None:
        seeds = np.array(self.layout.seeds)[self.is_counted]
        scores = self.by_episode[self.is_counted]
        means = [scores[seeds == seed].mean() for seed in np.unique(seeds)]
        return float(np.std(means, ddof=1)) if len(means) > 1 else None

    def by_intent(self) -> list[float | None]:
        """For each of the layout's intents, over its queries in all episodes at once."""
        intent, size = self.layout.intent_of, len(self.layout.intents)
        above, below = (np.bincount(intent, part, size) for part in (self._above, self._below))
        return [float(a / b) if b else None for a, b in zip(above, below, strict=True)]

    @property
    def influence(self) -> np.ndarray:
        """Give each query's influence on the mean, to first order, for the bootstrap."""
        episode = self.layout.episode_of
        score, sizes = self.by_episode[episode], np.bincount(episode)[episode]
        within = (self._above - score * self._below) / np.maximum(self._totals, 1)[episode]
        shares = within + (score - self.mean) / sizes
        return shares * self.is_counted[episode] / self.is_counted.sum()
