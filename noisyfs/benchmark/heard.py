"""Stores the hypotheses of an ASR condition, with people's corrections, and reads them back."""

import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from noisyfs.benchmark.folder import Benchmark
from noisyfs.benchmark.manifest import asr_conditions
from noisyfs.benchmark.perturb import rebuild_on
from noisyfs.benchmark.tables import HYPOTHESES_SUFFIX
from noisyfs.core.errors import NoisyfsError, listing
from noisyfs.core.hashing import content_hash
from noisyfs.corpus.utterance import Utterance
from noisyfs.episodes.episode import Episode
from noisyfs.hypotheses.rows import HypothesisRow, UtteranceRow
from noisyfs.hypotheses.summary import count_kept, summarise
from noisyfs.projection.project import project

logger = logging.getLogger(__name__)

SIDES = ("query", "support")


def audio_folder(benchmark: Benchmark, name: str, settings: dict[str, Any]) -> Path:
    return benchmark.folder / "audio" / f"{name}-{content_hash(settings)[:8]}"


def asr_condition(benchmark: Benchmark, name: str | None) -> str:
    """The ASR condition of this name; by default `asr`, or the only one."""
    found = list(asr_conditions(benchmark.manifest))
    if not found:
        raise NoisyfsError(f"{benchmark.folder} has no ASR condition. Run `noisyfs build-asr`.")
    name = name or (found[0] if len(found) == 1 else "asr")
    if name not in found:
        raise NoisyfsError(f"there is no ASR condition {name!r}; --name can be {listing(found)}")
    return name


def heard_rows(benchmark: Benchmark, name: str) -> list[HypothesisRow]:
    config = name + HYPOTHESES_SUFFIX
    return [row for split in benchmark.splits(config) for row in benchmark.rows(config, split)]


def clean_episodes(benchmark: Benchmark, name: str) -> dict[str, list[Episode]]:
    """The clean episodes of each split that the condition `name` has."""
    return {split: benchmark.episodes("clean", split) for split in benchmark.splits(name)}


def correction_key(row: HypothesisRow) -> str:
    """What a correction is stored under: it holds while its utterance is heard as these tokens."""
    return content_hash(row["id"], row["tokens"])[:24]


def put_heard(
    benchmark: Benchmark, name: str, clean: dict[str, list[Episode]], rows: list[HypothesisRow]
) -> None:
    """Write a condition and its hypotheses, with the stored corrections applied."""
    condition = asr_conditions(benchmark.manifest)[name]
    corrections = benchmark.manifest["corrections"].get(name, {})
    heard = {(row["side"], row["id"]): row for row in rows}
    tables, episodes, applied = {}, {}, set()
    for split, originals in clean.items():
        said = {(s, row.id): row for e in originals for s in SIDES for row in getattr(e, s)}
        used = {key: heard[key] for key in sorted(said.keys() & heard.keys())}
        for key, row in used.items():
            if (tags := corrections.get(correction_key(row))) is not None:
                used[key] = _reviewed(row, said[key], tags, condition["settings"]["aligner"])
                applied.add(correction_key(row))
        tables[split] = list(used.values())
        episodes[split] = [_as_heard(episode, used) for episode in originals]
    benchmark.put(name, episodes)
    benchmark.put(name + HYPOTHESES_SUFFIX, tables)
    rebuild_on(benchmark, name)
    if stale := len(corrections) - len(applied):
        logger.warning(
            f"{stale:,} corrections were not applied: their hypotheses have changed or are gone."
        )
    condition |= {
        "reviewed": len(applied),
        "stale_corrections": stale,
        "summary": [
            summarise(of_side) | {"split": split, "side": side}
            for split, table in tables.items()
            for side in SIDES
            if (of_side := [row for row in table if row["side"] == side])
        ],
    }


def _reviewed(row: HypothesisRow, said: Utterance, tags: list[str], aligner: str) -> HypothesisRow:
    projected = project(said.tokens, said.tags, row["tokens"], aligner).tags
    kept = count_kept(said, row["tokens"], tags)
    return row | {"tags": tags, "values_kept": kept, "corrected": tags != projected}


def _as_heard(episode: Episode, heard: Mapping[tuple[str, str], Any]) -> dict[str, Any]:
    result = episode.to_row()
    for side in SIDES:
        rows = (heard.get((side, row["id"]), row) for row in result[side])
        result[side] = [
            {column: row[column] for column in UtteranceRow.__annotations__} for row in rows
        ]
    return result
