"""Puts values into a text, and leaves every other character as it was."""

import re
from collections.abc import Sequence
from typing import NamedTuple, TypeVar

from noisyfs.corpus.catalogue import Value
from noisyfs.language import ENGLISH, Language

_LAST_WORD = re.compile(r"(?<![\w'-])([^\W\d]{1,7}) $")
_VOWELS = tuple("aeiouyæɐɑɒɔəɚɛɜɪᵻʊʌøœ")


class Found(NamedTuple):
    """A value in a text."""

    slot: str
    value: Value | None  # canonical; None if the wording stands for two values
    wording: str  # what the mended text has in its place
    start: int  # in characters
    end: int
    probability: float


class Edit(NamedTuple):
    """Some characters of a text, and what is put in their place."""

    start: int
    end: int
    replacement: str


Placed = TypeVar("Placed", Edit, Found)


def _moved(parts: Sequence[Placed], offset: int) -> list[Placed]:
    return [part._replace(start=part.start + offset, end=part.end + offset) for part in parts]


class Rewriting(NamedTuple):
    """All that a repair makes of one text. Places are in the original.

    Attributes:
        text: The mended text.
        edits: What made it from the original, in order.
        found: The values that it is safe to act on, in order.
        suggested: Those that are not, the likeliest first.
    """

    text: str
    edits: Sequence[Edit] = ()
    found: Sequence[Found] = ()
    suggested: Sequence[Found] = ()

    def followed_by(self, other: "Rewriting", offset: int) -> "Rewriting":
        """Join the rewriting of the next part of a text, which begins at `offset`."""
        edits, found = _moved(other.edits, offset), _moved(other.found, offset)
        suggested = [*self.suggested, *_moved(other.suggested, offset)]
        suggested.sort(key=lambda each: -each.probability)
        return Rewriting(
            self.text + other.text, [*self.edits, *edits], [*self.found, *found], suggested
        )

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


def edited(text: str, changes: Sequence[Edit], language: Language) -> tuple[str, list[Edit]]:
    """Make some changes, and fit the text around them. Return it, and every edit that was made."""
    edits, done = [], 0
    for start, end, wording in sorted(changes):
        if wording != text[start:end]:
            if word := _LAST_WORD.search(text, max(done, start - 8), start):
                edits += _agreeing(word, text[start:end], wording, language)
            # A stretch may begin or end inside a word, at an apostrophe or between 5 and mg.
            sides = text[start - 1 : start], text[end : end + 1]
            before, after = (" " * (language.has_spaces and side.isalnum()) for side in sides)
            edits.append(Edit(start, end, before + wording + after))
        done = end
    for start, end, replacement in reversed(edits):
        text = text[:start] + replacement + text[end:]
    return text, edits


def _agreeing(word: re.Match[str], heard: str, wording: str, language: Language) -> list[Edit]:
    """Fit an article to its new value, as in `an iced coffee` and `l'atelier`."""
    article = word[1]
    is_indefinite = language == ENGLISH and article.lower() in ("a", "an")
    is_elided = article.lower()[:-1] in language.elisions and article[-1] in "aeo"
    if not (is_indefinite or is_elided):
        return []
    was_vowel, is_vowel = (
        language.sound_of(language.tokenise(words)).phonemes.startswith(_VOWELS)
        for words in (heard, wording)
    )
    if was_vowel == is_vowel:
        return []
    if is_elided:
        return [Edit(*word.span(), f"{article[:-1]}'")] * is_vowel
    wanted = article[0] + "n" * is_vowel
    return [Edit(*word.span(1), wanted)] * (wanted != article)
