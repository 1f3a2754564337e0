"""The Piper synthesiser."""

import re
import textwrap
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from noisyfs.core.errors import NoisyfsError
from noisyfs.core.onnx_graph import cached_session
from noisyfs.core.textfiles import read_json
from noisyfs.language import ENGLISH, Language
from noisyfs.language.wording import reworded
from noisyfs.speech.audio import resample
from noisyfs.speech.interfaces import Synthesiser, check_voice, loaded_once
from noisyfs.speech.piper.voices import Voice, VoiceModel, default_voices, find_voices, voice_files
from noisyfs.speech.pronunciations import PHONEME_BLOCK

if TYPE_CHECKING:
    from piper import PiperVoice

_GRAPH_VERSION = 2  # it keys the cache, so raise it when the same words would sound different
_LONGEST_SENTENCE = 300  # characters


def _precision(exact: bool) -> str:
    return "float32" if exact else "int8"


@loaded_once
def _config(model: VoiceModel) -> dict[str, Any]:
    return read_json(voice_files(model.source)[1])


@loaded_once
def _load_voice(model: VoiceModel, exact: bool) -> "PiperVoice":
    from noisyfs.speech.piper.loaded import LoadedVoice

    if VoiceModel.find(model.source) != model:
        raise NoisyfsError(
            f"this machine's copy of the voice {model.source} differs from the expected one"
        )

    def rewrite() -> bytes:
        from noisyfs.speech.piper.graph import speed_up

        return speed_up(voice_files(model.source)[0], exact)

    name = f"piper-{model.sha256[:40]}-v{_GRAPH_VERSION}-{_precision(exact)}"
    session = cached_session(name, rewrite)
    return LoadedVoice(model.source, _config(model), session)


class Piper(Synthesiser):
    """Local speech with no sampling noise, so that a text always gives the same audio.

    Unless it is `exact`, most of the voice is computed in 8 bits.
    """

    thread_safe = True

    def __init__(
        self, voices: Sequence[str] = (), exact: bool = False, *, language: Language
    ) -> None:
        self._exact = exact
        self._named, self._language = tuple(voices or default_voices(language)), language

    @cached_property
    def _voices(self) -> dict[str, Voice]:
        found = find_voices(self._named)
        for name, voice in found.items():
            check_voice(name, [_config(voice.model)["espeak"].get("voice", "")], self._language)
        return found

    @property
    def voices(self) -> Sequence[str]:  # type: ignore[override]
        return tuple(self._voices)

    @property
    def settings(self) -> dict[str, Any]:
        models = {name.rsplit(":", 1)[0]: voice.model for name, voice in self._voices.items()}
        return {
            "engine": "piper",
            "voice_sha256": {name: model.sha256 for name, model in models.items()},
            "config_sha256": {name: model.config_sha256 for name, model in models.items()},
            "graph": _GRAPH_VERSION,
            "precision": _precision(self._exact),
        }

    def voice_settings(self, voice: str) -> dict[str, Any]:
        model = self._voices[voice].model
        hashes = {"sha256": model.sha256, "config": model.config_sha256}
        return {
            "engine": "piper",
            **hashes,
            "graph": _GRAPH_VERSION,
            "precision": _precision(self._exact),
        }

    def wording(self, text: str) -> str:
        if self._language != ENGLISH:  # eSpeak reads their numbers and units itself
            return text
        parts = PHONEME_BLOCK.split(text)
        parts[::2] = [part.replace(part.strip(), reworded(part.strip()), 1) for part in parts[::2]]
        return "".join(parts)

    def _model(self, voice: str) -> "PiperVoice":
        return _load_voice(self._voices[voice].model, self._exact)

    @contextmanager
    def running(self) -> Iterator[None]:
        for voice in self.voices:
            self._model(voice)
        yield

    def phonemes(self, text: str) -> str:
        from noisyfs.speech.piper.loaded import LoadedVoice

        model = self._voices[self.voices[0]].model
        sentences = LoadedVoice(model.source, _config(model)).phonemize(self.wording(text))
        return " ".join(map("".join, sentences)).strip()

    def speak(self, text: str, voice: str, rate: float) -> np.ndarray:
        from piper import SynthesisConfig

        model = self._model(voice)
        options = SynthesisConfig(
            speaker_id=self._voices[voice].speaker_id,
            noise_scale=0.0,
            noise_w_scale=0.0,
            length_scale=model.config.length_scale / rate,
        )
        text = self.wording(text)
        # Memory grows with a sentence's length, so one that runs on is spoken in parts.
        runs_on = max(map(len, re.split(r"[.!?] ", text))) > _LONGEST_SENTENCE
        parts = textwrap.wrap(text, _LONGEST_SENTENCE) if runs_on else [text]
        sentences = [c.audio_float_array for part in parts for c in model.synthesize(part, options)]
        return resample(np.concatenate(sentences or [np.zeros(1)]), model.config.sample_rate)
