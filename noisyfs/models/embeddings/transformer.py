"""Word vectors from any encoder on the Hugging Face Hub."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from noisyfs.core.weights import Weights
from noisyfs.models.embeddings.base import Embedder, Tokens

_MAX_PIECES = 512
_WORDS_PER_PASS = 128
_ROW_PIECES = 64
# The kinds of encoder whose rows can be shared, with the number of a text's first position.
_FIRST_POSITIONS = {"bert": 0, "mpnet": 2}


class TransformerEmbedder(Embedder):
    """Gives a word the mean of its pieces' states, in each of `layers`, side by side.

    A layer that is deeper than the encoder stands for its last.
    """

    def __init__(self, encoder: str, layers: Sequence[int] = (-1,), device: str = "cpu") -> None:
        super().__init__()
        self._weights = Weights.find(encoder)
        self._config = self._weights.config()
        depth = self._config.get("num_hidden_layers") or self._config.get("n_layers") or 0
        self._layers = [layer if layer <= depth else -1 for layer in layers]
        self._device = device

    @property
    def settings(self) -> dict[str, Any]:
        weights = self._weights
        return {"encoder": weights.name, "revision": weights.revision, "layers": self._layers}

    @cached_property
    def _tokenizer(self) -> Any:
        from transformers import AutoTokenizer

        return self._weights.load(AutoTokenizer)

    @cached_property
    def _network(self) -> Any:
        from transformers import AutoModel

        # These kinds end in no norm of their own, so the layers above ours need not be run.
        can_stop_early = (
            self._config.get("model_type") in _FIRST_POSITIONS and min(self._layers) > 0
        )
        depth = {"num_hidden_layers": max(self._layers)} if can_stop_early else {}
        return self._weights.load_network(AutoModel, self._device, **depth)

    def _compute(self, batch: Sequence[Tokens]) -> list[np.ndarray]:
        step = _WORDS_PER_PASS
        parts = [[t[i : i + step] for i in range(0, max(len(t), 1), step)] for t in batch]
        encoded = iter(self._encode([part for row in parts for part in row]))
        results = []
        for row in parts:
            matrices = [next(encoded) for _ in row]
            results.append(np.vstack([matrices[0], *(matrix[1:] for matrix in matrices[1:])]))
        return results

    def _encode(self, batch: list[Tokens]) -> list[np.ndarray]:
        texts = [" ".join(tokens) for tokens in batch]
        encoded = self._tokenizer(
            texts, truncation=True, max_length=_MAX_PIECES, return_offsets_mapping=True
        )
        ids = encoded["input_ids"]
        first_position = _FIRST_POSITIONS.get(self._network.config.model_type)
        pieces = self._padded(ids) if first_position is None else self._packed(ids, first_position)
        return list(map(_pool, batch, encoded["offset_mapping"], pieces))

    def _padded(self, ids: list[list[int]]) -> np.ndarray:
        inputs = self._tokenizer.pad({"input_ids": ids}, padding_side="right", return_tensors="pt")
        return self._hidden(**inputs)

    def _packed(self, ids: list[list[int]], first_position: int) -> list[np.ndarray]:
        """Several texts to a row, each masked from the others, so that little is padding."""
        import torch

        total = sum(map(len, ids))
        rows: list[list[int]] = [[] for _ in range(-(-total // _ROW_PIECES))]
        owners: list[list[int]] = [[] for _ in rows]
        places = {}
        for index in sorted(range(len(ids)), key=lambda index: -len(ids[index])):
            row = min(range(len(rows)), key=lambda row: len(rows[row]))
            places[index] = row, len(rows[row])
            rows[row] += ids[index]
            owners[row] += [index] * len(ids[index])
        pieces, owner = (
            torch.nn.utils.rnn.pad_sequence([torch.tensor(r) for r in table if r], True, padding)
            for table, padding in ((rows, self._tokenizer.pad_token_id), (owners, -1))
        )
        is_seen = owner[:, :, None] == owner[:, None, :]
        states = self._hidden(
            input_ids=pieces,
            position_ids=(is_seen.tril(-1).sum(dim=2) * (owner >= 0)) + first_position,
            attention_mask=torch.where(is_seen, 0.0, -1e9)[:, None],
        )
        found = (places[index] for index in range(len(ids)))
        return [
            states[r, start : start + len(own)] for (r, start), own in zip(found, ids, strict=True)
        ]

    def _hidden(self, **inputs: Any) -> np.ndarray:
        import torch

        inputs = {name: tensor.to(self._device) for name, tensor in inputs.items()}
        with torch.inference_mode():
            states = self._network(**inputs, output_hidden_states=True).hidden_states
        return torch.cat([states[layer] for layer in self._layers], dim=-1).cpu().numpy()


def _pool(tokens: Tokens, offsets: list[tuple[int, int]], pieces: np.ndarray) -> np.ndarray:
    """(pieces, size) to (1 + tokens, size): the mean of all pieces, then of each token's."""
    import torch

    word_ends = np.cumsum([len(token) + 1 for token in tokens])
    members = np.zeros((len(tokens) + 1, len(pieces)), np.float32)
    members[0, : len(offsets)] = 1
    for piece, (start, end) in enumerate(offsets):
        if end > start:  # special pieces have no characters
            members[1 + np.searchsorted(word_ends, end), piece] = 1
    members /= np.maximum(members.sum(axis=1, keepdims=True), 1)
    # In torch, because NumPy's own threads would fight the encoder's for the cores.
    return (torch.from_numpy(members) @ torch.from_numpy(pieces)).numpy()
