"""Hears a corpus in every voice, under several acoustic conditions."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

from noisyfs.assistant.audit.findings import Heard
from noisyfs.core.errors import NoisyfsError
from noisyfs.core.groups import grouped, in_turn
from noisyfs.core.hashing import Draws
from noisyfs.corpus.utterance import Utterance
from noisyfs.hypotheses.hypothesis import heard_row
from noisyfs.language.tokens import text_key
from noisyfs.speech.acoustics import Acoustics
from noisyfs.speech.budget import Estimate
from noisyfs.speech.options import Speech

logger = logging.getLogger(__name__)

PRESETS = ("clean", "cafe", "phone")
MAX_UTTERANCES = 1_000


def even_sample(corpus: Sequence[Utterance], size: int) -> list[Utterance]:
    """Distinct texts, taken from each intent in turn."""
    ordered = sorted(corpus, key=lambda row: (row.intent, row.text, row.tags), reverse=True)
    distinct = {(row.intent, text_key(row.text)): row for row in ordered}
    groups = grouped((distinct[key] for key in sorted(distinct)), lambda row: row.intent)
    dealt = in_turn(Draws("audit", intent).stream(rows) for intent, rows in groups.items())
    if len(distinct) > size:
        logger.info(
            f"Hearing {size:,} of {len(distinct):,} distinct utterances; see --max-utterances."
        )
    return list(islice(dealt, size))


class VoicePresetGrid:
    def __init__(self, rows: Sequence[Utterance], speech: Speech, presets: Sequence[str]) -> None:
        if not presets:
            raise NoisyfsError("name at least one preset")
        self._trip = trip = speech.round_trip()
        self.trips = {name: replace(trip, acoustics=Acoustics.preset(name)) for name in presets}
        self.voices = list(trip.synthesiser.voices if trip.synthesiser else ())
        self._sources = [row for row in rows for _ in self.voices]
        self._takes = {
            name: [each.request(row.text, voice) for row in rows for voice in self.voices]
            for name, each in self.trips.items()
        }

    def estimate(self) -> Estimate:
        return self._trip.estimate(take for takes in self._takes.values() for take in takes)

    def hear(self) -> list[Heard]:
        self._trip.budget.approve(self.estimate())
        heard = []
        for number, (name, trip) in enumerate(self.trips.items(), 1):
            logger.info(f"Condition {number} of {len(self.trips)}: {name}")
            takes = self._takes[name]
            for said, text, take in zip(self._sources, trip.hear(takes), takes, strict=True):
                heard.append(Heard(said, heard_row(said, text, take, trip.recogniser.label), name))
        return heard
