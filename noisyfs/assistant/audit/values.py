"""Sums up the judged values: by slot, by who is to blame, and across the catalogue."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from typing_extensions import TypedDict

from noisyfs.assistant.acceptance import OUTCOMES, has_wrong_value, wrong_value_shares
from noisyfs.assistant.audit.cases import CULPRITS, Case
from noisyfs.assistant.audit.scores import counted, percent_true
from noisyfs.assistant.audit.stored import Fault
from noisyfs.core.groups import grouped
from noisyfs.corpus.catalogue import Catalogue, entity_of


class SlotOutcomes(TypedDict):
    """What became of one slot's values, in the examples and among the listed values."""

    slot: str
    wrong_value: float  # the share of its requests with a wrong or invented one
    outcomes: dict[str, int]


class WrongValue(Fault):
    """One wrong or invented value, and how often it was given."""

    is_listed: bool  # whether it is another of the slot's known values
    is_plausible: bool  # whether it is that, or a number
    is_neighbour: bool  # whether what was said is an unlisted value that the audit made up
    cases: int


class Coverage(TypedDict):
    """How much of the catalogue was spoken, and how the values beyond the examples fared."""

    values: int
    spoken: int
    by_slot: dict[str, list[int]]  # spoken, and all
    cases: int  # of listed values that no example holds
    command_acceptance: float | None
    wrong_value: float | None
    neighbours: int  # cases of unlisted values
    neighbours_replaced: int  # by a listed one


def slot_outcomes(cases: Sequence[Case]) -> list[SlotOutcomes]:
    """The slots, those with the largest share of wrong values first."""
    judged = [case.judged for case in counted(cases)]
    counts = Counter((each.slot, each.outcome) for own in judged for each in own)
    rows = [
        SlotOutcomes(slot=slot, wrong_value=share, outcomes={o: counts[slot, o] for o in OUTCOMES})
        for slot, share in wrong_value_shares(judged)["by_slot"].items()
    ]
    return sorted(rows, key=lambda row: -row["wrong_value"])


def blame(cases: Sequence[Case]) -> dict[str, dict[str, int]]:
    """By culprit and outcome, the values of the examples and lists that were not right."""
    counts = Counter((by, each.outcome) for case in counted(cases) for each, by in case.faults)
    return {by: {outcome: counts[by, outcome] for outcome in OUTCOMES[1:]} for by in CULPRITS}


def wrong_values(cases: Iterable[Case]) -> list[tuple[WrongValue, Case]]:
    """Each wrong or invented value with a case of it. The plausible ones lead."""
    faults = [
        (each, by, case)
        for case in cases
        if not case.command.unscored
        for each, by in case.faults
        if each.is_harmful
    ]
    rows = [
        (
            WrongValue(
                slot=each.slot,
                outcome=each.outcome,
                expected=each.expected,
                got=each.got,
                by=by,
                is_listed=own[0][2].is_listed(each),
                is_plausible=own[0][2].is_plausible(each),
                is_neighbour=own[0][2].command.kind == "neighbour",
                cases=len(own),
            ),
            own[0][2],
        )
        for (each, by), own in grouped(faults, lambda fault: fault[:2]).items()
    ]

    def order(row: WrongValue) -> tuple[bool, bool, int]:
        return not row["is_plausible"], row["is_neighbour"], -row["cases"]

    return sorted(rows, key=lambda pair: order(pair[0]))


def confusable(
    wrong: Iterable[WrongValue], sound_alikes: Iterable[dict[str, Any]]
) -> list[dict[str, Any]]:
    """Pairs of known values to rename or confirm: those that were confused, then the likely."""
    pairs: dict[object, dict[str, Any]] = {}
    confused = (
        (entity_of(row["slot"]), [str(row["expected"]), str(row["got"])], row["cases"])
        for row in wrong
        if row["outcome"] == "wrong" and row["is_listed"] and not row["is_neighbour"]
    )
    for slot, both, count in (*confused, *((e["slot"], e["values"], 0) for e in sound_alikes)):
        key = slot, frozenset(each.casefold() for each in both)
        pairs.setdefault(key, {"slot": slot, "values": both, "confused": 0})["confused"] += count
    return sorted(pairs.values(), key=lambda pair: -pair["confused"])


def replaced_neighbours(cases: Iterable[Case]) -> list[bool]:
    """For each case of an unlisted value, whether a listed one took its place."""
    return [
        any(
            each.outcome == "wrong" and each.expected not in case.catalogue.values(each.slot)
            for each in case.judged
        )
        for case in cases
        if case.command.kind == "neighbour"
    ]


def coverage(cases: Sequence[Case], catalogue: Catalogue) -> Coverage:
    commands = {case.command for case in cases}
    said = {(entity_of(v.slot), v.value) for command in commands for v in command.label.values}
    spoken = Counter(slot for slot, value in said if value in catalogue.values(slot))
    listed = [case for case in cases if case.command.kind == "listed"]
    replaced = replaced_neighbours(cases)
    return Coverage(
        values=len(catalogue),
        spoken=spoken.total(),
        by_slot={s: [spoken[s], n] for s in catalogue.slots if (n := len(catalogue.values(s)))},
        cases=len(listed),
        command_acceptance=percent_true(case.accepted for case in listed),
        wrong_value=percent_true(has_wrong_value(case.judged) for case in listed),
        neighbours=len(replaced),
        neighbours_replaced=sum(replaced),
    )
