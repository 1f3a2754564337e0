"""Practice requests with self-corrections, and fluent ones that look as if they had one."""

import random
import tomllib
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from noisyfs.corpus.utterance import Utterance
from noisyfs.language import Language
from noisyfs.models.embeddings.base import Tokens
from noisyfs.models.recommended.practice import TemplateExpander, expanded

# The chances with which a correction is varied.
_AT_END, _HAS_FILLER, _HAS_ENDING, _JOINS_TWO_CUES = 0.35, 0.15, 0.2, 0.12
_OLD = "oldvalue"  # one token, which stands for that value in a cue
_WORDS_REPEATED = (0, 0, 0, 0, 0, 1, 1, 1, 2, 3)  # of those before the value


class SpokenRequest(NamedTuple):
    """A request as it was said, with the words that were meant."""

    tokens: Tokens
    is_cue: list[bool]
    names_old: list[bool]  # whether the old value is said again after this token
    meant: Tokens


@cache
def practice_speech() -> dict[str, dict[str, str]]:
    """Read the practice phrases, by language."""
    return tomllib.loads(Path(__file__).with_name("practice_speech.toml").read_text("utf-8"))


def template_rows(
    language: Language, kind: str, count: int, chance: random.Random
) -> list[list[Utterance]]:
    """Make `count` rows of each of a language's `ordinary` requests, or of its `templates`."""
    phrases = practice_speech()[language]
    expander = TemplateExpander(chance, language, phrases.get("values", "").splitlines())
    return [
        [expander.plain_utterance(template) for _ in range(count)]
        for template in phrases.get(kind, "").splitlines()
    ]


def _filler(language: Language, chance: random.Random) -> list[str]:
    return language.tokenise(chance.choice(practice_speech()[language]["fillers"].split("|")))


def fluent(row: Utterance, chance: random.Random) -> SpokenRequest:
    """Say a row with no correction, though perhaps with a hesitation or a repeated word."""
    tokens, place = list(row.tokens), chance.randrange(len(row.tokens))
    if chance.random() < _HAS_FILLER:
        tokens[place:place] = chance.choice([_filler(row.language, chance), tokens[place:][:2]])
    unmarked = [False] * len(tokens)
    return SpokenRequest(tuple(tokens), unmarked, unmarked, tuple(tokens))


def corrected(row: Utterance, others: list[Utterance], chance: random.Random) -> SpokenRequest:
    """Say a row with another row's value first, and then take that back, if any has one."""
    choices = [
        (span, value)
        for span in row.spans
        for other in others
        for label, value in other.values
        if label == span.label and value != row.tokens[span.start : span.end]
    ]
    if not choices:
        return fluent(row, chance)
    (_, start, end), old = chance.choice(choices)
    language, phrases = row.language, practice_speech()[row.language]

    def words(phrase: str) -> list[str]:
        return language.tokenise(expanded(phrase, chance).replace("OLD", _OLD))

    cues = chance.sample(phrases["cues"].splitlines(), 1 + (chance.random() < _JOINS_TWO_CUES))
    cue = _filler(language, chance) * (chance.random() < _HAS_FILLER) + words(" ".join(cues))
    head, rest = row.tokens[:start], row.tokens[end:]
    new = row.tokens[max(start - chance.choice(_WORDS_REPEATED), 0) : end]
    early, late = (rest, ()) if chance.random() < _AT_END else ((), rest)
    ending = words(chance.choice(phrases["endings"].split("|"))) * (chance.random() < _HAS_ENDING)
    parts = (*head, *old, *early), cue, new, ending * (not late or _OLD in ending), late
    marked = [(token, bool(number % 2)) for number, part in enumerate(parts) for token in part]
    said = [
        (word, is_cue, following == _OLD)
        for (token, is_cue), (following, _) in pairwise([*marked, ("", False)])
        for word in (old if token == _OLD else [token])
    ]
    tokens, is_cue, names_old = zip(*said, strict=True)
    return SpokenRequest(tokens, list(is_cue), list(names_old), row.tokens)
