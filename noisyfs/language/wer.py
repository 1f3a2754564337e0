"""Word error rates, on tokens and normalised. With no spaces, a word is a character."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import jiwer

    from noisyfs.language.base import Language


def normalise(language: "Language", text: str) -> str:
    """A text as it is said, so that `20 %` and its words count as the same."""
    return " ".join(language.tokenise(" ".join(language.spell_out(language.tokenise(text)))))


def align_words(reference: Sequence[str], hypothesis: Sequence[str]) -> "jiwer.WordOutput":
    import jiwer

    return jiwer.process_words(" ".join(reference), " ".join(hypothesis))


def error_counts(
    language: "Language", reference: str, tokens: Sequence[str], hypothesis: str
) -> dict[str, int]:
    """The error columns of a hypothesis row; `tokens` are the reference's."""
    substitutions, deletions, insertions = _edits(list(tokens), language.tokenise(hypothesis))
    words = language.normalise(reference).split()
    return {
        "words": len(tokens),
        "substitutions": substitutions,
        "deletions": deletions,
        "insertions": insertions,
        "normalised_words": len(words),
        "normalised_errors": sum(_edits(words, language.normalise(hypothesis).split())),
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


def normalised_wer(
    language: "Language", references: Iterable[str], hypotheses: Iterable[str]
) -> float:
    pairs = zip(references, hypotheses, strict=True)
    rows = (language.error_counts(said, language.tokenise(said), heard) for said, heard in pairs)
    return error_rates(rows)["normalised_wer"]
