"""Reads Hugging Face datasets: on the Hub, in a folder, or one Parquet file."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from noisyfs.core.errors import NoisyfsError
from noisyfs.core.records import list_records
from noisyfs.core.textfiles import read_json
from noisyfs.corpus.corpus import Rows
from noisyfs.corpus.formats.columns import HEADER, TAGS, rows_from_records

HUB_PREFIX = "hf:"
_COLUMNS = {*HEADER[0], *HEADER[1], *TAGS, "id", "entities", "spans"}


def is_saved_dataset(folder: Path) -> bool:
    return any((folder / name).is_file() for name in ("dataset_dict.json", "state.json"))


def parquet_files(folder: Path) -> list[Path]:
    """The Parquet files to read in a folder: a benchmark's utterances, or else all of them."""
    manifest = folder / "manifest.json"
    if manifest.is_file() and "utterances" in (configs := read_json(manifest).get("configs", {})):
        return [folder / entry["file"] for entry in configs["utterances"].values()]
    return sorted(folder.rglob("*.parquet"))


def read_parquet(path: Path) -> Rows:
    import datasets
    import pyarrow
    from pyarrow import parquet

    try:
        table = parquet.read_table(path)
    except pyarrow.ArrowException as error:
        raise NoisyfsError(f"{path}: cannot be read as Parquet ({error})") from None
    return _rows(datasets.Dataset(table), path)


def dataset_parts(source: str | Path) -> Iterator[tuple[str, Rows]]:
    """Each split of a `save_to_disk` folder, or of `hf:owner/name[:config]`."""
    import datasets

    try:
        if isinstance(source, Path):
            loaded = datasets.load_from_disk(str(source))
        else:
            loaded = datasets.load_dataset(*source.removeprefix(HUB_PREFIX).split(":", 1))
    except (OSError, ValueError, RuntimeError) as error:
        raise NoisyfsError(f"cannot load the dataset {source}: {error}") from None
    for split, dataset in loaded.items() if isinstance(loaded, dict) else [("", loaded)]:
        yield split, _rows(dataset, f"{source} {split}".strip())


def _rows(dataset: Any, source: object) -> Rows:
    # Other columns may be audio, which is slow to decode and needs more packages.
    """Read a dataset's rows, with class labels turned from numbers into names."""
    dataset = dataset.select_columns([n for n in dataset.column_names if n.lower() in _COLUMNS])
    class_names = {
        column: names
        for column, feature in dataset.features.items()
        if (names := getattr(getattr(feature, "feature", feature), "names", None))
    }

    def named(row: dict[str, Any]) -> dict[str, Any]:
        for column, names in class_names.items():
            value = row[column]
            if isinstance(value, list):
                row[column] = [names[index] for index in value]
            else:  # -1 stands for a hidden label
                row[column] = names[value] if value is not None and value >= 0 else None
        return row

    batches = dataset.with_format("arrow").iter(10_000)
    rows = (named(row) for batch in batches for row in batch.to_pylist())
    return rows_from_records(list_records(rows, source))
