"""N-best lists: the hypothesis that Whisper would give alone, then the beam's others."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import product
from typing import NamedTuple

from noisyfs.speech.interfaces import Alternative
from noisyfs.speech.whisper.beam import BeamSearch
from noisyfs.speech.whisper.decoding import GreedyDecoder
from noisyfs.speech.whisper.network import Encoding
from noisyfs.speech.whisper.tree import Tokens, TokenTree

_MARGIN = 12.0  # an entry's log-probability is no further than this below the best
_SPARE_PATHS = 2  # for those that end up as the same words


class Decoded(NamedTuple):
    """A clip's best tokens, with the tree and the search that can rank others beside them."""

    tokens: Tokens
    tree: TokenTree
    search: BeamSearch


def decode_plainly(decoder: GreedyDecoder, encoding: Encoding, draft: str, limit: int) -> Decoded:
    """Decode greedily, with no bias."""
    tokens = tuple(decoder.decode(encoding, draft, limit))
    return Decoded(tokens, TokenTree(decoder.network, encoding), BeamSearch(decoder, 1, 0))


def ranked(best: Decoded, count: int) -> list[Alternative]:
    """Up to `count` hypotheses that differ in their words. None scores above the first."""
    if not best.tokens:
        return [Alternative("", 0.0)]
    search = replace(best.search, width=count + _SPARE_PATHS, margin=_MARGIN, reach=_MARGIN)
    text, (top,) = (
        search.decoder.tokenizer.decode(best.tokens),
        search.score(best.tree, [best.tokens]),
    )
    found = {search.words(text): Alternative(text, top)}
    for path in search.run(best.tree, text.strip()):
        found.setdefault(search.words(path.text), Alternative(path.text, min(path.score, top)))
    return list(found.values())[:count]


def joined(lists: Iterable[list[Alternative]], count: int) -> list[Alternative]:
    """The best hypotheses for a whole clip, from those for each of its windows."""
    whole = [("", 0.0)]
    for part in lists:
        pairs = [(a + b, first + (second or 0)) for (a, first), (b, second) in product(whole, part)]
        whole = sorted(pairs, key=lambda pair: -pair[1])[:count]
    return [Alternative(text, round(score, 2)) for text, score in whole]
