"""Sums up cases: overall, by condition, by intent and by slot."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

from typing_extensions import TypedDict

from noisyfs.assistant.acceptance import (
    has_wrong_value,
    is_accepted,
    is_intent_right,
    judge,
    recalled,
)
from noisyfs.assistant.audit.cases import Case, Damage
from noisyfs.assistant.audit.commands import Command
from noisyfs.assistant.audit.harm import Mention, commonest
from noisyfs.core.groups import grouped
from noisyfs.core.spans import Span, spans_of
from noisyfs.corpus.utterance import Utterance
from noisyfs.language.tokens import locate
from noisyfs.language.wer import error_rates
from noisyfs.models.answers import Answer

Scores = dict[str, float | None]  # in percent, by metric; None where nothing counts
_Marked = tuple[Command, str, Utterance | Damage, Answer]  # with a text, its tags and its answer


class IntentRow(TypedDict):
    """How one intent fares. It *breaks* where it is right in writing and wrong as heard."""

    intent: str
    utterances: int
    hearings: int
    broken: int
    break_rate: float
    clean_accuracy: float | None
    heard_accuracy: float | None
    clean_acceptance: float | None
    heard_acceptance: float | None
    taken_for: list[tuple[str, int]]
    unscored: str  # why it is kept out of the scores and the gate, if it is


class SlotRow(TypedDict):
    """How often one slot's values are misheard."""

    slot: str
    hearings: int
    broken: int
    break_rate: float
    respelled: int
    worst_values: list[tuple[str, int]]


def percent_true(outcomes: Iterable[bool]) -> float | None:
    listed = list(outcomes)
    return round(100 * sum(listed) / len(listed), 2) if listed else None


def examples(cases: Iterable[Case]) -> list[Case]:
    """The cases of the user's own requests. The rest were chosen for their risk."""
    return [case for case in cases if case.command.kind == "example"]


def scored(cases: Iterable[Case]) -> list[Case]:
    """The examples that count for or against the NLU."""
    return [case for case in examples(cases) if not case.command.unscored]


def counted(cases: Iterable[Case]) -> list[Case]:
    """Those, and the cases of listed values."""
    return [c for c in cases if c.command.kind != "neighbour" and not c.command.unscored]


def _in_writing(cases: Iterable[Case]) -> list[tuple[Case, Answer]]:
    """A case of each command that has a transcript, with the NLU's answer to that."""
    return list({c.command: (c, c.written) for c in cases if c.written}.values())


def _accepts(case: Case, answer: Answer) -> bool:
    return is_accepted(case.expected, answer, case.command.language)


def heard_scores(cases: Sequence[Case]) -> Scores:
    """Every metric on what was heard."""
    own, errors = scored(cases), [c.damage.errors for c in cases if c.damage.errors]
    return {
        **{name: round(rate, 2) if errors else None for name, rate in error_rates(errors).items()},
        "command_acceptance": percent_true(case.accepted for case in own),
        "wrong_value": percent_true(has_wrong_value(case.judged) for case in own),
        "plausible_wrong_value": percent_true(
            any(each.is_harmful and case.is_plausible(each) for each in case.judged) for case in own
        ),
        "intent_accuracy": percent_true(case.intent_right for case in own),
        **_span_scores([(c.command, c.heard.raw, c.damage, c.answer) for c in own]),
        "value_recall": percent_true(each for case in own for each in case.recalled),
        "value_survival": percent_true(not harm for c in cases for harm in c.damage.harms),
    }


def written_scores(cases: Sequence[Case]) -> Scores:
    """Every metric on the commands as they are written."""
    written = _in_writing(scored(cases))
    judged = (judge(c.expected, a, c.command.language, c.catalogue) for c, a in written)
    kept = (recalled(c.expected, a, c.command.language) for c, a in written)
    marked = [(c.command, c.command.text, c.command.said, a) for c, a in written]
    return {
        **dict.fromkeys(error_rates([]), 0.0 if written else None),
        "command_acceptance": percent_true(_accepts(*pair) for pair in written),
        "wrong_value": percent_true(map(has_wrong_value, judged)),
        "intent_accuracy": percent_true(is_intent_right(c.expected, a) for c, a in written),
        **_span_scores(marked),
        "value_recall": percent_true(each for own in kept for each in own),
        "value_survival": percent_true(True for case, _ in written for _ in case.expected.values),
    }


def _span_scores(cases: Sequence[_Marked]) -> Scores:
    """The metrics of where slots lie, which need marked text and an NLU that gives offsets."""
    marked = [case for case in cases if case[0].row]
    spans = right = plain_right = exact = 0
    if any(value.start is None for *_, answer in marked for value in answer.values):
        marked = []
    for command, text, tagged, answer in marked:
        gold, found = _spans(tagged.tags), _spans_in(text, tagged.tokens, answer)
        is_right = is_intent_right(command.label, answer)
        spans, plain_right = spans + len(gold) + len(found), plain_right + len(gold & found)
        right, exact = right + is_right * len(gold & found), exact + (is_right and gold == found)
    return {
        "slot_f1": round(200 * right / spans, 2) if spans else None,
        "plain_slot_f1": round(200 * plain_right / spans, 2) if spans else None,
        "exact_match": round(100 * exact / len(marked), 2) if marked else None,
    }


@lru_cache(maxsize=20_000)
def _spans(tags: tuple[str, ...]) -> frozenset[Span]:
    return frozenset(spans_of(tags))


@lru_cache(maxsize=20_000)
def _spans_in(text: str, tokens: tuple[str, ...], answer: Answer) -> frozenset[Span]:
    """An answer's slots as ranges of tokens."""
    ranges, found = (locate(text, tokens) or []) if answer.values else [], set()
    for slot, _, start, end, *_ in answer.values:
        first = sum(right <= (start or 0) for _, right in ranges)
        found.add(Span(slot, first, sum(left < (end or 0) for left, _ in ranges)))
    return frozenset(found)


def overview(cases: Sequence[Case], clean: Scores, heard: Scores) -> list[dict[str, Any]]:
    """The scores as written, on all that was heard, and under each condition."""
    by_condition = grouped(cases, lambda case: case.take.condition)
    return [
        {"name": "Text as written", **clean},
        {"name": "All heard speech", **heard},
        *({"name": name, **heard_scores(group)} for name, group in by_condition.items()),
    ]


def by_voice(cases: Sequence[Case]) -> list[dict[str, Any]]:
    """The scores of each voice or speaker, the least accepted first."""
    voices = grouped(cases, lambda case: case.heard.voice)
    rows = [(heard_scores(own), voice, len(own)) for voice, own in voices.items()]
    rows.sort(key=lambda row: row[0]["command_acceptance"] or 0)
    return [{"name": voice, "cases": count, **own} for own, voice, count in rows]


def rank_intents(cases: Sequence[Case]) -> list[IntentRow]:
    """The intents, those that break most often first."""
    rows = []
    for intent, own in grouped(cases, lambda case: case.command.label.intent).items():
        tested = scored(own) or own
        written = _in_writing(tested)
        broken = [case.answer.intent for case in tested if case.intent_broke]
        rows.append(
            IntentRow(
                intent=intent,
                utterances=len({case.command for case in tested}),
                hearings=len(tested),
                broken=len(broken),
                break_rate=round(100 * len(broken) / len(tested), 2),
                clean_accuracy=percent_true(is_intent_right(c.expected, a) for c, a in written),
                heard_accuracy=percent_true(case.intent_right for case in tested),
                clean_acceptance=percent_true(_accepts(*pair) for pair in written),
                heard_acceptance=percent_true(case.accepted for case in tested),
                taken_for=commonest(broken),
                unscored=tested[0].command.unscored,
            )
        )
    return sorted(rows, key=lambda row: (-row["break_rate"], row["heard_acceptance"] or 0))


def rank_slots(mentions: Sequence[Mention]) -> list[SlotRow]:
    """The slots, those whose values are most often misheard first."""
    rows = [
        SlotRow(
            slot=slot,
            hearings=len(group),
            broken=len(misheard),
            break_rate=round(100 * len(misheard) / len(group), 2),
            respelled=sum(each.value.kind == "spelling" for each in group),
            worst_values=commonest(misheard),
        )
        for slot, group in grouped(mentions, lambda each: each.value.slot).items()
        for misheard in [[each.text_of(each.value.said) for each in group if each.harm]]
    ]
    return sorted(rows, key=lambda row: (-row["break_rate"], -row["broken"]))
