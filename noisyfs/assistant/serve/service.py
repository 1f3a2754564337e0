"""What every protocol shares: the pipeline, the lanes that run it, and its repair's reloading."""

import asyncio
import logging
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from noisyfs.assistant.pipeline import Pipeline
from noisyfs.assistant.serve import limits
from noisyfs.assistant.serve.lanes import Lane
from noisyfs.assistant.serve.preferences import preferences
from noisyfs.assistant.slots import Heard
from noisyfs.core.cores import core_count
from noisyfs.core.errors import NoisyfsError, listing
from noisyfs.corpus.catalogue import Value
from noisyfs.language import find_language
from noisyfs.models.base import BuiltInModel
from noisyfs.repair.file import load_repair
from noisyfs.speech.audio import SAMPLE_RATE, as_samples

logger = logging.getLogger(__name__)

_BATCH_SIZE = 16
_RELOAD_CHECK_S = 0.5


@dataclass(frozen=True)
class Query:
    """One request, whichever protocol brought it."""

    text: str | None = None
    alternatives: Sequence[str] = ()
    samples: np.ndarray | None = None
    slot: str | None = None
    prefer: Mapping[str, Sequence[Value]] = field(default_factory=dict)
    prompt: str = ""
    keywords: Sequence[str] = ()
    wants_intent: bool = False

    @property
    def seconds(self) -> float:
        return 0.0 if self.samples is None else len(self.samples) / SAMPLE_RATE

    @property
    def is_long(self) -> bool:
        preferred = (str(value) for values in self.prefer.values() for value in values)
        others = sum(map(len, (*self.alternatives, self.prompt, *self.keywords, *preferred)))
        return (
            max(map(len, (self.text or "", *self.alternatives))) > limits.LONG_TEXT_CHARACTERS
            or others > limits.LONG_REQUEST_CHARACTERS
            or self.seconds > limits.LONG_AUDIO_SECONDS
        )


class Served(NamedTuple):
    """What the pipeline made of a query."""

    heard: Heard
    parsed: dict[str, Any]  # as `Pipeline.parse` gives it; empty unless the intent was wanted


class WatchedFile:
    """Tells when a file is no longer as it was when this was made, or last asked."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._version = self._version_now()

    def _version_now(self) -> tuple[int, ...] | None:
        try:
            facts = self.path.stat()
        except OSError:
            return None
        return facts.st_ino, facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns

    async def changed(self) -> None:
        while (version := self._version_now()) == self._version:
            await asyncio.sleep(_RELOAD_CHECK_S)
        self._version = version


class Service:
    """Runs queries through a pipeline. Nothing of them is logged, cached or stored.

    Args:
        pipeline: What to run.
        listens_at_once: Whether to load the recogniser now, and not for the first recording.
    """

    def __init__(self, pipeline: Pipeline, listens_at_once: bool) -> None:
        self._has_listened = listens_at_once
        is_thread_safe = isinstance(pipeline.nlu, BuiltInModel)
        self._nlu_guard: AbstractContextManager[Any] = (
            nullcontext() if is_thread_safe else threading.Lock()
        )
        self.pipeline, self.is_repair_stale = self._tried(pipeline), False
        self._texts = Lane(self._work, threads=1, batch_size=_BATCH_SIZE)
        hosted = pipeline.recogniser.requests_in_flight if listens_at_once else 0
        self._recordings = Lane(self._work, threads=max(core_count(), hosted, 2))
        self._long = Lane(self._work, threads=max(core_count() // 4, 1))

    async def answer(self, query: Query) -> Served:
        short = self._texts if query.samples is None else self._recordings
        self._has_listened |= query.samples is not None
        return await (self._long if query.is_long else short).run(query)

    async def decode(self, recording: bytes) -> np.ndarray:
        return await asyncio.to_thread(as_samples, recording, limits.MOST_AUDIO_SECONDS)

    def check_language(self, codes: Sequence[str]) -> None:
        """Refuse a request for other languages than the one served, since it would be garbled."""
        own = self.pipeline.language
        named = (find_language(code) for code in codes)
        if codes and not any(language and language.iso == own.iso for language in named):
            raise NoisyfsError(f"this server hears {own.name} ({own.iso}), not {listing(codes)}")

    def _work(self, queries: Sequence[Query], pipeline: Pipeline | None = None) -> list[Served]:
        pipeline = pipeline or self.pipeline  # the same one throughout, whatever is reloaded
        heard = [_hear(pipeline, query) for query in queries]
        parsed: Iterator[dict[str, Any]] = iter([])
        if wanted := [h for h, query in zip(heard, queries, strict=True) if query.wants_intent]:
            with self._nlu_guard:
                parsed = iter(pipeline.understand(wanted))
        return [
            Served(each, next(parsed) if query.wants_intent else {})
            for each, query in zip(heard, queries, strict=True)
        ]

    def _tried(self, pipeline: Pipeline) -> Pipeline:
        """Use each part once, so that a bad one fails here and no caller waits for one to load."""
        text, silence = _example(pipeline), np.zeros(SAMPLE_RATE, np.float32)
        queries = [Query(text, wants_intent=pipeline.nlu is not None)]
        if self._has_listened:
            queries.append(Query(text, samples=silence))
            if not pipeline.recogniser.requests_in_flight:  # a service needs no waking
                queries.append(Query(samples=silence))
        self._work(queries, pipeline)
        return pipeline

    async def keep_repair_current(self, file: WatchedFile) -> None:
        """Take up the repair's file whenever it changes. The old repair answers until then."""

        def reloaded() -> Pipeline:
            return self._tried(self.pipeline.with_repair(load_repair(file.path)))

        while True:
            await file.changed()
            try:
                self.pipeline = await asyncio.to_thread(reloaded)
            except Exception as error:  # whatever the file holds, the server must go on
                self.is_repair_stale = True
                logger.warning(f"Keeping the earlier repair: {error}")
            else:
                self.is_repair_stale = False
                logger.info(f"Reloaded {file.path}")


def _hear(pipeline: Pipeline, query: Query) -> Heard:
    prefer = query.prefer
    if pipeline.repair and (query.prompt or query.keywords):
        prefer = preferences(pipeline.repair, prefer, query.prompt, query.keywords)
    return pipeline.hear(
        query.text, query.alternatives, audio=query.samples, slot=query.slot, prefer=prefer or None
    )


def _example(pipeline: Pipeline) -> str:
    """A text that reaches every stage: a row with a slot, and a value that is slightly wrong."""
    rows = (row.text for row in getattr(pipeline.nlu, "support", []) if row.spans)
    entries = pipeline.repair.catalogue.entries() if pipeline.repair else ()
    wordings = (f"{wording[:50]}a" for _, _, wording in entries)
    return f"{next(rows, 'hi')[:200]} {next(wordings, '')}"
