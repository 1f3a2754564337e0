"""Ties a benchmark folder to its corpus, so that another of the same name cannot take it over.

A corpus is known by its place while it stays there, and by its texts once it has moved. The place
is kept beside the lock, and not in the manifest, since the manifest is published.
"""

import json
import os
from collections.abc import Callable
from pathlib import Path

from noisyfs.benchmark.card import title_of
from noisyfs.benchmark.folder import DEFAULT_ROOT, Benchmark, own_folder
from noisyfs.benchmark.sources import benchmark_name
from noisyfs.core.errors import NoisyfsError
from noisyfs.core.files import write_json
from noisyfs.corpus.builtin import is_builtin
from noisyfs.corpus.corpus import Corpus
from noisyfs.corpus.formats.huggingface import HUB_PREFIX
from noisyfs.corpus.read import Dataset, load_corpus

_PLACES = "corpus.json"


def default_folder(dataset: Dataset) -> Path:
    """Where a corpus's benchmark goes when no folder is named."""
    return DEFAULT_ROOT / benchmark_name(dataset)


def open_for(dataset: Dataset | None, out: str | Path | None) -> Benchmark:
    """Open the benchmark that `--dataset` and `--out` name, and change nothing."""
    if dataset is None:
        return Benchmark.open(out)
    folder = Path(out or default_folder(dataset))
    if not folder.exists():
        raise NoisyfsError(f"there is no benchmark in {folder}. Run `noisyfs build` first.")
    benchmark = Benchmark.open(folder)
    if not belongs_to(benchmark, dataset, lambda: load_corpus(dataset)):
        raise other_corpus_error(benchmark, dataset)
    return benchmark


def belongs_to(benchmark: Benchmark, dataset: Dataset, read: Callable[[], Corpus]) -> bool:
    """Whether the benchmark was built from this corpus, as it is or before an edit or a move."""
    if is_builtin(dataset) or benchmark.manifest["dataset"]:
        return is_builtin(dataset) and benchmark.manifest["dataset"] == benchmark_name(dataset)
    place, known = _place(dataset), _known_places(benchmark.folder)
    if place in known:
        return True
    corpus = read()
    if has_same_files(benchmark, corpus):
        return True
    if not benchmark.is_intact("utterances"):
        intents = {row.intent for row in corpus}
        return not _has_stayed(known) and intents == {*benchmark.manifest["sources"][0]["intents"]}
    stored = [row for rows in benchmark.utterances().values() for row in rows]
    if place and _has_stayed(known):
        return set(stored) == set(corpus)
    texts = {row.text for row in stored}
    return 2 * len(texts.intersection(row.text for row in corpus)) > len(texts)


def has_same_files(benchmark: Benchmark, corpus: Corpus) -> bool:
    """Whether the corpus's files are, byte for byte, those that the benchmark was built from."""
    stored = [h for source in benchmark.manifest["sources"] for h in source["files"].values()]
    return bool(stored) and sorted(stored) == sorted(corpus.files.values())


def other_corpus_error(benchmark: Benchmark, dataset: Dataset) -> NoisyfsError:
    known = _known_places(benchmark.folder)
    owner = known[-1] if known else title_of(benchmark.manifest)
    given = dataset if isinstance(dataset, (str, Path)) else "these rows"
    return NoisyfsError(
        f"{benchmark.folder} is the benchmark of another corpus ({owner}), not of {given}, so it "
        "was left alone. Name another --out, or replace it with `noisyfs build --overwrite`."
    )


def remember_place(folder: Path, dataset: Dataset, is_new_corpus: bool) -> None:
    """Note where the corpus is. A copy of it does not take the place of one that is still there."""
    place, known = _place(dataset), _known_places(folder)
    if not is_new_corpus and (not place or (place not in known and _has_stayed(known))):
        return
    places = [place] if place else []
    if place and not place.startswith(HUB_PREFIX):
        # The relative path holds when the project moves; the absolute one when the folder does.
        places.insert(0, os.path.relpath(place, folder.resolve()))
    if known[-1:] != places[-1:] or len(set(known)) > 1:
        write_json(own_folder(folder) / _PLACES, places)


def forget_place(folder: Path) -> None:
    (own_folder(folder) / _PLACES).unlink(missing_ok=True)


def _place(dataset: Dataset) -> str | None:
    if not isinstance(dataset, (str, Path)) or is_builtin(dataset):
        return None
    return str(dataset) if str(dataset).startswith(HUB_PREFIX) else str(Path(dataset).resolve())


def _known_places(folder: Path) -> list[str]:
    try:
        places = json.loads((own_folder(folder, create=False) / _PLACES).read_bytes())
    except (OSError, ValueError):
        return []
    return [p if p.startswith(HUB_PREFIX) else str((folder / p).resolve()) for p in places]


def _has_stayed(places: list[str]) -> bool:
    return any(place.startswith(HUB_PREFIX) or Path(place).exists() for place in places)
