"""Parses one file of Rasa's training data, in YAML or JSON, into its examples and lists."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import yaml

from noisyfs.core.errors import NoisyfsError, located
from noisyfs.core.textfiles import read_json
from noisyfs.corpus.corpus import SetAside, Skipped
from noisyfs.corpus.formats.entities import pieces_from_entities
from noisyfs.corpus.formats.fields import Fields
from noisyfs.corpus.formats.markup import OverlappingSlotsError, parse_rasa
from noisyfs.corpus.formats.unread import is_label_name
from noisyfs.corpus.formats.yaml_nodes import fields, items, node_place, pairs, scalar, sections
from noisyfs.corpus.origins import SOURCE_FIELDS
from noisyfs.corpus.utterance import Piece

YAML_SUFFIXES = (".yml", ".yaml")
_NLU_KEY = re.compile(rb"""(?im)(?:^|[\r{,]|\xbf)[ "']*nlu["' ]*:""")


class Example(NamedTuple):
    pieces: list[Piece]
    intent: str
    source: str
    id: str = ""


@dataclass
class RasaFile:
    """What one file holds. Its synonyms apply to the whole project, so none is applied yet."""

    examples: list[tuple[str, Example | SetAside | Skipped]] = field(default_factory=list)
    synonyms: list[tuple[str, str]] = field(default_factory=list)  # a wording and its value
    lookups: list[tuple[str, list[str]]] = field(default_factory=list)  # a name and its entries

    def marked(self) -> Iterator[Piece]:
        """Every slot of every example."""
        for _, example in self.examples:
            if isinstance(example, Example):
                yield from (piece for piece in example.pieces if piece.slot)


def is_rasa_file(path: Path) -> bool:
    """Whether a file holds Rasa's NLU data, judged as Rasa does: by its suffix and its key."""
    if path.suffix.lower() not in (*YAML_SUFFIXES, ".json"):
        return False
    with path.open("rb") as file:
        if path.suffix.lower() == ".json":
            return b'"rasa_nlu_data"' in file.read(2**16)
        return any(map(_NLU_KEY.search, iter(lambda: file.readline(2**20), b"")))


def parse_rasa_file(path: Path) -> RasaFile:
    return _parse_yaml(path) if path.suffix.lower() in YAML_SUFFIXES else _parse_json(path)


def _parse_yaml(path: Path) -> RasaFile:
    parsed = RasaFile()
    for block in (block for section in sections(path, "nlu") for block in items(section, path)):
        keys, named = [key.lower() for key, _ in pairs(block)], fields(block)
        lists = [node for key, node in pairs(block) if key.lower() == "examples"]
        lines = [line for node in lists for line in _lines(node, path)]
        if keys.count("intent") == 1 and isinstance(named["intent"], yaml.ScalarNode):
            if not lists:
                reason = SetAside("an intent with no `examples`")
                parsed.examples.append((node_place(block, path), reason))
            intent, source = scalar(named["intent"]), _source(block)
            parsed.examples += [
                (where, _example(where, text, intent, own or source)) for where, text, own in lines
            ]
        elif "intent" in keys or not named.keys() & {"synonym", "regex", "lookup"}:
            where = node_place(block, path)
            raise NoisyfsError(f"{where}: expected one `- intent: name`, synonym, regex or lookup")
        elif value := scalar(named.get("synonym")):
            parsed.synonyms += [(text, value) for _, text, _ in lines if text]
        elif name := scalar(named.get("lookup")):
            parsed.lookups.append((name, [text for _, text, _ in lines if text]))
    return parsed


def _example(where: str, text: str, intent: str, source: str) -> Example | SetAside:
    with located(where):
        try:
            return Example(parse_rasa(text), intent, source)
        except OverlappingSlotsError as error:
            return SetAside(str(error))


def _source(node: yaml.Node) -> str:
    """The text that a block or an example was made from, as its `metadata` records it."""
    metadata = fields(fields(node).get("metadata"))
    return next((scalar(metadata[name]) for name in SOURCE_FIELDS if name in metadata), "")


def _lines(node: yaml.Node, path: Path) -> Iterator[tuple[str, str, str]]:
    """Yield the place, text and source of each example, from a `|` block or a list."""
    if not isinstance(node, yaml.ScalarNode):
        for item in items(node, path):
            text = fields(item).get("text", item)
            if not isinstance(text, yaml.ScalarNode):
                raise NoisyfsError(f"{node_place(item, path)}: expected an example or `text:`")
            for key in filter(is_label_name, fields(item)):
                raise NoisyfsError(
                    f"{node_place(item, path)}: Rasa does not read `{key}` here. "
                    "Mark slots in the text, as [Oslo](city)."
                )
            yield node_place(item, path), scalar(text), _source(item)
        return
    if node.style == ">":
        raise NoisyfsError(
            f"{node_place(node, path)}: `>` joins the examples into one line; use `|`"
        )
    for offset, line in enumerate(node.value.split("\n"), 1):
        line, where = line.strip(), node_place(node, path, offset if node.style == "|" else 0)
        if line.startswith("-"):
            yield where, line[1:].strip(), ""
        elif line and not line.startswith("#"):
            raise NoisyfsError(f"{where}: an example must start with `- `")


def _parse_json(path: Path) -> RasaFile:
    data, parsed = Fields(read_json(path), path).object("rasa_nlu_data"), RasaFile()
    kinds = ("common_examples", "intent_examples", "entity_examples")
    for number, example in enumerate((row for kind in kinds for row in data.objects(kind)), 1):
        where = f"{path}, row {number}"
        parsed.examples.append((where, _json_example(where, example)))
    for synonym in data.objects("entity_synonyms"):
        parsed.synonyms += [(text, synonym.text("value")) for text in synonym.texts("synonyms")]
    for table in data.objects("lookup_tables"):
        if isinstance(elements := table.raw.get("elements"), str):
            parsed.examples.append((elements, Skipped("a lookup table in a file of its own")))
        else:
            parsed.lookups.append((table.text("name"), table.texts("elements")))
    return parsed


def _json_example(where: str, example: Fields) -> Example | SetAside:
    text, intent = example.text("text"), example.text("intent", "").strip()
    entities = [entity.raw for entity in example.objects("entities")]
    marks = (
        fields.text(name, "")
        for fields in (example, example.object("metadata"))
        for name in SOURCE_FIELDS
    )
    source, id = next(filter(None, marks), ""), example.text("id", "")
    if not intent:
        return SetAside("no intent")
    with located(where):
        try:
            pieces = pieces_from_entities(text, entities) if entities else parse_rasa(text)
        except OverlappingSlotsError as error:
            return SetAside(str(error))
    # This format gives every entity a value, which is most often its own words.
    plain = [Piece(t, s._replace(value=None) if s and s.value == t else s) for t, s in pieces]
    return Example(plain, intent, source, id)
