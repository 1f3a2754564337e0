"""Turns corpus text into what a person would read aloud."""

import re
import unicodedata
from collections.abc import Callable

_LOOSE_CLITIC = re.compile(r"(?<=\w) +(n't|'(?:s|d|m|re|ve|ll))\b", re.IGNORECASE)
# Some corpora replace every apostrophe with a space, and `i d` would be read as "ID".
_LOST_APOSTROPHE = re.compile(
    r"\b(?:(?:i|you|we|they|he|she|it|who|what|that|there)(?= (?:d|ll|ve|re)\b)|i(?= m\b)"
    r"|[a-z]{2,}(?= s\b(?! [a-z]\b))"
    r"|(?:do|does|did|is|are|was|were|ca|wo|ai|could|would|should|has|have|had)n(?= t\b)"
    r"|o(?= clock\b)) (?=\w+(?: |$))"
)
_MARKUP = re.compile(r"[\[\]{}<>|\\^~*_`]")
# After these words, a lone s is a letter and not the end of a possessive.
_LETTER_S = re.compile(
    r"\b(size|sizes|model|type|letter|plan|class|series|gate|row|section|group|block|zone|galaxy"
    r"|terminal|an|the|in|or|and|to|with|of|for|is|press) s\b(?!')",
    re.IGNORECASE,
)
_OPERATORS = {
    r"(?<=\d) ?\* ?(?=\d)": " times ",
    r"(?<=\d) ?\^ ?(?=\d)": " to the power of ",
    r"(?<![-=\w])<(?= ?[$€£]?\d)": "less than ",
    r"(?<![-=\w])>(?= ?[$€£]?\d)": "more than ",
    r"(?<!\S)\*(?=\d+(?![\d*]))": "star ",
    "℃": "°C",
    "℉": "°F",
    "♭": " flat",
}


def tidied(text: str, rejoined: Callable[[str], str]) -> str:
    """Drop what an engine would take for markup or name aloud, and rejoin contractions.

    Cached speech is keyed by this, so what it gives for a text must not change. Mend `spoken`.
    """
    text = "".join(
        " " if unicodedata.category(char) in ("So", "Cc", "Cf") and char != "°" else char
        for char in text.replace("’", "'")
    )
    text = " ".join(_MARKUP.sub(" ", text).split())
    if text.isupper() and " " in text:  # or short words would be spelled out
        text = text.lower()
    return re.sub(r" ([,.?!;:])(?= |$)", r"\1", rejoined(text))


def _with_apostrophes(text: str) -> str:
    return _LOST_APOSTROPHE.sub(lambda match: match[0][:-1] + "'", _LOOSE_CLITIC.sub(r"\1", text))


def speakable(text: str) -> str:
    """An English text, `tidied`."""
    return tidied(text, _with_apostrophes)


def spoken(text: str) -> str:
    """What to give a synthesiser: `speakable`, but for English texts whose sense that changes.

    It would turn `size s` into "size's", and drop the sign of `5*3` and `<5`.
    """
    for pattern, words in _OPERATORS.items():
        text = re.sub(pattern, words, text)
    said = speakable(text)
    for word in _LETTER_S.findall(text):
        said = re.sub(rf"\b({word})'s\b", r"\1 S", said, flags=re.IGNORECASE)
    return said
