"""The facts about each language, as `languages.toml` gives them."""

import tomllib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Self

WordSet = frozenset[str]  # written with spaces between them


@dataclass(frozen=True, eq=False, repr=False)
class Profile(str):
    """One language's entry. As a string it is the code, so it compares and is stored as that."""

    code: str
    name: str
    has_spaces: bool = True  # between words; without them, errors are counted in characters
    quotes_whole: bool = False  # a title in such a script, inside a sentence, is one token
    script: str = ""  # OpenCC's conversion into the script that the language is written in
    elisions: WordSet = frozenset()  # words that an apostrophe joins to the next, as in `l'eau`
    letters: str = ""  # besides a to z, those that Transcribe takes in a custom vocabulary
    word_list: str = ""  # wordfreq's code, if it is another
    # What the speech engines call it, and Polly's default voices.
    espeak: str = ""
    polly: Sequence[str] = ()
    transcribe: str = ""
    # How numbers are read. English has readers of its own.
    num2words: Sequence[str] = ()  # its codes, the usual first; with none, CLDR's rules are used
    decimal_mark: str = ","
    point: str = ""  # the words for that mark, the usual first
    said_as: Mapping[str, Sequence[str]] = field(default_factory=dict)  # signs and short forms
    said_first: WordSet = frozenset()  # signs that are written after a number, and said before it
    number_forms: Mapping[str, Sequence[str]] = field(default_factory=dict)  # by a pattern
    clock: Mapping[str, Sequence[str]] = field(default_factory=dict)  # by the minute, or `any`
    # Words that a repair or a synonym must respect.
    negations: WordSet = frozenset()
    polar_words: WordSet = frozenset()  # like negations, each may be the whole of a value
    opposites: WordSet = frozenset()  # groups like `on|off`, never to be taken for one another
    reversing_prefixes: WordSet = frozenset()
    function_words: WordSet = frozenset()  # one may be misheard as another, and nothing changes
    time_words: WordSet = frozenset()
    fillers: WordSet = frozenset()
    endings: WordSet = frozenset()  # of inflections
    off_topic: str = ""  # sentences, a line each, that are meant for no assistant

    def __new__(cls, code: str, **_: Any) -> Self:
        return super().__new__(cls, code)

    @property
    def iso(self) -> str:
        """The two letters, with no region."""
        return self.code[:2]

    @property
    def error_rate(self) -> str:
        return "WER" if self.has_spaces else "CER"


def read_entries() -> Iterator[dict[str, Any]]:
    """The fields of each language's `Profile`. An entry with `like` starts from another's."""
    entries = tomllib.loads(Path(__file__).with_name("languages.toml").read_text("utf-8"))
    pairs = (pair.split("=") for pair in entries.pop("others").split())
    entries |= {code: {"name": name} for code, name in pairs}
    are_words = {each.name for each in fields(Profile) if each.type is WordSet}
    for code, own in entries.items():
        entry: dict[str, Any] = {"code": code, "espeak": code, "num2words": [code]}
        entry |= entries.get(own.pop("like", ""), {}) | own
        yield entry | {key: frozenset(entry[key].split()) for key in are_words & entry.keys()}
