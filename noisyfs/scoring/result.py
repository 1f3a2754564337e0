"""A model's scores, tied to the hashes of the rows that it was scored on."""

import json
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from noisyfs.core.files import write_file
from noisyfs.core.versioned import FileFormat
from noisyfs.scoring.bootstrap import describe, difference
from noisyfs.scoring.metrics import METRICS, Layout, Metric


@dataclass(frozen=True)
class ConditionScores:
    """The counts that every metric of one condition is worked out from."""

    sha256: str
    normalised_wer: float | None
    per_slot: dict[str, dict[str, float]]
    distinct_counts: list[list[int]]
    outcomes: list[int]  # for each query, an index into `distinct_counts`
    simulated: bool  # whether its errors came from a channel

    @cached_property
    def counts(self) -> np.ndarray:
        return np.array(self.distinct_counts)[self.outcomes]


def titled(condition: str, scores: dict[str, Any]) -> str:
    """A condition's name for people to read, given its part of a summary."""
    return f"{condition} (simulated)" if scores.get("simulated") else condition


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

    def __repr__(self) -> str:
        return f"Result({self.name!r} on {self.benchmark}: {', '.join(self.conditions)})"

    def metric(self, condition: str, name: str) -> Metric:
        return Metric(name, self.conditions[condition].counts, self.layout)

    def scores(self, condition: str = "clean") -> dict[str, Any]:
        """Each metric with its spread, interval and change from clean; None if nothing counts."""
        described: dict[str, Any] = {}
        for name in METRICS:
            metric = self.metric(condition, name)
            described[name] = describe(metric) if metric else None
            is_noisy = condition != "clean" and "clean" in self.conditions
            if metric and is_noisy and (clean := self.metric("clean", name)):
                described[name]["from_clean"] = difference(clean, metric)
        return described

    def per_intent(self, condition: str = "clean") -> dict[str, dict[str, float | None]]:
        metrics = {name: self.metric(condition, name) for name in METRICS}
        return {
            intent: {name: m.pooled(self.layout.intent_of == index) for name, m in metrics.items()}
            for index, intent in enumerate(sorted(set(self.layout.utterance_intents)))
        }

    def summary(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "model": self.model,
            "benchmark": self.benchmark,
            "split": self.split,
            "episodes": len(self.layout.episode_ids),
            "seeds": sorted(set(self.layout.seeds)),
            "conditions": {
                name: {
                    "sha256": scored.sha256,
                    "normalised_wer": scored.normalised_wer,
                    "simulated": scored.simulated,
                    **self.scores(name),
                    "per_intent": self.per_intent(name),
                    "per_slot": scored.per_slot,
                }
                for name, scored in self.conditions.items()
            },
        }

    def save(self, path: str | Path) -> None:
        document = _FORMAT.header | self.summary()
        document["layout"] = asdict(self.layout)
        for name, scored in self.conditions.items():
            document["conditions"][name] |= asdict(scored)
        self.path = Path(path)
        write_file(self.path, json.dumps(document, separators=(",", ":")) + "\n")

    @classmethod
    def load(cls, path: str | Path) -> "Result":
        """Read a file that `evaluate` or `score` saved."""
        return replace(_FORMAT.load(Path(path)), path=Path(path))

    def only(self, episode_ids: set[str]) -> "Result":
        """The same result on some of its episodes."""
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


_FORMAT = FileFormat("noisyfs-result", "a result of `noisyfs evaluate` or `noisyfs score`", Result)
