"""The label corrections that a manifest stores, and which of them hold for the rows as they are."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from noisyfs.benchmark.edits import ReviewEdit, clash, merged, tags_of_edit
from noisyfs.benchmark.folder import Benchmark
from noisyfs.benchmark.manifest import RowCorrections, asr_conditions, origin
from noisyfs.benchmark.tables import HYPOTHESES_SUFFIX
from noisyfs.core.errors import listing
from noisyfs.core.hashing import content_hash
from noisyfs.corpus.corpus import slot_labels
from noisyfs.corpus.utterance import Utterance
from noisyfs.hypotheses.rows import HypothesisRow
from noisyfs.language.tokens import text_key

logger = logging.getLogger(__name__)


def correction_key(said: str, heard: Sequence[str]) -> str:
    """What a correction is stored under. It has no id or label in it, so it outlives a rename."""
    return content_hash("said", text_key(said), heard)[:24]


def former_key(row: HypothesisRow) -> str:
    """What noisyfs 0.1 and 0.2 stored it under, in manifests and in browsers."""
    return content_hash(row["id"], row["tokens"])[:24]


def reference_hash(reference: Utterance) -> str:
    """Identifies the slots that a reviewer was shown, however their words are tokenised."""
    return content_hash([(label, "".join(tokens)) for label, tokens in reference.values])[:16]


def heard_rows(benchmark: Benchmark, name: str) -> list[HypothesisRow]:
    """An ASR condition's hypotheses, from all its splits."""
    config = name + HYPOTHESES_SUFFIX
    return [row for split in benchmark.splits(config) for row in benchmark.rows(config, split)]


class CorrectionLog:
    """The corrections of the ASR condition `name`, whose hypotheses are `rows`.

    It edits the manifest in place, beginning with any corrections that are under a former key.
    """

    def __init__(self, benchmark: Benchmark, name: str, rows: Iterable[HypothesisRow]) -> None:
        self._benchmark, self._name = benchmark, name
        self.rows = {correction_key(row["reference"], row["tokens"]): row for row in rows}
        for key, row in self.rows.items() if self.stored else ():
            if former := self.stored.pop(former_key(row), None):
                now = self.reference_hash(key)  # 0.1.0 did not record it
                edits = [
                    ReviewEdit(revisions=edit["revisions"], reference=edit["reference"] or now)
                    for edit in former["edits"]
                ]
                self.add(key, row["id"], edits)

    @property
    def stored(self) -> dict[str, RowCorrections]:
        """By `correction_key`, also for rows that are gone."""
        return self._benchmark.manifest["corrections"].get(self._name, {})

    @cached_property
    def corpus(self) -> list[Utterance]:
        return [row for rows in self._benchmark.utterances().values() for row in rows]

    @cached_property
    def slots(self) -> set[str]:
        return slot_labels(self.corpus)

    @cached_property
    def _said(self) -> dict[tuple[str, str], Utterance]:
        benchmark = self._benchmark
        on = origin(benchmark.manifest["conditions"][self._name])
        splits = [] if on == "clean" else benchmark.splits(on)
        episodes = (episode for split in splits for episode in benchmark.episodes(on, split))
        perturbed = [row for each in episodes for row in each.support + each.query]
        return {(row.id, row.text): row for row in perturbed + self.corpus}

    def reference(self, key: str) -> Utterance:
        """What was said, for one of the rows."""
        return self._said[self.rows[key]["id"], self.rows[key]["reference"]]

    def reference_hash(self, key: str) -> str:
        return reference_hash(self.reference(key))

    def edits(self, key: str) -> list[ReviewEdit]:
        return self.stored[key]["edits"] if key in self.stored else []

    def id_of(self, key: str) -> str:
        return (self.rows[key] if key in self.rows else self.stored[key])["id"]

    def add(self, key: str, id: str, edits: Iterable[ReviewEdit]) -> None:
        stored = self._benchmark.manifest["corrections"].setdefault(self._name, {})
        stored[key] = RowCorrections(id=id, edits=merged([*self.edits(key), *edits]))

    def sort(self) -> None:
        """Make the manifest the same in whichever order the rows were corrected."""
        if self.stored:
            self._benchmark.manifest["corrections"][self._name] = dict(sorted(self.stored.items()))

    def holding(self, key: str) -> list[ReviewEdit]:
        """The row's edits, less any that were made for slots that have changed since."""
        return [edit for edit in self.edits(key) if key in self.rows and self._fits(key, edit)]

    def _fits(self, key: str, edit: ReviewEdit) -> bool:
        return (tags := tags_of_edit(edit)) is None or (
            edit["reference"] == self.reference_hash(key)
            and len(tags) == len(self.rows[key]["tokens"])
            and self.slots >= {tag[2:] for tag in tags if tag != "O"}
        )

    def tags(self, key: str) -> list[str] | None:
        """The row's corrected tags, if it has a correction that holds."""
        return next(map(tags_of_edit, self.holding(key)), None)

    def corrected(self) -> list[str]:
        """The keys of all corrections that are not withdrawn."""
        edits = {key: map(tags_of_edit, self.edits(key)) for key in self.stored}
        return [key for key, found in edits.items() if any(tags is not None for tags in found)]

    def stale(self) -> list[str]:
        """The keys of the corrections whose rows are gone, or have other slots."""
        return [key for key in self.corrected() if self.tags(key) is None]

    def warn(self, stale: Sequence[str]) -> None:
        """Name these stale corrections and all the clashes, and say what to do."""
        if stale:
            ids = listing(filter(None, map(self.id_of, stale)))
            logger.warning(
                f"{self._name}: {len(stale):,} corrections were not applied"
                f"{f' ({ids})' * bool(ids)}. They are stale: their rows are gone, or their "
                "hypotheses or slots have changed. They are kept, in case the rows come back. "
                "Review the rows again, or run `noisyfs review --withdraw-stale`."
            )
        if clashing := [self.id_of(key) for key in self.stored if clash(self.holding(key))]:
            logger.warning(
                f"{self._name}: reviewers' edits clash on {listing(clashing)}. All are kept, and "
                "one stands for now. Choose in the review page, or --apply yours with --force."
            )


def refile_corrections(benchmark: Benchmark) -> None:
    """Put the corrections of earlier releases under today's keys, before their rows' ids change."""
    for name in benchmark.manifest["corrections"].keys() & asr_conditions(benchmark.manifest):
        if all(map(benchmark.is_intact, ("utterances", name + HYPOTHESES_SUFFIX))):
            CorrectionLog(benchmark, name, heard_rows(benchmark, name)).sort()


def correction_problems(benchmark: Benchmark) -> Iterator[str]:
    """For `verify`: each row that is still heard as it was reviewed, but lacks its correction.

    A correction whose row is gone may apply again after another rebuild, so it is only logged.
    """
    for name in benchmark.manifest["corrections"]:
        log = CorrectionLog(benchmark, name, heard_rows(benchmark, name))
        log.warn([key for key in log.stale() if key not in log.rows])
        for key in filter(log.rows.__contains__, log.corrected()):
            row = log.rows[key]
            if (tags := log.tags(key)) is None:
                yield (
                    f"{name}: the correction of {row['id']} is stale: its slots have changed. "
                    "Review the row again, or run `noisyfs review --withdraw-stale`."
                )
            elif tags != row["tags"]:
                yield f"{name}: {row['id']} does not have the tags of its stored correction"
