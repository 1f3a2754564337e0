"""Works out how likely it is that each stretch of a text is how a known wording was heard."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from noisyfs.language.values import same_value
from noisyfs.repair.grammar import everyday_log_probability
from noisyfs.repair.guards import cuts_number, may_replace, replaces_known
from noisyfs.repair.lexicon import Entry, Lexicon, Tokens
from noisyfs.repair.nearness import FARTHEST, Pair, near_pairs

_SAME_EDITS = 1.0  # nearer than this, a stretch may be the wording itself, written another way
# Minus the log probability of a recognition error, fitted by logistic regression on the words that
# differ. A recogniser favours common words: it seldom writes a rare one that was not said, and
# often misses one that was.
_COST_OF_ANY, _COST_PER_WORD_SAID = -5.0, 4.5
_COST_PER_SHARE = 26.0  # of their sounds that were changed
_COST_OF_RARE_HEARD, _COST_OF_RARE_SAID = 0.9, -0.5  # for each unit of log rarity
_GREATEST_RARITY = 14.5  # past it, a word is likelier to be the recogniser's invention
_LEAST_COST = 1.0
_LEAST_GAIN = -6.0  # over everyday speech, in log probability, for a match to have any chance


class Match(NamedTuple):
    """A stretch of tokens that could be how a wording was heard.

    Attributes:
        cost: Minus the log probability of hearing it so. It is 0 if the very same thing is said,
            and infinite if a guard forbids the match.
        variation: The log probability of the words that differ, where they may have been meant in
            place of the wording's own, as in "some oat milk" beside "some soy milk".
    """

    start: int
    end: int
    entry: Entry
    edits: float = 0.0
    cost: float = 0.0
    variation: float = -math.inf


def find_matches(
    lexicon: Lexicon, tokens: Tokens, alternatives: Sequence[Tokens], strength: float
) -> list[Match]:
    """Find the wordings that are in a text, or that sound like a stretch of it.

    Args:
        alternatives: The recogniser's lower-ranked hypotheses, best first.
        strength: It divides the cost of each changed sound. At 0, only exact wordings are found.
    """
    exact = [
        Match(start, end, entry)
        for start, end in lexicon.stretches(range(len(tokens)), len(tokens))
        if (entry := lexicon.get(tokens[start:end]))
    ]
    matches, places = list(exact), {match[:2] for match in exact}
    for pair in near_pairs(lexicon, tokens, alternatives) if strength else ():
        if pair[:2] in places:  # a known value is never taken for another
            continue
        match = _weighed(lexicon, tokens, pair, strength)
        if match.cost and match.cost < math.inf and not _is_safe(lexicon, tokens, match, exact):
            match = match._replace(cost=math.inf)
        if match.cost < math.inf or match.variation > -math.inf:
            matches.append(match)
    return [match for match in matches if not cuts_number(tokens, match.start, match.end)]


def _weighed(lexicon: Lexicon, tokens: Tokens, pair: Pair, strength: float) -> Match:
    """Work out a pair's cost and variation, from the words that differ."""
    stretch, wording = tokens[pair.start : pair.end], pair.entry.tokens
    if pair.edits < _SAME_EDITS and same_value(stretch, wording):
        return Match(pair.start, pair.end, pair.entry)
    heard = [token for token in stretch if token not in wording]
    said = [token for token in wording if token not in stretch]
    rarities = [-everyday_log_probability(token) for token in heard]
    size = max(sum(sound.size for sound in lexicon.sounds(words)) for words in (heard, said))
    share = pair.edits / (size + 1)
    cost = (
        _COST_OF_ANY
        + _COST_PER_WORD_SAID * len(said)
        + _COST_PER_SHARE * share / strength
        + _COST_OF_RARE_HEARD * sum(min(rarity, _GREATEST_RARITY) for rarity in rarities)
        - _COST_OF_RARE_SAID * sum(map(everyday_log_probability, said))
    )
    cost = max(cost, _LEAST_COST)
    prior = max(meaning.log_probability for meaning in pair.entry.meanings.values())
    gain = prior - cost - sum(map(everyday_log_probability, stretch))
    is_possible = share <= FARTHEST and gain > _LEAST_GAIN
    is_variation = said and 0 < len(heard) < len(stretch)
    variation = -sum(rarities) - math.log(len(wording)) if is_variation else -math.inf
    return Match(*pair, cost if is_possible else math.inf, variation)


def _is_safe(lexicon: Lexicon, tokens: Tokens, match: Match, exact: Sequence[Match]) -> bool:
    known = (each.entry for each in exact if each.start < match.end and match.start < each.end)
    heard = tokens[match.start : match.end]
    return not replaces_known(match.entry, known) and may_replace(heard, match.entry, lexicon)
