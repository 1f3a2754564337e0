"""A model's answers to episodes. A built-in model's are kept, so that scoring can resume."""

import json
import zlib
from collections.abc import Mapping, Sequence
from typing import Any

from noisyfs.benchmark.folder import own_folder
from noisyfs.core.errors import located
from noisyfs.core.groups import grouped
from noisyfs.core.hashing import content_hash
from noisyfs.core.progress import progress
from noisyfs.core.store import Store
from noisyfs.episodes.episode import Episode
from noisyfs.models.base import BuiltInModel, is_built_in
from noisyfs.scoring.outcomes import Answer
from noisyfs.scoring.rows import answers_for
from noisyfs.scoring.selection import Selection

Answers = dict[tuple[str, str], list[Answer]]  # by condition and episode id


class _Journal:
    """Stores each episode's answers under the model's fingerprint and the rows' hash."""

    def __init__(
        self, model: BuiltInModel, selection: Selection, conditions: Sequence[str]
    ) -> None:
        benchmark, fingerprint = selection.benchmark, model.describe()["fingerprint"]
        self._store = Store("answers", folder=own_folder(benchmark.folder))
        self._prefixes = {
            name: content_hash(fingerprint, benchmark.entry(name, selection.split)["sha256"])[:24]
            for name in conditions
        }

    def get(self, condition: str, id: str) -> list[Answer] | None:
        if content := self._store.get(f"{self._prefixes[condition]} {id}"):
            return [(intent, tuple(tags)) for intent, tags in json.loads(zlib.decompress(content))]
        return None

    def put(self, condition: str, id: str, answers: list[Answer]) -> None:
        content = zlib.compress(json.dumps(answers).encode())
        self._store.put(f"{self._prefixes[condition]} {id}", content)


def answer_seed(model: Any, selection: Selection, conditions: Sequence[str], seed: int) -> Answers:
    """Answer one seed's episodes in each of `conditions`."""
    episodes = {
        (name, episode.episode_id): episode
        for name in conditions
        for episode in selection.episodes(name)
        if episode.seed == seed
    }
    journal = _Journal(model, selection, conditions) if is_built_in(model) else None
    answers = {key: found for key in episodes if journal and (found := journal.get(*key))}
    pending = {key: episode for key, episode in episodes.items() if key not in answers}
    if journal and pending:
        supports = {row for episode in pending.values() for row in episode.support}
        model.prepare(supports, {row for episode in pending.values() for row in episode.query})
    by_episode = grouped(pending, lambda key: key[1])
    with progress(f"Scoring seed {seed}", len(by_episode)) as advance:
        for keys in by_episode.values():
            for key, found in _answer(model, {key: pending[key] for key in keys}).items():
                answers[key] = found
                if journal:
                    journal.put(*key, found)
            advance(1)
    return answers


def _answer(model: Any, versions: Mapping[tuple[str, str], Episode]) -> Answers:
    """Answer one episode in each condition, fitting once for each distinct support set."""
    found = {}
    for support, keys in grouped(versions, lambda key: versions[key].support).items():
        model.fit(list(support))
        for key in keys:
            with located(f"episode {key[1]}"):
                found[key] = answers_for(model, versions[key].query, versions[key].nbest)
    return found
