"""The words that carry a request's meaning: negations, opposites and numbers."""

import re
from collections.abc import Sequence

from noisyfs.language.readings import readings
from noisyfs.language.wer import normalise

NEGATIONS = {"no", "not", "n't", "never", "without", "cannot", "none", "nothing", "off"}
# With these, one small word is the whole of a value.
POLAR_WORDS = NEGATIONS | {"on", "with", "am", "pm", "a.m", "p.m"}
# Model-written. Each group is of words that must not be taken for one another.
_OPPOSITES = """
    on|off up|down in|out open|close|shut start|stop|end play|pause yes|no hi|bye more|less|fewer
    add|remove|delete buy|sell to|from before|after first|last next|last|previous left|right
    high|low higher|lower raise|lower warmer|cooler|colder hot|cold am|pm a.m|p.m|pm am|p.m
    accept|reject|decline confirm|cancel send|receive with|without increase|decrease can|ca
    monday|tuesday|wednesday|thursday|friday|saturday|sunday today|tomorrow|yesterday|tonight
"""
_RIVALS = [set(group.split("|")) for group in _OPPOSITES.split()]
_REVERSING_PREFIXES = ("un", "dis", "de", "non")
_NUMBER_WORDS = re.compile(
    r"\b(?:zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|\w+teen"
    r"|(?:twen|thir|for|fif|six|seven|eigh|nine)ty|hundred|thousand|million)\b"
)


def number_words(tokens: Sequence[str]) -> list[str]:
    """The number words that are said in reading these tokens aloud."""
    return _NUMBER_WORDS.findall(" ".join(readings(token)[0] for token in tokens))


def has_quantity(tokens: Sequence[str]) -> bool:
    """Whether the tokens hold a number, in digits or in words."""
    words = normalise(" ".join(tokens)).split()
    return "one" in words or any(map(str.isdigit, "".join(words)))


def is_reversed(said: set[str], heard: set[str]) -> bool:
    """Whether a negation came or went, or a word became its opposite."""
    return (
        bool(NEGATIONS & said) != bool(NEGATIONS & heard)
        or any(group & said and group & heard - said for group in _RIVALS)
        or any(
            prefix + word in others or {prefix, word} <= others
            for words, others in ((said, heard), (heard, said))
            for word in words
            for prefix in _REVERSING_PREFIXES
        )
    )
