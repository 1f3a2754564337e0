"""Takes a slot off words that have nothing to do with it."""

from collections.abc import Sequence
from itertools import product

from noisyfs.core.spans import Span
from noisyfs.language import Language
from noisyfs.language.sounds import Sound, join
from noisyfs.projection.aligners import Placement

# In edits per sound. Unrelated sentences of equal length lie near 0.75.
UNRELATED = 0.62
_PLAINLY_ALIKE = 0.35
_CONTEXT_TOKENS = 3
_LEAST_CONTEXT = 3.5  # sounds; a shorter word, such as "a", is found anywhere


def without_strays(
    said: Sequence[str],
    slots: list[Span],
    heard: Sequence[str],
    placements: list[Placement],
    is_unrelated: bool,
    language: Language,
) -> list[Placement]:
    """Lose each slot whose words neither sound like it nor stand where it stood.

    A badly misheard value between the right words keeps its label, as a person would label it.
    """
    changed = [
        index
        for index, (slot, (first, last, _)) in enumerate(zip(slots, placements, strict=True))
        if last > first and not language.same_value(said[slot.start : slot.end], heard[first:last])
    ]
    if not changed:
        return placements
    placed, (sounds, heard_sounds) = list(placements), language.sounds_of(said, heard)
    for index in changed:
        (_, start, end), (first, last, _) = slots[index], placed[index]
        apart = join(sounds[start:end]).unlikeness(join(heard_sounds[first:last]))
        if is_unrelated:
            belongs = apart < _PLAINLY_ALIKE
        elif _is_a_neighbour(said, slots[index], heard, first, last):
            belongs = apart <= UNRELATED
        else:
            belongs = (
                apart <= UNRELATED
                or _begin_alike(sounds[:start][::-1], heard_sounds[:first][::-1], -1)
                or _begin_alike(sounds[end:], heard_sounds[last:], 1)
            )
        if not belongs:
            placed[index] = Placement(0, 0, False)
    return placed


def _is_a_neighbour(
    said: Sequence[str], slot: Span, heard: Sequence[str], first: int, last: int
) -> bool:
    """Whether the slot was dropped and has taken the words beside it, heard only that once."""
    taken, size = list(heard[first:last]), last - first
    sides = (
        (said[: slot.start][-size:], heard[:first][-size:]),
        (said[slot.end :][:size], heard[last:][:size]),
    )
    return any(list(beside) == taken != list(heard_beside) for beside, heard_beside in sides)


def _begin_alike(said: list[Sound], heard: list[Sound], direction: int) -> bool:
    """Whether the words next to a slot, given from the nearest outwards, were heard next to it."""
    contexts = [
        [join(side[:size][::direction]) for size in range(1, min(len(side), _CONTEXT_TOKENS) + 1)]
        for side in (said, heard)
    ]
    return any(
        one.unlikeness(other) < _PLAINLY_ALIKE
        for one, other in product(*contexts)
        if one.size >= _LEAST_CONTEXT or one is contexts[0][-1]
    )
