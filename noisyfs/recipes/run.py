"""Runs a recipe. Each step skips what is up to date, so a second run resumes the first."""

import logging
from dataclasses import asdict
from pathlib import Path

from noisyfs.benchmark.asr import AsrJobs
from noisyfs.benchmark.build import build_for
from noisyfs.benchmark.folder import Benchmark
from noisyfs.benchmark.perturb import perturb, planned_changes
from noisyfs.core.errors import NoisyfsError, located
from noisyfs.models.load import find_settings
from noisyfs.recipes.recipe import read_recipe
from noisyfs.scoring.evaluate import evaluate
from noisyfs.speech.budget import Estimate
from noisyfs.speech.options import Speech

logger = logging.getLogger(__name__)


class RecipeJob:
    """`run`, in steps. Making one builds the clean episodes and checks every step's settings.

    `speech` says where to run and what may be spent; the recipe says what is heard.
    """

    def __init__(
        self,
        recipe: str | Path,
        out: str | Path | None = None,
        speech: Speech | None = None,
        overwrite: bool = False,
    ) -> None:
        self._path, self._speech, self._overwrite = Path(recipe), speech or Speech(), overwrite
        self._recipe = steps = read_recipe(self._path, self._speech)
        with located(self._path):
            names = [name for step in steps.asr for name in step.conditions()]
            if len(set(names)) < len(names):
                raise NoisyfsError("two [[asr]] tables have one `name`")
            for scoring, settings in steps.score:
                find_settings(scoring.model, settings)
            changes, folder = planned_changes(steps.perturb), out or steps.out
            self.benchmark = build_for(changes, steps.dataset, folder, steps.build, None, overwrite)
            self._heard = tuple(f"{name}_" for name in names)
            if any(step.options.on != "clean" for step in steps.asr):
                self._perturb(after_speech=False)  # since the speech of these is to be priced
            self._asr_jobs = AsrJobs(self.benchmark, steps.asr, "replace" if overwrite else "keep")

    def _perturb(self, after_speech: bool) -> None:
        """Run the `[[perturb]]` steps that rest on the recipe's speech, or else the others."""
        for options in sorted(self._recipe.perturb, key=lambda options: options.on != "clean"):
            if f"{options.on}_".startswith(self._heard) == after_speech:
                self.benchmark = perturb(self.benchmark, **asdict(options))

    def estimate(self) -> Estimate:
        """The most speech that is left to do; conditions that share a voice share its audio."""
        with located(self._path):
            return self._asr_jobs.estimate()

    def run(self, score: bool = True) -> Benchmark:
        has_report = score and any(scoring.split == "test" for scoring, _ in self._recipe.score)
        if has_report:
            from noisyfs.report.results import check_report_folder, write_report

            check_report_folder(self.benchmark.folder / "report", self._overwrite)
        with located(self._path):
            budget = self._asr_jobs.approved_budget()
            self._perturb(after_speech=False)  # so that their mistakes show before the speech
            self._asr_jobs.run(budget)
            self._perturb(after_speech=True)
            for scoring, settings in self._recipe.score if score else []:
                logger.info(f"Scoring {scoring.model}.")
                arguments = asdict(scoring) | settings
                evaluate(benchmark=self.benchmark, device=self._speech.device, **arguments)
        if has_report:
            folder = write_report(self.benchmark, overwrite=self._overwrite)
            logger.info(f"Wrote the report to {folder}")
        return Benchmark.open(self.benchmark)


def run(
    recipe: str | Path,
    out: str | Path | None = None,
    speech: Speech | None = None,
    *,
    score: bool = True,
    overwrite: bool = False,
) -> Benchmark:
    """Build all that a TOML recipe lists, and skip what is up to date.

    Args:
        recipe: The recipe's file.
        out: The benchmark's folder, in place of the recipe's.
        speech: Where speech runs and what may be spent. The recipe says what is heard.
        score: Whether to train, score and report too.
        overwrite: Replaces what was built with other settings.

    Returns:
        The benchmark.
    """
    return RecipeJob(recipe, out, speech, overwrite).run(score)
