"""All that depends on the language: tokens, readings, sounds, word lists and values."""

from noisyfs.language.profile import (
    ENGLISH,
    Language,
    check_same_language,
    find_language,
    language_named,
    stored_language,
)

__all__ = [
    "ENGLISH",
    "Language",
    "check_same_language",
    "find_language",
    "language_named",
    "stored_language",
]
