"""Hypotheses from a recogniser that listens to synthetic speech, or to the user's recordings."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from noisyfs.core.hashing import rows_hash
from noisyfs.corpus.utterance import Utterance
from noisyfs.hypotheses.hypothesis import Hypothesis
from noisyfs.hypotheses.joins import join_recordings
from noisyfs.hypotheses.options import SourceOptions
from noisyfs.hypotheses.source import HypothesisSource
from noisyfs.speech.budget import Estimate
from noisyfs.speech.calibrate import SnrSearch, at_snr
from noisyfs.speech.requests import ClipRequest, Recording
from noisyfs.speech.roundtrip import RoundTrip


def recognised(
    trip: RoundTrip, rows: Iterable[Utterance], requests: Sequence[ClipRequest]
) -> list[Hypothesis]:
    """Run the request for each row, and record how its hypothesis was made."""
    label, has_lists = trip.recogniser.label, trip.recogniser.n_best > 1
    return [
        Hypothesis(
            said,
            ranked[0].text,
            label,
            voice=request.voice,
            acoustics=request.acoustics,
            nbest=ranked if has_lists else (),
            recording=request.recording,
            clip_key=request.clip_key,
        )
        for said, ranked, request in zip(rows, trip.rank(requests), requests, strict=True)
    ]


class SynthesisSource(HypothesisSource):
    """Speaks each utterance in one of the voices, degrades the audio and recognises it."""

    def __init__(
        self,
        utterances: Sequence[Utterance],
        trip: RoundTrip,
        options: SourceOptions,
    ) -> None:
        self._utterances, self._trip, self._aligner = utterances, trip, options.aligner
        self.settings = trip.settings | {"target_wer": options.target_wer}
        if speaker := trip.synthesiser:
            scripts = (
                trip.pronunciations.apply(row.language.spoken(row.text)) for row in utterances
            )
            self.settings["spoken_sha256"] = rows_hash(map(speaker.wording, scripts))
        self._search = None
        if options.target_wer is not None:
            texts = {row.text: self._recording(row) for row in utterances}
            self._search = SnrSearch(trip, texts, options.target_wer)

    def _recording(self, row: Utterance) -> Recording | None:
        return None

    def _requests(self, trip: RoundTrip, rows: Iterable[Utterance]) -> list[ClipRequest]:
        return [trip.request(row.text, recording=self._recording(row)) for row in rows]

    def estimate(self) -> Estimate:
        if not self._search:
            return self._trip.estimate(self._requests(self._trip, self._utterances))
        snr_db, to_search = self._search.forecast()
        trip = at_snr(self._trip, snr_db)
        return trip.estimate(self._requests(trip, self._utterances)) + to_search

    def hear(self) -> list[Hypothesis]:
        if self._search:
            self._trip.budget.approve(self.estimate())
            self.calibration = self._search.run()
            self._trip = at_snr(self._search.trip, self.calibration["snr_db"])
        requests = self._requests(self._trip, self._utterances)
        heard = recognised(self._trip, self._utterances, requests)
        return [replace(each, aligner=self._aligner) for each in heard]

    def audio(self, hypotheses: Sequence[Hypothesis]) -> Iterator[np.ndarray]:
        return self._trip.audio(self._requests(self._trip, (each.said for each in hypotheses)))

    def has_leftovers(self) -> bool:
        return self._trip.recogniser.has_leftovers()


class RecordingSource(SynthesisSource):
    """`--audio MANIFEST`: the same, with people's recordings in place of synthesis."""

    def __init__(
        self,
        utterances: Sequence[Utterance],
        trip: RoundTrip,
        options: SourceOptions,
    ) -> None:
        recordings = join_recordings(Path(str(options.audio)), utterances)
        self._recordings = dict(zip(utterances, recordings, strict=True))
        super().__init__(utterances, trip, options)
        self.settings["recordings"] = rows_hash(recording.sha256 for recording in recordings)

    def _recording(self, row: Utterance) -> Recording:
        return self._recordings[row]
