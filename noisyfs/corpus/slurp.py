"""What a recogniser made of people's recordings of the built-in corpus `slurp`."""

from typing import NamedTuple

from noisyfs.core.records import json_lines_records
from noisyfs.corpus.builtin import pinned_files


class RecordingHypothesis(NamedTuple):
    """The recogniser's text for one recording."""

    file: str  # the recording's name in SLURP; a close microphone's ends in `-headset.flac`
    text: str


def published_hypotheses() -> dict[str, list[RecordingHypothesis]]:
    """The hypotheses that Bastianelli et al. (2020) published for SLURP's test recordings.

    Returns:
        For the id of every row of `read_corpus("slurp")`, a hypothesis for each of its recordings,
        in the order of their names. They are separate recordings, not a ranked list.
    """
    _, (sentences,) = pinned_files("slurp")
    _, (predictions,) = pinned_files("slurp", "hypotheses")
    texts = {record["file"]: record["text"] for _, record in json_lines_records(predictions)}
    return {
        str(record["slurp_id"]): [
            RecordingHypothesis(file, texts[file])
            for file in sorted(recording["file"] for recording in record["recordings"])
            if file in texts
        ]
        for _, record in json_lines_records(sentences)
    }
