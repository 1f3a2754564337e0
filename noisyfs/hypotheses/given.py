"""Hypotheses that the user's own recogniser made, read from a file."""

from collections.abc import Sequence
from pathlib import Path

from noisyfs.core.hashing import rows_hash
from noisyfs.corpus.utterance import Utterance
from noisyfs.hypotheses.hypothesis import Hypothesis
from noisyfs.hypotheses.joins import join_hypotheses
from noisyfs.hypotheses.source import HypothesisSource


class FileSource(HypothesisSource):
    """`--hypotheses FILE`. Its n-best lists are kept whole, or cut to `n_best`."""

    def __init__(
        self,
        utterances: Sequence[Utterance],
        path: Path,
        aligner: str,
        n_best: int | None = None,
    ) -> None:
        lists = [ranked[:n_best] for ranked in join_hypotheses(path, utterances)]
        self.settings = {"hypotheses": path.name, "sha256": rows_hash(r[0].text for r in lists)}
        has_lists = any(len(ranked) > 1 for ranked in lists)
        if has_lists:
            self.settings |= {"n_best": max(map(len, lists)), "nbest_sha256": rows_hash(lists)}
        self._hypotheses = [
            Hypothesis(said, ranked[0].text, "given", aligner, nbest=nbest)
            for said, ranked in zip(utterances, lists, strict=True)
            for nbest in [ranked if has_lists else ()]
        ]

    def hear(self) -> list[Hypothesis]:
        return self._hypotheses
