"""The Piper synthesiser."""

import json
import re
import textwrap
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from noisyfs.core.errors import NoisyfsError
from noisyfs.core.hashing import file_hash
from noisyfs.core.weights import hub_file
from noisyfs.language.wording import reworded
from noisyfs.speech.audio import resample
from noisyfs.speech.interfaces import Synthesiser, loaded_once
from noisyfs.speech.onnx_graph import cached_session

if TYPE_CHECKING:
    from piper import PiperVoice

DEFAULT_VOICES = ("en_US-ljspeech-medium", "en_US-john-medium")
_REPOSITORY = "rhasspy/piper-voices"
_GRAPH_VERSION = 1  # raise it whenever a text would sound different, since it keys the cache
_LONGEST_SENTENCE = 300  # characters


def voice_files(voice: str) -> tuple[Path, Path]:
    """A voice's model and its configuration."""
    if voice.endswith(".onnx"):
        files = Path(voice), Path(f"{voice}.json")
        if not all(file.is_file() for file in files):
            raise NoisyfsError(f"a Piper voice needs both {files[0]} and {files[1]}")
        return files
    match = re.fullmatch(r"(([a-z]+)_[A-Z]+)-([\w]+)-(\w+)", voice)
    if not match:
        raise NoisyfsError(
            f"{voice!r} is not a Piper voice: give a name like {DEFAULT_VOICES[0]} or an .onnx file"
        )
    locale, language, speaker, quality = match.groups()
    name = f"{language}/{locale}/{speaker}/{quality}/{voice}.onnx"
    return hub_file(_REPOSITORY, name), hub_file(_REPOSITORY, f"{name}.json")


@loaded_once
def _load_voice(voice: str, sha256: str) -> "PiperVoice":
    from piper import PiperConfig, PiperVoice

    model, config = voice_files(voice)
    if file_hash(model) != sha256:
        raise NoisyfsError(
            f"this machine's copy of the voice {voice} differs from the expected one"
        )

    def rewrite() -> bytes:
        from noisyfs.speech.piper.graph import speed_up

        return speed_up(model)

    session = cached_session(f"piper-{sha256[:40]}-v{_GRAPH_VERSION}", rewrite)
    return PiperVoice(session, PiperConfig.from_dict(json.loads(config.read_bytes())))


class Piper(Synthesiser):
    thread_safe = True

    def __init__(self, voices: Sequence[str] = DEFAULT_VOICES) -> None:
        self._sources = {Path(voice).name.removesuffix(".onnx"): voice for voice in voices}
        self.voices = tuple(self._sources)

    @cached_property
    def _hashes(self) -> dict[str, str]:
        return {name: file_hash(voice_files(voice)[0]) for name, voice in self._sources.items()}

    @property
    def settings(self) -> dict[str, Any]:
        return {"engine": "piper", "voice_sha256": self._hashes}

    def voice_settings(self, voice: str) -> dict[str, Any]:
        return {"engine": "piper", "sha256": self._hashes[voice], "graph": _GRAPH_VERSION}

    @contextmanager
    def running(self) -> Iterator[None]:
        for voice in self.voices:
            _load_voice(self._sources[voice], self._hashes[voice])
        yield

    def speak(self, text: str, voice: str, rate: float) -> np.ndarray:
        from piper import SynthesisConfig

        model = _load_voice(self._sources[voice], self._hashes[voice])
        # Piper has no seed; with no sampling noise it repeats exactly.
        options = SynthesisConfig(
            noise_scale=0.0, noise_w_scale=0.0, length_scale=model.config.length_scale / rate
        )
        text = reworded(text)
        # Memory grows with a sentence's length, so one that runs on is spoken in parts.
        runs_on = max(map(len, re.split(r"[.!?] ", text))) > _LONGEST_SENTENCE
        parts = textwrap.wrap(text, _LONGEST_SENTENCE) if runs_on else [text]
        sentences = [c.audio_float_array for part in parts for c in model.synthesize(part, options)]
        return resample(np.concatenate(sentences or [np.zeros(1)]), model.config.sample_rate)
