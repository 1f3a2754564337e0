"""A recogniser's text as the repair reads it: in tokens that know their places."""

import unicodedata
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from noisyfs.core.errors import NoisyfsError
from noisyfs.corpus.utterance import MAX_CHARACTERS
from noisyfs.language import Language
from noisyfs.language.tokens import locate
from noisyfs.repair.lexicon import Tokens

_LONGEST_PART = 48  # tokens
_MOST_ALTERNATIVES = 32  # the longest n-best lists of hosted recognisers have 30


@dataclass(frozen=True)
class Transcript:
    """A text to be mended.

    Attributes:
        alternatives: The recogniser's lower-ranked hypotheses, best first.
        slot: The slot that the assistant has just asked for.
    """

    text: str
    language: Language
    alternatives: Sequence[str] = ()
    slot: str | None = None

    def __post_init__(self) -> None:
        if isinstance(self.alternatives, str):
            raise NoisyfsError("the alternatives must be a list of texts")
        object.__setattr__(
            self, "alternatives", tuple(self.alternatives or ())[:_MOST_ALTERNATIVES]
        )
        for text in (self.text, *self.alternatives):
            if not isinstance(text, str):
                raise NoisyfsError("a repair takes one text at a time, as a string")
            if len(text) > MAX_CHARACTERS:
                raise NoisyfsError(
                    f"the text has {len(text):,} characters; the limit is {MAX_CHARACTERS:,}"
                )

    @cached_property
    def tokens(self) -> Tokens:
        return tuple(self.language.tokenise(self.text))

    @cached_property
    def other_tokens(self) -> list[Tokens]:
        """The tokens of each alternative."""
        return [tuple(self.language.tokenise(text)) for text in self.alternatives]

    @cached_property
    def _composed(self) -> str:
        return unicodedata.normalize("NFC", self.text)

    @cached_property
    def _ranges(self) -> list[tuple[int, int]]:
        return locate(self._composed, self.tokens) or []

    @cached_property
    def written(self) -> list[str]:
        """Each token in its own letter case."""
        return [self._composed[start:end] for start, end in self._ranges]

    def place(self, start: int, end: int) -> tuple[int, int]:
        """The characters of the text that a stretch of tokens takes up."""
        # Only the words around it are read, so that the cost does not grow with the text.
        first, last = max(start - 1, 0), min(end + 1, len(self.tokens))
        opens = self._ranges[first][0] if first else 0
        closes = self._ranges[last - 1][1] if last < len(self.tokens) else None
        near = self._composed[opens:closes], self.tokens[first:last]
        inside = self.language.value_range(*near, start - first, end - first)
        start, end = (self._as_given(opens + offset) for offset in inside)
        text = self.text
        if text[:start].endswith(("<", "[")) and text.startswith(("unk>", "unk]"), start):
            start -= 1
        if text[:end].endswith(("<unk", "[unk")) and text.startswith((">", "]"), end):
            end += 1
        return start, end

    def start_of(self, token: int) -> int:
        """The character at which a token starts; past the last token, the end of the text."""
        return self.place(token, token + 1)[0] if token < len(self.tokens) else len(self.text)

    def cuts(self) -> Iterator[int]:
        """Where each part of a long text ends, so that the cost of mending it grows evenly.

        A part ends with a sentence if it can, and else before a very common word.
        """

        def merit(token: int) -> tuple[bool, float]:
            gap = self._composed[self._ranges[token - 1][1] : self._ranges[token][0]]
            return gap[:1] in ".?!。" and bool(gap), self.language.zipf_frequency(
                self.tokens[token]
            )

        done = 0
        while len(self.tokens) - done > _LONGEST_PART:
            done = max(range(done + _LONGEST_PART // 2, done + _LONGEST_PART), key=merit)
            yield self.start_of(done)
        yield len(self.text)

    def stretch(self, start: int, end: int) -> tuple[int, int] | None:
        """The tokens that some characters touch."""
        start, end = (len(unicodedata.normalize("NFC", self.text[:n])) for n in (start, end))
        inside = [n for n, (a, b) in enumerate(self._ranges) if a < end and start < b]
        return (inside[0], inside[-1] + 1) if inside else None

    def _as_given(self, offset: int) -> int:
        """From an offset in the text with its accents composed, to one in the text itself."""
        if self.text == self._composed:
            return offset

        def length(end: int) -> int:
            return len(unicodedata.normalize("NFC", self.text[:end]))

        return bisect_left(range(len(self.text) + 1), offset + 1, key=length) - 1
