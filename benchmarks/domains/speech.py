"""Speaks the domains' requests, and makes the repairs that know half of their values."""

import json
import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import cycle
from pathlib import Path
from typing import NamedTuple

import numpy as np

from noisyfs import Repair, Speech
from noisyfs.core.hashing import Draws, content_hash
from noisyfs.core.store import Store
from noisyfs.corpus.catalogue import Catalogue
from noisyfs.corpus.utterance import Piece, Slot, Utterance
from noisyfs.language import ENGLISH
from noisyfs.repair.listening import WhisperCheck, whisper
from noisyfs.repair.usage import template_pieces
from noisyfs.speech.audio import SAMPLE_RATE
from noisyfs.speech.engines import round_trip
from noisyfs.speech.roundtrip import RoundTrip

_ORDERS = 130  # spoken in a domain with several slots; in the others, each value is spoken twice


@cache
def trip(preset: str, n_best: int = 1) -> RoundTrip:
    """The default voices and Whisper, under a preset, or in `loud` babble."""
    acoustics = {"preset": "cafe", "snr_db": (3, 9)} if preset == "loud" else {"preset": preset}
    return round_trip(Speech(**acoustics, n_best=n_best), ENGLISH)


class Request(NamedTuple):
    """A sentence, with its values by slot, and how it was heard."""

    said: str
    values: dict[str, str]
    preset: str
    heard: str = ""
    alternatives: Sequence[str] = ()

    def samples(self) -> np.ndarray:
        if not self.said:
            return np.zeros(2 * SAMPLE_RATE, np.float32)
        return next(trip(self.preset).audio([trip(self.preset).request(self.said)]))


@dataclass(frozen=True)
class Domain:
    """One assistant of `training.toml` or `held_out.toml`."""

    name: str
    examples: list[str]
    others: list[str]
    values: dict[str, str]
    is_ordering: bool = False

    @cached_property
    def groups(self) -> dict[str, list[list[str]]]:
        return {
            slot: [[" ".join(v.split()) for v in group.split("|")] for group in text.split(";")]
            for slot, text in self.values.items()
        }

    def has_neighbour(self, slot: str, value: str) -> bool:
        return any(value in group and len(group) > 1 for group in self.groups[slot])

    def listed(self, side: int | None) -> dict[str, list[str]]:
        """One value of each pair of neighbours; the other `side` has the other.

        Each side also has two in three of the values that have no neighbour. None has them all.
        """
        if side is None:
            return {slot: [v for g in groups for v in g] for slot, groups in self.groups.items()}
        return {
            slot: [
                group[(side + draws.below(2)) % len(group)]
                for group in groups
                if (draws := Draws(self.name, group)) and (len(group) > 1 or draws.below(3) != side)
            ]
            for slot, groups in self.groups.items()
        }

    def repair(self, side: int | None, has_examples: bool = True) -> Repair:
        """A repair that has each listed value in two examples or so, or in a bare list."""
        listed = self.listed(side)
        if not has_examples:
            return Repair.from_values(listed)
        turns = {slot: cycle(values) for slot, values in listed.items()}
        count = max(2 * max(map(len, listed.values())) // len(self.examples), 10)
        rows = [
            Utterance.from_pieces(
                [
                    Piece(next(turns[gap.label]), Slot(gap.label)) if gap else Piece(text)
                    for text, gap in template_pieces(template)
                ],
                "request",
                language=ENGLISH,
            )
            for template in self.examples
            for _ in range(count)
        ]
        return Repair.from_corpus(rows, Catalogue.from_values(listed))

    def _unspoken(self) -> Iterator[Request]:
        values, templates = self.listed(None), self.examples + self.others
        for number in range(_ORDERS if self.is_ordering else 0):
            template = (draws := Draws(self.name, number)).choice(templates)
            drawn = {slot: draws.choice(own) for slot, own in values.items()}
            used = {slot: value for slot, value in drawn.items() if f"{{{slot}}}" in template}
            yield Request(template.format(**used), used, ("cafe", "loud")[number % 2])
        for slot, own in () if self.is_ordering else values.items():
            for value, number in ((value, number) for value in own for number in range(2)):
                template = (draws := Draws(self.name, value, number)).choice(templates)
                preset = draws.choice(("room", "phone", "cafe")) if number else "clean"
                yield Request(template.format(**{slot: value}), {slot: value}, preset)

    def requests(self, listed_every: int = 0) -> list[Request]:
        """Every request, as heard. One in `listed_every` has an n-best list."""
        requests = list(self._unspoken())
        kinds = [
            (each.preset, 5 if listed_every and number % listed_every == 0 else 1)
            for number, each in enumerate(requests)
        ]
        for kind in set(kinds):
            numbers = [number for number, own in enumerate(kinds) if own == kind]
            lists = trip(*kind).rank([trip(*kind).request(requests[n].said) for n in numbers])
            for number, ranked in zip(numbers, lists, strict=True):
                best, *others = (each.text.strip() for each in ranked)
                requests[number] = requests[number]._replace(heard=best, alternatives=others)
        return requests


def domains(name: str) -> list[Domain]:
    """Read `training` or `held_out`."""
    entries = tomllib.loads(Path(__file__).with_name(f"{name}.toml").read_text("utf-8"))
    return [Domain(domain, **entry) for domain, entry in entries.items()]


@cache
def _store() -> Store:
    return Store("repair-scores")


def remembered(key: Sequence[object], work):
    """The JSON that `work` gives, from the cache if it is there, so that a run resumes."""
    if (content := _store().get(name := content_hash(*key))) is None:
        _store().put(name, content := json.dumps(work()).encode())
    return json.loads(content)


class CachedCheck(WhisperCheck):
    """A check that reads its clip, and asks Whisper, only for scores that the cache lacks."""

    def __init__(self, clip: str, load, text: str) -> None:
        super().__init__(np.zeros(0), text, ENGLISH)
        self.clip, self._load = clip, load

    @cached_property
    def encoding(self):
        return whisper(ENGLISH).encoding(self._load(), self.text)

    def scores(self, paths, prompt):
        def work():
            return [part.round(3).tolist() for part in WhisperCheck.scores(self, paths, prompt)]

        return list(map(np.array, remembered((self.clip, paths, prompt), work)))
