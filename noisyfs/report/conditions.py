"""Sorts the conditions of some results into the kinds that tables and figures show."""

import re
from collections.abc import Sequence

from noisyfs.scoring.summary import ConditionSummary, Summary

PERTURBED = re.compile(r"(remove|replace)_c(\d+)")


def _all(summaries: Sequence[Summary]) -> dict[str, ConditionSummary]:
    return {name: scores for summary in summaries for name, scores in summary["conditions"].items()}


def least_perturbed(summaries: Sequence[Summary]) -> list[str]:
    """The condition with the smallest c of `remove`, and of `replace`."""
    matches = filter(None, map(PERTURBED.fullmatch, _all(summaries)))
    by_mode = {match[1]: match[0] for match in sorted(matches, key=lambda match: -int(match[2]))}
    return sorted(by_mode.values())


def noisy(summaries: Sequence[Summary]) -> list[str]:
    """Those with recognition errors or other noise: by their WER, and then those without one."""
    found = {
        name: (scores["normalised_wer"] is None, scores["normalised_wer"], name)
        for name, scores in _all(summaries).items()
        if name != "clean" and not PERTURBED.fullmatch(name) and scores["shots"] is None
    }
    return sorted(found, key=found.__getitem__)


def main(summaries: Sequence[Summary]) -> list[str]:
    """Those of the main table."""
    return ["clean", *least_perturbed(summaries), *noisy(summaries)]


def by_shots(summaries: Sequence[Summary]) -> list[str]:
    """Each series of shots from the fewest up, ending on the condition that it was cut from."""
    places = {
        name: (scores["shots_of"] != "clean", scores["shots_of"], False, scores["shots"])
        for name, scores in _all(summaries).items()
        if scores["shots_of"]
    }
    places |= {whole: (whole != "clean", whole, True, 0) for _, whole, *_ in places.values()}
    return sorted(places, key=places.__getitem__)
