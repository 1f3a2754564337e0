"""Turns utterances into labelled hypothesis rows, from speech, a channel or the user's file."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from noisyfs.channel.model import SIMULATED
from noisyfs.core.errors import NoisyfsError
from noisyfs.core.files import write_file
from noisyfs.core.hashing import content_hash, rows_hash
from noisyfs.core.spans import spans_of
from noisyfs.corpus.corpus import Reader
from noisyfs.corpus.read import Dataset, load_corpus
from noisyfs.corpus.utterance import Utterance
from noisyfs.hypotheses.joins import join_hypotheses, join_recordings
from noisyfs.hypotheses.simulated import Simulation
from noisyfs.language.values import kept_values
from noisyfs.language.wer import error_counts, error_rates
from noisyfs.projection.project import FLAGS, check_aligner, project
from noisyfs.speech import audio as audio_files
from noisyfs.speech.budget import Budget, Estimate
from noisyfs.speech.calibrate import SnrSearch, at_snr
from noisyfs.speech.options import Speech
from noisyfs.speech.roundtrip import ClipRequest, Recording, RoundTrip

Row = dict[str, Any]
AUDIO_INDEX = "index.jsonl"


def audio_name(id: str) -> str:
    return f"{content_hash(id)[:20]}.flac"  # the user's ids need not be safe as file names


def count_kept(said: Utterance, tokens: list[str], tags: list[str]) -> int:
    heard = [(label, tokens[start:end]) for label, start, end in spans_of(tags)]
    return sum(kept_values(said.values, heard))


def heard_row(
    said: Utterance,
    hypothesis: str,
    take: ClipRequest | None,
    recogniser: str,
    aligner: str = "sound",
) -> Row:
    projection = project(said.tokens, said.tags, hypothesis, aligner)
    return {
        "id": said.id,
        "text": hypothesis.strip(),
        "tokens": projection.tokens,
        "tags": projection.tags,
        "intent": said.intent,
        "reference": said.text,
        "hypothesis": hypothesis,
        "flags": projection.flags,
        "voice": take.voice if take else "",
        "recogniser": recogniser,
        "acoustics": json.dumps(take.acoustics if take else {}, sort_keys=True),
        "side": "query",
        **error_counts(said.text, said.tokens, hypothesis),
        "values": len(said.spans),
        "values_kept": count_kept(said, projection.tokens, projection.tags),
        "corrected": False,
    }


def summarise(rows: Sequence[Row]) -> dict[str, Any]:
    flags = Counter(f for row in rows for f in row["flags"])
    values = sum(r["values"] for r in rows)
    kept = sum(row["values_kept"] for row in rows)
    return {
        "utterances": len(rows),
        **({"simulated": True} if any(row["recogniser"] == SIMULATED for row in rows) else {}),
        **{name: round(rate, 2) for name, rate in error_rates(rows).items()},
        "value_survival": round(100 * kept / values, 2) if values else None,
        "flags": {flag: flags[flag] for flag in FLAGS},
        "corrected": sum(row["corrected"] for row in rows),
    }


class Hearing:
    """How some utterances will be heard. Making one checks its inputs and does no slow work."""

    def __init__(
        self,
        utterances: Sequence[Utterance],
        speech: Speech,
        hypotheses: str | Path | None = None,
        audio: str | Path | None = None,
        target_wer: float | None = None,
    ) -> None:
        self.utterances = utterances
        self.trip: RoundTrip | None = None
        self.simulation: Simulation | None = None
        self.search: SnrSearch | None = None
        self.calibration: dict[str, Any] | None = None
        self._recordings: Sequence[Recording | None] = [None] * len(utterances)
        self.settings: dict[str, Any]
        if hypotheses:
            if audio or target_wer is not None or not speech.sounds_like(Speech()):
                raise NoisyfsError(
                    "--hypotheses takes the place of speech: drop the speech options"
                )
            self._given = join_hypotheses(Path(hypotheses), utterances)
            self.settings = {"hypotheses": Path(hypotheses).name, "sha256": rows_hash(self._given)}
            return
        if speech.asr == SIMULATED:
            if audio:
                raise NoisyfsError("--asr simulated works on text, and cannot hear --audio")
            self.simulation = Simulation(speech, target_wer)
            self.settings = self.simulation.settings
            return
        if audio:
            self._recordings = join_recordings(Path(audio), utterances)
        self.trip = speech.round_trip(synthesise=not audio)
        self.settings = self.trip.settings | {"target_wer": target_wer}
        if audio:
            self.settings["recordings"] = rows_hash(r.sha256 for r in self._recordings if r)
        if target_wer is not None:
            if speech.snr_db is not None:
                raise NoisyfsError("give --target-wer or --snr-db, not both")
            texts = {row.text: r for row, r in zip(utterances, self._recordings, strict=True)}
            self.search = SnrSearch(self.trip, texts, target_wer)

    def _takes(self, trip: RoundTrip) -> list[ClipRequest]:
        pairs = zip(self.utterances, self._recordings, strict=True)
        return [trip.request(row.text, recording=recording) for row, recording in pairs]

    def estimate(self) -> Estimate:
        if not self.trip:
            return Estimate()
        if not self.search:
            return self.trip.estimate(self._takes(self.trip))
        snr_db, to_search = self.search.forecast()
        trip = at_snr(self.trip, snr_db)
        return trip.estimate(self._takes(trip)) + to_search

    def has_leftovers(self) -> bool:
        return bool(self.trip and self.trip.recogniser.has_leftovers())

    def pay_from(self, budget: Budget) -> None:
        """Share one consent and one limit with other hearings."""
        if self.trip:
            self.trip = replace(self.trip, budget=budget)
            if self.search:
                self.search.trip = self.trip

    def rows(self, aligner: str) -> list[Row]:
        if self.simulation:
            self._given = self.simulation.hear([row.text for row in self.utterances])
            self.calibration = self.simulation.calibration
        if not self.trip:
            label = SIMULATED if self.simulation else "given"
            pairs = zip(self.utterances, self._given, strict=True)
            return [heard_row(said, text, None, label, aligner) for said, text in pairs]
        if self.search:
            self.calibration = self.search.run()
            self.trip = at_snr(self.search.trip, self.calibration["snr_db"])
        takes, label = self._takes(self.trip), self.trip.recogniser.label
        heard = zip(self.utterances, self.trip.hear(takes), takes, strict=True)
        return [heard_row(said, text, take, label, aligner) for said, text, take in heard]

    def _audio(self) -> Iterator[np.ndarray]:
        return self.trip.audio(self._takes(self.trip)) if self.trip else iter(())

    def save_audio(self, folder: Path) -> None:
        """Write what the recogniser heard, with an index that `--audio` can read."""
        index = []
        for said, samples in zip(self.utterances, self._audio(), strict=False):
            name = audio_name(said.id)
            write_file(folder / name, audio_files.encode(samples))
            index.append(json.dumps({"id": said.id, "reference": said.text, "audio": name}) + "\n")
        if index:
            write_file(folder / AUDIO_INDEX, "".join(index))


def transcribe(
    corpus: Dataset,
    speech: Speech | None = None,
    *,
    hypotheses: str | Path | None = None,
    audio: str | Path | None = None,
    target_wer: float | None = None,
    aligner: str = "sound",
    keep_audio: str | Path | None = None,
    reader: Reader | str | None = None,
) -> list[Row]:
    """One row per utterance, as in a benchmark's `asr_hypotheses`."""
    hearing = Hearing(
        load_corpus(corpus, reader), speech or Speech(), hypotheses, audio, target_wer
    )
    check_aligner(aligner)
    if hearing.trip:
        hearing.trip.budget.approve(hearing.estimate())
    rows = hearing.rows(aligner)
    if keep_audio:
        hearing.save_audio(Path(keep_audio))
    return rows
