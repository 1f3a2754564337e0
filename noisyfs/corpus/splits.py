"""Divides intents among the pre-train, validation and test splits."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from noisyfs.core.errors import NoisyfsError, listing
from noisyfs.core.extras import require_extra
from noisyfs.core.hashing import Draws
from noisyfs.core.weights import Weights
from noisyfs.corpus.utterance import Utterance

SPLITS = ("pretrain", "validation", "test")
_SHARES = {"validation": 0.2, "test": 0.3}
_RESTARTS = 8
_ENCODER, _TEXTS_PER_INTENT = "google-bert/bert-base-uncased", 64


@dataclass(frozen=True)
class SplitRule:
    """How to divide intents among the splits. By default every intent is a test intent."""

    method: str = "listed"  # or random, or farthest
    listed: Mapping[str, Sequence[str]] = field(default_factory=dict)
    seed: int = 0

    def __post_init__(self) -> None:
        if self.method == "farthest":
            require_extra("torch", "--split farthest")

    def assign(self, rows: Mapping[str, Sequence[Utterance]]) -> dict[str, str]:
        """The split of each intent."""
        intents = sorted(rows)
        if self.method == "listed":
            return _listed(intents, self.listed)
        if self.method not in ("random", "farthest") or self.listed:
            raise NoisyfsError("split intents by lists, or with --split random or farthest")
        if len(intents) < 2 * len(SPLITS):
            raise NoisyfsError(
                f"{len(intents)} intents are too few for three splits of at least two. "
                "List them with --pretrain-intents and --validation-intents."
            )
        places = [
            s for s, share in _SHARES.items() for _ in range(max(2, int(share * len(intents))))
        ]
        places += ["pretrain"] * (len(intents) - len(places))
        starts = [
            Draws("split", self.seed, n).sample(places, len(places)) for n in range(_RESTARTS)
        ]
        if self.method == "farthest":
            starts = [_farthest(starts, _centroids([rows[intent] for intent in intents]))]
        return dict(zip(intents, starts[0], strict=True))


def _listed(intents: list[str], listed: Mapping[str, Sequence[str]]) -> dict[str, str]:
    """Follow the user's lists. Other intents go to test or, if that is listed, to pre-training."""
    assigned: dict[str, str] = {}
    for split, names in listed.items():
        for name in names:
            if name not in intents:
                raise NoisyfsError(
                    f"no intent is called {name!r}. There are {listing(intents, 40)}."
                )
            if assigned.setdefault(name, split) != split:
                raise NoisyfsError(f"{name} is listed for both {assigned[name]} and {split}")
    rest = "pretrain" if listed.get("test") else "test"
    assigned = {intent: assigned.get(intent, rest) for intent in intents}
    if "test" not in assigned.values():
        raise NoisyfsError("no intent is left for the test split")
    return assigned


def _centroids(intents: list[Sequence[Utterance]]) -> Any:
    """A vector for each intent: the mean BERT [CLS] of its utterances (Li et al., footnote 3)."""
    import torch
    from transformers import AutoModel, AutoTokenizer

    weights = Weights.find(_ENCODER)
    tokenizer = weights.load(AutoTokenizer)
    network = weights.load_network(AutoModel, "cpu")
    vectors = []
    for rows in intents:
        texts = Draws("centroid").sample(sorted({row.text for row in rows}), _TEXTS_PER_INTENT)
        inputs = tokenizer(texts, padding=True, truncation=True, return_tensors="pt")
        vectors.append(network(**inputs).last_hidden_state[:, 0].mean(dim=0))
    return torch.stack(vectors).numpy()


def _farthest(starts: list[list[str]], centroids: Any) -> list[str]:
    """Swap intents while that raises the total distance between intents of different splits."""
    import numpy as np
    from scipy.spatial.distance import cdist

    distances = cdist(centroids, centroids)

    def climb(start: list[str]) -> tuple[float, list[str]]:
        places = np.array([SPLITS.index(split) for split in start])
        while True:
            to_splits = distances @ np.eye(len(SPLITS))[places]
            own = to_splits[np.arange(len(places)), places]
            moved = own[:, None] - to_splits[:, places]  # the gain when i joins j's split
            gains = (moved + moved.T + 2 * distances) * (places[:, None] != places)
            first, second = np.unravel_index(gains.argmax(), gains.shape)
            if gains[first, second] <= 1e-9:
                return round(float(own.sum()), 6), [SPLITS[place] for place in places]
            places[[first, second]] = places[[second, first]]

    return min(map(climb, starts))[1]
