"""Chooses each utterance's best set of spans that do not overlap."""

from typing import NamedTuple

from noisyfs.core.spans import Span, tags_of
from noisyfs.models.recommended.tagger import Candidates, Tagger
from noisyfs.models.recommended.words import EmbeddedWords

_LEAST_LOG_ODDS = 0.3  # for a span to be worth labelling
_REPEAT_PENALTY = 2.0  # for a slot that no support row has twice
_BEAM_WIDTH = 5
_CANDIDATES_PER_TOKEN = 4


class Tagging(NamedTuple):
    """An utterance's BIO tags, with the total score of their spans."""

    tags: list[str]
    score: float


def decode(tagger: Tagger, words: EmbeddedWords, candidates: Candidates) -> list[Tagging]:
    """Turn scored candidate spans into the best tagging of each utterance."""
    first, last, label, score = (part[candidates.score > _LEAST_LOG_ODDS] for part in candidates)
    columns = words.utterance[first], words.position[first], words.position[last], label, score
    found: list[list[tuple[float, Span]]] = [[] for _ in words.utterances]
    for row, start, end, number, value in zip(
        *(column.tolist() for column in columns), strict=True
    ):
        found[row].append((value - _LEAST_LOG_ODDS, Span(tagger.labels[number], start, end + 1)))
    return [
        _best(spans, len(tokens), tagger.repeatable)
        for spans, tokens in zip(found, words.utterances, strict=True)
    ]


def _best(scored: list[tuple[float, Span]], length: int, repeatable: set[str]) -> Tagging:
    """Beam-search for the spans that have the highest total score and do not overlap."""
    strongest = sorted(scored, reverse=True)[: _CANDIDATES_PER_TOKEN * length]
    paths: list[tuple[float, tuple[Span, ...]]] = [(0.0, ())]
    for score, span in sorted(strongest, key=lambda pair: pair[1].end):
        penalty = 0 if span.label in repeatable else _REPEAT_PENALTY
        extended = [
            (total + score - penalty * any(s.label == span.label for s in path), (*path, span))
            for total, path in paths
            if not path or path[-1].end <= span.start
        ]
        paths += sorted(extended, reverse=True)[:_BEAM_WIDTH]
    total, best = max(paths)
    return Tagging(tags_of(best, length), total)
