"""Tokens and values for users' own programs, where the language may be left out.

Code in the package calls the methods of a `Language`, so that it cannot forget one.
"""

from collections.abc import Sequence

from noisyfs.language import language_named, stored_language
from noisyfs.language.tokens import TOKENISER_VERSION


def tokenise(text: str, version: int = TOKENISER_VERSION, language: str | None = None) -> list[str]:
    """Split a text into lower-case tokens, keeping every mark that is part of a value.

    `What's -18°C at 6:45, Dr. Lee?` gives `what 's -18 ° c at 6:45 dr lee`.

    Args:
        text: Any text.
        version: The rules to follow. Version 1 is for files that were made with it.
        language: The text's, such as `fr`, which parts `l'eau`. By default English.
    """
    return stored_language(language or "en", version).tokenise(text)


def same_value(
    first: Sequence[str], second: Sequence[str], language: str | None = None, slot: str = ""
) -> bool:
    """Whether a person would say the same for two runs of tokens, and mean the same quantity.

    `language` is English by default. The `slot`'s name helps to tell a version from an amount.
    """
    return language_named(language or "en").same_value(first, second, slot)
