"""Hypotheses drawn from an error channel, in place of the whole speech round trip."""

from collections.abc import Sequence
from pathlib import Path

from noisyfs.channel.model import SIMULATED, Channel
from noisyfs.core.errors import NoisyfsError
from noisyfs.core.hashing import Draws
from noisyfs.corpus.utterance import Utterance
from noisyfs.hypotheses.hypothesis import Hypothesis
from noisyfs.hypotheses.options import SourceOptions
from noisyfs.hypotheses.source import HypothesisSource
from noisyfs.language.wer import normalised_wer
from noisyfs.speech.calibrate import check_target_wer
from noisyfs.speech.options import Speech

_SAMPLE_SIZE = 2_000
_STRONGEST, _PROBES = 32.0, 10


class SimulatedSource(HypothesisSource):
    """`--asr simulated`."""

    def __init__(
        self, utterances: Sequence[Utterance], speech: Speech, options: SourceOptions
    ) -> None:
        self._utterances, self._aligner, target_wer = (
            utterances,
            options.aligner,
            options.target_wer,
        )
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
        name = Path(speech.asr_model).name if speech.asr_model else "default"
        self.settings = {
            "simulated": True,
            "recogniser": {"engine": SIMULATED, "channel": name, "sha256": self.channel.sha256},
            "seed": self._seed,
            "target_wer": target_wer,
        }

    def recognise(self) -> list[Hypothesis]:
        texts = [row.text for row in self._utterances]
        strength = 1.0 if self._target_wer is None else self._calibrate(texts, self._target_wer)
        return [
            Hypothesis(
                row, self.channel.hear(row.text, self._seed, strength), SIMULATED, self._aligner
            )
            for row in self._utterances
        ]

    def _calibrate(self, texts: Sequence[str], target_wer: float) -> float:
        """The channel's strength that comes closest to the target, found by bisection."""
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
