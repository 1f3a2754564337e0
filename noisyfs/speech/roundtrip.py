"""Speak, degrade, recognise: the one pipeline and cache that every engine goes through."""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock

from noisyfs.core.errors import NoisyfsError
from noisyfs.core.files import cache_dir
from noisyfs.core.hashing import Draws, content_hash
from noisyfs.core.progress import progress
from noisyfs.core.store import Store
from noisyfs.language.speakable import speakable
from noisyfs.language.tokens import text_key
from noisyfs.speech import audio
from noisyfs.speech.acoustics import Acoustics, degrade
from noisyfs.speech.budget import Budget, Estimate
from noisyfs.speech.executors import Workers, local_workers, ray_workers
from noisyfs.speech.interfaces import Clip, ClipError, Engine, Recogniser, Synthesiser
from noisyfs.speech.noise import NoiseSource

_SLOW_CHARACTERS_PER_SECOND = 8  # to price a clip before it exists


@dataclass(frozen=True)
class Recording:
    path: Path
    sha256: str
    seconds: float


@dataclass(frozen=True)
class ClipRequest:
    """A clip to be recognised: one text, by one voice, under drawn acoustics."""

    text: str
    voice: str
    acoustics: dict[str, Any]
    recording: Recording | None
    source_key: str  # names the audio before it is degraded
    key: str  # names the hypothesis


@dataclass(frozen=True)
class RoundTrip:
    synthesiser: Synthesiser | None  # None where every request is a recording
    recogniser: Recogniser
    acoustics: Acoustics = field(default_factory=Acoustics)
    seed: int = 0
    # The rest never changes a hypothesis.
    workers: int | None = None
    ray_address: str | None = None
    budget: Budget = field(default_factory=Budget)

    @cached_property
    def _noise(self) -> NoiseSource | None:
        return NoiseSource(self.acoustics.noise) if self.acoustics.noise else None

    @cached_property
    def _audio_store(self) -> Store:
        return _store("audio", self.synthesiser)

    @cached_property
    def _hypothesis_store(self) -> Store:
        return _store("hypotheses", self.recogniser)

    @property
    def settings(self) -> dict[str, Any]:
        speaker = self.synthesiser
        return {
            "synthesiser": speaker and {**speaker.settings, "voices": list(speaker.voices)},
            "recogniser": self.recogniser.settings,
            "acoustics": self._without_path(self.acoustics.changes()),
            "seed": self.seed,
        }

    def _without_path(self, acoustics: dict[str, Any]) -> dict[str, Any]:
        return acoustics | {"noise": self._noise.name} if self._noise else acoustics

    def request(
        self, text: str, voice: str = "", recording: Recording | None = None
    ) -> ClipRequest:
        """Draw what is not given. The draw depends on the text and the seed alone."""
        seed, spoken = (self.seed, text_key(text)), speakable(text)
        drawn = self._without_path(self.acoustics.draw(*seed))
        if recording:
            if "rate" in drawn:
                raise NoisyfsError("a speaking rate needs synthesis; it cannot change recordings")
            voice, source = "recording", content_hash(recording.sha256)
        elif self.synthesiser is None:
            raise NoisyfsError(f"there is neither a recording nor a synthesiser for {text!r}")
        else:
            voice = voice or Draws("voice", *seed).choice(sorted(self.synthesiser.voices))
            sound = type(self.synthesiser).__name__, self.synthesiser.voice_settings(voice)
            source = content_hash(sound, voice, drawn.get("rate", 1.0), spoken)
        listener = type(self.recogniser).__name__, self.recogniser.settings
        return ClipRequest(
            spoken, voice, drawn, recording, source, content_hash(source, drawn, listener)
        )

    def estimate(self, requests: Iterable[ClipRequest]) -> Estimate:
        return self._estimate(self._pending(requests))

    def _pending(self, requests: Iterable[ClipRequest]) -> list[ClipRequest]:
        distinct = {request.key: request for request in requests}
        return [request for key, request in distinct.items() if key not in self._hypothesis_store]

    def _estimate(self, pending: list[ClipRequest]) -> Estimate:
        unspoken = {
            request.source_key: request.text
            for request in pending
            if not request.recording and request.source_key not in self._audio_store
        }
        cost = sum(map(self.synthesiser.cost_usd, unspoken.values())) if self.synthesiser else 0.0
        for request in pending:
            seconds = (
                len(request.text) / _SLOW_CHARACTERS_PER_SECOND / request.acoustics.get("rate", 1)
            )
            seconds = request.recording.seconds if request.recording else seconds + 1
            cost += self.recogniser.cost_usd(seconds + request.acoustics.get("reverb_s", 0))
        return Estimate(len(unspoken), len(pending), cost)

    def hear(self, requests: Sequence[ClipRequest]) -> list[str]:
        """The raw hypothesis for each request. Each is cached as soon as it is known."""
        engines = [engine for engine in (self.synthesiser, self.recogniser) if engine]
        with ExitStack() as stack:
            if any(engine.requests_in_flight for engine in engines):
                # Two runs at once would pay for the same clips, and break the quotas.
                stack.enter_context(FileLock(cache_dir() / "paid.lock"))
            pending = self._pending(requests)
            estimate = self._estimate(pending)
            self.budget.approve(estimate)
            has_work = {id(self.synthesiser): estimate.to_speak, id(self.recogniser): len(pending)}
            needed = [
                engine for engine in engines if has_work[id(engine)] or engine.has_leftovers()
            ]
            if needed:
                self._run(pending, stack.enter_context(self._workers(needed)))
        return [(self._hypothesis_store.get(request.key) or b"").decode() for request in requests]

    @contextmanager
    def _workers(self, engines: Sequence[Engine]) -> Iterator[Workers]:
        services = [engine for engine in engines if engine.requests_in_flight]
        models = [engine for engine in engines if not engine.requests_in_flight]
        with ExitStack() as stack:
            for service in services:
                stack.enter_context(service.running())
            if self.ray_address and models:
                on_gpu = "cuda" in self.recogniser.settings.get("runtime", "")
                pool = ray_workers(self.ray_address, self.recogniser if on_gpu else None)
            else:
                pool = local_workers(models, self.workers)
            cores, spending = stack.enter_context(pool), threading.Lock()

            def call(engine: Any, method: str, priced: Any, *arguments: Any) -> Any:
                with spending:
                    self.budget.spend(engine.cost_usd(priced))
                if engine.requests_in_flight:
                    return getattr(engine, method)(*arguments)
                return cores.call(engine, method, *arguments)

            yield Workers(max([cores.count, *(s.requests_in_flight for s in services)]), call)

    def _run(self, pending: list[ClipRequest], workers: Workers) -> None:
        by_source = defaultdict(list)
        for request in pending:
            by_source[request.source_key].append(request)
        failures: list[str] = []

        def work(group: list[ClipRequest]) -> int:
            for request in group:
                try:
                    clip = Clip(self._samples(request, workers), request.text)
                    seconds = len(clip.samples) / audio.SAMPLE_RATE
                    hypothesis = workers.call(self.recogniser, "recognise", seconds, clip)
                    self._hypothesis_store.put(request.key, hypothesis.encode())
                except ClipError as error:
                    failures.append(f"\n  {request.text!r}: {error}")
            return len(group)

        with progress("Speech", len(pending)) as advance:
            _run_bounded(work, iter(by_source.values()), workers.count, advance)
        if failures:
            raise NoisyfsError(
                f"{len(failures):,} of {len(pending):,} clips failed. The rest are kept; "
                f"run the command again to retry these:{''.join(sorted(failures))}"
            )

    def _samples(self, request: ClipRequest, workers: Workers) -> np.ndarray:
        if request.recording:
            samples = audio.read_audio(request.recording.path)
        else:
            if (content := self._audio_store.get(request.source_key)) is None:
                speech = request.text, request.voice, request.acoustics.get("rate", 1.0)
                content = audio.encode(
                    workers.call(self.synthesiser, "speak", request.text, *speech)
                )
                self._audio_store.put(request.source_key, content)
            samples = audio.decode(content)  # so that fresh and cached audio are the same
        noise = self._noise.samples(request.acoustics["seed"]) if self._noise else None
        return degrade(samples, request.acoustics, noise)

    def audio(self, requests: Sequence[ClipRequest]) -> Iterator[np.ndarray]:
        """What the recogniser heard. Audio that has left the cache is spoken again."""
        lost = [t for t in requests if not t.recording and t.source_key not in self._audio_store]
        engines: list[Engine] = []
        if lost and self.synthesiser:
            engines = [self.synthesiser]
            cost = sum(self.synthesiser.cost_usd(request.text) for request in lost)
            self.budget.approve(Estimate(len(lost), 0, cost))
        with self._workers(engines) as workers:
            yield from (self._samples(request, workers) for request in requests)


def _store(name: str, engine: Engine | None) -> Store:
    is_paid = bool(engine and engine.requests_in_flight)
    return Store(f"paid-{name}" if is_paid else name, durable=is_paid)


def _run_bounded(
    work: Callable[[Any], int], items: Iterator[Any], threads: int, advance: Callable[[int], None]
) -> None:
    """After an error or Ctrl-C, nothing new starts, and what is running finishes and is cached."""
    with ThreadPoolExecutor(threads) as pool:
        running = {pool.submit(work, item) for item in islice(items, threads)}
        while running:
            done, running = wait(running, return_when=FIRST_COMPLETED)
            advance(sum(future.result() for future in done))
            running |= {pool.submit(work, item) for item in islice(items, len(done))}
