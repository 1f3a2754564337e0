"""Sums up trials: overall, by condition, by intent and by slot."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

from typing_extensions import TypedDict

from noisyfs.assistant.acceptance import is_accepted, is_intent_right, recalled
from noisyfs.assistant.answers import Answer
from noisyfs.assistant.audit.cases import Command, Damage, Trial
from noisyfs.assistant.audit.harm import Mention, commonest
from noisyfs.core.groups import grouped
from noisyfs.core.spans import Span, spans_of
from noisyfs.corpus.utterance import Utterance
from noisyfs.language.tokens import join_tokens, locate
from noisyfs.language.wer import error_rates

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


def scored(trials: Iterable[Trial]) -> list[Trial]:
    """The trials that count for or against the NLU."""
    return [trial for trial in trials if not trial.command.unscored]


def written_answers(trials: Iterable[Trial]) -> dict[Command, Answer]:
    return {trial.command: trial.written_answer for trial in trials if trial.written_answer}


def heard_scores(trials: Sequence[Trial]) -> Scores:
    """Every metric on what was heard."""
    counted, errors = scored(trials), [t.damage.errors for t in trials if t.damage.errors]
    return {
        **{name: round(rate, 2) if errors else None for name, rate in error_rates(errors).items()},
        "command_acceptance": percent_true(trial.accepted for trial in counted),
        "intent_accuracy": percent_true(trial.intent_right for trial in counted),
        **_span_scores([(t.command, t.damage.heard, t.damage, t.answer) for t in counted]),
        "value_recall": percent_true(each for trial in counted for each in trial.recalled),
        "value_survival": percent_true(not harm for t in trials for harm in t.damage.harms),
    }


def written_scores(trials: Sequence[Trial]) -> Scores:
    """Every metric on the commands as they are written."""
    answers = written_answers(scored(trials))
    pairs = [(command.label, answer) for command, answer in answers.items()]
    return {
        **dict.fromkeys(error_rates([]), 0.0 if answers else None),
        "command_acceptance": percent_true(is_accepted(*pair) for pair in pairs),
        "intent_accuracy": percent_true(is_intent_right(*pair) for pair in pairs),
        **_span_scores([(c, c.text, c.row, a) for c, a in answers.items() if c.row]),
        "value_recall": percent_true(each for pair in pairs for each in recalled(*pair)),
        "value_survival": percent_true(True for label, _ in pairs for _ in label.values),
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
    for slot, _, start, end in answer.values:
        first = sum(right <= (start or 0) for _, right in ranges)
        found.add(Span(slot, first, sum(left < (end or 0) for left, _ in ranges)))
    return frozenset(found)


def overview(trials: Sequence[Trial], clean: Scores, heard: Scores) -> list[dict[str, Any]]:
    """The scores as written, on all that was heard, and under each condition."""
    by_condition = grouped(trials, lambda trial: trial.case.condition)
    return [
        {"name": "Text as written", **clean},
        {"name": "All heard speech", **heard},
        *({"name": name, **heard_scores(group)} for name, group in by_condition.items()),
    ]


def rank_intents(trials: Sequence[Trial]) -> list[IntentRow]:
    """The intents, those that break most often first."""
    rows = []
    for intent, own in grouped(trials, lambda trial: trial.command.label.intent).items():
        counted = scored(own) or own
        pairs = [(command.label, answer) for command, answer in written_answers(counted).items()]
        broken = [trial.answer.intent for trial in counted if trial.intent_broke]
        rows.append(
            IntentRow(
                intent=intent,
                utterances=len({trial.command for trial in counted}),
                hearings=len(counted),
                broken=len(broken),
                break_rate=round(100 * len(broken) / len(counted), 2),
                clean_accuracy=percent_true(is_intent_right(*pair) for pair in pairs),
                heard_accuracy=percent_true(trial.intent_right for trial in counted),
                clean_acceptance=percent_true(is_accepted(*pair) for pair in pairs),
                heard_acceptance=percent_true(trial.accepted for trial in counted),
                taken_for=commonest(broken),
                unscored=counted[0].command.unscored,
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
        for misheard in [[join_tokens(each.value.said) for each in group if each.harm]]
    ]
    return sorted(rows, key=lambda row: (-row["break_rate"], -row["broken"]))
