"""Puts the resolver's values into a text, and leaves every other character as it was."""

import re
import unicodedata
from bisect import bisect_left
from collections.abc import Callable, Sequence
from typing import NamedTuple

from noisyfs.core.errors import NoisyfsError
from noisyfs.corpus.catalogue import Value
from noisyfs.corpus.utterance import MAX_CHARACTERS
from noisyfs.language.meaning import has_quantity
from noisyfs.language.profile import current_language, is_english
from noisyfs.language.sounds import sound_of
from noisyfs.language.tokens import locate, tokenise, value_range
from noisyfs.repair.guards import cuts_number
from noisyfs.repair.lexicon import Tokens
from noisyfs.repair.resolver import Candidate, Resolver

# Past this chance of a new value, the NLU must read any spelling, so a right one is not respelt.
_OPEN_SLOT = 0.2
_ARTICLE = re.compile(r"(?<![\w'-])(?:a|an|A|An) $")
_VOWELS = "aeiouæɐɑɒɔəɚɛɜɪᵻʊʌ"


class Found(NamedTuple):
    """A catalogue value in a text."""

    slot: str
    value: Value | None  # canonical; None if the wording stands for two values
    wording: str  # what the mended text has in its place
    start: int  # in characters
    end: int
    probability: float


class Edit(NamedTuple):
    """Some characters of a text, and what was put in their place."""

    start: int
    end: int
    replacement: str


class Rewriting(NamedTuple):
    """A mended text, with the edits that made it from the original."""

    text: str
    edits: list[Edit]

    def original_range(self, start: int, end: int) -> tuple[int, int]:
        """Find the characters of the original that a range of the mended text came from."""
        first, last, growth = start, end, 0
        for edit in self.edits:
            opens = edit.start + growth
            closes = opens + len(edit.replacement)
            growth = closes - edit.end
            if start >= opens:
                first = edit.start if start < closes else start - growth
            if end > opens:
                last = edit.end if end < closes else end - growth
        return first, last


def find_values(
    resolver: Resolver, text: str, alternatives: Sequence[str], strength: float
) -> list[Found]:
    """Find the catalogue's values in a text, with their places in it."""
    if isinstance(alternatives, str):
        raise NoisyfsError("the alternatives must be a list of texts")
    tokens, *others = map(_tokens, (text, *alternatives))
    if not tokens:
        return []
    composed, found = unicodedata.normalize("NFC", text), []
    original = _offsets(text, composed)
    for candidate, probability in resolver.analyse(tokens, tuple(others), strength).choices():
        match, slot, meaning, _ = candidate
        start, end = map(original, value_range(composed, tokens, match.start, match.end))
        if text[:start].endswith(("<", "[")) and text[start:].startswith(("unk>", "unk]")):
            start -= 1
        if text[:end].endswith(("<unk", "[unk")) and text[end:].startswith((">", "]")):
            end += 1
        is_open = resolver.grammar.novelty[slot] > _OPEN_SLOT
        wording = text[start:end] if _is_right(tokens, candidate, is_open) else meaning.wording
        label = resolver.grammar.slots[slot]
        found.append(Found(label, meaning.value, wording, start, end, probability))
    return found


def resolve_range(
    resolver: Resolver, text: str, start: int, end: int, slot: str, strength: float
) -> Value | None:
    """Give the value of some characters that an NLU took for this slot, if one is sure."""
    tokens = _tokens(text)
    inside = [n for n, (a, b) in enumerate(locate(text, tokens) or ()) if a < end and start < b]
    if not inside or cuts_number(tokens, inside[0], inside[-1] + 1):
        return None
    if (value := resolver.catalogue.resolve(slot, text[start:end])) is not None:
        return value
    return resolver.analyse(tokens, (), strength).resolve(inside[0], inside[-1] + 1, slot)


def _tokens(text: str) -> Tokens:
    if not isinstance(text, str):
        raise NoisyfsError("a repair takes one text at a time, as a string")
    if len(text) > MAX_CHARACTERS:
        raise NoisyfsError(
            f"the text has {len(text):,} characters; the limit is {MAX_CHARACTERS:,}"
        )
    return tuple(tokenise(text))


def _offsets(text: str, composed: str) -> Callable[[int], int]:
    """Map offsets in a text with its accents composed to offsets in the text as it was given."""
    if text == composed:
        return lambda offset: offset

    def length(end: int) -> int:
        return len(unicodedata.normalize("NFC", text[:end]))

    return lambda offset: bisect_left(range(len(text) + 1), offset + 1, key=length) - 1


def _is_right(tokens: Tokens, candidate: Candidate, is_open: bool) -> bool:
    """Whether a value's words need no mending, even if they are not the catalogue's own."""
    match = candidate.match
    heard, wording = tokens[match.start : match.end], match.entry.tokens
    if heard == wording or (is_open and not match.edits and has_quantity(heard)):
        return True
    is_plural = heard[:-1] == wording[:-1] and heard[-1] in (f"{wording[-1]}s", f"{wording[-1]}es")
    return is_plural and has_quantity(tokens[max(match.start - 2, 0) : match.start])  # "two lattes"


def rewrite(text: str, values: Sequence[Found]) -> Rewriting:
    """Write each value's wording in its place."""
    edits, done = [], 0
    for _, _, wording, start, end, _ in values:
        if wording != text[start:end]:
            if is_english() and (article := _ARTICLE.search(text, max(done, start - 3), start)):
                edits += _agreeing(article, text[start:end], wording)
            # A stretch may begin or end inside a word, at an apostrophe or between 5 and mg.
            is_spaced = current_language().has_spaces
            before, after = (
                is_spaced and c.isalnum() for c in (text[start - 1 : start], text[end : end + 1])
            )
            edits.append(Edit(start, end, " " * before + wording + " " * after))
        done = end
    for start, end, replacement in reversed(edits):
        text = text[:start] + replacement + text[end:]
    return Rewriting(text, edits)


def _agreeing(article: re.Match[str], heard: str, wording: str) -> list[Edit]:
    """Mend the article with the value after it: "a nice coffee" is "an iced coffee"."""
    was_vowel, is_vowel = (
        sound_of(tokenise(words)).phonemes.startswith(tuple(_VOWELS)) for words in (heard, wording)
    )
    wanted = article[0][0] + "n" * is_vowel
    is_needed = was_vowel != is_vowel and wanted != article[0].strip()
    return [Edit(article.start(), article.end() - 1, wanted)] if is_needed else []
