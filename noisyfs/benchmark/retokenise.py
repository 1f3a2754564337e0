"""Gives a corpus the tokens and ids that an earlier tokeniser gave it, for older benchmarks."""

from dataclasses import replace
from pathlib import Path

from noisyfs.core.hashing import content_hash
from noisyfs.corpus.corpus import Corpus, collect
from noisyfs.corpus.utterance import Utterance
from noisyfs.language.tokens import TOKENISER_VERSION, text_key


def retokenised(corpus: Corpus, version: int) -> Corpus:
    """The corpus as that version of the tokeniser reads it."""
    if version == TOKENISER_VERSION:
        return corpus
    rows = (
        (row.id, Utterance.from_pieces(row.pieces, row.intent, _own_id(row), row.source, version))
        for row in corpus
        if text_key(row.text, version)
    )
    return replace(corpus, utterances=collect([("", rows)], [], Path()).utterances)


def _own_id(row: Utterance) -> str:
    """The id that the file gave, or none where it is a hash that takes in the tokens."""
    is_hash = row.id.startswith(content_hash(row.text, row.tokens, row.tags, row.intent)[:16])
    return "" if is_hash else row.id
