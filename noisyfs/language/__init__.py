"""Languages: how each one's texts are split, read aloud and compared."""

from noisyfs.language.base import Language
from noisyfs.language.registry import (
    ENGLISH,
    LANGUAGES,
    check_same_language,
    find_language,
    language_named,
    stored_language,
)

__all__ = [
    "ENGLISH",
    "LANGUAGES",
    "Language",
    "check_same_language",
    "find_language",
    "language_named",
    "stored_language",
]
