"""Parquet files of rows. The schemas are declared, so that an empty list keeps its type."""

from pathlib import Path
from typing import Any, get_args, get_origin, get_type_hints

import pyarrow as pa
from pyarrow import parquet
from typing_extensions import TypedDict, is_typeddict

from noisyfs.core.files import atomic_path
from noisyfs.hypotheses.rows import HypothesisRow, UtteranceRow

HYPOTHESES_SUFFIX = "_hypotheses"


class _EpisodeRow(TypedDict):
    episode_id: str
    seed: int
    support: list[UtteranceRow]
    query: list[UtteranceRow]
    scored_slots: list[str]


def _arrow_type(kind: Any) -> pa.DataType:
    """The Parquet type of a column, or of a whole row, from its annotation."""
    if get_origin(kind) is list:
        return pa.list_(_arrow_type(*get_args(kind)))
    if is_typeddict(kind):
        return pa.struct({name: _arrow_type(part) for name, part in get_type_hints(kind).items()})
    return {str: pa.string(), int: pa.int64(), float: pa.float64(), bool: pa.bool_()}[kind]


def is_episodes(config: str) -> bool:
    return config != "utterances" and not config.endswith(HYPOTHESES_SUFFIX)


def write_table(path: Path, config: str, rows: list[dict[str, Any]]) -> None:
    flat_row = UtteranceRow if config == "utterances" else HypothesisRow
    schema = pa.schema(_arrow_type(_EpisodeRow if is_episodes(config) else flat_row))
    with atomic_path(path) as partial:
        parquet.write_table(pa.Table.from_pylist(rows, schema), partial, compression="zstd")


def read_table(path: Path) -> list[dict[str, Any]]:
    with parquet.ParquetFile(path) as file:
        return file.read().to_pylist()
