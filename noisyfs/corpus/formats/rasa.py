"""Reads Rasa's YAML training data."""

from collections.abc import Iterator
from pathlib import Path

import yaml

from noisyfs.core.errors import NoisyfsError, first_line, located
from noisyfs.core.textfiles import MAX_DEPTH, place, read_text
from noisyfs.corpus.corpus import Rows, SetAside
from noisyfs.corpus.formats.markup import OverlappingSlotsError, parse_rasa
from noisyfs.corpus.utterance import Piece, Utterance

MAX_ALIASED_CHARACTERS = 10_000_000


def nlu_sections(path: Path) -> list[yaml.Node]:
    """A file's `nlu:` sections, as YAML nodes, which know their lines and keep `no` as text."""
    content = read_text(path)
    try:
        _check_limits(content, path)
        documents = list(yaml.compose_all(content, Loader=yaml.CSafeLoader))
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise NoisyfsError(f"{place(path, line)}: not valid YAML ({error.problem})") from None
    except yaml.YAMLError as error:
        raise NoisyfsError(f"{path}: not valid YAML ({first_line(error)})") from None
    return [node for document in documents for name, node in _fields(document) if name == "nlu"]


def _blocks(path: Path) -> list[yaml.Node]:
    return [block for section in nlu_sections(path) for block in _items(section, path)]


def listed_values(path: Path) -> list[tuple[str, str]]:
    """The wordings in lookup tables and synonym blocks, each with the value that it stands for."""
    blocks = _blocks(path)
    synonyms = _synonyms(blocks, path)
    tables = [f for f in map(dict, map(_fields, blocks)) if f.keys() >= {"lookup", "examples"}]
    entries = [entry.strip() for table in tables for _, entry in _examples(table["examples"], path)]
    return [*((value, value) for value in (*entries, *synonyms.values())), *synonyms.items()]


def read_rasa(path: Path) -> Rows:
    blocks = _blocks(path)
    synonyms = _synonyms(blocks, path)
    for block in blocks:
        fields = _fields(block)
        intents = [node for name, node in fields if name == "intent"]
        is_other = {name for name, _ in fields} & {"synonym", "regex", "lookup"}
        if is_other and not intents:
            continue
        if len(intents) != 1 or not isinstance(intents[0], yaml.ScalarNode):
            raise NoisyfsError(
                f"{_place(block, path)}: expected one `- intent: name`, synonym, regex or lookup"
            )
        examples = [node for name, node in fields if name == "examples"]
        if not examples:
            yield _place(block, path), SetAside("an intent with no `examples`")
        for where, example in (found for node in examples for found in _examples(node, path)):
            with located(where):
                try:
                    pieces = [_with_value(piece, synonyms) for piece in parse_rasa(example)]
                    row: Utterance | SetAside = Utterance.from_pieces(
                        pieces, intents[0].value.strip()
                    )
                except OverlappingSlotsError as error:
                    row = SetAside(str(error))
            yield where, row


def _synonyms(blocks: list[yaml.Node], path: Path) -> dict[str, str]:
    """Canonical values by wording, which Rasa matches in lower case."""
    return {
        wording.strip().lower(): fields["synonym"].value
        for fields in (dict(_fields(block)) for block in blocks)
        if isinstance(fields.get("synonym"), yaml.ScalarNode) and "examples" in fields
        for _, wording in _examples(fields["examples"], path)
    }


def _with_value(piece: Piece, synonyms: dict[str, str]) -> Piece:
    """Give a slot the canonical value that the synonym blocks hold for its words."""
    text, slot = piece
    if slot and slot.value is None and (value := synonyms.get(text.lower(), text)) != text:
        return Piece(text, slot._replace(value=value))
    return piece


def _check_limits(content: str, path: Path) -> None:
    """Refuse YAML that is nested too deeply, or whose aliases expand too far, before loading it."""
    opened: list[tuple[str | None, int]] = []
    sizes: dict[str | None, int] = {}
    size = aliased = 0
    for event in yaml.parse(content, Loader=yaml.CSafeLoader):
        if isinstance(event, yaml.AliasEvent):
            aliased += sizes.get(event.anchor, 0)
            size += sizes.get(event.anchor, 0)
        elif isinstance(event, yaml.ScalarEvent):
            sizes[event.anchor] = len(event.value) + 1
            size += sizes[event.anchor]
        elif isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, size))
            size += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = opened.pop()
            sizes[anchor] = size - start
        if len(opened) > MAX_DEPTH:
            raise NoisyfsError(f"{_place(event, path)}: nested deeper than {MAX_DEPTH} levels")
        if aliased > MAX_ALIASED_CHARACTERS:
            raise NoisyfsError(
                f"{_place(event, path)}: aliases expand past the limit of "
                f"{MAX_ALIASED_CHARACTERS:,} characters"
            )


def _place(node: yaml.Node | yaml.Event, path: Path, offset: int = 0) -> str:
    return place(path, (node.start_mark.line if node.start_mark else 0) + 1 + offset)


def _fields(node: yaml.Node) -> list[tuple[str, yaml.Node]]:
    pairs = node.value if isinstance(node, yaml.MappingNode) else []
    return [(key.value.lower(), item) for key, item in pairs if isinstance(key.value, str)]


def _items(node: yaml.Node, path: Path) -> list[yaml.Node]:
    if node.value and not isinstance(node, yaml.SequenceNode):
        raise NoisyfsError(f"{_place(node, path)}: expected a list")
    return list(node.value)


def _examples(node: yaml.Node, path: Path) -> Iterator[tuple[str, str]]:
    """Yield the place and text of each example, from a `|` block or a list."""
    if not isinstance(node, yaml.ScalarNode):
        for item in _items(node, path):
            text = dict(_fields(item)).get("text", item)
            if not isinstance(text, yaml.ScalarNode):
                raise NoisyfsError(f"{_place(item, path)}: expected an example or `text:`")
            yield _place(item, path), text.value
        return
    if node.style == ">":
        raise NoisyfsError(f"{_place(node, path)}: `>` joins the examples into one line; use `|`")
    for offset, line in enumerate(node.value.split("\n"), node.style == "|"):
        line, where = line.strip(), _place(node, path, offset)
        if line.startswith("-"):
            yield where, line[1:]
        elif line and not line.startswith("#"):
            raise NoisyfsError(f"{where}: an example must start with `- `")
