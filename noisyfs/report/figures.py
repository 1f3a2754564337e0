"""Plots scores, with their 95% intervals, against WER, shots and changes to the support set."""

import io
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from noisyfs.core.groups import grouped
from noisyfs.report.cells import condition_title
from noisyfs.report.conditions import PERTURBED
from noisyfs.scoring.metrics import HEADLINE, METRICS
from noisyfs.scoring.summary import MetricName, Summary

_MARKERS = "osD^vPX"
_LINES: list[Any] = ["-", "--", ":", "-.", (0, (5, 1, 1, 1, 1, 1)), (0, (8, 4))]
_STYLE: Any = {
    "text.parse_math": False,  # a `$` in a name is a dollar sign
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "grid.alpha": 0.3,
    "svg.hashsalt": "noisyfs",
}


class _Point(NamedTuple):
    condition: str
    x: float
    y: float
    interval: list[float]


_Curves = dict[str, list[_Point]]  # by series


class _Panel(NamedTuple):
    x_label: str
    y_label: str
    curves: Callable[[Summary], _Curves]


@dataclass(frozen=True)
class Plot:
    """A figure with a row of panels for each benchmark."""

    title: str
    caption: str
    needs: str  # what must have been scored for there to be one
    panels: list[_Panel]
    series_title: Callable[[str, list[_Point]], str] = lambda series, _: series


def _point(summary: Summary, condition: str, x: float | None, metric: MetricName) -> list[_Point]:
    """One point, or none if it was not scored."""
    scores = summary["conditions"].get(condition)
    if x is None or not scores or not (estimate := scores[metric]):
        return []
    return [_Point(condition, x, estimate["mean"], estimate["interval"])]


def _against_wer(metric: MetricName, summary: Summary) -> _Curves:
    curves: _Curves = defaultdict(lambda: _point(summary, "clean", 0, metric))
    for name, scores in summary["conditions"].items():
        found = _point(summary, name, scores["normalised_wer"], metric)
        if found and not scores["simulated"]:
            curves[scores["wer_series"]] += found
    return curves


def _after_conditions(_: str, points: list[_Point]) -> str:
    """Call a series after its conditions."""
    names = [point.condition for point in sorted(points, key=lambda point: point.x)]
    names = list(dict.fromkeys(name for name in names if name != "clean"))
    return ", ".join(names) if len(names) < 3 else f"{names[0]} to {names[-1]}"


def _against_shots(metric: MetricName, summary: Summary) -> _Curves:
    curves: _Curves = {}
    for name, scores in summary["conditions"].items():
        if (whole := scores["shots_of"]) and (
            found := _point(summary, name, scores["shots"], metric)
        ):
            series = condition_title(whole, scores["simulated"])
            curves.setdefault(series, _point(summary, whole, summary["shots"], metric))
            curves[series] += found
    return curves


def _against_changed_rows(mode: str, summary: Summary) -> _Curves:
    points = [
        _Point(name, int(match[2]), change["absolute_mean"], change["absolute_interval"])
        for name, scores in summary["conditions"].items()
        if (match := PERTURBED.fullmatch(name)) and match[1] == mode
        if (accuracy := scores["intent_accuracy"]) and (change := accuracy.get("from_clean"))
    ]
    return {"": points} if points else {}


def _headline(x_label: str, curves: Callable[[MetricName, Summary], _Curves]) -> list[_Panel]:
    return [_Panel(x_label, f"{METRICS[m].title} (%)", partial(curves, m)) for m in HEADLINE]


PLOTS = {
    "accuracy-against-wer": Plot(
        "Scores against word error rate",
        "Clean text is at zero. A line joins conditions that differ only in their noise. "
        "Simulated errors are not plotted.",
        "queries that a real recogniser heard (build-asr)",
        _headline("Normalised WER of the queries (%)", _against_wer),
        _after_conditions,
    ),
    "accuracy-against-shots": Plot(
        "Scores against shots",
        "The queries are the same throughout, and each support set holds the smaller ones.",
        "smaller support sets (perturb --mode shots)",
        _headline("Support rows per intent", _against_shots),
    ),
    "figure2": Plot(
        "Sensitivity to the support set",
        "Li et al.'s Figure 2: how far an episode's intent accuracy moves as its support changes.",
        "clean and on changed support sets (perturb --mode remove or replace)",
        [
            _Panel(
                f"Support rows {mode}d per intent",
                "Absolute change in intent accuracy",
                partial(_against_changed_rows, mode),
            )
            for mode in ("remove", "replace")
        ],
    ),
}


def _style(index: int) -> dict[str, Any]:
    return {"color": f"C{index}", "marker": _MARKERS[index % len(_MARKERS)], "markersize": 4.5}


def _draw_panel(plot: Plot, axes: Axes, by_model: dict[int, _Curves]) -> None:
    """A colour for each model, and a kind of line for each series."""
    together: _Curves = defaultdict(list)
    for curves in by_model.values():
        for series, points in curves.items():
            together[series] += points
    lines = {series: _LINES[n % len(_LINES)] for n, series in enumerate(together)}
    for model, curves in by_model.items():
        for series, points in curves.items():
            _, xs, ys, intervals = zip(*sorted(points, key=lambda point: point.x), strict=True)
            axes.plot(xs, ys, linestyle=lines[series], **_style(model))
            middles = [(low + high) / 2 for low, high in intervals]
            reach = [(high - low) / 2 for low, high in intervals]
            axes.errorbar(xs, middles, reach, fmt="none", color=f"C{model}", capsize=3, alpha=0.6)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    titles = [plot.series_title(series, points) for series, points in together.items()]
    if titles not in ([""], ["clean"]):
        handles = [Line2D([], [], color="0.3", linestyle=line) for line in lines.values()]
        axes.legend(handles, titles, fontsize="small", frameon=False)


def draw(plot: Plot, summaries: Sequence[Summary]) -> Figure | None:
    """Only the panels that have something to show; None if there are none."""
    models = list(dict.fromkeys(summary["name"] for summary in summaries))
    rows = {}
    for benchmark, own in grouped(summaries, lambda summary: summary["benchmark"]).items():
        panels = [
            (panel, {models.index(s["name"]): curves for s in own if (curves := panel.curves(s))})
            for panel in plot.panels
        ]
        if filled := [(panel, by_model) for panel, by_model in panels if by_model]:
            rows[benchmark] = filled
    if not rows:
        return None
    width = max(map(len, rows.values()))
    figure = Figure(figsize=(4.5 * width, 0.6 + 3 * len(rows)), layout="constrained")
    grid, drawn = figure.add_gridspec(len(rows), width), set[int]()
    for row, (benchmark, filled) in enumerate(rows.items()):
        for column, (panel, by_model) in enumerate(filled):
            axes = figure.add_subplot(grid[row, column])
            axes.set(title=benchmark, xlabel=panel.x_label, ylabel=panel.y_label)
            _draw_panel(plot, axes, by_model)
            drawn |= by_model.keys()
    handles = [Line2D([], [], **_style(model)) for model in sorted(drawn)]
    names = [models[model] for model in sorted(drawn)]
    columns = max(1, 45 * width // (max(map(len, names)) + 7))  # as many as fit
    figure.legend(handles, names, loc="outside upper center", ncols=columns, frameon=False)
    return figure


def paper_figures(summaries: Sequence[Summary]) -> dict[str, bytes]:
    """PNG and SVG images by file name. A figure with nothing to show is left out."""
    images = {}
    with matplotlib.rc_context(_STYLE):
        for name, plot in PLOTS.items():
            if figure := draw(plot, summaries):
                for kind in ("png", "svg"):
                    buffer = io.BytesIO()
                    figure.savefig(buffer, format=kind, dpi=150, metadata={"Date": None})
                    images[f"{name}.{kind}"] = buffer.getvalue()
    return images
