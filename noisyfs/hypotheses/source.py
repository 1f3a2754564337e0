"""What every source of hypotheses offers."""

from collections.abc import Iterator, Sequence
from typing import Any, Protocol

import numpy as np

from noisyfs.hypotheses.hypothesis import Hypothesis
from noisyfs.speech.budget import Estimate
from noisyfs.speech.pronunciations import Pronunciation


class HypothesisSource(Protocol):
    """Gives the hypotheses of some utterances. Making one checks its inputs, and is quick.

    The defaults suit a source that works on text alone.
    """

    settings: dict[str, Any]  # all that decides the hypotheses, for a manifest
    calibration: dict[str, Any] | None = None  # how a target WER was met, once it has been

    def recognise(self) -> list[Hypothesis]:
        """Do the work, with consent first for any that costs money."""

    def estimate(self) -> Estimate:
        """The work that `recognise` has left to do, and its cost."""
        return Estimate()

    def audio(self, hypotheses: Sequence[Hypothesis]) -> Iterator[np.ndarray]:
        """The clip behind each of some of this source's hypotheses, if there are clips."""
        return iter(())

    def pronounce(self, texts: Sequence[str]) -> list[Pronunciation | None]:
        """How the synthesiser says each text, where there is one that can tell."""
        return [None] * len(texts)

    def has_leftovers(self) -> bool:
        """Whether an interrupted run left jobs at a paid service, which `recognise` clears up."""
        return False
