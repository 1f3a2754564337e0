"""The user's pronunciations, for names that a synthesiser would say wrongly."""

import re
import unicodedata
from collections.abc import Mapping
from pathlib import Path
from typing import Literal, NamedTuple

import regex

from noisyfs.core.errors import NoisyfsError, located
from noisyfs.core.hashing import content_hash
from noisyfs.core.records import read_records, text_field
from noisyfs.language import Language
from noisyfs.language.tokens import UNSPACED

PHONEME_BLOCK = re.compile(r"(\[\[.*?\]\])")  # Piper's markup, which `spoken` strips from a text
_WORD_COLUMNS, _SOUND_COLUMNS = ("word", "value"), ("say", "pronunciation")
_COMMON_ZIPF = 3.0  # once in a million words


class Pronunciation(NamedTuple):
    """How a synthesiser says a text."""

    phonemes: str  # in IPA
    # eSpeak's rules and exceptions were tuned on common words; for a rare one it guesses.
    origin: Literal["dictionary", "guessed", "given"]


class Pronunciations:
    """How to say words or phrases, in any letter case: respelt, or in IPA between slashes."""

    def __init__(self, table: Mapping[str, str], language: Language) -> None:
        self._language = language
        self._sounds = {
            unicodedata.normalize("NFC", language.spoken(word).lower()): _marked_up(
                word, sound, language
            )
            for word, sound in table.items()
        }
        longest_first = sorted(filter(None, self._sounds), key=len, reverse=True)
        words = "|".join(map(re.escape, longest_first)) or "(?!)"
        spaced = rf"[\w--{UNSPACED}]"
        self._pattern = regex.compile(
            rf"(?<!{spaced})(?:{words})(?!{spaced})", regex.IGNORECASE | regex.VERSION1
        )

    @classmethod
    def load(
        cls, source: str | Path | Mapping[str, str] | None, language: Language
    ) -> "Pronunciations":
        """From a mapping, or a table with the columns `word` and `say`."""
        if source is None or isinstance(source, Mapping):
            return cls(source or {}, language)
        table: dict[str, str] = {}
        for where, record in read_records(Path(source), [_WORD_COLUMNS, _SOUND_COLUMNS]):
            with located(where):
                word, say = text_field(record, *_WORD_COLUMNS), text_field(record, *_SOUND_COLUMNS)
                if not (word and say and _marked_up(word, say, language)):
                    raise NoisyfsError("a row needs `word` and `say`")
                if table.setdefault(word.lower(), say) != say:
                    raise NoisyfsError(f"a second, different pronunciation of {word!r}")
        return cls(table, language)

    @property
    def settings(self) -> dict[str, str]:
        """What a manifest records of them."""
        return {"pronunciations": content_hash(self._sounds)} if self._sounds else {}

    @property
    def has_phonemes(self) -> bool:
        return any(map(PHONEME_BLOCK.match, self._sounds.values()))

    def apply(self, text: str) -> str:
        """The text as the synthesiser should get it."""
        return self._pattern.sub(lambda match: self._sounds.get(match[0].lower(), match[0]), text)

    def origin(self, text: str) -> Literal["dictionary", "guessed", "given"]:
        """Where the sound of a text comes from. One guessed word makes it a guess."""
        rest = self._pattern.sub(" ", text)
        words = self._language.tokenise(
            " ".join(re.findall(r"[^\W\d_]+", re.sub(r"n?'\w+", "", rest)))
        )
        if any(self._language.zipf_frequency(word) < _COMMON_ZIPF for word in words):
            return "guessed"
        return "dictionary" if rest == text else "given"


def _marked_up(word: str, sound: str, language: Language) -> str:
    """A pronunciation as the synthesiser gets it: IPA in Piper's markup, or plain words."""
    ipa = re.fullmatch(r"/([^\[\]/]+)/", sound.strip())
    if said := f"[[{ipa[1]}]]" if ipa else language.spoken(sound):
        return said
    raise NoisyfsError(f"the pronunciation of {word!r} is empty")
