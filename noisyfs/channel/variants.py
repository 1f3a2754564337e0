"""Labelled variants of an utterance, for a model to learn from."""

from noisyfs.channel.model import Channel
from noisyfs.core.spans import Span, tags_of
from noisyfs.corpus.utterance import Utterance


def variant(channel: Channel, row: Utterance, seed: int, strength: float) -> Utterance:
    """A misheard copy of `row`, labelled from the channel's own edits with no projection."""
    heard: list[str] = []
    places: list[tuple[int, int]] = []  # for each token said, where it lies among those heard
    for said, written in channel.steps(row.tokens, seed, strength):
        if written != said:  # the channel may have learned from tokens of another version
            written = tuple(row.language.tokenise(row.language.join_tokens(written)))
        places += [(len(heard), len(heard) + len(written))] * len(said)
        heard += written
    spans, taken = [], 0
    for label, first, last in row.spans:
        start, end = max(places[first][0], taken), places[last - 1][1]
        if end > start:
            spans.append(Span(label, start, end))
            taken = end
    tags = tuple(tags_of(spans, len(heard)))
    text, source = row.language.join_tokens(heard), row.source or row.text
    return Utterance(
        row.id, text, tuple(heard), tags, row.intent, source=source, language=row.language
    )
