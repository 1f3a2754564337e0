"""Finds the values that were spelled, or read out as a code or an e-mail address."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from noisyfs.corpus.catalogue import Value, entity_of
from noisyfs.language.spelling import shape_of, spelling_of
from noisyfs.language.spelling_runs import Run, find_runs
from noisyfs.language.spelling_steps import Way
from noisyfs.repair.decision import Decision, chances, decision
from noisyfs.repair.lexicon import Entry, Lexicon
from noisyfs.repair.spelled.listed import Preferred, listed_options
from noisyfs.repair.spelled.stretch import SpelledOption, SpelledStretch
from noisyfs.repair.spelled.unlisted import unlisted_option

_LEAST_SUGGESTED = 0.002
_LEAST_SIGNS = 3  # characters, for a stretch to be surely spelling and not two numbers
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
) -> Iterator[list[SpelledOption]]:
    """Yield the rival values for each spelled stretch of a text."""
    language, entity = lexicon.language, slot and entity_of(slot)
    if not (runs := find_runs(text, language, is_answer=bool(slot))):
        return
    others = [find_runs(other, language, is_answer=bool(slot)) for other in alternatives]
    preferred = {spelling_of("".join(entry.tokens)): entry for entry in prefer}
    for number, run in enumerate(runs):
        versions = [each[number] for each in others if len(each) == len(runs)]
        whole = SpelledStretch(lexicon, text, run, versions, entity)
        stretches = _values_in(whole, run) or [whole]
        yield from filter(None, (_options(stretch, preferred) for stretch in stretches))


def _values_in(whole: SpelledStretch, run: Run) -> list[SpelledStretch]:
    """Cut a run that is no value into the parts that are, as in "B D 4 7 2 and P D 4 7 9"."""
    cuts = [(run.pieces(last_way), size) for last_way, size in _SHORTEST_PIECES.items()]
    cuts = [cut for cut in cuts if all(len(piece.core) < len(run.core) for piece in cut[0])]
    if run.address or not cuts or _listed_size(whole):
        return []
    if not whole.shapes(whole.slot).keys().isdisjoint(map(shape_of, whole.readings)):
        return []
    for pieces, shortest in cuts:
        parts = [
            SpelledStretch(whole.lexicon, whole.text, piece, (), whole.slot) for piece in pieces
        ]
        sizes = list(map(_listed_size, parts))
        least = 1 if len(parts) > 1 and all(sizes) else shortest
        if listed := [part for part, size in zip(parts, sizes, strict=True) if size >= least]:
            return listed
    return []


def _listed_size(stretch: SpelledStretch) -> int:
    """Give the length of a listed value that a stretch spells, or 0."""
    readings = (*stretch.readings, *stretch.with_neighbours())
    return next((len(reading) for reading in readings if stretch.lexicon.spelt(reading)), 0)


def _options(stretch: SpelledStretch, preferred: Preferred) -> list[SpelledOption]:
    options = list(listed_options(stretch, preferred))
    if not (exact := [option for option in options if option.features["exact"]]):
        return [*options, *filter(None, [unlisted_option(stretch, options)])]
    tokenise = stretch.language.tokenise
    written = (tokenise(stretch.text[o.start : o.end]) == tokenise(o.wording) for o in exact)
    if not stretch.said and any(written):
        return []  # it needs no reading, and is found as any other value is
    return [each if each in exact else each._replace(is_allowed=False) for each in options]


def weighed(options: Sequence[SpelledOption], rule: Decision) -> list[Spelled]:
    """Share the probability among one stretch's options, the likeliest first."""
    log_odds = rule.log_odds([option.features for option in options])
    said, harm = (each.tolist() for each in chances(log_odds, np.ones((len(options),) * 2)))
    safe = [
        o.is_allowed and rule.is_safe(*pair) for o, *pair in zip(options, said, harm, strict=True)
    ]
    shared = options[0].features
    is_sure = sum(said) > 0.5 and shared["signs"] >= _LEAST_SIGNS
    overrules = bool(any(safe) or is_sure or shared["address"] or shared["follows its word"])
    found = [
        Spelled(*option[:5], chance, is_safe, overrules)
        for option, chance, is_safe in zip(options, said, safe, strict=True)
    ]
    found.sort(key=lambda each: -each.probability)
    return found[:1] + [each for each in found[1:] if each.probability >= _LEAST_SUGGESTED]
