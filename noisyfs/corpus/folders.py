"""Finds the corpus in a folder, and names the files there that are not part of it."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

from noisyfs.core.errors import NoisyfsError, listing
from noisyfs.core.outputs import is_unedited
from noisyfs.core.records import is_json_lines, json_lines_records
from noisyfs.core.textfiles import UnrecognisedFileError
from noisyfs.core.workbooks import OTHER_SPREADSHEET_SUFFIXES
from noisyfs.corpus.corpus import Corpus, Declared, ReadOptions, Rows, Skipped, collect
from noisyfs.corpus.files import (
    CORPUS_SUFFIXES,
    export_reader,
    file_rows,
    holds_chats,
    with_companions,
)
from noisyfs.corpus.formats import huggingface, rasa
from noisyfs.corpus.formats.columns import HEADER
from noisyfs.corpus.formats.grammars import (
    has_lists,
    has_sentences,
    refuse_other_grammar,
    sentence_rows,
)
from noisyfs.corpus.formats.package import Package
from noisyfs.corpus.formats.rasa_files import YAML_SUFFIXES, is_rasa_file
from noisyfs.corpus.locales import ANOTHER_LOCALE, choose_locale, locales_of
from noisyfs.language import find_language

_MAY_HOLD_ROWS = {*CORPUS_SUFFIXES, *OTHER_SPREADSHEET_SUFFIXES}
_NOT_DATA = (".", "~$", "__MACOSX", "node_modules")  # `~$` is Excel's lock on an open file
_ABOUT_A_PROJECT = re.compile(r"(?i)readme|licen[cs]e|notice|changelog|contributing|requirements")
_RASA_DIALOGUE_FILES = ("stories.yml", "rules.yml")
_CUSTOM_SENTENCES = "custom_sentences"
_SPLIT_NAMES = ("train", "dev", "valid", "test")
_NOT_A_CORPUS = Skipped("not a corpus in a known format")
_OUR_OUTPUT = Skipped("written by noisyfs; name it alone to read it")
_ALONE = Skipped("not pooled with the others; name it alone to read it")


def read_folder(folder: Path, options: ReadOptions) -> Corpus:
    """Read a platform's export, a Rasa project or a saved dataset, or else pool the files."""
    if huggingface.is_saved_dataset(folder):
        parts = huggingface.dataset_parts(folder, options)
        return collect(parts, sorted(folder.rglob("*.arrow")), folder)
    if (folder / _CUSTOM_SENTENCES).is_dir():  # Home Assistant's configuration
        return read_folder(folder / _CUSTOM_SENTENCES, options)
    data = folder / "data" if rasa.is_project(folder) and (folder / "data").is_dir() else folder
    files = _files_in(data)
    nlu_files = [file for file in files if is_rasa_file(file)]
    has_dialogue = any(file.name in _RASA_DIALOGUE_FILES for file in files)
    if nlu_files and (has_dialogue or rasa.data_folder(data)):
        # Rasa reads nothing else there. Its other YAML files are stories, rules and responses.
        rest = [f for f in files if f not in nlu_files and f.suffix.lower() not in YAML_SUFFIXES]
        skipped = _skipped(rest, Skipped("not Rasa's NLU data"))
        return collect(
            [("", chain(skipped, rasa.read_rasa_files(nlu_files, data)))], nlu_files, folder
        )
    if not nlu_files and any(map(has_sentences, files)):
        return _read_sentences(folder, files, options)
    package = Package.of_folder(folder, files)
    if read := export_reader(package):
        rest = [file for file in files if file.suffix.lower() not in (".json", *YAML_SUFFIXES)]
        rows = chain(read(package, options), _skipped(rest, _ALONE))
        return collect([("", rows)], (folder / name for name in package.loaded), folder)
    # Any stray text file would pass for bare requests, so those are read only when named.
    return _pool(folder, files, nlu_files, replace(options, needs_labels=True))


def _read_sentences(folder: Path, files: list[Path], options: ReadOptions) -> Corpus:
    """Read Home Assistant's sentence files together. Each language has a folder of its own."""
    found = [file for file in files if has_sentences(file) or has_lists(file)]
    tops = {file: file.relative_to(folder).parts[0] for file in found}
    locales = {file: top for file, top in tops.items() if find_language(top) and "." not in top}
    locale = choose_locale(locales.values(), options.language, folder) if locales else None
    chosen = [file for file in found if locales.get(file, locale) == locale]
    rows = chain(
        sentence_rows(chosen, folder, replace(options, language=locale or options.language)),
        ((str(file), ANOTHER_LOCALE) for file in found if file not in chosen),
        _skipped([file for file in files if file not in found], _ALONE),
    )
    return collect([("", rows)], chosen, folder)


def _files_in(folder: Path) -> list[Path]:
    found = []
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(_NOT_DATA)]
        found += [Path(parent, name) for name in names if not name.startswith(_NOT_DATA)]
    return sorted(file for file in found if file.is_file())


def _skipped(files: Iterable[Path], why: Skipped) -> Rows:
    named = (file for file in files if file.suffix.lower() in (*_MAY_HOLD_ROWS, ".txt", ".md"))
    return ((str(file), why) for file in named if not _ABOUT_A_PROJECT.match(file.name))


def _pool(folder: Path, files: list[Path], nlu_files: list[Path], options: ReadOptions) -> Corpus:
    """Read every file that is a corpus, in one locale."""
    chosen = (
        [file for file in files if file.name.lower() == "seq.in"]
        or huggingface.parquet_files(folder)
        or [f for f in files if f.suffix.lower() in _MAY_HOLD_ROWS and f.suffix.lower() != ".zip"]
        or [file for file in files if file.stem.lower() in _SPLIT_NAMES]
    )
    locales = locales_of(chosen, folder, options.language)
    locale = choose_locale(locales.values(), options.language, folder) if locales else None
    outputs = {file for file in chosen if is_unedited(file) and file.name.lower() != "seq.in"}
    read: list[Path] = []
    refusals: list[str] = []

    def parts() -> Iterator[tuple[str, Rows]]:
        yield "", iter([(str(folder), Declared(locale or ""))])
        if not (folder / "manifest.json").is_file():  # a benchmark has other tables of its own
            yield "", _skipped(sorted(set(files) - set(chosen)), _ALONE)
        yield from parts_of([file for file in chosen if file not in outputs])
        if read:  # then what noisyfs wrote here is a copy of those files, or a result
            yield "", _skipped(sorted(outputs), _OUR_OUTPUT)
        else:
            yield from parts_of(sorted(outputs))

    def parts_of(pooled: list[Path]) -> Iterator[tuple[str, Rows]]:
        yield "", ((str(f), ANOTHER_LOCALE) for f in pooled if locales.get(f, locale) != locale)
        pooled = [file for file in pooled if locales.get(file, locale) == locale]
        if together := [file for file in pooled if file in nlu_files]:
            read.extend(together)
            yield "", rasa.read_rasa_files(together, folder)
        for file in (file for file in pooled if file not in nlu_files):
            yield file.relative_to(folder).as_posix(), rows_of(file)

    def rows_of(file: Path) -> Rows:
        try:
            _check_is_corpus(file)
            yield from file_rows(file, options)
            read.append(file)
        except UnrecognisedFileError as error:
            refusals.append(str(error))
            yield str(file), _NOT_A_CORPUS

    corpus = collect(parts(), (found for file in read for found in with_companions(file)), folder)
    if not read:
        for file in files:
            refuse_other_grammar(file)
        zips = [file.name for file in files if file.suffix.lower() == ".zip"]
        hint = f" To read an export, name its zip file: {listing(zips)}" if zips else ""
        reason = f" {refusals[0]}" if refusals else hint
        raise NoisyfsError(f"{folder}: no file in this folder is in a known corpus format.{reason}")
    return corpus


def _check_is_corpus(file: Path) -> None:
    """Refuse YAML with no NLU data, and JSON Lines whose first rows have no text or no intent."""
    if file.suffix.lower() in YAML_SUFFIXES:
        raise UnrecognisedFileError(f"{file}: has no `nlu:` section")
    if is_json_lines(file) and not holds_chats(file):
        names = {name for _, record in islice(json_lines_records(file), 30) for name in record}
        if not all(map(names.intersection, HEADER)):
            raise UnrecognisedFileError(f"{file}: its rows need a text and an intent")
