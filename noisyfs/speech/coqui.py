"""The Coqui synthesiser, from the `coqui` extra."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from noisyfs.core.errors import NoisyfsError, first_line, listing
from noisyfs.core.extras import require_extra
from noisyfs.core.hashing import Draws, content_hash, file_hash
from noisyfs.core.weights import seeded
from noisyfs.speech.audio import resample
from noisyfs.speech.interfaces import Synthesiser, loaded_once

DEFAULT_MODEL = "tts_models/en/ljspeech/vits"  # Apache-2.0
_ONLY_VOICE = "default"
_NEEDS_ESPEAK = (
    "it needs the program espeak-ng. Install it with `apt install espeak-ng` or "
    "`brew install espeak-ng`, or use --tts piper, which has its own."
)


def _checkpoint(folder: Path) -> Path:
    found = sorted(folder.glob("*.pth"), key=lambda path: "model" not in path.name)
    if not found or not (folder / "config.json").is_file():
        raise NoisyfsError(f"{folder}: a Coqui model folder holds config.json and a .pth file")
    return found[0]


@loaded_once
def _load(model: str) -> Any:
    api = import_module("TTS.api")
    folder = Path(model)
    try:
        if folder.is_dir():
            config = str(folder / "config.json")
            return api.TTS(model_path=str(_checkpoint(folder)), config_path=config).synthesizer
        return api.TTS(model, progress_bar=sys.stderr.isatty()).synthesizer
    except (OSError, KeyError, ValueError) as error:
        reason = _NEEDS_ESPEAK if "espeak" in str(error).lower() else first_line(error)
        raise NoisyfsError(f"cannot load the Coqui model {model}: {reason}") from None


class Coqui(Synthesiser):
    """A Coqui model, by name or folder; `voices` are its speakers."""

    def __init__(self, model: str = DEFAULT_MODEL, voices: Sequence[str] = (_ONLY_VOICE,)) -> None:
        require_extra("coqui", "--tts coqui")
        self._model, self.voices = model, tuple(voices)

    @cached_property
    def _settings(self) -> dict[str, Any]:
        folder = Path(self._model)
        if not folder.is_dir():
            return {"engine": "coqui", "model": self._model, "revision": version("coqui-tts")}
        hashes = [file_hash(_checkpoint(folder)), file_hash(folder / "config.json")]
        return {"engine": "coqui", "model": folder.name, "revision": content_hash(hashes)[:40]}

    @property
    def settings(self) -> dict[str, Any]:
        return self._settings

    @contextmanager
    def running(self) -> Iterator[None]:
        manager = getattr(_load(self._model).tts_model, "speaker_manager", None)
        speakers = list(manager.speaker_names) if manager else []
        if unknown := set(self.voices) - set(speakers or [_ONLY_VOICE]):
            choice = f"Choose --voices from {listing(speakers)}." if speakers else "It has one."
            raise NoisyfsError(f"{self._model} has no voice {listing(sorted(unknown))}. {choice}")
        yield

    def speak(self, text: str, voice: str, rate: float) -> np.ndarray:
        synthesiser = _load(self._model)
        network = synthesiser.tts_model
        if not hasattr(network, "length_scale") and rate != 1:
            raise NoisyfsError(f"the Coqui model {self._model} cannot change its speaking rate")
        usual_scale = getattr(network, "length_scale", 1.0)
        network.length_scale = usual_scale / rate
        try:
            # The models sample, so each text gets a seed of its own.
            with seeded(Draws(text, voice).below(2**32)):
                speaker = None if voice == _ONLY_VOICE else voice
                samples = np.array(synthesiser.tts(text, speaker_name=speaker), np.float32)
        finally:
            network.length_scale = usual_scale
        return resample(samples / max(np.abs(samples).max(), 0.01), synthesiser.output_sample_rate)
