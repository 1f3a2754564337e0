"""Chooses the listed values that an audit speaks beyond its examples: those most at risk."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property
from heapq import nlargest, nsmallest
from itertools import islice, product
from typing import Any

from noisyfs.assistant.acceptance import is_same_value
from noisyfs.assistant.audit.commands import Command, Kind, Take
from noisyfs.assistant.audit.memory import remembered
from noisyfs.assistant.phrasing import Phrasing
from noisyfs.core.groups import in_turn
from noisyfs.core.hashing import content_hash
from noisyfs.corpus.catalogue import Value, entity_of
from noisyfs.corpus.corpus import Corpus
from noisyfs.hypotheses.hypothesis import Request
from noisyfs.hypotheses.listener import Listener
from noisyfs.repair.file import Repair
from noisyfs.repair.neighbours import nearest_listed, unlisted_neighbours

Entry = tuple[str, Value, str]  # a slot, one of its values, and a wording of that

_MOST_HEARINGS = 6  # of one value: as many as an example gets
_NEIGHBOUR_SHARE = 0.1  # of the clips
_MOST_PAIRS, _MOST_AGAIN = 200, 48
# Edits per sound, both chosen by reading what they let through.
_CLOSE, _FAR = 0.3, 0.6
_EVERYDAY = 1e-5  # the frequency from which a word is no risk in itself


class CatalogueStudy:
    """What a corpus's values alone show: which are at risk, and which sound alike."""

    def __init__(self, corpus: Corpus) -> None:
        self._corpus, self._language = corpus, corpus.language
        self._phrasing = Phrasing(corpus)

    @cached_property
    def fingerprint(self) -> str:
        """Changes with the corpus's rows and with its lists."""
        rows = [(row.text, row.tags, row.intent, row.source, row.markup) for row in self._corpus]
        return content_hash(rows, self._corpus.listed.to_json())

    @cached_property
    def repair(self) -> Repair:
        """One that knows all the corpus's values."""
        return Repair.from_corpus(self._corpus)

    @cached_property
    def _nearest(self) -> dict[str, dict[Value, tuple[Value, float]]]:
        return {slot: nearest_listed(self.repair, slot) for slot in self._corpus.catalogue.slots}

    def _remembered(self, name: str, compute: Any, *arguments: Any) -> Any:
        inputs = name, self.fingerprint, arguments
        return remembered(inputs, self._language, lambda: compute(*arguments))

    def takes(
        self, listener: Listener, spoken: Iterable[Command], clips: int, has_repair: bool
    ) -> list[Take]:
        """Up to so many takes of listed values that `spoken` lacks, and of unlisted neighbours.

        The fewer the values, the more often each is heard, so the work hardly depends on them.
        """
        listed = self._corpus.listed
        if not clips or not (has_repair or len(listed)):
            return []
        said = {(entity_of(v.slot), v.value) for command in spoken for v in command.label.values}
        count = round(clips * _NEIGHBOUR_SHARE)
        at_risk, neighbours = self._remembered(
            "risks", self._choose, sorted(said, key=repr), clips, count, has_repair
        )
        turns = product(range(_MOST_HEARINGS), enumerate(at_risk))
        own = self._filled(((n, turn, entry) for turn, (n, entry) in turns), listener, "listed")
        others = self._filled(((n, 0, e) for n, e in enumerate(neighbours)), listener, "neighbour")
        # Each value is heard once before a neighbour is, unless there are too many for that.
        room = clips - len(neighbours)
        chosen = list(islice(own, len(at_risk) if room < len(at_risk) < clips else room))
        return chosen + list(islice(others, clips - len(chosen)))

    def again(
        self, listener: Listener, entries: Sequence[Entry], done: Iterable[Take]
    ) -> list[Take]:
        """More takes of some values, in other phrasings than they have had."""
        keys = {take.command.key for take in done}
        usable = [entry for entry in entries if self._phrasing.gaps(entry[0])]
        turns = product(range(1, _MOST_HEARINGS + 1), enumerate(usable))
        takes = self._filled(((n, turn, entry) for turn, (n, entry) in turns), listener, "listed")
        return list(islice((t for t in takes if t.command.key not in keys), _MOST_AGAIN))

    def _filled(
        self, entries: Iterable[tuple[int, int, Entry]], listener: Listener, kind: Kind
    ) -> Iterator[Take]:
        """A take of each entry. With its number and turn, the phrasing and condition change."""
        conditions = list(product(listener.presets, listener.voices))
        commands: dict[tuple[str, str], Command] = {}
        for number, turn, (slot, value, wording) in entries:
            row = self._phrasing.fill(slot, wording, value, turn)
            made = Command.of_row(row, self._corpus.catalogue, kind=kind)
            command = commands.setdefault(made.key, made)
            preset, voice = conditions[(number + turn) % len(conditions)]
            if command is made or turn < len(conditions):  # or it would be the same clip again
                yield Take(command, Request(command.said, voice, preset))

    def _choose(
        self, said: Collection[tuple[str, Value]], count: int, neighbours: int, has_repair: bool
    ) -> tuple[list[Entry], list[Entry]]:
        catalogue, listed, skipped = self._corpus.catalogue, self._corpus.listed, set(said)
        slots = [slot for slot in catalogue.slots if self._phrasing.gaps(slot)]
        ranked = {slot: self._most_at_risk(slot, count + len(skipped)) for slot in slots}
        unspoken = (
            [e for e in own if e[:2] not in skipped and e[1] in listed.values(slot)]
            for slot, own in ranked.items()
        )
        sources = in_turn(own for slot, own in ranked.items() if has_repair or listed.values(slot))
        unlisted = (
            (slot, other, other)
            for slot, _, wording in islice(sources, 2 * neighbours)  # some have none
            for other in unlisted_neighbours(self.repair, slot, wording, 1)
        )
        return list(islice(in_turn(unspoken), count)), list(islice(unlisted, neighbours))

    def _most_at_risk(self, slot: str, count: int) -> list[Entry]:
        """The values that hold the rarest words, and lie nearest to another."""
        values, nearest = self._corpus.catalogue.values(slot), self._nearest[slot]
        frequencies = self._language.frequencies()

        def risk(value: Value) -> float:
            words = [word for word in values[value][0].lower().split() if not word.isdigit()]
            rarest = min((frequencies.get(word, 0.0) for word in words), default=_EVERYDAY)
            rarity: float = 1 - min(rarest / _EVERYDAY, 1) ** 0.25
            return rarity + 1 - min(nearest.get(value, (value, _FAR))[1] / _FAR, 1)

        return [(slot, value, values[value][0]) for value in nlargest(count, values, key=risk)]

    def sound_alikes(self) -> list[dict[str, Any]]:
        """Pairs of one slot's values that a recogniser can hardly tell apart, the closest first."""
        pairs = self._remembered("sound-alikes", self._close_pairs)
        return [{"slot": slot, "values": both} for _, slot, *both in pairs]

    def _close_pairs(self) -> list[tuple[float, str, str, str]]:
        language, pairs = self._language, dict[object, tuple[float, str, str, str]]()
        for slot, nearest in self._nearest.items():
            values = self._corpus.catalogue.values(slot)
            closest = nsmallest(2 * _MOST_PAIRS, nearest.items(), key=lambda item: item[1][1])
            for value, (other, _) in closest:
                both = values[value][0], values[other][0]
                one, two = map(language.tokenise, both)
                edits = language.sound_of(one).unlikeness(language.sound_of(two))
                is_another = _stem(one) != _stem(two) and not is_same_value(*both, language)
                is_numeral = both[0].replace(".", "").isdigit()  # which nobody can rename
                if edits < _CLOSE and is_another and not is_numeral:
                    pairs.setdefault((slot, frozenset(both)), (edits, slot, *both))
        return sorted(pairs.values())[:_MOST_PAIRS]


def _stem(tokens: Sequence[str]) -> str:
    """The words with no plural or possessive ending, which makes no other value of them."""
    return "".join(token.removesuffix("s").rstrip("'") for token in tokens)
