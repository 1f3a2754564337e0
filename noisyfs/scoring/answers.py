"""Asks a model about a benchmark's episodes, and keeps what it has answered if it then fails."""

import logging
import traceback
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from noisyfs.core.errors import NoisyfsError, first_line
from noisyfs.core.groups import grouped
from noisyfs.core.progress import progress
from noisyfs.episodes.episode import Episode
from noisyfs.models.base import is_built_in
from noisyfs.models.chat.few_shot import FewShotChat
from noisyfs.scoring.journal import Journal
from noisyfs.scoring.outcomes import TaggedAnswer
from noisyfs.scoring.rows import answers_for
from noisyfs.scoring.selection import Selection

logger = logging.getLogger(__name__)

Key = tuple[str, str]  # a condition and an episode's id


class EpisodeError(NoisyfsError):
    """A user's model, or a chat model's server, failed in one episode."""


class Answering:
    """One run of a model over some conditions, seed by seed.

    Attributes:
        answers: Those so far. An episode has them in all the conditions, or in none.
    """

    def __init__(self, selection: Selection, conditions: Sequence[str]) -> None:
        self._selection = selection
        self.answers: dict[Key, list[TaggedAnswer]] = {}
        self._episodes = {(c, e.episode_id): e for c in conditions for e in selection.episodes(c)}
        self._users_journal: Journal | None = None

    def count_requests(self, chat: FewShotChat) -> int:
        """Say how many requests the whole run would send, less those that are cached."""
        keys: set[str] = set()
        for support, episodes in grouped(self._episodes.values(), lambda e: e.support).items():
            chat.fit(support)
            keys.update(chat.unasked(row.text for each in episodes for row in each.query))
        return len(keys)

    def answer_seed(self, model: Any, seed: int) -> None:
        journal, pending = self._journal(model), {}
        keys = (key for key, episode in self._episodes.items() if episode.seed == seed)
        for episode_id, own in grouped(keys, lambda key: key[1]).items():
            kept = {key: found for key in own if journal and (found := journal.get(*key))}
            if missing := {key: self._episodes[key] for key in own if key not in kept}:
                pending[episode_id] = kept, missing
            else:
                self.answers |= kept
        if is_built_in(model) and pending:
            episodes = [episode for _, missing in pending.values() for episode in missing.values()]
            supports = {row for episode in episodes for row in episode.support}
            model.prepare(supports, {row for episode in episodes for row in episode.query})
        with progress(f"Scoring seed {seed}", len(pending)) as advance:
            for episode_id, (kept, missing) in pending.items():
                with _blamed(model, episode_id):
                    fresh = _answer(model, missing)
                if journal:
                    for key, answers in fresh.items():
                        journal.put(*key, answers)
                self.answers |= kept | fresh
                advance(1)

    def _journal(self, model: Any) -> Journal | None:
        if isinstance(model, FewShotChat):  # it has a cache of its own
            return None
        if is_built_in(model):
            return Journal(model, self._selection)
        if self._users_journal is None:  # made before the first fit changes the model
            self._users_journal = journal = Journal(model, self._selection)
            if kept := {key[1] for key in self._episodes if journal.get(*key)}:
                logger.warning(f"Reusing {len(kept):,} episodes from a run that did not finish.")
        return self._users_journal

    def finish(self) -> None:
        """Drop the stored answers of a user's model, so that its next run starts afresh."""
        if self._users_journal:
            for key in self.answers:
                self._users_journal.forget(*key)


@contextmanager
def _blamed(model: Any, episode_id: str) -> Iterator[None]:
    """Name the episode in an error, and say where a user's code raised it."""
    try:
        yield
    except NoisyfsError as error:
        raise EpisodeError(f"episode {episode_id}: {error}") from None
    except Exception as error:
        if is_built_in(model):
            raise
        frame = traceback.extract_tb(error.__traceback__)[-1]
        raise EpisodeError(
            f"episode {episode_id}: {type(model).__name__} raised {type(error).__name__} "
            f"({Path(frame.filename).name}, line {frame.lineno}): {first_line(error)}"
        ) from error


def _answer(model: Any, versions: Mapping[Key, Episode]) -> dict[Key, list[TaggedAnswer]]:
    """Answer one episode in each condition, fitting once for each distinct support set."""
    found = {}
    for support, keys in grouped(versions, lambda key: versions[key].support).items():
        model.fit(list(support))
        for key in keys:
            found[key] = answers_for(model, versions[key].query, versions[key].nbest)
    return found
