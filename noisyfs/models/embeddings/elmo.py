"""ELMo (Peters et al. 2018) in torch, from the official options and HDF5 files."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from noisyfs.core.errors import NoisyfsError
from noisyfs.core.extras import require_extra
from noisyfs.core.hashing import file_hash
from noisyfs.core.textfiles import read_json
from noisyfs.models.embeddings.base import Embedder, Tokens, with_mean_row
from noisyfs.models.embeddings.glove import GloVe

# Character ids after the 256 bytes.
_SENTENCE_START, _SENTENCE_END, _WORD_START, _WORD_END, _PADDING = range(256, 261)


def elmo_files(folder: str | None) -> tuple[Path, Path]:
    found = [
        sorted(Path(folder or ".").glob(f"*{end}")) for end in ("options.json", "weights.hdf5")
    ]
    if not folder or not all(found):
        raise NoisyfsError(
            "ELMo needs --elmo FOLDER, holding a model's *options.json and *weights.hdf5. "
            "The paper's 512 dimensions are those of elmo_2x2048_256_2048cnn_1xhighway."
        )
    return found[0][0], found[1][0]


class ElmoNetwork:
    def __init__(self, options: Path, weights: Path) -> None:
        import h5py

        settings = read_json(options)
        self._cnn, self._lstm = settings["char_cnn"], settings["lstm"]
        self._weights: dict[str, Tensor] = {}

        def keep(name: str, item: Any) -> None:
            if isinstance(item, h5py.Dataset):
                self._weights[name] = torch.from_numpy(item[...]).float()

        with h5py.File(weights, "r") as file:
            file.visititems(keep)

    def _affine(self, x: Tensor, group: str, name: str) -> Tensor:
        return x @ self._weights[f"{group}/W_{name}"] + self._weights[f"{group}/b_{name}"]

    def _embed_words(self, tokens: Sequence[str]) -> Tensor:
        """(words + 2, size), with the marks for the sentence's start and end."""
        width = self._cnn["max_characters_per_token"]
        words = [[_SENTENCE_START], *(t.encode()[: width - 2] for t in tokens), [_SENTENCE_END]]
        ids = [
            [_WORD_START, *word, _WORD_END] + [_PADDING] * (width - 2 - len(word)) for word in words
        ]
        characters = self._weights["char_embed"][torch.tensor(ids)].transpose(1, 2)
        features = []
        for index in range(len(self._cnn["filters"])):
            kernel = self._weights[f"CNN/W_cnn_{index}"][0].permute(2, 1, 0)
            convolved = torch.conv1d(characters, kernel, self._weights[f"CNN/b_cnn_{index}"])
            features.append(getattr(torch, self._cnn["activation"])(convolved.amax(dim=2)))
        x = torch.cat(features, dim=1)
        for layer in range(self._cnn["n_highway"]):
            gate = self._affine(x, f"CNN_high_{layer}", "carry").sigmoid()
            x = gate * self._affine(x, f"CNN_high_{layer}", "transform").relu() + (1 - gate) * x
        return self._affine(x, "CNN_proj", "proj")

    def _run_lstm(self, x: Tensor, cell_name: str) -> Tensor:
        """TensorFlow's projected LSTM over (time, batch, size), from a fresh state."""
        weight, bias, projection = (
            self._weights[f"{cell_name}/{n}"] for n in ("W_0", "B", "W_P_0")
        )
        cell_clip, projection_clip = self._lstm["cell_clip"], self._lstm["proj_clip"]
        state = torch.zeros_like(x[0])
        cell = torch.zeros(x.shape[1], len(projection))
        outputs = []
        for step in x:
            gate, update, forget, output = (torch.cat([step, state], 1) @ weight + bias).chunk(4, 1)
            cell = (forget + 1).sigmoid() * cell + gate.sigmoid() * update.tanh()
            cell = cell.clamp(-cell_clip, cell_clip)
            state = (output.sigmoid() * cell.tanh()) @ projection
            state = state.clamp(-projection_clip, projection_clip)
            outputs.append(state)
        return torch.stack(outputs)

    def _run_direction(self, sentences: list[Tensor], direction: int) -> list[Tensor]:
        """For each sentence, (layers + 1, words + 2, size)."""
        layers = [pad_sequence([words.flip(0) if direction else words for words in sentences])]
        for layer in range(self._lstm["n_layers"]):
            y = self._run_lstm(layers[-1], f"RNN_{direction}/RNN/MultiRNNCell/Cell{layer}/LSTMCell")
            layers.append(y + layers[-1] if layer and self._lstm["use_skip_connections"] else y)
        stacked = torch.stack(layers)
        outputs = [stacked[:, : len(words), index] for index, words in enumerate(sentences)]
        return [output.flip(1) if direction else output for output in outputs]

    def layers(self, batch: Sequence[Sequence[str]]) -> list[Tensor]:
        """For each sentence, (layers + 1, words, 2 * size)."""
        sentences = [self._embed_words(tokens) for tokens in batch]
        pairs = zip(
            self._run_direction(sentences, 0), self._run_direction(sentences, 1), strict=True
        )
        return [torch.cat(pair, dim=2)[:, 1:-1] for pair in pairs]


class ElmoWithGloVe(Embedder):
    """The mean of ELMo's layers, beside GloVe."""

    def __init__(self, folder: str | None, glove: str | None) -> None:
        require_extra("elmo", "ELMo")
        super().__init__()
        self._files, self._glove = elmo_files(folder), GloVe(glove)
        self._hashes = [file_hash(file) for file in self._files]

    @property
    def settings(self) -> dict[str, Any]:
        return {"elmo_sha256": self._hashes, **self._glove.settings}

    @cached_property
    def _network(self) -> ElmoNetwork:
        return ElmoNetwork(*self._files)

    def _compute(self, batch: Sequence[Tokens]) -> list[np.ndarray]:
        pairs = zip(self._network.layers(batch), self._glove.embed(batch), strict=True)
        return [np.hstack([with_mean_row(elmo.mean(0).numpy()), glove]) for elmo, glove in pairs]
