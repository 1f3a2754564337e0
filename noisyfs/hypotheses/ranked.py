"""Reads n-best lists as recognisers' logs hold them: in one field, or with a row for each rank."""

import json
import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from noisyfs.core.errors import NoisyfsError
from noisyfs.core.records import Record, as_record, text_field
from noisyfs.core.textfiles import mend_surrogates
from noisyfs.corpus.utterance import MAX_CHARACTERS
from noisyfs.speech.interfaces import Alternative

MAX_RANKS = 1_000
LIST_COLUMNS = ("nbest", "n_best", "hypotheses", "alternatives")
_TEXT_FIELDS = ("hypothesis", "text", "transcript")
_SCORE_FIELDS = ("score", "confidence", "logprob", "log_prob")
RANKING_COLUMNS = ("hypothesis", "rank", "scores", *LIST_COLUMNS, *_SCORE_FIELDS)


def listed_hypotheses(record: Record) -> list[Alternative]:
    """One row's hypotheses, best first; none if it has neither a `hypothesis` nor a list."""
    best, name = record.get("hypothesis"), next((c for c in LIST_COLUMNS if record.get(c)), None)
    if isinstance(best, list):
        best, name = None, "hypothesis"
    items = _as_list(record[name], name) if name else []
    scores = _as_list(record.get("scores") or [None] * len(items), "scores")
    if len(scores) != len(items):
        raise NoisyfsError(f"there are {len(items)} hypotheses and {len(scores)} scores")
    ranked = [_alternative(item, score) for item, score in zip(items, scores, strict=True)]
    if best is not None and (best != "" or not ranked):
        first = _alternative({**record, "text": None, "transcript": None})
        first = next((each for each in ranked if each.text.strip() == first.text.strip()), first)
        ranked = [first, *(each for each in ranked if each is not first)]
    is_empty_list = name or any(record.get(column) in ([], "") for column in LIST_COLUMNS)
    return ranked or ([Alternative("")] if is_empty_list else [])


def has_list(record: Record) -> bool:
    """Whether a row holds a list of hypotheses, however short."""
    return isinstance(record.get("hypothesis"), list) or any(map(record.get, LIST_COLUMNS))


def rank_of(record: Record) -> float | None:
    """A row's place among those of its utterance, from `rank` or else a score; lower is better."""
    if (rank := _number(record, ["rank"])) is not None:
        return rank
    score = _number(record, _SCORE_FIELDS)
    return None if score is None else -score


def _as_list(value: Any, name: str) -> list[Any]:
    if isinstance(value, str):  # a table's cell
        with suppress(ValueError, RecursionError):
            value = json.loads(value)
    if not isinstance(value, list):
        raise NoisyfsError(f'`{name}` must be a list in JSON, such as ["first", "second"]')
    if len(value) > MAX_RANKS:
        raise NoisyfsError(f"`{name}` is over the limit of {MAX_RANKS:,} hypotheses")
    return value


def _alternative(item: Any, score: Any = None) -> Alternative:
    """From a text, a pair of text and score, or an object with both."""
    if isinstance(item, list) and len(item) == 2:
        item, score = item
    is_object = isinstance(item, Mapping)
    record = {"score": score} | (as_record(item, "") if is_object else {"hypothesis": item})
    if all(record.get(name) is None for name in _TEXT_FIELDS):
        raise NoisyfsError("each entry of an n-best list needs a `text`")
    text = mend_surrogates(text_field(record, *_TEXT_FIELDS) or "")
    if len(text) > MAX_CHARACTERS:
        raise NoisyfsError(f"the hypothesis is over the limit of {MAX_CHARACTERS:,} characters")
    return Alternative(text, _number(record, _SCORE_FIELDS))


def _number(record: Record, names: Sequence[str]) -> float | None:
    name = next((name for name in names if record.get(name) not in (None, "")), None)
    if name is None:
        return None
    with suppress(ValueError):
        # Spreadsheets in many countries write a decimal comma.
        if math.isfinite(number := float(str(record[name]).replace(",", "."))):
            return number
    raise NoisyfsError(f"`{name}` must be a number, not {str(record[name])[:60]!r}")
