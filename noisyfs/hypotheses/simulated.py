"""Hypotheses drawn from an error channel, in place of the whole speech round trip."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from noisyfs.channel.model import SIMULATED, Channel
from noisyfs.core.errors import NoisyfsError
from noisyfs.core.hashing import Draws
from noisyfs.corpus.utterance import Utterance, language_of_rows
from noisyfs.hypotheses.hypothesis import Hypothesis
from noisyfs.hypotheses.options import SourceOptions
from noisyfs.hypotheses.source import HypothesisSource
from noisyfs.language import Language, language_named
from noisyfs.speech.calibrate import check_target_wer
from noisyfs.speech.options import Speech

_SAMPLE_SIZE = 2_000
_STRONGEST, _PROBES = 32.0, 10


def open_channel(speech: Speech, language: Language) -> tuple[Channel, dict[str, Any]]:
    """The channel that `--asr simulated` names, and all that decides its errors."""
    if (speech.n_best or 1) > 1:
        raise NoisyfsError("--n-best needs Whisper or --hypotheses: a channel ranks nothing")
    plain = Speech(asr=SIMULATED, asr_model=speech.asr_model, speech_seed=speech.speech_seed)
    if not speech.sounds_like(plain):
        raise NoisyfsError(
            "--asr simulated makes no audio, so voices and acoustics do not apply. "
            "For more errors use --target-wer, or a channel learned from noisier speech."
        )
    channel = Channel.load(speech.asr_model, language)
    if (own := language_named(channel.language)).iso != language.iso:
        raise NoisyfsError(
            f"{speech.asr_model} is a channel for {own.name}, and the language is {language.name}"
        )
    name = Path(speech.asr_model).name if speech.asr_model else "default"
    return channel, {
        "simulated": True,
        "recogniser": {"engine": SIMULATED, "channel": name, "sha256": channel.sha256},
        "seed": speech.speech_seed,
        "target_wer": None,
    }


class SimulatedSource(HypothesisSource):
    """`--asr simulated`."""

    def __init__(
        self, utterances: Sequence[Utterance], speech: Speech, options: SourceOptions
    ) -> None:
        self._utterances, self._aligner = utterances, options.aligner
        self._seed, self._target_wer = speech.speech_seed, options.target_wer
        if options.target_wer is not None:
            check_target_wer(options.target_wer)
        self._language = language_of_rows(utterances, "the corpus")
        self.channel, settings = open_channel(speech, self._language)
        self.settings = settings | {"target_wer": options.target_wer}

    def hear(self) -> list[Hypothesis]:
        texts = [row.text for row in self._utterances]
        strength = 1.0 if self._target_wer is None else self._calibrate(texts, self._target_wer)
        return [
            Hypothesis(row, text, SIMULATED, self._aligner)
            for row, text in zip(self._utterances, self._draw(texts, strength), strict=True)
        ]

    def _draw(self, texts: Sequence[str], strength: float) -> list[str]:
        return [self.channel.hear(text, self._seed, strength) for text in texts]

    def _calibrate(self, texts: Sequence[str], target_wer: float) -> float:
        """The channel's strength that comes closest to the target, found by bisection."""
        sample = Draws("calibration", self._seed).sample(sorted(set(texts)), _SAMPLE_SIZE)
        low, high, probes = 0.0, _STRONGEST, {}
        for _ in range(_PROBES):
            middle = (low + high) / 2
            probes[middle] = self._language.normalised_wer(sample, self._draw(sample, middle))
            low, high = (middle, high) if probes[middle] < target_wer else (low, middle)
        strength, wer = min(probes.items(), key=lambda probe: abs(probe[1] - target_wer))
        self.calibration = {
            "target_wer": target_wer,
            "strength": strength,
            "sample_wer": round(wer, 2),
        }
        return strength
