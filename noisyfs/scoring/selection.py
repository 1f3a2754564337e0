"""The episodes to score."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

from noisyfs.benchmark.card import title_of
from noisyfs.benchmark.folder import Benchmark
from noisyfs.benchmark.manifest import asr_conditions, is_simulated
from noisyfs.core.errors import NoisyfsError, listing
from noisyfs.episodes.episode import Episode
from noisyfs.scoring.outcomes import Answer
from noisyfs.scoring.result import Result
from noisyfs.scoring.tally import layout_of, tally


class Selection:
    """One split of a benchmark, perhaps limited to some seeds and to each seed's first episodes."""

    def __init__(
        self,
        benchmark: Benchmark,
        split: str = "test",
        seeds: Sequence[int] | None = None,
        episodes: int | None = None,
    ) -> None:
        self.benchmark, self.split = benchmark, split
        stored = benchmark.manifest["settings"]["seeds"]
        if unknown := set(seeds or ()) - set(stored):
            raise NoisyfsError(
                f"the benchmark has the seeds {listing(stored)}, not {listing(unknown)}"
            )
        if episodes is not None and episodes < 1:
            raise NoisyfsError("episodes must be at least 1")
        self.seeds, self._most = sorted(set(seeds or stored)), episodes
        self.episodes = cache(self._episodes)
        self.episodes("clean")

    def _episodes(self, condition: str) -> list[Episode]:
        chosen, taken = [], Counter[int]()
        for episode in self.benchmark.episodes(condition, self.split):
            taken[episode.seed] += 1
            if episode.seed in self.seeds and (not self._most or taken[episode.seed] <= self._most):
                chosen.append(episode)
        return chosen

    @property
    def conditions(self) -> list[str]:
        return [c for c in self.benchmark.conditions if self.split in self.benchmark.splits(c)]

    def checked(self, conditions: Sequence[str] | None) -> list[str]:
        """Those named, or else all, in the benchmark's order."""
        for name in set(conditions or ()) - set(self.conditions):
            self.benchmark.episodes(name, self.split)  # says what is there instead
        return [name for name in self.conditions if not conditions or name in conditions]

    def _wer(self, condition: str) -> float | None:
        found = asr_conditions(self.benchmark.manifest).get(condition)
        summary = found["summary"] if found else []
        rows = (row for row in summary if (row["split"], row["side"]) == (self.split, "query"))
        return next((row["normalised_wer"] for row in rows), None)

    def result(
        self, name: str, model: dict[str, Any], answers: Mapping[str, Sequence[Sequence[Answer]]]
    ) -> Result:
        clean = self.episodes("clean")
        conditions = {
            c: replace(
                tally(clean, self.episodes(c), answers[c]),
                sha256=self.benchmark.entry(c, self.split)["sha256"],
                normalised_wer=self._wer(c),
                simulated=is_simulated(self.benchmark.manifest, c),
            )
            for c in self.conditions
            if c in answers
        }
        title = title_of(self.benchmark.manifest)
        return Result(name, model, title, self.split, layout_of(clean), conditions)
