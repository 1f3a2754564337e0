"""The options of `build`, `perturb` and `build-asr`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from noisyfs.core.errors import NoisyfsError
from noisyfs.core.options import LanguageOptions, Options, option
from noisyfs.hypotheses.options import SourceOptions

if TYPE_CHECKING:
    from noisyfs.speech.interfaces import Recogniser

SplitMethod = Literal["listed", "random", "farthest"]
Mode = Literal[
    "remove",
    "replace",
    "shots",
    "typo",
    "abbreviation",
    "case",
    "disfluency",
    "correction",
    "values",
    "labels",
]
Side = Literal["query", "support", "both"]


@dataclass(frozen=True)
class BuildSettings(LanguageOptions):
    """How intents are split and episodes drawn. None leaves a size to the corpus."""

    topic = "Episodes"
    k_support: int | None = option(None, "Support rows per intent.", ge=1, shown="10, or what fits")
    k_query: int | None = option(None, "Queries per intent.", ge=1, shown="10, or what fits")
    ways: int | None = option(None, "Intents drawn for each episode.", ge=2, shown="all")
    episodes: int = option(100, "Episodes per seed and split.", ge=1)
    seeds: Sequence[int] = option((0, 1, 2), "Each draws its own episodes.", ge=0, le=2**32 - 1)
    min_examples: int | None = option(None, "Leave out intents with fewer distinct texts.", ge=1)
    split: SplitMethod = option("listed", "How to split your intents.", topic="Splits")
    split_seed: int = option(0, "For a random or farthest split.", topic="Splits")
    pretrain_intents: Sequence[str] = option((), "Intents to pre-train on.", topic="Splits")
    validation_intents: Sequence[str] = option((), "Intents to validate on.", topic="Splits")
    test_intents: Sequence[str] = option((), "By default, all that are not listed.", topic="Splits")

    def __post_init__(self) -> None:
        for name in ("seeds", "pretrain_intents", "validation_intents", "test_intents"):
            object.__setattr__(self, name, sorted(set(getattr(self, name))))
        super().__post_init__()
        if not self.seeds:
            raise NoisyfsError("name at least one seed")


@dataclass(frozen=True)
class ConditionOptions(Options):
    """What every noisy condition is told."""

    topic = "The condition"
    splits: Sequence[str] = option(("test",), "Where the noise goes: test, validation or both.")
    on: str = option("clean", "The condition to start from.")


@dataclass(frozen=True)
class PerturbOptions(ConditionOptions):
    """Conditions with support rows removed or replaced, with fewer shots, or with noise."""

    topic = "The condition"
    mode: Mode | None = option(None, "The kind of change.", required=True)
    c: Sequence[int] | None = option(
        None,
        "Rows per intent, to change or to keep as shots: 2, 1,3 or 1-5.",
        shown="1, or all shots",
    )
    rate: Sequence[float] | None = option(
        None,
        "The share of words to mistype, or of rows for the other noise.",
        shown="0.1 of words; 0.2 for labels; else 1",
    )
    side: Side | None = option(None, "Where the noise goes.", shown="query; for labels, support")


@dataclass(frozen=True)
class AsrOptions(SourceOptions, ConditionOptions):
    """A condition with speech recognition errors."""

    topic = "Recognising the support too"
    name: str = option(
        "asr", "The condition's name.", topic="The condition", shown="asr, or ON_asr"
    )
    published: bool = option(
        False, "Use the published hypotheses of SLURP's recordings.", topic="Hypotheses"
    )
    support_asr: "str | Recogniser | None" = option(None, "With `--asr none`, only the support.")
    support_asr_model: str | None = option(None, "That recogniser's model.", path="if it exists")
    support_hypotheses: str | Path | None = option(None, "Or its output.", path="always")
    keep_audio: bool = option(False, "Save the clips, under audio/.", topic="The condition")
