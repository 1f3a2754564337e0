"""Decides whether an audit passes: by its limits, and against its baseline."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Literal

from typing_extensions import TypedDict

from noisyfs.assistant.acceptance import wrong_value_shares
from noisyfs.assistant.audit import retest
from noisyfs.assistant.audit.cases import Case
from noisyfs.assistant.audit.comparison import MEASURES, CaseComparison, CasePair, Shift
from noisyfs.assistant.audit.options import AuditOptions
from noisyfs.assistant.audit.scores import Scores, counted, percent_true, scored
from noisyfs.assistant.nlu import NluUnderTest
from noisyfs.core.errors import listing
from noisyfs.core.groups import grouped
from noisyfs.corpus.catalogue import entity_of

_NLU_METRICS = ("intent_accuracy", "command_acceptance")
_FEWEST_TO_LEARN_FROM = 4  # with fewer examples, cross-validation may miss them all by chance
# Where each changed case is asked about again, the statistical test has only to catch an NLU that
# has become less steady, so it can be held to fewer false alarms.
_UNSTEADY_LEVEL = 0.0005
_NAMES = {"no_wrong_value": "the share with no wrong value"}

Rule = Literal["exact", "asked again", "statistical"]


class GateFailure(TypedDict):
    """One reason for which the gate fails."""

    intent: str | None  # None for the audit as a whole
    message: str


class Gate(TypedDict):
    """The verdict. With no limit and no baseline, every audit passes."""

    passed: bool
    rule: Rule | None  # how it was compared with a baseline
    failures: list[GateFailure]


def over_limits(
    cases: Sequence[Case], heard: Scores, options: AuditOptions, cross_validated: bool
) -> list[GateFailure]:
    """The failures of `--fail-under` and `--max-wrong`."""
    floors, labelled = options.fail_under or {}, counted(cases)
    messages = []
    for name, least in floors.items():
        slot = name.partition(":")[2]
        if ((score := _recall(labelled, slot) if slot else heard[name]) or 0) < least:
            found = "has nothing to count" if score is None else f"is {score:g}"
            messages.append(f"{name} on heard speech {found}, under {least:g}.")
    for slot, most in options.wrong_limits.items():
        own = [[e for e in case.judged if _is_slot(e.slot, slot)] for case in labelled]
        share = (
            wrong_value_shares([*filter(None, own)])["overall"] if slot else heard["wrong_value"]
        )
        if (share or 0) > most:
            messages.append(f"{share:g}% of requests get a wrong {slot or 'value'}, over {most:g}.")
    failures = [GateFailure(intent=None, message=message) for message in messages]
    if any(map(floors.get, _NLU_METRICS)):  # a high mean can hide an intent that never works
        failures += _dead(cases, cross_validated)
    return failures


def _is_slot(label: str, named: str) -> bool:
    return named in (label, entity_of(label))


def _recall(cases: Sequence[Case], slot: str) -> float | None:
    return percent_true(
        is_recalled
        for case in cases
        for value, is_recalled in zip(case.expected.values, case.recalled, strict=True)
        if _is_slot(value.slot, slot)
    )


def _dead(cases: Sequence[Case], cross_validated: bool) -> Iterator[GateFailure]:
    for intent, own in grouped(scored(cases), lambda case: case.command.label.intent).items():
        examples = {case.command.group if cross_validated else case.command for case in own}
        is_alive = any(case.intent_right for case in own)
        if not is_alive and len(examples) >= (_FEWEST_TO_LEARN_FROM if cross_validated else 2):
            message = f"{intent} was not recognised in any of its {len(own):,} cases."
            yield GateFailure(intent=intent, message=message)


def regressions(
    pairs: Sequence[CasePair], comparison: CaseComparison, nlu: NluUnderTest, is_retrained: bool
) -> tuple[Rule, list[GateFailure]]:
    """What has got worse since the baseline, and the rule that it was judged by."""
    rule: Rule = "statistical"
    shifts: dict[str | None, dict[str, Shift]] = {None: comparison["overall"]}
    shifts.update(comparison["intents"].items())
    drops = {
        intent: [metric for metric, shift in own.items() if shift["is_regression"]]
        for intent, own in shifts.items()
    }
    losses: Mapping[str, list[str]] = {}
    if not is_retrained:
        rule, losses = "exact", _losses(pairs)
    is_changed = not is_retrained and any(pair.is_broken for pair in pairs)
    if is_changed and (varies := retest.variation(nlu, pairs)):
        rule, losses = "asked again", _losses(_lasting(pairs, nlu, varies))
        drops = {
            intent: [m for m in own if shifts[intent][m]["p_drop"] <= _UNSTEADY_LEVEL]
            for intent, own in drops.items()
        }
    failures = []
    for intent in dict.fromkeys([*drops, *losses]):
        reasons = _drops(drops.get(intent, []), shifts.get(intent, {}))
        if reasons := reasons + losses.get(intent or "", []):
            place = f"in {intent}" if intent else "overall"
            failures.append(GateFailure(intent=intent, message=f"{place}, {'; '.join(reasons)}."))
    return rule, failures


def _drops(metrics: Sequence[str], shifts: Mapping[str, Shift]) -> list[str]:
    told = [
        f"{_NAMES.get(metric, metric.replace('_', ' '))} fell from "
        f"{shifts[metric]['before']:.1f} to {shifts[metric]['after']:.1f}"
        for metric in metrics
    ]
    return [" and ".join(told)] if told else []


def _lasting(pairs: Sequence[CasePair], nlu: NluUnderTest, varies: float) -> list[CasePair]:
    """The changes that are not chance: the losses, and the gains that could offset them."""

    def is_worse(pair: CasePair) -> bool:
        # Chance turns one wrong value into another, so only one more of them counts.
        counts = [sum(each.is_harmful for each in case.judged) for case in pair]
        is_lost = any(measure(pair.before) > measure(pair.after) for measure in MEASURES.values())
        return pair.is_broken and (is_lost or counts[1] > counts[0] or bool(+pair.lost_values))

    worse = retest.lasting(nlu, pairs, is_worse, varies)
    intents = {pair.after.command.label.intent for pair in worse}
    others = [pair for pair in pairs if pair.after.command.label.intent in intents]
    return worse + retest.lasting(nlu, others, lambda pair: pair.is_fixed, varies)


def _losses(pairs: Sequence[CasePair]) -> dict[str, list[str]]:
    """By intent: its new wrong values, and any net loss of what it had right."""
    losses = {}
    for intent, own in grouped(pairs, lambda pair: pair.after.command.label.intent).items():
        reasons, wrong = [], [found for pair in own if (found := pair.new_wrong_values)]
        if wrong:
            values = dict.fromkeys(
                f"{e.slot} {e.got!r}" + ("" if e.expected is None else f" for {e.expected!r}")
                for found in wrong
                for e in found
            )
            reasons.append(
                f"a new wrong or invented value in {_cases(len(wrong))}: " + listing(values, 3)
            )
        own = [pair for pair in own if pair.after.command.kind != "neighbour"]
        accepted = sum(before.accepted - after.accepted for before, after in own)
        understood = sum(before.intent_right - after.intent_right for before, after in own)
        values_lost = sum(pair.lost_values.total() for pair in own)
        if accepted > 0:
            reasons.append(f"{_cases(accepted)} fewer accepted")
        elif understood > 0:
            reasons.append(f"{_cases(understood)} fewer with the right intent")
        elif values_lost > 0:
            reasons.append(f"{values_lost:,} fewer of its values right")
        if reasons:
            losses[intent] = reasons
    return losses


def _cases(count: int) -> str:
    return f"{count:,} case{'s' * (count != 1)}"
