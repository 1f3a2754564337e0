"""Recognises and reads whole JSON documents: SNIPS, Rasa's JSON, Alexa, or a list of rows."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from noisyfs.core.errors import NoisyfsError, located
from noisyfs.core.records import list_records
from noisyfs.core.textfiles import mend_surrogates, read_json
from noisyfs.corpus.corpus import Rows
from noisyfs.corpus.formats.alexa import alexa_rows, is_alexa, language_model
from noisyfs.corpus.formats.columns import rows_from_records
from noisyfs.corpus.utterance import Piece, Slot, Utterance


@contextmanager
def expecting(where: object, kind: str) -> Iterator[None]:
    """Turn a document's wrong shape into an error for the user."""
    try:
        yield
    except KeyError as error:
        raise NoisyfsError(f"{where}: not {kind}: the field {error} is missing") from None
    except (TypeError, AttributeError) as error:
        raise NoisyfsError(f"{where}: not {kind}: a field has the wrong type ({error})") from None


def read_document(path: Path) -> Rows:
    document = read_json(path)
    if isinstance(document, list):
        yield from rows_from_records(list_records(document, path))
    elif not isinstance(document, dict):
        raise NoisyfsError(f"{path}: expected a JSON object or list")
    elif is_alexa(document):
        with expecting(path, "an Alexa interaction model"):
            yield from alexa_rows(language_model(document), path)
    elif "rasa_nlu_data" in document:
        with expecting(path, "Rasa training data"):
            examples = document["rasa_nlu_data"]["common_examples"]
            yield from rows_from_records(list_records(examples, path))
    elif "intent" in document:  # JSON Lines with one line
        yield from rows_from_records(list_records([document], path))
    else:
        with expecting(path, "SNIPS, Alexa or Rasa JSON"):
            yield from _snips_rows(document, path)


def _snips_rows(document: dict[str, Any], path: Path) -> Rows:
    if "intents" in document:  # a Snips NLU dataset, rather than the 2017 benchmark
        document = {name: intent["utterances"] for name, intent in document["intents"].items()}
    for intent, examples in document.items():
        for number, example in enumerate(examples, 1):
            where, pieces = f"{path}, {intent} example {number}", []
            for chunk in example["data"]:
                # The original corpus writes one emoji as a pair of surrogates.
                text = mend_surrogates(chunk["text"])
                label = chunk.get("slot_name") or chunk.get("entity")
                pieces.append(Piece(text, Slot(label) if label else None))
            with located(where):
                utterance = Utterance.from_pieces(pieces, intent)
            yield where, utterance
