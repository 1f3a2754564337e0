"""Results in the shape of the paper's Tables 2 and 3, as Markdown, LaTeX and CSV."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from noisyfs.core import markdown
from noisyfs.core.records import to_csv
from noisyfs.report.cells import NOTHING, absolute_difference, mean_and_std
from noisyfs.scoring.metrics import METRICS

Summary = dict[str, Any]  # of one result
PERTURBED = re.compile(r"(remove|replace)_c(\d+)")
HEADLINE = ("intent_accuracy", "slot_f1")
_LATEX = str.maketrans(
    {char: f"\\{char}" for char in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}"}
    | {"±": r"$\pm$", NOTHING: "--", "×": r"$\times$", "\n": " "}
)


@dataclass(frozen=True)
class Table:
    caption: str
    header: list[str]
    rows: list[list[str]]
    numbers: list[list[Any]]  # the same scores unrounded, one a row, under their own header

    def markdown(self) -> str:
        return f"{markdown.escape(self.caption)}\n\n{markdown.table(self.header, self.rows)}\n"

    def latex(self) -> str:
        header, *rows = (
            " & ".join(cell.translate(_LATEX) for cell in cells) + r" \\"
            for cells in (self.header, *self.rows)
        )
        lines = [
            r"% Needs \usepackage{booktabs,graphicx}",
            r"\begin{table*}\centering\resizebox{\textwidth}{!}{%",
            rf"\begin{{tabular}}{{ll{'r' * (len(self.header) - 2)}}}",
            *(r"\toprule", header, r"\midrule", *rows, r"\bottomrule"),
            r"\end{tabular}}",
            rf"\caption{{{self.caption.translate(_LATEX)}}}",
            r"\end{table*}",
        ]
        return "\n".join(lines) + "\n"

    def csv(self) -> str:
        return to_csv(self.numbers)


def _what_was_run(summaries: Sequence[Summary]) -> str:
    runs: dict[str, list[str]] = {}
    for s in summaries:
        seeds = len(s["seeds"])
        size = f"{s['episodes'] // seeds} episodes × {seeds} seed{'s' * (seeds > 1)}"
        runs.setdefault(size, []).append(f"{s['name']} on {s['benchmark']}")
    if len(runs) == 1:
        return f"{next(iter(runs))}."
    return " ".join(f"{', '.join(names)}: {size}." for size, names in runs.items())


def _table(caption: str, summaries: Sequence[Summary], conditions: Sequence[str]) -> Table:
    summaries = [summary for summary in summaries if summary["conditions"].keys() & conditions]
    benchmarks = list(dict.fromkeys(summary["benchmark"] for summary in summaries))
    scores = {(s["name"], s["benchmark"]): s for s in summaries}
    columns = [(metric, benchmark) for metric in HEADLINE for benchmark in benchmarks]
    fields = (
        "condition model benchmark metric mean std low high absolute_mean absolute_std episodes "
        "simulated"
    )
    rows, numbers = [], [fields.split()]
    for condition in conditions:
        scored = [summary for summary in summaries if condition in summary["conditions"]]
        for model in dict.fromkeys(summary["name"] for summary in scored):
            cells = [condition, model]
            for metric, benchmark in columns:
                summary = scores.get((model, benchmark), {"conditions": {}})
                described = summary["conditions"].get(condition, {}).get(metric)
                change = absolute_difference(described)
                is_simulated = summary["conditions"].get(condition, {}).get("simulated", False)
                cell = mean_and_std(described) + (f" ({change})" if change else "")
                cells.append(cell + ", simulated" * is_simulated)
                if described:
                    moved = [
                        described.get("from_clean", {}).get(f"absolute_{n}")
                        for n in ("mean", "std")
                    ]
                    figures = [described["mean"], described["std"], *described["interval"], *moved]
                    numbers.append(
                        [
                            condition,
                            model,
                            benchmark,
                            metric,
                            *figures,
                            summary["episodes"],
                            is_simulated,
                        ]
                    )
            rows.append(cells)
    header = ["Condition", "Model", *(f"{METRICS[m][0]}, {benchmark}" for m, benchmark in columns)]
    caption += (
        " Mean ± standard deviation over seeds; in brackets, the absolute difference from clean "
        f"over episodes. {_what_was_run(summaries)}"
    )
    return Table(caption, header, rows, numbers)


def paper_tables(summaries: Sequence[Summary]) -> dict[str, Table]:
    """Table 2 takes the smallest c of each mode; Figure 2 shows the rest."""
    names = {name for summary in summaries for name in summary["conditions"]}
    matches = sorted(filter(None, map(PERTURBED.fullmatch, names)), key=lambda m: -int(m[2]))
    smallest = sorted({match[1]: match[0] for match in matches}.values())
    heard = sorted(name for name in names if name != "clean" and not PERTURBED.fullmatch(name))
    tables = {
        "table2": _table("Support rows removed or replaced.", summaries, ["clean", *smallest]),
        "table3": _table("Recognition errors and text noise.", summaries, heard),
    }
    return {name: table for name, table in tables.items() if table.rows}
