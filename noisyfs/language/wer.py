"""Word error rates, on tokens and normalised. With no spaces, a word is a character."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Any

import jiwer
from whisper_normalizer.english import EnglishTextNormalizer

from noisyfs.language.profile import cached_by_language, is_english
from noisyfs.language.readings import spell_out
from noisyfs.language.speakable import speakable
from noisyfs.language.tokens import TOKENISER_VERSION, tokenise

_normaliser = cache(EnglishTextNormalizer)


@cached_by_language(50_000)
def normalise(text: str) -> str:
    """A text in Whisper's standard English spelling or, in another language, as it is said."""
    if not is_english():
        return " ".join(tokenise(" ".join(spell_out(tokenise(text)))))
    # The normaliser drops whatever is in brackets, but a user's brackets hold spoken words.
    return _normaliser()(speakable(text).replace("(", " ").replace(")", " "))


def align_words(reference: Sequence[str], hypothesis: Sequence[str]) -> jiwer.WordOutput:
    return jiwer.process_words(" ".join(reference), " ".join(hypothesis))


def error_counts(
    reference: str, tokens: Sequence[str], hypothesis: str, version: int = TOKENISER_VERSION
) -> dict[str, int]:
    """The error columns of a hypothesis row; `tokens` are the reference's, of that `version`."""
    substitutions, deletions, insertions = _edits(list(tokens), tokenise(hypothesis, version))
    words = normalise(reference).split()
    return {
        "words": len(tokens),
        "substitutions": substitutions,
        "deletions": deletions,
        "insertions": insertions,
        "normalised_words": len(words),
        "normalised_errors": sum(_edits(words, normalise(hypothesis).split())),
    }


def _edits(reference: list[str], hypothesis: list[str]) -> tuple[int, int, int]:
    if reference == hypothesis:
        return 0, 0, 0
    found = align_words(reference, hypothesis)
    return found.substitutions, found.deletions, found.insertions


def error_rates(rows: Iterable[Mapping[str, Any]]) -> dict[str, float]:
    """Word error rates in percent, pooled over rows that hold the columns of `error_counts`."""
    words = errors = normalised_words = normalised_errors = 0
    for row in rows:
        words += row["words"]
        errors += row["substitutions"] + row["deletions"] + row["insertions"]
        normalised_words += row["normalised_words"]
        normalised_errors += row["normalised_errors"]
    return {
        "wer": 100 * errors / max(words, 1),
        "normalised_wer": 100 * normalised_errors / max(normalised_words, 1),
    }


def normalised_wer(references: Iterable[str], hypotheses: Iterable[str]) -> float:
    pairs = zip(references, hypotheses, strict=True)
    rows = (error_counts(reference, tokenise(reference), heard) for reference, heard in pairs)
    return error_rates(rows)["normalised_wer"]
