"""Intents and slots for plain text."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from noisyfs.core.errors import NoisyfsError, located
from noisyfs.core.spans import spans_of
from noisyfs.corpus.corpus import NO_INTENT
from noisyfs.corpus.utterance import Piece, Utterance
from noisyfs.language.profile import in_language
from noisyfs.language.tokens import TOKENISER_VERSION, tokenise, value_range
from noisyfs.models.interface import Model
from noisyfs.repair.file import Repair, check_language, load_repair
from noisyfs.repair.rewriting import Rewriting


def parse(
    model: Model,
    texts: Sequence[str],
    repair: Repair | str | Path | None = None,
    alternatives: Sequence[Sequence[str]] | None = None,
) -> list[dict[str, Any]]:
    """Find the intent and the slots of each text.

    Args:
        model: A fitted model.
        texts: Requests as plain text.
        repair: A repair or its file, to mend each text before the model reads it. By default, a
            model that was fitted with a catalogue mends the text by that.
        alternatives: For each text, the recogniser's lower-ranked hypotheses, best first.

    Returns:
        A dict for each text, with `text`, `intent`, `in_scope`, `confidence` and `slots`.
        `in_scope` is false for a request that belongs to no intent; `intent` is then the nearest.
        A slot has its name as `slot`, its `value` as written, its `start` and `end` in `text`, and
        `resolved`: the catalogue's canonical value, or None. With a repair, `repaired` is the
        mended text.
    """
    with in_language(getattr(model, "language", None)):
        return _parse(model, texts, repair, alternatives)


def _parse(
    model: Model,
    texts: Sequence[str],
    repair: Repair | str | Path | None,
    alternatives: Sequence[Sequence[str]] | None,
) -> list[dict[str, Any]]:
    if isinstance(texts, str):
        raise NoisyfsError("parse takes a list of texts")
    if alternatives is not None and len(alternatives) != len(texts):
        raise NoisyfsError("`alternatives` needs a list of hypotheses for each text")
    given = None if repair is None else load_repair(repair)
    if given and hasattr(model, "language"):
        check_language(given)
    repairs = [each for each in (given, getattr(model, "repair", None)) if isinstance(each, Repair)]
    menders = repairs if given or getattr(model, "uses_catalogue", False) else []
    originals, mended = [], []
    for number, (text, others) in enumerate(
        zip(texts, alternatives or [()] * len(texts), strict=True), 1
    ):
        with located(f"text {number}"):
            originals.append(text := checked_text(text))
        mended.append(menders[0].rewrite(text, others) if menders else Rewriting(text, []))
    version = getattr(model, "tokeniser_version", TOKENISER_VERSION)
    queries = [tuple(tokenise(each.text, version)) for each in mended]
    answers = zip(originals, mended, queries, model.predict(queries), strict=True)
    return [
        {
            "text": text,
            **({"repaired": rewriting.text} if given else {}),
            "intent": prediction.intent,
            "in_scope": getattr(prediction, "in_scope", True),
            "confidence": getattr(prediction, "confidence", None),
            "slots": [
                _slot(
                    label,
                    value_range(rewriting.text, tokens, first, last),
                    text,
                    rewriting,
                    repairs,
                )
                for label, first, last in spans_of(prediction.tags)
            ],
        }
        for text, rewriting, tokens, prediction in answers
    ]


def checked_text(text: str) -> str:
    """Tidy a request's spaces as a corpus's are, and refuse one that is too long or not text."""
    return Utterance.from_pieces([Piece(text)], NO_INTENT).text


def _slot(
    label: str, place: tuple[int, int], text: str, rewriting: Rewriting, repairs: Sequence[Repair]
) -> dict[str, Any]:
    """Describe a slot that was found at `place` in the mended text."""
    values = (repair.resolve(rewriting.text, *place, label) for repair in repairs)
    resolved = next((value for value in values if value is not None), None)
    start, end = rewriting.original_range(*place)
    return {
        "slot": label,
        "value": text[start:end],
        "resolved": resolved,
        "start": start,
        "end": end,
    }
