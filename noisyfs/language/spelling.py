"""Spelling as a way of saying a value: letter by letter, by code words, and digit by digit."""

import unicodedata
from collections.abc import Iterable

_SEPARATOR = "\0"


class _BareCharacters(dict[int, str | None]):
    """A table for `str.translate`, filled in as characters are met."""

    def __missing__(self, code: int) -> str | None:
        parts = unicodedata.normalize("NFKD", chr(code)).casefold() if chr(code).isalnum() else ""
        self[code] = "".join(filter(str.isalnum, parts)) or None
        return self[code]


_BARE = _BareCharacters({ord(_SEPARATOR): _SEPARATOR})


def spelling_of(text: str) -> str:
    """Give the letters and digits that spell a text, without case or accents: `AC/DC` is `acdc`."""
    return text.replace(_SEPARATOR, "").translate(_BARE)


def spellings_of(texts: Iterable[str]) -> list[str]:
    """Give `spelling_of` each of very many texts, quickly."""
    clean = [text.replace(_SEPARATOR, "") for text in texts]
    return _SEPARATOR.join(clean).translate(_BARE).split(_SEPARATOR) if clean else []
