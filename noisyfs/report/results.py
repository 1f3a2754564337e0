"""Gathers results into a folder of tables and figures, with one page that shows them all."""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path

from noisyfs.benchmark.folder import Benchmark
from noisyfs.core.errors import NoisyfsError, listing
from noisyfs.core.files import write_file
from noisyfs.report.figures import paper_figures
from noisyfs.report.pages import write_page
from noisyfs.report.tables import paper_tables
from noisyfs.scoring.result import Result
from noisyfs.scoring.stored import RESULTS, current_part

logger = logging.getLogger(__name__)

Source = Benchmark | Result | str | Path
_PAGE = "index.html"
_OPTIONAL_FILES = [
    *(f"table{number}.{kind}" for number in (2, 3) for kind in ("md", "tex", "csv")),
    *(f"{name}.{kind}" for name in ("figure2", "accuracy-against-wer") for kind in ("png", "svg")),
]


def _results(source: Source) -> Iterator[Result]:
    if isinstance(source, Result):
        yield source
    elif isinstance(source, Benchmark) or Path(source).is_dir():
        benchmark = Benchmark.open(source)
        for result in map(Result.load, sorted(benchmark.folder.glob(f"{RESULTS}/*.json"))):
            current = current_part(result, benchmark)
            if stale := result.conditions.keys() - current.conditions.keys():
                logger.warning(
                    f"Left out {listing(sorted(stale))} of {result.path}: the rows have changed."
                )
            if current.conditions and current.split == "test":
                yield current
    else:
        yield Result.load(source)


def _check_comparable(results: list[Result]) -> None:
    hashes: dict[tuple[str, str], Result] = {}
    seen = set()
    for result in results:
        if (result.name, result.benchmark) in seen:
            raise NoisyfsError(f"two results on {result.benchmark} are both called {result.name}")
        seen.add((result.name, result.benchmark))
        for name, scores in result.conditions.items():
            first = hashes.setdefault((result.benchmark, name), result)
            if first.conditions[name].sha256 != scores.sha256:
                raise NoisyfsError(
                    f"{first.name} and {result.name} were scored on different rows of {name}, "
                    "so they cannot share a table"
                )


def write_report(sources: Source | Sequence[Source], folder: str | Path | None = None) -> Path:
    """Write results as tables and figures, with one page that shows them all.

    Args:
        sources: Results, their files, or benchmarks, which stand for their current test results.
        folder: By default `report/` in the only benchmark named, or else `noisyfs-report`.

    Returns:
        The folder.
    """
    sources = [sources] if isinstance(sources, Source) else sources
    results = [result for source in sources for result in _results(source)]
    if not results:
        raise NoisyfsError("there are no results to report. Run `noisyfs evaluate` first.")
    _check_comparable(results)
    if folder is None:
        only = sources[0].folder if isinstance(sources[0], Benchmark) else sources[0]
        is_one_benchmark = (
            len(sources) == 1 and not isinstance(only, Result) and Path(only).is_dir()
        )
        folder = Path(str(only), "report") if is_one_benchmark else "noisyfs-report"
    folder, page = Path(folder), Path(folder, _PAGE)
    is_ours = page.is_file() and b'"generator" content="noisyfs' in page.read_bytes()
    if not is_ours and any((folder / name).exists() for name in (_PAGE, *_OPTIONAL_FILES)):
        raise NoisyfsError(
            f"{folder} holds files that a report would overwrite. Choose another --to."
        )
    summaries = [result.summary() for result in results]
    tables, images = paper_tables(summaries), paper_figures(summaries)
    files: dict[str, str | bytes] = dict(images)
    for name, table in tables.items():
        files |= {
            f"{name}.md": table.markdown(),
            f"{name}.tex": table.latex(),
            f"{name}.csv": table.csv(),
        }
    write_page(
        page, "results.html", title="Results", tables=tables, images=images, summaries=summaries
    )
    for name in _OPTIONAL_FILES:
        if name in files:
            write_file(folder / name, files[name])
        else:
            (folder / name).unlink(missing_ok=True)
    return folder
