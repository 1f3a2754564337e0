"""Saves the audio that a recogniser heard, with an index that `--audio` can read."""

import json
from collections.abc import Sequence
from hashlib import sha256
from pathlib import Path

from noisyfs.core.files import write_file
from noisyfs.core.records import json_lines_records
from noisyfs.hypotheses.hypothesis import Hypothesis
from noisyfs.hypotheses.source import HypothesisSource
from noisyfs.speech.audio import encode

INDEX = "index.jsonl"


def saved_clips(folder: Path) -> dict[tuple[str, str], Path]:
    """A folder's clips by the id and the reference text that each was made for."""
    if not (folder / INDEX).is_file():
        return {}
    records = (record for _, record in json_lines_records(folder / INDEX))
    # Only a bare name, since a folder from someone else must not point at the user's files.
    paths = ((record, folder / Path(str(record.get("audio"))).name) for record in records)
    return {
        (str(record.get("id")), str(record.get("reference"))): path
        for record, path in paths
        if path.is_file() and not path.is_symlink()
    }


def save_clips(source: HypothesisSource, hypotheses: Sequence[Hypothesis], folder: Path) -> None:
    """Write each hypothesis's clip, and the index, into a folder that is noisyfs's own."""
    if index := write_clips(source, hypotheses, folder):
        write_file(folder / INDEX, "".join(index))


def write_clips(
    source: HypothesisSource, hypotheses: Sequence[Hypothesis], folder: Path
) -> list[str]:
    """Write the clips, and return the lines of their index.

    A clip is named after its audio, so it replaces no other, and no index can play the wrong one.
    """
    index = []
    for hypothesis, samples in zip(hypotheses, source.audio(hypotheses), strict=False):
        said, content = hypothesis.said, encode(samples)
        name = f"{sha256(content).hexdigest()[:20]}.flac"
        if not (folder / name).exists():
            write_file(folder / name, content)
        index.append(json.dumps({"id": said.id, "reference": said.text, "audio": name}) + "\n")
    return index
