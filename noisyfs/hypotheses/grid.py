"""Sources that give several hypotheses for each utterance, to show how it can be misheard."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from noisyfs.channel.model import SIMULATED
from noisyfs.core.errors import NoisyfsError
from noisyfs.corpus.utterance import Utterance
from noisyfs.hypotheses.hypothesis import Hypothesis
from noisyfs.hypotheses.options import SourceOptions
from noisyfs.hypotheses.simulated import SimulatedSource
from noisyfs.hypotheses.source import HypothesisSource
from noisyfs.speech.acoustics import Acoustics
from noisyfs.speech.budget import Estimate
from noisyfs.speech.engines import round_trip
from noisyfs.speech.options import Speech

logger = logging.getLogger(__name__)

_DRAWS = 6  # as many as two voices under three presets


def open_grid(
    rows: Sequence[Utterance], speech: Speech, presets: Sequence[str]
) -> HypothesisSource:
    """Every voice under every preset or, with `--asr simulated`, several draws of the channel."""
    if speech.asr == SIMULATED:
        return ChannelDraws(rows, speech, SourceOptions())
    return VoicePresetGrid(rows, speech, presets)


class VoicePresetGrid(HypothesisSource):
    """Speaks each utterance in every voice, and recognises it under every acoustic preset."""

    def __init__(self, rows: Sequence[Utterance], speech: Speech, presets: Sequence[str]) -> None:
        if not presets:
            raise NoisyfsError("name at least one preset")
        self._trip = trip = round_trip(speech)
        self._trips = {name: replace(trip, acoustics=Acoustics.preset(name)) for name in presets}
        self.settings = trip.settings | {"presets": list(self._trips)}
        self._clips = list(product(rows, self.settings["synthesiser"]["voices"]))
        self._requests = {
            name: [each.request(row.text, voice) for row, voice in self._clips]
            for name, each in self._trips.items()
        }

    def estimate(self) -> Estimate:
        return self._trip.estimate(r for requests in self._requests.values() for r in requests)

    def recognise(self) -> list[Hypothesis]:
        self._trip.budget.approve(self.estimate())
        label, found = self._trip.recogniser.label, []
        for number, (name, trip) in enumerate(self._trips.items(), 1):
            logger.info(f"Condition {number} of {len(self._trips)}: {name}")
            texts = trip.hear(self._requests[name])
            for (said, voice), text in zip(self._clips, texts, strict=True):
                found.append(Hypothesis(said, text, label, voice=voice, preset=name))
        return found

    def audio(self, hypotheses: Sequence[Hypothesis]) -> Iterator[np.ndarray]:
        for hypothesis in hypotheses:
            trip = self._trips[hypothesis.preset]
            yield from trip.audio([trip.request(hypothesis.said.text, hypothesis.voice)])


class ChannelDraws(SimulatedSource):
    """Several draws of the error channel, each of which stands for a voice."""

    def recognise(self) -> list[Hypothesis]:
        return [
            Hypothesis(row, text, SIMULATED, voice=f"draw {draw + 1}", preset=SIMULATED)
            for draw, row in product(range(_DRAWS), self._utterances)
            for text in [self.channel.hear(row.text, self._seed * _DRAWS + draw)]
        ]
