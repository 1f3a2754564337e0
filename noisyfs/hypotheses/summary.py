"""Counts the errors and the surviving values of hypotheses."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from noisyfs.channel.model import SIMULATED
from noisyfs.core.spans import spans_of
from noisyfs.corpus.utterance import Utterance
from noisyfs.hypotheses.rows import ErrorSummary, HypothesisRow
from noisyfs.language import Language
from noisyfs.language.wer import error_rates
from noisyfs.projection.project import FLAGS


def count_kept(said: Utterance, tokens: Sequence[str], tags: Sequence[str]) -> int:
    """How many of the reference's slot values these labelled tokens still hold."""
    heard = [(label, tokens[start:end]) for label, start, end in spans_of(tags)]
    return sum(said.language.kept_values(said.values, heard))


def _fewest_errors(row: Mapping[str, Any], language: Language) -> int:
    """The normalised errors of the hypothesis that an oracle would pick from a row's list."""
    others = (entry["text"] for entry in row.get("nbest") or ())
    counts = (
        language.error_counts(row["reference"], (), text)["normalised_errors"] for text in others
    )
    return min([row["normalised_errors"], *counts]) if row["normalised_errors"] else 0


def summarise(rows: Sequence[HypothesisRow], language: Language) -> ErrorSummary:
    """The error rates, value survival and flags of some rows together."""
    flags, rates = Counter(flag for row in rows for flag in row["flags"]), error_rates(rows)
    values, kept = sum(r["values"] for r in rows), sum(r["values_kept"] for r in rows)
    summary = ErrorSummary(
        utterances=len(rows),
        wer=round(rates["wer"], 2),
        normalised_wer=round(rates["normalised_wer"], 2),
        value_survival=round(100 * kept / values, 2) if values else None,
        flags={flag: flags[flag] for flag in FLAGS},
        corrected=sum(row["corrected"] for row in rows),
    )
    if any(row.get("nbest") for row in rows):
        words = sum(row["normalised_words"] for row in rows)
        errors = sum(_fewest_errors(row, language) for row in rows)
        summary["oracle_wer"] = round(100 * errors / max(words, 1), 2)
    if any(row["recogniser"] == SIMULATED for row in rows):
        summary["simulated"] = True
    return summary
