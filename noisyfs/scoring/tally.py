"""Checks a model's predictions, and counts what they got right in one condition."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from noisyfs.core.errors import NoisyfsError
from noisyfs.core.spans import is_tag
from noisyfs.corpus.utterance import Utterance
from noisyfs.episodes.episode import Episode
from noisyfs.scoring.metrics import Layout
from noisyfs.scoring.outcomes import Outcomes, TaggedAnswer
from noisyfs.scoring.result import ConditionScores


def as_answer(prediction: Any, query: Utterance) -> TaggedAnswer:
    """Check an object or a dict with `intent` and `tags` against its query."""
    if isinstance(prediction, Mapping):
        intent, tags = prediction.get("intent"), prediction.get("tags")
    else:
        intent = getattr(prediction, "intent", None)
        tags = getattr(prediction, "tags", None)
    if not isinstance(intent, str) or tags is None or isinstance(tags, (str, int, float, dict)):
        raise NoisyfsError("a prediction needs an `intent` (text) and `tags` (a list)")
    tags = tuple(tags)
    if len(tags) != len(query.tokens):
        raise NoisyfsError(f"{len(tags)} tags for the {len(query.tokens)} tokens of {query.id}")
    if tags != query.tags and (bad := [tag for tag in tags if not is_tag(tag)]):
        raise NoisyfsError(f"{bad[0]!r} is not a BIO tag (O, B-slot or I-slot)")
    return TaggedAnswer(intent, tags)


def layout_of(episodes: Sequence[Episode]) -> Layout:
    """Which utterance each query of these episodes is."""
    intents = {row.id: row.intent for episode in episodes for row in episode.query}
    index = {id: number for number, id in enumerate(intents)}
    return Layout(
        [episode.episode_id for episode in episodes],
        [episode.seed for episode in episodes],
        [[index[row.id] for row in episode.query] for episode in episodes],
        list(intents),
        list(intents.values()),
    )


def tally(
    clean: Sequence[Episode],
    episodes: Sequence[Episode],
    answers: Sequence[Sequence[TaggedAnswer]],
) -> ConditionScores:
    """Count the `answers` to each of `episodes`, whose queries' references are in `clean`."""
    every = [answer for found in answers for answer in found]
    outcomes = Outcomes(clean, episodes, every)
    counts = np.stack(outcomes.counts(), axis=1).astype(np.int16)
    as_bytes = counts.view(f"V{counts[0].nbytes}")[:, 0]  # far quicker to sort than rows
    _, firsts, numbers = np.unique(as_bytes, return_index=True, return_inverse=True)
    distinct = counts[firsts].tolist()
    faults = Counter(fault for answer in every for fault in answer.faults)
    return ConditionScores(outcomes.per_slot(), distinct, numbers.tolist(), faults=dict(faults))
