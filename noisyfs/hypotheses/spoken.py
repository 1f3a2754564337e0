"""Hypotheses from a recogniser that listens to synthetic speech, or to the user's recordings."""

from collections.abc import Iterable, Iterator, Sequence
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
from noisyfs.speech.roundtrip import ClipRequest, Recording, RoundTrip


class SynthesisSource(HypothesisSource):
    """Speaks each utterance in one of the voices, degrades the audio and recognises it."""

    def __init__(
        self, utterances: Sequence[Utterance], trip: RoundTrip, options: SourceOptions
    ) -> None:
        self._utterances, self._trip, self._aligner = utterances, trip, options.aligner
        self.settings = trip.settings | {"target_wer": options.target_wer}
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

    def recognise(self) -> list[Hypothesis]:
        if self._search:
            self._trip.budget.approve(self.estimate())
            self.calibration = self._search.run()
            self._trip = at_snr(self._search.trip, self.calibration["snr_db"])
        requests, label = self._requests(self._trip, self._utterances), self._trip.recogniser.label
        heard = zip(self._utterances, self._trip.hear(requests), requests, strict=True)
        return [
            Hypothesis(said, text, label, self._aligner, request.voice, request.acoustics)
            for said, text, request in heard
        ]

    def audio(self, hypotheses: Sequence[Hypothesis]) -> Iterator[np.ndarray]:
        return self._trip.audio(self._requests(self._trip, (each.said for each in hypotheses)))

    def has_leftovers(self) -> bool:
        return self._trip.recogniser.has_leftovers()


class RecordingSource(SynthesisSource):
    """`--audio MANIFEST`: the same, with people's recordings in place of synthesis."""

    def __init__(
        self, utterances: Sequence[Utterance], trip: RoundTrip, options: SourceOptions
    ) -> None:
        recordings = join_recordings(Path(str(options.audio)), utterances)
        self._recordings = dict(zip(utterances, recordings, strict=True))
        super().__init__(utterances, trip, options)
        self.settings["recordings"] = rows_hash(recording.sha256 for recording in recordings)

    def _recording(self, row: Utterance) -> Recording:
        return self._recordings[row]
