"""Builds a benchmark's splits and clean episodes."""

import logging
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from noisyfs.benchmark.folder import DEFAULT_ROOT, Benchmark, check_may_write, editing
from noisyfs.benchmark.manifest import Manifest, has_manifest
from noisyfs.benchmark.options import BuildSettings, SplitMethod
from noisyfs.benchmark.sources import Splits, benchmark_name, builtin_splits, own_splits, resplit
from noisyfs.core.errors import NoisyfsError, listing
from noisyfs.core.hashing import rows_hash
from noisyfs.core.versioned import validated
from noisyfs.corpus.builtin import is_builtin
from noisyfs.corpus.corpus import Reader
from noisyfs.corpus.read import Dataset, load_corpus
from noisyfs.corpus.splits import SPLITS, SplitRule
from noisyfs.episodes.episode import draw_episode
from noisyfs.episodes.pools import at_least, distinct_texts
from noisyfs.episodes.sizes import PAPER_K, fitting_sizes, require_rows

logger = logging.getLogger(__name__)

MAX_EPISODE_ROWS = 10_000_000
_Tables = dict[str, dict[str, list[dict[str, Any]]]]  # rows by config and split


def build(
    dataset: Dataset | None = None,
    out: str | Path | None = None,
    *,
    k_support: int | None = None,
    k_query: int | None = None,
    episodes: int | None = None,
    seeds: Sequence[int] | None = None,
    min_examples: int | None = None,
    split: SplitMethod | None = None,
    split_seed: int | None = None,
    pretrain_intents: Sequence[str] | None = None,
    validation_intents: Sequence[str] | None = None,
    test_intents: Sequence[str] | None = None,
    reader: Reader | str | None = None,
    overwrite: bool = False,
) -> Benchmark:
    """Split a corpus's intents and draw its clean episodes, or bring a benchmark up to date.

    An option that is left out keeps the value that the benchmark was built with.

    Args:
        dataset: A path, a built-in corpus's name, or rows; by default the benchmark's own.
        out: The benchmark's folder; by default `noisyfs-out/NAME`.
        k_support: Support rows per intent: 10, or what fits.
        k_query: Queries per intent: 10, or what fits.
        episodes: Episodes for each seed and split: 100.
        seeds: Each draws its own episodes: 0, 1 and 2.
        min_examples: Leaves out intents with fewer distinct texts.
        split: How intents are split: by the lists below, at random, or as far apart as possible.
        split_seed: Seeds a random or farthest split.
        pretrain_intents: Intents for the pre-train split.
        validation_intents: Intents for the validation split.
        test_intents: Intents for the test split; by default all that are not listed.
        reader: Your own corpus reader, as an object or as `module:Class`.
        overwrite: Allows a change that removes the conditions built on the old episodes.

    Returns:
        The benchmark.
    """
    changes = BuildSettings.given(locals())
    if dataset is not None and out is None:
        out = default_folder(dataset)
    if dataset is not None and out is not None and not has_manifest(Path(out)):
        folder, old = Path(out), None
        check_may_write(folder)
    else:
        old = Benchmark.open(out)
        folder = old.folder
    identity = {} if dataset is None else _identity(dataset)
    if old and not identity.items() <= old.manifest.items():
        old = None  # another corpus, so the stored settings do not apply
    stored = BuildSettings(**old.manifest["settings"]) if old else BuildSettings()
    settings = _changed(stored, changes)
    if old and settings == stored and (dataset is None or is_builtin(dataset)) and _is_whole(old):
        return old

    if old and dataset is None:
        splits, sources = old.utterances(), old.manifest["sources"]
        identity = {"name": old.manifest["name"], "dataset": old.manifest["dataset"]}
    elif dataset is not None and not is_builtin(dataset):
        splits, sources = own_splits(load_corpus(dataset, reader))
    else:
        splits, sources = builtin_splits(identity["dataset"])
    if identity["dataset"] is None:
        splits = resplit(splits, _split_rule(settings))
    elif _split_rule(settings) != SplitRule():
        raise NoisyfsError("a built-in benchmark has fixed splits; give its corpus by path instead")
    tables, described = _draw(splits, settings, is_own=identity["dataset"] is None)
    with editing(folder) as benchmark:
        _drop_stale_conditions(benchmark, tables, asdict(settings), overwrite)
        for config, rows in tables.items():
            benchmark.put(config, rows)
        facts = identity | described | {"sources": sources, "settings": asdict(settings)}
        benchmark.manifest = validated(Manifest, {**benchmark.manifest, **facts})
    return benchmark


def default_folder(dataset: Dataset) -> Path:
    return DEFAULT_ROOT / benchmark_name(dataset)


def _changed(stored: BuildSettings, changes: dict[str, Any]) -> BuildSettings:
    """The stored settings with `changes`, where a new way to split replaces the old one."""
    splitting = ("split", *(f"{split}_intents" for split in SPLITS))
    reset = {name: getattr(BuildSettings, name) for name in splitting}
    return replace(stored, **(reset if changes.keys() & reset.keys() else {}) | changes)


def _split_rule(settings: BuildSettings) -> SplitRule:
    listed = {split: names for split in SPLITS if (names := getattr(settings, f"{split}_intents"))}
    return SplitRule(settings.split, listed, settings.split_seed)


def _identity(dataset: Dataset) -> dict[str, Any]:
    name = benchmark_name(dataset)
    return {"name": name, "dataset": name if is_builtin(dataset) else None}


def _is_whole(benchmark: Benchmark) -> bool:
    return all(benchmark.has(c, benchmark.splits(c)) for c in ("utterances", "clean"))


def _draw(splits: Splits, settings: BuildSettings, is_own: bool) -> tuple[_Tables, dict[str, Any]]:
    """The rows of `utterances` and `clean`, and what the manifest says of them."""
    found = distinct_texts(splits)
    k_support, k_query = settings.k_support or PAPER_K, settings.k_query or PAPER_K
    fewest = settings.min_examples or (0 if is_own else k_support + k_query)
    pools = {split: at_least(pool, fewest) for split, pool in found.by_split.items()}
    if not pools["test"]:
        raise NoisyfsError(f"no test intent has {fewest} distinct texts; ask for fewer")
    usable = {intent: rows for pool in pools.values() for intent, rows in pool.items()}
    if is_own:
        smallest = min(map(len, usable.values()))
        k_support, k_query = fitting_sizes(smallest, settings.k_support, settings.k_query)
    require_rows(usable, k_support, k_query)
    size = len(usable) * (k_support + k_query) * settings.episodes * len(settings.seeds)
    if size > MAX_EPISODE_ROWS:
        raise NoisyfsError(
            f"the episodes would hold {size:,} rows, over the limit of {MAX_EPISODE_ROWS:,}. "
            "Ask for fewer --episodes or --seeds."
        )
    described: dict[str, dict[str, Any]] = {
        split: {
            "utterances": len(splits[split]),
            "intents": list(pools[split]),
            "left_out": {i: len(rows) for i, rows in pool.items() if i not in pools[split]},
        }
        for split, pool in found.by_split.items()
    }
    for split, facts in described.items():
        if facts["left_out"]:
            logger.warning(
                f"Left out of {split}, with under {fewest} texts: {listing(facts['left_out'])}"
            )
    tables = {
        "utterances": {split: [row.to_row() for row in rows] for split, rows in splits.items()},
        "clean": {
            split: [
                draw_episode(pool, split, seed, number, k_support, k_query).to_row()
                for seed in settings.seeds
                for number in range(settings.episodes)
            ]
            for split, pool in pools.items()
            if pool
        },
    }
    sizes = {"k_support": k_support, "k_query": k_query, "min_examples": fewest}
    return tables, {"splits": described, "episodes": sizes | {"not_drawn": found.not_drawn}}


def _drop_stale_conditions(
    benchmark: Benchmark, tables: _Tables, settings: dict[str, Any], overwrite: bool
) -> None:
    """Remove the conditions, if `overwrite` allows it, where their episodes are about to change."""
    manifest = benchmark.manifest
    if not manifest["conditions"]:
        return
    old = {c: {s: e["sha256"] for s, e in manifest["configs"][c].items()} for c in tables}
    if old == {c: {s: rows_hash(rows) for s, rows in table.items()} for c, table in tables.items()}:
        return
    if not overwrite:
        changes = [
            f"{name} from {manifest['settings'][name]} to {value}"
            for name, value in settings.items()
            if value != manifest["settings"][name]
        ]
        raise NoisyfsError(
            f"{listing(manifest['conditions'])} in {benchmark.folder} rest on its episodes, "
            f"and this would change {listing(changes) or 'the corpus'}. "
            "Build into another --out, or use `noisyfs build --overwrite` to remove them; "
            "cached speech and corrections are kept."
        )
    manifest["conditions"] = {}
    manifest["configs"] = {config: manifest["configs"][config] for config in tables}
