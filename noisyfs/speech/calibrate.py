"""Finds the signal-to-noise ratio that gives a wanted word error rate."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from noisyfs.core.errors import NoisyfsError
from noisyfs.core.hashing import Draws
from noisyfs.speech.budget import Estimate
from noisyfs.speech.requests import ClipRequest, Recording
from noisyfs.speech.roundtrip import RoundTrip

logger = logging.getLogger(__name__)

SAMPLE_SIZE = 300
_MAX_PROBES = 7
_TOLERANCE, _TOLERANCE_OF_ALL = 0.3, 0.75
_QUIETEST_DB, _FIRST_DB, _LOUDEST_DB = 45.0, 15.0, -15.0
_UNPROBED_DB = 15.05  # probes have one decimal, so nothing is cached at this level
_Measure = Callable[[float | None, Sequence[str]], float]  # the WER of texts at an SNR


class _NotCachedError(Exception):
    pass


def check_target_wer(target_wer: float) -> None:
    if not 0 < target_wer < 100:
        raise NoisyfsError("--target-wer is a percentage between 0 and 100")


def at_snr(trip: RoundTrip, snr_db: float | None) -> RoundTrip:
    """The same round trip at another level of noise, or with none."""
    noise = None if snr_db is None else trip.acoustics.noise
    return replace(trip, acoustics=replace(trip.acoustics, noise=noise, snr_db=snr_db))


@dataclass
class SnrSearch:
    """Probes a sample of the texts at several levels of noise. Every probe is cached."""

    trip: RoundTrip
    texts: Mapping[str, Recording | None]
    target_wer: float

    def __post_init__(self) -> None:
        check_target_wer(self.target_wer)
        self._sample = Draws("calibration", self.trip.seed).sample(sorted(self.texts), SAMPLE_SIZE)

    def forecast(self) -> tuple[float | None, Estimate]:
        """For a cost estimate: the SNR to price the full run at, and the search's own most work."""

        def cached(snr_db: float | None, texts: Sequence[str]) -> float:
            if self._estimate(snr_db, texts).to_recognise:
                raise _NotCachedError
            return self._measure(snr_db, texts)

        try:
            return self._find(cached)[0], Estimate()
        except _NotCachedError:
            runs = [self._estimate(_UNPROBED_DB, self._sample)] * (_MAX_PROBES + 1)
            if len(self._sample) < len(self.texts):
                runs = [*runs, *runs, self._estimate(_UNPROBED_DB, list(self.texts))]
            return _UNPROBED_DB, replace(sum(runs, Estimate()), to_speak=0, speaking_usd=0.0)

    def _requests(
        self, snr_db: float | None, texts: Sequence[str]
    ) -> tuple[RoundTrip, list[ClipRequest]]:
        trip = at_snr(self.trip, snr_db)
        return trip, [trip.request(text, recording=self.texts[text]) for text in texts]

    def _estimate(self, snr_db: float | None, texts: Sequence[str]) -> Estimate:
        trip, requests = self._requests(snr_db, texts)
        return trip.estimate(requests)

    def _measure(self, snr_db: float | None, texts: Sequence[str]) -> float:
        trip, requests = self._requests(snr_db, texts)
        return trip.language.normalised_wer(texts, trip.hear(requests))

    def _find(self, measure: _Measure) -> tuple[float | None, float]:
        """Search on the sample. Where all the texts then miss, allow for its bias and try again."""
        snr_db, wer = self._search(measure, self.target_wer)
        if len(self._sample) < len(self.texts):
            whole = measure(snr_db, list(self.texts))
            is_worse_when_clean = snr_db is None and whole > self.target_wer
            if abs(whole - self.target_wer) > _TOLERANCE_OF_ALL and not is_worse_when_clean:
                return self._search(measure, self.target_wer + wer - whole)
        return snr_db, wer

    def _search(self, measure: _Measure, target: float) -> tuple[float | None, float]:
        """Search by false position. Returns the SNR that came closest to `target`, and its WER."""
        noiseless = measure(None, self._sample)
        probes: dict[float | None, float] = {None: noiseless}
        quiet, loud, snr_db = (_QUIETEST_DB, noiseless), (_LOUDEST_DB, 100.0), _FIRST_DB
        while noiseless < target and len(probes) <= _MAX_PROBES and snr_db not in probes:
            wer = probes[snr_db] = measure(snr_db, self._sample)
            if abs(wer - target) <= _TOLERANCE:
                break
            quiet, loud = ((snr_db, wer), loud) if wer < target else (quiet, (snr_db, wer))
            share = (target - quiet[1]) / (loud[1] - quiet[1])
            # The curve is far from straight, so never stay close to one end.
            snr_db = round(quiet[0] + min(max(share, 0.3), 0.8) * (loud[0] - quiet[0]), 1)
        return min(probes.items(), key=lambda probe: abs(probe[1] - target))

    def run(self) -> dict[str, Any]:
        """Find the SNR, and return it as the manifest records it."""

        def measure(snr_db: float | None, texts: Sequence[str]) -> float:
            wer = self._measure(snr_db, texts)
            level = "no noise" if snr_db is None else f"{snr_db:g} dB"
            logger.info(f"Normalised WER on {len(texts):,} utterances with {level}: {wer:.1f}%")
            return wer

        snr_db, wer = self._find(measure)
        if snr_db is None:
            logger.warning(
                f"With no noise the WER already reaches {self.target_wer:g}%, so none is added."
            )
        return {"target_wer": self.target_wer, "snr_db": snr_db, "sample_wer": round(wer, 2)}
