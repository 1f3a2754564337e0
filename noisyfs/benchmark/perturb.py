"""Adds conditions with support rows removed or replaced, with fewer shots, or with text noise."""

from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

from noisyfs.benchmark.clean import rebuild_command, size_request
from noisyfs.benchmark.folder import Benchmark
from noisyfs.benchmark.manifest import (
    NAME,
    Condition,
    PerturbedCondition,
    asr_conditions,
    lineage,
    origin,
)
from noisyfs.benchmark.options import BuildSettings, Mode, PerturbOptions, Side
from noisyfs.core.errors import NoisyfsError, listing
from noisyfs.episodes.perturb import MODES, SupportChange
from noisyfs.episodes.pools import distinct_texts
from noisyfs.episodes.sizes import Change, SizePlanner
from noisyfs.episodes.textnoise import DEFAULT_RATE, TEXT_MODES, TextNoise
from noisyfs.language.profile import language_named

NOISY_SPLITS = ("validation", "test")


def splits_to_build(benchmark: Benchmark, condition: str, asked: Sequence[str]) -> list[str]:
    """The splits asked for, and any that the condition already has."""
    if not asked or not set(asked) <= set(NOISY_SPLITS):
        raise NoisyfsError("noise can go on the test split, the validation split, or both")
    for split in asked:
        benchmark.entry("clean", split)
    return [split for split in NOISY_SPLITS if split in (*asked, *benchmark.splits(condition))]


def perturb(
    benchmark: Benchmark | str | Path | None,
    mode: Mode,
    c: int | Iterable[int] | None = None,
    splits: Sequence[str] = PerturbOptions.splits,
    *,
    rate: float | Iterable[float] | None = None,
    side: Side | None = None,
    on: str = PerturbOptions.on,
) -> Benchmark:
    """Add conditions with support rows removed or replaced, with fewer shots, or with text noise.

    Args:
        benchmark: A benchmark or its folder; None is the only one under `noisyfs-out/`.
        mode: The kind of change.
        c: Support rows to change per intent. Each number adds the condition `<mode>_c<c>`.
            For `shots` it is the rows to keep, by default every number, and adds `shots_<c>`.
        splits: `test`, `validation` or both.
        rate: The share of words that get text noise. Each adds `<mode>_<side>_<percent>`.
        side: Where text noise goes; by default on the queries.
        on: A condition to start from, which then goes in front of the name.

    Returns:
        The benchmark with the conditions.
    """
    benchmark = Benchmark.open(benchmark)
    if mode == "shots" and c is None:
        c = range(1, benchmark.manifest["episodes"]["k_support"] + 1)
    plans = {}
    for name, condition in _conditions(mode, c, rate, side).items():
        if on != "clean":
            name, condition = f"{on}_{name}", condition | {"on": on}
        planned = splits_to_build(benchmark, name, splits)
        _check(benchmark, name, condition, planned)
        old = dict(benchmark.manifest["conditions"].get(name) or {})
        if not (condition.items() <= old.items() and benchmark.has(name, planned)):
            plans[name] = condition, planned
    if not plans:
        return benchmark
    with benchmark.adding() as latest:
        sources = _Sources(latest)
        if changes := [Change(mode, each["c"], at) for each, at in plans.values() if "c" in each]:
            _check_fits(latest, changes, sources)
        for name, (condition, planned) in plans.items():
            latest.manifest["conditions"][name] = condition
            _put(latest, name, planned, sources)
    return latest


def planned_changes(steps: Iterable[PerturbOptions]) -> list[Change]:
    """The most that each of these steps will ask of the episodes' sizes."""
    return [
        Change(step.mode, max(step.c or [1]), step.splits)
        for step in steps
        if step.mode and step.mode in MODES
    ]


def _conditions(
    mode: str, c: int | Iterable[int] | None, rate: float | Iterable[float] | None, side: str | None
) -> dict[str, PerturbedCondition]:
    if mode in MODES:
        if rate is not None or side not in (None, "support"):
            raise NoisyfsError(f"{mode} changes --c support rows; it takes no --rate or --side")
        counts = list(c) if isinstance(c, Iterable) else [1 if c is None else c]
        if min(counts, default=0) < 1:
            raise NoisyfsError("--c counts support rows per intent, from 1 up")
        prefix = "shots_" if mode == "shots" else f"{mode}_c"
        return {f"{prefix}{n}": {"kind": "perturb", "mode": mode, "c": n} for n in counts}
    if mode not in TEXT_MODES:
        raise NoisyfsError(f"unknown mode {mode!r}: use {listing(MODES + TEXT_MODES)}")
    if c is not None:
        raise NoisyfsError(f"{mode} changes a share of the words: give --rate, not --c")
    rates = rate if isinstance(rate, Iterable) else [DEFAULT_RATE if rate is None else rate]
    return {
        noise.name: {"kind": "text", "mode": mode, "rate": noise.rate, "side": noise.side}
        for noise in (TextNoise(mode, share, side or "query") for share in rates)
    }


def _check(
    benchmark: Benchmark, name: str, condition: PerturbedCondition, splits: list[str]
) -> None:
    on, language = origin(condition), language_named(benchmark.language)
    is_fit = language.is_english or (language.has_spaces and condition["mode"] != "abbreviation")
    if condition["kind"] == "text" and not is_fit:
        raise NoisyfsError(f"there is no {condition['mode']} noise for {language.name}")
    if on not in benchmark.conditions:
        raise NoisyfsError(f"--on can be {listing(benchmark.conditions, 40)}, not {on!r}")
    for split in splits:
        benchmark.entry(on, split)
    if not NAME.fullmatch(name):
        raise NoisyfsError(f"the name {name} would be too long; start from a shorter one")
    if name in asr_conditions(benchmark.manifest):
        raise NoisyfsError(f"{benchmark.folder} already has an ASR condition called {name}")
    earlier = lineage(benchmark.manifest, on)
    if condition["kind"] == "perturb" and any(map(_changes_support, earlier)):
        raise NoisyfsError(
            f"the support rows of {on} are already changed. "
            f"Run --mode {condition['mode']} first, then add text noise with --on."
        )


def _changes_support(condition: Condition) -> bool:
    if condition["kind"] == "asr":
        return "support" in condition["settings"]
    return condition.get("side") != "query"


class _Sources:
    """Reads each table once, however many conditions are made from it."""

    def __init__(self, benchmark: Benchmark) -> None:
        self.episodes = cache(benchmark.episodes)
        self.pools = cache(
            lambda: distinct_texts(benchmark.utterances(), benchmark.tokeniser).by_split
        )


def _check_fits(benchmark: Benchmark, changes: list[Change], sources: _Sources) -> None:
    manifest = benchmark.manifest
    request = size_request(BuildSettings(**manifest["settings"]), bool(manifest["dataset"]))
    SizePlanner(sources.pools()).require(request, changes, rebuild_command(benchmark))


def _put(benchmark: Benchmark, name: str, splits: Sequence[str], sources: _Sources) -> None:
    condition = benchmark.manifest["conditions"][name]
    assert condition["kind"] != "asr"
    mode, noise, rows = condition["mode"], text_noise(condition), {}
    for split in splits:
        change = noise or SupportChange(sources.pools()[split], mode, condition["c"])
        episodes = sources.episodes(origin(condition), split)
        rows[split] = [change.on_episode(episode).to_row() for episode in episodes]
    if noise:
        condition["words_changed"] = noise.words_changed
    benchmark.put(name, rows)
    rebuild_on(benchmark, name)


def text_noise(condition: PerturbedCondition) -> TextNoise | None:
    """The noise that a condition states, if it is one of text noise."""
    is_text = condition["kind"] == "text"
    return TextNoise(condition["mode"], condition["rate"], condition["side"]) if is_text else None


def rebuild(benchmark: Benchmark, name: str, splits: Sequence[str]) -> None:
    """Make a condition's rows again, from its entry in the manifest."""
    _put(benchmark, name, splits, _Sources(benchmark))


def rebuild_on(benchmark: Benchmark, changed: str) -> None:
    """Keep the conditions that start from `changed` in step with it."""
    for name, condition in benchmark.manifest["conditions"].items():
        if origin(condition) == changed and (splits := benchmark.splits(name)):
            rebuild(benchmark, name, splits)
