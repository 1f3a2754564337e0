"""Spelling as a way of saying a value: each language's names for letters, and what codes look like.

`spelling_steps` reads a text with these, and `spelling_runs` finds where something is spelled.
"""

import re
import tomllib
import unicodedata
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from noisyfs.language import Language

Phrase = tuple[str, ...]  # the `spelling_of` each word
_SEPARATOR = "\0"
_SHAPES = str.maketrans("012345678" + "bcdefghijklmnopqrstuvwxyz", "9" * 9 + "a" * 25)
_CODE = re.compile(r"[+(]?[A-Za-z0-9]+(?:(?:[-/ ]|\) ?| \()[A-Za-z0-9]+)*")
_DATE_OR_RANGE = re.compile(r"\d{4}-\d\d-\d\d|\d\d?[-/]\d\d?(?:[-/]\d{2,4})?|(?:19|20)\d\d-\d+")
_ROUND_AMOUNT = re.compile(r"[1-9]\d{0,2}(?: \d{3})+|[1-9]\d*00000")
_LEAST_DIGITS = 7  # a shorter number may be an amount, or a year
_LONGEST_LETTERS = 4  # in a row, in a code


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


def spellings_of(texts: Sequence[str]) -> list[str]:
    """Give `spelling_of` each of very many texts, quickly."""
    # `translate` is many times quicker on text that is all ASCII.
    joined = _SEPARATOR.join([text if text.isascii() else spelling_of(text) for text in texts])
    spellings = joined.translate(_BARE).split(_SEPARATOR)
    return spellings if len(spellings) == len(texts) else list(map(spelling_of, texts))


def shape_of(spelling: str) -> str:
    """Say where a spelling has letters and where digits: `w20ab` is `a99aa`."""
    return spelling.translate(_SHAPES)


def is_code(text: str) -> bool:
    """Whether people read this out character by character, as a postcode or a telephone number.

    Amounts, years, dates and names with a number in them, such as `25mg` and `heater 2`, are not.
    """
    if not _CODE.fullmatch(text) or _DATE_OR_RANGE.fullmatch(text) or _ROUND_AMOUNT.fullmatch(text):
        return False
    spelling = spelling_of(text)
    if spelling.isdigit():
        return len(spelling) >= _LEAST_DIGITS or (spelling[0] == "0" and len(spelling) > 2)
    groups = re.findall("[A-Za-z]+", text)
    has_words = any(len(group) > _LONGEST_LETTERS or not group.isupper() for group in groups)
    is_mixed = re.fullmatch(r"[a-z]{1,3}\d+(?:[a-z]{1,3}\d*)*", text.lower())
    is_amount = re.fullmatch("9+a+", shape_of(spelling))
    return not spelling.isalpha() and not is_amount and (bool(is_mixed) or not has_words)


def said_aloud(text: str, language: Language) -> str:
    """Write a code as people say it, for a synthesiser: `W2 0AB` is `W two, zero eigh B`.

    Any other text is left as it is.
    """
    if not is_code(text):
        return text
    groups = re.findall("[A-Za-z0-9]+", text)
    if len(groups) == 1 and len(text) >= _LEAST_DIGITS:  # people pause after every three or four
        groups = re.findall(r"\w{2,4}$|\w{3}", groups[0])
    plus = language.readings("+")[:1] if text[0] == "+" else ()

    def name(char: str) -> str:
        usual = language.readings(char)[0] if char.isdigit() else char.upper()
        return alphabet_of(language).aloud.get(char.lower(), usual)

    return " ".join([*plus, ", ".join(" ".join(map(name, group)) for group in groups)])


@dataclass(frozen=True)
class Alphabet:
    """How one language's speakers spell. Each table leads from a phrase to what it stands for.

    Attributes:
        names: Of letters and digits, and the words of spelling alphabets, such as NATO's.
        code_words: Those of `names` that are from a spelling alphabet.
        heard_as: Everyday words that a recogniser writes for a letter or a digit.
        alike: By character, those whose names sound like its own.
        as_in: What links a letter to a word that starts with it, as in "b for Bob".
        repeats: How often the next character comes, as in "double l".
        silent: Words such as "space" and "capital", which add no letter.
        signs: Those of an e-mail address.
        before_spelling: Words that stand between a word and its spelling, such as "that's".
        after_i: Words that show an "I" before them to be no letter.
        aloud: By letter, what to give a synthesiser that would take it for a word, as it does "a".
    """

    names: Mapping[Phrase, list[str]]
    code_words: frozenset[Phrase]
    heard_as: Mapping[Phrase, list[str]]
    alike: Mapping[str, str]
    as_in: frozenset[Phrase]
    repeats: Mapping[Phrase, list[str]]
    silent: frozenset[str]
    signs: Mapping[Phrase, list[str]]
    before_spelling: frozenset[str]
    after_i: frozenset[str]
    aloud: Mapping[str, str]


@cache
def alphabet_of(language: Language) -> Alphabet:
    """Give a language's entry in `spelling.toml`, with what all languages share."""
    entries = tomllib.loads(Path(__file__).with_name("spelling.toml").read_text("utf-8"))

    def items(key: str) -> list[str]:
        return " ".join(
            entries.get(part, {}).get(key, "") for part in (language.iso, "any")
        ).split()

    def table(*keys: str) -> dict[Phrase, list[str]]:
        found = defaultdict(list)
        for meant, _, phrases in (item.partition("=") for key in keys for item in items(key)):
            for phrase in phrases.split("|"):
                found[tuple(phrase.split("_"))].append(meant)
        return dict(found)

    alike: dict[str, str] = defaultdict(str)
    for group in items("alike"):
        for char in group:
            alike[char] += group.replace(char, "")
    return Alphabet(
        names=table("names", "code_words"),
        code_words=frozenset(table("code_words")),
        heard_as=table("heard_as"),
        alike=dict(alike),
        as_in=frozenset(tuple(phrase.split("_")) for phrase in items("as_in")),
        repeats=table("repeats"),
        silent=frozenset(items("silent")),
        signs=table("signs"),
        before_spelling=frozenset(items("before_spelling")),
        after_i=frozenset(items("after_i")),
        aloud={meant: " ".join(phrase) for phrase, (meant,) in table("aloud").items()},
    )
