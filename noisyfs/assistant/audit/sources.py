"""Where an audit's cases come from: synthesis, recordings, or a log of hypotheses."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, Protocol

import numpy as np

from noisyfs.assistant.audit.cases import Case, Command
from noisyfs.assistant.audit.supplied import Supplied
from noisyfs.channel.model import SIMULATED
from noisyfs.core.errors import NoisyfsError
from noisyfs.hypotheses.grid import open_grid
from noisyfs.hypotheses.hypothesis import Hypothesis
from noisyfs.speech.budget import Budget, Estimate
from noisyfs.speech.engines import acoustics_of, round_trip
from noisyfs.speech.options import Speech
from noisyfs.speech.pronunciations import Pronunciation
from noisyfs.speech.recordings import open_recordings

KEY_LENGTH = 16  # of a clip's key, which a baseline stores for every case


class CaseSource(Protocol):
    """Gives an audit's cases. Making one checks its inputs, and recognises nothing."""

    origin: str  # synthesis, simulated, recordings or hypotheses
    recogniser: str  # its name, known once there are cases
    settings: dict[str, Any]  # all that decides what is heard

    def cases(self) -> list[Case]:
        """Do the work."""

    def estimate(self) -> Estimate:
        """The work that `cases` has left to do, and its cost."""
        return Estimate()

    def audio(self, cases: Sequence[Case]) -> Iterator[np.ndarray]:
        """The clip of each of these cases, or of none."""
        return iter(())

    def pronounce(self, texts: Sequence[str]) -> list[Pronunciation | None]:
        """How the synthesiser says each text, where there is one that can tell."""
        return [None] * len(texts)


class Synthesised(CaseSource):
    """Each command in every voice and condition, or in several draws of simulated errors."""

    def __init__(
        self, commands: Sequence[Command], speech: Speech, presets: Sequence[str], budget: Budget
    ) -> None:
        self._commands = {command.row: command for command in commands if command.row}
        self._grid = open_grid(list(self._commands), speech, presets, budget)
        self.origin = SIMULATED if speech.asr == SIMULATED else "synthesis"
        self.recogniser, self.settings = "", self._grid.settings

    def cases(self) -> list[Case]:
        found, places = self._grid.recognise(), {row: n for n, row in enumerate(self._commands)}
        self.recogniser = found[0].recogniser
        return [
            Case(
                self._commands[each.said],
                each.raw.strip(),
                each.voice,
                each.preset,
                alternatives=tuple(other.text.strip() for other in each.nbest[1:]),
                clip_key=each.clip_key[:KEY_LENGTH],
            )
            for each in sorted(found, key=lambda each: places[each.said])
        ]

    def estimate(self) -> Estimate:
        return self._grid.estimate()

    def audio(self, cases: Sequence[Case]) -> Iterator[np.ndarray]:
        rows = [(case.command.row, case) for case in cases]
        return self._grid.audio(
            [Hypothesis(row, "", "", voice=c.voice, preset=c.preset) for row, c in rows if row]
        )

    def pronounce(self, texts: Sequence[str]) -> list[Pronunciation | None]:
        return self._grid.pronounce(texts)


class Recorded(CaseSource):
    """`--audio`: people's recordings, under each condition."""

    def __init__(
        self, listed: Sequence[Supplied], speech: Speech, presets: Sequence[str], budget: Budget
    ) -> None:
        if speech.asr == SIMULATED:
            raise NoisyfsError("--asr simulated works on text, and cannot hear --audio")
        self._trip = trip = round_trip(speech, budget, synthesise=False)
        self._trips = {n: replace(trip, acoustics=acoustics_of(speech, n)) for n in presets}
        files = [each.file for each in listed if each.file]
        recordings = open_recordings(files, [each.where for each in listed])
        self._requests = {
            (each.command, preset, each.take): trip.request(each.command.text, recording=recording)
            for each, recording in zip(listed, recordings, strict=True)
            for preset, trip in self._trips.items()
        }
        self.origin, self.recogniser = "recordings", trip.recogniser.label
        self.settings = trip.settings | {"clips": [r.clip_key for r in self._requests.values()]}

    def cases(self) -> list[Case]:
        found: dict[tuple[Command, str, str], list[Any]] = {}
        for preset, trip in self._trips.items():
            keys = [key for key in self._requests if key[1] == preset]
            found.update(zip(keys, trip.rank([self._requests[key] for key in keys]), strict=True))
        return [
            Case(command, best, request.voice, preset, take, tuple(rest), clip_key[:KEY_LENGTH])
            for (command, preset, take), request in self._requests.items()
            for best, *rest in [[each.text.strip() for each in found[command, preset, take]]]
            for clip_key in [request.clip_key]
        ]

    def estimate(self) -> Estimate:
        return self._trip.estimate(self._requests.values())

    def audio(self, cases: Sequence[Case]) -> Iterator[np.ndarray]:
        for case in cases:
            request = self._requests[case.command, case.preset, case.take]
            yield from self._trips[case.preset].audio([request])


class Logged(CaseSource):
    """`--hypotheses`: what the user's own recogniser wrote."""

    def __init__(self, listed: Sequence[Supplied]) -> None:
        self._listed = listed
        self.origin, self.recogniser = "hypotheses", "given"
        self.settings = {"hypotheses": [each.texts for each in listed]}

    def cases(self) -> list[Case]:
        return [
            Case(each.command, each.texts[0], "given", take=each.take, alternatives=each.texts[1:])
            for each in self._listed
        ]
