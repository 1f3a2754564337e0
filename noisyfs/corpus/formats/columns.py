"""Reads rows with named columns: JSON Lines, CSV, TSV, SLURP, MASSIVE and Hugging Face datasets."""

import re
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

from noisyfs.core.errors import NoisyfsError, listing, located
from noisyfs.core.records import Record, Records, read_records, text_field
from noisyfs.core.spans import is_tag
from noisyfs.corpus.corpus import Rows, SetAside
from noisyfs.corpus.formats.markup import (
    OverlappingSlotsError,
    parse_rasa,
    parse_slurp,
    slot_from_entity,
)
from noisyfs.corpus.utterance import Piece, Utterance, cut_at

TEXT = ("text", "utterance", "sentence", "query", "utt", "example", "phrase", "training_phrase")
SLURP_TEXT = ("annot_utt", "sentence_annotation")
TOKENS = ("tokens", "words")
TAGS = ("tags", "slot_labels", "slot_tags", "ner_tags", "bio", "slots")
SPANS = ("entities", "slots", "spans")
INTENT = ("intent", "intent_name", "label_text", "label", "category", "class")
HEADER = (TEXT + SLURP_TEXT + TOKENS, INTENT)

_LISTED_STRING = re.compile(r"""(['"])((?:\\.|(?!\1).)*+)\1""")


def read_columns(path: Path) -> Rows:
    return rows_from_records(read_records(path, HEADER))


def rows_from_records(records: Records) -> Rows:
    """Turn each record into an utterance, whichever way it marks its slots."""
    for where, record in records:
        with located(where):
            try:
                row: Utterance | SetAside = _utterance(record)
            except OverlappingSlotsError as error:
                row = SetAside(str(error))
        yield where, row


def _utterance(record: Record) -> Utterance:
    intent = (text_field(record, *INTENT) or "").strip()
    id = text_field(record, "id", "slurp_id") or ""
    if not intent:
        raise NoisyfsError(f"no intent. The row's columns are {listing(record)}.")
    if annotated := text_field(record, *SLURP_TEXT):
        return Utterance.from_pieces(parse_slurp(annotated), intent, id)
    if not record.keys() & {*TEXT, *TOKENS}:
        raise NoisyfsError(f"no text or tokens. The row's columns are {listing(record)}.")
    text = text_field(record, *TEXT) or ""
    if entities := _entities(record):
        row = Utterance.from_pieces(_cut_entities(text, entities), intent, id)
        if record.get("tokens") == list(row.tokens) and record.get("tags") not in (
            None,
            list(row.tags),
        ):
            raise NoisyfsError("its `tags` and its `entities` disagree; remove one of them")
        return row
    words, tags = _strings(record, TOKENS), _strings(record, TAGS)
    if not tags:
        has_tag_column = any(isinstance(record.get(name), list) for name in TAGS[:-1])
        if words and has_tag_column:
            raise NoisyfsError(f"{len(words)} tokens but 0 tags")
        return Utterance.from_pieces(parse_rasa(text or " ".join(words)), intent, id)
    if not words:
        # In some corpora a doubled space is an empty word, with a tag of its own.
        words = text.split(" ") if len(text.split(" ")) == len(tags) else text.split()
    return Utterance.from_words(words, _as_bio(tags, words, intent), intent, text, id)


def _entities(record: Record) -> list[Any]:
    """The record's slots, where it gives them as objects with character offsets."""
    for name in SPANS:
        found = record.get(name)
        if found and isinstance(found, list) and isinstance(found[0], dict):
            return found
    return []


def _cut_entities(text: str, entities: list[Any]) -> list[Piece]:
    slots = []
    for entity in entities:
        slot = slot_from_entity(entity)
        offsets = [str(entity.get(name)).removesuffix(".0") for name in ("start", "end")]
        if not all(offset.isdecimal() and len(offset) < 10 for offset in offsets):
            raise NoisyfsError(f"the slot {slot.label} needs character offsets `start` and `end`")
        start, end = map(int, offsets)
        slots.append((start, end, slot))
    return cut_at(text, slots)


def _strings(record: Record, names: Sequence[str]) -> list[str]:
    """Read a field of tokens or tags: a list, words with spaces, or a list as pandas writes it."""
    name = next((name for name in names if record.get(name)), None)
    value = record[name] if name else []
    if isinstance(value, str):
        if re.fullmatch(r"""\[\s*(['"].*)?\]""", value, re.DOTALL):
            return [re.sub(r"\\(.)", r"\1", item) for _, item in _LISTED_STRING.findall(value)]
        return value.split()
    if not isinstance(value, list) or set(map(type, value)) - {str}:
        raise NoisyfsError(f"{name} must be a list of strings, not {value!r:.60}")
    return value


def _as_bio(tags: list[str], words: list[str], intent: str) -> list[str]:
    """Convert tags to BIO. With no B- and I- prefixes, a run of one label is one slot."""
    tags = normalise_tags(tags)
    if any(map(is_tag, set(tags) - {"O"})):
        return tags
    bio = [tag if tag == "O" else f"I-{tag.removeprefix(f'{intent}/')}" for tag in tags]
    if "" in words and len(words) == len(bio):  # an empty word cannot open or close a slot
        for index in range(len(words)):
            inside = 0 < index < len(words) - 1 and bio[index - 1] == bio[index + 1]
            if not words[index] and not inside:
                bio[index] = "O"
    return bio


def normalise_tags(tags: Sequence[str]) -> list[str]:
    return list(map(_normalised, tags))


@lru_cache(maxsize=10_000)
def _normalised(tag: str) -> str:
    """Mend the letter case of O, B- and I-, and read the IOBES and BILOU schemes as BIO."""
    prefixes = {"B-": "B-", "S-": "B-", "U-": "B-", "I-": "I-", "E-": "I-", "L-": "I-"}
    return "O" if tag == "o" else prefixes.get(tag[:2].upper(), tag[:2]) + tag[2:]
