"""Adds ASR conditions, one or several at once, with one consent to spend."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from noisyfs.benchmark.asr_job import AsrJob, Existing
from noisyfs.benchmark.folder import Benchmark
from noisyfs.benchmark.options import AsrOptions
from noisyfs.core.errors import NoisyfsError
from noisyfs.core.groups import grouped
from noisyfs.corpus.utterance import Utterance
from noisyfs.hypotheses.options import Aligner
from noisyfs.speech.budget import Budget, Estimate
from noisyfs.speech.interfaces import Recogniser
from noisyfs.speech.options import Range, Speech

MOST_LEVELS = 50


class AsrStep(NamedTuple):
    """One `build-asr` command, or one `[[asr]]` table of a recipe."""

    speech: Speech
    options: AsrOptions
    snr_db: Sequence[Range] = ()

    @property
    def name(self) -> str:
        """The name given; the default one has the condition that it starts from in front."""
        name, on = self.options.name, self.options.on
        return f"{on}_{name}" if on != "clean" and name == AsrOptions.name else name

    def conditions(self) -> dict[str, Speech]:
        """The name and the speech of each condition that it adds."""
        name, levels = self.name, {_level_name(level): level for level in self.snr_db}
        if len(levels) > MOST_LEVELS:
            raise NoisyfsError(f"--snr-db takes at most {MOST_LEVELS} levels")
        return {
            f"{name}_snr{label}" if len(levels) > 1 else name: replace(self.speech, snr_db=level)
            for label, level in levels.items()
        } or {name: self.speech}


def _level_name(level: Range) -> str:
    """`10`, `m5` for -5, `7p5` for 7.5, or `5to15` for a range."""
    limits = dict.fromkeys(level if isinstance(level, Sequence) else [level])
    return "to".join(f"{limit + 0:g}" for limit in limits).replace("-", "m").replace(".", "p")


class AsrJobs:
    """`build_asr` in steps, so that the work can be listed and priced before it is done."""

    def __init__(
        self, benchmark: Benchmark, steps: Sequence[AsrStep], existing: Existing = "keep"
    ) -> None:
        self._benchmark, self._steps = benchmark, steps
        self._jobs = [
            AsrJob(benchmark, speech, replace(step.options, name=name), existing, step.name)
            for step in steps
            for name, speech in step.conditions().items()
        ]

    def needed(self) -> list[Utterance]:
        """The utterances that the episodes need recognised."""
        return list({row.id: row for job in self._jobs for row in job.needed()}.values())

    def estimate(self) -> Estimate:
        """The most work that is left. The levels of one `--snr-db` list share their synthesis."""
        total = Estimate()
        for jobs in grouped(self._jobs, lambda job: job.sweep).values():
            estimates = sorted((job.estimate() for job in jobs), key=lambda e: -e.to_speak)
            total += estimates[0]
            for other in estimates[1:]:
                cost_usd = other.cost_usd - other.speaking_usd
                total += replace(other, to_speak=0, cost_usd=cost_usd, speaking_usd=0)
        return total

    def approved_budget(self) -> Budget:
        """Ask once for the cost of all the conditions, which checks the settings of each."""
        speech = self._steps[0].speech if self._steps else Speech()
        budget = Budget(speech.max_cost, speech.confirm)
        if len(self._jobs) > 1:  # a job on its own asks for itself
            budget.approve(self.estimate())
        return budget

    def run(self, budget: Budget | None = None) -> Benchmark:
        budget = budget or self.approved_budget()
        for job in self._jobs:
            job.run(budget)
        return Benchmark.open(self._benchmark)


def build_asr(
    benchmark: Benchmark | str | Path | None = None,
    speech: Speech | None = None,
    *,
    name: str = AsrOptions.name,
    splits: Sequence[str] = AsrOptions.splits,
    on: str = AsrOptions.on,
    hypotheses: str | Path | None = None,
    audio: str | Path | None = None,
    published: bool = False,
    target_wer: float | None = None,
    snr_db: Sequence[Range] = (),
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
        on: A perturbed condition to speak, which then goes in front of the default name.
        hypotheses: A file of your recogniser's output, to use in place of speech.
        audio: A manifest of recordings, to use in place of synthesis.
        published: Uses the published hypotheses of people's recordings, which SLURP has.
        target_wer: Adds the noise that gives this normalised word error rate, in percent.
        snr_db: Signal-to-noise ratios, in place of `speech`'s. Where there are several, each adds
            a condition such as `asr_snr10`.
        aligner: How labels are projected.
        support_asr: A recogniser for the support rows, which are otherwise left as written.
        support_asr_model: That recogniser's model.
        support_hypotheses: A file of hypotheses for the support rows.
        keep_audio: Saves the clips under `audio/`, for review.
        overwrite: Makes a condition of this name again, whatever its settings were.

    Returns:
        The benchmark with the condition.
    """
    options = AsrOptions.pick(locals())
    step = AsrStep(speech or Speech(), options, snr_db)
    return AsrJobs(Benchmark.open(benchmark), [step], "remake" if overwrite else "keep").run()
