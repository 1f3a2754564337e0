"""Projects slot labels onto a hypothesis, and flags what is doubtful."""

from collections.abc import Sequence
from dataclasses import dataclass

from noisyfs.core.errors import NoisyfsError, listing
from noisyfs.core.spans import Span, check_lengths, spans_of, tags_of
from noisyfs.language.sounds import join, sounds_of
from noisyfs.language.tokens import TOKENISER_VERSION, fold, tokenise
from noisyfs.language.values import same_value
from noisyfs.projection.aligners import ALIGNERS, Placement, by_words

# From the most to the least in need of a person's eye.
FLAGS = ("unrelated", "slot_lost", "boundary_unsure", "value_changed", "empty")
_UNRELATED_DISTANCE = 0.62  # edits per sound; unrelated sentences of equal length lie near 0.75
_MAX_SEARCH = 400_000  # slots times heard tokens squared; a spoken command needs under 10,000


@dataclass(frozen=True)
class Projection:
    """A hypothesis with the reference's slots on it, and flags for what is doubtful."""

    tokens: list[str]
    tags: list[str]
    flags: list[str]
    spans: list[Span | None]  # for each slot of the reference; None where it was lost


def check_aligner(aligner: str) -> None:
    if aligner not in ALIGNERS:
        raise NoisyfsError(f"unknown aligner {aligner!r}: use {listing(ALIGNERS)}")


def project(
    tokens: Sequence[str],
    tags: Sequence[str],
    hypothesis: str | Sequence[str],
    aligner: str = "sound",
    version: int = TOKENISER_VERSION,
) -> Projection:
    """Carry the BIO `tags` of a reference's `tokens` onto a hypothesis of it.

    A string is tokenised first, by the `version` of the rules that made `tokens`; a list is
    labelled as given. `aligner` is `sound` or `word`.
    """
    check_aligner(aligner)
    if isinstance(tokens, str) or isinstance(tags, str):
        raise NoisyfsError("tokens and tags must be lists, not strings")
    check_lengths(tokens, tags)
    output = tokenise(hypothesis, version) if isinstance(hypothesis, str) else list(hypothesis)
    said = list(map(fold, tokens))
    heard = list(map(fold, output))
    slots = spans_of(tags)
    if said == heard:
        placements = [Placement(start, end, False) for _, start, end in slots]
    elif len(slots) * len(heard) ** 2 > _MAX_SEARCH:
        placements = by_words(said, slots, heard)
    else:
        placements = ALIGNERS[aligner](said, slots, heard)
    spans = [
        Span(slot.label, start, end) if end > start else None
        for slot, (start, end, _) in zip(slots, placements, strict=True)
    ]
    raised = {
        "empty": not heard,
        "unrelated": bool(heard) and said != heard and _is_unrelated(said, heard),
        "slot_lost": None in spans,
        "boundary_unsure": any(place.is_unsure and place.end > place.start for place in placements),
        "value_changed": any(
            span and not same_value(said[slot.start : slot.end], heard[span.start : span.end])
            for slot, span in zip(slots, spans, strict=True)
        ),
    }
    flags = [flag for flag in FLAGS if raised[flag]]
    return Projection(output, tags_of(filter(None, spans), len(output)), flags, spans)


def _is_unrelated(said: list[str], heard: list[str]) -> bool:
    reference, hypothesis = map(join, sounds_of(said, heard))
    limit = _UNRELATED_DISTANCE * max(reference.size, hypothesis.size)
    return reference.distance(hypothesis) > limit
