"""`--asr simulated`: a channel in place of the whole speech round trip."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from noisyfs.channel.model import SIMULATED, Channel
from noisyfs.core.errors import NoisyfsError
from noisyfs.core.hashing import Draws
from noisyfs.language.wer import normalised_wer
from noisyfs.speech.calibrate import check_target_wer
from noisyfs.speech.options import Speech

_SAMPLE_SIZE = 2_000
_STRONGEST, _PROBES = 32.0, 10


class Simulation:
    def __init__(self, speech: Speech, target_wer: float | None = None) -> None:
        plain = Speech(asr=SIMULATED, asr_model=speech.asr_model, speech_seed=speech.speech_seed)
        if not speech.sounds_like(plain):
            raise NoisyfsError(
                "--asr simulated makes no audio, so voices and acoustics do not apply. "
                "For more errors use --target-wer, or a channel learned from noisier speech."
            )
        if target_wer is not None:
            check_target_wer(target_wer)
        self.channel = Channel.load(speech.asr_model)
        self._seed, self._target_wer = speech.speech_seed, target_wer
        self.calibration: dict[str, Any] | None = None
        name = Path(speech.asr_model).name if speech.asr_model else "default"
        self.settings = {
            "simulated": True,
            "recogniser": {"engine": SIMULATED, "channel": name, "sha256": self.channel.sha256},
            "seed": self._seed,
            "target_wer": target_wer,
        }

    def hear(self, texts: Sequence[str]) -> list[str]:
        strength = 1.0 if self._target_wer is None else self._calibrate(texts, self._target_wer)
        return [self.channel.hear(text, self._seed, strength) for text in texts]

    def _calibrate(self, texts: Sequence[str], target_wer: float) -> float:
        """Bisects on the strength, and keeps the probe that came closest."""
        sample = Draws("calibration", self._seed).sample(sorted(set(texts)), _SAMPLE_SIZE)
        low, high, probes = 0.0, _STRONGEST, {}
        for _ in range(_PROBES):
            middle = (low + high) / 2
            heard = (self.channel.hear(text, self._seed, middle) for text in sample)
            probes[middle] = normalised_wer(sample, heard)
            low, high = (middle, high) if probes[middle] < target_wer else (low, middle)
        strength, wer = min(probes.items(), key=lambda probe: abs(probe[1] - target_wer))
        self.calibration = {
            "target_wer": target_wer,
            "strength": strength,
            "sample_wer": round(wer, 2),
        }
        return strength
