"""Adds a condition whose queries, support rows or both are what a recogniser heard."""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from noisyfs.benchmark.folder import Benchmark
from noisyfs.benchmark.manifest import NAME
from noisyfs.benchmark.perturb import rebuild_on, splits_to_build
from noisyfs.benchmark.tables import HYPOTHESES_SUFFIX
from noisyfs.channel.model import SIMULATED
from noisyfs.core.errors import NoisyfsError, listing
from noisyfs.core.hashing import content_hash
from noisyfs.corpus.utterance import Utterance
from noisyfs.episodes.episode import Episode
from noisyfs.hypotheses.hypothesis import Hearing, Row, count_kept, summarise
from noisyfs.projection.project import check_aligner, project
from noisyfs.speech.budget import Budget, Estimate
from noisyfs.speech.interfaces import Recogniser
from noisyfs.speech.options import Speech

logger = logging.getLogger(__name__)

SIDES = ("query", "support")
_RESERVED = re.compile(rf"clean|utterances|default|(remove|replace)_c\d+|.*{HYPOTHESES_SUFFIX}")
_UTTERANCE_COLUMNS = ("id", "text", "tokens", "tags", "intent")


@dataclass
class AsrJob:
    """`build_asr`, in steps, for those who want to see the work before it is done."""

    benchmark: Benchmark
    speech: Speech = field(default_factory=Speech)
    name: str = "asr"
    splits: Sequence[str] = ("test",)
    hypotheses: str | Path | None = None
    audio: str | Path | None = None
    target_wer: float | None = None
    support_asr: str | Recogniser | None = None
    support_asr_model: str | None = None
    support_hypotheses: str | Path | None = None
    aligner: str = "sound"
    keep_audio: bool = False
    overwrite: bool = False

    def __post_init__(self) -> None:
        if not NAME.fullmatch(self.name + HYPOTHESES_SUFFIX) or _RESERVED.fullmatch(self.name):
            raise NoisyfsError(
                f"{self.name!r} cannot name a condition: use lower-case letters, digits, _ and -, "
                "and none of the built-in names"
            )
        check_aligner(self.aligner)
        self._splits = splits_to_build(self.benchmark, self.name, self.splits)
        self._episodes = {split: self.benchmark.episodes("clean", split) for split in self._splits}
        if self.support_asr_model and not self.support_asr:
            self.support_asr = "whisper"
        heard = self.speech.asr != "none", self.support_asr or self.support_hypotheses
        self._sides = [side for side, is_heard in zip(SIDES, heard, strict=True) if is_heard]
        if not self._sides:
            raise NoisyfsError("with `--asr none`, give --support-asr or --support-hypotheses")

    def needed(self, *sides: str) -> list[Utterance]:
        """The utterances that the episodes need heard."""
        rows = {
            row.id: row
            for episodes in self._episodes.values()
            for episode in episodes
            for side in sides or self._sides
            for row in getattr(episode, side)
        }
        return [rows[id] for id in sorted(rows)]

    def _hearing(self, side: str) -> Hearing:
        rows = self.needed(side)
        if side == "query":
            return Hearing(rows, self.speech, self.hypotheses, self.audio, self.target_wer)
        if not self.support_asr or self.support_hypotheses:
            return Hearing(rows, Speech(), self.support_hypotheses)
        if self.support_asr == SIMULATED:
            seed = self.speech.speech_seed
            speech = Speech(asr=SIMULATED, asr_model=self.support_asr_model, speech_seed=seed)
            return Hearing(rows, speech, target_wer=self.target_wer)
        speech = replace(self.speech, asr=self.support_asr, asr_model=self.support_asr_model)
        return Hearing(rows, speech, None, self.audio, self.target_wer)

    def _prepare(self) -> tuple[dict[str, Hearing], dict[str, Any]]:
        hearings = {side: self._hearing(side) for side in self._sides}
        settings = {"aligner": self.aligner, **{s: h.settings for s, h in hearings.items()}}
        self._current = Benchmark.open(self.benchmark)
        self._check_name_is_free(self._current, settings)
        return hearings, settings

    def _check_name_is_free(self, benchmark: Benchmark, settings: dict[str, Any]) -> None:
        old = benchmark.manifest["conditions"].get(self.name)
        if old and old["kind"] != "asr":
            raise NoisyfsError(
                f"{self.name!r} is taken by `noisyfs perturb`; choose another --name"
            )
        if old and content_hash(old["settings"]) != content_hash(settings) and not self.overwrite:
            raise NoisyfsError(
                f"{benchmark.folder} already has a condition {self.name!r}, made with other "
                "settings. Add this one under another --name, or replace it with --overwrite."
            )

    def _is_up_to_date(self, hearings: dict[str, Hearing]) -> bool:
        """Holds after `_prepare`, which refuses other settings under the same name."""
        configs = self.name, self.name + HYPOTHESES_SUFFIX
        return (
            not (self.overwrite or self.keep_audio)
            and all(self._current.has(config, self._splits) for config in configs)
            and not any(hearing.has_leftovers() for hearing in hearings.values())
        )

    def estimate(self) -> Estimate:
        hearings, _ = self._prepare()
        if self._is_up_to_date(hearings):
            return Estimate()
        return sum((hearing.estimate() for hearing in hearings.values()), Estimate())

    def run(self, budget: Budget | None = None) -> Benchmark:
        """`budget` is one that several jobs share."""
        hearings, settings = self._prepare()
        if self._is_up_to_date(hearings):
            logger.info(f"{self.name} is up to date.")
            return self._current
        budget = budget or Budget(self.speech.max_cost, self.speech.confirm)
        budget.approve(sum((hearing.estimate() for hearing in hearings.values()), Estimate()))
        rows = []
        for side, hearing in hearings.items():
            hearing.pay_from(budget)
            rows += [row | {"side": side} for row in hearing.rows(self.aligner)]
            if self.keep_audio:
                hearing.save_audio(audio_folder(self.benchmark, self.name, settings) / side)
        calibration = {side: h.calibration for side, h in hearings.items() if h.calibration}
        with self.benchmark.adding() as latest:
            self._check_name_is_free(latest, settings)
            described = {"kind": "asr", "settings": settings, "calibration": calibration}
            latest.manifest["conditions"][self.name] = described
            put_heard(latest, self.name, self._episodes, rows)
        return latest


def build_asr(
    benchmark: Benchmark | str | Path | None = None, speech: Speech | None = None, **options: Any
) -> Benchmark:
    """Add an ASR condition. `options` are the fields of `AsrJob`."""
    return AsrJob(Benchmark.open(benchmark), speech or Speech(), **options).run()


def audio_folder(benchmark: Benchmark, name: str, settings: dict[str, Any]) -> Path:
    return benchmark.folder / "audio" / f"{name}-{content_hash(settings)[:8]}"


def asr_condition(benchmark: Benchmark, name: str | None) -> str:
    """The ASR condition of this name; by default `asr`, or the only one."""
    found = [n for n, facts in benchmark.manifest["conditions"].items() if facts["kind"] == "asr"]
    if not found:
        raise NoisyfsError(f"{benchmark.folder} has no ASR condition. Run `noisyfs build-asr`.")
    name = name or (found[0] if len(found) == 1 else "asr")
    if name not in found:
        raise NoisyfsError(f"there is no ASR condition {name!r}; --name can be {listing(found)}")
    return name


def heard_rows(benchmark: Benchmark, name: str) -> list[Row]:
    config = name + HYPOTHESES_SUFFIX
    return [row for split in benchmark.splits(config) for row in benchmark.rows(config, split)]


def clean_episodes(benchmark: Benchmark, name: str) -> dict[str, list[Episode]]:
    """Those of each split that the condition `name` has."""
    return {split: benchmark.episodes("clean", split) for split in benchmark.splits(name)}


def correction_key(row: Row) -> str:
    """A correction holds for one utterance, as long as it is heard as the same tokens."""
    return content_hash(row["id"], row["tokens"])[:24]


def put_heard(
    benchmark: Benchmark, name: str, clean: dict[str, list[Episode]], rows: list[Row]
) -> None:
    """Write a condition and its hypotheses, with the stored corrections applied."""
    condition = benchmark.manifest["conditions"][name]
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
            {"split": split, "side": side, **summarise(of_side)}
            for split, table in tables.items()
            for side in SIDES
            if (of_side := [row for row in table if row["side"] == side])
        ],
    }


def _reviewed(row: Row, said: Utterance, tags: list[str], aligner: str) -> Row:
    projected = project(said.tokens, said.tags, row["tokens"], aligner).tags
    kept = count_kept(said, row["tokens"], tags)
    return row | {"tags": tags, "values_kept": kept, "corrected": tags != projected}


def _as_heard(episode: Episode, heard: dict[tuple[str, str], Row]) -> Row:
    result = episode.to_row()
    for side in SIDES:
        rows = (heard.get((side, row["id"]), row) for row in result[side])
        result[side] = [{column: row[column] for column in _UTTERANCE_COLUMNS} for row in rows]
    return result
