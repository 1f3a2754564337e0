"""Reads a corpus from wherever the user has it: a name, a file, a folder, the Hub or memory."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from noisyfs.core.errors import NoisyfsError, listing, located
from noisyfs.core.plugins import load_plugin
from noisyfs.corpus import builtin
from noisyfs.corpus.catalogue import Catalogue, entity_of, read_catalogue
from noisyfs.corpus.corpus import (
    NO_INTENT,
    PROVISIONAL,
    Corpus,
    Reader,
    ReadOptions,
    Rows,
    collect,
    slot_labels,
)
from noisyfs.corpus.files import read_file
from noisyfs.corpus.folders import read_folder
from noisyfs.corpus.formats import huggingface
from noisyfs.corpus.formats.grammars import BUILT_IN_SENTENCES, sentence_rows
from noisyfs.corpus.languages import refuse_doubt, with_language
from noisyfs.corpus.utterance import Piece, Utterance, language_of_rows
from noisyfs.language import Language, language_named

logger = logging.getLogger(__name__)

Dataset = str | Path | Sequence[Utterance | Mapping[str, Any] | str]


def read_corpus(
    path: str | Path,
    reader: Reader | str | None = None,
    *,
    catalogue: str | Path | Catalogue | None = None,
    language: str | None = None,
    needs_labels: bool = True,
) -> Corpus:
    """Read labelled utterances, recognising their format from the path.

    Args:
        path: A file, a folder, `hf:owner/name`, or `snips`, `atis`, `top`, `slurp`, `demo`
            or `home-assistant`.
        reader: A reader for a format of your own, as an object or as `module:Class`.
        catalogue: More slot values: a table of `slot`, `value` and, optionally, `synonym`.
        language: Such as `de` or `en-GB`. It picks one locale from an export that has several.
            By default it is the one that the file names, or else that of its text.
        needs_labels: With False, a file may hold bare requests, whose intent is `unlabelled`.

    Returns:
        A sequence of `Utterance`s. Its `catalogue` holds the known values of each slot, and its
        `set_aside` and `skipped` name the rows and files that were left out, by reason.

    Raises:
        NoisyfsError: A row is malformed, or there is none. The message names the file and line.
    """
    options = ReadOptions(language, _supplied(catalogue), needs_labels)
    corpus = _read(path, reader, options)
    if not corpus:
        raise NoisyfsError(" ".join([f"{path}: holds no utterances.", *corpus.set_aside_notes()]))
    corpus = with_language(corpus, language, path)
    # A grammar has taken the user's values into its own lists.
    return corpus if corpus.matcher else _with_values(corpus, options.supplied)


def _read(path: str | Path, reader: Reader | str | None, options: ReadOptions) -> Corpus:
    if reader is not None:
        corpus = _read_with(load_plugin(reader) if isinstance(reader, str) else reader, Path(path))
    elif path == BUILT_IN_SENTENCES:
        corpus = collect([("", sentence_rows([], path, options))])
    elif builtin.is_builtin(path):
        corpus = builtin.read_builtin(str(path))
    elif str(path).startswith(huggingface.HUB_PREFIX):
        corpus = collect(huggingface.dataset_parts(str(path), options), [], Path())
    elif not Path(path).exists():
        names = listing([*builtin.NAMES, BUILT_IN_SENTENCES])
        raise NoisyfsError(f"{path}: no such file or folder. The built-in corpora are {names}.")
    else:
        corpus = (read_folder if Path(path).is_dir() else read_file)(Path(path), options)
    return corpus


def load_corpus(
    dataset: Dataset,
    reader: Reader | str | None = None,
    *,
    catalogue: str | Path | Catalogue | None = None,
    language: str | None = None,
    needs_labels: bool = True,
) -> Corpus:
    """Read a corpus as `read_corpus` does, or take one in memory, and log what was left out."""
    if isinstance(dataset, Corpus):
        settled = with_language(dataset, language, "the corpus") if language else dataset
        return _with_values(settled, _supplied(catalogue))
    if isinstance(dataset, (str, Path)):
        corpus = read_corpus(
            dataset, reader, catalogue=catalogue, language=language, needs_labels=needs_labels
        )
    else:
        rows = [row if needs_labels else _bare_row(row) for row in dataset]
        language = language or _carried_language(rows)
        known = language_named(language) if language else PROVISIONAL
        corpus = collect([("", _own_rows(rows, "the corpus", known))])
        corpus = _with_values(with_language(corpus, language, "the corpus"), _supplied(catalogue))
    for line in corpus.set_aside_notes():
        logger.warning(line)
    return corpus


def load_corpus_to_speak(
    dataset: Dataset,
    reader: Reader | str | None = None,
    *,
    catalogue: str | Path | Catalogue | None = None,
    language: str | None = None,
    needs_labels: bool = True,
) -> Corpus:
    """As `load_corpus`, but it stops where the language would be a guess."""
    corpus = load_corpus(
        dataset, reader, catalogue=catalogue, language=language, needs_labels=needs_labels
    )
    refuse_doubt(corpus.doubt, corpus.language)
    return corpus


def _supplied(catalogue: str | Path | Catalogue | None) -> Catalogue:
    if catalogue is None:
        return Catalogue()
    return catalogue if isinstance(catalogue, Catalogue) else read_catalogue(catalogue)


def _with_values(corpus: Corpus, supplied: Catalogue) -> Corpus:
    """Add the user's catalogue, and warn of its slots that the corpus lacks."""
    if not supplied:
        return corpus
    known = {*map(entity_of, slot_labels(corpus)), *corpus.listed.slots}
    supplied = supplied.spelt_like(known)
    if unknown := [slot for slot in supplied.slots if slot not in known]:
        logger.warning(
            f"The catalogue has values for {listing(unknown)}, which no example marks. "
            f"The corpus's slots are: {listing(sorted(known), 30) or 'none'}."
        )
    return replace(corpus, listed=corpus.listed | supplied)


def _bare_row(row: Any) -> Any:
    """Let a text, or a dict with only a text, stand for an unlabelled row."""
    text = row.get("text") if isinstance(row, Mapping) and row.keys() <= {"text", "id"} else row
    if not isinstance(text, str):
        return row
    id = str(row.get("id", "")) if isinstance(row, Mapping) else ""
    return Utterance.from_pieces([Piece(text)], NO_INTENT, id, language=PROVISIONAL)


def _carried_language(rows: Sequence[object]) -> Language | None:
    """The rows' own language. English is checked against the text, as it may be only a default."""
    carried = [row for row in rows if isinstance(row, Utterance)]
    language = language_of_rows(carried, "the corpus") if carried else PROVISIONAL
    return None if language == PROVISIONAL else language


def _own_rows(rows: Iterable[Any], source: object, language: Language) -> Rows:
    """Retokenise rows that the caller made, so that they compare with rows read from files."""
    for number, row in enumerate(rows, 1):
        where = f"{source}, row {number}"
        with located(where):
            given = Utterance.coerce(row, language)
            utterance = Utterance.from_pieces(
                given.pieces, given.intent, given.id, given.source, language=language
            )
        yield where, utterance


def _read_with(reader: Reader, path: Path) -> Corpus:
    rows = _own_rows(reader.read(path), path, PROVISIONAL)
    return collect([("", rows)], [path] if path.is_file() else [], path.parent)
