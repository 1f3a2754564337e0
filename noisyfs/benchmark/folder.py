"""Reads a benchmark folder, and changes it safely."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from copy import deepcopy
from pathlib import Path
from typing import Any

from filelock import FileLock

from noisyfs.benchmark.card import CARD, card_is_current, render_card
from noisyfs.benchmark.card_notes import with_edits
from noisyfs.benchmark.manifest import (
    DATA_FILE,
    MANIFEST,
    DataFile,
    Manifest,
    current_version,
    entries,
    has_manifest,
    new_manifest,
    read_manifest,
)
from noisyfs.benchmark.tables import read_table, write_table
from noisyfs.core.errors import NoisyfsError, listing
from noisyfs.core.files import PARTIAL_SUFFIX, write_file, write_json
from noisyfs.core.hashing import file_hash, rows_hash
from noisyfs.core.textfiles import read_text
from noisyfs.corpus.utterance import Utterance
from noisyfs.episodes.episode import Episode, episodes_from_rows
from noisyfs.episodes.pools import Pool, at_least, distinct_texts
from noisyfs.language import Language, stored_language

DEFAULT_ROOT = Path("noisyfs-out")
_OWN_FOLDER = ".noisyfs"  # holds the lock, and marks a folder whose first build was cut short


class Benchmark:
    """A benchmark as its manifest described it when it was opened."""

    def __init__(self, folder: Path, manifest: Manifest) -> None:
        self.folder, self.manifest = folder, manifest

    @classmethod
    def open(cls, folder: "str | Path | Benchmark | None" = None) -> "Benchmark":
        """Open a benchmark's folder; by default, the only one under `noisyfs-out/`."""
        folder = (
            folder.folder if isinstance(folder, Benchmark) else Path(folder or only_benchmark())
        )
        if not has_manifest(folder):
            raise NoisyfsError(f"{folder} is not a benchmark. Name a corpus with --dataset.")
        manifest = read_manifest(folder / MANIFEST)
        if manifest.get("withheld"):
            raise NoisyfsError(f"{folder} is a public copy with text withheld. Use `noisyfs pull`.")
        return cls(folder, manifest)

    def __repr__(self) -> str:
        return f"Benchmark({str(self.folder)!r}, conditions={self.conditions})"

    @property
    def conditions(self) -> list[str]:
        return ["clean", *self.manifest["conditions"]]

    @property
    def tokeniser(self) -> int:
        """The version of the tokeniser that made all its tokens."""
        return self.manifest["tokeniser"]

    @property
    def language(self) -> Language:
        """The language of its rows, which equals a code such as `de`."""
        return stored_language(self.manifest["language"], self.tokeniser)

    def splits(self, config: str) -> list[str]:
        return list(self.manifest["configs"].get(config, {}))

    def entry(self, config: str, split: str) -> DataFile:
        """What the manifest says of one data file."""
        configs = self.manifest["configs"]
        if config not in configs:
            raise NoisyfsError(f"{self.folder} has no {config!r}. It has {listing(configs, 40)}.")
        if split not in configs[config]:
            raise NoisyfsError(
                f"{config} in {self.folder} has no {split} split, only {listing(configs[config])}"
            )
        return configs[config][split]

    def is_intact(self, config: str, split: str | None = None) -> bool:
        """Whether the file of this split, or else of every split, is as it was written."""
        found = (self.entry(config, each) for each in ([split] if split else self.splits(config)))
        files = ((self.folder / entry["file"], entry["file_sha256"]) for entry in found)
        return all(path.is_file() and file_hash(path) == sha256 for path, sha256 in files)

    def has(self, config: str, splits: Sequence[str]) -> bool:
        """Whether the config is whole, in just these splits, and the card lists it."""
        return (
            set(self.splits(config)) == set(splits)
            and self.is_intact(config)
            and card_is_current(self.folder, self.manifest)
        )

    def rows(self, config: str, split: str = "test") -> list[Any]:
        """A config's rows as dicts, the same as `datasets.load_dataset` gives."""
        return list(self.stream(config, split))

    def stream(self, config: str, split: str) -> Iterator[Any]:
        """The same rows, with few in memory at a time."""
        path = self.folder / self.entry(config, split)["file"]
        if not self.is_intact(config, split):
            raise NoisyfsError(
                f"{path} is missing or damaged. Run the command that made {config} again."
            )
        return read_table(path)

    def episodes(self, condition: str = "clean", split: str = "test") -> list[Episode]:
        """A condition's episodes, for all seeds."""
        if condition not in self.conditions:
            raise NoisyfsError(
                f"{self.folder} has no condition {condition!r}. "
                f"It has {listing(self.conditions, 40)}."
            )
        return episodes_from_rows(self.stream(condition, split), self.language)

    def utterances(self) -> dict[str, list[Utterance]]:
        """The corpus's rows, by split."""
        language = self.language
        return {
            split: [
                Utterance(source=row.pop("derived_from", ""), language=language, **row)
                for row in self.stream("utterances", split)
            ]
            for split in self.splits("utterances")
        }

    def pools(self) -> dict[str, Pool]:
        """By split, the rows that episodes draw from."""
        pools = distinct_texts(self.utterances()).by_split
        fewest = self.manifest["episodes"]["min_examples"]
        return {split: at_least(pool, fewest) for split, pool in pools.items()}

    def put(self, config: str, splits: dict[str, list[Any]]) -> None:
        """Write a config's rows beside the old ones. They count once the manifest is saved."""
        written = {}
        for split, rows in splits.items():
            sha256 = rows_hash(rows)
            old = self.manifest["configs"].get(config, {}).get(split)
            if old and old["sha256"] == sha256 and self.is_intact(config, split):
                written[split] = old
            elif rows:  # `datasets` cannot load an empty split
                file = f"data/{config}/{split}-{sha256[:16]}.parquet"
                write_table(self.folder / file, config, rows)
                stored = file_hash(self.folder / file)
                written[split] = DataFile(
                    file=file, rows=len(rows), sha256=sha256, file_sha256=stored
                )
        self.manifest["configs"][config] = written

    @contextmanager
    def adding(self) -> Iterator["Benchmark"]:
        """Edit the folder as it is now, provided that its clean episodes are still these."""
        with editing(self.folder) as latest:
            if _base(latest) != _base(self):
                raise NoisyfsError(
                    f"another command rebuilt {self.folder} meanwhile. Run this one again."
                )
            yield latest


def _base(benchmark: Benchmark) -> list[str]:
    found = entries(benchmark.manifest)
    return [entry["sha256"] for config, _, entry in found if config in ("clean", "utterances")]


def only_benchmark() -> Path:
    """The folder that a command uses when none is named."""
    found = sorted(path for path in DEFAULT_ROOT.glob("*") if has_manifest(path))
    if not found:
        raise NoisyfsError(
            f"there is no benchmark under {DEFAULT_ROOT}/. Name a corpus with --dataset "
            "(snips, atis, top, slurp, demo or a path), or a benchmark folder with --out."
        )
    if len(found) > 1:
        raise NoisyfsError(f"there are several benchmarks; name one with --out: {listing(found)}")
    return found[0]


def check_may_write(folder: Path) -> None:
    """Refuse a folder that holds anything but a benchmark."""
    is_empty = not folder.exists() or (folder.is_dir() and not any(folder.iterdir()))
    is_unfinished = (folder / _OWN_FOLDER).is_dir() and not (folder / CARD).exists()
    # In the order in which a first build, perhaps running now, passes through these states.
    if not (is_empty or is_unfinished or has_manifest(folder)):
        raise NoisyfsError(
            f"{folder} exists and is not a benchmark, so it was left alone. Choose another --out."
        )


def own_folder(folder: Path, create: bool = True) -> Path:
    """Where a benchmark keeps what belongs to this machine, and is never published."""
    if create:
        (folder / _OWN_FOLDER).mkdir(parents=True, exist_ok=True)
    return folder / _OWN_FOLDER


def lock(folder: Path, name: str = "lock") -> FileLock:
    return FileLock(own_folder(folder) / name)


@contextmanager
def editing(folder: Path) -> Iterator[Benchmark]:
    """Lock the folder. If the block succeeds, save the manifest and card, then drop old files."""
    check_may_write(folder)
    with lock(folder):
        exists = has_manifest(folder)
        benchmark = Benchmark.open(folder) if exists else Benchmark(folder, new_manifest())
        before = deepcopy(benchmark.manifest) if exists else None
        yield benchmark
        manifest = benchmark.manifest
        if manifest != before or not card_is_current(folder, manifest):
            _save(benchmark, before)
        _remove_unlisted(benchmark)


def _save(benchmark: Benchmark, before: Manifest | None) -> None:
    folder, manifest = benchmark.folder, benchmark.manifest
    # A fixed order makes the manifest the same whichever condition came first.
    manifest["conditions"] = dict(sorted(manifest["conditions"].items(), key=lambda p: _rank(p[0])))
    manifest["configs"] = dict(sorted(manifest["configs"].items(), key=lambda p: _rank(p[0])))
    manifest["version"] = current_version(manifest)
    generated = render_card(manifest)
    card = with_card_edits(generated, folder, before) if before else generated
    write_json(folder / MANIFEST, manifest)
    write_file(folder / CARD, card)
    write_file(own_folder(folder) / CARD, generated)


def take_over(folder: Path, other: Benchmark) -> None:
    """Move the rows, manifest and card of `other` into `folder`, in place of any that it has."""
    check_may_write(folder)
    with lock(folder):
        data = [entry["file"] for _, _, entry in entries(other.manifest)]
        for name in (*data, MANIFEST, CARD, f"{_OWN_FOLDER}/{CARD}"):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (other.folder / name).replace(folder / name)
        _remove_unlisted(Benchmark(folder, other.manifest))


def _rank(config: str) -> tuple[bool, bool, str, str]:
    """Sorts `clean` and `utterances` first, and `shots_2` before `shots_10`."""
    padded = re.sub(r"\d+", lambda digits: digits[0].zfill(12), config)
    return config != "clean", config != "utterances", padded, config


def with_card_edits(card: str, folder: Path, manifest: Manifest) -> str:
    """`card`, with what people have written into the card of the benchmark in `folder`."""
    if not (folder / CARD).is_file():
        return card
    last = own_folder(folder, create=False) / CARD
    generated = [render_card(manifest), *([read_text(last)] if last.is_file() else [])]
    return with_edits(card, read_text(folder / CARD), generated)


def _remove_unlisted(benchmark: Benchmark) -> None:
    listed = {entry["file"] for _, _, entry in entries(benchmark.manifest)}
    for path in list(benchmark.folder.glob("data/*/*")):
        name = path.relative_to(benchmark.folder).as_posix()
        if name not in listed and (DATA_FILE.fullmatch(name) or name.endswith(PARTIAL_SUFFIX)):
            path.unlink()
            with suppress(OSError):
                path.parent.rmdir()
