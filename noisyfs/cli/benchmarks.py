"""Commands that build and check a benchmark."""

from dataclasses import fields
from typing import Any

import click

import noisyfs
from noisyfs.benchmark.options import AsrOptions, BuildSettings, PerturbOptions
from noisyfs.cli import options as shared
from noisyfs.cli.output import (
    json_lines,
    print_benchmark,
    print_estimate,
    print_json,
    print_or_write,
)
from noisyfs.speech.options import AcousticOptions, EngineOptions, Range, RepairOptions

_ACOUSTICS_BUT_SNR = [field.name for field in fields(AcousticOptions) if field.name != "snr_db"]


def snr_levels(text: str) -> list[Range]:
    """Parse `10`, `5:15` or `20,10,5`."""
    try:
        return [shared.value_or_range(level) for level in shared.names(text) or [""]]
    except ValueError:
        raise ValueError(f"{text!r} is not like 10, 5:15 or 20,10,5") from None


@shared.command()
@shared.building
@click.option(
    "--overwrite",
    is_flag=True,
    help="Allow a change that removes the conditions, or replaces another corpus.",
)
@shared.as_json
def build(overwrite: bool, as_json: bool, **options: Any) -> None:
    """Build splits and clean episodes."""
    print_benchmark(shared.build_benchmark(options, overwrite), as_json)


@shared.command()
@shared.declared(PerturbOptions)
@shared.building
@shared.as_json
def perturb(as_json: bool, **options: Any) -> None:
    """Remove or replace support rows, keep fewer shots, or add noise."""
    from noisyfs.benchmark.build import build_for
    from noisyfs.benchmark.perturb import planned_changes

    changes, settings = (
        planned_changes([PerturbOptions.pick(options)]),
        BuildSettings.given(options),
    )
    benchmark = build_for(changes, options["dataset"], options["out"], settings, options["reader"])
    print_benchmark(noisyfs.perturb(benchmark, **PerturbOptions.given(options)), as_json)


@shared.command("build-asr")
@shared.declared(AsrOptions)
@shared.building
@shared.declared(EngineOptions)
@shared.declared(AcousticOptions, *_ACOUSTICS_BUT_SNR)
@shared.option(
    "--snr-db",
    "levels",
    topic=AcousticOptions.topic,
    type=snr_levels,
    metavar="X[:Y],...",
    help="Signal-to-noise ratio. A list makes a condition for each.",
)
@shared.declared(RepairOptions)
@shared.running
@click.option(
    "--list-needed", is_flag=True, help="Print the utterances to be recognised, and stop."
)
@click.option("--overwrite", is_flag=True, help="Replace a condition of this name.")
@shared.as_json
def build_asr(
    list_needed: bool, dry_run: bool, overwrite: bool, as_json: bool, **options: Any
) -> None:
    """Add a condition with speech recognition errors."""
    from noisyfs.benchmark.asr import AsrJobs, AsrStep

    step = AsrStep(shared.speech_of(options), AsrOptions.pick(options), options["levels"] or ())
    job = AsrJobs(shared.build_benchmark(options), [step], "remake" if overwrite else "keep")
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
    from noisyfs.benchmark.manifest import row_hashes
    from noisyfs.benchmark.ownership import open_for

    benchmark = noisyfs.verify(open_for(dataset, out))
    hashes = row_hashes(benchmark.manifest)
    if as_json:
        print_json({"ok": True, "version": benchmark.manifest["version"], "hashes": hashes})
    else:
        click.echo(
            f"{benchmark.folder} is sound: {len(hashes)} files match their hashes and the protocol."
        )
