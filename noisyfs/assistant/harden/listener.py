"""Recognises the check's clips, with or without a repair in the recogniser."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from noisyfs.channel.model import SIMULATED, Channel
from noisyfs.core.groups import grouped
from noisyfs.core.hashing import content_hash
from noisyfs.corpus.utterance import Utterance
from noisyfs.repair.file import Repair
from noisyfs.speech.acoustics import Acoustics
from noisyfs.speech.budget import Budget, Estimate
from noisyfs.speech.engines import acoustics_of, round_trip
from noisyfs.speech.options import Speech
from noisyfs.speech.roundtrip import RoundTrip

# People in noise are harder to recognise than a synthetic voice under any preset. Strengths are
# chosen in this condition too, where a step that only hard speech needs can show its worth.
LOUD = "loud"
_LOUD_ACOUSTICS = Acoustics(noise="babble", snr_db=(3, 9))
_LOUD_CHANNEL_STRENGTH = 2.0


class Case(NamedTuple):
    """One clip: what is said, in which voice, and under which preset or `LOUD`."""

    said: Utterance
    voice: str
    preset: str


class Listener:
    """Hears cases through the user's engines. With `--asr simulated`, a voice seeds the channel.

    Attributes:
        can_bias: Whether a repair's prompt and fusion have any effect on this recogniser.
    """

    def __init__(self, speech: Speech, budget: Budget) -> None:
        self._speech = speech
        self._channel = Channel.load(speech.asr_model) if speech.asr == SIMULATED else None
        self._plain = None if self._channel else round_trip(speech, budget)
        self.can_bias = bool(self._plain and self._plain.recogniser.can_be_biased)

    def estimate(self, cases: Sequence[Case]) -> Estimate:
        """The work of hearing these cases with no repair, which is all that can cost money."""
        if self._plain is None:
            return Estimate()
        trips = self._trips(self._plain, cases)
        return self._plain.estimate(trips[c.preset].request(c.said.text, c.voice) for c in cases)

    def hear(self, cases: Sequence[Case], repair: Repair | None = None) -> list[str]:
        """The recogniser's text for each case. A repair biases it, but its `fix` is not applied."""
        if self._plain is None:
            return list(map(self._simulate, cases))
        is_biased = repair and (repair.strengths.prompt or repair.strengths.fusion)
        trip = self._plain.biased(repair) if repair and is_biased else self._plain
        trips, heard = self._trips(trip, cases), dict[Case, str]()
        for preset, group in grouped(cases, lambda case: case.preset).items():
            requests = [trips[preset].request(case.said.text, case.voice) for case in group]
            heard.update(zip(group, trips[preset].hear(requests), strict=True))
        return [heard[case] for case in cases]

    def _trips(self, trip: RoundTrip, cases: Sequence[Case]) -> dict[str, RoundTrip]:
        return {
            name: replace(
                trip,
                acoustics=_LOUD_ACOUSTICS if name == LOUD else acoustics_of(self._speech, name),
            )
            for name in {case.preset for case in cases}
        }

    def _simulate(self, case: Case) -> str:
        assert self._channel
        seed = int(content_hash(self._speech.speech_seed, case.voice, case.preset)[:8], 16)
        strength = _LOUD_CHANNEL_STRENGTH if case.preset == LOUD else 1.0
        return self._channel.hear(case.said.text, seed, strength)
