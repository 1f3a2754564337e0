"""Runs a recipe. Each step skips what is up to date, so a second run resumes the first."""

import logging
from dataclasses import replace
from pathlib import Path

from noisyfs.benchmark.asr import AsrJob
from noisyfs.benchmark.build import build
from noisyfs.benchmark.folder import Benchmark
from noisyfs.benchmark.perturb import perturb
from noisyfs.core.errors import NoisyfsError, located
from noisyfs.models.load import find_settings
from noisyfs.recipes.recipe import Table, read_recipe
from noisyfs.scoring.evaluate import evaluate
from noisyfs.speech.budget import Budget, Estimate
from noisyfs.speech.options import Speech

logger = logging.getLogger(__name__)

_SCORING_KEYS = ("model", "name", "split", "conditions", "seeds", "episodes")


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
        self._recipe = steps = read_recipe(self._path)
        with located(self._path):
            names = [table.get("name", "asr") for table in steps.asr]
            if len(set(names)) < len(names):
                raise NoisyfsError("two [[asr]] tables have one `name`")
            for table in steps.score:
                options = {key: value for key, value in table.items() if key not in _SCORING_KEYS}
                find_settings(table["model"], **options)
            self.benchmark = build(
                steps.dataset, out or steps.out, overwrite=overwrite, **steps.build
            )
            self._asr_jobs = list(map(self._asr_job, steps.asr))

    def _asr_job(self, table: Table) -> AsrJob:
        sound = {key: table[key] for key in table.keys() & Speech.__dataclass_fields__.keys()}
        for key in sound.keys() & {"rate", "snr_db", "reverb_s"}:
            if len(sound[key]) > 2:
                raise NoisyfsError(f"`{key}` must be a number, or a range of two")
            sound[key] = sound[key][0], sound[key][-1]
        rest = {key: value for key, value in table.items() if key not in sound}
        speech = replace(self._speech, **sound)
        return AsrJob(self.benchmark, speech, overwrite=self._overwrite, **rest)

    def estimate(self) -> Estimate:
        """At most this much; conditions that share a voice also share its audio."""
        with located(self._path):
            return sum((job.estimate() for job in self._asr_jobs), Estimate())

    def run(self, score: bool = True) -> Benchmark:
        budget = Budget(self._speech.max_cost, self._speech.confirm)  # one limit for all steps
        budget.approve(self.estimate())
        # Quick steps first, so that their mistakes show before the speech.
        waiting = [t for t in self._recipe.perturb if t.get("on", "clean") != "clean"]
        with located(self._path):
            for table in self._recipe.perturb:
                if table not in waiting:
                    perturb(self.benchmark, **table)
            for job in self._asr_jobs:
                job.run(budget)
            for table in waiting:
                perturb(self.benchmark, **table)
            for table in self._recipe.score if score else []:
                logger.info(f"Scoring {table['model']}.")
                evaluate(benchmark=self.benchmark, device=self._speech.device, **table)
        if score and any(t.get("split", "test") == "test" for t in self._recipe.score):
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
    """Build all that the recipe lists; then, with `score`, train, score and report."""
    return RecipeJob(recipe, out, speech, overwrite).run(score)
