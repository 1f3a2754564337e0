"""Applies the label corrections that the review page exports, and withdraws them."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from noisyfs.benchmark.correction_log import (
    CorrectionLog,
    Revision,
    correction_key,
    heard_rows,
    reference_hash,
    standing,
)
from noisyfs.benchmark.folder import Benchmark
from noisyfs.benchmark.heard import asr_condition, put_heard, said_episodes
from noisyfs.benchmark.review import ReviewIdentity, review_identity
from noisyfs.core.errors import NoisyfsError, listing, located, problem_lines
from noisyfs.core.groups import grouped
from noisyfs.core.records import Record, json_lines_records, text_field
from noisyfs.corpus.utterance import Utterance
from noisyfs.language import ENGLISH

logger = logging.getLogger(__name__)


class _SetAside(Exception):
    """A correction that is well formed, but does not fit the benchmark as it is now."""


class _Condition:
    """An ASR condition whose corrections are being changed."""

    def __init__(self, benchmark: Benchmark, name: str) -> None:
        self.log = CorrectionLog(benchmark, name)
        self.rows = heard_rows(benchmark, name)
        self.rows_by_id = grouped(self.rows, lambda row: row["id"])
        self.changed: set[str] = set()

    def record(self, key: str, id: str, revisions: Sequence[Revision]) -> None:
        self.log.record(key, id, revisions)
        self.changed.add(key)


class _Conditions(dict[str, _Condition]):
    """Opens each condition on first use."""

    def __init__(self, benchmark: Benchmark) -> None:
        self.benchmark = benchmark

    def __missing__(self, name: str) -> _Condition:
        return self.setdefault(name, _Condition(self.benchmark, name))


@contextmanager
def _correcting(benchmark: Benchmark | str | Path | None) -> Iterator[_Conditions]:
    """Lock the benchmark, and afterwards rewrite each condition whose corrections changed."""
    with Benchmark.open(benchmark).adding() as latest:
        yield (conditions := _Conditions(latest))
        for name, condition in conditions.items():
            if condition.changed and name in latest.conditions:
                put_heard(latest, name, said_episodes(latest, name), condition.rows)


def apply_corrections(
    file: str | Path | Sequence[str | Path],
    benchmark: Benchmark | str | Path | None = None,
    name: str | None = None,
    skip_changed: bool = False,
    *,
    force: bool = False,
) -> dict[str, int]:
    """Apply the corrections and withdrawals that the review page exported: all of them, or none.

    Args:
        file: The export, or several.
        benchmark: A benchmark or its folder; by default the only one under `noisyfs-out/`.
        name: The ASR condition, in place of the one that each row names.
        skip_changed: Applies the rest where some rows have changed since they were reviewed.
        force: Replaces corrections that the reviewer had not seen, and takes an export that was
            made for another benchmark.

    Returns:
        For each condition named, the number of rows that were corrected or withdrawn.
    """
    paths = [Path(file)] if isinstance(file, (str, Path)) else list(map(Path, file))
    records = [found for path in paths for found in json_lines_records(path)]
    if not records:
        raise NoisyfsError(f"there are no corrections in {listing(paths)}")
    set_aside: list[str] = []
    outcomes: dict[str, list[str]] = {"new": [], "applied": [], "superseded": []}
    with _correcting(benchmark) as conditions:
        if not force:
            _check_origins(records, review_identity(conditions.benchmark))
        for where, record in records:
            with located(where):
                named = name or text_field(record, "condition")
                condition = conditions[asr_condition(conditions.benchmark, named)]
                try:
                    outcomes[_apply(record, condition, force)].append(str(record["id"]))
                except _SetAside as reason:
                    set_aside.append(f"{where}: {reason}")
        _report(set_aside, outcomes, skip_changed)
    return {name: len(condition.changed) for name, condition in conditions.items()}


def _check_origins(records: Sequence[tuple[str, Record]], identity: ReviewIdentity) -> None:
    """Refuse another benchmark's export. A copy or a rebuild elsewhere keeps the folder's name."""
    elsewhere = Counter[str]()
    for where, record in records:
        with located(where):
            name, id = text_field(record, "benchmark"), text_field(record, "benchmark_id")
            if id == identity.id or not name:
                continue
            if name != identity.name:
                raise NoisyfsError(
                    f"this was reviewed in the benchmark {name!r}, not in {identity.name!r}. "
                    "Name that one with --out, or apply it here all the same with --force."
                )
            elsewhere[name] += bool(id)
    for name, count in (+elsewhere).items():
        logger.warning(f"{count:,} corrections were made in another folder called {name!r}.")


def _apply(record: Record, condition: _Condition, force: bool) -> str:
    """Record one line of an export, if it is new. Returns its standing."""
    log, id, edit = condition.log, text_field(record, "id"), _revisions(record)
    if id is None:
        raise NoisyfsError("a correction needs an `id`")
    if id not in condition.rows_by_id:
        raise _SetAside(f"the episodes have no row with the id {id!r}")
    row = next((r for r in condition.rows_by_id[id] if r["tokens"] == record["tokens"]), None)
    if row is None:
        raise _SetAside(f"{id} is now heard as other words")
    key = correction_key(row)
    stored = log.revisions(key)
    found = standing(stored, edit)
    is_stale = key in log.current and log.valid_tags(row) is None
    if found == "applied" and is_stale and not force:
        raise _SetAside(f"the slots of {id} have changed since this was applied")
    if (found == "applied" and not is_stale) or (found == "superseded" and not force):
        return found
    if edit[-1] is not None:
        if unknown := {tag[2:] for tag in edit[-1] if tag != "O"} - log.slots:
            raise _SetAside(f"the benchmark has no slot called {listing(sorted(unknown))}")
        if record.get("reference_hash") not in (None, reference_hash(log.references[id])):
            raise _SetAside(f"the reference of {id} now has other slots")
    if found == "clash" and not force:
        raise _SetAside(
            f"{id} clashes with a correction that its reviewer had not seen (--force replaces it)"
        )
    condition.record(key, id, edit if found == "new" else [*stored, edit[-1]])
    return "new"


def _revisions(record: Record) -> list[Revision]:
    """A line's earlier revisions, and then its own."""
    tokens, earlier = record.get("tokens"), record.get("earlier", [])
    is_withdrawal = record.get("withdrawn") is True
    if not isinstance(tokens, list) or not (is_withdrawal or isinstance(record.get("tags"), list)):
        raise NoisyfsError("a correction needs the lists `tokens` and `tags`")
    if not isinstance(earlier, list) or not all(isinstance(t, list | None) for t in earlier):
        raise NoisyfsError("`earlier` must be a list of lists of tags")
    revisions = [*earlier, None if is_withdrawal else record["tags"]]
    for tags in revisions:
        if tags is not None:
            Utterance("", "", tuple(tokens), tuple(tags), "any", language=ENGLISH)  # checks them
    return revisions


def _report(set_aside: list[str], outcomes: dict[str, list[str]], skip_changed: bool) -> None:
    count, lines = f"{len(set_aside):,} rows", problem_lines(set_aside)
    if set_aside and not any(outcomes.values()):
        raise NoisyfsError(f"all {count} have changed since they were reviewed:{lines}")
    if set_aside and not skip_changed:
        raise NoisyfsError(
            f"{count} have changed since they were reviewed, so nothing was applied. "
            f"To apply the other rows, use --skip-changed.{lines}"
        )
    if set_aside:
        logger.warning(f"Skipped {count} that have changed since they were reviewed:{lines}")
    if ids := outcomes["superseded"]:
        logger.warning(
            f"Skipped {len(ids):,} older corrections, which clash with the newer ones that "
            f"replaced them: {listing(ids)}. To go back to them, use --force."
        )
    if ids := outcomes["applied"]:
        logger.info(f"{len(ids):,} corrections had been applied already.")


def withdraw_corrections(
    ids: Sequence[str] = (),
    benchmark: Benchmark | str | Path | None = None,
    name: str | None = None,
    *,
    stale: bool = False,
) -> dict[str, int]:
    """Take applied corrections back, so that their rows have their projected labels again.

    Args:
        ids: The rows.
        benchmark: A benchmark or its folder; by default the only one under `noisyfs-out/`.
        name: The ASR condition; by default `asr`, or the only one. For `stale` alone, all.
        stale: Also withdraws each correction whose row is gone or has changed.

    Returns:
        For each condition, the number of corrections withdrawn.
    """
    wanted = {ids} if isinstance(ids, str) else set(ids)
    with _correcting(benchmark) as conditions:
        latest = conditions.benchmark
        stored = latest.manifest["corrections"]
        names = [asr_condition(latest, name)] if wanted or name else list(stored)
        for each in names:
            condition = conditions[each]
            log = condition.log
            id_of = {key: log.id_of(key) for key in log.current}
            id_of |= {k: r["id"] for r in condition.rows if (k := correction_key(r)) in id_of}
            if unknown := wanted - set(id_of.values()):
                raise NoisyfsError(f"{each} has no correction of {listing(sorted(unknown))}")
            keys = {key for key, id in id_of.items() if id in wanted}
            for key in keys.union(log.stale(condition.rows) if stale else ()):
                condition.record(key, id_of[key], [*log.revisions(key), None])
    return {name: len(condition.changed) for name, condition in conditions.items()}
