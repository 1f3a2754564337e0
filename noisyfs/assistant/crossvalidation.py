"""Splits a corpus into folds, so that no model is scored on an utterance that it has seen."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from noisyfs.core.errors import NoisyfsError
from noisyfs.core.groups import grouped
from noisyfs.core.hashing import Draws
from noisyfs.core.progress import progress
from noisyfs.corpus.utterance import Utterance
from noisyfs.hypotheses.hypothesis import Hypothesis
from noisyfs.language.tokens import text_key

FOLDS = 5


class Fold(NamedTuple):
    """One round of cross-validation."""

    number: int
    rows: list[Utterance]  # to fit on
    hypotheses: list[Hypothesis]  # of those rows
    held_out: list[Hypothesis]  # of the other rows


def assign_folds(corpus: Sequence[Utterance]) -> dict[str, int]:
    """The fold of each distinct text. Repeats share one, and each intent is spread over all."""
    keys = defaultdict(set)
    for row in corpus:
        keys[row.intent].add(text_key(row.text))
    folds: dict[str, int] = {}
    for intent in sorted(keys):
        for key in Draws("folds", intent).stream(sorted(keys[intent])):
            folds.setdefault(key, len(folds) % FOLDS)
    if len(folds) < 2:
        raise NoisyfsError("cross-validation needs at least two different utterances")
    return folds


def folds_of(corpus: Sequence[Utterance], hypotheses: Sequence[Hypothesis]) -> Iterator[Fold]:
    """Each fold that holds out any of the hypotheses, with a progress bar."""
    fold_of = assign_folds(corpus)
    by_fold = grouped(hypotheses, lambda hypothesis: fold_of[text_key(hypothesis.said.text)])
    with progress("Cross-validating", len(by_fold)) as advance:
        for number, held_out in sorted(by_fold.items()):
            rows = [row for row in corpus if fold_of[text_key(row.text)] != number]
            others = [h for h in hypotheses if fold_of[text_key(h.said.text)] != number]
            yield Fold(number, rows, others, held_out)
            advance(1)
