"""Chooses the episodes to score, and turns the answers to them into a result."""

from collections import Counter
from collections.abc import Container, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

from noisyfs.benchmark.card import title_of
from noisyfs.benchmark.folder import Benchmark
from noisyfs.benchmark.manifest import is_simulated, origin, reference_condition
from noisyfs.core.errors import NoisyfsError, listing
from noisyfs.core.hashing import content_hash
from noisyfs.episodes.episode import Episode
from noisyfs.scoring.outcomes import TaggedAnswer
from noisyfs.scoring.result import ConditionScores, Result
from noisyfs.scoring.tally import layout_of, tally

_NOISE = ("noise", "snr_db", "target_wer")  # among an ASR condition's settings


class Selection:
    """One split of a benchmark, perhaps only some seeds, each seed's first episodes, or `ids`."""

    def __init__(
        self,
        benchmark: Benchmark,
        split: str = "test",
        seeds: Sequence[int] | None = None,
        episodes: int | None = None,
        ids: Container[str] | None = None,
    ) -> None:
        self.benchmark, self.split = benchmark, split
        stored = benchmark.manifest["settings"]["seeds"]
        if unknown := set(seeds or ()) - set(stored):
            raise NoisyfsError(
                f"the benchmark has the seeds {listing(stored)}, not {listing(unknown)}"
            )
        if episodes is not None and episodes < 1:
            raise NoisyfsError("episodes must be at least 1")
        self.seeds, self._most, self._ids = sorted(set(seeds or stored)), episodes, ids
        self.episodes = cache(self._episodes)
        self.episodes("clean")

    def _episodes(self, condition: str) -> list[Episode]:
        chosen, taken = [], Counter[int]()
        for episode in self.benchmark.episodes(condition, self.split):
            taken[episode.seed] += 1
            if episode.seed in self.seeds and (not self._most or taken[episode.seed] <= self._most):
                chosen.append(episode)
        return [each for each in chosen if self._ids is None or each.episode_id in self._ids]

    @property
    def conditions(self) -> list[str]:
        return [c for c in self.benchmark.conditions if self.split in self.benchmark.splits(c)]

    def checked(self, conditions: Sequence[str] | None) -> list[str]:
        """Check the conditions' names, and give them in the benchmark's order. None means all."""
        for name in set(conditions or ()) - set(self.conditions):
            self.benchmark.episodes(name, self.split)  # says what is there instead
        return [name for name in self.conditions if not conditions or name in conditions]

    def _described(self, name: str, scores: ConditionScores) -> ConditionScores:
        """Add what tables and plots need to know of the condition."""
        manifest = self.benchmark.manifest
        sha256 = self.benchmark.entry(name, self.split)["sha256"]
        scores = replace(scores, sha256=sha256, simulated=is_simulated(manifest, name))
        if (condition := manifest["conditions"].get(name)) is None:
            return scores
        if condition["kind"] != "asr":
            is_shots = condition["mode"] == "shots"
            shots, shots_of = (condition["c"], origin(condition)) if is_shots else (None, None)
            return replace(scores, shots=shots, shots_of=shots_of)
        wers = {(row["split"], row["side"]): row["normalised_wer"] for row in condition["summary"]}
        series = condition.get("sweep") or content_hash(_without_noise(condition["settings"]))[:8]
        return replace(scores, normalised_wer=wers.get((self.split, "query")), wer_series=series)

    def _references(self, condition: str) -> list[Episode]:
        return self.episodes(reference_condition(self.benchmark.manifest, condition))

    def result(
        self,
        name: str,
        model: dict[str, Any],
        answers: Mapping[str, Sequence[Sequence[TaggedAnswer]]],
    ) -> Result:
        """Score `answers`, which holds those to each chosen episode, by condition."""
        clean, manifest = self.episodes("clean"), self.benchmark.manifest
        conditions = {
            c: self._described(c, tally(self._references(c), self.episodes(c), answers[c]))
            for c in self.conditions
            if c in answers
        }
        return Result(
            name,
            model,
            title_of(manifest),
            self.split,
            layout_of(clean),
            conditions,
            tokeniser=manifest["tokeniser"],
            ways=manifest["episodes"]["ways"],
            shots=manifest["episodes"]["k_support"],
        )


def _without_noise(settings: Any) -> Any:
    if not isinstance(settings, dict):
        return settings
    return {key: _without_noise(value) for key, value in settings.items() if key not in _NOISE}
