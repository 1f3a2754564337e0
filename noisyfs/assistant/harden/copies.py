"""Writes the copy of an assistant's file, with new synonyms in its own format's place for them."""

import json
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import yaml

from noisyfs.assistant.synonyms import Synonym, rasa_blocks, synonym_rows
from noisyfs.core.textfiles import read_json
from noisyfs.core.workbooks import is_workbook
from noisyfs.corpus.catalogue import Catalogue
from noisyfs.corpus.corpus import Corpus
from noisyfs.corpus.export import TEXT_FORMATS
from noisyfs.corpus.files import reader_for
from noisyfs.corpus.formats.alexa import is_alexa, language_model
from noisyfs.corpus.formats.columns import read_columns
from noisyfs.corpus.formats.documents import read_document
from noisyfs.corpus.formats.rasa import read_rasa
from noisyfs.corpus.formats.rasa_writer import block_yaml
from noisyfs.corpus.formats.yaml_nodes import sections

_BOM = "\ufeff"
_AFTER_LINE_END = re.compile("(?<=[\n\x85\u2028\u2029])|(?<=\r)(?!\n)")  # as YAML counts lines


class Copy:
    """The whole corpus as JSON Lines, for a format that is not written. Subclasses keep others."""

    format = "jsonl"
    suffix = ".jsonl"
    has_synonyms = False  # whether the format has a place for them
    applies_synonyms_by_type = False

    def __init__(self, path: Path, corpus: Corpus) -> None:
        self.path, self.corpus = path, corpus

    def can_hold(self, synonym: Synonym) -> bool:
        """Whether a format that has synonyms has a place for this one."""
        return True

    def content(self, synonyms: Sequence[Synonym]) -> bytes:
        added = Catalogue()
        for slot, wording, value in synonyms:
            added.add(slot, value, [wording])
        corpus = replace(self.corpus, listed=self.corpus.listed | added)
        return "".join(TEXT_FORMATS[self.format](corpus)).encode()


class WholeRasaCopy(Copy):
    """Any corpus, such as a Rasa project's folder, as one Rasa file with its lists."""

    format, suffix, has_synonyms = "rasa", ".yml", True


class CatalogueCopy(Copy):
    """A bare list of values, as a table of slot, value and synonym."""

    format, suffix, has_synonyms = "catalogue", ".csv", True
    applies_synonyms_by_type = True


class ExactCopy(Copy):
    """The file's own bytes. A table of examples has no place for a synonym."""

    def __init__(self, path: Path, corpus: Corpus) -> None:
        super().__init__(path, corpus)
        self.suffix = path.suffix

    def content(self, synonyms: Sequence[Synonym]) -> bytes:
        return self.path.read_bytes()

    def _text(self) -> tuple[str, str]:
        """The file's text, with its byte order mark and line ends, and the line end it uses."""
        text = self.path.read_bytes().decode()
        return text, "\r\n" if "\r\n" in text else "\r" if "\r" in text else "\n"


class RasaCopy(ExactCopy):
    """Every byte of a Rasa file, and a block for each value's synonyms at the end of `nlu`."""

    has_synonyms = True

    def content(self, synonyms: Sequence[Synonym]) -> bytes:
        if not (blocks := rasa_blocks(synonym_rows(synonyms))):
            return super().content(synonyms)
        text, line_end = self._text()
        section: Any = [node for node in sections(self.path, "nlu") if node.value][-1]
        mark = _BOM * text.startswith(_BOM)
        lines = _AFTER_LINE_END.split(text.removeprefix(mark))
        if section.flow_style:
            at, line = section.start_mark.line, lines[section.start_mark.line]
            after = line.index("[", section.start_mark.column) + 1
            items = "".join(json.dumps(block, ensure_ascii=False) + ", " for block in blocks)
            lines[at] = line[:after] + items + line[after:]
        else:
            at, indent = section.end_mark.line, _indent(section, lines)
            added = ["# Synonyms added by noisyfs harden.", *block_yaml(blocks).splitlines()]
            opening = [line_end] * (at == len(lines))  # the last line has no end of its own
            lines[at:at] = opening + [indent + line + line_end for line in added]
        return (mark + "".join(lines)).encode()


def _indent(section: yaml.Node, lines: list[str]) -> str:
    """The white space before the dash of a section's first item."""
    above = reversed(lines[: section.value[0].start_mark.line + 1])
    line = next(line for line in above if line.lstrip().startswith("-"))
    return line[: line.index("-")]


class AlexaCopy(ExactCopy):
    """An interaction model as it is, but for new `synonyms` in its slot types."""

    has_synonyms = applies_synonyms_by_type = True

    def __init__(self, path: Path, corpus: Corpus) -> None:
        super().__init__(path, corpus)
        self._document = read_json(path)
        model = language_model(self._document)
        types = {kind["name"]: kind.get("values") or [] for kind in model.get("types") or []}
        self._names: dict[tuple[str, str], dict[str, Any]] = {
            (slot["name"], entry["name"]["value"].strip()): entry["name"]
            for intent in model["intents"]
            for slot in intent.get("slots") or []
            for entry in types.get(slot["type"], [])
        }

    def can_hold(self, synonym: Synonym) -> bool:
        """A value of a built-in type has no entry."""
        return (synonym.slot, synonym.value.strip()) in self._names

    def content(self, synonyms: Sequence[Synonym]) -> bytes:
        if not synonyms:
            return super().content(synonyms)
        text, line_end = self._text()
        for slot, wording, value in synonyms:
            name = self._names[slot, value.strip()]
            name["synonyms"] = list(dict.fromkeys([*(name.get("synonyms") or []), wording]))
        indent = re.search(r"[\r\n]([ \t]+)\S", text)
        written = json.dumps(self._document, indent=indent[1] if indent else 2, ensure_ascii=False)
        return (written + "\n").replace("\n", line_end).encode()


def file_kind(suffix: str) -> str:
    """A file's suffix, with both of YAML's as one."""
    return suffix.lower().replace("yaml", "yml")


def copy_class(path: Path, out: str | Path | None, has_reader: bool) -> type[Copy]:
    """The copy that keeps this file's format, if there is one; else the one that `out` names."""
    read = reader_for(path) if path.is_file() and not has_reader else None
    if read is read_document and is_alexa(read_json(path)):
        return AlexaCopy
    if read is read_rasa:
        return RasaCopy
    if file_kind(Path(out or "").suffix) == ".yml":
        return WholeRasaCopy
    return ExactCopy if read is read_columns and not is_workbook(path) else Copy
