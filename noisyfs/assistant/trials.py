"""Asks a model about each utterance, both as written and as heard."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from noisyfs.hypotheses.hypothesis import Hypothesis
from noisyfs.scoring.outcomes import Answer
from noisyfs.scoring.rows import answers_for
from noisyfs.training.load import load_model


class Trial(NamedTuple):
    """A hypothesis, with a model's answers to its reference and to it."""

    hypothesis: Hypothesis
    clean_answer: Answer
    answer: Answer

    @property
    def intent_broke(self) -> bool:
        return self.clean_answer[0] == self.hypothesis.said.intent != self.answer[0]


def model_to_test(model: Any, device: str) -> Any:
    """The model that a name or a folder stands for, or else the caller's own object."""
    return load_model(model, device) if isinstance(model, (str, Path)) else model


def run_trials(model: Any, hypotheses: Sequence[Hypothesis]) -> list[Trial]:
    rows = list(dict.fromkeys(row for each in hypotheses for row in (each.said, each.heard)))
    answers = dict(zip(rows, answers_for(model, rows), strict=True))
    return [Trial(each, answers[each.said], answers[each.heard]) for each in hypotheses]
