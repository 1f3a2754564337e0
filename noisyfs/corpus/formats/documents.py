"""Recognises and reads whole JSON documents: Alexa, CLU, Rasa, SNIPS, chats, or rows."""

import re
from pathlib import Path
from typing import Any

from noisyfs.core.errors import listing, located
from noisyfs.core.records import column_name, list_records
from noisyfs.core.textfiles import UnrecognisedFileError, kind_of, read_json
from noisyfs.corpus.corpus import DEFAULT_OPTIONS, PROVISIONAL, Declared, ReadOptions, Rows
from noisyfs.corpus.formats.alexa import alexa_rows, is_alexa
from noisyfs.corpus.formats.chats import chat_rows, is_chat
from noisyfs.corpus.formats.clu import clu_rows, is_clu
from noisyfs.corpus.formats.columns import HEADER, rows_from_records
from noisyfs.corpus.formats.fields import Fields
from noisyfs.corpus.formats.grammars import sentence_rows
from noisyfs.corpus.formats.rasa import read_rasa
from noisyfs.corpus.formats.slot_types import SlotType, catalogue_of, with_listed_values
from noisyfs.corpus.utterance import Piece, Slot, Utterance

LOCALE_NAME = re.compile(r"[a-z]{2}[-_][A-Z]{2}")
# Keys that give away one file of a larger export.
_PART_OF_AN_EXPORT = {"trainingPhrases", "startFlow", "sampleUtterances", "metaData", "manifest"}


def read_document(path: Path, options: ReadOptions = DEFAULT_OPTIONS) -> Rows:
    """Read a JSON file in whichever of the formats it is."""
    document = read_json(path)
    rows = document if isinstance(document, list) else [document]  # or JSON Lines with one line
    if is_alexa(document):
        locale = path.stem if LOCALE_NAME.fullmatch(path.stem) else options.language or "en"
        yield from alexa_rows(Fields(document, path), path, locale, options)
    elif is_clu(document):
        yield from clu_rows(Fields(document, path), path, options)
    elif isinstance(document, dict) and "rasa_nlu_data" in document:
        yield from read_rasa(path)
    elif _is_sentences(document):
        yield from sentence_rows([path], path, options)
    elif _is_snips(document):
        yield from _snips_rows(Fields(document, path), path)
    elif not rows or any(map(is_row, rows)):
        yield from rows_from_records(list_records(rows, path), options)
    elif any(map(is_chat, rows)):
        yield from chat_rows(list_records(rows, path), options)
    else:
        raise UnrecognisedFileError(f"{path}: {_describe(document)}")


def is_row(value: Any) -> bool:
    """Whether a JSON value has a column for the text and one for the intent."""
    names = set(map(column_name, value)) if isinstance(value, dict) else set()
    return all(names.intersection(group) for group in HEADER)


def _describe(document: Any) -> str:
    first = document[0] if isinstance(document, list) else document
    if not isinstance(first, dict):
        found = kind_of(document)
    elif first.keys() & _PART_OF_AN_EXPORT:
        return "this is one file of an export. Name the export's zip file or folder."
    else:
        found = f"the fields {listing(first, 6)}" if first else "no fields"
    return (
        f"not a corpus in a known format. It holds {found}. JSON must be rows with a text and an "
        "intent, or chats, or come from Rasa, Alexa, Azure CLU, SNIPS or Home Assistant."
    )


def _is_sentences(document: Any) -> bool:
    """Whether this is Home Assistant's sentences, as its package ships them."""
    intents = document.get("intents") if isinstance(document, dict) else None
    listed = intents.values() if isinstance(intents, dict) else ()
    return any(isinstance(intent, dict) and "data" in intent for intent in listed)


def _is_snips(document: Any) -> bool:
    """Whether this is a Snips NLU dataset, or a file of the 2017 benchmark."""
    if not isinstance(document, dict):
        return False
    if isinstance(intents := document.get("intents"), dict):
        return any(isinstance(i, dict) and "utterances" in i for i in intents.values())
    firsts = (rows[0] for rows in document.values() if rows and isinstance(rows, list))
    return any(isinstance(row, dict) and "data" in row for row in firsts)


def _snips_rows(document: Fields, path: Path) -> Rows:
    kinds: dict[str, SlotType] = {}
    if "intents" in document.raw:
        yield str(path), Declared(document.text("language", ""))
        intents, entities = document.object("intents"), document.object("entities")
        examples = {name: intents.object(name).objects("utterances") for name in intents.raw}
        kinds = {name: _snips_type(name, entities.object(name)) for name in entities.raw}
    else:
        examples = {name: document.objects(name) for name in document.raw}
    every_slot: list[tuple[str, SlotType]] = []
    for intent, listed in examples.items():
        for number, example in enumerate(listed, 1):
            where, pieces, types = f"{path}, {intent} example {number}", [], {}
            for chunk in example.require("data").objects("data"):
                entity = chunk.text("entity", "")
                label = chunk.text("slot_name", "") or entity
                pieces.append(Piece(chunk.text("text"), Slot(label) if label else None))
                if entity in kinds:
                    types[label] = kinds[entity]
            every_slot += types.items()
            with located(where):
                utterance = Utterance.from_pieces(
                    with_listed_values(pieces, types), intent, language=PROVISIONAL
                )
            yield where, utterance
    yield str(path), catalogue_of(every_slot)


def _snips_type(name: str, entity: Fields) -> SlotType:
    has_synonyms = entity.raw.get("use_synonyms", True)
    values = [
        (
            entry.text("value"),
            [entry.text("value"), *(entry.texts("synonyms") * bool(has_synonyms))],
        )
        for entry in entity.objects("data")
    ]
    return SlotType(name, values, entity.raw.get("automatically_extensible") is False)
