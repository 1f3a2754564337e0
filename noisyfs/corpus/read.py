"""Recognises a corpus's format from its path and reads it."""

import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from noisyfs.core.errors import NoisyfsError, located
from noisyfs.core.plugins import load_plugin
from noisyfs.core.records import JSON_SUFFIXES, find_header, is_json_lines
from noisyfs.core.textfiles import filled_lines
from noisyfs.corpus import builtin
from noisyfs.corpus.corpus import Corpus, Reader, Rows, collect
from noisyfs.corpus.formats import huggingface, sequences
from noisyfs.corpus.formats.columns import HEADER, read_columns
from noisyfs.corpus.formats.dialogflow import read_dialogflow
from noisyfs.corpus.formats.documents import read_document
from noisyfs.corpus.formats.rasa import read_rasa
from noisyfs.corpus.formats.top import TREE_START, read_top
from noisyfs.corpus.utterance import Utterance

logger = logging.getLogger(__name__)

Dataset = str | Path | Sequence[Utterance | Mapping[str, Any]]

_BY_SUFFIX: dict[str, Callable[[Path], Rows]] = {
    ".yml": read_rasa,
    ".yaml": read_rasa,
    **dict.fromkeys(JSON_SUFFIXES, read_document),
    ".zip": read_dialogflow,
    ".parquet": huggingface.read_parquet,
    ".conll": sequences.read_conll,
}
_POOLED_SUFFIXES = {*_BY_SUFFIX, ".csv", ".tsv", ".iob"} - {".zip"}


def read_corpus(path: str | Path, reader: Reader | str | None = None) -> Corpus:
    """Read labelled utterances, recognising their format from the path.

    Args:
        path: A file, a folder, `hf:owner/name`, or `snips`, `atis`, `top` or `demo`.
        reader: A reader for a format of your own, as an object or as `module:Class`.

    Returns:
        A sequence of `Utterance`s, whose `set_aside` lists the unusable rows by reason.

    Raises:
        NoisyfsError: A row is malformed, or there is none. The message names the file and line.
    """
    if reader is not None:
        corpus = _read_with(load_plugin(reader) if isinstance(reader, str) else reader, Path(path))
    elif builtin.is_builtin(path):
        corpus = builtin.read_builtin(str(path))
    elif str(path).startswith(huggingface.HUB_PREFIX):
        corpus = collect(huggingface.dataset_parts(str(path)), [], Path())
    else:
        corpus = _read_path(Path(path))
    if not corpus:
        raise NoisyfsError(" ".join([f"{path}: holds no utterances.", *corpus.set_aside_notes()]))
    return corpus


def load_corpus(dataset: Dataset, reader: Reader | str | None = None) -> Corpus:
    """Read a corpus, or take one that is in memory, and name the rows that were set aside."""
    if isinstance(dataset, Corpus):
        return dataset
    if isinstance(dataset, (str, Path)):
        corpus = read_corpus(dataset, reader)
    else:
        corpus = collect([("", _own_rows(dataset, "the corpus"))], [], Path())
    for line in corpus.set_aside_notes():
        logger.warning(line)
    return corpus


def _own_rows(rows: Iterable[Utterance | Mapping[str, Any]], source: object) -> Rows:
    """Retokenise rows that the caller made, so that they compare with rows read from files."""
    for number, row in enumerate(rows, 1):
        where = f"{source}, row {number}"
        with located(where):
            given = Utterance.coerce(row)
            utterance = Utterance.from_pieces(given.pieces, given.intent, given.id)
        yield where, utterance


def _read_with(reader: Reader, path: Path) -> Corpus:
    rows = _own_rows(reader.read(path), path)
    return collect([("", rows)], [path] if path.is_file() else [], path.parent)


def _read_path(path: Path) -> Corpus:
    if not path.exists():
        names = ", ".join(builtin.NAMES)
        raise NoisyfsError(f"{path}: no such file or folder. The built-in corpora are {names}.")
    if not path.is_dir():
        if path.name.lower() in sequences.SEQ_FILES:
            return _read_files([sequences.seq_files(path.parent).get("seq.in", path)], path.parent)
        return _read_files([path], path.parent)
    if (path / "agent.json").is_file() or any(path.glob("intents/*_usersays_*.json")):
        return collect([("", read_dialogflow(path))], sorted(path.glob("*/*.json")), path)
    if huggingface.is_saved_dataset(path):
        return collect(huggingface.dataset_parts(path), sorted(path.rglob("*.arrow")), path)
    return _read_files(_corpus_files(path), path)


def _corpus_files(folder: Path) -> list[Path]:
    """The files in a folder that make up its corpus."""
    files = [
        file
        for file in sorted(folder.rglob("*"))
        if file.is_file() and not any(p.startswith(".") for p in file.relative_to(folder).parts)
    ]
    pooled = [file for file in files if file.suffix.lower() in _POOLED_SUFFIXES]
    # A Rasa project keeps test data, and other JSON and CSV, beside its training data.
    is_rasa_project = (folder / "config.yml").is_file() and (folder / "data").is_dir()
    found = (
        [f for f in pooled if is_rasa_project and f.is_relative_to(folder / "data")]
        or [file for file in files if file.name.lower() == "seq.in"]
        or huggingface.parquet_files(folder)
        or pooled
        or [file for file in files if file.stem.lower() in ("train", "dev", "valid", "test")]
    )
    if not found:
        raise NoisyfsError(f"{folder}: no file in this folder is in a known corpus format")
    return found


def _read_files(files: list[Path], root: Path) -> Corpus:
    parts = ((file.relative_to(root).as_posix(), reader_for(file)(file)) for file in files)
    return collect(parts, (source for file in files for source in _with_companions(file)), root)


def _with_companions(file: Path) -> Iterable[Path]:
    """The files that are read along with this one, such as `seq.out` with `seq.in`."""
    return sequences.seq_files(file.parent).values() if file.name.lower() == "seq.in" else [file]


def reader_for(file: Path) -> Callable[[Path], Rows]:
    """The function that reads this file, chosen by its name or else by its first lines."""
    if file.name.lower() == "seq.in":
        return sequences.read_seq
    if is_json_lines(file):
        return read_columns
    if file.suffix.lower() in _BY_SUFFIX:
        return _BY_SUFFIX[file.suffix.lower()]
    if file.suffix.lower() in (".xlsx", ".xls", ".ods", ".numbers"):
        raise NoisyfsError(f"{file}: save the spreadsheet as CSV (UTF-8) first")
    lines = [line for _, line in islice(filled_lines(file), 30)]
    if any(map(TREE_START.search, lines)):
        return read_top
    if any(map(sequences.IOB_LINE.fullmatch, lines)):
        return sequences.read_iob
    if not find_header(file, HEADER) and sequences.looks_like_conll(lines):
        return sequences.read_conll
    return read_columns
