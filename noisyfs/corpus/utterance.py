"""The record that flows through every stage."""

import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, Any, NamedTuple

from noisyfs.core.errors import NoisyfsError, listing
from noisyfs.core.spans import Span, check_lengths, legal_tags, spans_of, tags_of
from noisyfs.language import ENGLISH, Language, language_named
from noisyfs.language.tokens import locate

MAX_CHARACTERS = 5_000
ROLE_SEPARATOR = "@"  # `city@departure` is the entity `city` in the role `departure`
# Marks that a piece would tokenise wrongly on its own, such as the dash of `[2](from)-[3](to)`.
_DEPENDS_ON_NEIGHBOURS = re.compile(r"[^\w ,?!:&](?<![^\d ]')(?<!\.$)")


class Slot(NamedTuple):
    """A slot as its file marked it."""

    label: str
    value: str | int | float | None = None  # the canonical value, where the file maps to one
    group: str | None = None


class Piece(NamedTuple):
    """A stretch of an utterance's text, inside a slot or outside all of them."""

    text: str
    slot: Slot | None = None


@dataclass(frozen=True, slots=True)
class Utterance:
    """A text with its intent, its tokens, and a BIO slot tag for each, and its language."""

    id: str
    text: str
    tokens: tuple[str, ...]
    tags: tuple[str, ...]
    intent: str
    # Only what tokens and tags cannot say: slot edges on punctuation, values and groups.
    markup: tuple[Piece, ...] = field(default=(), compare=False, repr=False)
    # The text of the template or row that this one was made from; "" if it stands alone.
    source: str = field(default="", compare=False, repr=False)
    if TYPE_CHECKING:  # the package must name it, while a user's program may leave it out
        language: Language = field(kw_only=True)
    else:
        language: Language = field(default=ENGLISH, kw_only=True, repr=False)

    def __post_init__(self) -> None:
        if not isinstance(self.language, Language):
            object.__setattr__(self, "language", language_named(self.language))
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
    def from_pieces(
        cls,
        pieces: Iterable[Piece],
        intent: str,
        id: str = "",
        source: str = "",
        *,
        language: Language,
    ) -> "Utterance":
        """Tokenise marked-up text. A slot's edge ends a word."""
        tidied = _tidy(pieces, language)
        text = "".join([piece.text for piece in tidied])
        if len(text) > MAX_CHARACTERS:
            raise NoisyfsError(
                f"the utterance has {len(text):,} characters; the limit is {MAX_CHARACTERS:,}"
            )
        are_apart = len(tidied) == 1 or language.tokeniser_version == 1
        if are_apart or not _DEPENDS_ON_NEIGHBOURS.search(text):
            groups = [language.tokenise(piece.text) for piece in tidied]
        else:
            groups = _tokens_by_piece(text, tidied, language)
        tokens: list[str] = []
        spans, has_more_to_say = [], False
        for (words, slot), group in zip(tidied, groups, strict=True):
            tokens += group
            if slot and group:
                spans.append(Span(slot.label, len(tokens) - len(group), len(tokens)))
                edges = words[0] + words[-1] + group[0][0] + group[-1][-1]
                has_more_to_say |= not edges.isalnum() or slot[1:] != (None, None)
        tags = legal_tags(tuple(tags_of(spans, len(tokens))))
        markup = tuple(tidied) if has_more_to_say else ()
        return cls(id, text, tuple(tokens), tags, intent, markup, source, language=language)

    @classmethod
    def from_words(
        cls,
        words: Sequence[str],
        tags: Sequence[str],
        intent: str,
        text: str = "",
        id: str = "",
        source: str = "",
        *,
        language: Language,
    ) -> "Utterance":
        """Retokenise words that another tool split and tagged."""
        check_lengths(words, tags)
        text = text or " ".join(words)
        tokens = language.tokenise(text)
        if tokens == words and _is_plain(text, tokens, tags):  # most rows, at a third of the cost
            return cls(
                id,
                text,
                tuple(tokens),
                legal_tags(tuple(tags)),
                intent,
                (),
                source,
                language=language,
            )
        return cls.from_pieces(
            _cut(text, words, spans_of(tags)), intent, id, source, language=language
        )

    @classmethod
    def coerce(cls, row: "Utterance | Mapping[str, Any]", language: Language) -> "Utterance":
        """Take an Utterance as it is, or a dict of `tokens`, `tags` and `intent` in `language`."""
        if isinstance(row, Utterance):
            return row
        if not isinstance(row, Mapping) or "tokens" not in row:
            raise NoisyfsError("expected an Utterance, or a dict with tokens, tags and intent")
        tokens, tags = row["tokens"], row.get("tags")
        tags = ["O"] * len(tokens) if tags is None else tags_of(spans_of(tags), len(tags))
        text = row.get("text", " ".join(map(str, tokens)))
        id, source = str(row.get("id", "")), str(row.get("derived_from") or "")
        return cls(
            id,
            text,
            tokens,
            tuple(tags),
            row.get("intent", ""),
            source=source,
            language=language,
        )

    @property
    def group(self) -> str:
        """The key of the rows that must stay on one side of any fold or episode."""
        return self.language.text_key(self.source or self.text)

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


def language_of_rows(rows: Iterable[Utterance], what: str = "the rows") -> Language:
    """The one language of some rows. `what` names them in the error for a mix, or for none."""
    found = {row.language for row in rows}
    if not found:
        raise NoisyfsError(f"{what}: there are no utterances")
    if len(found) > 1:
        names = listing(sorted(language.name for language in found))
        raise NoisyfsError(f"{what}: the utterances are in several languages ({names}). Use one.")
    return found.pop()


def _tokens_by_piece(text: str, pieces: Sequence[Piece], language: Language) -> list[list[str]]:
    """Tokenise the text as a whole, and share the tokens out among its pieces.

    A token that crosses an edge is cut there, unless that would only part it from its sign.
    """
    edges = [0, *accumulate(len(piece.text) for piece in pieces)]
    groups: list[list[str]] = [[] for _ in pieces]
    tokens = language.tokenise(text)
    for token, (start, end) in zip(tokens, locate(text, tokens) or (), strict=False):
        first, last = bisect_right(edges, start) - 1, bisect_left(edges, end)
        if last == first + 1:
            groups[first].append(token)
            continue
        cuts = pairwise([start, *edges[first + 1 : last], end])
        parts = [token[left - start : right - start] for left, right in cuts]
        worded = [index for index, part in enumerate(parts) if any(map(str.isalnum, part))]
        if len(worded) < 2:
            groups[first + (worded or [len(parts) - 1])[0]].append(token)
        else:
            for index in worded:
                groups[first + index] += language.tokenise(
                    parts[index].lstrip("-+." if index else "")
                )
    return groups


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


def _tidy(pieces: Iterable[Piece], language: Language) -> list[Piece]:
    """Trim the text and its slots, drop slots that hold no word, and join what lies outside."""
    tidied, outside = [], ""
    for text, slot in pieces:
        text = unicodedata.normalize("NFC", text)
        if slot is None or not (text[:1].isalnum() or language.tokenise(text)):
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
