"""The learned decision: how likely each proposed change is, and whether it is safe to make.

`python -m benchmarks.learn_repair` makes `weights.json`, which holds one small network for each
kind of evidence.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import repeat
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

WEIGHTS = Path(__file__).with_name("weights.json")
Features = Mapping[str, float]
_MOST_LOG_ODDS = 12


class Chances(NamedTuple):
    """Two probabilities for each proposal.

    Attributes:
        said: That its words were said.
        harm: That the words which it would replace were said, and heard rightly.
    """

    said: np.ndarray
    harm: np.ndarray


@dataclass(frozen=True)
class Decision:
    """A network with one hidden layer, and the limits within which a change is made.

    Attributes:
        names: The features, in the order of the rows of the weights. One that is missing is 0.
        hidden: (features + 1, units), with the biases last.
        output: (units + features + 1, 2), which gives the log odds of `Chances`.
    """

    names: Sequence[str]
    hidden: np.ndarray
    output: np.ndarray
    least_said: float = 0.5
    most_harm: float = 1.0

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Decision":
        arrays = {name: np.array(stored[name]) for name in ("hidden", "output")}
        return cls(**{**stored, **arrays})

    def log_odds(self, features: Sequence[Features]) -> np.ndarray:
        """(proposals, 2): of each proposal against none; and, if none is right, of harm."""
        rows = np.array([[*map(each.get, self.names, repeat(0)), 1] for each in features], float)
        layer = np.hstack([np.tanh(rows @ self.hidden), rows])
        return (layer @ self.output).clip(-_MOST_LOG_ODDS, _MOST_LOG_ODDS)

    def is_safe(self, said: float, harm: float, strength: float = 1.0) -> bool:
        """Whether to make a change. `strength` multiplies the risk that is accepted."""
        return said >= self.least_said and harm <= self.most_harm * strength


def chances(log_odds: np.ndarray, rivals: np.ndarray) -> Chances:
    """Share the probability among proposals, of which `rivals[a, b]` cannot both be right.

    Each proposal is its own rival.
    """
    odds = np.exp(log_odds[:, 0])
    none = 1 / (1 + rivals @ odds)
    return Chances(odds * none, none / (1 + np.exp(-log_odds[:, 1])))


@cache
def decision(evidence: str) -> Decision:
    """The shipped decision for `text` alone, `audio`, a `menu`'s audio, or what was `spelled`."""
    return Decision.from_json(json.loads(WEIGHTS.read_text("utf-8"))[evidence])
