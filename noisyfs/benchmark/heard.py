"""Stores the hypotheses of an ASR condition, with the corrections made in review."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from noisyfs.benchmark.correction_log import CorrectionLog, correction_key
from noisyfs.benchmark.folder import Benchmark
from noisyfs.benchmark.manifest import asr_conditions, origin
from noisyfs.benchmark.perturb import rebuild_on
from noisyfs.benchmark.tables import HYPOTHESES_SUFFIX
from noisyfs.core.errors import NoisyfsError, listing
from noisyfs.core.hashing import content_hash
from noisyfs.corpus.utterance import Utterance
from noisyfs.episodes.episode import Episode
from noisyfs.hypotheses.rows import HypothesisRow, UtteranceRow
from noisyfs.hypotheses.summary import count_kept, summarise
from noisyfs.projection.project import project

SIDES = ("query", "support")


def audio_folder(benchmark: Benchmark, name: str, settings: dict[str, Any]) -> Path:
    """Where `--keep-audio` saves a condition's clips, in a folder for each side."""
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


def said_episodes(benchmark: Benchmark, name: str) -> dict[str, list[Episode]]:
    """The episodes that the ASR condition `name` is a hearing of, by split."""
    on = origin(benchmark.manifest["conditions"][name])
    return {split: benchmark.episodes(on, split) for split in benchmark.splits(name)}


def put_heard(
    benchmark: Benchmark, name: str, spoken: dict[str, list[Episode]], rows: list[HypothesisRow]
) -> None:
    """Write a condition and its hypotheses, with the stored corrections that still hold."""
    condition = asr_conditions(benchmark.manifest)[name]
    log, aligner = CorrectionLog(benchmark, name, rows), condition["settings"]["aligner"]
    heard = {(row["side"], row["id"], row["reference"]): row for row in rows}
    tables, episodes = {}, {}
    for split, originals in spoken.items():
        said = {(s, r.id, r.text): r for e in originals for s in SIDES for r in getattr(e, s)}
        used = {
            key: _reviewed(heard[key], said[key], log, aligner)
            for key in sorted(said.keys() & heard.keys())
        }
        tables[split] = list(used.values())
        episodes[split] = [_as_heard(episode, used) for episode in originals]
    benchmark.put(name, episodes)
    benchmark.put(name + HYPOTHESES_SUFFIX, tables)
    rebuild_on(benchmark, name)
    log.sort()
    stale = log.stale()
    log.warn(stale)
    condition |= {
        "reviewed": len(log.corrected()) - len(stale),
        "stale_corrections": len(stale),
        "summary": [
            summarise(of_side, benchmark.language) | {"split": split, "side": side}
            for split, table in tables.items()
            for side in SIDES
            if (of_side := [row for row in table if row["side"] == side])
        ],
    }


def projected_tags(row: HypothesisRow, said: Utterance, aligner: str) -> list[str]:
    """The tags that a row has with no correction."""
    if not row["corrected"]:
        return row["tags"]
    return project(said.tokens, said.tags, row["tokens"], aligner, language=said.language).tags


def _reviewed(
    row: HypothesisRow, said: Utterance, log: CorrectionLog, aligner: str
) -> HypothesisRow:
    """The row with its correction; or without one that it had, and that no longer holds."""
    tags = log.tags(correction_key(row["reference"], row["tokens"]))
    if tags == row["tags"] or (tags is None and not row["corrected"]):
        return row
    projected = projected_tags(row, said, aligner)
    tags = projected if tags is None else tags
    kept = count_kept(said, row["tokens"], tags)
    return row | {"tags": tags, "values_kept": kept, "corrected": tags != projected}


def _as_heard(episode: Episode, heard: Mapping[tuple[str, str, str], Any]) -> dict[str, Any]:
    """An episode's stored form, with each row that was recognised replaced by its hypothesis."""
    result = episode.to_row()
    for side in SIDES:
        columns = [*UtteranceRow.__annotations__, *["nbest"] * (side == "query")]
        for row in result[side]:
            found = heard.get((side, row["id"], row["text"]), {})
            row |= {name: found[name] for name in columns if name in found}
    return result
