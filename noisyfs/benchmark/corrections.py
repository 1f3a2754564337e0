"""Applies the label corrections that the review page exports, and withdraws them."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from noisyfs.benchmark.correction_log import CorrectionLog, heard_rows
from noisyfs.benchmark.edits import ReviewEdit, clash, merged, overruling, tags_of_edit
from noisyfs.benchmark.exports import ExportLine, ExportReader, UnplacedLineError
from noisyfs.benchmark.folder import Benchmark
from noisyfs.benchmark.heard import asr_condition, put_heard, said_episodes
from noisyfs.benchmark.review_record import review_record
from noisyfs.core.errors import NoisyfsError, listing, located, problem_lines
from noisyfs.core.records import Record, json_lines_records, text_field

logger = logging.getLogger(__name__)


class _OpenCondition:
    """An ASR condition whose corrections are being changed."""

    def __init__(self, benchmark: Benchmark, name: str) -> None:
        self.rows = heard_rows(benchmark, name)
        self.log = CorrectionLog(benchmark, name, self.rows)
        self.reader = ExportReader(self.log)
        self.changed: set[str] = set()

    def add(self, key: str, id: str, edits: Sequence[ReviewEdit]) -> None:
        before = self.log.edits(key)
        if merged([*before, *edits]) != before:
            self.log.add(key, id, edits)
            self.changed.add(key)


class _OpenConditions(dict[str, _OpenCondition]):
    """Opens each condition on first use."""

    def __init__(self, benchmark: Benchmark) -> None:
        self.benchmark = benchmark

    def __missing__(self, name: str) -> _OpenCondition:
        return self.setdefault(name, _OpenCondition(self.benchmark, name))


@contextmanager
def _correcting(benchmark: Benchmark | str | Path | None) -> Iterator[_OpenConditions]:
    """Lock the benchmark, and afterwards rewrite each condition whose corrections changed."""
    with Benchmark.open(benchmark).adding() as latest:
        yield (conditions := _OpenConditions(latest))
        for name, condition in conditions.items():
            condition.log.sort()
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
    """Apply the corrections and withdrawals that the review page exported, in any order.

    Args:
        file: The export, or several. A mistake in one line stops them all.
        benchmark: A benchmark or its folder; by default the only one under `noisyfs-out/`.
        name: The ASR condition, in place of the one that each row names.
        skip_changed: Applies the rest where lines of your own, or of an earlier release's page,
            fit no row.
        force: Settles clashes in favour of these files, and takes an export that was made for
            another benchmark.

    Returns:
        For each condition named, the number of rows whose corrections changed.
    """
    paths = [Path(file)] if isinstance(file, (str, Path)) else list(map(Path, file))
    records = [found for path in paths for found in json_lines_records(path)]
    if not records:
        raise NoisyfsError(f"there are no corrections in {listing(paths)}")
    unplaced: list[str] = []
    by_row: dict[tuple[str, str], list[ExportLine]] = defaultdict(list)
    with _correcting(benchmark) as conditions:
        if not force:
            _check_origins(records, conditions.benchmark)
        for where, record in records:
            with located(where):
                named = asr_condition(conditions.benchmark, name or text_field(record, "condition"))
                try:
                    line = conditions[named].reader.read(record)
                    by_row[named, line.key].append(line)
                except UnplacedLineError as reason:
                    unplaced.append(f"{where}: {reason}")
        _check_unplaced(unplaced, bool(by_row), skip_changed)
        replaced = [
            lines[0].id
            for (named, _), lines in by_row.items()
            if not _apply(lines, conditions[named], force)
        ]
    if replaced:
        logger.warning(
            f"Skipped {len(replaced):,} older corrections, which newer ones have replaced or "
            f"withdrawn: {listing(replaced)}."
        )
    return {name: len(condition.changed) for name, condition in conditions.items()}


def _check_origins(records: Sequence[tuple[str, Record]], benchmark: Benchmark) -> None:
    """Refuse another benchmark's export. A copy or a rebuild elsewhere keeps the folder's name."""
    own, own_name = review_record(benchmark), benchmark.folder.resolve().name
    elsewhere = Counter[str]()
    for where, record in records:
        with located(where):
            name, id = text_field(record, "benchmark"), text_field(record, "benchmark_id")
            if id == own["id"] or not name:
                continue
            if name != own_name:
                raise NoisyfsError(
                    f"this was reviewed in the benchmark {name!r}, not in {own_name!r}. "
                    "Name that one with --out, or apply it here all the same with --force."
                )
            elsewhere[name] += id not in (None, own.get("copy_of"))
    for name, count in (+elsewhere).items():
        logger.warning(f"{count:,} corrections were made in another folder called {name!r}.")


def _check_unplaced(unplaced: list[str], has_others: bool, skip_changed: bool) -> None:
    if not unplaced:
        return
    what = f"{len(unplaced):,} rows have changed since they were reviewed"
    if not has_others:
        raise NoisyfsError(f"all {what}:{problem_lines(unplaced)}")
    if not skip_changed:
        raise NoisyfsError(
            f"{what}, so nothing was applied. "
            f"To apply the other rows, use --skip-changed.{problem_lines(unplaced)}"
        )
    logger.warning(f"Skipped: {what}:{problem_lines(unplaced)}")


def _apply(lines: Sequence[ExportLine], condition: _OpenCondition, force: bool) -> bool:
    """Merge the lines for one row into its stored edits. Returns whether any is still in force."""
    log, key, id = condition.log, lines[0].key, min(line.id for line in lines)
    given = merged(line.edit for line in lines)
    condition.add(key, id, given)
    stored = log.edits(key)
    standing = [edit for edit in given if edit in stored]
    # A line with no history cannot be told from an old one, so only --force can make it new.
    undated = [line.edit for line in lines if not line.is_dated and line.edit in given]
    wanted = standing + undated
    if force and wanted and not clash(wanted) and clash([*wanted, *stored]):
        condition.add(
            key, id, [overruling(stored, tags_of_edit(wanted[0]), wanted[0]["reference"])]
        )
    in_force = [tags_of_edit(edit) for edit in log.edits(key)]
    return any(tags_of_edit(edit) in in_force for edit in given)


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
        for each in [asr_condition(latest, name)] if wanted or name else list(stored):
            log = conditions[each].log
            id_of = {key: log.id_of(key) for key in log.corrected()}
            if unknown := wanted - set(id_of.values()):
                raise NoisyfsError(f"{each} has no correction of {listing(sorted(unknown))}")
            keys = {key for key, id in id_of.items() if id in wanted}
            for key in keys.union(log.stale() if stale else ()):
                conditions[each].add(key, id_of[key], [overruling(log.edits(key), None, "")])
    return {name: len(condition.changed) for name, condition in conditions.items()}
