"""Reads Hugging Face datasets: on the Hub, in a folder, or one Parquet file."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from noisyfs.core.errors import NoisyfsError, first_line
from noisyfs.core.records import column_name, list_records
from noisyfs.core.textfiles import read_json
from noisyfs.core.weights import is_hub_error
from noisyfs.corpus.corpus import ReadOptions, Rows
from noisyfs.corpus.formats.columns import KNOWN, rows_from_records
from noisyfs.corpus.formats.unread import is_label_name

HUB_PREFIX = "hf:"


def is_saved_dataset(folder: Path) -> bool:
    return any((folder / name).is_file() for name in ("dataset_dict.json", "state.json"))


def parquet_files(folder: Path) -> list[Path]:
    """The Parquet files to read in a folder: a benchmark's utterances, or else all of them."""
    manifest = folder / "manifest.json"
    stored = read_json(manifest) if manifest.is_file() else None
    if isinstance(stored, dict) and "utterances" in (configs := stored.get("configs", {})):
        return [folder / entry["file"] for entry in configs["utterances"].values()]
    return sorted(folder.rglob("*.parquet"))


def read_parquet(path: Path, options: ReadOptions) -> Rows:
    import datasets
    import pyarrow
    from pyarrow import parquet

    try:
        table = parquet.read_table(path)
    except pyarrow.ArrowException:
        raise NoisyfsError(f"{path}: cannot be read as Parquet; it may be cut short") from None
    return _rows(datasets.Dataset(table), path, options)


def dataset_parts(source: str | Path, options: ReadOptions) -> Iterator[tuple[str, Rows]]:
    """Each split of a `save_to_disk` folder, or of `hf:owner/name[:config]`."""
    import datasets

    try:
        if isinstance(source, Path):
            loaded = datasets.load_from_disk(str(source))
        else:
            loaded = datasets.load_dataset(*source.removeprefix(HUB_PREFIX).split(":", 1))
    except Exception as error:
        if not isinstance(error, RuntimeError) and not is_hub_error(error):
            raise
        raise NoisyfsError(f"cannot load the dataset {source}: {first_line(error)}") from None
    for split, dataset in loaded.items() if isinstance(loaded, dict) else [("", loaded)]:
        yield split, _rows(dataset, f"{source} {split}".strip(), options)


def _rows(dataset: Any, source: object, options: ReadOptions) -> Rows:
    """Read a dataset's rows, with class labels turned from numbers into names."""
    # Other columns may be audio, which is slow to decode and needs more packages.
    names = {written: column_name(written) for written in dataset.column_names}
    dataset = dataset.select_columns(
        [w for w, n in names.items() if n in KNOWN or n == "locale" or is_label_name(n)]
    )
    class_names = {
        column: classes
        for column, feature in dataset.features.items()
        if (classes := getattr(getattr(feature, "feature", feature), "names", None))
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
    return rows_from_records(list_records(rows, source), options)
