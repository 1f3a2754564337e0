"""Judges the listed wordings that a text holds as it stands: each may be a value, or just words."""

import math
from collections.abc import Sequence

from noisyfs.corpus.catalogue import entity_of
from noisyfs.repair.grammar import EDGE
from noisyfs.repair.proposals import Match
from noisyfs.repair.rewriting import Found
from noisyfs.repair.transcript import Transcript
from noisyfs.repair.weighing import Change, Weighing

# In phrasing that the examples lack, a listed wording is taken to be this likely at each word, or
# ten times its share of its slot if that is less. Only the commonest words of a language are more.
_CHANCE_ANYWHERE = 3e-4
# Past this chance of a new value, the NLU must read any spelling, so a right one is not respelt.
_OPEN_SLOT = 0.2


def known_values(weighing: Weighing, changes: Sequence[Change]) -> list[Found]:
    """Give the values that the text holds as it stands, those that fit its phrasing first."""
    heard, grammar, ranked = weighing.heard, weighing.grammar, []
    for match in weighing.known:
        slot = weighing.slot_of(*match)
        value, wording, prior = match.entry.meanings[grammar.entities[slot]]
        fit = weighing.lattice.context(match.start, match.end)[slot] + prior
        chance = _chance_of_value(weighing, match, slot, fit)
        # It may be a piece of a longer value, or another that sounds the same.
        others = (change for change in changes if match.overlaps(change.proposal))
        chance *= 1 - max(
            (c.said for c in others if match.entry not in c.proposal.entries), default=0
        )
        start, end = heard.place(match.start, match.end)
        if _is_right(heard, match, grammar.novelty[slot] > _OPEN_SLOT):
            wording = heard.text[start:end]
        ranked.append((-fit, Found(grammar.slots[slot], value, wording, start, end, chance)))
    return [found for _, found in sorted(ranked, key=lambda pair: pair[0])]


def _chance_of_value(weighing: Weighing, match: Match, slot: int, fit: float) -> float:
    """How likely a listed wording is meant as the value: "pay Will" has one, and "I will" none."""
    (start, end, entry), heard, grammar = match, weighing.heard, weighing.grammar
    _, wording, prior = entry.meanings[grammar.entities[slot]]
    is_name = start and wording.istitle() and heard.written[start].istitle()
    if is_name or (end - start == len(heard.tokens)):
        return 1.0
    anywhere = min(_CHANCE_ANYWHERE, 10 * math.exp(prior))
    by_rarity = anywhere / (anywhere + math.prod(map(grammar.alone, heard.tokens[start:end])))
    is_expected = grammar.has_seen(heard.tokens[start - 1] if start else EDGE, slot)
    is_asked = heard.slot is not None and entity_of(heard.slot) == grammar.entities[slot]
    return max(by_rarity, math.exp(min(fit, 0)) if is_expected or is_asked else 0)


def _is_right(heard: Transcript, match: Match, is_open: bool) -> bool:
    """Whether a value's words need no respelling, even if they are not the catalogue's own."""
    words = heard.tokens[match.start : match.end]
    is_amount = is_open and heard.language.has_quantity(words)
    return is_amount or words == match.entry.tokens or match.is_plural(heard)
