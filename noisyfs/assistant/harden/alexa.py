"""Adds what a slot value was heard as to its synonyms, in an Alexa interaction model."""

import json
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from noisyfs.assistant.harden.variants import Variant
from noisyfs.assistant.harden.writer import VariantWriter, as_written
from noisyfs.assistant.synonyms import Synonym
from noisyfs.core.textfiles import read_json
from noisyfs.corpus.corpus import Corpus
from noisyfs.corpus.formats.alexa import language_model
from noisyfs.corpus.utterance import Utterance


class AlexaWriter(VariantWriter):
    """Keeps the model as it is, but for new `synonyms` in its slot types."""

    applies_synonyms_by_type = True
    new_format = None

    def __init__(self, path: Path, corpus: Corpus) -> None:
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

    def _name(self, variant: Variant, synonym: Synonym) -> dict[str, Any] | None:
        """The value's entry in its type. A value of a built-in type has none."""
        return self._names.get((variant.source.intent, synonym.slot, str(synonym.value).strip()))

    def as_added(self, variant: Variant) -> Variant | None:
        """The source with the new wordings, since only those reach the file."""
        synonyms = [synonym for synonym in variant.synonyms if self._name(variant, synonym)]
        wordings = {synonym.wording for synonym in synonyms}
        heard = (piece for piece in variant.heard.pieces if piece.slot)
        pieces = [
            new if piece.slot and (new := next(heard)).text in wordings else piece
            for piece in variant.source.pieces
        ]
        row = Utterance.from_pieces(
            pieces, variant.heard.intent, variant.heard.id, variant.heard.source
        )
        return replace(variant, heard=row, synonyms=synonyms) if synonyms else None

    def content(self, variants: Sequence[Variant], origin: str) -> str:
        text, line_end = as_written(self.path)
        for variant in variants:
            for synonym in variant.synonyms:
                name, wording = self._name(variant, synonym) or {}, synonym.wording
                name["synonyms"] = list(dict.fromkeys([*(name.get("synonyms") or []), wording]))
        indent = re.search(r"[\r\n]([ \t]+)\S", text)
        written = json.dumps(self._document, indent=indent[1] if indent else 2, ensure_ascii=False)
        return (written + "\n").replace("\n", line_end) if variants else text
