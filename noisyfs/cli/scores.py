"""Commands that score models, and their tables for a terminal."""

from typing import TYPE_CHECKING, Any

import click

import noisyfs
from noisyfs.assistant.options import AssistantOptions
from noisyfs.cli import options as shared
from noisyfs.cli.output import print_json, print_table
from noisyfs.models.chat.options import ChatOptions
from noisyfs.models.settings import BaselineSettings, RecommendedSettings, model_options
from noisyfs.scoring.options import ScoringOptions

if TYPE_CHECKING:
    from noisyfs.scoring.result import Result
    from noisyfs.scoring.summary import Comparison, ConditionSummary, Difference, MetricEstimate

_details = click.option("--details", is_flag=True, help="Print scores by intent and by slot.")


@shared.command()
@shared.benchmark
@shared.declared(ScoringOptions)
@shared.declared(RecommendedSettings)
@shared.declared(BaselineSettings)
@shared.declared(ChatOptions)
@shared.declared(AssistantOptions, "timeout", "concurrency")
@shared.yes
@shared.device
@_details
@shared.as_json
def evaluate(device: str, details: bool, as_json: bool, **options: Any) -> None:
    """Score a model on a benchmark."""
    if options["tools"]:
        raise click.UsageError("evaluate takes no --tools: each episode's labels make its schema")
    arguments = ScoringOptions.given(options) | model_options(options) | ChatOptions.given(options)
    arguments |= {name: options[name] for name in ("timeout", "concurrency") if options[name]}
    arguments["confirm"] = shared.speech_of({"yes": options["yes"]}).confirm
    result = noisyfs.evaluate(benchmark=shared.open_benchmark(options), device=device, **arguments)
    print_result(result, as_json, details)


@shared.command()
@click.argument("file")
@shared.benchmark
@shared.declared(ScoringOptions, "split", "seeds", "episodes", "name")
@click.option("--reads-label-names/--no-reads-label-names", default=None, help="For the record.")
@_details
@shared.as_json
def score(file: str, details: bool, as_json: bool, **options: Any) -> None:
    """Score a predictions file."""
    arguments = ScoringOptions.given(options) | {"reads_label_names": options["reads_label_names"]}
    print_result(noisyfs.score(file, shared.open_benchmark(options), **arguments), as_json, details)


@shared.command()
@click.argument("first")
@click.argument("second")
@shared.benchmark
@click.option("--shared-episodes", is_flag=True, help="Use only the episodes that both have.")
@shared.as_json
def compare(first: str, second: str, shared_episodes: bool, as_json: bool, **options: Any) -> None:
    """Test two results against each other, by name or file."""
    from noisyfs.scoring.stored import result_path

    one, other = (
        name if name.endswith(".json") else result_path(shared.open_benchmark(options), name)
        for name in (first, second)
    )
    (print_json if as_json else print_comparison)(noisyfs.compare(one, other, shared_episodes))


def _bounds(figure: "MetricEstimate | Difference", sign: str = "") -> str:
    low, high = figure["interval"]
    return f"[{low:{sign}.1f}, {high:{sign}.1f}]"


def print_result(result: "Result", as_json: bool = False, details: bool = False) -> None:
    """Print a result's scores, then their intervals and changes from clean."""
    from noisyfs.report.cells import absolute_difference, condition_title, mean_and_std, percent
    from noisyfs.scoring.metrics import HEADLINE, METRICS
    from noisyfs.scoring.outcomes import BAD_ANSWER, UNPLACED_VALUE

    summary = result.summary()
    if as_json:
        print_json({**summary, "path": str(result.path)})
        return
    conditions = {condition_title(c, s["simulated"]): s for c, s in summary["conditions"].items()}
    click.echo(
        f"{result.name} on {result.benchmark} {result.split}: {summary['episodes']} episodes, "
        f"mean ± standard deviation over seeds {', '.join(map(str, summary['seeds']))}\n"
    )
    rows = [
        [name, *(mean_and_std(scores[m]) for m in METRICS), percent(scores["spans_scored"])]
        for name, scores in conditions.items()
    ]
    print_table(["Condition", *(ratio.title for ratio in METRICS.values()), "Spans scored"], rows)
    if summary["omits_slots"]:
        click.echo("The model gave no slots, so it has no slot scores.")
    for name, scores in conditions.items():
        if faults := scores.get("faults"):
            bad, unplaced = faults.get(BAD_ANSWER, 0), faults.get(UNPLACED_VALUE, 0)
            click.echo(
                f"Counted as wrong in {name}: bad answers, {bad:,}; "
                f"values that are not in their query, {unplaced:,}."
            )
    rows = []
    for metric in HEADLINE:
        for name, scores in conditions.items():
            if estimate := scores[metric]:
                change = estimate.get("from_clean")
                signed = f"{change['signed']:+.1f} {_bounds(change, '+')}" if change else ""
                changes = [signed, absolute_difference(estimate)]
                rows.append([METRICS[metric].title, name, _bounds(estimate), *changes])
    click.echo()
    print_table(["", "Condition", "95% interval", "Change from clean", "Absolute change"], rows)
    for name in conditions if details else []:
        click.echo(f"\n{name}")
        _print_breakdowns(conditions[name], summary["omits_slots"])
    click.echo(f"\nSaved as {result.path}, with scores by intent and by slot.")


def _print_breakdowns(scores: "ConditionSummary", omits_slots: bool) -> None:
    from noisyfs.report.cells import percent
    from noisyfs.scoring.metrics import METRICS

    rows = [[intent, *map(percent, s.values())] for intent, s in scores["per_intent"].items()]
    print_table(["Intent", *(ratio.title for ratio in METRICS.values())], rows)
    if scores["per_slot"] and not omits_slots:
        rows = [
            [slot, str(s["gold"]), *map(percent, (s["precision"], s["recall"], s["f1"]))]
            for slot, s in scores["per_slot"].items()
        ]
        print_table(["Slot", "Gold spans", "Precision", "Recall", "F1"], rows)


def print_comparison(comparison: "Comparison") -> None:
    """Print a line for each condition and metric that both results have."""
    from noisyfs.report.cells import condition_title
    from noisyfs.scoring.metrics import METRICS

    names = comparison["first"], comparison["second"]
    click.echo(f"{names[1]} less {names[0]}, on {comparison['episodes']} episodes\n")
    rows = [
        [
            condition_title(condition, condition in comparison["simulated"]),
            METRICS[metric].title,
            f"{found['first']:.1f}",
            f"{found['second']:.1f}",
            f"{found['signed']:+.1f} {_bounds(found, '+')}",
            f"{found['p_value']:.3f}" if found["p_value"] >= 0.001 else "<0.001",
            "" if found["error_share"] is None else f"{found['error_share']:.2f}",
        ]
        for condition, metrics in comparison["conditions"].items()
        for metric, found in metrics.items()
        if found
    ]
    print_table(["Condition", "Metric", *names, "Difference, 95%", "p", "Share of errors"], rows)
