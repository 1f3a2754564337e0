"""Speak, degrade, recognise: the one pipeline and cache that every engine goes through."""

import json
import threading
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from filelock import FileLock

from noisyfs.core.errors import NoisyfsError, problem_lines
from noisyfs.core.files import cache_dir
from noisyfs.core.hashing import Draws, content_hash
from noisyfs.core.progress import progress
from noisyfs.core.store import Store
from noisyfs.language import Language, tokens_v1
from noisyfs.speech import audio
from noisyfs.speech.acoustics import Acoustics, degrade
from noisyfs.speech.budget import Budget, Estimate
from noisyfs.speech.executors import Workers, local_workers, ray_workers, run_bounded
from noisyfs.speech.interfaces import Alternative, Clip, ClipError, Engine, Recogniser, Synthesiser
from noisyfs.speech.migration import CacheMigration
from noisyfs.speech.noise import NoiseSource
from noisyfs.speech.pronunciations import Pronunciation, Pronunciations
from noisyfs.speech.requests import ClipRequest, Recording, hypothesis_key

_SLOW_CHARACTERS_PER_SECOND = 8  # to price a clip before it exists


@dataclass(frozen=True)
class RoundTrip:
    """A synthesiser, acoustics and a recogniser, with their caches and their workers."""

    synthesiser: Synthesiser | None  # None where every request is a recording
    recogniser: Recogniser
    language: Language
    acoustics: Acoustics
    seed: int
    pronunciations: Pronunciations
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
    def _migration(self) -> CacheMigration:
        return CacheMigration(self.synthesiser, self.recogniser)

    @property
    def settings(self) -> dict[str, Any]:
        speaker = self.synthesiser
        return {
            "synthesiser": speaker and {**speaker.settings, "voices": list(speaker.voices)},
            "recogniser": self.recogniser.settings,
            "acoustics": self._without_path(self.acoustics.changes()),
            "seed": self.seed,
            **self.pronunciations.settings,
        }

    def _without_path(self, acoustics: dict[str, Any]) -> dict[str, Any]:
        """The acoustics, with a folder of noise named by its content."""
        return acoustics | {"noise": self._noise.name} if self._noise else acoustics

    def request(
        self, text: str, voice: str = "", recording: Recording | None = None
    ) -> ClipRequest:
        """Plan one clip. Its acoustics and voice are drawn from the text and the seed alone."""
        # Another tokeniser would redraw every clip's voice, and paid clips with them.
        name = tokens_v1.text_key(text) if text or not recording else recording.sha256
        seed, said = (self.seed, name), self.language.spoken(text)
        script = self.pronunciations.apply(said)
        drawn = self._without_path(self.acoustics.draw(*seed))
        if recording:
            if "rate" in drawn:
                raise NoisyfsError("a speaking rate needs synthesis; it cannot change recordings")
            voice, source = "recording", content_hash(recording.sha256)
        elif (speaker := self.synthesiser) is None:
            raise NoisyfsError(f"there is neither a recording nor a synthesiser for {text!r}")
        else:
            voice = voice or Draws("voice", *seed).choice(sorted(speaker.voices))
            kind, rate = type(speaker).__name__, drawn.get("rate", 1.0)
            sound = kind, speaker.voice_settings(voice)
            source = content_hash(sound, voice, rate, speaker.wording(script))
        key = hypothesis_key(source, drawn, self.recogniser)
        return ClipRequest(said, script, voice, drawn, recording, source, key)

    def pronounce(self, text: str) -> Pronunciation | None:
        """How the synthesiser says a text, if it can tell."""
        said = self.language.spoken(text)
        ipa = (
            self.synthesiser.phonemes(self.pronunciations.apply(said)) if self.synthesiser else None
        )
        return None if ipa is None else Pronunciation(ipa, self.pronunciations.origin(said))

    def estimate(self, requests: Iterable[ClipRequest]) -> Estimate:
        """The work that the cache does not hold, and its cost."""
        return self._estimate(self._look_up(requests)[1])

    def _look_up(
        self, requests: Iterable[ClipRequest]
    ) -> tuple[dict[str, bytes], list[ClipRequest]]:
        """The cached results by key, and the distinct requests that have none."""
        found, pending, store = {}, [], self._hypothesis_store
        for key, request in {request.key: request for request in requests}.items():
            if (content := store.get(key)) is None:
                content = self._migration.hypothesis(store, request)
            if content is None:
                pending.append(request)
            else:
                found[key] = content
        return found, pending

    def _unspoken(self, requests: Iterable[ClipRequest]) -> list[ClipRequest]:
        """Those that need speech which the cache does not hold."""
        has_audio = self._migration.has_audio
        return [r for r in requests if not (r.recording or has_audio(self._audio_store, r))]

    def _estimate(self, pending: list[ClipRequest]) -> Estimate:
        unspoken = {request.source_key: request.script for request in self._unspoken(pending)}
        cost = sum(map(self.synthesiser.cost_usd, unspoken.values())) if self.synthesiser else 0.0
        speaking = cost
        for request in pending:
            seconds = len(request.text) / _SLOW_CHARACTERS_PER_SECOND / request.rate
            seconds = request.recording.seconds if request.recording else seconds + 1
            cost += self.recogniser.cost_usd(seconds + request.acoustics.get("reverb_s", 0))
        unpriced = self.recogniser.unpriced(len(pending))
        return Estimate(len(unspoken), len(pending), cost, speaking, unpriced)

    def hear(self, requests: Sequence[ClipRequest]) -> list[str]:
        """The best hypothesis for each request."""
        return [ranked[0].text for ranked in self.rank(requests)]

    def rank(self, requests: Sequence[ClipRequest]) -> list[list[Alternative]]:
        """Each request's hypotheses, best first. They are cached as soon as they are known."""
        engines = [engine for engine in (self.synthesiser, self.recogniser) if engine]
        with ExitStack() as stack:
            if any(engine.is_paid for engine in engines):
                # Two runs at once would pay for the same clips, and break the quotas.
                stack.enter_context(FileLock(cache_dir() / "paid.lock"))
            found, pending = self._look_up(requests)
            estimate = self._estimate(pending)
            self.budget.approve(estimate)
            has_work = {id(self.synthesiser): estimate.to_speak, id(self.recogniser): len(pending)}
            needed = [
                engine for engine in engines if has_work[id(engine)] or engine.has_leftovers()
            ]
            if needed:
                found |= self._run(pending, stack.enter_context(self._workers(needed)))
        texts = (found[request.key].decode() for request in requests)
        if self.recogniser.n_best == 1:
            return [[Alternative(text)] for text in texts]
        return [[Alternative(*pair) for pair in json.loads(text)] for text in texts]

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

            def call(engine: Engine, method: str, cost_usd: float, *arguments: Any) -> Any:
                with spending:
                    self.budget.spend(cost_usd, engine.unpriced(1))
                if engine.requests_in_flight:
                    return getattr(engine, method)(*arguments)
                return cores.call(engine, method, *arguments)

            yield Workers(max([cores.count, *(s.requests_in_flight for s in services)]), call)

    def _run(self, pending: list[ClipRequest], workers: Workers) -> dict[str, bytes]:
        results: dict[str, bytes] = {}  # kept here too, since the cache may evict them
        failures: list[str] = []
        size = self.recogniser.batch_size

        def hear(batch: list[ClipRequest]) -> None:
            try:
                for request, content in zip(batch, self._recognise(batch, workers), strict=True):
                    results[request.key] = content.encode()
                    self._hypothesis_store.put(request.key, results[request.key])
            except ClipError as error:
                if len(batch) > 1:  # find the clip at fault, and keep the rest
                    for request in batch:
                        hear([request])
                else:
                    failures.append(f"{batch[0].label}: {error}")

        def work(task: list[ClipRequest]) -> int:
            for start in range(0, len(task), size):
                hear(task[start : start + size])
            return len(task)

        with progress("Speech", len(pending)) as advance:
            run_bounded(work, _tasks(pending, size), workers.count, advance)
        if failures:
            raise NoisyfsError(
                f"{len(failures):,} of {len(pending):,} clips failed. The rest are kept; "
                f"run the command again to retry these:{problem_lines(sorted(failures))}"
            )
        return results

    def _recognise(self, batch: list[ClipRequest], workers: Workers) -> list[str]:
        """What the cache holds for each request: its hypothesis, or its n-best list as JSON."""
        clips = [Clip(self._samples(request, workers), request.text) for request in batch]
        engine = self.recogniser
        costs = [engine.cost_usd(len(clip.samples) / audio.SAMPLE_RATE) for clip in clips]
        if engine.n_best == 1:
            return workers.call(engine, "recognise_batch", sum(costs), clips)
        lists = (workers.call(engine, "rank", *pair) for pair in zip(costs, clips, strict=True))
        return [json.dumps(ranked or [Alternative("")]) for ranked in lists]

    def _samples(self, request: ClipRequest, workers: Workers) -> np.ndarray:
        if request.recording:
            samples = audio.read_audio(request.recording.path)
        else:
            if (content := self._audio_store.get(request.source_key)) is None:
                speech = request.script, request.voice, request.rate
                cost = self.synthesiser.cost_usd(request.script) if self.synthesiser else 0.0
                content = audio.encode(workers.call(self.synthesiser, "speak", cost, *speech))
                self._audio_store.put(request.source_key, content)
            samples = audio.decode(content)  # so that fresh and cached audio are the same
        noise = self._noise.samples(request.acoustics["seed"]) if self._noise else None
        return degrade(samples, request.acoustics, noise)

    def audio(self, requests: Sequence[ClipRequest]) -> Iterator[np.ndarray]:
        """What the recogniser heard. Audio that has left the cache is spoken again."""
        lost = self._unspoken(requests)
        engines: list[Engine] = []
        if lost and self.synthesiser:
            engines = [self.synthesiser]
            cost = sum(self.synthesiser.cost_usd(request.script) for request in lost)
            self.budget.approve(Estimate(len(lost), 0, cost, cost))
        with self._workers(engines) as workers:
            yield from (self._samples(request, workers) for request in requests)


def _tasks(requests: list[ClipRequest], least: int) -> Iterator[list[ClipRequest]]:
    """Divide requests into tasks of `least` or more, with all that share their speech in one."""
    by_source = defaultdict(list)
    for request in requests:
        by_source[request.source_key].append(request)
    task: list[ClipRequest] = []
    for group in by_source.values():
        task += group
        if len(task) >= least:
            yield task
            task = []
    if task:
        yield task


def _store(name: str, engine: Engine | None) -> Store:
    is_paid = bool(engine and engine.is_paid)
    return Store(f"paid-{name}" if is_paid else name, durable=is_paid)
