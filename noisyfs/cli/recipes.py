"""The command that runs a whole recipe."""

from typing import Any

import click

from noisyfs.cli import options as shared
from noisyfs.cli.output import print_benchmark, print_estimate


@shared.command()
@click.argument("recipe")
@shared.out
@click.option("--score/--no-score", default=True, help="Train and score too.  [default: score]")
@click.option("--overwrite", is_flag=True, help="Replace what was built with other settings.")
@shared.running
@shared.as_json
def run(
    recipe: str,
    out: str | None,
    score: bool,
    overwrite: bool,
    dry_run: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Build and score all that a TOML recipe lists."""
    from noisyfs.recipes.run import RecipeJob

    if dry_run and overwrite:
        raise click.UsageError("--dry-run builds the clean episodes, so it cannot --overwrite")
    job = RecipeJob(recipe, out, shared.speech_of(options), overwrite)
    if dry_run:
        print_estimate(job.estimate(), as_json)
    else:
        print_benchmark(job.run(score), as_json)
