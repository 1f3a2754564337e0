"""Sources that give several hypotheses for each utterance, to show how it can be misheard."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from noisyfs.channel.model import SIMULATED
from noisyfs.core.errors import NoisyfsError
from noisyfs.core.hashing import Draws
from noisyfs.corpus.utterance import Utterance
from noisyfs.hypotheses.hypothesis import Hypothesis
from noisyfs.hypotheses.options import SourceOptions
from noisyfs.hypotheses.repaired import with_repair
from noisyfs.hypotheses.simulated import SimulatedSource
from noisyfs.hypotheses.source import HypothesisSource
from noisyfs.hypotheses.spoken import recognised
from noisyfs.speech.budget import Budget, Estimate
from noisyfs.speech.engines import acoustics_of, round_trip
from noisyfs.speech.options import Speech
from noisyfs.speech.pronunciations import Pronunciation

logger = logging.getLogger(__name__)

_DRAWS = 6  # as many as two voices under three presets
_MOST_SPEAKERS = 8  # of a model that has hundreds


def open_grid(
    rows: Sequence[Utterance], speech: Speech, presets: Sequence[str], budget: Budget | None = None
) -> HypothesisSource:
    """Every voice under every preset or, with `--asr simulated`, several draws of the channel."""
    if speech.asr == SIMULATED:
        return with_repair(ChannelDraws(rows, speech, SourceOptions()), speech)
    return with_repair(VoicePresetGrid(rows, speech, presets, budget), speech)


class VoicePresetGrid(HypothesisSource):
    """Speaks each utterance in every voice, and recognises it under every acoustic preset."""

    def __init__(
        self,
        rows: Sequence[Utterance],
        speech: Speech,
        presets: Sequence[str],
        budget: Budget | None,
    ) -> None:
        if not presets:
            raise NoisyfsError("name at least one preset")
        if speech.preset not in (Speech.preset, *presets):
            raise NoisyfsError(f"to use the preset {speech.preset}, name it among the `presets`")
        self._trip = trip = round_trip(speech, budget)
        self._trips = {n: replace(trip, acoustics=acoustics_of(speech, n)) for n in presets}
        self.settings = trip.settings | {"presets": list(self._trips)}
        voices = self.settings["synthesiser"]["voices"]
        if len(voices) > (
            most := max(
                _MOST_SPEAKERS, 0 if isinstance(speech.voices, str) else len(speech.voices or ())
            )
        ):
            logger.info(f"Using {most} of the {len(voices):,} speakers; --voices can name others.")
            voices[:] = sorted(Draws("speakers", speech.speech_seed).sample(sorted(voices), most))
        self._clips = list(product(rows, voices))
        self._requests = {
            name: [each.request(row.text, voice) for row, voice in self._clips]
            for name, each in self._trips.items()
        }

    def estimate(self) -> Estimate:
        return self._trip.estimate(r for requests in self._requests.values() for r in requests)

    def recognise(self) -> list[Hypothesis]:
        self._trip.budget.approve(self.estimate())
        found: list[Hypothesis] = []
        for number, (name, trip) in enumerate(self._trips.items(), 1):
            logger.info(f"Condition {number} of {len(self._trips)}: {name}")
            heard = recognised(trip, (said for said, _ in self._clips), self._requests[name])
            found += (replace(hypothesis, preset=name) for hypothesis in heard)
        return found

    def audio(self, hypotheses: Sequence[Hypothesis]) -> Iterator[np.ndarray]:
        for hypothesis in hypotheses:
            trip = self._trips[hypothesis.preset]
            yield from trip.audio([trip.request(hypothesis.said.text, hypothesis.voice)])

    def pronounce(self, texts: Sequence[str]) -> list[Pronunciation | None]:
        return [self._trip.pronounce(text) for text in texts]


class ChannelDraws(SimulatedSource):
    """Several draws of the error channel, each of which stands for a voice."""

    def recognise(self) -> list[Hypothesis]:
        return [
            Hypothesis(row, text, SIMULATED, voice=f"draw {draw + 1}", preset=SIMULATED)
            for draw, row in product(range(_DRAWS), self._utterances)
            for text in [self.channel.hear(row.text, self._seed * _DRAWS + draw)]
        ]
