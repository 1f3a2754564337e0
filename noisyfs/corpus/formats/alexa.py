"""Reads Alexa interaction models, filling each sample's slots with the values of their types."""

import re
from pathlib import Path
from typing import Any

from noisyfs.core.errors import NoisyfsError, located
from noisyfs.corpus.corpus import Rows, SetAside
from noisyfs.corpus.formats.templates import TemplateFiller, built_in_values
from noisyfs.corpus.utterance import Piece, Slot, Utterance


def is_alexa(document: Any) -> bool:
    return isinstance(document, dict) and bool(
        document.keys() & {"interactionModel", "languageModel"}
    )


def language_model(document: dict[str, Any]) -> dict[str, Any]:
    """The part of an interaction model that holds its intents and slot types."""
    return document.get("interactionModel", document)["languageModel"]


def alexa_rows(model: dict[str, Any], path: Path) -> Rows:
    """Yield the utterances made by filling the samples of every intent."""
    types = {kind["name"]: type_values(kind) for kind in model.get("types") or []}
    filler = TemplateFiller()
    for intent in model["intents"]:
        name, values = intent["name"], {}
        kinds = {slot["name"]: slot["type"] for slot in intent.get("slots") or []}
        for slot_name, kind in kinds.items():
            # A model may extend a built-in type with values of its own.
            values[slot_name] = types.get(kind, []) + built_in_values(kind)
        places, templates = [], []
        for number, sample in enumerate(intent.get("samples") or [], 1):
            where = f"{path}, {name} sample {number}"
            with located(where):
                template = _template(sample, kinds)
            empty = [kinds[slot.label] for _, slot in template if slot and not values[slot.label]]
            if empty:
                yield where, SetAside(f"no values for the slot type {empty[0]}")
            else:
                places.append(where)
                templates.append(template)
        with located(f"{path}, {name}"):
            filled = [
                (places[index], Utterance.from_pieces(pieces, name))
                for index, pieces in filler.fill(templates, values)
            ]
        yield from filled


def type_values(kind: dict[str, Any]) -> list[tuple[str, str | None]]:
    """A slot type's wordings, each with its canonical value if it is a synonym."""
    values: list[tuple[str, str | None]] = []
    for entry in kind.get("values") or []:
        value = entry["name"]["value"]
        values += [(value, None), *((word, value) for word in entry["name"].get("synonyms") or [])]
    return values


def _template(sample: str, kinds: dict[str, str]) -> list[Piece]:
    """Cut a sample such as `brew {drink}` into plain text and slots to fill."""
    pieces = []
    for index, part in enumerate(re.split(r"\{([^{}]*)\}", sample)):
        if index % 2 == 0:
            if "{" in part or "}" in part:
                raise NoisyfsError(f"a brace has no partner in {sample!r:.120}")
            pieces.append(Piece(part))
            continue
        literal, _, name = (word.strip() for word in part.rpartition("|"))
        if name not in kinds:
            raise NoisyfsError(f"{{{name}}} is not among the intent's slots")
        pieces.append(Piece(literal, Slot(name)))
    return pieces
