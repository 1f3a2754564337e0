"""Runs a recipe. Each step skips what is up to date, so a second run resumes the first."""

import logging
from dataclasses import asdict
from pathlib import Path

from noisyfs.benchmark.asr import AsrJob
from noisyfs.benchmark.build import build
from noisyfs.benchmark.folder import Benchmark
from noisyfs.benchmark.perturb import perturb
from noisyfs.core.errors import NoisyfsError, located
from noisyfs.core.groups import grouped
from noisyfs.models.load import find_settings
from noisyfs.recipes.recipe import read_recipe
from noisyfs.scoring.evaluate import evaluate
from noisyfs.speech.budget import Budget, Estimate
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
        self._path, self._speech = Path(recipe), speech or Speech()
        self._recipe = steps = read_recipe(self._path, self._speech)
        with located(self._path):
            if len({options.name for _, options in steps.asr}) < len(steps.asr):
                raise NoisyfsError("two [[asr]] tables have one `name`")
            for scoring, settings in steps.score:
                find_settings(scoring.model, settings)
            self.benchmark = build(
                steps.dataset, out or steps.out, overwrite=overwrite, **steps.build
            )
            self._asr_jobs = [AsrJob(self.benchmark, *step, overwrite) for step in steps.asr]

    def estimate(self) -> Estimate:
        """The most speech that is left to do; conditions that share a voice share its audio."""
        with located(self._path):
            return sum((job.estimate() for job in self._asr_jobs), Estimate())

    def run(self, score: bool = True) -> Benchmark:
        budget = Budget(self._speech.max_cost, self._speech.confirm)  # one limit for all steps
        budget.approve(self.estimate())
        # Quick steps first, so that their mistakes show before the speech.
        perturbations = grouped(self._recipe.perturb, lambda options: options.on == "clean")
        with located(self._path):
            for options in perturbations[True]:
                perturb(self.benchmark, **asdict(options))
            for job in self._asr_jobs:
                job.run(budget)
            for options in perturbations[False]:
                perturb(self.benchmark, **asdict(options))
            for scoring, settings in self._recipe.score if score else []:
                logger.info(f"Scoring {scoring.model}.")
                arguments = asdict(scoring) | settings
                evaluate(benchmark=self.benchmark, device=self._speech.device, **arguments)
        if score and any(scoring.split == "test" for scoring, _ in self._recipe.score):
            from noisyfs.report.results import write_report

            logger.info(f"Wrote the report to {write_report(self.benchmark)}")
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
