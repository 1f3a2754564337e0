"""Rooms, noise and telephone lines. Parameters are drawn, recorded, and only then applied."""

from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from noisyfs.core.errors import NoisyfsError, listing
from noisyfs.core.hashing import Draws
from noisyfs.speech import audio
from noisyfs.speech.audio import SAMPLE_RATE
from noisyfs.speech.options import Range

# Container, libsndfile's name for the codec, and sample rate.
CODECS = {
    "mulaw": ("WAV", "ULAW", 8000),
    "alaw": ("WAV", "ALAW", 8000),
    "gsm": ("WAV", "GSM610", 8000),
    "opus": ("OGG", "OPUS", SAMPLE_RATE),
    "mp3": ("MP3", "MPEG_LAYER_III", SAMPLE_RATE),
}
_LIMITS = {"rate": (0.5, 2.0), "snr_db": (-20.0, 60.0), "reverb_s": (0.05, 3.0)}
_TELEPHONE_BAND_HZ = (300, 3400)


@dataclass(frozen=True)
class Acoustics:
    """How speech is degraded: each field is one value, or the range that it is drawn from."""

    rate: Range = 1.0
    noise: str | None = None  # white, pink, brown, babble or a folder; pink if only snr_db is set
    snr_db: Range | None = None
    reverb_s: Range | None = None  # the time in which an echo falls by 60 dB
    telephone: bool = False
    codec: str | None = None

    def __post_init__(self) -> None:
        for name, (lowest, highest) in _LIMITS.items():
            if (value := getattr(self, name)) is None:
                continue
            low, high = map(float, value if isinstance(value, (tuple, list)) else (value, value))
            if not lowest <= low <= high <= highest:
                raise NoisyfsError(f"{name} must lie between {lowest:g} and {highest:g}")
            object.__setattr__(self, name, low if low == high else (low, high))
        if self.codec is not None and self.codec not in CODECS:
            raise NoisyfsError(f"unknown codec {self.codec!r}: use {listing(CODECS)}")
        if self.snr_db is not None and self.noise is None:
            object.__setattr__(self, "noise", "pink")

    @classmethod
    def preset(cls, name: str, **changes: Any) -> "Acoustics":
        if name not in PRESETS:
            raise NoisyfsError(f"unknown preset {name!r}: use {listing(PRESETS)}")
        return replace(PRESETS[name], **changes)

    def draw(self, *seed: Any) -> dict[str, Any]:
        """One utterance's parameters; those that change nothing are left out."""
        if self.noise is not None and self.snr_db is None:
            raise NoisyfsError("noise needs a level: give --snr-db or --target-wer")
        drawn = self.changes()
        for name, value in drawn.items():
            if isinstance(value, tuple):
                drawn[name] = round(Draws(name, *seed).uniform(*value), 2)
        if self.noise or self.reverb_s:
            drawn["seed"] = Draws("acoustics", *seed).below(2**32)
        return drawn

    def changes(self) -> dict[str, Any]:
        clean = asdict(Acoustics())
        return {name: value for name, value in asdict(self).items() if value != clean[name]}


PRESETS = {
    "clean": Acoustics(),
    "hurried": Acoustics(rate=(1.15, 1.35)),
    "room": Acoustics(noise="pink", snr_db=(20, 30), reverb_s=(0.3, 0.6)),
    "cafe": Acoustics(noise="babble", snr_db=(8, 15), reverb_s=(0.2, 0.4)),
    "car": Acoustics(noise="brown", snr_db=(0, 10)),
    "phone": Acoustics(noise="pink", snr_db=(20, 30), telephone=True, codec="gsm"),
}


def degrade(samples: np.ndarray, drawn: dict[str, Any], noise: np.ndarray | None) -> np.ndarray:
    """Apply drawn parameters as sound meets them: the room, the noise, the line, the codec."""
    if not drawn.keys() - {"rate"}:
        return samples
    # RandomState, unlike Generator, promises the same stream in every NumPy release.
    random = np.random.RandomState(drawn.get("seed", 0))
    if "reverb_s" in drawn:
        samples = _reverberate(samples, drawn["reverb_s"], random)
    if noise is not None:
        stretch = noise.take(random.randint(len(noise)) + np.arange(len(samples)), mode="wrap")
        gain = _rms(samples) / max(_rms(stretch), 1e-6) * 10 ** (-drawn["snr_db"] / 20)
        samples = samples + gain * stretch
    if drawn.get("telephone"):
        from scipy.signal import butter, sosfilt

        band = butter(8, _TELEPHONE_BAND_HZ, "bandpass", fs=SAMPLE_RATE, output="sos")
        samples = sosfilt(band, samples)
    samples = (samples / max(1.0, np.abs(samples).max())).astype(np.float32)
    if "codec" in drawn:
        container, codec, rate = CODECS[drawn["codec"]]
        narrowed = audio.resample(samples, SAMPLE_RATE, rate)
        samples = audio.decode(audio.encode(narrowed, container, codec, rate))
    return samples


def _rms(samples: np.ndarray) -> float:
    return float(np.sqrt(np.mean(np.square(samples, dtype=np.float64))))


def _reverberate(samples: np.ndarray, decay_s: float, random: np.random.RandomState) -> np.ndarray:
    """Polack's model: the direct sound, then decaying noise of the same total energy."""
    from scipy.signal import fftconvolve

    time = np.arange(round(decay_s * SAMPLE_RATE)) / SAMPLE_RATE
    response = random.standard_normal(len(time)) * 10 ** (-3 * time / decay_s) * (time > 0.005)
    response /= np.sqrt(np.square(response).sum())
    response[0] = 1
    return fftconvolve(samples, response / np.sqrt(2))[: len(samples) + len(time) // 2]
