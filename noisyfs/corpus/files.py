"""Recognises the format of one file, and reads it."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

from noisyfs.core.records import (
    JSON_SUFFIXES,
    find_header,
    is_json_lines,
    json_lines_records,
    workbook_records,
)
from noisyfs.core.textfiles import UnrecognisedFileError, filled_lines, read_json
from noisyfs.core.workbooks import WORKBOOK_SUFFIXES, is_workbook
from noisyfs.corpus.corpus import Corpus, Declared, ReadOptions, Rows, collect
from noisyfs.corpus.formats import alexa, dialogflow, huggingface, lex, sequences
from noisyfs.corpus.formats.chats import chat_rows, is_chat
from noisyfs.corpus.formats.columns import HEADER, read_columns, rows_from_records
from noisyfs.corpus.formats.documents import is_row, read_document
from noisyfs.corpus.formats.grammars import has_sentences, refuse_other_grammar, sentence_rows
from noisyfs.corpus.formats.markup import parse_rasa
from noisyfs.corpus.formats.package import Package
from noisyfs.corpus.formats.rasa import read_rasa
from noisyfs.corpus.formats.rasa_files import YAML_SUFFIXES, is_rasa_file
from noisyfs.corpus.formats.requests import unlabelled_rows
from noisyfs.corpus.formats.top import TREE_START, read_top
from noisyfs.corpus.locales import locale_in_name
from noisyfs.corpus.utterance import Utterance

PackageReader = Callable[[Package, ReadOptions], Rows]

_SNIFFED_LINES = 30
# Each platform's export, by the files that only it has.
_EXPORTS: dict[str, PackageReader] = {
    dialogflow.ES_PHRASE_FILES: dialogflow.read_es,
    dialogflow.CX_PHRASE_FILES: dialogflow.read_cx,
    lex.INTENT_FILES: lex.read_lex,
    alexa.MODEL_FILES: alexa.read_skill,
}


def _read_workbook(path: Path, options: ReadOptions) -> Rows:
    return rows_from_records(workbook_records(path, HEADER), options)


def _read_zip(path: Path, options: ReadOptions) -> Rows:
    with Package.of_zip(path) as package:
        if not (read := export_reader(package)):
            raise UnrecognisedFileError(
                f"{path}: holds no training phrases of Dialogflow ES or CX, Lex V2 or Alexa. "
                "Unpack a zip file of any other corpus."
            )
        yield from read(package, options)


_BY_SUFFIX: dict[str, Callable[..., Rows]] = {
    **dict.fromkeys(YAML_SUFFIXES, read_rasa),
    **dict.fromkeys(JSON_SUFFIXES, read_document),
    **dict.fromkeys(WORKBOOK_SUFFIXES, _read_workbook),
    ".zip": _read_zip,
    ".parquet": huggingface.read_parquet,
    ".conll": sequences.read_conll,
}
_WITH_OPTIONS = (read_document, _read_workbook, _read_zip, huggingface.read_parquet)
CORPUS_SUFFIXES = {*_BY_SUFFIX, ".csv", ".tsv", ".iob"}


def export_reader(package: Package) -> PackageReader | None:
    """The function that reads this platform's export, if the package is one."""
    found = [read for pattern, read in _EXPORTS.items() if package.has(pattern)]
    if len(found) > 1:
        raise UnrecognisedFileError(f"{package.path} holds exports of several platforms. Name one.")
    return found[0] if found else None


def reader_for(file: Path) -> Callable[..., Rows]:
    """The function that reads this file, chosen by its name or else by its first lines."""
    if file.name.lower() == "seq.in":
        return sequences.read_seq
    if not is_workbook(file) and is_json_lines(file):
        return read_columns
    if file.suffix.lower() in _BY_SUFFIX:
        return _BY_SUFFIX[file.suffix.lower()]
    if file.suffix.lower() == ".blob":
        raise UnrecognisedFileError(f"{file}: export the Dialogflow CX agent as a JSON package")
    lines = [line for _, line in islice(filled_lines(file), _SNIFFED_LINES)]
    if any(map(TREE_START.search, lines)):
        return read_top
    if any(map(sequences.IOB_LINE.fullmatch, lines)):
        return sequences.read_iob
    if not find_header(file, HEADER) and sequences.looks_like_conll(lines):
        return sequences.read_conll
    return read_columns


def file_rows(file: Path, options: ReadOptions) -> Rows:
    """Yield what a file holds, whatever its format."""
    if not is_rasa_file(file):
        refuse_other_grammar(file)
        if has_sentences(file):
            return sentence_rows([file], file, options)
    read = reader_for(file)
    if read is read_columns and holds_chats(file):
        return chat_rows(json_lines_records(file), options)
    may_be_bare = not options.needs_labels and read in (read_columns, read_document, _read_workbook)
    if may_be_bare and (rows := unlabelled_rows(file)):
        return rows
    if read is read_columns:
        return _with_reported_sources(read_columns(file, options), file)
    return read(file, options) if read in _WITH_OPTIONS else read(file)


def holds_chats(file: Path) -> bool:
    """Whether a file is JSON Lines of chats, rather than of labelled rows."""
    first = islice(json_lines_records(file), _SNIFFED_LINES) if is_json_lines(file) else ()
    return any(is_chat(record) and not is_row(record) for _, record in first)


def read_file(file: Path, options: ReadOptions) -> Corpus:
    """Read one file. Any file of a `seq.in` folder stands for them all."""
    if file.name.lower() in sequences.SEQ_FILES:
        file = sequences.seq_files(file.parent).get("seq.in", file)
    rows = chain(file_rows(file, options), [(str(file), Declared(locale_in_name(file)))])
    return collect([(file.name, rows)], with_companions(file), file.parent)


def with_companions(file: Path) -> Iterable[Path]:
    """The files that are read along with this one, such as `seq.out` with `seq.in`."""
    return sequences.seq_files(file.parent).values() if file.name.lower() == "seq.in" else [file]


def _with_reported_sources(rows: Rows, file: Path) -> Rows:
    """Give rows that 0.1.0's `harden` added their sources, from its report beside the table."""
    report = file.with_name(f"{file.name}.report.json")
    stored = read_json(report) if report.is_file() else None
    variants = stored.get("variants") if isinstance(stored, dict) else None
    sources = {
        _unmarked(variant["variant"]): _unmarked(variant["source"])
        for variant in (variants if isinstance(variants, list) else [])
        if isinstance(variant, dict) and variant.keys() >= {"variant", "source"}
    }
    for where, row in rows:
        if isinstance(row, Utterance) and not row.source and row.text in sources:
            row = replace(row, source=sources[row.text])
        yield where, row


def _unmarked(marked: object) -> str:
    return "".join(piece.text for piece in parse_rasa(str(marked)))
