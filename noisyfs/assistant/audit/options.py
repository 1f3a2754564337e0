"""The options of `audit` alone."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from noisyfs.assistant.options import AssistantOptions
from noisyfs.core.errors import NoisyfsError, listing
from noisyfs.core.options import option

GATED_METRICS = ("intent_accuracy", "command_acceptance", "value_survival", "value_recall")


@dataclass(frozen=True)
class AuditOptions(AssistantOptions):
    """Real speech in place of synthesis, and what an audit must reach to pass."""

    topic = AssistantOptions.topic
    presets: Sequence[str] | None = option(  # type: ignore[assignment]
        None, "Acoustic conditions.", shown="clean,cafe,phone; recordings as they are"
    )
    audio: str | Path | None = option(None, "A manifest of your recordings.", path="always")
    hypotheses: str | Path | None = option(None, "Your recogniser's output.", path="always")
    baseline: str | Path | None = option(
        None,
        "Replay the cases of an earlier --json, and exit with 3 on a regression.",
        path="always",
        topic="The gate",
    )
    junit: str | Path | None = option(
        None, "Write JUnit XML, with a test for each intent.", path="always", topic="The gate"
    )
    fail_under: Mapping[str, float] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        check_floors(self.fail_under or {})


def check_floors(floors: Mapping[str, float]) -> None:
    """Refuse a lowest passing score that names no metric, or is no percentage."""
    if not floors.keys() <= set(GATED_METRICS):
        raise NoisyfsError(f"the metrics are {listing(GATED_METRICS)}")
    # A share such as 0.9 would be a gate that never closes.
    if not all(least == 0 or least > 1 for least in floors.values()):
        raise NoisyfsError("give a percentage, such as 90")
