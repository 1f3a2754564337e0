"""Lines a hypothesis up with its reference, for people to read."""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from noisyfs.language import Language
from noisyfs.language.wer import align_words


class Stretch(NamedTuple):
    """A range of the reference's tokens, and the range of the hypothesis that stands for it."""

    kind: str  # same, spelling or misheard
    start: int
    end: int
    heard_start: int
    heard_end: int


def kind_of(said: Sequence[str], heard: Sequence[str], language: Language) -> str:
    """Name a difference: `same`, `spelling` (the same words aloud) or `misheard`."""
    if tuple(said) == tuple(heard):
        return "same"
    return "spelling" if said and heard and language.same_value(said, heard) else "misheard"


def line_up(said: Sequence[str], heard: Sequence[str], language: Language) -> list[Stretch]:
    """Pair up two texts: matching words one by one, and each run of differing words whole."""
    stretches = []
    chunks = align_words(said, heard).alignments[0]
    for is_same, group in groupby(chunks, key=lambda chunk: chunk.type == "equal"):
        run = list(group)
        start, end = run[0].ref_start_idx, run[-1].ref_end_idx
        first, last = run[0].hyp_start_idx, run[-1].hyp_end_idx
        if is_same:
            pairs = zip(range(start, end), range(first, last), strict=True)
            stretches += [Stretch("same", i, i + 1, j, j + 1) for i, j in pairs]
        else:
            kind = kind_of(said[start:end], heard[first:last], language)
            stretches.append(Stretch(kind, start, end, first, last))
    return stretches
