"""Word vectors from any encoder on the Hugging Face Hub."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from noisyfs.core.extras import require_extra
from noisyfs.models.embeddings.pieces import MAX_PIECES, Offsets, PieceEmbedder

_ROW_PIECES = 64
# The kinds of encoder whose rows can be shared, with the number of a text's first position.
_FIRST_POSITIONS = {"bert": 0, "mpnet": 2}


class TransformerEmbedder(PieceEmbedder):
    """Runs an encoder in Transformers, in single precision."""

    def __init__(self, encoder: str, layers: Sequence[int] = (-1,), device: str = "cpu") -> None:
        require_extra("torch", f"the encoder {encoder} on {device}")
        super().__init__(encoder, layers)
        self._device = device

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

    def _encode(self, texts: list[str]) -> Iterable[tuple[Offsets, np.ndarray]]:
        encoded = self._tokenizer(
            texts, truncation=True, max_length=MAX_PIECES, return_offsets_mapping=True
        )
        ids = encoded["input_ids"]
        first_position = _FIRST_POSITIONS.get(self._network.config.model_type)
        pieces = self._padded(ids) if first_position is None else self._packed(ids, first_position)
        return zip(encoded["offset_mapping"], pieces, strict=True)

    def _padded(self, ids: list[list[int]]) -> np.ndarray:
        inputs = self._tokenizer.pad({"input_ids": ids}, padding_side="right", return_tensors="pt")
        return self._hidden(**inputs)

    def _packed(self, ids: list[list[int]], first_position: int) -> list[np.ndarray]:
        """Encode several texts to a row, each masked from the others, to save on padding."""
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
