"""Reads requests that have no labels, which `audit` can judge by how their answers change."""

import logging
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path

from noisyfs.core.errors import NoisyfsError, listing, located
from noisyfs.core.records import Records, is_json_lines, list_records, read_records, text_field
from noisyfs.core.textfiles import UnrecognisedFileError, filled_lines, place, read_json
from noisyfs.corpus.corpus import NO_INTENT, PROVISIONAL, Rows
from noisyfs.corpus.formats.columns import ID, KNOWN, TEXT
from noisyfs.corpus.origins import SOURCE_FIELDS
from noisyfs.corpus.utterance import Piece, Utterance

logger = logging.getLogger(__name__)

_TEXT = (*TEXT, "request", "transcript")
_LABELS = KNOWN.difference(TEXT, ID, SOURCE_FIELDS)
_SNIFFED_ROWS = 30


def unlabelled_rows(file: Path) -> Rows | None:
    """The rows of a file that holds only texts; None for any other file."""
    with suppress(UnrecognisedFileError):
        records = _records(file)
        first = list(islice(records, _SNIFFED_ROWS))
        names = {name for _, record in first for name in record}
        if not names.intersection(_TEXT) or names & _LABELS:
            return None
        if others := sorted(names.difference(_TEXT, ID, [""])):
            logger.warning(
                f"{file} has no column `intent`, so its requests count as unlabelled. "
                f"These columns are not read: {listing(others)}."
            )
        return _rows(chain(first, records))
    if file.suffix.lower() == ".txt":
        return _rows((place(file, n), {"text": line}) for n, line in filled_lines(file))
    return None


def _records(file: Path) -> Records:
    if file.suffix.lower() == ".json" and not is_json_lines(file):
        rows = read_json(file)
        if not isinstance(rows, list) or not all(isinstance(row, str | dict) for row in rows):
            raise UnrecognisedFileError(f"{file}: not a list of requests")
        return list_records(({"text": r} if isinstance(r, str) else r for r in rows), file)
    return read_records(file, (_TEXT,))


def _rows(records: Records) -> Rows:
    for where, record in records:
        with located(where):
            if labels := sorted(_LABELS.intersection(record)):
                raise NoisyfsError(f"it has `{labels[0]}`, but the first rows have no labels")
            pieces, id = [Piece(text_field(record, *_TEXT) or "")], text_field(record, *ID) or ""
            row = Utterance.from_pieces(pieces, NO_INTENT, id, language=PROVISIONAL)
        yield where, row
