"""The command that pre-trains a baseline."""

from typing import Any

import click

import noisyfs
from noisyfs.cli import options as shared
from noisyfs.models.settings import BaselineSettings, RecommendedSettings, model_options
from noisyfs.scoring.options import ScoringOptions


@shared.command()
@click.option("--model", default="proto", show_default=True, help="Or maml, finetune or a folder.")
@shared.benchmark
@shared.declared(ScoringOptions, "seeds")
@shared.declared(RecommendedSettings, "encoder")
@shared.declared(BaselineSettings)
@shared.device
def train(model: str, seeds: list[int] | None, device: str, **options: Any) -> None:
    """Pre-train a baseline, and print its checkpoints' folders."""
    benchmark, settings = shared.open_benchmark(options), model_options(options)
    for folder in noisyfs.train(model, benchmark, seeds=seeds, device=device, **settings):
        click.echo(folder)
