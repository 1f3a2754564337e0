"""Finds the values that were spelled, or read out as a code or an e-mail address."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from noisyfs.corpus.catalogue import Value, entity_of
from noisyfs.language.spelling_runs import Run, find_runs
from noisyfs.language.spelling_steps import Way
from noisyfs.repair.decision import Decision, chances, decision
from noisyfs.repair.lexicon import Entry, Lexicon
from noisyfs.repair.spelled_options import Option, SpelledStretch

_LEAST_SUGGESTED = 0.002
# The characters of a value that is cut out of other spelling: at a long word, or at any word.
_SHORTEST_PIECES = {Way.CHUNK: 3, Way.SILENT: 4}


class Spelled(NamedTuple):
    """A value that some characters of a text may spell. It need not be listed.

    Attributes:
        wording: What the mended text should have in their place.
        is_safe: Whether to act on it. If not, it is a suggestion.
        overrules: Whether those characters are surely spelling, so that no other value may be
            found in them by its sound or its words.
    """

    start: int
    end: int
    slot: str
    value: Value | None
    wording: str
    probability: float
    is_safe: bool
    overrules: bool


def spelled_values(
    lexicon: Lexicon,
    text: str,
    alternatives: Sequence[str] = (),
    slot: str | None = None,
    prefer: Sequence[Entry] = (),
) -> list[Spelled]:
    """Weigh all that a text may spell. For each stretch the likeliest value is first.

    Args:
        alternatives: The recogniser's lower-ranked hypotheses, best first.
        slot: The slot that the assistant has just asked for.
        prefer: The entries that are likelier for this caller.
    """
    stretches = spelled_options(lexicon, text, alternatives, slot, prefer)
    found = [each for options in stretches for each in weighed(options, decision("spelled"))]
    asked = slot and entity_of(slot)
    return [each._replace(slot=slot) if slot and each.slot == asked else each for each in found]


def spelled_options(
    lexicon: Lexicon,
    text: str,
    alternatives: Sequence[str] = (),
    slot: str | None = None,
    prefer: Sequence[Entry] = (),
) -> Iterator[list[Option]]:
    """Yield the rival values for each spelled stretch of a text."""
    language, entity = lexicon.language, slot and entity_of(slot)
    if not (runs := find_runs(text, language, is_answer=bool(slot))):
        return
    others = [find_runs(other, language, is_answer=bool(slot)) for other in alternatives]
    for number, run in enumerate(runs):
        versions = [each[number] for each in others if len(each) == len(runs)]
        whole = SpelledStretch(lexicon, text, run, versions, entity, prefer)
        pieces = [
            SpelledStretch(lexicon, text, p, (), entity, prefer) for p in _values_in(whole, run)
        ]
        yield from filter(None, (stretch.options() for stretch in pieces or [whole]))


def _values_in(whole: SpelledStretch, run: Run) -> list[Run]:
    """Cut a run that is no value into the parts that are, as in "B D 4 7 2 and P D 4 7 9"."""
    if run.address or whole.is_one_value():
        return []
    for last_way, shortest in _SHORTEST_PIECES.items():
        pieces = run.pieces(last_way)
        if all(len(piece.core) == len(run.core) for piece in pieces):
            continue
        sizes = [whole.listed_size(piece) for piece in pieces]
        least = 1 if len(pieces) > 1 and all(sizes) else shortest
        if listed := [piece for piece, size in zip(pieces, sizes, strict=True) if size >= least]:
            return listed
    return []


def weighed(options: Sequence[Option], rule: Decision) -> list[Spelled]:
    """Share the probability among one stretch's options, the likeliest first."""
    log_odds = rule.log_odds([option.features for option in options])
    said, harm = (each.tolist() for each in chances(log_odds, np.ones((len(options),) * 2)))
    overrules = sum(said) > 0.5 or any(option.is_surely_spelled for option in options)
    found = [
        Spelled(*option[:5], chance, option.is_allowed and rule.is_safe(chance, risk), overrules)
        for option, chance, risk in zip(options, said, harm, strict=True)
    ]
    found.sort(key=lambda each: -each.probability)
    return found[:1] + [each for each in found[1:] if each.probability >= _LEAST_SUGGESTED]
