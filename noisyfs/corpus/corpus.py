"""A corpus: utterances with ids, their slots' known values, and an account of what was left out."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from noisyfs.core.errors import NoisyfsError, listing
from noisyfs.core.groups import grouped
from noisyfs.core.hashing import content_hash, file_hash
from noisyfs.corpus.catalogue import Catalogue, loose_name
from noisyfs.corpus.origins import with_origins
from noisyfs.corpus.utterance import Utterance, language_of_rows
from noisyfs.language import ENGLISH, Language
from noisyfs.language.tokens import text_key

logger = logging.getLogger(__name__)

NO_INTENT = "unlabelled"  # for formats that hold slots only
# Readers tokenise in this until the whole text shows its language; see `with_language`.
PROVISIONAL = ENGLISH


class SetAside(NamedTuple):
    """Stands in for a row that is well formed but cannot be used, and says why."""

    reason: str


class Skipped(NamedTuple):
    """Stands in for a file or locale that is not read, and says why."""

    reason: str


class Declared(NamedTuple):
    """The locale that a file says it is in."""

    locale: str


class Matcher(NamedTuple):
    """The NLU that a grammar is, with a method `parse(text)`."""

    nlu: Any


# What a reader yields, each with its place. A catalogue holds the values that the file lists.
Rows = Iterator[tuple[str, Utterance | SetAside | Skipped | Catalogue | Declared | Matcher]]


@dataclass(frozen=True)
class ReadOptions:
    """What the user asked for, where a format leaves a choice."""

    language: str | None = None  # picks one of an export's locales
    supplied: Catalogue = field(default_factory=Catalogue)  # more values, also to fill templates
    needs_labels: bool = True  # or else a file may hold bare requests


DEFAULT_OPTIONS = ReadOptions()


class Reader(Protocol):
    """What a user implements to read a format of their own."""

    def read(self, path: Path) -> Iterable[Utterance]: ...


@dataclass(frozen=True)
class Corpus(Sequence[Utterance]):
    """The utterances that were read, with a record of their files and of what was left out.

    Attributes:
        utterances: The rows, in the order of their files.
        files: The SHA-256 of each file read, by name.
        set_aside: The places of the rows that could not be used, by reason.
        listed: The slot values known from lists alone, such as slot types, lookup tables and the
            user's catalogue. With some rows held out, use `listed.with_rows(the_others)`.
        skipped: The files and locales that were not read, by reason.
        language: By default that of its rows. It equals its code, such as `de`.
        declared: The locale that its files name, if they do.
        doubt: Why the language is only a guess from the text, if it is.
        matcher: Home Assistant's matcher for these sentences, if that is what they are.
    """

    utterances: list[Utterance]
    files: dict[str, str] = field(default_factory=dict)
    set_aside: dict[str, list[str]] = field(default_factory=dict)
    listed: Catalogue = field(default_factory=Catalogue)
    skipped: dict[str, list[str]] = field(default_factory=dict)
    language: Language = None  # type: ignore[assignment]
    declared: str = ""
    doubt: str = ""
    matcher: Any = field(default=None, compare=False)

    def __post_init__(self) -> None:
        if self.language is None:
            own = language_of_rows(self.utterances) if self.utterances else PROVISIONAL
            object.__setattr__(self, "language", own)

    def __len__(self) -> int:
        return len(self.utterances)

    def __getitem__(self, index: Any) -> Any:
        return self.utterances[index]

    def __iter__(self) -> Iterator[Utterance]:
        return iter(self.utterances)

    def __repr__(self) -> str:
        return f"Corpus({len(self):,} utterances from {listing(self.files, 3)})"

    @cached_property
    def catalogue(self) -> Catalogue:
        """Every known slot value: those listed, and those marked in the utterances."""
        return self.listed.with_rows(self.utterances)

    def set_aside_notes(self) -> list[str]:
        """A line for the user on each reason for leaving out files or rows."""
        skipped = [f"Skipped {listing(names)} ({reason})" for reason, names in self.skipped.items()]
        return skipped + describe_set_aside(self.set_aside)


def describe_set_aside(places_by_reason: dict[str, list[str]]) -> list[str]:
    """A line for each reason, with its count and its first places."""
    return [
        f"Set aside {len(places):,} ({reason}): {'; '.join(places[:3])}"
        + ("; ..." if len(places) > 3 else "")
        for reason, places in places_by_reason.items()
    ]


def collect(
    parts: Iterable[tuple[str, Rows]], files: Iterable[Path] = (), root: Path = Path()
) -> Corpus:
    """Pool the rows of named parts, such as a folder's files, and give each row an id."""
    utterances: list[Utterance] = []
    set_aside, skipped, listed = defaultdict(list), defaultdict(list), Catalogue()
    own_ids: dict[tuple[str, str], int] = {}
    repeats: Counter[str] = Counter()
    first_places: dict[str, str] = {}
    declared, matcher = "", None
    for part, rows in parts:
        for where, row in rows:
            if isinstance(row, Declared):
                declared = declared or row.locale
            elif isinstance(row, Matcher):
                matcher = row.nlu
            elif isinstance(row, Catalogue):
                listed.update(row)
            elif isinstance(row, Skipped):
                skipped[row.reason].append(where)
            elif isinstance(row, SetAside):
                set_aside[row.reason].append(where)
            elif not text_key(row.text):
                set_aside["no words"].append(f"{where} {row.text!r}")
            else:
                first_places.setdefault(row.intent, where)
                if not row.id:
                    _name_by_content(row, repeats)
                elif own_ids.setdefault((part, row.id), len(utterances)) != len(utterances):
                    raise NoisyfsError(f"{where}: the id {row.id!r} is used twice")
                utterances.append(row)
    _check_intent_names(first_places)
    _note_slot_names(utterances)
    utterances = with_origins(utterances, own_ids)
    if len({id for _, id in own_ids}) < len(own_ids):  # each part numbers its rows from the start
        for (part, id), index in own_ids.items():
            utterances[index] = replace(utterances[index], id=f"{part}:{id}")
    hashes = {path.relative_to(root).as_posix(): file_hash(path) for path in files}
    return Corpus(
        utterances,
        hashes,
        dict(set_aside),
        listed,
        dict(skipped),
        declared=declared,
        matcher=matcher,
    )


def _name_by_content(row: Utterance, repeats: Counter[str]) -> None:
    """Give a row an id that stays the same when other rows come and go."""
    identity = _content_id(row)
    repeats[identity] += 1
    suffix = f"-{repeats[identity]}" if repeats[identity] > 1 else ""
    # The row is still the reader's own, and a copy would be validated all over again.
    object.__setattr__(row, "id", identity + suffix)


def own_id(row: Utterance) -> str:
    """The id that the row's file gave; "" if it was made from the row's content."""
    return "" if row.id.startswith(_content_id(row)) else row.id


def _content_id(row: Utterance) -> str:
    return content_hash(row.text, row.tokens, row.tags, row.intent)[:16]


def slot_labels(rows: Iterable[Utterance]) -> set[str]:
    """Every slot label that these rows use."""
    return {tag[2:] for tags in {row.tags for row in rows} for tag in tags if tag != "O"}


def _note_slot_names(rows: Sequence[Utterance]) -> None:
    """Warn of slots such as `City` and `city`. It is no error: each intent may define its own."""
    for labels in grouped(sorted(slot_labels(rows)), loose_name).values():
        if len(labels) > 1:
            logger.warning(
                f"{listing(labels)} count as different slots. If they are one, use one name."
            )


def _check_intent_names(first_places: dict[str, str]) -> None:
    """Refuse `Greet` beside `greet`: nearly always a slip, which splits an intent in two."""
    spellings: dict[str, str] = {}
    for intent, where in first_places.items():
        if (other := spellings.setdefault(loose_name(intent), intent)) != intent:
            raise NoisyfsError(
                f"{where}: the intent {intent!r} is written {other!r} at {first_places[other]}. "
                "Use one spelling, or names that differ more."
            )
