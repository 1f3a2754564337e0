"""Builds a benchmark's splits and clean episodes, or brings them up to date."""

import logging
from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import cache
from pathlib import Path
from typing import Any

from noisyfs.benchmark.clean import Tables, draw_clean, rebuild_command
from noisyfs.benchmark.correction_log import refile_corrections
from noisyfs.benchmark.first_release import holds_corpus, is_first_release, refuse_new_rows
from noisyfs.benchmark.folder import Benchmark, check_may_write, editing
from noisyfs.benchmark.manifest import Manifest, has_manifest
from noisyfs.benchmark.options import BuildSettings, SplitMethod
from noisyfs.benchmark.ownership import (
    belongs_to,
    default_folder,
    other_corpus_error,
    remember_place,
)
from noisyfs.benchmark.sources import (
    Sources,
    Splits,
    benchmark_name,
    builtin_splits,
    own_splits,
    resplit,
)
from noisyfs.core.errors import NoisyfsError, listing
from noisyfs.core.hashing import rows_hash
from noisyfs.core.versioned import validated
from noisyfs.corpus.builtin import is_builtin
from noisyfs.corpus.corpus import Reader
from noisyfs.corpus.read import Dataset, load_corpus
from noisyfs.corpus.splits import SPLITS, SplitRule
from noisyfs.episodes.sizes import PlannedChange
from noisyfs.language import ENGLISH, Language, language_named
from noisyfs.language.tokens import TOKENISER_VERSION

logger = logging.getLogger(__name__)


def build(
    dataset: Dataset | None = None,
    out: str | Path | None = None,
    *,
    k_support: int | None = None,
    k_query: int | None = None,
    ways: int | None = None,
    episodes: int | None = None,
    seeds: Sequence[int] | None = None,
    min_examples: int | None = None,
    language: str | None = None,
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
        ways: Intents drawn for each episode; by default all of its split's.
        episodes: Episodes for each seed and split: 100.
        seeds: Each draws its own episodes: 0, 1 and 2.
        min_examples: Leaves out intents with fewer distinct texts.
        language: Such as `de`; by default the one that the file names.
        split: How intents are split: by the lists below, at random, or as far apart as possible.
        split_seed: Seeds a random or farthest split.
        pretrain_intents: Intents for the pre-train split.
        validation_intents: Intents for the validation split.
        test_intents: Intents for the test split; by default all that are not listed.
        reader: Your own corpus reader, as an object or as `module:Class`.
        overwrite: Allows a change that removes conditions, or that replaces another corpus.

    Returns:
        The benchmark.
    """
    return build_for((), dataset, out, BuildSettings.given(locals()), reader, overwrite)


def build_for(
    changes: Sequence[PlannedChange],
    dataset: Dataset | None,
    out: str | Path | None,
    given: dict[str, Any],
    reader: Reader | str | None = None,
    overwrite: bool = False,
) -> Benchmark:
    """`build` with the settings `given`, so that any advice on sizes allows for `changes` too."""
    old = None
    if dataset is None or has_manifest(folder := Path(out or default_folder(dataset))):
        old = Benchmark.open(out if dataset is None else folder)
        folder = old.folder
    check_may_write(folder)
    named = given.get("language") or (old.manifest["settings"].get("language") if old else None)
    read = cache(lambda: load_corpus([] if dataset is None else dataset, reader, language=named))
    if old and dataset is not None and not belongs_to(old, dataset, read):
        if not overwrite:
            raise other_corpus_error(old, dataset)
        old = None
    stored = BuildSettings(**old.manifest["settings"]) if old else BuildSettings()
    settings, is_file = _changed(stored, given), dataset is not None and not is_builtin(dataset)
    if old and is_first_release(old):
        is_unchanged = settings == stored and all(map(old.is_intact, ("utterances", "clean")))
        if is_unchanged and not overwrite and (not is_file or holds_corpus(old, read())):
            with editing(folder) as benchmark:  # which mends its card, if need be
                return benchmark
        if not overwrite or not (is_file or old.manifest["dataset"]):
            refuse_new_rows(old)
    elif old and settings == stored and not is_file and _is_whole(old):
        return old

    name = old.manifest["name"] if old else benchmark_name([] if dataset is None else dataset)
    builtin = old.manifest["dataset"] if old else None if is_file else name
    if builtin and _split_rule(settings) != SplitRule():
        raise NoisyfsError("a built-in benchmark has fixed splits; give its corpus by path instead")
    if is_file:
        language, doubt = read().language, read().doubt
        if doubt:
            logger.warning(f"{doubt}. To add speech, confirm that with --language {language}.")
    else:
        language, doubt = _kept_language(old, settings.language)
    splits, sources = own_splits(read()) if is_file else _fixed_rows(old, builtin)
    splits = splits if builtin else resplit(splits, _split_rule(settings))
    rebuild = "" if overwrite else rebuild_command(old)
    drawn = draw_clean(splits, settings, bool(builtin), changes, rebuild)
    facts: dict[str, Any] = {"name": name, "dataset": builtin, "sources": sources}
    facts |= {"tokeniser": TOKENISER_VERSION, "language": language.code, "language_doubt": doubt}
    facts |= {"settings": asdict(settings), "episodes": drawn.episodes, "splits": drawn.splits}
    with editing(folder) as benchmark:
        is_raced = benchmark.manifest["configs"] and not old and not overwrite
        if is_raced and dataset is not None and not belongs_to(benchmark, dataset, read):
            raise other_corpus_error(benchmark, dataset)
        _drop_stale_conditions(benchmark, drawn.tables, facts, overwrite)
        for config, table in drawn.tables.items():
            benchmark.put(config, table)
        benchmark.manifest = validated(Manifest, {**benchmark.manifest, **facts})
        if dataset is not None:
            remember_place(folder, dataset, is_new_corpus=not old)
    return benchmark


def _kept_language(old: Benchmark | None, named: str | None) -> tuple[Language, str]:
    """The language and any doubt, for rows that are not read again. Their tokens depend on it."""
    kept = old.language if old else ENGLISH
    if named and language_named(named) != kept:
        raise NoisyfsError(
            f"this benchmark is in {kept.name}. To change that, name your corpus with --dataset."
        )
    return kept, old.manifest.get("language_doubt", "") if old and not named else ""


def _changed(stored: BuildSettings, given: dict[str, Any]) -> BuildSettings:
    """The stored settings with those given, where a new way to split replaces the old one."""
    splitting = ("split", *(f"{split}_intents" for split in SPLITS))
    reset = {name: getattr(BuildSettings, name) for name in splitting}
    return replace(stored, **(reset if given.keys() & reset.keys() else {}) | given)


def _split_rule(settings: BuildSettings) -> SplitRule:
    listed = {split: names for split in SPLITS if (names := getattr(settings, f"{split}_intents"))}
    return SplitRule(settings.split, listed, settings.split_seed)


def _is_whole(benchmark: Benchmark) -> bool:
    return all(benchmark.has(c, benchmark.splits(c)) for c in ("utterances", "clean"))


def _fixed_rows(old: Benchmark | None, builtin: str | None) -> tuple[Splits, Sources]:
    """The rows that the benchmark holds, or else those of its built-in corpora."""
    if old and (not builtin or (old.is_intact("utterances") and not is_first_release(old))):
        return old.utterances(), old.manifest["sources"]
    return builtin_splits(str(builtin))


def _drop_stale_conditions(
    benchmark: Benchmark, tables: Tables, facts: dict[str, Any], overwrite: bool
) -> None:
    """Remove the conditions, if `overwrite` allows it, where their episodes are about to change."""
    manifest = benchmark.manifest
    if not manifest["conditions"]:
        return
    old = {c: {s: e["sha256"] for s, e in manifest["configs"][c].items()} for c in tables}
    new = {c: {s: rows_hash(rows) for s, rows in table.items()} for c, table in tables.items()}
    if old == new and all(facts[name] == manifest[name] for name in ("tokeniser", "language")):
        return
    if not overwrite:
        changes = [
            f"{name} from {before} to {value}"
            for name, before in manifest["settings"].items()
            if (value := facts["settings"][name]) != before
        ]
        raise NoisyfsError(
            f"{listing(manifest['conditions'])} in {benchmark.folder} rest on its episodes, "
            f"and this would change {listing(changes) or 'the corpus'}. "
            "Build into another --out, or use `noisyfs build --overwrite` to remove them; "
            "cached speech and corrections are kept."
        )
    refile_corrections(benchmark)
    manifest["conditions"] = {}
    manifest["configs"] = {config: manifest["configs"][config] for config in tables}
