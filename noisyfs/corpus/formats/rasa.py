"""Reads a Rasa project as Rasa does: its files share one table of synonyms, and one domain."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from noisyfs.core.errors import NoisyfsError, located
from noisyfs.core.groups import grouped
from noisyfs.core.textfiles import read_text
from noisyfs.corpus.catalogue import Catalogue, Value, entity_of, stated_synonyms
from noisyfs.corpus.corpus import PROVISIONAL, Declared, Rows
from noisyfs.corpus.formats.rasa_files import (
    YAML_SUFFIXES,
    Example,
    RasaFile,
    is_rasa_file,
    parse_rasa_file,
)
from noisyfs.corpus.formats.yaml_nodes import fields, items, pairs, scalar, sections
from noisyfs.corpus.utterance import Piece, Utterance

logger = logging.getLogger(__name__)

_PROJECT_FILES = ("config.yml", "config.yaml", "domain.yml", "domain.yaml", "domain")
_MAX_NESTING = 3  # folders between a file and its project's `data`

_SlotsByWords = dict[str, dict[str, None]]  # by words in lower case: the slots, in order


def is_project(folder: Path) -> bool:
    """Whether a folder has a Rasa project's configuration or domain."""
    return any((folder / name).exists() for name in _PROJECT_FILES)


def data_folder(path: Path) -> Path | None:
    """The folder of a project's training data that holds this file or folder, if there is one."""
    folder = path.resolve() if path.is_dir() else path.absolute().parent.resolve()
    for above in (folder, *folder.parents)[: _MAX_NESTING + 1]:
        if above.name == "data" and (above == folder or is_project(above.parent)):
            return above
    return folder if is_project(folder) and not (folder / "data").is_dir() else None


def _declared(within: Path) -> Declared:
    """The `language` in the configuration of the project that holds this file or folder."""
    data = data_folder(within)
    configs = [folder / "config.yml" for folder in ((data, data.parent) if data else ())]
    text = "".join(read_text(config) for config in configs if config.is_file())
    match = re.search(r"""(?m)^language:\s*["']?([\w-]+)""", text)
    return Declared(match[1] if match else "")


def read_rasa(path: Path) -> Rows:
    """Read one file's examples, with the values that its whole project knows."""
    return read_rasa_files([path], path)


def read_rasa_files(files: Sequence[Path], within: Path) -> Rows:
    """Read the examples of these files, which are `within` or lie under it."""
    yield str(within), _declared(within)
    data = data_folder(within)
    own = [parse_rasa_file(file) for file in files]
    others = list(_other_files(data, files)) if data else []
    # As in Rasa, a value written on an example beats a synonym block, and the last one wins.
    blocks = {text.lower(): value for file in (*others, *own) for text, value in file.synonyms}
    listed = Catalogue({**blocks, **_inline_synonyms(others)})
    table = {**blocks, **_inline_synonyms((*others, *own))}
    _add_lists(listed, table, own, others, _domain_files(data) if data else [])
    yield str(within), listed
    for where, example in (found for file in own for found in file.examples):
        if not isinstance(example, Example):
            yield where, example
            continue
        pieces = [_with_value(piece, table) for piece in example.pieces]
        with located(where):
            row = Utterance.from_pieces(
                pieces, example.intent, example.id, example.source, language=PROVISIONAL
            )
        yield where, row


def _other_files(data: Path, own: Sequence[Path]) -> Iterator[RasaFile]:
    """The rest of the project. A fault there is named, but does not stop these files being read."""
    seen = {file.resolve() for file in own}
    for file in sorted(data.rglob("*") if data.name == "data" else data.glob("*")):
        if (
            file.is_file()
            and not file.name.startswith(".")
            and is_rasa_file(file)
            and file.resolve() not in seen
        ):
            try:
                yield parse_rasa_file(file)
            except NoisyfsError as error:
                logger.warning(f"Skipped the values in another file of the project. {error}")


def _inline_synonyms(files: Iterable[RasaFile]) -> dict[str, Value]:
    return stated_synonyms(piece for file in files for piece in file.marked())


def _with_value(piece: Piece, table: dict[str, Value]) -> Piece:
    """Give a slot the value that Rasa would return for its words."""
    text, slot = piece
    if slot and slot.value is None and (value := table.get(text.lower(), text)) != text:
        return Piece(text, slot._replace(value=value))
    return piece


def _add_lists(
    listed: Catalogue,
    table: dict[str, Value],
    own: Sequence[RasaFile],
    others: Sequence[RasaFile],
    domain_files: Sequence[Path],
) -> None:
    """Give each slot its synonyms, the other files' values, its categorical values and lookups."""
    files = (*own, *others)
    slots_of = _marked_slots(files)
    entities = {entity for found in slots_of.values() for entity in found}
    lists = _categorical_values(domain_files, listed)
    for name, entries in (lookup for file in files for lookup in file.lookups):
        lists += [(slot, entries) for slot in _slots_of_lookup(name, entries, entities, slots_of)]
    for entity, entries in lists:
        for entry in entries:
            slots_of[entry.lower()][entity] = None
    _add_synonym_blocks(listed, table, files, slots_of)
    for piece in (_with_value(piece, table) for file in others for piece in file.marked()):
        if piece.slot:
            listed.add(piece.slot.label, listed.value_of(piece), [piece.text])
    for entity, entries in lists:
        for entry in entries:
            known = table.get(entry.lower(), listed.resolve(entity, entry))
            listed.add(entity, entry if known is None else known, [entry])


def _marked_slots(files: Iterable[RasaFile]) -> _SlotsByWords:
    slots_of: _SlotsByWords = defaultdict(dict)
    for text, slot in (piece for file in files for piece in file.marked()):
        if slot:
            for words in (text, text if slot.value is None else str(slot.value)):
                slots_of[words.lower()][entity_of(slot.label)] = None
    return slots_of


def _add_synonym_blocks(
    listed: Catalogue, table: dict[str, Value], files: Iterable[RasaFile], slots_of: _SlotsByWords
) -> None:
    """Add each block, which names no slot, to the slots that have its value or a wording."""
    blocks = grouped((pair for file in files for pair in file.synonyms), lambda pair: pair[1])
    for value, synonyms in blocks.items():
        # A value such as `credit_card` is an identifier, which nobody says.
        words = [value] * ("_" not in value) + [text for text, _ in synonyms]
        words = [text for text in words if str(table.get(text.lower(), text)) == value]
        users = {slot: None for text in (value, *words) for slot in slots_of.get(text.lower(), ())}
        for entity in users if words else ():
            listed.add(entity, value, words)


def _slots_of_lookup(
    name: str, entries: list[str], entities: set[str], slots_of: _SlotsByWords
) -> list[str]:
    """The entity that a lookup is named after, or else the one that has most of its entries."""
    plain = name.lower()
    spellings = (plain, plain.removesuffix("s"), plain.removesuffix("es"), f"{plain[:-3]}y")
    named = sorted(entity for entity in entities if entity.lower() in spellings)
    shared = Counter(slot for entry in entries for slot in slots_of.get(entry.lower(), ()))
    if name in entities or not (named or shared):
        return [name]
    return named[:1] or [slot for slot, count in shared.items() if count == max(shared.values())]


def _domain_files(data: Path) -> list[Path]:
    project = data.parent if data.name == "data" else data
    found = [*project.glob("domain.*"), *project.glob("domain/**/*"), *data.glob("domain.*")]
    return sorted({file for file in found if file.suffix in YAML_SUFFIXES and file.is_file()})


def _categorical_values(domain: Sequence[Path], listed: Catalogue) -> list[tuple[str, list[str]]]:
    """The entities that fill categorical slots, each with the values.

    Such an entity is marked as closed, unless it also fills a slot of another type.
    """
    lists, unrestricted = [], set()
    slots = (
        (f, *pair) for f in domain for section in sections(f, "slots") for pair in pairs(section)
    )
    for path, name, node in slots:
        slot = fields(node)
        mappings = map(fields, items(slot.get("mappings"), path))
        entities = [
            scalar(m.get("entity")) for m in mappings if scalar(m.get("type")) == "from_entity"
        ]
        if "mappings" not in slot:  # before Rasa 3, an entity filled the slot of its own name
            entities = [name]
        values = [v for v in map(scalar, items(slot.get("values"), path)) if v not in ("", "null")]
        if scalar(slot.get("type")) == "categorical" and values:
            lists += [(entity, values) for entity in entities if entity]
        else:
            unrestricted.update(entities)
    for entity, _ in lists:
        listed.describe(entity, entity not in unrestricted)
    return lists
