"""Writes results into a folder of tables and figures, with one page that shows them all."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from noisyfs.core.errors import listing
from noisyfs.core.outputs import Output, is_unedited
from noisyfs.report import conditions as kinds
from noisyfs.report.figures import PLOTS, paper_figures
from noisyfs.report.pages import render_page
from noisyfs.report.tables import all_tables
from noisyfs.scoring.collection import Source, benchmark_of, collect
from noisyfs.scoring.summary import Summary

_PAGE = "index.html"
_TABLES = ("results", "shots", "table2", "table3")
_OPTIONAL_FILES = [
    *(f"{name}.{kind}" for name in _TABLES for kind in ("md", "tex", "csv")),
    *(f"{name}.{kind}" for name in PLOTS for kind in ("png", "svg")),
]


def write_report(
    sources: Source | Sequence[Source], folder: str | Path | None = None, *, overwrite: bool = False
) -> Path:
    """Write results as tables and figures, with one page that shows them all.

    Args:
        sources: Results, their files, or benchmarks, which stand for their current test results.
        folder: By default `report/` in the only benchmark named, or else `noisyfs-report`.
        overwrite: Replaces files that noisyfs did not write, or that were edited.

    Returns:
        The folder.
    """
    sources = [sources] if isinstance(sources, Source) else sources
    only = benchmark_of(sources[0]) if len(sources) == 1 else None
    folder = Path(folder or (only.folder / "report" if only else "noisyfs-report"))
    collection = collect(sources)
    page = Output(folder / _PAGE, overwrite, option="--to")
    tables, images = all_tables(collection), paper_figures(collection.summaries)
    files: dict[str, str | bytes] = dict(images)
    for name, table in tables.items():
        files[f"{name}.md"] = table.markdown()
        files[f"{name}.tex"] = table.latex()
        files[f"{name}.csv"] = table.csv()
    # Every file is checked before the first is written.
    outputs = {name: Output(folder / name, overwrite, option="--to") for name in files}
    for name in _OPTIONAL_FILES:
        if name in files:
            outputs[name].write(files[name])
        elif is_unedited(folder / name):
            (folder / name).unlink()
    plots = [
        (plot, images[f"{name}.png"]) for name, plot in PLOTS.items() if f"{name}.png" in files
    ]
    notes = [*collection.notes, *_not_shown(collection.summaries, images)]
    values = {"tables": tables, "plots": plots, "summaries": collection.summaries, "notes": notes}
    page.write(render_page("results.html", title="Results", **values))
    return folder


def check_report_folder(folder: Path, overwrite: bool = False) -> None:
    """Refuse now, before the work of scoring, a folder that `write_report` might refuse then."""
    for name in (_PAGE, *_OPTIONAL_FILES):
        Output(folder / name, overwrite, option="--out")


def _not_shown(summaries: Sequence[Summary], images: dict[str, bytes]) -> Iterator[str]:
    """Why a reader may miss a condition or a figure."""
    names = {name for summary in summaries for name in summary["conditions"]}
    larger = set(filter(kinds.PERTURBED.fullmatch, names)) - set(kinds.least_perturbed(summaries))
    if larger:
        rest = listing(sorted(larger))
        yield f"The tables take the smallest c of each mode. results.csv also has {rest}."
    for name, plot in PLOTS.items():
        if f"{name}.png" not in images:
            yield f"There is no plot of {plot.title.lower()}: it needs scores on {plot.needs}."
