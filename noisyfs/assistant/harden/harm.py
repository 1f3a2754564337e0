"""Looks for harm: speech that a repair must leave alone, chosen to tempt it as much as possible."""

from collections.abc import Collection, Iterator, Sequence
from functools import cache
from itertools import islice

from typing_extensions import TypedDict

from noisyfs.assistant.harden.lists import LookUp
from noisyfs.assistant.phrasing import Phrasing
from noisyfs.assistant.statistics import wilson
from noisyfs.core.groups import grouped, in_turn
from noisyfs.core.hashing import Draws
from noisyfs.corpus.catalogue import Value
from noisyfs.corpus.corpus import NO_INTENT, Corpus
from noisyfs.corpus.utterance import Piece, Utterance
from noisyfs.hypotheses.hypothesis import Hypothesis
from noisyfs.repair.file import Repair
from noisyfs.repair.neighbours import nearest_listed, unlisted_neighbours

_MOST_HIDDEN_SHARE = 0.25  # of a slot's values, so that the repair is still much the same
_NEIGHBOURS_OF_EACH = 2
# These are the hardest inputs, and some are only other spellings. So a step is said to do harm
# when the share that it replaces is surely above this: the low end of the 95% interval.
_MOST_REPLACED = 0.1


class Replaced(TypedDict):
    """Of some clips, how many a repair gave a value that was not said."""

    replaced: int
    clips: int


class Harm(TypedDict):
    """What a repair did to values that it did not know, and to speech about other things."""

    heard_right: Replaced
    misheard: Replaced
    off_topic: Replaced


class HarmTest:
    """Hides some listed values from a repair, and makes up others that sound like listed ones.

    Args:
        corpus: Gives the phrasing.
        repair: Knows every value.
        size: The most values of each of the two kinds.
        said: If only these values can be heard, as in a user's recordings, only they are hidden.

    Attributes:
        repair: Without the hidden values.
        unlisted: The hidden values, and the neighbours.
        hidden: A request for each of those.
        neighbours: A request for each unlisted neighbour.
        off_topic: Sentences that are meant for no assistant.
    """

    def __init__(
        self, corpus: Corpus, repair: Repair, size: int, said: Collection[Value] | None = None
    ) -> None:
        self._language, slots = corpus.language, repair.catalogue.slots
        hidden = list(islice(in_turn(_to_hide(repair, slot, size, said) for slot in slots), size))
        made = list(islice(_neighbours(repair, size), size))
        self.repair = repair.without(_by_slot(hidden))
        known = repair.catalogue.with_values(_by_slot(made))
        self._look_up = LookUp(known, self._language)
        self.unlisted = {value for _, value in (*hidden, *made)}
        self._values_in = cache(self._find_values)
        fill, wordings = Phrasing(corpus).fill, known.values
        self.hidden = [fill(slot, wordings(slot)[value][0], value) for slot, value in hidden]
        self.neighbours = [fill(slot, str(value)) for slot, value in made]
        self.off_topic = [
            Utterance.from_pieces([Piece(line)], NO_INTENT, language=self._language)
            for line in self._language.off_topic.splitlines()[:size]
        ]

    def count(self, mended: Sequence[Hypothesis], labels: Sequence[Collection[Value]]) -> Harm:
        """Count what was replaced in these mended clips, given the values that each one says."""
        none = Replaced(replaced=0, clips=0)
        harm = Harm(heard_right=none.copy(), misheard=none.copy(), off_topic=none.copy())
        for clip, values in zip(mended, labels, strict=True):
            before, after = self._values_in(clip.recognised), self._values_in(clip.raw)
            unlisted = self.unlisted.intersection(values)
            came = after.difference(before, values, self._values_in(clip.said.text))
            own = harm["heard_right"] if unlisted <= before else harm["misheard"]
            own = own if unlisted else harm["off_topic"]
            own["clips"] += 1
            own["replaced"] += bool(came or unlisted & (before - after))
        return harm

    def _find_values(self, text: str) -> frozenset[Value]:
        """Every value that a stretch of the text names, with its numbers in digits or in words."""
        written = self._language.tokenise(text)
        forms = written, self._language.spell_out(written)
        return frozenset(value for form in forms for *_, value in self._look_up.stretches(form))


def is_clear_harm(harm: Harm) -> bool:
    """Whether too much was replaced of what had been heard right, or was off topic."""
    return any(
        wilson(own["replaced"] / own["clips"], own["clips"])[0] > _MOST_REPLACED
        for own in (harm["heard_right"], harm["off_topic"])
        if own["clips"]
    )


def _by_slot(pairs: Sequence[tuple[str, Value]]) -> dict[str, list[Value]]:
    groups = grouped(pairs, lambda pair: pair[0])
    return {slot: [value for _, value in own] for slot, own in groups.items()}


def _to_hide(
    repair: Repair, slot: str, size: int, said: Collection[Value] | None
) -> Iterator[tuple[str, Value]]:
    """Yield one of each pair of values that sound alike, the nearest first. The other stays."""
    nearest, listed = nearest_listed(repair, slot), repair.catalogue.values(slot)
    most = min(size, max(round(_MOST_HIDDEN_SHARE * len(nearest)), 1))
    hidden, kept = set[Value](), set[Value]()
    for value, (other, _) in sorted(nearest.items(), key=lambda pair: pair[1][1]):
        if len(hidden) == most:
            return
        if value in kept or other in hidden or (said is not None and value not in said):
            continue
        if len(repair.catalogue.meanings(listed[value][0])) == 1:  # or another slot has it too
            hidden.add(value)
            kept.add(other)
            yield slot, value


def _neighbours(repair: Repair, size: int) -> Iterator[tuple[str, Value]]:
    """Yield unlisted neighbours of a sample of each slot's values."""
    catalogue = repair.catalogue
    samples = (
        [(slot, own[0]) for own in Draws(slot).sample(list(catalogue.values(slot).values()), size)]
        for slot in catalogue.slots
    )
    for slot, wording in islice(in_turn(samples), 2 * size):
        for text in unlisted_neighbours(repair, slot, wording, _NEIGHBOURS_OF_EACH):
            yield slot, text
