"""What a synthesiser and a recogniser are. Subclass either to bring your own."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, wraps
from typing import Any, NamedTuple, TypeVar

import numpy as np

from noisyfs.core.errors import NoisyfsError
from noisyfs.language import ENGLISH, Language, find_language

Loader = TypeVar("Loader", bound=Callable[..., Any])


class ClipError(NoisyfsError):
    """One clip failed. The others go on, and the next run tries it again."""


@dataclass(frozen=True)
class Clip:
    """The audio that a recogniser is given."""

    samples: np.ndarray  # float32, mono, 16 kHz
    draft: str = ""  # what was said; it may speed decoding up, and must not steer it


class Alternative(NamedTuple):
    """One entry of an n-best list."""

    text: str
    score: float | None = None  # higher is likelier; Whisper's is a log-probability


class Engine(ABC):
    """What synthesisers and recognisers share."""

    thread_safe = False  # whether several clips may be in one instance at once
    requests_in_flight = 0  # above zero for a remote service, which runs on threads of its own

    @property
    @abstractmethod
    def settings(self) -> dict[str, Any]:
        """All that decides the output. It keys the cache and goes in the manifest."""

    @property
    def label(self) -> str:
        """A short name, for the rows that it makes."""
        return str(self.settings.get("model") or self.settings.get("engine") or type(self).__name__)

    @property
    def is_paid(self) -> bool:
        """Whether its results cost money, and so are kept in a cache that is never trimmed."""
        return bool(self.requests_in_flight)

    def unpriced(self, clips: int) -> dict[str, int]:
        """By address, the requests for so many clips whose price is not known."""
        return {}

    @contextmanager
    def running(self) -> Iterator[None]:
        """Surrounds a run that has work for this engine: check before, clean up after."""
        yield

    def has_leftovers(self) -> bool:
        """Whether an earlier run left something for `running` to clean up."""
        return False


class Synthesiser(Engine):
    """Turns text into speech, in one of its voices."""

    voices: Sequence[str] = ("default",)

    @abstractmethod
    def speak(self, text: str, voice: str, rate: float) -> np.ndarray:
        """Mono samples at 16 kHz. A rate above 1 is faster."""

    def voice_settings(self, voice: str) -> dict[str, Any]:
        """All that decides how this one voice sounds."""
        return self.settings

    def wording(self, text: str) -> str:
        """The words that `speak` says for a text, if it rewords it. They key the cached audio."""
        return text

    def phonemes(self, text: str) -> str | None:
        """What the first voice says for a text, in IPA, if the engine can tell."""
        return None

    def cost_usd(self, text: str) -> float:
        """The price of speaking a text."""
        return 0.0


class Recogniser(Engine):
    """Turns speech into text."""

    n_best = 1  # above 1, `rank` is called in place of `recognise`; put it in `settings` too
    batch_size = 1  # above 1, `recognise_batch` is given up to so many clips at once

    @abstractmethod
    def recognise(self, clip: Clip) -> str:
        """The raw hypothesis."""

    def recognise_batch(self, clips: Sequence[Clip]) -> list[str]:
        """The raw hypothesis for each of several clips."""
        return [self.recognise(clip) for clip in clips]

    def rank(self, clip: Clip) -> list[Alternative]:
        """Up to `n_best` hypotheses, best first."""
        return [Alternative(self.recognise(clip))]

    def cost_usd(self, seconds: float) -> float:
        """The price of recognising a clip of this length."""
        return 0.0


def check_voice(voice: str, locales: Sequence[str], language: Language) -> None:
    """Refuse a voice that speaks only other languages. English may use one, for its accent."""
    spoken = [known for known in map(find_language, locales) if known]
    if spoken and language != ENGLISH and all(each.iso != language.iso for each in spoken):
        raise NoisyfsError(
            f"the voice {voice} speaks {spoken[0].name}, and the language is {language.name}. "
            "Name other --voices, or another --language."
        )


_UNLOADERS: list[Callable[[], None]] = []


def loaded_once(load: Loader) -> Loader:
    """Load a model once per process, outside its engine, which can then be sent to a cluster."""
    cached, lock = cache(load), threading.Lock()
    _UNLOADERS.append(cached.cache_clear)

    @wraps(load)
    def locked(*arguments: Any) -> Any:
        with lock:
            return cached(*arguments)

    return locked  # type: ignore[return-value]


def unload_models() -> None:
    """Free the speech models, to make room for other work. Each loads again when it is needed."""
    for unload in _UNLOADERS:
        unload()
