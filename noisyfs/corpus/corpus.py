"""A corpus: utterances with ids, the files that they came from, and the rows set aside."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from noisyfs.core.errors import NoisyfsError, listing
from noisyfs.core.hashing import content_hash, file_hash
from noisyfs.corpus.utterance import Utterance
from noisyfs.language.tokens import text_key

NO_INTENT = "unlabelled"  # for formats that hold slots only


class SetAside(NamedTuple):
    """Stands in for a row that is well formed but cannot be used, and says why."""

    reason: str


Rows = Iterator[tuple[str, Utterance | SetAside]]  # each with its place in the file


class Reader(Protocol):
    """What a user implements to read a format of their own."""

    def read(self, path: Path) -> Iterable[Utterance]: ...


@dataclass(frozen=True)
class Corpus(Sequence[Utterance]):
    """The utterances that were read, with a record of their files and of the rows set aside."""

    utterances: list[Utterance]
    files: dict[str, str] = field(default_factory=dict)  # SHA-256 by name
    set_aside: dict[str, list[str]] = field(default_factory=dict)  # places by reason

    def __len__(self) -> int:
        return len(self.utterances)

    def __getitem__(self, index: Any) -> Any:
        return self.utterances[index]

    def __iter__(self) -> Iterator[Utterance]:
        return iter(self.utterances)

    def __repr__(self) -> str:
        return f"Corpus({len(self):,} utterances from {listing(self.files, 3)})"

    def set_aside_notes(self) -> list[str]:
        """A line for the user on each reason for setting rows aside, with the first places."""
        return [
            f"Set aside {len(places):,} ({reason}): {'; '.join(places[:3])}"
            + ("; ..." if len(places) > 3 else "")
            for reason, places in self.set_aside.items()
        ]


def collect(parts: Iterable[tuple[str, Rows]], files: Iterable[Path], root: Path) -> Corpus:
    """Pool the rows of named parts, such as a folder's files, and give each row an id."""
    utterances: list[Utterance] = []
    set_aside = defaultdict(list)
    own_ids: dict[tuple[str, str], int] = {}
    repeats: Counter[str] = Counter()
    first_places: dict[str, str] = {}
    for part, rows in parts:
        for where, row in rows:
            if isinstance(row, Utterance) and not text_key(row.text):
                where, row = f"{where} {row.text!r}", SetAside("no words")
            if isinstance(row, SetAside):
                set_aside[row.reason].append(where)
                continue
            first_places.setdefault(row.intent, where)
            if not row.id:
                identity = content_hash(row.text, row.tokens, row.tags, row.intent)[:16]
                repeats[identity] += 1
                suffix = f"-{repeats[identity]}" if repeats[identity] > 1 else ""
                # The row is still the reader's own, and a copy would be validated all over again.
                object.__setattr__(row, "id", identity + suffix)
            elif own_ids.setdefault((part, row.id), len(utterances)) != len(utterances):
                raise NoisyfsError(f"{where}: the id {row.id!r} is used twice")
            utterances.append(row)
    _check_intent_names(first_places)
    if len({id for _, id in own_ids}) < len(own_ids):  # each part numbers its rows from the start
        for (part, id), index in own_ids.items():
            utterances[index] = replace(utterances[index], id=f"{part}:{id}")
    hashes = {path.relative_to(root).as_posix(): file_hash(path) for path in files}
    return Corpus(utterances, hashes, dict(set_aside))


def _check_intent_names(first_places: dict[str, str]) -> None:
    """Refuse `Greet` beside `greet`: nearly always a slip, which splits an intent in two."""
    spellings: dict[str, str] = {}
    for intent, where in first_places.items():
        plain = unicodedata.normalize("NFKC", intent).casefold().rstrip(".")
        if (other := spellings.setdefault(plain, intent)) != intent:
            raise NoisyfsError(
                f"{where}: the intent {intent!r} is written {other!r} at {first_places[other]}. "
                "Use one spelling, or names that differ more."
            )
