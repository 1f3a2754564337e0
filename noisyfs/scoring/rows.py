"""Asks a model about labelled rows, and scores rows that are in no episode."""

from collections.abc import Sequence
from inspect import signature
from itertools import zip_longest
from typing import Any

from noisyfs.core.errors import NoisyfsError
from noisyfs.corpus.utterance import Utterance
from noisyfs.episodes.episode import Episode, NBest, slot_labels
from noisyfs.models.answers import Answer, read_answer
from noisyfs.models.chat.few_shot import FewShotChat
from noisyfs.scoring.metrics import METRICS, Metric
from noisyfs.scoring.outcomes import TaggedAnswer
from noisyfs.scoring.placing import placed
from noisyfs.scoring.tally import as_answer, layout_of, tally


def answers_for(
    model: Any, queries: Sequence[Utterance], nbest: Sequence[NBest] = ()
) -> list[TaggedAnswer]:
    """Give a model's checked answers. It sees each query's tokens or its text, and no labels.

    A model whose `predict` has a parameter `nbest` also gets each query's ranked hypotheses: those
    given here, or else a list of the query alone.
    """
    if isinstance(model, FewShotChat):
        return list(map(placed, model.answers([row.text for row in queries]), queries))
    if not callable(getattr(model, "predict", None)):
        return [placed(_parsed(model, row.text), row) for row in queries]
    more = {}
    if "nbest" in signature(model.predict).parameters:
        alone = ([{"text": row.text, "score": None}] for row in queries)
        ranked = (given or own for own, given in zip_longest(alone, nbest))
        more["nbest"] = [list(map(dict, each)) for each in ranked]  # copies, as episodes share them
    predictions = list(model.predict([list(row.tokens) for row in queries], **more))
    if len(predictions) != len(queries):
        raise NoisyfsError(
            f"the model gave {len(predictions)} predictions for {len(queries)} queries"
        )
    return list(map(as_answer, predictions, queries))


def _parsed(model: Any, text: str) -> Answer | None:
    given = model.parse(text)
    try:
        return read_answer(given)
    except NoisyfsError:
        return None


def score_rows(
    references: Sequence[Utterance], queries: Sequence[Utterance], answers: Sequence[TaggedAnswer]
) -> dict[str, Any]:
    """Each metric over all the rows at once, with every slot scored; None if nothing counts."""
    scored = slot_labels(references)
    clean, heard = (Episode("", 0, (), tuple(rows), scored) for rows in (references, queries))
    counts, layout = tally([clean], [heard], [answers]).counts, layout_of([heard])
    metrics = {name: Metric(name, counts, layout) for name in METRICS}
    return {name: round(metric.mean, 2) if metric else None for name, metric in metrics.items()}
