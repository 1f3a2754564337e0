"""Adds conditions with support rows removed or replaced, with fewer shots, or with noise."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache
from pathlib import Path

from noisyfs.benchmark.clean import rebuild_command, size_request
from noisyfs.benchmark.first_release import refuse_new_rows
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
from noisyfs.episodes.labels import WrongLabels
from noisyfs.episodes.noise import Noise
from noisyfs.episodes.perturb import MODES, SupportChange
from noisyfs.episodes.pools import Pool, distinct_texts
from noisyfs.episodes.sizes import PlannedChange, SizePlanner
from noisyfs.episodes.speaking import Disfluencies, SelfCorrections, spoken_words
from noisyfs.episodes.textnoise import TEXT_MODES, TextNoise
from noisyfs.episodes.values import UnseenValues
from noisyfs.language import ENGLISH

NOISY_SPLITS = ("validation", "test")
_SPOKEN_MODES = ("disfluency", "correction")
# By mode, what makes the noise from a pool, a rate and a side.
_NOISES: dict[str, Callable[[Pool, float | None, str | None], Noise]] = {
    "typo": lambda _, *given: TextNoise("typo", *given),
    "abbreviation": lambda _, *given: TextNoise("abbreviation", *given),
    "case": lambda _, *given: TextNoise("case", *given),
    "disfluency": lambda _, *given: Disfluencies(*given),
    "correction": SelfCorrections,
    "values": UnseenValues,
    "labels": lambda _, *given: WrongLabels(*given),
}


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
    """Add conditions with support rows removed or replaced, with fewer shots, or with noise.

    Args:
        benchmark: A benchmark or its folder; None is the only one under `noisyfs-out/`.
        mode: The kind of change.
        c: Support rows to change per intent. Each number adds the condition `<mode>_c<c>`.
            For `shots` it is the rows to keep, by default every number, and adds `shots_<c>`.
        splits: `test`, `validation` or both.
        rate: The share of words to mistype, or of rows to change for the other kinds of noise.
            Each adds `<mode>_<side>_<percent>`.
        side: Where the noise goes; by default on the queries, and for `labels` on the support.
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
    if mode in _NOISES:
        refuse_new_rows(benchmark)
    with benchmark.adding() as latest:
        sources = _Sources(latest)
        if changes := [
            PlannedChange(mode, each["c"], at) for each, at in plans.values() if "c" in each
        ]:
            _check_fits(latest, changes, sources)
        for name, (condition, planned) in plans.items():
            latest.manifest["conditions"][name] = condition
            _put(latest, name, planned, sources)
    return latest


def planned_changes(steps: Iterable[PerturbOptions]) -> list[PlannedChange]:
    """The most that each of these steps will ask of the episodes' sizes."""
    return [
        PlannedChange(step.mode, max(step.c or [1]), step.splits)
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
    if mode not in _NOISES:
        raise NoisyfsError(f"unknown mode {mode!r}: use {listing([*MODES, *_NOISES], 20)}")
    if c is not None:
        raise NoisyfsError(f"{mode} changes a share of the words or rows: give --rate, not --c")
    rates = rate if isinstance(rate, Iterable) else [rate]
    return {
        noise.name: {"kind": "text", "mode": mode, "rate": noise.rate, "side": noise.side}
        for noise in (_NOISES[mode]({}, share, side) for share in rates)
    }


def check_origin(benchmark: Benchmark, on: str, splits: Sequence[str]) -> None:
    """Refuse an `--on` that the benchmark does not have in these splits."""
    if on not in benchmark.conditions:
        raise NoisyfsError(f"--on can be {listing(benchmark.conditions, 40)}, not {on!r}")
    for split in splits:
        benchmark.entry(on, split)


def _check(
    benchmark: Benchmark, name: str, condition: PerturbedCondition, splits: list[str]
) -> None:
    mode, on, language = condition["mode"], origin(condition), benchmark.language
    can_mistype = language == ENGLISH or (language.has_spaces and mode != "abbreviation")
    if mode in TEXT_MODES and not can_mistype:
        raise NoisyfsError(f"there is no {mode} noise for {language.name}")
    if mode in _SPOKEN_MODES:
        spoken_words(language)  # refuses a language that has none
    check_origin(benchmark, on, splits)
    if not NAME.fullmatch(name):
        raise NoisyfsError(f"the name {name} would be too long; start from a shorter one")
    if name in asr_conditions(benchmark.manifest):
        raise NoisyfsError(f"{benchmark.folder} already has an ASR condition called {name}")
    for earlier in lineage(benchmark.manifest, on):
        if reason := _conflict(earlier, condition):
            raise NoisyfsError(
                f"in {on}, {reason}. Run --mode {mode} first, then add the other noise with --on."
            )


def _conflict(earlier: Condition, later: PerturbedCondition) -> str:
    """Why `later` cannot start from rows that have the `earlier` change, if it cannot."""
    mode = "asr" if earlier["kind"] == "asr" else earlier["mode"]
    if later["kind"] == "perturb" and _changes_support(earlier):
        return "the support rows are already changed"
    if mode == "labels" and _changes_support(later):
        return "the support rows are already mislabelled"
    if later["mode"] == "values" and mode in ("asr", *TEXT_MODES):
        return "the values are already misheard or mistyped"
    if later["mode"] in _SPOKEN_MODES and mode == "case":
        return "the rows are already in capitals"
    return ""


def _changes_support(condition: Condition) -> bool:
    if condition["kind"] == "asr":
        return "support" in condition["settings"]
    return condition.get("side") != "query"


class _Sources:
    """Reads each table once, however many conditions are made from it."""

    def __init__(self, benchmark: Benchmark) -> None:
        self.episodes = cache(benchmark.episodes)
        self.pools = cache(lambda: distinct_texts(benchmark.utterances()).by_split)


def _check_fits(benchmark: Benchmark, changes: list[PlannedChange], sources: _Sources) -> None:
    manifest = benchmark.manifest
    request = size_request(BuildSettings(**manifest["settings"]), bool(manifest["dataset"]))
    SizePlanner(sources.pools()).require(request, changes, rebuild_command(benchmark))


def _put(benchmark: Benchmark, name: str, splits: Sequence[str], sources: _Sources) -> None:
    condition = benchmark.manifest["conditions"][name]
    assert condition["kind"] != "asr"
    rows, noises = {}, []
    for split in splits:
        pool = sources.pools()[split]
        noise = noise_of(condition, pool)
        change = noise or SupportChange(pool, condition["mode"], condition["c"])
        episodes = sources.episodes(origin(condition), split)
        rows[split] = [change.on_episode(episode).to_row() for episode in episodes]
        noises += [noise] if noise else []
    if noises:
        changed, seen = sum(n.changed for n in noises), sum(n.seen for n in noises)
        share = round(100 * changed / max(seen, 1), 2)
        condition["words_changed" if noises[0].unit == "words" else "rows_changed"] = share
    benchmark.put(name, rows)
    rebuild_on(benchmark, name)


def noise_of(condition: PerturbedCondition, pool: Pool) -> Noise | None:
    """The noise that a condition states, if it has a rate. `pool` lends it values."""
    if condition["kind"] != "text":
        return None
    if condition["mode"] not in _NOISES:
        raise NoisyfsError(f"the mode {condition['mode']!r} is unknown here. Upgrade noisyfs.")
    return _NOISES[condition["mode"]](pool, condition["rate"], condition["side"])


def rebuild(benchmark: Benchmark, name: str, splits: Sequence[str]) -> None:
    """Make a condition's rows again, from its entry in the manifest."""
    _put(benchmark, name, splits, _Sources(benchmark))


def rebuild_on(benchmark: Benchmark, changed: str) -> None:
    """Keep the perturbed conditions that start from `changed` in step with it."""
    for name, condition in benchmark.manifest["conditions"].items():
        splits = benchmark.splits(name)
        if condition["kind"] != "asr" and origin(condition) == changed and splits:
            rebuild(benchmark, name, splits)
