"""Finds the signal-to-noise ratio that gives a wanted word error rate."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from noisyfs.core.errors import NoisyfsError
from noisyfs.core.hashing import Draws
from noisyfs.core.progress import note
from noisyfs.speech.budget import Estimate
from noisyfs.speech.roundtrip import Recording, RoundTrip, Take
from noisyfs.speech.wer import normalised_wer

SAMPLE_SIZE = 300
_MAX_PROBES = 7
_TOLERANCE = 0.3
_QUIETEST_DB, _FIRST_DB, _LOUDEST_DB = 45.0, 15.0, -15.0
_UNPROBED_DB = 15.05  # probes have one decimal, so nothing is cached at this level


class _NotCachedError(Exception):
    pass


def check_target_wer(target_wer: float) -> None:
    if not 0 < target_wer < 100:
        raise NoisyfsError("--target-wer is a percentage between 0 and 100")


def at_snr(trip: RoundTrip, snr_db: float | None) -> RoundTrip:
    noise = None if snr_db is None else trip.acoustics.noise
    return replace(trip, acoustics=replace(trip.acoustics, noise=noise, snr_db=snr_db))


@dataclass
class SnrSearch:
    trip: RoundTrip
    texts: Mapping[str, Recording | None]
    target_wer: float

    def __post_init__(self) -> None:
        check_target_wer(self.target_wer)
        self._sample = Draws("calibration", self.trip.seed).sample(sorted(self.texts), SAMPLE_SIZE)

    def _takes(self, trip: RoundTrip) -> list[Take]:
        return [trip.take(text, recording=self.texts[text]) for text in self._sample]

    def forecast(self) -> tuple[float | None, Estimate]:
        """A level to price the full run at, and the most that the search itself can add."""

        def cached(snr_db: float | None) -> float:
            trip = at_snr(self.trip, snr_db)
            if trip.estimate(self._takes(trip)).to_recognise:
                raise _NotCachedError
            return self._measure(snr_db)

        try:
            return self._search(cached)[0], Estimate()
        except _NotCachedError:
            trip = at_snr(self.trip, _UNPROBED_DB)
            one, probes = trip.estimate(self._takes(trip)), _MAX_PROBES + 1
            return _UNPROBED_DB, Estimate(0, one.to_recognise * probes, one.cost_usd * probes)

    def _measure(self, snr_db: float | None) -> float:
        trip = at_snr(self.trip, snr_db)
        return normalised_wer(self._sample, trip.hear(self._takes(trip)))

    def _search(self, measure: Callable[[float | None], float]) -> tuple[float | None, float]:
        """False position on a bracket. Returns the probe that came closest, and its WER."""
        noiseless = measure(None)
        probes: dict[float | None, float] = {None: noiseless}
        quiet, loud, snr_db = (_QUIETEST_DB, noiseless), (_LOUDEST_DB, 100.0), _FIRST_DB
        while noiseless < self.target_wer and len(probes) <= _MAX_PROBES and snr_db not in probes:
            wer = probes[snr_db] = measure(snr_db)
            if abs(wer - self.target_wer) <= _TOLERANCE:
                break
            quiet, loud = ((snr_db, wer), loud) if wer < self.target_wer else (quiet, (snr_db, wer))
            share = (self.target_wer - quiet[1]) / (loud[1] - quiet[1])
            # The curve is far from straight, so never stay close to one end.
            snr_db = round(quiet[0] + min(max(share, 0.3), 0.8) * (loud[0] - quiet[0]), 1)
        return min(probes.items(), key=lambda probe: abs(probe[1] - self.target_wer))

    def run(self) -> dict[str, Any]:
        def measure(snr_db: float | None) -> float:
            wer = self._measure(snr_db)
            level = "no noise" if snr_db is None else f"{snr_db:g} dB"
            note(f"Normalised WER on {len(self._sample)} utterances with {level}: {wer:.1f}%")
            return wer

        snr_db, wer = self._search(measure)
        if snr_db is None and wer > self.target_wer:
            note(f"With no noise the WER is already over {self.target_wer:g}%, so none is added.")
        return {"target_wer": self.target_wer, "snr_db": snr_db, "sample_wer": round(wer, 2)}
