"""Counts the errors and the surviving values of hypotheses."""

from collections import Counter
from collections.abc import Sequence

from noisyfs.channel.model import SIMULATED
from noisyfs.core.spans import spans_of
from noisyfs.corpus.utterance import Utterance
from noisyfs.hypotheses.rows import ErrorSummary, HypothesisRow
from noisyfs.language.values import kept_values
from noisyfs.language.wer import error_rates
from noisyfs.projection.project import FLAGS


def count_kept(said: Utterance, tokens: Sequence[str], tags: Sequence[str]) -> int:
    """How many of the reference's slot values these labelled tokens still hold."""
    heard = [(label, tokens[start:end]) for label, start, end in spans_of(tags)]
    return sum(kept_values(said.values, heard))


def summarise(rows: Sequence[HypothesisRow]) -> ErrorSummary:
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
    if any(row["recogniser"] == SIMULATED for row in rows):
        summary["simulated"] = True
    return summary
