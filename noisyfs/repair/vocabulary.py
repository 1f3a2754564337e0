"""Writes an assistant's words in the forms that other recognisers take as a hint."""

import logging
import re
import unicodedata
from collections.abc import Iterator
from itertools import groupby

from noisyfs.core.errors import NoisyfsError
from noisyfs.language.profile import current_language, in_own_language
from noisyfs.language.readings import spell_out
from noisyfs.language.tokens import tokenise
from noisyfs.repair.file import Repair
from noisyfs.repair.grammar import everyday_log_probability

logger = logging.getLogger(__name__)

_PROMPT_BYTES = 500  # Whisper reads the last 223 tokens, and a name takes one for 2 or 3 bytes
# Amazon Transcribe's limits on a custom vocabulary.
_TABLE_BYTES, _ENTRY_CHARACTERS = 50_000, 256
_TABLE_HEADER = "Phrase\tSoundsLike\tIPA\tDisplayAs\n"
_PHRASE_WORD = re.compile(r"[A-Za-z]+(?:'[A-Za-z]+)?|(?:[A-Z]\.)+")
_DISPLAYABLE = re.compile(r"[A-Za-z0-9][A-Za-z0-9'. -]*")
_ACRONYM = re.compile(r"(?<![A-Z])([A-Z]{2,4})(s?)(?![A-Za-z])")


def _by_need(repair: Repair) -> list[str]:
    """Rank the wordings: first those that are often asked for, and have a word that is rare."""
    needs: dict[str, float] = {}
    for slot in repair.catalogue.slots:
        uses = sum(repair.uses.get(slot, {}).values()) + 1
        for wording, share in repair.wordings(slot).items():
            rarity = -min(map(everyday_log_probability, tokenise(wording)), default=0)
            needs[wording] = needs.get(wording, 0) + uses * share * rarity**2
    return sorted(needs, key=lambda wording: -needs[wording])


@in_own_language
def whisper_prompt(repair: Repair) -> str:
    """List the assistant's values as a prompt for any Whisper, such as its `initial_prompt`.

    A wording is left out if it brings no new word, or if the prompt is full.
    """
    kept, seen, size = [], set[str](), 0
    for wording in _by_need(repair):
        words, length = set(tokenise(wording)), len(wording.encode()) + len(", ")
        if not words <= seen and size + length <= _PROMPT_BYTES:
            kept.append(" ".join(wording.split()))
            seen, size = seen | words, size + length
    return ", ".join(kept) + "." * bool(kept)


def check_vocabulary_language() -> None:
    """Transcribe has a set of characters for each language, and refuses a table with any other."""
    if not ((language := current_language()).is_english or language.letters):
        raise NoisyfsError(f"noisyfs cannot write Transcribe's vocabulary in {language.name}")


@in_own_language
def transcribe_vocabulary(repair: Repair) -> str:
    """Give the text of a table for a custom vocabulary in Amazon Transcribe.

    Wordings in other scripts, and those past its limit of 50 kB, are left out and counted.
    """
    check_vocabulary_language()
    lines: dict[str, str] = {}
    size, unwritable, unfitting = len(_TABLE_HEADER), 0, 0
    letters = current_language().letters
    as_ascii = str.maketrans(dict.fromkeys(letters + letters.upper(), "x"))
    for wording in _by_need(repair):
        plain = "".join(char if char.lower() in letters else _bare(char) for char in wording)
        plain = " ".join(plain.replace("’", "'").split())
        words = list(_spoken_words(plain))
        phrase, shown = (
            "-".join(words),
            plain if _DISPLAYABLE.fullmatch(plain.translate(as_ascii)) else " ".join(words),
        )
        line = f"{phrase}\t\t\t{shown}\n"
        if (
            not words
            or len(line) > _ENTRY_CHARACTERS
            or not all(_PHRASE_WORD.fullmatch(word.translate(as_ascii)) for word in words)
        ):
            unwritable += 1
        elif size + len(line) > _TABLE_BYTES:
            unfitting += 1
        elif lines.setdefault(phrase.lower(), line) is line:
            size += len(line)
    for count, reason in ((unwritable, "cannot write"), (unfitting, "has no room for")):
        if count:
            logger.warning(f"Left out {count:,} wordings that Transcribe's vocabulary {reason}.")
    return _TABLE_HEADER + "".join(lines.values())


def _bare(character: str) -> str:
    return re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", character))


def _spoken_words(wording: str) -> Iterator[str]:
    """Yield words as Transcribe wants them: numbers spelt out, and `DB` as `D.B.`."""
    is_shouted = wording.isupper() and " " in wording  # then capitals do not mark an acronym
    parts = [wording] if is_shouted else _ACRONYM.split(wording)
    for number, part in enumerate(parts):
        if number % 3 == 1:
            yield "".join(f"{letter}." for letter in part)
            continue
        for is_plain, words in groupby(part.split(), lambda w: bool(_PHRASE_WORD.fullmatch(w))):
            text = " ".join(words).lower()
            yield from text.split() if is_plain else spell_out(tokenise(text))
