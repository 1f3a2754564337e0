"""Predictions for a corpus from a model that has not seen the utterance that it is asked about."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from noisyfs.core.errors import NoisyfsError
from noisyfs.core.hashing import Draws
from noisyfs.core.progress import progress
from noisyfs.corpus.utterance import Utterance
from noisyfs.language.tokens import text_key
from noisyfs.scoring.outcomes import Answer
from noisyfs.scoring.rows import answers_for

FOLDS = 5


def assign_folds(corpus: Sequence[Utterance]) -> dict[str, int]:
    """By text, so that a repeat is held out with its twin; each intent is dealt over the folds."""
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


def held_out_answers(
    model: Any, corpus: Sequence[Utterance], versions: Mapping[str, Sequence[Utterance]]
) -> dict[str, list[Answer]]:
    """`versions` holds, by id, an utterance and then each way in which it was heard."""
    folds = assign_folds(corpus)
    answers: dict[str, list[Answer]] = {}
    with progress("Cross-validating", FOLDS) as advance:
        for fold in range(FOLDS):
            held = {
                id: rows for id, rows in versions.items() if folds[text_key(rows[0].text)] == fold
            }
            if held:
                model.fit([row for row in corpus if folds[text_key(row.text)] != fold])
                answers |= plain_answers(model, held)
            advance(1)
    return answers


def plain_answers(
    model: Any, versions: Mapping[str, Sequence[Utterance]]
) -> dict[str, list[Answer]]:
    found = iter(answers_for(model, [row for rows in versions.values() for row in rows]))
    return {id: [next(found) for _ in rows] for id, rows in versions.items()}
