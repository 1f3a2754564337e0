"""Results on standard output."""

import json
import sys
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from noisyfs.benchmark.folder import Benchmark
    from noisyfs.core.outputs import Output
    from noisyfs.hypotheses.rows import ErrorSummary
    from noisyfs.speech.budget import Estimate


def print_json(value: Any) -> None:
    click.echo(json.dumps(value, indent=1, ensure_ascii=False))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    lines = [list(header), *([str(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        click.echo("  ".join(map(str.ljust, line, widths)).rstrip())


def json_lines(rows: Iterable[Any]) -> Iterable[str]:
    return (json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


def print_or_write(lines: Iterable[str], out: "Output | None") -> None:
    if out:
        out.write(lines)
    else:
        sys.stdout.writelines(lines)


def print_estimate(estimate: "Estimate", as_json: bool = False) -> None:
    if as_json:
        print_json(asdict(estimate))
    else:
        click.echo(f"{estimate}.")


def error_rate(language: str) -> str:
    """WER, or CER for a language that is counted in characters."""
    from noisyfs.language import language_named

    return language_named(language).error_rate


def describe_errors(summary: "ErrorSummary", language: str) -> str:
    survival, rate = summary["value_survival"], error_rate(language)
    origin = " with simulated errors" * ("simulated" in summary)
    flags = ", ".join(f"{flag} {count:,}" for flag, count in summary["flags"].items())
    return (
        f"{summary['utterances']:,} utterances{origin}, "
        f"normalised {rate} {summary['normalised_wer']:.1f}% "
        f"(on tokens {summary['wer']:.1f}%)"
        + (f", oracle {rate} {summary['oracle_wer']:.1f}%" if "oracle_wer" in summary else "")
        + ("" if survival is None else f", value survival {survival:.1f}%")
        + f"\n  flags: {flags}"
    )


def print_benchmark(benchmark: "Benchmark", as_json: bool) -> None:
    manifest = benchmark.manifest
    if as_json:
        print_json({"folder": str(benchmark.folder), **manifest})
        return
    sizes = manifest["episodes"]
    rows = f"{sizes['k_support']} support + {sizes['k_query']} query per intent"
    click.echo(f"{benchmark.folder}: {rows}" + (f", {sizes['ways']}-way" if sizes["ways"] else ""))
    print_table(
        ["config", "rows"],
        [
            [config, ", ".join(f"{split} {entry['rows']:,}" for split, entry in splits.items())]
            for config, splits in manifest["configs"].items()
        ],
    )
    for name, condition in manifest["conditions"].items():
        if condition["kind"] == "asr":
            for row in condition["summary"]:
                errors = describe_errors(row, benchmark.language)
                click.echo(f"{name} ({row['split']} {row['side']}): {errors}")
            for found in condition["calibration"].values():
                click.echo(f"  for a target WER of {found['target_wer']:g}%: {_level(found)}")
        elif "words_changed" in condition:
            click.echo(f"{name}: {condition['words_changed']:.1f}% of the words changed")
        elif "rows_changed" in condition:
            click.echo(f"{name}: {condition['rows_changed']:.1f}% of the rows changed")


def _level(calibration: dict[str, Any]) -> str:
    if "strength" in calibration:
        return f"{calibration['strength']:.2f} times the channel's mistakes"
    snr_db = calibration["snr_db"]
    return "no noise" if snr_db is None else f"an SNR of {snr_db:g} dB"
