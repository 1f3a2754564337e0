"""Makes one condition whose queries, support rows or both are what a recogniser heard."""

import logging
import re
from dataclasses import replace
from functools import cached_property
from typing import Any, Literal

from noisyfs.benchmark.asr_settings import differences
from noisyfs.benchmark.first_release import is_first_release, refuse_new_rows
from noisyfs.benchmark.folder import Benchmark
from noisyfs.benchmark.heard import SIDES, audio_folder, put_heard
from noisyfs.benchmark.manifest import NAME, AsrCondition, asr_conditions, lineage
from noisyfs.benchmark.options import AsrOptions
from noisyfs.benchmark.perturb import check_origin, splits_to_build
from noisyfs.benchmark.published import PublishedSource
from noisyfs.benchmark.tables import HYPOTHESES_SUFFIX
from noisyfs.channel.model import SIMULATED
from noisyfs.core.errors import NoisyfsError, listing
from noisyfs.core.hashing import content_hash
from noisyfs.corpus.languages import refuse_doubt
from noisyfs.corpus.utterance import Utterance
from noisyfs.hypotheses.clips import save_clips, saved_clips
from noisyfs.hypotheses.options import SourceOptions
from noisyfs.hypotheses.source import HypothesisSource
from noisyfs.hypotheses.transcribe import open_source
from noisyfs.speech.budget import Budget, Estimate
from noisyfs.speech.options import Speech

logger = logging.getLogger(__name__)

_RESERVED = re.compile(rf"clean|utterances|default|(remove|replace)_c\d+|.*{HYPOTHESES_SUFFIX}")
# What may become of a stored condition of the same name: it is kept, replaced where it has other
# settings, or made again in any case.
Existing = Literal["keep", "replace", "remake"]


class AsrJob:
    """One ASR condition to make. `sweep` is the name given to all the levels of its `--snr-db`."""

    def __init__(
        self,
        benchmark: Benchmark,
        speech: Speech,
        options: AsrOptions,
        existing: Existing,
        sweep: str,
    ) -> None:
        self.benchmark, self.speech, self.options = benchmark, speech, options
        self.name, self.existing, self.sweep = options.name, existing, sweep
        if not NAME.fullmatch(self.name + HYPOTHESES_SUFFIX) or _RESERVED.fullmatch(self.name):
            raise NoisyfsError(
                f"{self.name!r} cannot name a condition: use lower-case letters, digits, _ and -, "
                "and none of the built-in names"
            )
        self._splits = splits_to_build(benchmark, self.name, options.splits)
        check_origin(benchmark, options.on, self._splits)
        self._episodes = {split: benchmark.episodes(options.on, split) for split in self._splits}
        self._support_asr = options.support_asr or (options.support_asr_model and "whisper")
        heard = speech.asr != "none", self._support_asr or options.support_hypotheses
        self._sides = [side for side, is_heard in zip(SIDES, heard, strict=True) if is_heard]
        if not self._sides:
            raise NoisyfsError("with `--asr none`, give --support-asr or --support-hypotheses")
        for earlier in lineage(benchmark.manifest, options.on):
            if earlier["kind"] == "asr":
                raise NoisyfsError(f"{options.on} has been heard already; choose another --on")
            if earlier["mode"] == "labels" and "support" in self._sides:
                raise NoisyfsError("hear the support first, then add --mode labels with --on")

    def needed(self, *sides: str) -> list[Utterance]:
        """The utterances that the episodes need recognised.

        One whose text was perturbed has a mark on its id, so that no file can answer for it with a
        hypothesis or a recording of its clean text.
        """
        rows = {
            (row.id, row.text): row
            for episodes in self._episodes.values()
            for episode in episodes
            for side in sides or self._sides
            for row in getattr(episode, side)
        }
        return [
            row if self._is_as_written(row) else replace(row, id=row.id + _mark(row))
            for _, row in sorted(rows.items())
        ]

    @cached_property
    def _written(self) -> dict[str, str]:
        return {row.id: row.text for rows in self.benchmark.utterances().values() for row in rows}

    def _is_as_written(self, row: Utterance) -> bool:
        return self.options.on == "clean" or self._written[row.id] == row.text

    def _source(self, side: str, budget: Budget | None) -> HypothesisSource:
        rows = self.needed(side)
        if side == "support" or not self.options.published:
            return open_source(rows, *self._source_options(side), budget)
        options, seed = self.options, self.speech.speech_seed
        has_others = options.hypotheses or options.audio or options.target_wer is not None
        if has_others or not self.speech.sounds_like(Speech(speech_seed=seed)):
            raise NoisyfsError("--published takes the place of speech: drop the speech options")
        if self.benchmark.manifest["dataset"] != "slurp":
            raise NoisyfsError("only the built-in corpus `slurp` has --published hypotheses")
        return PublishedSource(rows, options.aligner, seed)

    def _source_options(self, side: str) -> tuple[Speech, SourceOptions]:
        speech, options, model = self.speech, self.options, self.options.support_asr_model
        if side == "query":
            return speech, options
        if not self._support_asr or options.support_hypotheses:
            return Speech(), SourceOptions(options.support_hypotheses, aligner=options.aligner)
        if self._support_asr == SIMULATED:
            speech, options = Speech(speech_seed=speech.speech_seed), replace(options, audio=None)
        speech = replace(speech, asr=self._support_asr, asr_model=model, n_best=None)
        return speech, replace(options, hypotheses=None)

    def _prepare(self, budget: Budget | None) -> tuple[dict[str, HypothesisSource], dict[str, Any]]:
        """Each side's source, unless all is up to date, and the condition's settings."""
        refuse_doubt(self.benchmark.manifest.get("language_doubt", ""), self.benchmark.language)
        sources = {side: self._source(side, budget) for side in self._sides}
        settings: dict[str, Any] = {"aligner": self.options.aligner}
        settings |= {side: source.settings for side, source in sources.items()}
        if self.options.on != "clean":
            settings["on"] = self.options.on
        current = Benchmark.open(self.benchmark)
        is_up_to_date = (
            not self._changed_settings(current, settings)
            and self.existing != "remake"
            and all(current.has(self.name + end, self._splits) for end in ("", HYPOTHESES_SUFFIX))
            and (not self.options.keep_audio or self._has_clips(current))
            and not any(source.has_leftovers() for source in sources.values())
        )
        if not is_up_to_date:
            refuse_new_rows(current)
        return {} if is_up_to_date else sources, settings

    def _changed_settings(self, benchmark: Benchmark, settings: dict[str, Any]) -> list[str]:
        """How a stored condition of this name differs. Refuses to change one that must stay."""
        if not (old := benchmark.manifest["conditions"].get(self.name)):
            return []
        if old["kind"] != "asr":
            raise NoisyfsError(
                f"{self.name!r} is taken by `noisyfs perturb`; choose another --name"
            )
        asked, stale = differences(old, settings, is_first_release(benchmark))
        if (asked or (stale and old.get("reviewed"))) and self.existing == "keep":
            raise NoisyfsError(
                f"{benchmark.folder} already has a condition {self.name!r}, made with other "
                f"settings: this would change {listing(dict.fromkeys(asked or stale), 4)}. "
                "Add this one under another --name, or replace it with --overwrite."
            )
        return asked + stale

    def _has_clips(self, benchmark: Benchmark) -> bool:
        settings = asr_conditions(benchmark.manifest)[self.name]["settings"]
        folder = audio_folder(benchmark, self.name, settings)
        return all(
            {(row.id, row.text) for row in self.needed(side)} <= saved_clips(folder / side).keys()
            for side in self._sides
            if "acoustics" in settings[side]  # the others have no audio
        )

    def estimate(self) -> Estimate:
        return sum((source.estimate() for source in self._prepare(None)[0].values()), Estimate())

    def run(self, budget: Budget) -> None:
        """Write the condition, unless it is up to date."""
        sources, settings = self._prepare(budget)
        if not sources:
            logger.info(f"{self.name} is up to date.")
            return
        budget.approve(sum((source.estimate() for source in sources.values()), Estimate()))
        rows: list[Any] = []
        for side, source in sources.items():
            hypotheses = source.recognise()
            rows += [
                each.to_row(side) | {"id": each.said.id.removesuffix(_mark(each.said))}
                for each in hypotheses
            ]
            if self.options.keep_audio:
                clips = audio_folder(self.benchmark, self.name, settings)
                save_clips(source, hypotheses, clips / side)
        calibration = {side: s.calibration for side, s in sources.items() if s.calibration}
        condition = AsrCondition(kind="asr", settings=settings, calibration=calibration)
        if self.sweep != self.name:
            condition["sweep"] = self.sweep
        with self.benchmark.adding() as latest:
            stale = self._changed_settings(latest, settings)
            if stale and self.existing == "keep":
                logger.warning(f"Made {self.name} again, since {listing(stale, 4)} changed.")
            latest.manifest["conditions"][self.name] = condition
            put_heard(latest, self.name, self._episodes, with_equal_columns(rows))


def _mark(row: Utterance) -> str:
    return f"+{content_hash(row.text)[:8]}"


def with_equal_columns(rows: list[Any]) -> list[Any]:
    """Where one side has n-best lists, give each row of the other a list of one."""
    if not any("nbest" in row for row in rows):
        return rows
    return [{"nbest": [{"text": row["text"], "score": None}]} | row for row in rows]
