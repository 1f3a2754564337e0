"""Ranks what broke, from the trials of an audit."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, TypedDict

from noisyfs.assistant.trials import Trial
from noisyfs.core.groups import grouped
from noisyfs.hypotheses.hypothesis import HeardValue
from noisyfs.language.wer import error_rates
from noisyfs.scoring.rows import score_rows

_ALTERNATIVES = 5


class Findings(TypedDict):
    """What `audit` returns, and prints with `--json`. Rankings have the worst first."""

    corpus: str
    utterances: int
    audited: int  # how many of them were spoken
    set_aside: dict[str, int]
    voices: list[str]
    presets: list[str]
    recogniser: str
    model: str
    cross_validated: bool
    clean: dict[str, Any]  # each metric on the text as written
    heard: dict[str, Any]  # and on all hypotheses
    overview: list[dict[str, Any]]  # those two, then each voice and condition
    intents: list[dict[str, Any]]
    slots: list[dict[str, Any]]
    misheard_values: list[dict[str, Any]]
    respelled_values: list[dict[str, Any]]
    synonyms: list[dict[str, Any]]
    vocabulary: list[str]


def scores(trials: Sequence[Trial], clean: bool = False) -> dict[str, Any]:
    """The error rates and every metric, on the hypotheses or, with `clean`, on their references."""
    said = [trial.hypothesis.said for trial in trials]
    queries = said if clean else [trial.hypothesis.heard for trial in trials]
    answers = [trial.clean_answer if clean else trial.answer for trial in trials]
    rates = error_rates([] if clean else (trial.hypothesis.errors for trial in trials))
    rounded = {name: round(rate, 2) for name, rate in rates.items()}
    return rounded | score_rows(said, queries, answers)


def _commonest(texts: Iterable[str]) -> list[tuple[str, int]]:
    return Counter(texts).most_common(_ALTERNATIVES)


def _ranked(rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    for row in rows:
        row["break_rate"] = round(100 * row["broken"] / row["hearings"], 2)
    return sorted(rows, key=lambda row: (-row["break_rate"], -row["broken"]))


def rank_intents(trials: Sequence[Trial]) -> list[dict[str, Any]]:
    """Intents by how often the model is right on the written text and wrong on the heard one."""
    return _ranked(
        [
            {
                "intent": intent,
                "hearings": len(group),
                "broken": sum(trial.intent_broke for trial in group),
                "clean_accuracy": scores(group, clean=True)["intent_accuracy"],
                "heard_accuracy": scores(group)["intent_accuracy"],
                "taken_for": _commonest(trial.answer[0] for trial in group if trial.intent_broke),
            }
            for intent, group in grouped(trials, lambda trial: trial.hypothesis.said.intent).items()
        ]
    )


def rank_slots(values: Sequence[HeardValue]) -> list[dict[str, Any]]:
    return _ranked(
        [
            {
                "slot": slot,
                "hearings": len(group),
                "broken": sum(value.kind == "misheard" for value in group),
                "respelled": sum(value.kind == "spelling" for value in group),
                "worst_values": _commonest(" ".join(v.said) for v in group if v.kind == "misheard"),
            }
            for slot, group in grouped(values, lambda value: value.slot).items()
        ]
    )


def rank_values(values: Sequence[HeardValue], kind: str) -> list[dict[str, Any]]:
    return _ranked(
        [
            {
                "slot": slot,
                "value": group[0].written,
                "hearings": len(group),
                "broken": len(affected),
                "heard_as": _commonest(" ".join(value.heard) for value in affected),
            }
            for (slot, _), group in grouped(values, lambda value: (value.slot, value.said)).items()
            if (affected := [value for value in group if value.kind == kind])
        ]
    )
