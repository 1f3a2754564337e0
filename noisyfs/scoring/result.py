"""A model's scores, tied to the hashes of the rows that it was scored on."""

import json
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, cast

import numpy as np

from noisyfs.core.outputs import Output
from noisyfs.core.versioned import Document, FileFormat
from noisyfs.language.equivalence import VALUE_RULE_VERSION
from noisyfs.language.tokens import TOKENISER_VERSION
from noisyfs.scoring.bootstrap import describe, difference
from noisyfs.scoring.metrics import METRICS, PREDICTED_SLOT_METRICS, Layout, Metric, column
from noisyfs.scoring.summary import (
    ConditionSummary,
    MetricEstimate,
    MetricName,
    SlotScores,
    Summary,
)

_FACTS = "sha256", "normalised_wer", "simulated", "shots", "shots_of", "wer_series", "spans_scored"


@dataclass(frozen=True)
class ConditionScores:
    """The counts that every metric of one condition is worked out from."""

    per_slot: dict[str, SlotScores]
    distinct_counts: list[list[int]]
    outcomes: list[int]  # for each query, an index into `distinct_counts`
    sha256: str = ""  # of the condition's rows
    normalised_wer: float | None = None  # of its queries, in an ASR condition
    simulated: bool = False  # whether its errors came from a channel
    shots: int | None = None  # support rows per intent, where it keeps only some of them
    shots_of: str | None = None  # the condition whose support it then cuts down
    wer_series: str = ""  # the same for ASR conditions that differ only in their noise
    faults: dict[str, int] = field(default_factory=dict)  # bad answers, and unplaced values

    @cached_property
    def counts(self) -> np.ndarray:
        """An array of (queries, kinds of count)."""
        return np.array(self.distinct_counts)[self.outcomes]

    def total(self, name: str) -> int:
        """Sum one of the `Counts` over all queries."""
        return int(column(self.counts, name).sum())

    @property
    def spans_scored(self) -> float | None:
        """The percentage of the references' spans that slot F1 was asked to find."""
        spans = self.total("values")
        return 100 * self.total("gold_spans") / spans if spans else None


@dataclass
class Result:
    """One model's scores on one split of a benchmark, down to each query's counts."""

    name: str
    model: dict[str, Any]  # its settings, its fingerprint and whether it read label names
    benchmark: str
    split: str
    layout: Layout
    conditions: dict[str, ConditionScores]
    path: Path | None = field(default=None, compare=False)
    tokeniser: int = TOKENISER_VERSION  # the version that made the rows' tokens
    value_rule: int = VALUE_RULE_VERSION  # the version of `same_value` in the value metrics
    ways: int | None = None  # intents in an episode, where it draws only some
    shots: int | None = None  # support rows per intent; format version 1 did not record it

    def __repr__(self) -> str:
        return f"Result({self.name!r} on {self.benchmark}: {', '.join(self.conditions)})"

    @property
    def omits_slots(self) -> bool:
        """Whether there were slots to find, and the model never gave one."""
        scored = self.conditions.values()
        has_slots = any(scores.total("gold_spans") for scores in scored)
        return has_slots and not any(scores.total("predicted_spans") for scores in scored)

    def metric(self, condition: str, name: MetricName) -> Metric:
        """One metric's score in each episode."""
        return Metric(name, self.conditions[condition].counts, self.layout)

    def metrics(self, condition: str) -> dict[MetricName, Metric]:
        """Give the metrics that have a score. A model that gives no slots has none for slots."""
        omitted = PREDICTED_SLOT_METRICS if self.omits_slots else ()
        found = {name: self.metric(condition, name) for name in METRICS if name not in omitted}
        return {name: metric for name, metric in found.items() if metric}

    def scores(self, condition: str = "clean") -> dict[MetricName, MetricEstimate | None]:
        """Each metric with its spread, interval and change from clean; None if it has no score."""
        scores: dict[MetricName, MetricEstimate | None] = dict.fromkeys(METRICS)
        is_noisy = condition != "clean" and "clean" in self.conditions
        for name, metric in self.metrics(condition).items():
            scores[name] = estimate = describe(metric)
            if is_noisy and (clean := self.metric("clean", name)):
                estimate["from_clean"] = difference(clean, metric)
        return scores

    def per_intent(self, condition: str = "clean") -> dict[str, dict[MetricName, float | None]]:
        """Each metric over an intent's queries, in all the episodes that drew that intent."""
        metrics, intent_of = self.metrics(condition), self.layout.intent_of
        pooled = {name: metric.by_intent() for name, metric in metrics.items()}
        return {
            str(self.layout.intents[index]): {
                name: pooled[name][index] if name in pooled else None for name in METRICS
            }
            for index in np.unique(intent_of)
        }

    def summary(self) -> Summary:
        """All the figures, as `evaluate --json` prints them."""
        return Summary(
            name=self.name,
            model=self.model,
            benchmark=self.benchmark,
            split=self.split,
            tokeniser=self.tokeniser,
            value_rule=self.value_rule,
            ways=self.ways,
            shots=self.shots,
            episodes=len(self.layout.episode_ids),
            seeds=sorted(set(self.layout.seeds)),
            omits_slots=self.omits_slots,
            conditions={name: self._condition_summary(name) for name in self.conditions},
        )

    def _condition_summary(self, name: str) -> ConditionSummary:
        scored = self.conditions[name]
        breakdowns = {"per_intent": self.per_intent(name), "per_slot": scored.per_slot}
        summary = {fact: getattr(scored, fact) for fact in _FACTS} | self.scores(name) | breakdowns
        return cast(
            ConditionSummary, summary | ({"faults": scored.faults} if scored.faults else {})
        )

    def to_json(self) -> str:
        """The content of its file: the summary, and the counts behind it."""
        document: Document = {**_FORMAT.header, **self.summary(), "layout": asdict(self.layout)}
        for name, scored in self.conditions.items():
            counts = {"distinct_counts": scored.distinct_counts, "outcomes": scored.outcomes}
            document["conditions"][name] |= counts
        return json.dumps(document, separators=(",", ":")) + "\n"

    def save(self, path: str | Path, overwrite: bool = False) -> None:
        """Write the result as JSON.

        Args:
            path: The file.
            overwrite: Replaces a file that noisyfs did not write, or that was edited.
        """
        path, content = Path(path), self.to_json()
        if not path.is_file() or path.read_bytes() != content.encode():
            Output(path, overwrite, option="path").write(content)
        self.path = path

    @classmethod
    def load(cls, path: str | Path) -> "Result":
        """Read a file that `evaluate`, `score` or `save` wrote."""
        return replace(_FORMAT.load(Path(path)), path=Path(path))

    def only(self, episode_ids: set[str]) -> "Result":
        """The same result on some of its episodes, without the scores by slot."""
        old = self.layout
        is_kept = np.array([id in episode_ids for id in old.episode_ids])
        kept, rows = np.flatnonzero(is_kept), is_kept[old.episode_of]
        layout = Layout(
            [old.episode_ids[index] for index in kept],
            [old.seeds[index] for index in kept],
            [old.queries[index] for index in kept],
            old.utterance_ids,
            old.utterance_intents,
        )
        conditions = {
            name: replace(scored, per_slot={}, outcomes=np.array(scored.outcomes)[rows].tolist())
            for name, scored in self.conditions.items()
        }
        return replace(self, layout=layout, conditions=conditions, path=None)


_FORMAT = FileFormat(
    "noisyfs-result",
    "a result of `noisyfs evaluate` or `noisyfs score`",
    Result,
    {1: lambda document: document | {"tokeniser": 1, "value_rule": 1}},
)
