"""Version 1 of the token rules, which stored benchmarks, models and cache keys were made with.

It drops signs and leading points. It must never change, or those files would no longer match.
"""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

from noisyfs.language.memo import WORDS
from noisyfs.language.tokens import Tokeniser

_CLITICS = ("n't", "'s", "'d", "'m", "'re", "'ve", "'ll")
_APOSTROPHES = {"’": "'", "‘": "'", "ʼ": "'"}
_CLITIC_AFTER_PUNCTUATION = re.compile(r"\W*(?:'s|'d|'m|'re|'ve|'ll)")


def _fold(text: str) -> str:
    if text.isascii():
        return text.lower()
    return "".join(_APOSTROPHES.get(char) or char.lower()[0] for char in text)


def _is_sign(char: str) -> bool:
    """Whether this is a symbol that is said aloud, so that dropping it would change a value."""
    return char in "%°" or unicodedata.category(char) == "Sc"


def _is_word_character(char: str) -> bool:
    is_accent = unicodedata.category(char)[0] == "M" and char not in "\ufe0e\ufe0f"
    return char.isalnum() or is_accent or _is_sign(char)


@lru_cache(maxsize=WORDS)
def _split_word(word: str) -> tuple[str, ...]:
    kept = [index for index, char in enumerate(word) if _is_word_character(char)]
    if not kept:
        return ("&",) if "&" in word else ()
    start, end = kept[0], kept[-1] + 1
    if _CLITIC_AFTER_PUNCTUATION.fullmatch(word, 0, end) and word[start - 1] == "'":
        start -= 1
    core, clitics = word[start:end], []
    while clitic := next((c for c in _CLITICS if core.endswith(c) and core != c), None):
        clitics.append(clitic)
        core = core.removesuffix(clitic)
    tokens = (*_split_word(core), *reversed(clitics)) if clitics else (core,)
    return ("&",) * ("&" in word[:start]) + tokens + ("&",) * ("&" in word[end:])


def tokenise(text: str) -> list[str]:
    """Split into tokens: `What's on at 6:45, Dr. Lee?` gives `what 's on at 6:45 dr lee`."""
    words = _fold(unicodedata.normalize("NFC", text)).split()
    return [token for word in words for token in _split_word(word)]


def text_key(text: str) -> str:
    """The key that tells texts apart: the text without its case, spacing and punctuation."""
    if text.isascii():
        return "".join(filter(str.isalnum, text.lower()))
    folded = unicodedata.normalize("NFKC", _fold(text)).casefold()
    return "".join(char for char in folded if _is_word_character(char) and not _is_sign(char))


class FirstTokeniser(Tokeniser):
    """These rules as a language's tokeniser, for `stored_language`."""

    def tokenise(self, text: str) -> list[str]:
        return tokenise(text)

    def text_key(self, text: str) -> str:
        return text_key(text)

    def join(self, tokens: Sequence[str]) -> str:
        return "".join(token if self._is_clitic(token) else f" {token}" for token in tokens).strip()
