"""Adds a condition whose queries, support rows or both are what a recogniser heard."""

import logging
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from noisyfs.benchmark.folder import Benchmark
from noisyfs.benchmark.heard import SIDES, audio_folder, put_heard
from noisyfs.benchmark.manifest import NAME, AsrCondition
from noisyfs.benchmark.options import AsrOptions
from noisyfs.benchmark.perturb import splits_to_build
from noisyfs.benchmark.tables import HYPOTHESES_SUFFIX
from noisyfs.channel.model import SIMULATED
from noisyfs.core.errors import NoisyfsError
from noisyfs.core.hashing import content_hash
from noisyfs.corpus.utterance import Utterance
from noisyfs.hypotheses.clips import save_clips
from noisyfs.hypotheses.options import Aligner, SourceOptions
from noisyfs.hypotheses.source import HypothesisSource
from noisyfs.hypotheses.transcribe import open_source
from noisyfs.speech.budget import Budget, Estimate
from noisyfs.speech.interfaces import Recogniser
from noisyfs.speech.options import Speech

logger = logging.getLogger(__name__)

_RESERVED = re.compile(rf"clean|utterances|default|(remove|replace)_c\d+|.*{HYPOTHESES_SUFFIX}")


class AsrJob:
    """`build_asr` in steps, so that the work can be listed and priced before it is done."""

    def __init__(
        self, benchmark: Benchmark, speech: Speech, options: AsrOptions, overwrite: bool = False
    ) -> None:
        self.benchmark, self.speech, self.options = benchmark, speech, options
        self.name, self.overwrite = options.name, overwrite
        if not NAME.fullmatch(self.name + HYPOTHESES_SUFFIX) or _RESERVED.fullmatch(self.name):
            raise NoisyfsError(
                f"{self.name!r} cannot name a condition: use lower-case letters, digits, _ and -, "
                "and none of the built-in names"
            )
        self._splits = splits_to_build(benchmark, self.name, options.splits)
        self._episodes = {split: benchmark.episodes("clean", split) for split in self._splits}
        self._support_asr = options.support_asr or (options.support_asr_model and "whisper")
        heard = speech.asr != "none", self._support_asr or options.support_hypotheses
        self._sides = [side for side, is_heard in zip(SIDES, heard, strict=True) if is_heard]
        if not self._sides:
            raise NoisyfsError("with `--asr none`, give --support-asr or --support-hypotheses")

    def needed(self, *sides: str) -> list[Utterance]:
        """The utterances that the episodes need recognised."""
        rows = {
            row.id: row
            for episodes in self._episodes.values()
            for episode in episodes
            for side in sides or self._sides
            for row in getattr(episode, side)
        }
        return [rows[id] for id in sorted(rows)]

    def _source_options(self, side: str) -> tuple[Speech, SourceOptions]:
        speech, options, model = self.speech, self.options, self.options.support_asr_model
        if side == "query":
            return speech, options
        if not self._support_asr or options.support_hypotheses:
            return Speech(), SourceOptions(options.support_hypotheses, aligner=options.aligner)
        if self._support_asr == SIMULATED:
            speech, options = Speech(speech_seed=speech.speech_seed), replace(options, audio=None)
        speech = replace(speech, asr=self._support_asr, asr_model=model)
        return speech, replace(options, hypotheses=None)

    def _prepare(self, budget: Budget | None) -> tuple[dict[str, HypothesisSource], dict[str, Any]]:
        """Each side's source, unless all is up to date, and the condition's settings."""
        sources = {
            s: open_source(self.needed(s), *self._source_options(s), budget) for s in self._sides
        }
        settings = {"aligner": self.options.aligner, **{s: sources[s].settings for s in sources}}
        current = Benchmark.open(self.benchmark)
        self._check_name_is_free(current, settings)
        is_up_to_date = (
            not (self.overwrite or self.options.keep_audio)
            and all(current.has(self.name + end, self._splits) for end in ("", HYPOTHESES_SUFFIX))
            and not any(source.has_leftovers() for source in sources.values())
        )
        return {} if is_up_to_date else sources, settings

    def _check_name_is_free(self, benchmark: Benchmark, settings: dict[str, Any]) -> None:
        if not (old := benchmark.manifest["conditions"].get(self.name)):
            return
        if old["kind"] != "asr":
            raise NoisyfsError(
                f"{self.name!r} is taken by `noisyfs perturb`; choose another --name"
            )
        if content_hash(old["settings"]) != content_hash(settings) and not self.overwrite:
            raise NoisyfsError(
                f"{benchmark.folder} already has a condition {self.name!r}, made with other "
                "settings. Add this one under another --name, or replace it with --overwrite."
            )

    def estimate(self) -> Estimate:
        return sum((source.estimate() for source in self._prepare(None)[0].values()), Estimate())

    def run(self, budget: Budget | None = None) -> Benchmark:
        """Write the condition. `budget` is one that several jobs share."""
        budget = budget or Budget(self.speech.max_cost, self.speech.confirm)
        sources, settings = self._prepare(budget)
        if not sources:
            logger.info(f"{self.name} is up to date.")
            return Benchmark.open(self.benchmark)
        budget.approve(sum((source.estimate() for source in sources.values()), Estimate()))
        rows, clips = [], audio_folder(self.benchmark, self.name, settings)
        for side, source in sources.items():
            hypotheses = source.recognise()
            rows += [hypothesis.to_row(side) for hypothesis in hypotheses]
            if self.options.keep_audio:
                save_clips(source, hypotheses, clips / side)
        calibration = {side: s.calibration for side, s in sources.items() if s.calibration}
        with self.benchmark.adding() as latest:
            self._check_name_is_free(latest, settings)
            condition = AsrCondition(kind="asr", settings=settings, calibration=calibration)
            latest.manifest["conditions"][self.name] = condition
            put_heard(latest, self.name, self._episodes, rows)
        return latest


def build_asr(
    benchmark: Benchmark | str | Path | None = None,
    speech: Speech | None = None,
    *,
    name: str = AsrOptions.name,
    splits: Sequence[str] = AsrOptions.splits,
    hypotheses: str | Path | None = None,
    audio: str | Path | None = None,
    target_wer: float | None = None,
    aligner: Aligner = AsrOptions.aligner,
    support_asr: str | Recogniser | None = None,
    support_asr_model: str | None = None,
    support_hypotheses: str | Path | None = None,
    keep_audio: bool = False,
    overwrite: bool = False,
) -> Benchmark:
    """Add a condition whose queries, support rows or both are what a recogniser heard.

    Args:
        benchmark: A benchmark or its folder; by default the only one under `noisyfs-out/`.
        speech: The engines and acoustics; by default Piper and Whisper, with no noise.
        name: The condition's name.
        splits: `test`, `validation` or both.
        hypotheses: A file of your recogniser's output, to use in place of speech.
        audio: A manifest of recordings, to use in place of synthesis.
        target_wer: Adds the noise that gives this normalised word error rate, in percent.
        aligner: How labels are projected.
        support_asr: A recogniser for the support rows, which are otherwise left as written.
        support_asr_model: That recogniser's model.
        support_hypotheses: A file of hypotheses for the support rows.
        keep_audio: Saves the clips under `audio/`, for review.
        overwrite: Replaces a condition of this name that has other settings.

    Returns:
        The benchmark with the condition.
    """
    options = AsrOptions.pick(locals())
    return AsrJob(Benchmark.open(benchmark), speech or Speech(), options, overwrite).run()
