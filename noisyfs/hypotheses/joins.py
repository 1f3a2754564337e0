"""Joins the user's own hypotheses or recordings to utterances, by id or by reference text."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from noisyfs.core.errors import NoisyfsError, located, problem_lines
from noisyfs.core.hashing import file_hash
from noisyfs.core.records import read_records, text_field
from noisyfs.core.textfiles import mend_surrogates
from noisyfs.corpus.utterance import MAX_CHARACTERS, Utterance
from noisyfs.language.tokens import text_key
from noisyfs.speech.audio import SAMPLE_RATE, read_audio
from noisyfs.speech.roundtrip import Recording

logger = logging.getLogger(__name__)


class _Entry(NamedTuple):
    value: str
    where: str
    reference: str | None


def _join(path: Path, column: str, utterances: Sequence[Utterance]) -> list[_Entry]:
    by_id = defaultdict(list)
    by_text = defaultdict(list)
    by_key = defaultdict(list)
    for where, record in read_records(path, [("id", "reference"), (column,)]):
        with located(where):
            id = text_field(record, "id")
            reference = text_field(record, "reference")
            if record.get(column) is None or not (id or reference):
                raise NoisyfsError(f"a row needs `{column}`, and `id` or `reference`")
            entry = _Entry(mend_surrogates(text_field(record, column) or ""), where, reference)
            if len(entry.value) > MAX_CHARACTERS:
                raise NoisyfsError(
                    f"the {column} is over the limit of {MAX_CHARACTERS:,} characters"
                )
        by_id[id].append(entry)
        if reference:
            by_text[reference].append(entry)
            by_key[text_key(reference)].append(entry)
    joined, missing, undecided = [], [], 0
    for row in utterances:
        key = text_key(row.text)
        # An id from another numbering gives itself away by its reference.
        same_id = [e for e in by_id[row.id] if not e.reference or text_key(e.reference) == key]
        if len({entry.value for entry in same_id}) > 1:
            raise NoisyfsError(f"{same_id[-1].where}: a second, different {column} for {row.id}")
        if found := same_id or by_text[row.text] or by_key[key]:
            joined.append(min(found))
            undecided += len({entry.value for entry in found}) > 1
        else:
            missing.append(f"{row.id}  {row.text!r}")
    if missing:
        raise NoisyfsError(
            f"{path} lacks {len(missing):,} of the {len(utterances):,} utterances needed "
            f"(`--list-needed` prints them all):{problem_lines(missing)}"
        )
    if undecided:
        logger.warning(
            f"{undecided:,} references have several rows in {path}; "
            "the first in sort order is used."
        )
    return joined


def join_hypotheses(path: Path, utterances: Sequence[Utterance]) -> list[str]:
    return [entry.value for entry in _join(path, "hypothesis", utterances)]


def join_recordings(path: Path, utterances: Sequence[Utterance]) -> list[Recording]:
    """Paths are relative to the manifest. Every file is decoded now, before any slow work."""
    recordings, problems = [], []
    for entry in _join(path, "audio", utterances):
        file = path.parent / entry.value
        try:
            seconds = len(read_audio(file)) / SAMPLE_RATE
            recordings.append(Recording(file, file_hash(file), seconds))
        except NoisyfsError as error:
            problems.append(f"{entry.where}: {error}")
    if problems:
        raise NoisyfsError(f"{len(problems):,} recordings cannot be used:{problem_lines(problems)}")
    return recordings
