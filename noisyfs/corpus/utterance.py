"""The record that flows through every stage."""

import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from noisyfs.core.errors import NoisyfsError
from noisyfs.core.spans import Span, check_lengths, legal_tags, spans_of, tags_of
from noisyfs.language.tokens import locate, tokenise

MAX_CHARACTERS = 5_000
ROLE_SEPARATOR = "@"  # `city@departure` is the entity `city` in the role `departure`


class Slot(NamedTuple):
    """A slot as its file marked it."""

    label: str
    value: str | None = None  # the canonical value, where the file maps to one
    group: str | None = None


class Piece(NamedTuple):
    """A stretch of an utterance's text, inside a slot or outside all of them."""

    text: str
    slot: Slot | None = None


@dataclass(frozen=True, slots=True)
class Utterance:
    """A text with its intent, its tokens, and a BIO slot tag for each token."""

    id: str
    text: str
    tokens: tuple[str, ...]
    tags: tuple[str, ...]
    intent: str
    # Only what tokens and tags cannot say: slot edges on punctuation, values and groups.
    markup: tuple[Piece, ...] = field(default=(), compare=False, repr=False)

    def __post_init__(self) -> None:
        if isinstance(self.tokens, str) or isinstance(self.tags, str):
            raise NoisyfsError("tokens and tags must be lists, not strings")
        object.__setattr__(self, "tokens", tuple(self.tokens))
        object.__setattr__(self, "tags", tuple(self.tags))
        check_lengths(self.tokens, self.tags)
        if not isinstance(self.intent, str) or not self.intent:
            raise NoisyfsError("the intent is missing")
        try:
            "".join((self.id, self.text, self.intent, *self.tokens, *self.tags)).encode()
        except (TypeError, UnicodeEncodeError):
            raise NoisyfsError("the id, text, tokens and tags must be valid text") from None
        if legal_tags(self.tags) != self.tags:
            raise NoisyfsError(f"a slot opens with I- in {' '.join(self.tags)}")

    @classmethod
    def from_pieces(cls, pieces: Iterable[Piece], intent: str, id: str = "") -> "Utterance":
        """Tokenise marked-up text. A slot's edge always ends a token."""
        tidied = _tidy(pieces)
        text = "".join(piece.text for piece in tidied)
        if len(text) > MAX_CHARACTERS:
            raise NoisyfsError(
                f"the utterance has {len(text):,} characters; the limit is {MAX_CHARACTERS:,}"
            )
        tokens: list[str] = []
        spans, has_more_to_say = [], False
        for words, slot in tidied:
            start = len(tokens)
            tokens += tokenise(words)
            if slot:
                spans.append(Span(slot.label, start, len(tokens)))
                plain = words[0].isalnum() and words[-1].isalnum() and slot[1:] == (None, None)
                has_more_to_say |= not plain
        tags = legal_tags(tuple(tags_of(spans, len(tokens))))
        return cls(id, text, tuple(tokens), tags, intent, tuple(tidied) if has_more_to_say else ())

    @classmethod
    def from_words(
        cls, words: Sequence[str], tags: Sequence[str], intent: str, text: str = "", id: str = ""
    ) -> "Utterance":
        """Retokenise words that another tool split and tagged."""
        check_lengths(words, tags)
        text = text or " ".join(words)
        tokens = tokenise(text)
        if tokens == words and _is_plain(text, tokens, tags):  # most rows, at a third of the cost
            return cls(id, text, tuple(tokens), legal_tags(tuple(tags)), intent)
        return cls.from_pieces(_cut(text, words, spans_of(tags)), intent, id)

    @classmethod
    def coerce(cls, row: "Utterance | Mapping[str, Any]") -> "Utterance":
        """Take an Utterance, or a dict with `tokens`, `tags` and `intent`, as it is."""
        if isinstance(row, Utterance):
            return row
        if not isinstance(row, Mapping) or "tokens" not in row:
            raise NoisyfsError("expected an Utterance, or a dict with tokens, tags and intent")
        tokens, tags = row["tokens"], row.get("tags")
        tags = ["O"] * len(tokens) if tags is None else tags_of(spans_of(tags), len(tags))
        text = row.get("text", " ".join(map(str, tokens)))
        return cls(str(row.get("id", "")), text, tokens, tuple(tags), row.get("intent", ""))

    @property
    def spans(self) -> list[Span]:
        return spans_of(self.tags)

    @property
    def values(self) -> list[tuple[str, tuple[str, ...]]]:
        """Each slot's label and tokens."""
        return [(label, self.tokens[start:end]) for label, start, end in self.spans]

    @property
    def pieces(self) -> list[Piece]:
        """The text, cut at the edges of its slots."""
        return list(self.markup) or _cut(self.text, self.tokens, self.spans)

    def to_row(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "text": self.text,
            "tokens": list(self.tokens),
            "tags": list(self.tags),
            "intent": self.intent,
        }


def _is_plain(text: str, tokens: Sequence[str], tags: Sequence[str]) -> bool:
    """Whether the text needs no tidying, and no slot has an edge on punctuation."""
    inside = "".join([token for token, tag in zip(tokens, tags, strict=True) if tag != "O"])
    is_tidy = text.isascii() and text == text.strip() and len(text) <= MAX_CHARACTERS
    return (
        is_tidy
        and (inside.isalnum() or not inside)
        and all(t[2:].strip() for t in set(tags) - {"O"})
    )


def _cut(text: str, words: Sequence[str], spans: list[Span]) -> list[Piece]:
    ranges = locate(text, words)
    if ranges is None:
        text = unicodedata.normalize("NFC", text)
        ranges = locate(text, [unicodedata.normalize("NFC", word) for word in words])
    if ranges is None:
        raise NoisyfsError(f"the tokens {' '.join(words)!r} do not spell the text {text!r}")
    return cut_at(text, [(ranges[s.start][0], ranges[s.end - 1][1], Slot(s.label)) for s in spans])


def cut_at(text: str, slots: Iterable[tuple[int, int, Slot]]) -> list[Piece]:
    """Cut `text` at the character ranges of its slots."""
    pieces, position = [], 0
    for start, end, slot in sorted(slots, key=lambda found: found[:2]):
        if not position <= start < end <= len(text):
            raise NoisyfsError(
                f"the slot {slot.label} ({start} to {end}) overlaps another or is outside the text"
            )
        pieces += [Piece(text[position:start]), Piece(text[start:end], slot)]
        position = end
    return [piece for piece in (*pieces, Piece(text[position:])) if piece.text]


def _tidy(pieces: Iterable[Piece]) -> list[Piece]:
    """Trim the text and its slots, drop slots that hold no word, and join what lies outside."""
    tidied, outside = [], ""
    for text, slot in pieces:
        text = unicodedata.normalize("NFC", text)
        if slot is None or not (text[:1].isalnum() or tokenise(text)):
            outside += text
            continue
        if not slot.label.strip():
            raise NoisyfsError(f"the slot around {text!r} has no name")
        before, inside, after = text.partition(text.strip())
        tidied += [Piece(outside + before), Piece(inside, slot)]
        outside = after
    tidied.append(Piece(outside.rstrip()))
    tidied[0] = Piece(tidied[0].text.lstrip())
    return [piece for piece in tidied if piece.text]
