"""Hypotheses that a corpus's makers published for people's recordings of its sentences."""

from collections.abc import Sequence

from noisyfs.core.errors import NoisyfsError
from noisyfs.core.hashing import Draws, rows_hash
from noisyfs.corpus.slurp import published_hypotheses
from noisyfs.corpus.utterance import Utterance
from noisyfs.hypotheses.hypothesis import Hypothesis
from noisyfs.hypotheses.source import HypothesisSource

_CREDIT = "Bastianelli et al. 2020"


class PublishedSource(HypothesisSource):
    """`--published`: for each of SLURP's sentences, the hypothesis of one of its recordings."""

    def __init__(self, utterances: Sequence[Utterance], aligner: str, seed: int) -> None:
        recordings = published_hypotheses()
        if missing := [row for row in utterances if row.id not in recordings]:
            raise NoisyfsError(
                "only SLURP's test sentences have published hypotheses, and "
                f"{missing[0].text!r} is not one. Leave out --splits validation."
            )
        drawn = [Draws("recording", seed, row.id).choice(recordings[row.id]) for row in utterances]
        self.settings = {"published": _CREDIT, "seed": seed, "sha256": rows_hash(drawn)}
        self._hypotheses = [
            Hypothesis(said, text, "published", aligner, voice=file)
            for said, (file, text) in zip(utterances, drawn, strict=True)
        ]

    def hear(self) -> list[Hypothesis]:
        return self._hypotheses
