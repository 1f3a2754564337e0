"""Plots scores, with their 95% intervals, against WER, shots and changes to the support set."""

import io
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import cycle
from typing import Any, NamedTuple

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import ScaledTranslation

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


_Filled = tuple[_Panel, dict[int, _Curves]]  # with the curves of each model, by its number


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
                "Absolute change in accuracy",
                partial(_against_changed_rows, mode),
            )
            for mode in ("remove", "replace")
        ],
    ),
}


def _style(index: int) -> dict[str, Any]:
    return {"color": f"C{index}", "marker": _MARKERS[index % len(_MARKERS)], "markersize": 4.5}


def _draw_curve(axes: Axes, points: list[_Point], model: int, line: Any, shift: float) -> None:
    """`shift` moves it sideways by some points, so that the models' bars do not hide each other."""
    _, xs, ys, intervals = zip(*sorted(points, key=lambda point: point.x), strict=True)
    middles = [(low + high) / 2 for low, high in intervals]
    reach = [(high - low) / 2 for low, high in intervals]
    bars = axes.errorbar(xs, middles, reach, fmt="none", color=f"C{model}", capsize=2, alpha=0.6)
    shifted = axes.transData + ScaledTranslation(shift / 72, 0, axes.figure.dpi_scale_trans)
    for artist in (*axes.plot(xs, ys, linestyle=line, **_style(model)), *bars.get_children()):
        artist.set_transform(shifted)


def _series_titles(plot: Plot, filled: list[_Filled]) -> dict[str, str]:
    """The title of each series in one benchmark's panels."""
    together: _Curves = defaultdict(list)
    for curves in (curves for _, by_model in filled for curves in by_model.values()):
        for series, points in curves.items():
            together[series] += points
    return {series: plot.series_title(series, points) for series, points in together.items()}


def draw(plot: Plot, summaries: Sequence[Summary]) -> Figure | None:
    """A colour for each model, and a kind of line for each series. None if no panel has any."""
    models = list(dict.fromkeys(summary["name"] for summary in summaries))
    rows: dict[str, list[_Filled]] = {}
    for benchmark, own in grouped(summaries, lambda summary: summary["benchmark"]).items():
        panels = [
            (panel, {models.index(s["name"]): curves for s in own if (curves := panel.curves(s))})
            for panel in plot.panels
        ]
        if filled := [(panel, by_model) for panel, by_model in panels if by_model]:
            rows[benchmark] = filled
    if not rows:
        return None
    titles = {benchmark: _series_titles(plot, filled) for benchmark, filled in rows.items()}
    every = {title for found in titles.values() for title in found.values()}
    lines = dict(zip(sorted(every, key=lambda t: (t != "clean", t)), cycle(_LINES), strict=False))
    width = max(map(len, rows.values()))
    figure = Figure(figsize=(4.5 * width, 0.6 + 3 * len(rows)), layout="constrained")
    grid, drawn = figure.add_gridspec(len(rows), width, hspace=0.06, wspace=0.04), set[int]()
    for row, (benchmark, filled) in enumerate(rows.items()):
        for column, (panel, by_model) in enumerate(filled):
            axes = figure.add_subplot(grid[row, column])
            axes.set(title=benchmark, xlabel=panel.x_label, ylabel=panel.y_label)
            axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
            for place, (model, curves) in enumerate(by_model.items()):
                shift = (place - (len(by_model) - 1) / 2) * min(3, 15 / len(by_model))
                for series, points in curves.items():
                    _draw_curve(axes, points, model, lines[titles[benchmark][series]], shift)
            drawn |= by_model.keys()
    keys = [(models[model], Line2D([], [], **_style(model))) for model in sorted(drawn)]
    _legend(figure, keys, "upper")
    if not every <= {"", "clean"}:
        keys = [(title, Line2D([], [], color="0.3", linestyle=s)) for title, s in lines.items()]
        _legend(figure, keys, "lower")
    return figure


def _legend(figure: Figure, keys: list[tuple[str, Line2D]], side: str) -> None:
    names, handles = zip(*keys, strict=True)
    columns = max(1, int(10 * figure.get_figwidth()) // (max(map(len, names)) + 7))  # what fits
    place: Any = f"outside {side} center"
    figure.legend(handles, names, loc=place, ncols=columns, frameon=False)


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
