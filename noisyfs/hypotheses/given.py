"""Hypotheses that the user's own recogniser made, read from a file."""

from collections.abc import Sequence
from pathlib import Path

from noisyfs.core.hashing import rows_hash
from noisyfs.corpus.utterance import Utterance
from noisyfs.hypotheses.hypothesis import Hypothesis
from noisyfs.hypotheses.joins import join_hypotheses
from noisyfs.hypotheses.source import HypothesisSource


class FileSource(HypothesisSource):
    """`--hypotheses FILE`."""

    def __init__(self, utterances: Sequence[Utterance], path: Path, aligner: str) -> None:
        texts = join_hypotheses(path, utterances)
        self.settings = {"hypotheses": path.name, "sha256": rows_hash(texts)}
        pairs = zip(utterances, texts, strict=True)
        self._hypotheses = [Hypothesis(said, text, "given", aligner) for said, text in pairs]

    def recognise(self) -> list[Hypothesis]:
        return self._hypotheses
