"""Tells when a corpus's text is plainly in another language than was expected."""

import re
from collections.abc import Sequence

from noisyfs.language import ENGLISH, Language, find_language

_SAMPLE = 300  # texts
# With this share of these words a text is English, which spares loading the identifier.
_ENGLISH_WORDS = frozenset(
    "the you my what is of and for please with this that how it at from can i".split()  # noqa: SIM905
)
_ENGLISH_SHARE, _LEAST_ENGLISH_WORDS = 0.1, 3
_COMMON_ZIPF = 4
_FEWEST_WORDS, _FEWEST_WITH_NO_LIST = 5, 40
_CLEAR_LEAD = 0.25  # in the share of distinct words that are common in the language


def other_language(texts: Sequence[str], expected: Language) -> Language | None:
    """The language of these texts, if it is clearly not the one expected.

    py3langid names it. That is often wrong on short texts full of names, so word frequencies must
    bear it out.
    """
    text = " ".join(texts[:: max(len(texts) // _SAMPLE, 1)]).lower()
    words = re.findall(r"[^\W\d_]+", text)
    english = [word for word in words if word in _ENGLISH_WORDS]
    seems_english = len(english) >= _ENGLISH_SHARE * len(words) and (
        len(set(english)) >= _LEAST_ENGLISH_WORDS
    )
    if expected == ENGLISH and (
        seems_english or (text.isascii() and len({*words}) < _FEWEST_WORDS)
    ):
        return None
    from py3langid import rank

    found = next(filter(None, (find_language(code) for code, _ in rank(text))))
    if found.iso == expected.iso:
        return None
    (count, theirs), (_, ours) = (_common_share(text, each) for each in (found, expected))
    if theirs is None:
        is_clear = count >= _FEWEST_WITH_NO_LIST and ours is not None and ours < _CLEAR_LEAD
    else:
        is_clear = count >= _FEWEST_WORDS and theirs - (0.5 if ours is None else ours) > _CLEAR_LEAD
    return found if is_clear else None


def _common_share(text: str, language: Language) -> tuple[int, float | None]:
    """The number of distinct words, and the share that are common; None with no word list."""
    words = set(filter(str.isalpha, language.tokenise(text)))
    common = sum(language.zipf_frequency(word) >= _COMMON_ZIPF for word in words)
    return len(words), common / max(len(words), 1) if language.frequencies() else None
