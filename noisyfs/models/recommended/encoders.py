"""The encoders that the recommended model has weights for."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from safetensors.numpy import load_file

from noisyfs.core.errors import NoisyfsError
from noisyfs.core.weights import Weights

LAYER_COUNT = 3  # the model reads the layers at a third, two thirds and all of the encoder's depth
# What ends the names of an encoder's files, by its type, width, depth and vocabulary.
_SUFFIXES = {
    ("mpnet", 768, 12, 30_527): "",
    ("xlm-roberta", 768, 12, 250_002): "-multilingual",
    ("bert", 384, 6, 30_522): "-small",
    ("bert", 384, 12, 250_037): "-multilingual-small",
}
_SHAPE = ("model_type", "hidden_size", "num_hidden_layers", "vocab_size")


class KnownEncoder(NamedTuple):
    """An encoder, with the way to the weights that were trained on its vectors."""

    name: str  # on the Hub, or a folder
    layers: tuple[int, ...]
    size: int  # of one layer's vectors
    suffix: str

    @classmethod
    def find(cls, name: str) -> "KnownEncoder":
        shape = tuple(map(Weights.find(name).config().get, _SHAPE))
        for (kind, size, depth, vocabulary), suffix in _SUFFIXES.items():
            if shape == (kind, size, depth, vocabulary):
                step = depth // LAYER_COUNT
                return cls(name, tuple(range(step, depth + 1, step)), size, suffix)
        raise NoisyfsError(
            f"the recommended model has no weights for {name}. Leave --encoder out, give "
            "--encoder small, or name a copy of one of those encoders."
        )

    def weights_file(self, part: str, noise_aware: bool = False) -> Path:
        """Where the package keeps a trained part, such as `scorer`, for this encoder."""
        name = f"{part}{self.suffix}{'-noise-aware' * noise_aware}.safetensors"
        return Path(__file__).with_name("weights") / name


@cache
def shipped_weights(path: Path) -> dict[str, np.ndarray]:
    return {name: array.astype(np.float32) for name, array in load_file(path).items()}
