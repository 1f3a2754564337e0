"""Each language's entry in `languages.toml`, and the language that is in force.

As with `decimal`'s context, tokens, sounds and values follow the language in force, which is
English until `in_language` sets another. Whatever has a language of its own (a job, a model, a
repair, an engine) sets it around its work, since it does not pass to other threads.
"""

import re
import tomllib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, fields, replace
from functools import cache, lru_cache, wraps
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar

from noisyfs.core.errors import NoisyfsError, listing

if TYPE_CHECKING:
    from noisyfs.language.sounds import Sound
    from noisyfs.language.values import Value

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
Words = frozenset[str]  # written with spaces between them
_ALIASES = {"nb": "no", "cmn": "zh", "zh-hant": "zh-tw", "zh-hk": "zh-tw"}
_IN_FORCE = ContextVar("language", default="en")


@dataclass(frozen=True, eq=False, repr=False)
class Language(str):
    """What noisyfs knows of one language. An entry with `like` starts from another's."""

    code: str
    name: str
    tokeniser_version: int = 2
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

    def __new__(cls, code: str, *_: Any, **__: Any) -> "Language":
        return super().__new__(cls, code)

    def __reduce__(self) -> tuple[Any, ...]:
        return stored_language, (self.code, self.tokeniser_version)

    def _call(self, module: str, function: str, *arguments: Any) -> Any:
        earlier = _IN_FORCE.set(self.code)
        try:
            return _function(module, function)(*arguments)
        finally:
            _IN_FORCE.reset(earlier)

    def tokenise(self, text: str) -> list[str]:
        return self._call("tokens", "tokenise", text, self.tokeniser_version)

    def text_key(self, text: str) -> str:
        return self._call("tokens", "text_key", text, self.tokeniser_version)

    def join_tokens(self, tokens: Sequence[str]) -> str:
        return self._call("tokens", "join_tokens", tokens, self.tokeniser_version)

    def value_range(
        self, text: str, tokens: Sequence[str], start: int, end: int
    ) -> tuple[int, int]:
        return self._call("tokens", "value_range", text, tokens, start, end)

    def same_value(self, first: Sequence[str], second: Sequence[str], slot: str = "") -> bool:
        return self._call("values", "same_value", first, second)

    def kept_values(self, reference: Iterable["Value"], found: Iterable["Value"]) -> list[bool]:
        return self._call("values", "kept_values", reference, found)

    def numbers_in(self, tokens: Sequence[str]) -> tuple[str, ...]:
        return self._call("meaning", "numbers_in", tokens)

    def same_numbers(self, first: Sequence[str], second: Sequence[str]) -> bool:
        return self._call("meaning", "same_numbers", first, second)

    def has_quantity(self, tokens: Sequence[str]) -> bool:
        return self._call("meaning", "has_quantity", tokens)

    def is_reversed(self, said: set[str], heard: set[str]) -> bool:
        return self._call("meaning", "is_reversed", said, heard)

    def holds_people(self, slot_name: str, values: Sequence[Sequence[str]] = ()) -> bool:
        return self._call("kinds", "holds_people", slot_name, values)

    def is_unit(self, token: str) -> bool:
        return (token,) in _function("units", "UNITS")

    def inner_edges(self, tokens: Sequence[str]) -> set[int]:
        return self._call("senses", "inner_edges", tokens)

    def readings(self, token: str) -> tuple[str, ...]:
        return self._call("readings", "readings", token)

    def is_plain_word(self, token: str) -> bool:
        return self._call("readings", "is_plain_word", token)

    def spell_out(self, tokens: Sequence[str]) -> list[str]:
        return self._call("readings", "spell_out", tokens)

    def spoken_order(self, tokens: Sequence[str]) -> list[int]:
        return self._call("readings", "spoken_order", tokens)

    def sound_of(self, tokens: Sequence[str]) -> "Sound":
        return self._call("sounds", "sound_of", tokens)

    def sounds_of(
        self, reference: Sequence[str], heard: Sequence[str]
    ) -> tuple[list["Sound"], list["Sound"]]:
        return self._call("sounds", "sounds_of", reference, heard)

    def sounds_in_bulk(self, words: Sequence[str]) -> list["Sound"]:
        return self._call("sounds", "sounds_in_bulk", words)

    def sound_classes(self, phonemes: str) -> str:
        return self._call("sounds", "sound_classes", phonemes)

    def speakable(self, text: str) -> str:
        return self._call("speakable", "speakable", text)

    def spoken(self, text: str) -> str:
        return self._call("speakable", "spoken", text)

    def in_own_script(self, text: str) -> str:
        return self._call("aloud", "in_own_script", text)

    def frequencies(self) -> dict[str, float]:
        return self._call("vocabulary", "frequencies")

    def zipf_frequency(self, word: str) -> float:
        return self._call("vocabulary", "zipf_frequency", word)

    def sound_alikes(self, said: tuple[str, ...], words: int) -> list[tuple[str, ...]]:
        return self._call("vocabulary", "sound_alikes", said, words)

    def respellings(self, word: str) -> list[str]:
        return self._call("vocabulary", "respellings", word)

    def normalise(self, text: str) -> str:
        return self._call("wer", "normalise", text)

    def error_counts(
        self, reference: str, tokens: Sequence[str], hypothesis: str
    ) -> dict[str, int]:
        return self._call(
            "wer", "error_counts", reference, tokens, hypothesis, self.tokeniser_version
        )

    def normalised_wer(self, references: Iterable[str], hypotheses: Iterable[str]) -> float:
        return self._call("wer", "normalised_wer", references, hypotheses)


@cache
def _function(module: str, name: str) -> Any:
    return getattr(import_module(f"noisyfs.language.{module}"), name)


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


ENGLISH = language_named("en")


@cache
def stored_language(code: str, tokeniser_version: int) -> Language:
    """The language of stored rows or a stored model, with the tokeniser that made them."""
    language = language_named(code)
    if tokeniser_version == language.tokeniser_version:
        return language
    return replace(language, tokeniser_version=tokeniser_version)


def check_same_language(what: str, its: Language, other: str, others: Language) -> None:
    """Refuse to use a part, such as "the repair", with one in another language."""
    if its.iso != others.iso:
        raise NoisyfsError(f"{what} is in {its.name}, but {other} is in {others.name}")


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
