"""Tells a garbled request from a different one."""

import re
from collections.abc import Sequence

from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import extractOne

from noisyfs.corpus.utterance import Utterance
from noisyfs.language.readings import readings
from noisyfs.language.sounds import sound_of
from noisyfs.projection.differences import line_up

_NEGATIONS = {"no", "not", "n't", "never", "without", "cannot", "none", "nothing", "off"}
# Model-written. Each group is of words that must not be taken for one another.
_OPPOSITES = """
    on|off up|down in|out open|close|shut start|stop|end play|pause yes|no hi|bye more|less|fewer
    add|remove|delete buy|sell to|from before|after first|last next|last|previous left|right
    high|low higher|lower raise|lower warmer|cooler|colder hot|cold am|pm a.m|p.m|pm am|p.m
    accept|reject|decline confirm|cancel send|receive with|without increase|decrease can|ca
    monday|tuesday|wednesday|thursday|friday|saturday|sunday today|tomorrow|yesterday|tonight
"""
_RIVALS = [set(group.split("|")) for group in _OPPOSITES.split()]
_NEARLY_THE_SAME = 0.25  # edits per sound
_REVERSING_PREFIXES = ("un", "dis", "de", "non")
_NUMBER_WORDS = re.compile(
    r"\b(?:zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|\w+teen"
    r"|(?:twen|thir|for|fif|six|seven|eigh|nine)ty|hundred|thousand|million)\b"
)


def _numbers(tokens: Sequence[str]) -> list[str]:
    return _NUMBER_WORDS.findall(" ".join(readings(token)[0] for token in tokens))


def _is_reversed(said: set[str], heard: set[str]) -> bool:
    return (
        bool(_NEGATIONS & said) != bool(_NEGATIONS & heard)
        or any(group & said and group & heard - said for group in _RIVALS)
        or any(
            prefix + word in others or {prefix, word} <= others
            for words, others in ((said, heard), (heard, said))
            for word in words
            for prefix in _REVERSING_PREFIXES
        )
    )


def changes_meaning(said: Utterance, heard: Utterance) -> bool:
    """Whether a negation, an opposite or a number came or went, or half the words are others."""
    misheard = [part for part in line_up(said.tokens, heard.tokens) if part.kind == "misheard"]
    # Slot values have a check of their own.
    lost = sum(said.tags[part.start : part.end].count("O") for part in misheard)
    if lost and 2 * lost >= len(said.tokens):
        sound = sound_of(said.tokens)
        if sound.distance(sound_of(heard.tokens)) > _NEARLY_THE_SAME * sound.size:
            return True
    for _, start, end, first, last in misheard:
        before, after = said.tokens[start:end], heard.tokens[first:last]
        is_homophone = sound_of(before).phonemes == sound_of(after).phonemes  # "two" and "to"
        if _is_reversed(set(before), set(after)):
            return True
        if _numbers(before) != _numbers(after) and not is_homophone:
            return True
    return False


class OtherIntents:
    """Finds a variant that lies as close to another intent's example as to its own source."""

    def __init__(self, corpus: Sequence[Utterance]) -> None:
        self._corpus = corpus
        self._others: dict[str, list[tuple[str, ...]]] = {}

    def claim(self, said: Utterance, heard: Utterance) -> bool:
        if said.intent not in self._others:
            rows = {row.tokens for row in self._corpus if row.intent != said.intent}
            self._others[said.intent] = list(rows)
        edits = Levenshtein.distance(said.tokens, heard.tokens)
        # With half of its words changed, a short text is that close to nearly anything.
        reach = min(edits, (len(heard.tokens) - 1) // 2)
        rivals = self._others[said.intent]
        return bool(
            extractOne(heard.tokens, rivals, scorer=Levenshtein.distance, score_cutoff=reach)
        )
