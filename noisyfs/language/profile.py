"""Each language's entry in `languages.toml`, and the language that is in force.

As with `decimal`'s context, tokens, sounds and values follow the language in force, which is
English until `in_language` sets another. Whatever has a language of its own (a job, a model, a
repair, an engine) sets it around its work, since it does not pass to other threads.
"""

import re
import tomllib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, fields
from functools import cache, lru_cache, wraps
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

from noisyfs.core.errors import NoisyfsError, listing

ENGLISH = "en"
Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
Words = frozenset[str]  # written with spaces between them
_ALIASES = {"nb": "no", "cmn": "zh", "zh-hant": "zh-tw", "zh-hk": "zh-tw"}
_IN_FORCE = ContextVar("language", default=ENGLISH)


@dataclass(frozen=True, eq=False)
class Language:
    """What noisyfs knows of one language. An entry with `like` starts from another's."""

    code: str
    name: str
    has_spaces: bool = True  # between words; without them, errors are counted in characters
    script: str = ""  # OpenCC's conversion into the script that the language is written in
    elisions: Words = frozenset()  # words that an apostrophe joins to the next, as in `l'eau`
    letters: str = ""  # besides a to z, those that Transcribe takes in a custom vocabulary
    word_list: str = ""  # wordfreq's code, if it is another
    # The engines. Without `piper`, voices are taken from its catalogue.
    espeak: str = ""
    piper: Sequence[str] = ()
    polly: Sequence[str] = ()
    transcribe: str = ""
    # How numbers are read, beyond what num2words knows. English has readers of its own.
    decimal_mark: str = ","
    point: str = ""  # the words for that mark, the usual first
    said_as: Mapping[str, Sequence[str]] = field(default_factory=dict)  # signs and short forms
    said_first: Words = frozenset()  # signs that are written after a number, and said before it
    number_forms: Mapping[str, Sequence[str]] = field(default_factory=dict)  # by a pattern
    clock: Mapping[str, Sequence[str]] = field(default_factory=dict)  # by the minute, or `any`
    # Words that a repair or a synonym must respect.
    negations: Words = frozenset()
    polar_words: Words = frozenset()  # like negations, each may be the whole of a value
    opposites: Words = frozenset()  # groups like `on|off`, never to be taken for one another
    reversing_prefixes: Words = frozenset()
    function_words: Words = frozenset()  # one may be misheard as another, and nothing changes
    time_words: Words = frozenset()
    fillers: Words = frozenset()
    endings: Words = frozenset()  # of inflections
    person_slots: Words = frozenset()  # parts of the names of slots that hold people
    off_topic: str = ""  # sentences, a line each, that are meant for no assistant

    @property
    def iso(self) -> str:
        """The two letters, with no region."""
        return self.code[:2]

    @property
    def is_english(self) -> bool:
        return self.code == ENGLISH

    @property
    def error_rate(self) -> str:
        return "WER" if self.has_spaces else "CER"


@cache
def languages() -> dict[str, Language]:
    """Every language, by its code."""
    entries = tomllib.loads(Path(__file__).with_name("languages.toml").read_text("utf-8"))
    pairs = (pair.split("=") for pair in entries.pop("others").split())
    entries |= {code: {"name": name} for code, name in pairs}
    are_words = {each.name for each in fields(Language) if each.type is Words}
    found = {}
    for code, own in entries.items():
        entry = {"espeak": code} | entries.get(own.pop("like", ""), {}) | own
        entry |= {key: frozenset(entry[key].split()) for key in are_words & entry.keys()}
        found[code] = Language(code, **entry)
    return found


def find_language(locale: str) -> Language | None:
    """The language of a code or a locale, such as `de`, `de-AT` or `zh_TW`."""
    parts = re.split("[-_]", locale.strip().lower())
    names = ("-".join(parts[:size]) for size in (2, 1))
    return next(filter(None, (languages().get(_ALIASES.get(name, name)) for name in names)), None)


@lru_cache(maxsize=256)
def language_named(locale: str) -> Language:
    """As `find_language`, for a language that a user or a stored file names."""
    if found := find_language(locale):
        return found
    raise NoisyfsError(f"unknown language {locale!r}: use {listing(sorted(languages()), 100)}")


def current_language() -> Language:
    return language_named(_IN_FORCE.get())


def is_english() -> bool:
    return _IN_FORCE.get() == ENGLISH


@contextmanager
def in_language(locale: str | None) -> Iterator[Language]:
    """Put a language in force inside the block. None leaves it as it is."""
    earlier = _IN_FORCE.set(language_named(locale or _IN_FORCE.get()).code)
    try:
        yield current_language()
    finally:
        _IN_FORCE.reset(earlier)


def in_own_language(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Run a method or a function in the `language` of its first argument."""

    @wraps(function)
    def run(*arguments: Arguments.args, **options: Arguments.kwargs) -> Result:
        with in_language(getattr(arguments[0], "language", None)):
            return function(*arguments, **options)

    return run


def cached_by_language(size: int) -> Callable[[Callable[..., Result]], Callable[..., Result]]:
    """`lru_cache`, for a function whose answer depends on the language in force."""

    def decorate(function: Callable[..., Result]) -> Callable[..., Result]:
        cached = lru_cache(size)(lambda _, *arguments: function(*arguments))

        @wraps(function)
        def call(*arguments: Any) -> Result:
            return cached(_IN_FORCE.get(), *arguments)

        return call

    return decorate
