"""Turns corpus text into what a person would read aloud."""

import re
import unicodedata

_LOOSE_CLITIC = re.compile(r"(?<=\w) +(n't|'(?:s|d|m|re|ve|ll))\b", re.IGNORECASE)
# Some corpora replace every apostrophe with a space, and `i d` would be read as "ID".
_LOST_APOSTROPHE = re.compile(
    r"\b(?:(?:i|you|we|they|he|she|it|who|what|that|there)(?= (?:d|ll|ve|re)\b)|i(?= m\b)"
    r"|[a-z]{2,}(?= s\b(?! [a-z]\b))"
    r"|(?:do|does|did|is|are|was|were|ca|wo|ai|could|would|should|has|have|had)n(?= t\b)"
    r"|o(?= clock\b)) (?=\w+(?: |$))"
)
_MARKUP = re.compile(r"[\[\]{}<>|\\^~*_`]")


def speakable(text: str) -> str:
    """Rejoin contractions, and drop what an engine would take for markup or name aloud."""
    text = "".join(
        " " if unicodedata.category(char) in ("So", "Cc", "Cf") and char != "°" else char
        for char in text.replace("’", "'")
    )
    text = " ".join(_MARKUP.sub(" ", text).split())
    if text.isupper() and " " in text:  # or short words would be spelled out
        text = text.lower()
    text = _LOST_APOSTROPHE.sub(lambda match: match[0][:-1] + "'", _LOOSE_CLITIC.sub(r"\1", text))
    return re.sub(r" ([,.?!;:])(?= |$)", r"\1", text)
