"""Leaves fillers and repeated words out of a request, so that they end up in no value."""

from collections.abc import Sequence

from noisyfs.core.spans import Span, spans_of, tags_of
from noisyfs.corpus.utterance import Utterance
from noisyfs.language import Language
from noisyfs.language.kinds import is_given_name
from noisyfs.models.embeddings.base import Tokens

_LONGEST_REPEAT = 4  # words


class Hesitations:
    """Tells hesitations from words that were meant, with the help of an assistant's examples."""

    def __init__(self, rows: Sequence[Utterance], language: Language) -> None:
        words = {pair for row in rows for pair in zip(row.tokens, row.tags, strict=True)}
        outside = {word for word, tag in words if tag == "O"}
        inside = {word for word, tag in words if tag != "O"}
        # "ER" may be a place, and French "ben" a name.
        self._fillers = {word for word in language.fillers - inside if not is_given_name(word)}
        self._plain, self._language = outside | language.function_words, language

    def fluent_places(self, tokens: Tokens) -> list[int]:
        """Give the places of the words that are left."""
        places: list[int] = []
        for place, token in enumerate(tokens):
            if not (token in self._fillers and self._is_filler(tokens, place)):
                places.append(place)
                latest = [tokens[n] for n in places[-2 * _LONGEST_REPEAT :]]
                if length := self._repeated(latest):
                    del places[-2 * length : -length]
        return places

    def _is_filler(self, tokens: Tokens, place: int) -> bool:
        """Nobody hesitates at the very end, and after a number "mm" is a unit."""
        return place < len(tokens) - 1 and not self._language.numbers_in(tokens[:place][-1:])

    def _repeated(self, words: list[str]) -> int:
        """Count the last words, if they were just said twice. Codes and "Bora Bora" are meant."""
        for length in range(1, len(words) // 2 + 1):
            if (again := words[-length:]) == words[-2 * length : -length]:
                is_code = all(len(word) == 1 for word in again) or self._language.numbers_in(again)
                return length * (not is_code and not self._plain.isdisjoint(again))
        return 0


def tags_with_hesitations(tags: Sequence[str], places: Sequence[int], length: int) -> list[str]:
    """Move tags back to the words as they were said. A value keeps any hesitation inside it."""
    spans = (
        Span(label, places[start], places[end - 1] + 1) for label, start, end in spans_of(tags)
    )
    return tags_of(spans, length)
