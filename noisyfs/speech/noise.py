"""Sources of background noise: generated, babble, or the user's recordings."""

from functools import lru_cache
from pathlib import Path

import numpy as np

from noisyfs.core.errors import NoisyfsError, listing
from noisyfs.core.hashing import content_hash, file_hash
from noisyfs.core.store import Store
from noisyfs.language import ENGLISH
from noisyfs.speech import audio
from noisyfs.speech.audio import SAMPLE_RATE
from noisyfs.speech.interfaces import loaded_once
from noisyfs.speech.piper.engine import Piper

_SPECTRAL_SLOPES = {"white": 0.0, "pink": 0.5, "brown": 1.0}
BUILT_IN_NOISES = (*_SPECTRAL_SLOPES, "babble")
_SECONDS, _SECONDS_PER_FILE, _TALKERS = 30, 60, 8
# Model-written small talk, far from anything said to an assistant.
_CHATTER = (
    "My aunt always said the river froze earlier when she was young.",
    "Honestly the second half dragged, although the ending nearly made up for it.",
    "We painted the whole fence and then it turned out to be the neighbour's.",
    "He keeps bees now, apparently, and talks about nothing else.",
    "Nobody had warned them that the path climbs all the way to the chapel.",
    "She laughed so hard that the waiter came over to ask what was wrong.",
)


class NoiseSource:
    """Gives the samples of a built-in noise, or of one recording in a folder."""

    def __init__(self, name: str) -> None:
        self._files: list[Path] = []
        self.name = name  # for a folder, a hash of its content, never its path
        if name in BUILT_IN_NOISES:
            return
        found = Path(name).rglob("*")
        files = [path for path in found if path.suffix.lower() in audio.AUDIO_SUFFIXES]
        by_hash = {file_hash(path): path for path in files if not path.name.startswith(".")}
        if not by_hash:
            kinds = listing(BUILT_IN_NOISES)
            raise NoisyfsError(f"{name}: noise must be {kinds}, or a folder with audio files")
        self._files = [by_hash[sha256] for sha256 in sorted(by_hash)]
        self.name = f"recordings-{content_hash(sorted(by_hash))[:16]}"
        for path in self._files:
            if not audio.read_audio(path, _SECONDS_PER_FILE).any():
                raise NoisyfsError(f"the noise recording {path} is silent")

    def samples(self, seed: int) -> np.ndarray:
        if self._files:
            return _recording(self._files[seed % len(self._files)], self.name)
        return _babble() if self.name == "babble" else _coloured(_SPECTRAL_SLOPES[self.name])


@lru_cache(maxsize=32)
def _recording(path: Path, folder_hash: str) -> np.ndarray:
    return audio.read_audio(path, _SECONDS_PER_FILE)


@loaded_once
def _coloured(slope: float) -> np.ndarray:
    white = np.random.RandomState(0).standard_normal(_SECONDS * SAMPLE_RATE)
    hertz = np.fft.rfftfreq(len(white), 1 / SAMPLE_RATE)
    # Flat below 100 Hz, or inaudible rumble would take most of the noise's power.
    return np.fft.irfft(np.fft.rfft(white) / np.maximum(hertz, 100) ** slope).astype(np.float32)


@loaded_once
def _babble() -> np.ndarray:
    piper, store = Piper(exact=True, language=ENGLISH), Store("audio")
    key = content_hash("babble", piper.settings, _CHATTER)
    if (content := store.get(key)) is None:
        turns = [piper.speak(line, piper.voices[n % 2], 1.0) for n, line in enumerate(_CHATTER)]
        speech, mix = np.concatenate(turns), np.zeros(_SECONDS * SAMPLE_RATE)
        for talker, pitch in enumerate(np.linspace(0.88, 1.12, _TALKERS)):
            shifted = audio.resample(speech, round(SAMPLE_RATE * pitch))
            mix += shifted.take(
                np.arange(len(mix)) + talker * len(shifted) // _TALKERS, mode="wrap"
            )
        store.put(key, content := audio.encode(mix / np.abs(mix).max()))
    return audio.decode(content)
