"""Mends the text of any source with a repair."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from noisyfs.hypotheses.hypothesis import Hypothesis
from noisyfs.hypotheses.source import HypothesisSource
from noisyfs.speech.budget import Estimate
from noisyfs.speech.options import Speech
from noisyfs.speech.pronunciations import Pronunciation

if TYPE_CHECKING:
    from noisyfs.repair.file import Repair


def with_repair(source: HypothesisSource, speech: Speech) -> HypothesisSource:
    """The source behind the repair that `speech` names, if that is one that mends text."""
    if speech.repair is None:
        return source
    from noisyfs.repair.file import check_language, load_repair

    repair = check_language(load_repair(speech.repair))
    return RepairedSource(source, repair) if repair.strengths.resolve else source


class RepairedSource(HypothesisSource):
    """Gives another source's hypotheses after `Repair.fix`."""

    def __init__(self, source: HypothesisSource, repair: "Repair") -> None:
        self._source, self._repair = source, repair
        used = {"sha256": repair.fingerprint, "resolve": float(repair.strengths.resolve)}
        self.settings = source.settings | {"repair": used}

    def recognise(self) -> list[Hypothesis]:
        found = [self._mended(hypothesis) for hypothesis in self._source.recognise()]
        self.calibration = self._source.calibration
        return found

    def _mended(self, heard: Hypothesis) -> Hypothesis:
        text = self._repair.fix(heard.raw, [other.text for other in heard.nbest[1:]])
        return replace(heard, raw=text, unrepaired=heard.raw)

    def estimate(self) -> Estimate:
        return self._source.estimate()

    def audio(self, hypotheses: Sequence[Hypothesis]) -> Iterator[np.ndarray]:
        return self._source.audio(hypotheses)

    def pronounce(self, texts: Sequence[str]) -> list[Pronunciation | None]:
        return self._source.pronounce(texts)

    def has_leftovers(self) -> bool:
        return self._source.has_leftovers()
