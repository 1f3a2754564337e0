"""Gathers the results for a report: which to leave out, and which may stand side by side."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from noisyfs.benchmark.folder import Benchmark
from noisyfs.core.errors import NoisyfsError, listing, problem_lines
from noisyfs.core.groups import grouped
from noisyfs.scoring.compare import Rank, differing_conditions, ranks
from noisyfs.scoring.metrics import VALUE_METRICS
from noisyfs.scoring.result import Result
from noisyfs.scoring.stored import EARLIER, RESULTS, current_part
from noisyfs.scoring.summary import MetricName, Summary

logger = logging.getLogger(__name__)

Source = Benchmark | Result | str | Path
_Group = list[Result]  # results on the same rows


@dataclass(frozen=True)
class Collection:
    """Results in which each distinct benchmark has a title of its own."""

    results: list[Result]
    summaries: list[Summary]  # one for each result
    notes: list[str]  # what was left out, and why

    def ranks(self, benchmark: str, condition: str, metric: MetricName) -> dict[str, Rank]:
        """Of the models that show this score, the best and those that are significantly worse."""
        shown = [
            result
            for result, summary in zip(self.results, self.summaries, strict=True)
            if result.benchmark == benchmark and condition in result.conditions
            if summary["conditions"][condition][metric]
        ]
        return ranks(shown, condition, metric)


def collect(sources: Sequence[Source]) -> Collection:
    """Read results, their files, and benchmarks, which stand for their current test results."""
    notes: list[str] = []
    found = [result for source in sources for result in _results(source, notes)]
    if not found:
        raise NoisyfsError(
            f"there are no results to report. Run `noisyfs evaluate` first.{problem_lines(notes)}"
        )
    results = [
        replace(result, benchmark=title)
        for alike in grouped(_on_same_rows(found), lambda group: group[0].benchmark).values()
        for group, title in zip(alike, _titles(alike), strict=True)
        for result in group
    ]
    summaries = [result.summary() for result in results]
    notes += _drop_earlier_value_rules(summaries)
    if len({result.tokeniser for result in results}) > 1:
        versions = dict.fromkeys(f"{r.benchmark} with version {r.tokeniser}" for r in results)
        notes.append(f"Slot scores count tokens that were split differently: {listing(versions)}.")
    for note in notes:
        logger.warning(note)
    notes += [
        f"{s['name']} gave no slots on {s['benchmark']}, so its slot scores are dashes."
        for s in summaries
        if s["omits_slots"]
    ]
    notes += [note for source in sources for note in _never_reported(source)]
    return Collection(results, summaries, notes)


def benchmark_of(source: Source) -> Benchmark | None:
    """The benchmark that a source names, if it names one."""
    if isinstance(source, Result) or not (isinstance(source, Benchmark) or Path(source).is_dir()):
        return None
    return Benchmark.open(source)


def _results(source: Source, notes: list[str]) -> Iterator[Result]:
    if not (benchmark := benchmark_of(source)):
        yield source if isinstance(source, Result) else Result.load(str(source))
        return
    scored: set[object] = set()
    for path in sorted(benchmark.folder.glob(f"{RESULTS}/*.json")):
        try:
            result = Result.load(path)
        except NoisyfsError as error:
            notes.append(f"Left out a file: {error}")
            continue
        current, what = current_part(result, benchmark), f"{result.name} on {benchmark.folder.name}"
        if result.split != "test":
            notes.append(
                f"Left out the {result.split} scores of {what}: name {path.name} for them."
            )
            continue
        if stale := sorted(result.conditions.keys() - current.conditions.keys()):
            notes.append(
                f"Left out {listing(stale)} of {what}: the rows have changed. Evaluate it again."
            )
        scored |= result.conditions.keys()
        if current.conditions:
            yield current
    unscored = [
        c for c in benchmark.conditions if c not in scored and "test" in benchmark.splits(c)
    ]
    if unscored:
        notes.append(f"No model has been scored on {listing(unscored)} of {benchmark.folder.name}.")


def _never_reported(source: Source) -> Iterator[str]:
    benchmark = benchmark_of(source)
    if benchmark and (earlier := list(benchmark.folder.glob(f"{RESULTS}/{EARLIER}/*.json"))):
        yield (
            f"Left out {len(earlier):,} results in {benchmark.folder.name}/{RESULTS}/{EARLIER}, "
            "which later runs of the same name displaced. Give each run a --name to keep both."
        )


def _folder(result: Result) -> Path | None:
    """The benchmark that keeps this result, if one does."""
    path = result.path and result.path.resolve()
    return path.parents[1] if path and path.parent.name == RESULTS else None


def _on_same_rows(results: list[Result]) -> list[_Group]:
    """Group a folder's results, and then the folders that have the same rows and other models."""
    by_folder = _merged([[r] for r in results], lambda a, b: _folder(a) == _folder(b))
    groups = _merged(by_folder, lambda a, b: a.name != b.name)
    for group in groups:
        for name, alike in grouped(group, lambda result: result.name).items():
            if any(other != alike[0] for other in alike):
                raise NoisyfsError(f"two results on {group[0].benchmark} are both called {name}")
    return [list({result.name: result for result in group}.values()) for group in groups]


def _merged(groups: list[_Group], may_join: Callable[[Result, Result], bool]) -> list[_Group]:
    def agree(a: Result, b: Result) -> bool:
        facts = [(r.benchmark, r.split, r.tokeniser) for r in (a, b)]
        # With no condition in common, only their episodes or their folder can tell.
        is_related = not set(a.layout.episode_ids).isdisjoint(b.layout.episode_ids) or (
            bool(a.conditions.keys() & b.conditions.keys()) or _folder(a) == _folder(b) is not None
        )
        return facts[0] == facts[1] and is_related and not differing_conditions(a, b)

    merged: list[_Group] = []
    for group in groups:
        fits = (m for m in merged if all(may_join(a, b) and agree(a, b) for a in m for b in group))
        if target := next(fits, None):
            target += group
        else:
            merged.append(group)
    return merged


def _titles(groups: list[_Group]) -> list[str]:
    """Title benchmarks of one corpus by their split, shots, folder or tokeniser, if need be."""
    firsts = [group[0] for group in groups]
    titles = [r.benchmark + f" {r.split}" * (r.split != "test") for r in firsts]
    if len(set(titles)) == len(titles):
        return titles
    details: list[Callable[[Result], object]] = [
        lambda r: r.shots and f"{r.ways}-way " * bool(r.ways) + f"{r.shots}-shot",
        lambda r: (folder := _folder(r)) and folder.name,
        lambda r: f"tokeniser {r.tokeniser}",
    ]
    for detail in details:
        found = [f"{title} ({detail(r)})" for title, r in zip(titles, firsts, strict=True)]
        if all(map(detail, firsts)) and len(set(found)) == len(found):
            return found
    return [f"{title} ({number})" for number, title in enumerate(titles, 1)]


def _drop_earlier_value_rules(summaries: list[Summary]) -> list[str]:
    """Blank the value metrics that were counted in an older way than the others."""
    newest = max(summary["value_rule"] for summary in summaries)
    older = [summary for summary in summaries if summary["value_rule"] < newest]
    for scores in (scores for summary in older for scores in summary["conditions"].values()):
        for metric in VALUE_METRICS:
            scores[metric] = None
    return [
        f"Left out the value metrics of {s['name']} on {s['benchmark']}: they follow an earlier "
        "rule for when two values are the same. Evaluate it again."
        for s in older
    ]
