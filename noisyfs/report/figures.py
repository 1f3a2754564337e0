"""The paper's Figure 2, and accuracy against word error rate."""

import io
from collections.abc import Callable, Sequence
from typing import Any

import matplotlib
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from noisyfs.report.tables import HEADLINE, PERTURBED, Summary
from noisyfs.scoring.metrics import METRICS

Points = list[tuple[float, float]]
_MARKERS = "osD^vP"
_STYLE: Any = {
    "text.parse_math": False,  # a `$` in a name is a dollar sign
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "grid.alpha": 0.3,
    "svg.hashsalt": "noisyfs",
}


def _sensitivity(summary: Summary, mode: str) -> Points:
    return [
        (int(match[2]), change["absolute_mean"])
        for name, scores in summary["conditions"].items()
        if (match := PERTURBED.fullmatch(name)) and match[1] == mode
        if (change := scores["intent_accuracy"].get("from_clean"))
    ]


def _against_wer(summary: Summary, metric: str) -> Points:
    """Real recognisers only: a point on a plot could not say that it was simulated."""
    conditions = summary["conditions"]
    wers = {
        name: s["normalised_wer"]
        for name, s in conditions.items()
        if s["normalised_wer"] is not None and not s["simulated"]
    }
    wers |= {"clean": 0.0} if wers and "clean" in conditions else {}
    return [
        (wer, conditions[name][metric]["mean"])
        for name, wer in wers.items()
        if conditions[name][metric]
    ]


def _grid(
    summaries: Sequence[Summary],
    panels: dict[str, tuple[str, str]],
    points: Callable[[Summary, str], Points],
) -> Figure | None:
    """A row for each benchmark, and a column for each panel, which has its two axes' labels."""
    drawn = [s for s in summaries if any(points(s, panel) for panel in panels)]
    benchmarks = list(dict.fromkeys(summary["benchmark"] for summary in drawn))
    if not benchmarks:
        return None
    models = list(dict.fromkeys(summary["name"] for summary in summaries))
    figure = Figure(figsize=(9, 0.5 + 3 * len(benchmarks)), layout="constrained")
    lines = {}
    for benchmark, row in zip(
        benchmarks, figure.subplots(len(benchmarks), len(panels), squeeze=False), strict=True
    ):
        for (panel, (x_label, y_label)), axes in zip(panels.items(), row, strict=True):
            axes.set(title=benchmark, xlabel=x_label, ylabel=y_label)
            axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
            for summary in drawn:
                if summary["benchmark"] == benchmark and (found := sorted(points(summary, panel))):
                    index = models.index(summary["name"])
                    style = {"color": f"C{index}", "marker": _MARKERS[index % len(_MARKERS)]}
                    (lines[summary["name"]],) = axes.plot(*zip(*found, strict=True), **style)
    figure.legend(
        list(lines.values()), list(lines), loc="outside upper center", ncols=4, frameon=False
    )
    return figure


def paper_figures(summaries: Sequence[Summary]) -> dict[str, bytes]:
    """PNG and SVG images by file name. A figure with nothing to show is left out."""
    change = "Absolute change in intent accuracy"
    modes = {mode: (f"Support rows {mode}d per intent", change) for mode in ("remove", "replace")}
    metrics = {
        metric: ("Normalised WER of the queries (%)", METRICS[metric][0]) for metric in HEADLINE
    }
    images = {}
    with matplotlib.rc_context(_STYLE):
        figures = {
            "figure2": _grid(summaries, modes, _sensitivity),
            "accuracy-against-wer": _grid(summaries, metrics, _against_wer),
        }
        for name, figure in figures.items():
            for kind in ("png", "svg"):
                if figure:
                    figure.savefig(
                        buffer := io.BytesIO(), format=kind, dpi=150, metadata={"Date": None}
                    )
                    images[f"{name}.{kind}"] = buffer.getvalue()
    return images
