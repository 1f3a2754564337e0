"""Commands that build and check a benchmark."""

from typing import Any

import click

import noisyfs
from noisyfs.cli import options as shared
from noisyfs.cli.output import (
    json_lines,
    print_benchmark,
    print_estimate,
    print_json,
    print_or_write,
)


@click.command()
@shared.building
@click.option("--overwrite", is_flag=True, help="Allow a change that removes the conditions.")
@shared.as_json
def build(overwrite: bool, as_json: bool, **options: Any) -> None:
    """Build splits and clean episodes."""
    print_benchmark(shared.take_benchmark(options, overwrite), as_json)


@click.command()
@click.option(
    "--mode",
    type=click.Choice(["remove", "replace", "typo", "abbreviation", "case"]),
    required=True,
)
@click.option("--c", type=shared.numbers, help="Rows per intent: 2, 1,3 or 1-5.  [default: 1]")
@click.option(
    "--rate", type=shared.shares, help="The share of words for text noise.  [default: 0.1]"
)
@click.option(
    "--side",
    type=click.Choice(["query", "support", "both"]),
    help="Where text noise goes.  [default: query]",
)
@click.option("--on", default="clean", show_default=True, help="The condition to start from.")
@shared.noisy_splits
@shared.building
@shared.as_json
def perturb(as_json: bool, **options: Any) -> None:
    """Add conditions with support rows removed or replaced, or with text noise."""
    print_benchmark(noisyfs.perturb(shared.take_benchmark(options), **options), as_json)


@click.command("build-asr")
@click.option("--name", default="asr", show_default=True, help="The condition's name.")
@shared.noisy_splits
@shared.building
@shared.hearing
@click.option("--support-asr", help="Hear the support rows too. With `--asr none`, only them.")
@click.option("--support-asr-model")
@click.option("--support-hypotheses", metavar="FILE")
@click.option("--keep-audio", is_flag=True, help="Save what the recogniser heard, under audio/.")
@click.option("--list-needed", is_flag=True, help="Print the utterances to be heard, and stop.")
@click.option("--overwrite", is_flag=True, help="Replace a condition of this name.")
@shared.as_json
def build_asr(list_needed: bool, dry_run: bool, as_json: bool, **options: Any) -> None:
    """Add a condition with speech recognition errors."""
    from noisyfs.benchmark.asr import AsrJob

    job = AsrJob(shared.take_benchmark(options), shared.take_speech(options), **options)
    if list_needed:
        print_or_write(json_lines({"id": r.id, "reference": r.text} for r in job.needed()), None)
    elif dry_run:
        print_estimate(job.estimate(), as_json)
    else:
        print_benchmark(job.run(), as_json)


@click.command()
@shared.benchmark
@shared.as_json
def verify(dataset: str | None, out: str | None, as_json: bool) -> None:
    """Check a benchmark's hashes and invariants."""
    from noisyfs.benchmark.build import default_folder
    from noisyfs.benchmark.manifest import row_hashes

    benchmark = noisyfs.verify(out or (dataset and default_folder(dataset)))
    hashes = row_hashes(benchmark.manifest)
    if as_json:
        print_json({"ok": True, "version": benchmark.manifest["version"], "hashes": hashes})
    else:
        click.echo(
            f"{benchmark.folder} is sound: {len(hashes)} files match their hashes and the protocol."
        )
