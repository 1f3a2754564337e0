"""The label corrections that a manifest stores: what each row has now, and what it had before.

The earlier revisions tell an edit that builds on a row's correction from one that never saw it.
"""

import logging
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Literal

from noisyfs.benchmark.folder import Benchmark
from noisyfs.benchmark.manifest import CorrectionHistory, asr_conditions
from noisyfs.benchmark.tables import HYPOTHESES_SUFFIX
from noisyfs.core.errors import listing
from noisyfs.core.hashing import content_hash
from noisyfs.corpus.utterance import Utterance
from noisyfs.hypotheses.rows import HypothesisRow

logger = logging.getLogger(__name__)

Revision = list[str] | None  # a row's corrected tags; None where the correction was withdrawn
Standing = Literal["new", "applied", "superseded", "clash"]


def correction_key(row: HypothesisRow) -> str:
    """What a correction is stored under: it holds while its utterance is heard as these tokens."""
    return content_hash(row["id"], row["tokens"])[:24]


def reference_hash(reference: Utterance) -> str:
    """Identifies the slots that a reviewer was shown, however their words are tokenised."""
    return content_hash([(label, "".join(tokens)) for label, tokens in reference.values])[:16]


def standing(stored: Sequence[Revision], edit: Sequence[Revision]) -> Standing:
    """How an edit relates to the stored revisions of its row. `review-edits.js` has the same rule.

    Args:
        stored: The row's revisions in the manifest, oldest first.
        edit: The revisions that the reviewer knew of, and then the edit itself.
    """
    pairs = enumerate(zip(stored, edit[:-1], strict=False))
    shared = next((n for n, (a, b) in pairs if a != b), min(len(stored), len(edit) - 1))
    unseen = stored[shared:]
    if not unseen:
        return "new"
    if unseen[-1] == edit[-1]:
        return "applied"
    return "superseded" if edit[-1] in unseen else "clash"


def heard_rows(benchmark: Benchmark, name: str) -> list[HypothesisRow]:
    """An ASR condition's hypotheses, from all its splits."""
    config = name + HYPOTHESES_SUFFIX
    return [row for split in benchmark.splits(config) for row in benchmark.rows(config, split)]


class CorrectionLog:
    """The corrections of one ASR condition, by `correction_key`. It edits the manifest in place."""

    def __init__(self, benchmark: Benchmark, name: str) -> None:
        self._benchmark, self._manifest, self._name = benchmark, benchmark.manifest, name

    @property
    def current(self) -> dict[str, list[str]]:
        return self._manifest["corrections"].get(self._name, {})

    @property
    def histories(self) -> dict[str, CorrectionHistory]:
        """Format version 1 stored none."""
        return self._manifest.get("correction_history", {}).get(self._name, {})

    @cached_property
    def references(self) -> dict[str, Utterance]:
        """The corpus's rows, by id."""
        return {row.id: row for rows in self._benchmark.utterances().values() for row in rows}

    @cached_property
    def slots(self) -> set[str]:
        """The names of all the corpus's slots."""
        tags = set().union(*(row.tags for row in self.references.values()))
        return {tag[2:] for tag in tags - {"O"}}

    def revisions(self, key: str) -> list[Revision]:
        """All that has been applied to a row, oldest first."""
        if key in self.histories:
            return [*self.histories[key]["earlier"], self.current.get(key)]
        return [self.current[key]] if key in self.current else []

    def id_of(self, key: str) -> str:
        return self.histories[key]["id"] if key in self.histories else ""

    def record(self, key: str, id: str, revisions: Sequence[Revision]) -> None:
        """Make the last of `revisions` the row's correction, for its reference as it is now."""
        *earlier, tags = revisions
        reference = reference_hash(self.references[id]) if id in self.references else ""
        histories = self._manifest.setdefault("correction_history", {}).setdefault(self._name, {})
        histories[key] = CorrectionHistory(id=id, reference=reference, earlier=earlier)
        current = self._manifest["corrections"].setdefault(self._name, {})
        if tags is None:
            current.pop(key, None)
        else:
            current[key] = tags

    def sort(self) -> None:
        """Make the manifest the same in whichever order the rows were corrected."""
        if self.histories:
            self._manifest["corrections"][self._name] = dict(sorted(self.current.items()))
            self._manifest["correction_history"][self._name] = dict(sorted(self.histories.items()))

    def valid_tags(self, row: HypothesisRow) -> list[str] | None:
        """The row's correction, unless the slots that it was made for have changed since."""
        key = correction_key(row)
        if (tags := self.current.get(key)) is None or len(tags) != len(row["tokens"]):
            return None
        reference = reference_hash(self.references[row["id"]])
        is_same = key not in self.histories or self.histories[key]["reference"] == reference
        return tags if is_same and self.slots >= {t[2:] for t in tags if t != "O"} else None

    def stale(self, rows: Sequence[HypothesisRow]) -> list[str]:
        """The keys of the corrections that hold for none of the condition's `rows`."""
        valid = {correction_key(row) for row in rows if self.valid_tags(row) is not None}
        return [key for key in self.current if key not in valid]

    def stale_note(self, keys: Sequence[str]) -> str:
        """Tells the user which corrections are stale, and what to do."""
        ids = listing(filter(None, map(self.id_of, keys)))
        return (
            f"{self._name}: {len(keys):,} corrections were not applied{f' ({ids})' * bool(ids)}. "
            "They are stale: their rows are gone, or their hypotheses or slots have changed. "
            "Review the rows again, or run `noisyfs review --withdraw-stale`."
        )


def correction_problems(benchmark: Benchmark) -> Iterator[str]:
    """For `verify`: each row that is still heard as it was reviewed, but lacks its correction.

    A correction whose row is gone may apply again after another rebuild, so it is only logged.
    """
    conditions = asr_conditions(benchmark.manifest)
    for name in benchmark.manifest["corrections"]:
        log = CorrectionLog(benchmark, name)
        rows = heard_rows(benchmark, name) if log.current and name in conditions else []
        by_key = {correction_key(row): row for row in rows}
        if gone := [key for key in log.current if key not in by_key]:
            logger.warning(log.stale_note(gone))
        for key in sorted(log.current.keys() & by_key.keys()):
            row = by_key[key]
            if (tags := log.valid_tags(row)) is None:
                yield (
                    f"{name}: the correction of {row['id']} is stale: its slots have changed. "
                    "Review the row again, or run `noisyfs review --withdraw-stale`."
                )
            elif tags != row["tags"]:
                yield f"{name}: {row['id']} does not have the tags of its stored correction"
