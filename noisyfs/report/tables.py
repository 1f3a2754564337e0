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
from noisyfs.scoring.metrics import HEADLINE as HEADLINE
from noisyfs.scoring.metrics import METRICS
from noisyfs.scoring.summary import Estimate, MetricName, Summary

_MAIN_METRICS: tuple[MetricName, ...] = (*HEADLINE, "value_recall")
_CSV_COLUMNS = (
    "condition model benchmark metric mean std low high absolute_mean absolute_std episodes "
    "simulated change_from_clean p_value normalised_wer spans_scored"
)


@dataclass(frozen=True)
class Table:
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
) -> Table | None:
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
    return Table(name, title, caption, header, list(filter(None, blocks)), 2, numbers)


def paper_tables(summaries: Sequence[Summary]) -> dict[str, Table]:
    """Li et al.'s Tables 2 and 3, by file name. Table 2 takes the smallest c of each mode."""
    perturbed = ["clean", *kinds.least_perturbed(summaries)]
    tables = (
        _paper_table(2, "Support rows removed or replaced.", summaries, perturbed),
        _paper_table(3, "Recognition errors and text noise.", summaries, kinds.noisy(summaries)),
    )
    return {table.name: table for table in tables if table}


def _score_cell(estimate: Estimate | None, rank: Rank | None) -> Cell:
    if not estimate:
        return NOTHING
    change, (low, high) = estimate.get("from_clean"), estimate["interval"]
    has_changed = change is not None and change["p_value"] < SIGNIFICANCE_LEVEL
    marks = "†" * (rank == "worse") + "‡" * has_changed
    return ScoreCell(percent(estimate["mean"]), f"({low:.1f}–{high:.1f})", marks, rank == "best")


def _block(
    collection: Collection, summaries: list[Summary], condition: str, metrics: list[MetricName]
) -> list[list[Cell]]:
    """A row for each model on one condition of one benchmark."""
    ranks = {m: collection.ranks(summaries[0]["benchmark"], condition, m) for m in metrics}
    rows: list[list[Cell]] = []
    for summary in summaries:
        if scores := summary["conditions"].get(condition):
            name, wer = summary["name"], 0.0 if condition == "clean" else scores["normalised_wer"]
            cells = (_score_cell(scores[metric], ranks[metric].get(name)) for metric in metrics)
            share = [percent(scores["spans_scored"])] * ("slot_f1" in metrics)
            title = condition_title(condition, scores["simulated"])
            rows.append([title, name, percent(wer), *cells, *share])
    return rows


def _interval_table(collection: Collection, name: str, title: str, is_shots: bool) -> Table | None:
    summaries = collection.summaries
    scored = [scores for summary in summaries for scores in summary["conditions"].values()]
    has_slots = any(scores["spans_scored"] is not None for scores in scored)
    metrics = list(_MAIN_METRICS if has_slots else _MAIN_METRICS[:1])
    by_benchmark = grouped(summaries, lambda summary: summary["benchmark"])
    is_one = len(by_benchmark) == 1
    blocks: list[list[list[Cell]]] = []
    for benchmark, own in by_benchmark.items():
        main = ["clean", *kinds.least_perturbed(own), *kinds.noisy(own)]
        for condition in kinds.by_shots(own) if is_shots else main:
            if block := _block(collection, own, condition, metrics):
                blocks.append(block if is_one else [[benchmark, *row] for row in block])
    if not blocks:
        return None
    if all(len(block) == 1 for block in blocks):  # one model needs no rule between its rows
        blocks = [[row for block in blocks for row in block]]
    names = [*["Benchmark"] * (not is_one), "Condition", "Model"]
    header = [*names, "WER", *(METRICS[m].title for m in metrics), *["Spans scored"] * has_slots]
    caption = (
        f"{title} on {', '.join(by_benchmark)}, in percent, with 95% bootstrap intervals. "
        f"† below the best model, and ‡ different from clean, at p < {SIGNIFICANCE_LEVEL} "
        "(paired, uncorrected). WER: the normalised word error rate of the queries. "
        + "Spans scored: the share of the references' spans that slot F1 counts. " * has_slots
        + _what_was_run(summaries)
    )
    every = list(dict.fromkeys(c for summary in summaries for c in summary["conditions"]))
    numbers = _numbers(summaries, kinds.by_shots(summaries) if is_shots else every, list(METRICS))
    return Table(name, title, caption, header, blocks, len(names), numbers)


def all_tables(collection: Collection) -> dict[str, Table]:
    """By file name: the main table, the one by shots, and Li et al.'s two. None is empty."""
    tables = (
        _interval_table(collection, "results", "Scores", is_shots=False),
        _interval_table(collection, "shots", "Scores by shots", is_shots=True),
    )
    return {table.name: table for table in tables if table} | paper_tables(collection.summaries)
