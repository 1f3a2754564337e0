"""Applies the label corrections that the review page exports."""

import logging
from collections import defaultdict
from functools import cache
from pathlib import Path

from noisyfs.benchmark.folder import Benchmark
from noisyfs.benchmark.heard import (
    asr_condition,
    clean_episodes,
    correction_key,
    heard_rows,
    put_heard,
)
from noisyfs.core.errors import NoisyfsError, listing, located
from noisyfs.core.records import Record, json_lines_records, text_field
from noisyfs.corpus.utterance import Utterance
from noisyfs.hypotheses.rows import HypothesisRow

logger = logging.getLogger(__name__)


def apply_corrections(
    file: str | Path,
    benchmark: Benchmark | str | Path | None = None,
    name: str | None = None,
    skip_changed: bool = False,
) -> dict[str, int]:
    """Apply the corrections that the review page exported: all of them, or none.

    Args:
        file: The export.
        benchmark: A benchmark or its folder; by default the only one under `noisyfs-out/`.
        name: The ASR condition, in place of the one that each row names.
        skip_changed: Applies the rest where some hypotheses have changed since the review.

    Returns:
        The number of rows applied to each condition.
    """
    path, changed = Path(file), []
    accepted: dict[str, dict[str, list[str]]] = defaultdict(dict)
    with Benchmark.open(benchmark).adding() as latest:
        slots = {
            s.label for rows in latest.utterances().values() for row in rows for s in row.spans
        }

        @cache
        def rows_by_id(condition: str) -> dict[str, list[HypothesisRow]]:
            found = defaultdict(list)
            for row in heard_rows(latest, condition):
                found[row["id"]].append(row)
            return found

        for where, record in json_lines_records(path):
            with located(where):
                condition = asr_condition(latest, name or text_field(record, "condition"))
                rows = rows_by_id(condition).get(text_field(record, "id") or "")
                if not rows:
                    raise NoisyfsError(f"{condition} has no row with the id {record.get('id')!r}")
                tags = _checked_tags(record, slots)
                row = next((row for row in rows if row["tokens"] == record["tokens"]), None)
                if row is None:
                    changed.append(f"{where} ({record['id']})")
                elif accepted[condition].setdefault(correction_key(row), tags) != tags:
                    raise NoisyfsError(f"a second, different correction for {row['id']}")
        if changed and not skip_changed:
            raise NoisyfsError(
                f"{len(changed):,} hypotheses have changed since they were reviewed, so nothing "
                f"was applied: {listing(changed)}. To apply the other rows, use --skip-changed."
            )
        if changed:
            logger.warning(
                f"Refused {len(changed):,} rows whose hypotheses have changed: {listing(changed)}"
            )
        if not accepted:
            raise NoisyfsError(f"{path} holds no corrections that can be applied")
        for condition, corrections in accepted.items():
            merged = latest.manifest["corrections"].get(condition, {}) | corrections
            latest.manifest["corrections"][condition] = dict(sorted(merged.items()))
            rows = [row for rows in rows_by_id(condition).values() for row in rows]
            put_heard(latest, condition, clean_episodes(latest, condition), rows)
    return {condition: len(corrections) for condition, corrections in accepted.items()}


def _checked_tags(record: Record, slots: set[str]) -> list[str]:
    if not all(isinstance(record.get(name), list) for name in ("tokens", "tags")):
        raise NoisyfsError("a correction needs the lists `tokens` and `tags`")
    labelled = Utterance("", "", record["tokens"], record["tags"], "any")
    if unknown := {span.label for span in labelled.spans} - slots:
        raise NoisyfsError(f"the benchmark has no slot called {listing(sorted(unknown))}")
    return list(labelled.tags)
