"""The options of `audit` alone."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from noisyfs.assistant.options import AssistantOptions
from noisyfs.core.errors import NoisyfsError, listing
from noisyfs.core.options import option

GATED_METRICS = ("intent_accuracy", "command_acceptance", "value_survival", "value_recall")
_GATE = "The gate"


def read_floors(text: str) -> dict[str, float]:
    """Parse `--fail-under`."""
    given = _percentages(text, "90 or command_acceptance=80")
    floors = {}
    for name, least in given.items():
        metric, colon, slot = name.partition(":")
        floors[(metric.replace("-", "_") or GATED_METRICS[0]) + colon + slot] = least
    _check_floors(floors)
    return floors


def _percentages(text: str, example: str) -> dict[str, float]:
    try:
        pairs = (part.rpartition("=") for part in text.strip(", ").split(","))
        return {name.strip(): float(number.strip(" %")) for name, _, number in pairs}
    except ValueError:
        raise ValueError(f"give a percentage, such as {example}") from None


@dataclass(frozen=True)
class AuditOptions(AssistantOptions):
    """How much of the catalogue an audit speaks, and what it must reach to pass."""

    topic = AssistantOptions.topic
    max_values: int = option(
        300, "Clips for the listed values that no example holds, the riskiest first.", ge=0
    )
    listen: bool = option(True, "Let --repair check against the audio, or score it on text alone.")
    baseline: str | Path | None = option(
        None,
        "Replay the cases of an earlier --json, and exit with 3 on a regression.",
        python="The JSON of an earlier audit, whose cases are replayed and compared.",
        path="always",
        topic=_GATE,
    )
    retrained: bool = option(
        False, "Fail only on a drop that chance in training does not explain.", topic=_GATE
    )
    fail_under: Mapping[str, float] | None = option(
        None,
        "Exit with 3 if a heard score is lower. The default metric is intent_accuracy; "
        "value_recall:SLOT is one slot's.",
        python="The lowest passing percentage, by metric; `value_recall:SLOT` is one slot's.",
        parse=read_floors,
        metavar="[METRIC=]PERCENT,...",
        topic=_GATE,
    )
    max_wrong: float | Mapping[str, float] | None = option(
        None,
        "Exit with 3 if more of the requests get a wrong or invented value.",
        python="The highest passing percentage of requests with a wrong value, or one by slot.",
        parse=lambda text: _percentages(text, "2 or drug=0"),
        metavar="[SLOT=]PERCENT,...",
        topic=_GATE,
    )
    junit: str | Path | None = option(
        None, "Write JUnit XML, with a test for each intent.", path="always", topic=_GATE
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_floors(self.fail_under or {})
        if not all(0 <= most <= 100 for most in self.wrong_limits.values()):
            raise NoisyfsError("--max-wrong takes percentages, from 0 to 100")

    @property
    def wrong_limits(self) -> Mapping[str, float]:
        """`max_wrong` by slot; the overall limit is under ""."""
        limit = self.max_wrong
        return {"": limit} if isinstance(limit, int | float) else limit or {}

    @property
    def limited_slots(self) -> set[str]:
        """The slots that have a limit of their own."""
        floored = (name.partition(":")[2] for name in self.fail_under or {})
        return {*floored, *self.wrong_limits} - {""}


def _check_floors(floors: Mapping[str, float]) -> None:
    if not all(name in GATED_METRICS or name.startswith("value_recall:") for name in floors):
        raise NoisyfsError(f"the metrics are {listing(GATED_METRICS)}, and value_recall:SLOT")
    # A share such as 0.9 would be a gate that never closes.
    if not all(least == 0 or least > 1 for least in floors.values()):
        raise NoisyfsError("give a percentage, such as 90")
