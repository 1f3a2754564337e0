"""Compares the same cases before and after a change."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

from typing_extensions import TypedDict

from noisyfs.assistant.acceptance import Judged, has_wrong_value, is_same_value
from noisyfs.assistant.audit.cases import Case
from noisyfs.assistant.audit.conversions import is_date
from noisyfs.assistant.audit.scores import Scores
from noisyfs.assistant.audit.stored import Fault, Understood, stored_faults, understood
from noisyfs.assistant.statistics import PairedChange, change
from noisyfs.core.groups import grouped

# The shares of false alarms that the statistical test is allowed: for each overall score, and for
# all intents together.
_ALARMS = 0.02
# A small intent can never pass a statistical test, so a loss of this share counts by its size.
_LARGE_LOSS = 1 / 3


class EarlierCase(NamedTuple):
    """How a case fared in the audit that this one is compared with."""

    heard: str
    intent_right: bool
    accepted: bool
    judged: list[Judged]  # at least the values that were not right

    @classmethod
    def of(cls, case: Case) -> "EarlierCase":
        return cls(case.heard.raw, case.intent_right, case.accepted, case.judged)


class CasePair(NamedTuple):
    """One case, before and after."""

    before: EarlierCase
    after: Case

    @property
    def new_wrong_values(self) -> list[Judged]:
        """The wrong and invented values that it did not have before."""
        language = self.after.command.language

        def is_same(old: Judged, new: Judged) -> bool:
            are_dates = is_date(old.got) and is_date(new.got)  # which move with the day
            return old.slot == new.slot and (
                are_dates or is_same_value(str(old.got), str(new.got), language, new.slot)
            )

        earlier = [each for each in self.before.judged if each.is_harmful]
        now = (each for each in self.after.judged if each.is_harmful)
        return [new for new in now if not any(is_same(old, new) for old in earlier)]

    @property
    def lost_values(self) -> Counter[str]:
        """By slot, how many fewer of its labelled values are right; below 0 for more."""
        lost = _unrecalled(self.after.judged)
        lost.subtract(_unrecalled(self.before.judged))
        return lost

    @property
    def is_broken(self) -> bool:
        """Whether anything in it is worse, even if it already failed for another reason."""
        before, after = self
        if after.command.kind == "neighbour":  # an NLU may well refuse a value that is not listed
            return bool(self.new_wrong_values)
        is_lost = before.accepted > after.accepted or before.intent_right > after.intent_right
        return not after.accepted and (is_lost or bool(self.new_wrong_values or +self.lost_values))

    @property
    def is_fixed(self) -> bool:
        return self.after.accepted > self.before.accepted


def _unrecalled(judged: Sequence[Judged]) -> Counter[str]:
    return Counter(each.slot for each in judged if each.outcome not in ("right", "invented"))


class CaseRow(TypedDict):
    """A case as the JSON lists it."""

    text: str  # the command as written, or else its recording's name
    kind: str  # example, listed or neighbour
    voice: str
    preset: str
    heard: str
    expected: Understood
    got: Understood
    accepted: bool
    faults: list[Fault]


class ChangedCase(CaseRow):
    """A case that is newly broken or newly fixed."""

    heard_before: str


class Shift(PairedChange):
    """One score of the examples, before and after."""

    before: float
    after: float
    is_regression: bool  # by the statistical test


class CaseComparison(TypedDict):
    """How this audit differs from a baseline, or from the same audit with no repair."""

    against: str  # baseline or no repair
    before: Scores
    overall: dict[str, Shift]  # by metric
    intents: dict[str, dict[str, Shift]]  # by intent and metric
    newly_broken: list[ChangedCase]  # those with a new wrong value first
    newly_fixed: list[ChangedCase]


MEASURES: dict[str, Callable[[EarlierCase | Case], bool]] = {
    "command_acceptance": lambda case: case.accepted,
    "intent_accuracy": lambda case: case.intent_right,
    "no_wrong_value": lambda case: not has_wrong_value(case.judged),
}


def case_row(case: Case) -> CaseRow:
    return CaseRow(
        text=case.command.text or case.command.name,
        kind=case.command.kind,
        voice=case.heard.voice,
        preset=case.heard.preset,
        heard=case.heard.raw,
        expected=understood(case.expected),
        got=understood(case.answer),
        accepted=case.accepted,
        faults=stored_faults(case),
    )


def paired(earlier: Sequence[EarlierCase], cases: Sequence[Case]) -> list[CasePair]:
    """Set each case that counts beside its earlier self."""
    return [pair for pair in map(CasePair, earlier, cases) if not pair.after.command.unscored]


def compare(against: str, scores: Scores, pairs: Sequence[CasePair]) -> CaseComparison:
    """Sum up some pairs. `scores` are the earlier ones."""
    examples = [pair for pair in pairs if pair.after.command.kind == "example"]
    by_intent = grouped(examples, lambda pair: pair.after.command.label.intent)
    broken = sorted((p for p in pairs if p.is_broken), key=lambda p: not p.new_wrong_values)
    return CaseComparison(
        against=against,
        before=scores,
        overall=_shifts(examples, _ALARMS) if examples else {},
        intents={
            intent: _shifts(own, _ALARMS / len(by_intent))
            for intent, own in sorted(by_intent.items())
        },
        newly_broken=list(map(_changed, broken)),
        newly_fixed=[_changed(pair) for pair in pairs if pair.is_fixed],
    )


def _changed(pair: CasePair) -> ChangedCase:
    return ChangedCase(**case_row(pair.after), heard_before=pair.before.heard)


def _shifts(pairs: Sequence[CasePair], level: float) -> dict[str, Shift]:
    commands, found = [pair.after.command for pair in pairs], {}
    for metric, measure in MEASURES.items():
        before, after = [measure(p.before) for p in pairs], [measure(p.after) for p in pairs]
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
