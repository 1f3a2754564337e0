"""Hears a set of requests in chosen voices and acoustic presets, for `audit` and `harden`."""

import logging
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import cycle, product, starmap
from typing import Any

import numpy as np

from noisyfs.channel.model import SIMULATED
from noisyfs.core.errors import NoisyfsError
from noisyfs.core.groups import grouped
from noisyfs.core.hashing import Draws
from noisyfs.corpus.utterance import Utterance
from noisyfs.hypotheses.hypothesis import Hypothesis, Request
from noisyfs.hypotheses.simulated import open_channel
from noisyfs.hypotheses.spoken import recognised
from noisyfs.language import Language
from noisyfs.language.spelling import said_aloud
from noisyfs.speech.budget import Budget, Estimate
from noisyfs.speech.engines import acoustics_of, round_trip
from noisyfs.speech.options import Speech
from noisyfs.speech.pronunciations import Pronunciation
from noisyfs.speech.requests import ClipRequest
from noisyfs.speech.roundtrip import RoundTrip

logger = logging.getLogger(__name__)

_WORD = re.compile(r"(?<!\S)\+?\w[\w-]*(?=[.,?!]?(?:\s|$))")
_DRAWS = 6  # as many as two voices under three presets
_MOST_SPEAKERS = 8  # of a model that has hundreds


class Listener(ABC):
    """Turns requests into hypotheses. Making one checks the options, and recognises nothing.

    Attributes:
        voices: Those that requests are spoken in; none where they are recordings.
        presets: The acoustic conditions.
        settings: All that decides what is heard.
        has_audio: Whether there are clips behind the hypotheses.
    """

    voices: list[str]
    presets: list[str]
    settings: dict[str, Any]
    has_audio = False

    def grid(self, rows: Iterable[Utterance]) -> list[Request]:
        """Each row in every voice, under every preset."""
        triples = product(rows, self.presets, self.voices)
        return [Request(row, voice, preset) for row, preset, voice in triples]

    def in_turn(self, rows: Iterable[Utterance]) -> list[Request]:
        """Each row once, with the voices and presets taking turns."""
        turns = cycle(product(self.presets, self.voices))
        return [Request(row, v, preset) for row, (preset, v) in zip(rows, turns, strict=False)]

    @abstractmethod
    def hear(self, requests: Sequence[Request]) -> list[Hypothesis]:
        """What the recogniser writes for each, with consent first for any that costs money."""

    def estimate(self, requests: Sequence[Request]) -> Estimate:
        """The work that `hear` has left to do, and its cost."""
        return Estimate()

    def audio(self, hypotheses: Sequence[Hypothesis]) -> Iterator[np.ndarray]:
        """The samples that each hypothesis was made from."""
        return iter(())

    def pronounce(self, texts: Sequence[str]) -> list[Pronunciation | None]:
        """How the synthesiser says each text, where there is one that can tell."""
        return [None] * len(texts)


def open_listener(
    speech: Speech,
    language: Language,
    presets: Sequence[str],
    budget: Budget | None = None,
    synthesise: bool = True,
) -> Listener:
    """The listener that `speech` names. Unless it is to `synthesise`, requests bring recordings."""
    if speech.asr != SIMULATED:
        return _SpeechListener(round_trip(speech, language, budget, synthesise), speech, presets)
    if not synthesise:
        raise NoisyfsError("--asr simulated works on text, and cannot hear --audio")
    return _ChannelListener(speech, language)


class _SpeechListener(Listener):
    """Speaks each request or takes its recording, degrades the audio, and recognises it."""

    has_audio = True

    def __init__(self, trip: RoundTrip, speech: Speech, presets: Sequence[str]) -> None:
        if not presets:
            raise NoisyfsError("name at least one preset")
        if speech.preset not in (Speech.preset, *presets):
            raise NoisyfsError(f"to use the preset {speech.preset}, name it among the `presets`")
        self._trip, self.presets = trip, list(dict.fromkeys(presets))
        self._trips = {n: replace(trip, acoustics=acoustics_of(speech, n)) for n in presets}
        self.settings = trip.settings | {"presets": self.presets}
        self.voices = _few_enough(trip.synthesiser.voices, speech) if trip.synthesiser else []
        if trip.synthesiser:
            self.settings["synthesiser"]["voices"] = self.voices

    def _clip(self, request: Request) -> ClipRequest:
        said, voice, preset, recording = request
        return self._trips[preset].request(_as_read_out(said), voice, recording)

    def estimate(self, requests: Sequence[Request]) -> Estimate:
        return self._trip.estimate(map(self._clip, requests))

    def hear(self, requests: Sequence[Request]) -> list[Hypothesis]:
        clips = list(map(self._clip, requests))
        self._trip.budget.approve(self._trip.estimate(clips))
        by_preset, found = grouped(range(len(requests)), lambda n: requests[n].preset), {}
        for preset, places in by_preset.items():
            rows = (requests[place].said for place in places)
            heard = recognised(self._trips[preset], rows, [clips[place] for place in places])
            for place, each in zip(places, heard, strict=True):
                voice = requests[place].voice or each.voice  # a recording may name its speaker
                found[place] = replace(each, raw=each.raw.strip(), voice=voice, preset=preset)
        return [found[place] for place in range(len(requests))]

    def audio(self, hypotheses: Sequence[Hypothesis]) -> Iterator[np.ndarray]:
        for each in hypotheses:
            yield from self._trips[each.preset].audio([self._clip(each.request)])

    def pronounce(self, texts: Sequence[str]) -> list[Pronunciation | None]:
        return [self._trip.pronounce(said_aloud(text, self._trip.language)) for text in texts]


def _as_read_out(row: Utterance) -> str:
    """A row's text with its codes and telephone numbers as people say them."""
    if not any(map(str.isdigit, row.text)):
        return row.text
    # A slot may hold one code in several groups; elsewhere only a single word is taken for one.
    texts = (said_aloud(text, row.language) if slot else text for text, slot in row.pieces)
    return _WORD.sub(lambda word: said_aloud(word[0], row.language), "".join(texts))


def _few_enough(voices: Sequence[str], speech: Speech) -> list[str]:
    """All the voices that the user named, or a sample of a model's many speakers."""
    most = max(_MOST_SPEAKERS, 0 if isinstance(speech.voices, str) else len(speech.voices or ()))
    if len(voices) <= most:
        return list(voices)
    logger.info(f"Using {most} of the {len(voices):,} speakers; --voices can name others.")
    return sorted(Draws("speakers", speech.speech_seed).sample(sorted(voices), most))


class _ChannelListener(Listener):
    """`--asr simulated`: each draw of the error channel stands for a voice."""

    def __init__(self, speech: Speech, language: Language) -> None:
        self._channel, self.settings = open_channel(speech, language)
        self._seed = speech.speech_seed * _DRAWS
        self.voices, self.presets = [f"draw {n + 1}" for n in range(_DRAWS)], [SIMULATED]

    def hear(self, requests: Sequence[Request]) -> list[Hypothesis]:
        return list(starmap(self._draw, requests))

    def _draw(self, said: Utterance, voice: str, preset: str, _: object) -> Hypothesis:
        text = self._channel.hear(said.text, self._seed + self.voices.index(voice))
        return Hypothesis(said, text.strip(), SIMULATED, voice=voice, preset=preset)
