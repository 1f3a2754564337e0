"""Lays results out as tables, and writes those as Markdown, LaTeX and CSV."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from noisyfs.core import markdown
from noisyfs.core.groups import grouped
from noisyfs.core.records import to_csv
from noisyfs.report import conditions as kinds
from noisyfs.report import latex
from noisyfs.report.cells import (
    NOTHING,
    Cell,
    ScoreCell,
    absolute_difference,
    condition_title,
    mean_and_std,
    percent,
)
from noisyfs.scoring.collection import Collection
from noisyfs.scoring.compare import SIGNIFICANCE_LEVEL, Rank
from noisyfs.scoring.metrics import HEADLINE, METRICS
from noisyfs.scoring.summary import MetricEstimate, MetricName, Summary

_MAIN_METRICS: tuple[MetricName, ...] = (*HEADLINE, "value_recall")
_CSV_COLUMNS = (
    "condition model benchmark metric mean std low high absolute_mean absolute_std episodes "
    "simulated change_from_clean p_value normalised_wer spans_scored"
)


@dataclass(frozen=True)
class ScoreTable:
    """Scores for people to read, with the same scores unrounded for programs."""

    name: str  # of its files
    title: str
    caption: str
    header: list[str]
    blocks: list[list[list[Cell]]]  # rows, in groups
    text_columns: int  # the others hold numbers
    numbers: list[list[Any]]  # a score a row, under their own header

    @property
    def rows(self) -> list[list[str]]:
        return [list(map(str, row)) for block in self.blocks for row in block]

    def markdown(self) -> str:
        return f"{markdown.escape(self.caption)}\n\n{markdown.table(self.header, self.rows)}\n"

    def latex(self) -> str:
        return latex.table(self.caption, self.name, self.header, self.blocks, self.text_columns)

    def csv(self) -> str:
        return to_csv(self.numbers)


def _what_was_run(summaries: Sequence[Summary]) -> str:
    runs: dict[str, list[str]] = {}
    for s in summaries:
        seeds = len(s["seeds"])
        size = f"{s['episodes'] // seeds} episodes × {seeds} seed{'s' * (seeds > 1)}"
        runs.setdefault(size, []).append(f"{s['name']} on {s['benchmark']}")
    usual, *others = sorted(runs, key=lambda size: -len(runs[size]))
    return "; ".join([usual, *(f"{size} for {', '.join(runs[size])}" for size in others)]) + "."


def _numbers(
    summaries: Sequence[Summary], conditions: Sequence[str], metrics: Sequence[MetricName]
) -> list[list[Any]]:
    rows: list[list[Any]] = [_CSV_COLUMNS.split()]
    for condition, summary in ((c, s) for c in conditions for s in summaries):
        if not (scores := summary["conditions"].get(condition)):
            continue
        for metric in metrics:
            if estimate := scores[metric]:
                change: dict[str, object] = dict(estimate.get("from_clean", {}))
                rows.append(
                    [
                        *(condition, summary["name"], summary["benchmark"], metric),
                        *(estimate["mean"], estimate["std"], *estimate["interval"]),
                        *(change.get("absolute_mean"), change.get("absolute_std")),
                        *(summary["episodes"], scores["simulated"]),
                        *(change.get("signed"), change.get("p_value")),
                        *(scores["normalised_wer"], scores["spans_scored"]),
                    ]
                )
    return rows


def _paper_cell(summary: Summary | None, condition: str, metric: MetricName) -> str:
    if not summary or not (scores := summary["conditions"].get(condition)):
        return NOTHING
    change = absolute_difference(scores[metric])
    cell = mean_and_std(scores[metric]) + f" ({change})" * bool(change)
    return cell + ", simulated" * scores["simulated"]


def _paper_table(
    number: int, caption: str, summaries: Sequence[Summary], conditions: Sequence[str]
) -> ScoreTable | None:
    """A row for each condition and model, and a column for each metric and benchmark."""
    if not (summaries := [s for s in summaries if s["conditions"].keys() & conditions]):
        return None
    benchmarks = dict.fromkeys(summary["benchmark"] for summary in summaries)
    found = {(s["name"], s["benchmark"]): s for s in summaries}
    columns = [(metric, benchmark) for metric in HEADLINE for benchmark in benchmarks]
    blocks: list[list[list[Cell]]] = [
        [
            [c, model, *(_paper_cell(found.get((model, b)), c, metric) for metric, b in columns)]
            for model in dict.fromkeys(s["name"] for s in summaries if c in s["conditions"])
        ]
        for c in conditions
    ]
    header = ["Condition", "Model", *(f"{METRICS[m].title}, {b}" for m, b in columns)]
    caption += (
        " Mean ± standard deviation over seeds; in brackets, the absolute difference from clean "
        f"over episodes. {_what_was_run(summaries)}"
    )
    name, title = f"table{number}", f"In the form of Li et al.'s Table {number}"
    numbers = _numbers(summaries, conditions, HEADLINE)
    return ScoreTable(name, title, caption, header, list(filter(None, blocks)), 2, numbers)


def paper_tables(summaries: Sequence[Summary]) -> dict[str, ScoreTable]:
    """Li et al.'s Tables 2 and 3, by file name. Table 2 takes the smallest c of each mode."""
    perturbed = ["clean", *kinds.least_perturbed(summaries)]
    tables = (
        _paper_table(2, "Support rows removed or replaced.", summaries, perturbed),
        _paper_table(3, "Recognition errors and other noise.", summaries, kinds.noisy(summaries)),
    )
    return {table.name: table for table in tables if table}


def _score_cell(estimate: MetricEstimate | None, rank: Rank | None) -> Cell:
    if not estimate:
        return NOTHING
    change, (low, high) = estimate.get("from_clean"), estimate["interval"]
    has_changed = change is not None and change["p_value"] < SIGNIFICANCE_LEVEL
    marks = "†" * (rank == "worse") + "‡" * has_changed
    return ScoreCell(percent(estimate["mean"]), f"({low:.1f}–{high:.1f})", marks, rank == "best")


def _wer(summary: Summary, condition: str) -> float | None:
    """A change to the support set leaves the queries, and so their WER, as they were."""
    if condition == "clean" or kinds.PERTURBED.fullmatch(condition):
        return 0.0
    if not (scores := summary["conditions"].get(condition)):
        return None
    return _wer(summary, scores["shots_of"]) if scores["shots_of"] else scores["normalised_wer"]


def _block(collection: Collection, own: list[Summary], condition: str) -> list[dict[str, Cell]]:
    """A row, by column title, for each model on one condition of one benchmark."""
    benchmark = own[0]["benchmark"]
    ranks = {metric: collection.ranks(benchmark, condition, metric) for metric in _MAIN_METRICS}
    return [
        {
            "Benchmark": benchmark,
            "Condition": condition_title(scores["shots_of"] or condition, scores["simulated"]),
            "Model": summary["name"],
            "Shots": str(scores["shots"] or summary["shots"] or NOTHING),
            "WER": percent(_wer(summary, condition)),
            **{
                METRICS[m].title: _score_cell(scores[m], ranks[m].get(summary["name"]))
                for m in _MAIN_METRICS
            },
            "Spans scored": percent(scores["spans_scored"]),
        }
        for summary in own
        if (scores := summary["conditions"].get(condition))
    ]


def _interval_table(
    collection: Collection, name: str, title: str, is_shots: bool
) -> ScoreTable | None:
    choose = kinds.by_shots if is_shots else kinds.main
    by_benchmark = grouped(collection.summaries, lambda summary: summary["benchmark"])
    by_benchmark = {benchmark: own for benchmark, own in by_benchmark.items() if choose(own)}
    found = (_block(collection, own, c) for own in by_benchmark.values() for c in choose(own))
    if not (blocks := list(filter(None, found))):
        return None
    rows = [row for block in blocks for row in block]
    has_slots = any(row["Spans scored"] != NOTHING for row in rows)
    is_hidden = {"Benchmark": len(by_benchmark) == 1, "Shots": not is_shots}
    is_hidden |= dict.fromkeys(("Slot F1", "Value recall", "Spans scored"), not has_slots)
    header = [column for column in rows[0] if not is_hidden.get(column)]
    blocks = [rows] if len(rows) == len(blocks) else blocks  # one model needs no rules
    cells = [[[row[column] for column in header] for row in block] for block in blocks]
    summaries = [summary for own in by_benchmark.values() for summary in own]
    caption = (
        f"{title} on {', '.join(by_benchmark)}, in percent, with 95% bootstrap intervals. "
        f"† below the best model, and ‡ different from clean{' at full shots' * is_shots}, "
        f"at the {SIGNIFICANCE_LEVEL:.0%} level (paired, uncorrected). "
        "The best is bold, judged on the episodes that all the models share. "
        "WER: the normalised word error rate of the queries. "
        + "Spans scored: the share of the references' spans that slot F1 counts. " * has_slots
        + _what_was_run(summaries)
    )
    every = list(dict.fromkeys(c for summary in summaries for c in summary["conditions"]))
    numbers = _numbers(summaries, choose(summaries) if is_shots else every, list(METRICS))
    return ScoreTable(name, title, caption, header, cells, header.index("Model") + 1, numbers)


def all_tables(collection: Collection) -> dict[str, ScoreTable]:
    """By file name: the main table, the one by shots, and Li et al.'s two. None is empty."""
    tables = (
        _interval_table(collection, "results", "Scores", is_shots=False),
        _interval_table(collection, "shots", "Scores by shots", is_shots=True),
    )
    return {table.name: table for table in tables if table} | paper_tables(collection.summaries)
