"""The options of `evaluate` and `score`."""

from collections.abc import Sequence
from dataclasses import dataclass

from noisyfs.core.options import Options, option


@dataclass(frozen=True)
class ScoringOptions(Options):
    """Which model is scored on which episodes, and what the result is called."""

    topic = "What to score"
    model: str = option("recommended", "A name, a folder or MODULE:CLASS.", path="if it exists")
    conditions: Sequence[str] | None = option(None, "Only these conditions.")
    split: str = option("test", "test or validation.")
    seeds: Sequence[int] | None = option(None, "Only these of the benchmark's seeds.")
    episodes: int | None = option(None, "Only the first few of each seed.", ge=1)
    name: str | None = option(None, "The result's name.")
