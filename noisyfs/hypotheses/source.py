"""What every source of hypotheses offers."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from noisyfs.hypotheses.hypothesis import Hypothesis
from noisyfs.speech.budget import Estimate

if TYPE_CHECKING:
    from noisyfs.repair.file import Repair


class HypothesisSource(ABC):
    """Gives the hypotheses of some utterances. Making one checks its inputs, and is quick.

    The defaults suit a source that works on text alone.
    """

    settings: dict[str, Any]  # all that decides the hypotheses, for a manifest
    calibration: dict[str, Any] | None = None  # how a target WER was met, once it has been
    repair: "Repair | None" = None

    @abstractmethod
    def hear(self) -> list[Hypothesis]:
        """What the recogniser writes, with consent first for any work that costs money."""

    def recognise(self) -> list[Hypothesis]:
        """The hypotheses, after any repair."""
        if self.repair is None:
            return self.hear()
        from noisyfs.hypotheses.mending import mend_all

        return mend_all(self.hear(), self.repair, self.audio)

    def estimate(self) -> Estimate:
        """The work that `recognise` has left to do, and its cost."""
        return Estimate()

    def audio(self, hypotheses: Sequence[Hypothesis]) -> Iterator[np.ndarray]:
        """The clip behind each of some of this source's hypotheses, if there are clips."""
        return iter(())

    def has_leftovers(self) -> bool:
        """Whether an interrupted run left jobs at a paid service, which `recognise` clears up."""
        return False
