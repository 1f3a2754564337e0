"""Projects slot labels onto a hypothesis, and flags what is doubtful."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby

from noisyfs.core.errors import NoisyfsError, listing
from noisyfs.core.spans import Span, check_lengths, spans_of, tags_of
from noisyfs.language import Language
from noisyfs.language.sounds import join
from noisyfs.language.tokens import fold
from noisyfs.projection.aligners import Placement, by_sound, by_words
from noisyfs.projection.quantities import cut_shared_tokens, fit_quantities
from noisyfs.projection.strays import UNRELATED, without_strays

ALIGNERS = ("sound", "word")
# From the most to the least in need of a person's eye.
FLAGS = ("unrelated", "slot_lost", "boundary_unsure", "value_changed", "empty")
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
    *,
    language: Language,
) -> Projection:
    """Carry the BIO `tags` of a reference's `tokens` onto a hypothesis of it.

    A string is tokenised first, and a list is labelled as given. `aligner` is `sound` or `word`.
    """
    check_aligner(aligner)
    if isinstance(tokens, str) or isinstance(tags, str):
        raise NoisyfsError("tokens and tags must be lists, not strings")
    check_lengths(tokens, tags)
    output = language.tokenise(hypothesis) if isinstance(hypothesis, str) else list(hypothesis)
    said, slots = list(map(fold, tokens)), spans_of(tags)
    may_cut = isinstance(hypothesis, str) and aligner == "sound" and language.tokeniser_version > 1
    if may_cut and output != said:
        output = cut_shared_tokens(said, slots, output, language)
    heard = list(map(fold, output))
    is_unrelated = bool(heard) and said != heard and _is_unrelated(said, heard, language)
    if said == heard:
        placements = [Placement(start, end, False) for _, start, end in slots]
    elif aligner == "word" or len(slots) * len(heard) ** 2 > _MAX_SEARCH:
        placements = by_words(said, slots, heard)
    else:
        placements = _place_as_spoken(said, slots, heard, is_unrelated, language)
    spans = [
        Span(slot.label, start, end) if end > start else None
        for slot, (start, end, _) in zip(slots, placements, strict=True)
    ]
    raised = {
        "empty": not heard,
        "unrelated": is_unrelated,
        "slot_lost": None in spans,
        "boundary_unsure": any(place.is_unsure and place.end > place.start for place in placements),
        "value_changed": any(
            span
            and not language.same_value(
                said[slot.start : slot.end], heard[span.start : span.end], slot.label
            )
            for slot, span in zip(slots, spans, strict=True)
        ),
    }
    flags = [flag for flag in FLAGS if raised[flag]]
    return Projection(output, tags_of(filter(None, spans), len(output)), flags, spans)


def _place_as_spoken(
    said: list[str], slots: list[Span], heard: list[str], is_unrelated: bool, language: Language
) -> list[Placement]:
    """Align by sound with both sides in the order that they are said: `$ 20` as `20 $`."""
    said_order, heard_order = language.spoken_order(said), language.spoken_order(heard)
    moved = [_longest_run(said_order.index(n) for n in range(*slot[1:])) for slot in slots]
    ranks = sorted(range(len(slots)), key=moved.__getitem__)
    spans = [Span(slots[rank].label, *moved[rank]) for rank in ranks]
    said, heard = [said[n] for n in said_order], [heard[n] for n in heard_order]
    placed = fit_quantities(said, spans, heard, by_sound(said, spans, heard, language), language)
    placed = without_strays(said, spans, heard, placed, is_unrelated, language)
    by_rank = dict(zip(ranks, placed, strict=True))
    return [
        Placement(*_longest_run(heard_order[start:end]), is_unsure)
        for _, (start, end, is_unsure) in sorted(by_rank.items())
    ]


def _longest_run(positions: Iterable[int]) -> tuple[int, int]:
    """The range of the most positions that follow one another; empty if there are none."""
    runs = groupby(enumerate(sorted(positions)), key=lambda pair: pair[1] - pair[0])
    longest = max(([position for _, position in run] for _, run in runs), key=len, default=[])
    return (longest[0], longest[-1] + 1) if longest else (0, 0)


def _is_unrelated(said: list[str], heard: list[str], language: Language) -> bool:
    ordered = ([tokens[n] for n in language.spoken_order(tokens)] for tokens in (said, heard))
    one, other = map(join, language.sounds_of(*ordered))
    return one.unlikeness(other) > UNRELATED and not language.same_value(said, heard)
