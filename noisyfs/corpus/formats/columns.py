"""Reads rows with named columns: JSON Lines, CSV, TSV, SLURP, MASSIVE and Hugging Face datasets."""

import ast
import json
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path
from typing import Any

from noisyfs.core.errors import NoisyfsError, listing, located
from noisyfs.core.records import Record, Records, read_records, text_field
from noisyfs.core.spans import is_tag
from noisyfs.core.textfiles import quoted
from noisyfs.corpus.corpus import PROVISIONAL, Declared, ReadOptions, Rows, SetAside
from noisyfs.corpus.formats.entities import pieces_from_entities
from noisyfs.corpus.formats.markup import OverlappingSlotsError, parse_rasa, parse_slurp
from noisyfs.corpus.formats.unread import UnreadColumns, is_filled
from noisyfs.corpus.locales import choose_locale, language_of
from noisyfs.corpus.origins import SOURCE_FIELDS
from noisyfs.corpus.utterance import Piece, Utterance
from noisyfs.language import find_language

TEXT = ("text", "utterance", "sentence", "query", "utt", "example", "phrase", "training_phrase")
SLURP_TEXT = ("annot_utt", "sentence_annotation")
TOKENS = ("tokens", "words")
TAGS = (
    "tags",
    "slot_labels",
    "slot_tags",
    "ner_tags",
    "bio",
    "bio_tags",
    "iob",
    "iob_tags",
    "slots",
)
SPANS = ("entities", "slots", "spans", "annotations")
INTENT = ("intent", "intent_name", "label_text", "label", "category", "class")
ID = ("id", "slurp_id")
HEADER = (TEXT + SLURP_TEXT + TOKENS, INTENT)
KNOWN = frozenset((*HEADER[0], *INTENT, *TAGS, *SPANS, *ID, *SOURCE_FIELDS))

_LABELS_EVERY_WORD = (*SLURP_TEXT, *(name for name in TAGS if name not in SPANS))
_INLINE_SLOT = re.compile(r"\w\]\(\w+\)|\]\{\s*\"entity\"")
_LISTED_STRING = re.compile(r"""(['"])((?:\\.|(?!\1).)*+)\1""")
_STRUCTURE = re.compile(r"\s*(?:\{|\[\s*[\[({]|\(\s*\d)")


def read_columns(path: Path, options: ReadOptions) -> Rows:
    return rows_from_records(read_records(path, HEADER), options)


def rows_from_records(records: Records, options: ReadOptions) -> Rows:
    """Turn each record into an utterance, whichever way it marks its slots."""
    intents, unread = _IntentColumn(), UnreadColumns(KNOWN.difference(INTENT), SPANS)
    for where, record in _in_one_language(records, options.language):
        if not isinstance(record, dict):
            yield where, record
            continue
        intent = intents.read(where, record)
        row: Utterance | SetAside
        with located(where):
            try:
                row = _utterance(record, intent)
            except OverlappingSlotsError as error:
                row = SetAside(str(error))
        if isinstance(row, Utterance) and not any(map(record.get, _LABELS_EVERY_WORD)):
            unread.watch(where, record, row)
        yield where, row
    unread.finish()


def _in_one_language(
    records: Records, wanted: str | None
) -> Iterator[tuple[str, Record | Declared | SetAside]]:
    """Where a column names each row's locale, keep the rows of one language."""

    def locale_of(record: Record) -> str:
        named = record.get("locale") or record.get("language")
        return named if isinstance(named, str) and find_language(named) else ""

    first = list(islice(records, 1))
    if not first or not locale_of(first[0][1]):
        yield from chain(first, records)
        return
    placed = [(where, record, locale_of(record)) for where, record in chain(first, records)]
    languages = {locale: language_of(locale) for locale in {each for _, _, each in placed if each}}
    where, _, chosen = placed[0]
    if len(set(languages.values())) > 1:
        chosen = choose_locale(languages, wanted, where.rpartition(", ")[0])
    yield where, Declared(chosen)
    for where, record, locale in placed:
        is_other = locale and languages[locale] != languages[chosen]
        yield where, SetAside(f"in {locale}; --language chooses") if is_other else record


class _IntentColumn:
    """Reads intents from one column, so that a `category` never stands in for a missing one."""

    def __init__(self) -> None:
        self._used_at: dict[str, str] = {}
        self._outranked: set[str] = set()

    def read(self, where: str, record: Record) -> str:
        name, *others = [name for name in INTENT if name in record] or [""]
        with located(where):
            if not name:
                raise NoisyfsError(f"no intent. The row's columns are {listing(record)}.")
            if not (intent := (text_field(record, name) or "").strip()):
                raise NoisyfsError(f"no intent. Fill in `{name}` on every row, and merge no cells.")
        self._used_at.setdefault(name, where)
        self._outranked.update(others)
        for column in self._outranked.intersection(self._used_at):
            raise NoisyfsError(
                f"{self._used_at[column]}: no intent. Other rows have one beside their `{column}`."
            )
        return intent


def _utterance(record: Record, intent: str) -> Utterance:
    id, source = text_field(record, *ID) or "", text_field(record, *SOURCE_FIELDS) or ""
    if annotated := text_field(record, *SLURP_TEXT):
        pieces = _spaced_like(parse_slurp(annotated), record.get("utt"))
        return Utterance.from_pieces(pieces, intent, id, source, language=PROVISIONAL)
    if not record.keys() & {*TEXT, *TOKENS}:
        raise NoisyfsError(f"no text or tokens. The row's columns are {listing(record)}.")
    text = text_field(record, next((name for name in TEXT if name in record), "")) or ""
    filled = [name for name in (*SPANS, *TAGS) if is_filled(record.get(name))]
    # `slots` may hold tags or entities.
    spans = [name for name in filled if name not in TAGS or _holds_entities(record[name])]
    if spans:
        return _from_entities(record, spans[0], text, intent, id, source)
    words, tags = _strings(record, TOKENS), _strings(record, filled)
    if not tags:
        has_tag_column = any(isinstance(record.get(name), list) for name in TAGS[:-1])
        if words and has_tag_column:
            raise NoisyfsError(f"{len(words)} tokens but 0 tags")
        return Utterance.from_pieces(
            parse_rasa(text or " ".join(words)), intent, id, source, language=PROVISIONAL
        )
    if not words:
        # In some corpora a doubled space is an empty word, with a tag of its own.
        words = text.split(" ") if len(text.split(" ")) == len(tags) else text.split()
    if len(words) != len(tags):
        raise NoisyfsError(f"{len(words)} tokens but {len(tags)} tags in `{filled[0]}`")
    for pair in (tag for tag in tags if not is_tag(tag) and re.search(r"=|^[^A-Z]+:", tag)):
        raise NoisyfsError(f"`{filled[0]}` must hold a tag for each word, not {quoted(pair)}")
    return Utterance.from_words(
        words, _as_bio(tags, words, intent), intent, text, id, source, language=PROVISIONAL
    )


def _spaced_like(pieces: list[Piece], text: object) -> list[Piece]:
    """MASSIVE puts spaces around slots that its Chinese and Japanese texts do not have."""
    tight = [piece._replace(text=piece.text.strip()) for piece in pieces]
    return tight if "".join(piece.text for piece in tight) == text else pieces


def _holds_entities(value: Any) -> bool:
    if isinstance(value, str):
        return _STRUCTURE.match(value) is not None
    return isinstance(value, dict) or (
        isinstance(value, list) and isinstance(value[0], (dict, list))
    )


def _from_entities(
    record: Record, column: str, text: str, intent: str, id: str, source: str
) -> Utterance:
    """A row whose slots are listed apart from its text. They must agree with any other labels."""
    entities = record[column]
    if not _holds_entities(entities):
        raise NoisyfsError(
            f"`{column}` holds {quoted(entities)}, which cannot be read as slots. "
            'Write them like [{"entity": "city", "start": 7, "end": 11}].'
        )
    if "tokens" not in record and _INLINE_SLOT.search(text):
        raise NoisyfsError(f"it has slots both in its text and in `{column}`; keep one of them")
    text = text or " ".join(_strings(record, TOKENS))
    with located(f"`{column}`"):
        entities = _parse_cell(entities) if isinstance(entities, str) else entities
    row = Utterance.from_pieces(
        pieces_from_entities(text, entities), intent, id, source, language=PROVISIONAL
    )
    tags = record.get("tags")
    if record.get("tokens") == list(row.tokens) and tags not in (None, list(row.tags)):
        raise NoisyfsError(f"its `tags` and its `{column}` disagree; remove one of them")
    return row


def _parse_cell(cell: str) -> Any:
    """Entities in a table's cell, as JSON or as pandas writes them."""
    for parse in (json.loads, ast.literal_eval):
        try:
            if isinstance(value := parse(cell.strip()), (dict, list, tuple)):
                return [value] if isinstance(value, tuple) and type(value[0]) is int else value
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            continue
    raise NoisyfsError(f"{quoted(cell)} is not valid JSON")


def _strings(record: Record, names: Sequence[str]) -> list[str]:
    """Read a field of tokens or tags: a list, words with spaces, or a list as pandas writes it."""
    name = next((name for name in names if record.get(name)), None)
    value = record[name] if name else []
    if isinstance(value, str):
        if re.fullmatch(r"""\[\s*(['"].*)?\]""", value, re.DOTALL):
            return [re.sub(r"\\(.)", r"\1", item) for _, item in _LISTED_STRING.findall(value)]
        return value.split()
    if not isinstance(value, list) or set(map(type, value)) - {str}:
        raise NoisyfsError(f"`{name}` must be a list of texts, not {quoted(value)}")
    return value


def _as_bio(tags: list[str], words: list[str], intent: str) -> list[str]:
    """Convert tags to BIO. With no B- and I- prefixes, a run of one label is one slot."""
    tags = normalise_tags(tags)
    if any(map(is_tag, set(tags) - {"O"})):
        return tags
    if any(map(str.isdigit, tags)):
        raise NoisyfsError("the tags are numbers. Write each as its name, such as O or B-city.")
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
