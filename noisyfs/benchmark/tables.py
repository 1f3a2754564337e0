"""Parquet files of rows. The schemas are declared, so that an empty list keeps its type."""

from collections.abc import Iterator
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, NotRequired, get_args, get_origin, get_type_hints

import pyarrow as pa
from pyarrow import parquet
from typing_extensions import TypedDict, is_typeddict

from noisyfs.core.files import atomic_path
from noisyfs.hypotheses.rows import HypothesisRow, RankedText, UtteranceRow

HYPOTHESES_SUFFIX = "_hypotheses"
_BATCH_ROWS = 32  # an episode is hundreds of utterances


class _CorpusRow(UtteranceRow):
    derived_from: NotRequired[str]


class _HeardRow(HypothesisRow):
    nbest: NotRequired[list[RankedText]]


class _QueryRow(UtteranceRow):
    nbest: NotRequired[list[RankedText]]


class _SupportRow(UtteranceRow):
    true_intent: NotRequired[str]
    true_tags: NotRequired[list[str]]


class _EpisodeRow(TypedDict):
    episode_id: str
    seed: int
    support: list[_SupportRow]
    query: list[_QueryRow]
    scored_slots: list[str]


def _arrow_type(kind: Any, sample: Any) -> pa.DataType:
    """The Parquet type of a column or a row, with the optional columns that `sample` has."""
    if get_origin(kind) is UnionType:
        (kind,) = set(get_args(kind)) - {NoneType}
    if get_origin(kind) is list:
        return pa.list_(_arrow_type(get_args(kind)[0], sample[0] if sample else {}))
    if is_typeddict(kind):
        return pa.struct(
            {
                name: _arrow_type(part, sample.get(name))
                for name, part in get_type_hints(kind).items()
                if name in kind.__required_keys__ or name in sample
            }
        )
    return {str: pa.string(), int: pa.int64(), float: pa.float64(), bool: pa.bool_()}[kind]


def is_episodes(config: str) -> bool:
    """Whether the config's rows are episodes, and not single utterances."""
    return config != "utterances" and not config.endswith(HYPOTHESES_SUFFIX)


def write_table(path: Path, config: str, rows: list[dict[str, Any]]) -> None:
    """Write a config's rows, which all have the same columns."""
    flat_row = _CorpusRow if config == "utterances" else _HeardRow
    schema = pa.schema(_arrow_type(_EpisodeRow if is_episodes(config) else flat_row, rows[0]))
    with atomic_path(path) as partial:
        parquet.write_table(pa.Table.from_pylist(rows, schema), partial, compression="zstd")


def read_table(path: Path) -> Iterator[dict[str, Any]]:
    """Yield a file's rows, with few in memory at a time."""
    with parquet.ParquetFile(path) as file:
        size = _BATCH_ROWS if "episode_id" in file.schema_arrow.names else _BATCH_ROWS**2
        for batch in file.iter_batches(size, use_threads=False):
            yield from batch.to_pylist()
