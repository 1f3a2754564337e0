"""Picks one locale from an export that has several, since a corpus is in one language."""

import re
from collections.abc import Iterable
from pathlib import Path

from noisyfs.core.errors import NoisyfsError, listing
from noisyfs.corpus.corpus import Skipped
from noisyfs.language import find_language

ANOTHER_LOCALE = Skipped("another locale; --language chooses")
_LANGUAGES = "ar|cs|da|de|el|en|es|fi|fr|he|hi|hu|id|it|ja|ko|nb|nl|pl|pt|ro|ru|sv|th|tr|uk|vi|zh"
_LOCALE_IN_PATH = re.compile(rf"(?<![^/._\-])(?:[a-z]{{2}}[-_][A-Z]{{2}}|{_LANGUAGES})(?=[/._\-])")


def locales_of(files: Iterable[Path], folder: Path, wanted: str | None) -> dict[Path, str]:
    """The locale of each file whose path names one, as `de-DE.jsonl` and `de/train.csv` do.

    A bare code may be a word, as in `it.csv`, so it counts only beside the language wanted, or
    beside two other codes.
    """
    matches = {file: _LOCALE_IN_PATH.search(file.relative_to(folder).as_posix()) for file in files}
    found = {file: match[0] for file, match in matches.items() if match}
    languages = set(map(language_of, found.values()))
    are_codes = language_of(wanted or "en") in languages or len(languages) > 2
    return {file: name for file, name in found.items() if are_codes or len(name) > 2}


def locale_in_name(file: Path) -> str:
    """The locale of a file such as `de-DE.jsonl`. A bare code may be a word, so it is not taken."""
    match = _LOCALE_IN_PATH.search(file.name)
    return match[0] if match and len(match[0]) > 2 else ""


def language_of(locale: str) -> str:
    """`en` for `en-GB` or `en_US`. Chinese in each of its two scripts is a language."""
    known = find_language(locale)
    return known.code if known else _plain(locale).partition("-")[0]


def _plain(locale: str) -> str:
    return locale.lower().replace("_", "-")


def choose_locale(locales: Iterable[str], wanted: str | None, where: object) -> str:
    """The locale nearest to `wanted`. By default English, or else the only language there is."""
    found = sorted(set(locales))
    languages = set(map(language_of, found))
    if wanted is None and len(languages) == 1 and "en" not in languages:
        wanted = languages.pop()
    language = language_of(wanted or "en")
    preferred = (_plain(wanted or "en"), language, f"{language}-us", f"{language}-{language}")
    by_name = {_plain(locale): locale for locale in found if language_of(locale) == language}
    # The other script of Chinese will do where there is no choice.
    by_name = by_name or {_plain(each): each for each in found if each[:2] == language == "zh"}
    if not by_name:
        raise NoisyfsError(
            f"{where}: nothing is in the language {language}. "
            f"Choose from {listing(found, 30)} with --language."
        )
    return next(by_name[name] for name in (*preferred, *by_name) if name in by_name)
