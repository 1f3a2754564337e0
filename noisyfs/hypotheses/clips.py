"""Saves the audio that a recogniser heard, with an index that `--audio` can read."""

import json
from collections.abc import Sequence
from pathlib import Path

from noisyfs.core.files import write_file
from noisyfs.core.hashing import content_hash
from noisyfs.hypotheses.hypothesis import Hypothesis
from noisyfs.hypotheses.source import HypothesisSource
from noisyfs.speech.audio import encode


def clip_name(id: str) -> str:
    return f"{content_hash(id)[:20]}.flac"  # the user's ids need not be safe as file names


def save_clips(source: HypothesisSource, hypotheses: Sequence[Hypothesis], folder: Path) -> None:
    index = []
    for hypothesis, samples in zip(hypotheses, source.audio(hypotheses), strict=False):
        said, name = hypothesis.said, clip_name(hypothesis.said.id)
        write_file(folder / name, encode(samples))
        index.append(json.dumps({"id": said.id, "reference": said.text, "audio": name}) + "\n")
    if index:
        write_file(folder / "index.jsonl", "".join(index))
