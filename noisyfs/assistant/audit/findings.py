"""Ranks what broke, from the hearings of an audit."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from noisyfs.core.groups import grouped
from noisyfs.corpus.utterance import Utterance
from noisyfs.hypotheses.hypothesis import Row
from noisyfs.language.wer import error_rates
from noisyfs.projection.differences import kind_of
from noisyfs.projection.project import project
from noisyfs.scoring.outcomes import Answer
from noisyfs.scoring.rows import score_rows

_ALTERNATIVES = 5
DOUBTFUL = {"boundary_unsure", "unrelated", "slot_lost"}


class HeardValue(NamedTuple):
    slot: str
    written: str
    canonical: str
    said: tuple[str, ...]
    heard: tuple[str, ...]  # empty where the slot was lost
    kind: str  # same, spelling or misheard
    is_doubtful: bool  # its edges may be wrong


@dataclass(frozen=True)
class Heard:
    """One utterance, heard once."""

    said: Utterance
    row: Row
    preset: str

    @cached_property
    def heard(self) -> Utterance:
        return Utterance.coerce(self.row)

    @cached_property
    def values(self) -> list[HeardValue]:
        said, heard = self.said, self.heard.tokens
        is_doubtful = not DOUBTFUL.isdisjoint(self.row["flags"])
        marked = [(text, slot) for text, slot in said.pieces if slot]
        spans, values = project(said.tokens, said.tags, heard).spans, []
        for (text, slot), (label, tokens), span in zip(marked, said.values, spans, strict=True):
            found = heard[span.start : span.end] if span else ()
            kind = kind_of(tokens, found)
            values.append(
                HeardValue(label, text, slot.value or text, tokens, found, kind, is_doubtful)
            )
        return values


@dataclass(frozen=True)
class Trial(Heard):
    """With the model's answers to the clean and the heard text."""

    clean_answer: Answer
    answer: Answer

    @property
    def intent_broke(self) -> bool:
        return self.clean_answer[0] == self.said.intent != self.answer[0]


def scores(trials: Sequence[Trial], clean: bool = False) -> dict[str, Any]:
    said = [trial.said for trial in trials]
    queries = said if clean else [trial.heard for trial in trials]
    answers = [trial.clean_answer if clean else trial.answer for trial in trials]
    rates = error_rates([] if clean else (trial.row for trial in trials))
    rounded = {name: round(rate, 2) for name, rate in rates.items()}
    return rounded | score_rows(said, queries, answers)


def _commonest(texts: Iterable[str]) -> list[tuple[str, int]]:
    return Counter(texts).most_common(_ALTERNATIVES)


def _ranked(rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    for row in rows:
        row["break_rate"] = round(100 * row["broken"] / row["hearings"], 2)
    return sorted(rows, key=lambda row: (-row["break_rate"], -row["broken"]))


def rank_intents(trials: Sequence[Trial]) -> list[dict[str, Any]]:
    """An intent breaks when the model is right on the clean text and wrong on the heard one."""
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
            for intent, group in grouped(trials, lambda trial: trial.said.intent).items()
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
