"""Labelled variants of an utterance, for a model to learn from."""

from noisyfs.channel.model import Channel
from noisyfs.core.spans import Span, tags_of
from noisyfs.corpus.utterance import Utterance
from noisyfs.language.tokens import TOKENISER_VERSION, join_tokens, tokenise


def variant(
    channel: Channel, row: Utterance, seed: int, strength: float, version: int = TOKENISER_VERSION
) -> Utterance:
    """A misheard copy of `row`, labelled from the channel's own edits with no projection."""
    heard: list[str] = []
    places: list[tuple[int, int]] = []  # for each token said, where it lies among those heard
    for said, written in channel.steps(row.tokens, seed, strength):
        if written != said:  # the channel may have learned from tokens of another version
            written = tuple(tokenise(join_tokens(written, version), version))
        places += [(len(heard), len(heard) + len(written))] * len(said)
        heard += written
    spans, taken = [], 0
    for label, first, last in row.spans:
        start, end = max(places[first][0], taken), places[last - 1][1]
        if end > start:
            spans.append(Span(label, start, end))
            taken = end
    tags = tuple(tags_of(spans, len(heard)))
    text, source = join_tokens(heard, version), row.source or row.text
    return Utterance(row.id, text, tuple(heard), tags, row.intent, source=source)
