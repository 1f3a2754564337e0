"""Intents and slots for plain text."""

from collections.abc import Sequence
from typing import Any

from noisyfs.core.spans import spans_of
from noisyfs.corpus.corpus import NO_INTENT
from noisyfs.corpus.utterance import Piece, Utterance
from noisyfs.language.tokens import locate
from noisyfs.models.interface import Model


def parse(model: Model, texts: Sequence[str]) -> list[dict[str, Any]]:
    """Find the intent and the slots of each text.

    Args:
        model: A fitted model.
        texts: Requests as plain text.

    Returns:
        A dict for each text, with `text`, `intent`, `confidence` and `slots`. A slot has its
        name as `slot`, its `value` as written, and its `start` and `end` in `text`.
    """
    rows = [Utterance.from_pieces([Piece(text)], NO_INTENT) for text in texts]
    parsed = []
    for row, prediction in zip(rows, model.predict([row.tokens for row in rows]), strict=True):
        ranges, slots = locate(row.text, row.tokens) or [], []
        for label, first, last in spans_of(prediction.tags):
            start, end = ranges[first][0], ranges[last - 1][1]
            slots.append({"slot": label, "value": row.text[start:end], "start": start, "end": end})
        confidence = getattr(prediction, "confidence", None)
        parsed.append(
            {
                "text": row.text,
                "intent": prediction.intent,
                "confidence": confidence,
                "slots": slots,
            }
        )
    return parsed
