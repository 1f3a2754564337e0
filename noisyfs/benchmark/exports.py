"""Reads the lines of the files that the review page exports, or that users write themselves."""

from typing import NamedTuple

from noisyfs.benchmark.correction_log import CorrectionLog, correction_key
from noisyfs.benchmark.edits import ReviewEdit, Revision
from noisyfs.core.errors import NoisyfsError, listing
from noisyfs.core.groups import grouped
from noisyfs.core.records import Record, text_field
from noisyfs.corpus.utterance import Utterance
from noisyfs.language import ENGLISH

MAX_REVISIONS = 1_000  # of one row; merging takes time in their square


class ExportLine(NamedTuple):
    """An edit, and the row that it is for."""

    key: str
    id: str
    edit: ReviewEdit
    is_dated: bool  # it says which corrections came before it


class UnplacedLineError(Exception):
    """A line that is well formed, but fits no row and says too little to be kept for later."""


class ExportReader:
    """Finds the row of one ASR condition that each line is for."""

    def __init__(self, log: CorrectionLog) -> None:
        self._log = log
        self._ids = {row["id"] for row in log.rows.values()}
        self._keys_by_tokens = grouped(log.rows, lambda key: tuple(log.rows[key]["tokens"]))

    def read(self, record: Record) -> ExportLine:
        id, revisions = text_field(record, "id"), _revisions(record)
        if id is None:
            raise NoisyfsError("a correction needs an `id`")
        said, seen = text_field(record, "reference"), text_field(record, "reference_hash")
        if said and seen:  # as the page writes it, so it can wait for its row
            key = correction_key(said, record["tokens"])
        else:
            key = self._key(id, tuple(record["tokens"]), said, seen)
            self._check_slots(key, revisions[-1], seen)
        edit = ReviewEdit(revisions=revisions, reference=seen or self._log.reference_hash(key))
        return ExportLine(key, id, edit, "earlier" in record)

    def _key(self, id: str, tokens: tuple[str, ...], said: str | None, seen: str | None) -> str:
        """The row heard as `tokens` that has this id or, as ids can change, this reference."""
        log, keys = self._log, self._keys_by_tokens.get(tokens, [])
        if said and correction_key(said, tokens) in keys:
            return correction_key(said, tokens)
        found = [key for key in keys if log.rows[key]["id"] == id]
        found = found or [key for key in keys if log.reference_hash(key) == seen]
        if len(found) == 1:
            return found[0]
        if id not in self._ids:
            raise UnplacedLineError(f"the episodes have no row with the id {id!r}")
        if found:
            raise UnplacedLineError(f"several rows have the id {id!r}; add their `reference`")
        raise UnplacedLineError(f"{id} is now heard as other words")

    def _check_slots(self, key: str, tags: Revision, seen: str | None) -> None:
        if tags is None:
            return
        if unknown := {tag[2:] for tag in tags if tag != "O"} - self._log.slots:
            raise UnplacedLineError(f"the benchmark has no slot called {listing(sorted(unknown))}")
        if seen not in (None, self._log.reference_hash(key)):
            raise UnplacedLineError(f"the reference of {self._log.id_of(key)} now has other slots")


def _revisions(record: Record) -> list[Revision]:
    """A line's earlier revisions, and then its own."""
    tokens, earlier = record.get("tokens"), record.get("earlier", [])
    is_withdrawal = record.get("withdrawn") is True
    if not isinstance(tokens, list) or not (is_withdrawal or isinstance(record.get("tags"), list)):
        raise NoisyfsError("a correction needs the lists `tokens` and `tags`")
    if not isinstance(earlier, list) or not all(isinstance(t, list | None) for t in earlier):
        raise NoisyfsError("`earlier` must be a list of lists of tags")
    if len(earlier) > MAX_REVISIONS:
        raise NoisyfsError(f"`earlier` is over the limit of {MAX_REVISIONS:,} revisions")
    revisions = [*earlier, None if is_withdrawal else record["tags"]]
    for tags in revisions:  # making a row checks its tokens and tags
        checked = ["O"] * len(tokens) if tags is None else tags
        Utterance("", "", tuple(tokens), tuple(checked), "any", language=ENGLISH)
    return revisions
