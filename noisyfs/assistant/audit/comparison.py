"""Compares the same cases before and after a change, and says which drops are real."""

from collections.abc import Sequence
from typing import NamedTuple

from typing_extensions import TypedDict

from noisyfs.assistant.audit.baseline import Outcome, StoredValue, stored_values
from noisyfs.assistant.audit.cases import Trial
from noisyfs.assistant.audit.scores import Scores
from noisyfs.assistant.statistics import Change, change
from noisyfs.core.groups import grouped

# A retrained NLU changes some answers by chance. These shares of false alarms are allowed: for
# the two overall scores, and for all intents together.
_OVERALL_ALARMS = _INTENT_ALARMS = 0.02
# A small intent can never pass a statistical test, so a loss of this share counts by its size.
_LARGE_LOSS = 1 / 3
_MEASURES = {"command_acceptance": "accepted", "intent_accuracy": "intent_right"}


class Understood(TypedDict):
    """An intent with its values."""

    intent: str
    values: list[StoredValue]


class CaseRow(TypedDict):
    """A case as the JSON lists it."""

    text: str  # the command as written, or else its recording's name
    voice: str
    preset: str
    heard: str
    expected: Understood
    got: Understood
    accepted: bool


class ChangedCase(CaseRow):
    """A case that is newly broken or newly fixed."""

    heard_before: str


class Shift(Change):
    """One score before and after."""

    before: float
    after: float
    is_regression: bool


class Comparison(TypedDict):
    """How this audit differs from a baseline, or from the same audit with no repair."""

    against: str  # baseline or no repair
    before: Scores
    overall: dict[str, Shift]  # by metric
    intents: dict[str, dict[str, Shift]]  # by intent and metric
    newly_broken: list[ChangedCase]
    newly_fixed: list[ChangedCase]


class _Pair(NamedTuple):
    before: Outcome
    after: Trial


def case_row(trial: Trial) -> CaseRow:
    command, case = trial.command, trial.case
    return CaseRow(
        text=command.text or command.name,
        voice=case.voice,
        preset=case.preset,
        heard=trial.damage.heard,
        expected=Understood(intent=command.label.intent, values=stored_values(command.label)),
        got=Understood(intent=trial.answer.intent, values=stored_values(trial.answer)),
        accepted=trial.accepted,
    )


def direction(before: Outcome, after: Trial) -> int:
    """1 if a case is newly fixed, -1 if it is newly broken, else 0. A right intent is halfway."""
    step = after.accepted + after.intent_right - before.accepted - before.intent_right
    return 0 if after.command.unscored else (step > 0) - (step < 0)


def compare(
    against: str, scores: Scores, outcomes: Sequence[Outcome], trials: Sequence[Trial]
) -> Comparison:
    """Set the earlier `scores` and `outcomes` beside `trials` of the same cases, in that order."""
    pairs = [p for p in map(_Pair, outcomes, trials) if not p.after.command.unscored]
    by_intent = grouped(pairs, lambda pair: pair.after.command.label.intent)

    def changed(wanted: int) -> list[ChangedCase]:
        chosen = (pair for pair in pairs if direction(*pair) == wanted)
        return [ChangedCase(**case_row(new), heard_before=old.heard) for old, new in chosen]

    return Comparison(
        against=against,
        before=scores,
        overall=_shifts(pairs, _OVERALL_ALARMS) if pairs else {},
        intents={
            intent: _shifts(own, _INTENT_ALARMS / len(by_intent))
            for intent, own in sorted(by_intent.items())
        },
        newly_broken=changed(-1),
        newly_fixed=changed(1),
    )


def _shifts(pairs: Sequence[_Pair], level: float) -> dict[str, Shift]:
    commands, found = [pair.after.command for pair in pairs], {}
    for metric, field in _MEASURES.items():
        before, after = (
            [getattr(each, field) for each in side] for side in zip(*pairs, strict=True)
        )
        moved = change(before, after, commands)
        harmed = {c for c, old, new in zip(commands, before, after, strict=True) if old > new}
        lost = moved["broken"] - moved["fixed"]
        # One utterance may be on the edge between two answers, unless it is all that there is.
        is_large = lost >= _LARGE_LOSS * sum(before) and (
            len(harmed) > 1 or (not any(after) and 2 * lost >= len(pairs))
        )
        found[metric] = Shift(
            **moved,
            before=round(100 * sum(before) / len(pairs), 2),
            after=round(100 * sum(after) / len(pairs), 2),
            is_regression=lost > 0 and (moved["p_drop"] <= level or is_large),
        )
    return found
