"""Finds languages by their codes. There is one object for each, so its caches are shared."""

import re
from dataclasses import replace
from functools import cache

from noisyfs.core.errors import NoisyfsError, listing
from noisyfs.language.base import Language
from noisyfs.language.english import English
from noisyfs.language.profile import read_entries
from noisyfs.language.tokens import TOKENISER_VERSION

_ALIASES = {"nb": "no", "cmn": "zh", "zh-hant": "zh-tw", "zh-hk": "zh-tw"}
_CLASSES = {"en": English}  # the languages that have rules of their own

LANGUAGES: dict[str, Language] = {
    entry["code"]: _CLASSES.get(entry["code"], Language)(**entry) for entry in read_entries()
}
ENGLISH = LANGUAGES["en"]


def find_language(locale: str) -> Language | None:
    """The language of a code or a locale, such as `de`, `de-AT` or `zh_TW`."""
    parts = re.split("[-_]", locale.strip().lower())
    names = ("-".join(parts[:size]) for size in (2, 1))
    return next(filter(None, (LANGUAGES.get(_ALIASES.get(name, name)) for name in names)), None)


def language_named(locale: str) -> Language:
    """As `find_language`, for a language that a user or a stored file names."""
    if found := LANGUAGES.get(locale) or find_language(locale):
        return found
    raise NoisyfsError(f"unknown language {locale!r}: use {listing(sorted(LANGUAGES), 100)}")


def stored_language(locale: str, tokeniser_version: int) -> Language:
    """The language of stored rows or of a stored model, with the tokeniser that made them."""
    language = language_named(locale)
    if tokeniser_version == TOKENISER_VERSION:
        return language
    if tokeniser_version == 1:
        return _with_first_tokeniser(language)
    raise NoisyfsError(
        f"there is no version {tokeniser_version} of the tokeniser. Upgrade noisyfs."
    )


@cache
def _with_first_tokeniser(language: Language) -> Language:
    return replace(language, tokeniser_version=1)


def check_same_language(what: str, its: Language, other: str, others: Language) -> None:
    """Refuse to use a part, such as "the repair", with one in another language."""
    if its.iso != others.iso:
        raise NoisyfsError(f"{what} is in {its.name}, but {other} is in {others.name}")
