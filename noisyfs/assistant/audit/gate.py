"""Decides whether an audit passes: by its lowest allowed scores, and against its baseline."""

from collections.abc import Iterator, Mapping, Sequence

from typing_extensions import TypedDict

from noisyfs.assistant.audit.cases import Trial
from noisyfs.assistant.audit.comparison import Comparison
from noisyfs.assistant.audit.scores import Scores, scored
from noisyfs.core.groups import grouped

_NLU_METRICS = ("intent_accuracy", "command_acceptance")
_FEWEST_TO_LEARN_FROM = 4  # with fewer examples, cross-validation may miss them all by chance


class Failure(TypedDict):
    """One reason for which the gate fails."""

    intent: str | None  # None for the audit as a whole
    message: str


class Gate(TypedDict):
    """The verdict. With no `--fail-under` and no `--baseline`, every audit passes."""

    passed: bool
    failures: list[Failure]


def judge(
    trials: Sequence[Trial],
    heard: Scores,
    floors: Mapping[str, float],
    against_baseline: Comparison | None,
    cross_validated: bool,
) -> Gate:
    failures = list(_under_floors(heard, floors))
    if against_baseline:
        failures += _regressions(against_baseline)
    if any(map(floors.get, _NLU_METRICS)):  # a high mean can hide an intent that never works
        named = {failure["intent"] for failure in failures}
        failures += (f for f in _dead(trials, cross_validated) if f["intent"] not in named)
    return Gate(passed=not failures, failures=failures)


def _under_floors(heard: Scores, floors: Mapping[str, float]) -> Iterator[Failure]:
    for metric, least in floors.items():
        if ((score := heard[metric]) or 0) < least:
            found = "has nothing to count" if score is None else f"is {score:g}"
            yield Failure(
                intent=None, message=f"{metric} on heard speech {found}, under {least:g}."
            )


def _regressions(comparison: Comparison) -> Iterator[Failure]:
    for intent, shifts in [(None, comparison["overall"]), *comparison["intents"].items()]:
        drops = [
            f"{metric.replace('_', ' ')} fell from {shift['before']:.1f} to {shift['after']:.1f}"
            for metric, shift in shifts.items()
            if shift["is_regression"]
        ]
        if drops:
            place = f"in {intent}" if intent else "overall"
            yield Failure(intent=intent, message=f"{place}, {' and '.join(drops)}.")


def _dead(trials: Sequence[Trial], cross_validated: bool) -> Iterator[Failure]:
    for intent, own in grouped(scored(trials), lambda trial: trial.command.label.intent).items():
        examples = {trial.command.group if cross_validated else trial.command for trial in own}
        is_alive = any(trial.intent_right for trial in own)
        if not is_alive and len(examples) >= (_FEWEST_TO_LEARN_FROM if cross_validated else 2):
            message = f"{intent} was not recognised in any of its {len(own):,} cases."
            yield Failure(intent=intent, message=message)
