"""Writes an assistant's values as hints for other recognisers, each within its target's limit."""

import logging
import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from itertools import groupby

from tokenizers import Tokenizer

from noisyfs.core.errors import NoisyfsError
from noisyfs.core.weights import Weights
from noisyfs.language import ENGLISH, Language
from noisyfs.repair.file import Repair

logger = logging.getLogger(__name__)

Risks = Mapping[str, float]  # for each wording that was spoken, the share of its clips misheard

_PROMPT_TOKENS = 223  # Whisper reads the end of its prompt, and drops the rest
# Deepgram takes 100 key terms of 500 tokens in all, and AssemblyAI 6 words in a term.
_KEY_TERMS, _KEY_TERM_TOKENS, _KEY_TERM_WORDS = 100, 500, 6
# Amazon Transcribe's limits on a custom vocabulary.
_TABLE_BYTES, _ENTRY_CHARACTERS = 50_000, 256
_TABLE_HEADER = "Phrase\tSoundsLike\tIPA\tDisplayAs\n"
_MOST_TRIED = 5_000  # wordings; no target has room for more
_LIGATURES = str.maketrans({"œ": "oe", "æ": "ae", "ø": "o", "ł": "l", "đ": "d", "’": "'"})
_LETTERS_SAID = re.compile(r"(?<![^\W\d_a-z])([A-Z]{1,4})(s?)(?![^\W\d_]|'[^s])")
_UNIT = re.compile(r"(?<=\d) ([a-z]{2,4})\b")  # its second reading is the one in full
_WORD = re.compile(r"[^\W\d_]+(?:'[^\W\d_]+)*")


def by_need(repair: Repair, risks: Risks | None = None) -> list[str]:
    """Rank the wordings that are worth a hint.

    First come those that were misheard, then names by their rarest word, then what holds a number,
    and last what was always heard right. Plain numbers and dates are left out: a hint would turn
    other numbers into them.
    """
    language, risks = repair.language, risks or {}
    ranks: dict[str, tuple[float, bool, bool, float, int]] = {}
    for slot, _, wording in repair.catalogue.entries():
        tokens = language.tokenise(wording)
        has_number = language.has_quantity(tokens)
        if not (has_number or language.time_words.intersection(tokens)) or any(
            _is_name(token, language) for token in tokens
        ):
            rarest = min(map(language.zipf_frequency, tokens), default=0)
            uses = repair.uses.get(slot, {}).get(wording, 0)
            risk = risks.get(wording)
            ranks[" ".join(wording.split())] = (-(risk or 0), risk == 0, has_number, rarest, -uses)
    return sorted(ranks, key=ranks.__getitem__)


def _is_name(token: str, language: Language) -> bool:
    """Whether a token is more than a part of a number or a date. A code such as `b12` is."""
    is_plain = token in language.time_words or token in language.function_words
    is_code = token[0].isalpha() and any(map(str.isdigit, token))
    return is_code or (token[0].isalpha() and not is_plain and not language.has_quantity([token]))


@cache
def token_counter(language: Language) -> Callable[[str], int]:
    """Count a text's tokens for Whisper. English has two tokenisers; the larger count is taken."""
    names = ["base", "base.en"] if language == ENGLISH else ["base"]
    files = (Weights.find(name, "openai/whisper-").file("tokenizer.json") for name in names)
    tokenisers = [Tokenizer.from_file(str(file)) for file in files]
    return lambda text: max(len(t.encode(f" {text}", add_special_tokens=False)) for t in tokenisers)


def _fitting(wordings: Sequence[str], room: int, language: Language) -> list[str]:
    """The first wordings that each bring a new word, and fit in `room` tokens with their commas."""
    kept, seen, count = [], set[str](), token_counter(language)
    for wording in wordings[:_MOST_TRIED]:
        words = set(language.tokenise(wording))
        if not words <= seen and (size := count(wording) + 1) <= room:
            kept.append(wording)
            seen, room = seen | words, room - size
    return kept


def whisper_prompt(repair: Repair, risks: Risks | None = None) -> str:
    """List the values as a prompt for any Whisper, such as its `initial_prompt`.

    The most needed come last, so that they survive if the caller puts other text before them.
    """
    kept = _fitting(by_need(repair, risks), _PROMPT_TOKENS, repair.language)
    return ", ".join(reversed(kept)) + "." * bool(kept)


def key_terms(repair: Repair, risks: Risks | None = None) -> str:
    """List the values as key terms for a hosted recogniser: one a line, the most needed first."""
    short = [text for text in by_need(repair, risks) if text.count(" ") < _KEY_TERM_WORDS]
    kept = _fitting(short, _KEY_TERM_TOKENS, repair.language)[:_KEY_TERMS]
    return "".join(f"{wording}\n" for wording in kept)


def check_vocabulary_language(language: Language) -> None:
    """Transcribe has a set of characters for each language, and refuses a table with any other."""
    if language != ENGLISH and not language.letters:
        raise NoisyfsError(f"noisyfs cannot write Transcribe's vocabulary in {language.name}")


def transcribe_vocabulary(repair: Repair, risks: Risks | None = None) -> str:
    """Give the text of a table for a custom vocabulary in Amazon Transcribe.

    Wordings in other scripts, and those past its limit of 50 kB, are left out and counted.
    """
    check_vocabulary_language(language := repair.language)
    wordings, lines = by_need(repair, risks), dict[str, str]()
    size, unwritable, unfitting = len(_TABLE_HEADER), 0, len(wordings[_MOST_TRIED:])
    is_phrase = re.compile(f"[A-Za-z{language.letters}'.-]+").fullmatch
    for wording in wordings[:_MOST_TRIED]:
        phrase = "-".join(_spoken_words(wording, language))
        line = f"{phrase}\t\t\t{wording}\n"
        if not is_phrase(phrase) or len(line) > _ENTRY_CHARACTERS:
            unwritable += 1
        elif size + len(line.encode()) > _TABLE_BYTES:
            unfitting += 1
        elif lines.setdefault(phrase.lower(), line) is line:
            size += len(line.encode())
    for count, reason in ((unwritable, "cannot write"), (unfitting, "has no room for")):
        if count:
            logger.warning(f"Left out {count:,} wordings that Transcribe's vocabulary {reason}.")
    return _TABLE_HEADER + "".join(lines.values())


def _spoken_words(wording: str, language: Language) -> Iterator[str]:
    """Yield words as Transcribe wants them: numbers spelt out, and `DB` as `D.B.`."""
    wording = unicodedata.normalize("NFC", wording).replace("’", "'")
    wording = _UNIT.sub(lambda unit: " " + language.readings(unit[1])[:2][-1], wording)
    words = wording.split()
    is_shouted = wording.isupper() and len(words) > 1 and all(map(_WORD.fullmatch, words))
    for number, part in enumerate([wording] if is_shouted else _LETTERS_SAID.split(wording)):
        if number % 3 == 1:
            yield "".join(f"{letter}." for letter in part)
            continue
        for is_word, run in groupby(part.split(), lambda word: bool(_WORD.fullmatch(word))):
            text = " ".join(run)
            said = text if is_word else " ".join(language.spell_out(language.tokenise(text)))
            yield from _WORD.findall(_in_own_letters(said.lower(), language))


def _in_own_letters(text: str, language: Language) -> str:
    """Take the accents off any letter that Transcribe lacks in this language."""
    bare = (
        char if char in language.letters else unicodedata.normalize("NFKD", char.casefold())
        for char in text.translate(_LIGATURES)
    )
    return re.sub("[\u0300-\u036f]", "", "".join(bare))
