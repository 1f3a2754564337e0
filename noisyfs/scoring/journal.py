"""Keeps each episode's answers as they come, so that scoring can resume."""

import inspect
import json
import zlib
from contextlib import suppress
from typing import Any

from noisyfs.benchmark.folder import own_folder
from noisyfs.core.hashing import content_hash
from noisyfs.core.store import Store
from noisyfs.models.base import is_built_in
from noisyfs.scoring.outcomes import TaggedAnswer
from noisyfs.scoring.selection import Selection


class Journal:
    """Stores one model's answers, under its fingerprint and the hash of each condition's rows.

    Nothing proves that a user's model is unchanged, so its answers only bridge a failed run: call
    `forget` when a run ends well. They are also passed over if its module or attributes differ.
    """

    def __init__(self, model: Any, selection: Selection) -> None:
        self._selection = selection
        self._store = Store("answers", folder=own_folder(selection.benchmark.folder))
        self._model = model.describe()["fingerprint"] if is_built_in(model) else _traits(model)

    def _key(self, condition: str, episode_id: str) -> str:
        rows = self._selection.benchmark.entry(condition, self._selection.split)["sha256"]
        return f"{content_hash(self._model, rows)[:24]} {episode_id}"

    def get(self, condition: str, episode_id: str) -> list[TaggedAnswer] | None:
        if content := self._store.get(self._key(condition, episode_id)):
            rows = json.loads(zlib.decompress(content))
            return [TaggedAnswer(intent, *map(tuple, lists)) for intent, *lists in rows]
        return None

    def put(self, condition: str, episode_id: str, answers: list[TaggedAnswer]) -> None:
        content = zlib.compress(json.dumps(answers).encode())
        self._store.put(self._key(condition, episode_id), content)

    def forget(self, condition: str, episode_id: str) -> None:
        self._store.delete(self._key(condition, episode_id))


def _traits(model: Any) -> str:
    kind, source = type(model), ""
    with suppress(OSError, TypeError):  # a class from a notebook or a terminal has no file
        source = inspect.getsource(inspect.getmodule(kind) or kind)
    # A class that is defined again in one process keeps its name, but not its code.
    code = [hash(each.__code__) for each in vars(kind).values() if inspect.isfunction(each)]
    attributes = repr(getattr(model, "__dict__", {}))
    return content_hash(kind.__module__, kind.__qualname__, source or code, attributes)
