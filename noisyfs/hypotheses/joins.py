"""Joins the user's own hypotheses or recordings to utterances, by id or by reference text."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from noisyfs.core.errors import NoisyfsError, located, problem_lines
from noisyfs.core.records import Record, read_records, text_field
from noisyfs.corpus.utterance import Utterance, language_of_rows
from noisyfs.hypotheses.ranked import (
    LIST_COLUMNS,
    MAX_RANKS,
    has_list,
    listed_hypotheses,
    rank_of,
)
from noisyfs.speech.interfaces import Alternative
from noisyfs.speech.recordings import open_recordings
from noisyfs.speech.requests import Recording

logger = logging.getLogger(__name__)

T = TypeVar("T")


@dataclass
class FileEntry(Generic[T]):
    """What a file gives for one utterance."""

    value: T
    where: str
    id: str | None
    reference: str | None
    record: Record  # the row as it was read; the first, of a list with a row for each rank


def _entry(
    value: T, record: Record, where: str, column: str, is_named: bool = True
) -> FileEntry[T]:
    id, reference = text_field(record, "id"), text_field(record, "reference")
    if not value or (is_named and not (id or reference)):
        raise NoisyfsError(f"a row needs `{column}`, and `id` or `reference`")
    return FileEntry(value, where, id, reference, record)


def _join(
    entries: Iterable[FileEntry[T]], utterances: Sequence[Utterance], path: Path
) -> list[FileEntry[T]]:
    """Each utterance's entry: by its id, else its exact text, else its text less punctuation."""
    text_key = language_of_rows(utterances, "the corpus").text_key
    by_id, by_text, by_key = defaultdict(list), defaultdict(list), defaultdict(list)
    for entry in entries:
        by_id[entry.id].append(entry)
        if entry.reference:
            by_text[entry.reference].append(entry)
            by_key[text_key(entry.reference)].append(entry)
    joined, missing, undecided = [], [], 0
    for row in utterances:
        key = text_key(row.text)
        # An id from another numbering gives itself away by its reference.
        same_id = [e for e in by_id[row.id] if not e.reference or text_key(e.reference) == key]
        for entry in (entry for entry in same_id if entry.value != same_id[0].value):
            is_audio = isinstance(entry.value, str)
            raise NoisyfsError(
                f"{entry.where}: a second, different {'audio' if is_audio else 'hypothesis'} for "
                f"{row.id}{'' if is_audio else '. For an n-best list, add a `rank` or a `score`.'}"
            )
        if found := same_id or by_text[row.text] or by_key[key]:
            joined.append(found[0])
            undecided += any(entry.value != found[0].value for entry in found)
        else:
            missing.append(f"{row.id}  {row.text!r}")
    if missing:
        raise NoisyfsError(
            f"{path} lacks {len(missing):,} of the {len(utterances):,} utterances needed "
            f"(`--list-needed` prints them all):{problem_lines(missing)}"
        )
    if undecided:
        logger.warning(f"{undecided:,} references have several rows in {path}; the first is used.")
    return joined


def hypothesis_entries(
    path: Path, by_intent: bool = False
) -> Iterator[FileEntry[list[Alternative]]]:
    """An entry for each row, but the ranked rows of one utterance make one list.

    With `by_intent`, a row that has its own `intent` needs no `id` or `reference`.
    """
    names = ("id", "reference", "intent") if by_intent else ("id", "reference")
    entries: list[tuple[FileEntry[list[Alternative]], list[float]]] = []
    open_lists: dict[object, tuple[FileEntry[list[Alternative]], list[float]]] = {}
    for where, record in read_records(path, [names, ("hypothesis", *LIST_COLUMNS)]):
        with located(where):
            is_labelled = by_intent and bool(record.get("intent"))
            entry = _entry(listed_hypotheses(record), record, where, "hypothesis", not is_labelled)
            rank, name = None if has_list(record) else rank_of(record), (entry.id, entry.reference)
            first, ranks = open_lists.get(name, (entry, []))
            if rank is None or not (any(name) or record.get("rank") not in (None, "")):
                entries.append((entry, []))
            elif not ranks or (rank in ranks and record.get("rank") not in (None, "")):
                open_lists[name] = entry, [rank]  # a rank that comes again starts another list
                entries.append(open_lists[name])
            elif len(ranks) == MAX_RANKS:
                raise NoisyfsError(f"an utterance is over the limit of {MAX_RANKS:,} hypotheses")
            else:
                first.value += entry.value
                ranks.append(rank)
    for entry, ranks in entries:
        if ranks:
            entry.value = [entry.value[i] for i in sorted(range(len(ranks)), key=ranks.__getitem__)]
        yield entry


def join_hypotheses(path: Path, utterances: Sequence[Utterance]) -> list[list[Alternative]]:
    """Each utterance's hypotheses in a file of recogniser output, best first."""
    return [entry.value for entry in _join(hypothesis_entries(path), utterances, path)]


def join_recordings(path: Path, utterances: Sequence[Utterance]) -> list[Recording]:
    """Each utterance's recording in a manifest, whose paths are relative to itself."""
    entries = []
    for where, record in read_records(path, [("id", "reference"), ("audio",)]):
        with located(where):
            entries.append(_entry(text_field(record, "audio") or "", record, where, "audio"))
    joined = _join(entries, utterances, path)
    return open_recordings([path.parent / e.value for e in joined], [e.where for e in joined])
