"""Adds what a slot value was heard as to its synonyms, in an Alexa interaction model."""

import json
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from noisyfs.assistant.harden.variants import Variant, Wordings
from noisyfs.assistant.harden.writer import VariantWriter, as_written
from noisyfs.core.textfiles import read_json
from noisyfs.corpus.formats.alexa import language_model, type_values
from noisyfs.corpus.utterance import Piece, Utterance
from noisyfs.hypotheses.hypothesis import HeardValue
from noisyfs.language.tokens import join_tokens, tokenise


class AlexaWriter(VariantWriter):
    def __init__(self, path: Path, corpus: Sequence[Utterance]) -> None:
        super().__init__(path, corpus)
        self._document = read_json(path)
        self._model = model = language_model(self._document)
        types = {kind["name"]: kind.get("values") or [] for kind in model.get("types") or []}
        self._names: dict[tuple[str, str, str], dict[str, Any]] = {
            (intent["name"], slot["name"], entry["name"]["value"].strip()): entry["name"]
            for intent in model["intents"]
            for slot in intent.get("slots") or []
            for entry in types.get(slot["type"], [])
        }

    def wordings(self) -> Wordings:
        listed = (pair for kind in self._model.get("types") or [] for pair in type_values(kind))
        return {tuple(tokenise(w)): value or w for w, value in listed} | super().wordings()

    def _name(self, variant: Variant, value: HeardValue) -> dict[str, Any] | None:
        """The value's entry in its type. A value of a built-in type has none."""
        return self._names.get((variant.source.intent, value.slot, value.canonical.strip()))

    def as_added(self, variant: Variant) -> Variant | None:
        """The source with the new wordings, since only those reach the file."""
        synonyms = [value for value in variant.synonyms if self._name(variant, value)]
        heard = {(value.slot, value.written): value for value in synonyms}
        pieces = [
            Piece(join_tokens(value.heard), slot._replace(value=value.canonical))
            if slot and (value := heard.get((slot.label, text)))
            else Piece(text, slot)
            for text, slot in variant.source.pieces
        ]
        row = Utterance.from_pieces(pieces, variant.source.intent, variant.source.id)
        return replace(variant, heard=row, synonyms=synonyms) if synonyms else None

    def content(self, variants: Sequence[Variant], origin: str) -> str:
        text, line_end = as_written(self.path)
        for variant in variants:
            for value in variant.synonyms:
                name, wording = self._name(variant, value) or {}, join_tokens(value.heard)
                name["synonyms"] = list(dict.fromkeys([*(name.get("synonyms") or []), wording]))
        indent = re.search(r"[\r\n]([ \t]+)\S", text)
        written = json.dumps(self._document, indent=indent[1] if indent else 2, ensure_ascii=False)
        return (written + "\n").replace("\n", line_end) if variants else text
