"""The figures that are worked out from results, as `--json` prints them. All are in percent."""

from typing import Any, Literal, NotRequired

from typing_extensions import TypedDict

MetricName = Literal[
    "intent_accuracy", "slot_f1", "plain_slot_f1", "exact_match", "value_recall", "value_survival"
]


class Difference(TypedDict):
    """One metric less another, on the same queries."""

    signed: float
    interval: list[float]
    p_value: float
    absolute_mean: float  # over episodes: the paper's measure of robustness
    absolute_std: float
    absolute_interval: list[float]


class MetricEstimate(TypedDict):
    """One metric in one condition."""

    mean: float
    std: float | None  # over seeds, if there are several
    interval: list[float]
    from_clean: NotRequired[Difference]


class SlotScores(TypedDict):
    """The scores of one `intent/slot` label, over all episodes."""

    gold: int
    precision: float
    recall: float
    f1: float


class ConditionSummary(TypedDict):
    """One condition of a result. `ConditionScores` explains the fields that they share."""

    sha256: str
    normalised_wer: float | None
    simulated: bool
    shots: int | None
    shots_of: str | None
    wer_series: str
    spans_scored: float | None  # as a share of the references' spans
    intent_accuracy: MetricEstimate | None
    slot_f1: MetricEstimate | None
    plain_slot_f1: MetricEstimate | None
    exact_match: MetricEstimate | None
    value_recall: MetricEstimate | None
    value_survival: MetricEstimate | None
    per_intent: dict[str, dict[MetricName, float | None]]
    per_slot: dict[str, SlotScores]
    faults: NotRequired[dict[str, int]]  # counts of `bad_answers` and `unplaced_values`, if any


class Summary(TypedDict):
    """A whole result. `Result` explains the fields that they share."""

    name: str
    model: dict[str, Any]
    benchmark: str
    split: str
    tokeniser: int
    value_rule: int
    ways: int | None
    shots: int | None
    episodes: int
    seeds: list[int]
    omits_slots: bool
    conditions: dict[str, ConditionSummary]


class ComparedMetric(Difference):
    """One metric of two results, and the second less the first."""

    first: float
    second: float
    error_share: float | None  # the second's errors over the first's


class Comparison(TypedDict):
    """Two results, side by side."""

    first: str
    second: str
    episodes: int
    simulated: list[str]  # the conditions whose errors came from a channel
    conditions: dict[str, dict[MetricName, ComparedMetric | None]]
