"""Commands that build and check a benchmark."""

from typing import Any

import click

import noisyfs
from noisyfs.benchmark.options import AsrOptions, PerturbOptions
from noisyfs.cli import options as shared
from noisyfs.cli.output import (
    json_lines,
    print_benchmark,
    print_estimate,
    print_json,
    print_or_write,
)


@shared.command()
@shared.building
@click.option("--overwrite", is_flag=True, help="Allow a change that removes the conditions.")
@shared.as_json
def build(overwrite: bool, as_json: bool, **options: Any) -> None:
    """Build splits and clean episodes."""
    print_benchmark(shared.build_benchmark(options, overwrite), as_json)


@shared.command()
@shared.declared(PerturbOptions)
@shared.building
@shared.as_json
def perturb(as_json: bool, **options: Any) -> None:
    """Remove or replace support rows, or add text noise."""
    benchmark = shared.build_benchmark(options)
    print_benchmark(noisyfs.perturb(benchmark, **PerturbOptions.given(options)), as_json)


@shared.command("build-asr")
@shared.declared(AsrOptions)
@shared.building
@shared.speech
@click.option(
    "--list-needed", is_flag=True, help="Print the utterances to be recognised, and stop."
)
@click.option("--overwrite", is_flag=True, help="Replace a condition of this name.")
@shared.as_json
def build_asr(
    list_needed: bool, dry_run: bool, overwrite: bool, as_json: bool, **options: Any
) -> None:
    """Add a condition with speech recognition errors."""
    from noisyfs.benchmark.asr import AsrJob

    benchmark, speech = shared.build_benchmark(options), shared.speech_of(options)
    job = AsrJob(benchmark, speech, AsrOptions.pick(options), overwrite)
    if list_needed:
        print_or_write(json_lines({"id": r.id, "reference": r.text} for r in job.needed()), None)
    elif dry_run:
        print_estimate(job.estimate(), as_json)
    else:
        print_benchmark(job.run(), as_json)


@shared.command()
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
