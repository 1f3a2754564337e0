"""BERT, MPNet and XLM-RoBERTa on ONNX Runtime, with their products in 8-bit integers."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np
from safetensors import safe_open
from tokenizers import Tokenizer

from noisyfs.core.cores import thread_count
from noisyfs.core.hashing import content_hash
from noisyfs.core.onnx_graph import RUNTIME, Graph, cached_session
from noisyfs.models.embeddings.pieces import MAX_PIECES, Offsets, PieceEmbedder

_GRAPH_VERSION = 1  # raise it when the vectors change
_MOST_PADDING = 20  # pieces, which cost as much as reading the weights for another pass
_FIRST_POSITIONS = {"bert": 0, "mpnet": 2, "xlm-roberta": 2}
# Attention's bias has 16 buckets each way: one for each distance under 8, then wider up to 128.
_BUCKETS, _NEAR, _FAR = 16, 8, 128
# In a model's file, the names of attention's query, key, value and output, and of its norm.
_MPNET_ATTENTION = ("attn.q", "attn.k", "attn.v", "attn.o", "LayerNorm")
_BERT_ATTENTION = ("self.query", "self.key", "self.value", "output.dense", "output.LayerNorm")


class QuantisedEmbedder(PieceEmbedder):
    """Runs the encoder without torch. A text's vectors do not depend on the rest of its batch."""

    @property
    def settings(self) -> dict[str, Any]:
        return super().settings | {"int8": _GRAPH_VERSION}

    @cached_property
    def _tokenizer(self) -> Tokenizer:
        tokenizer = Tokenizer.from_file(str(self._weights.file("tokenizer.json")))
        tokenizer.no_padding()
        tokenizer.enable_truncation(MAX_PIECES)
        return tokenizer

    def _open_weights(self) -> Any:
        """What is read from the file stays in memory for as long as it is open."""
        return safe_open(self._weights.file("model.safetensors"), framework="numpy")

    @cached_property
    def _file(self) -> Any:
        return self._open_weights()

    @cached_property
    def _session(self) -> Any:
        name = f"masked-encoder-{content_hash(self.settings)[:16]}"
        return cached_session(name, self._build, thread_count())

    def _encode(self, texts: list[str]) -> Iterable[tuple[Offsets, np.ndarray]]:
        encodings = list(map(self._tokenizer.encode, texts))
        states: dict[int, np.ndarray] = {}
        # The table is large, so its rows are read from disk as they are needed.
        table = self._file.get_slice("embeddings.word_embeddings.weight")
        for group in _like_lengths(list(map(len, encodings))):
            length = len(encodings[group[-1]])
            pieces = np.zeros((len(group), length, self._config["hidden_size"]), np.float32)
            mask = np.full((len(group), 1, 1, length), -np.inf, np.float32)
            for row, ids in enumerate(encodings[n].ids for n in group):
                pieces[row, : len(ids)] = [table[piece : piece + 1][0] for piece in ids]
                mask[row, ..., : len(ids)] = 0
            positions = np.arange(length) + _FIRST_POSITIONS[self._config["model_type"]]
            inputs = {"pieces": pieces, "mask": mask, "positions": positions}
            if self._config["model_type"] == "mpnet":
                inputs["buckets"] = _distance_buckets(length)
            states.update(zip(group, self._session.run(None, inputs)[0], strict=True))
        return [(each.offsets, states[n][: len(each)]) for n, each in enumerate(encodings)]

    def _build(self) -> bytes:
        """From (texts, pieces, size) embeddings to the chosen layers' states, side by side."""
        g, size = Graph(), self._config["hidden_size"]
        head_size = size // self._config["num_attention_heads"]

        def tensor(name: str) -> np.ndarray:
            return self._open_weights().get_tensor(name).astype(np.float32)

        def linear(x: str, name: str) -> str:
            return g("Add", g.int8_product(x, tensor(f"{name}.weight").T), tensor(f"{name}.bias"))

        def norm(x: str, residual: str, name: str) -> str:
            parts = g("Add", x, residual), tensor(f"{name}.weight"), tensor(f"{name}.bias")
            return g("LayerNormalization", *parts, epsilon=self._config["layer_norm_eps"])

        def by_head(x: str) -> str:
            return g("Transpose", g("Reshape", x, [0, 0, -1, head_size]), perm=[0, 2, 1, 3])

        def looked_up(table: str, name: str, rank: int) -> str:
            return g("Gather", tensor(f"{table}.weight"), g.input(name, [None] * rank, np.int64))

        places = looked_up("embeddings.position_embeddings", "positions", 1)
        bias, is_mpnet = g.input("mask", [None, 1, 1, None]), self._config["model_type"] == "mpnet"
        if is_mpnet:
            by_distance = looked_up("encoder.relative_attention_bias", "buckets", 2)
            bias = g("Add", bias, g("Transpose", by_distance, perm=[2, 0, 1]))
        else:
            places = g("Add", places, tensor("embeddings.token_type_embeddings.weight")[0])
        attention = _MPNET_ATTENTION if is_mpnet else _BERT_ATTENTION
        states = [norm(g.input("pieces", [None, None, size]), places, "embeddings.LayerNorm")]
        for index in range(self._config["num_hidden_layers"]):
            x, layer = states[-1], f"encoder.layer.{index}"
            parts = [f"{layer}.attention.{part}" for part in attention]
            q, k, v = (by_head(linear(x, part)) for part in parts[:3])
            scores = g("FusedMatMul", q, k, transB=1, alpha=head_size**-0.5, domain=RUNTIME)
            mixed = g("MatMul", g("Softmax", g("Add", scores, bias)), v)
            joined = g("Reshape", g("Transpose", mixed, perm=[0, 2, 1, 3]), [0, 0, size])
            x = norm(linear(joined, parts[3]), x, parts[4])
            hidden = g("Gelu", linear(x, f"{layer}.intermediate.dense"), domain=RUNTIME)
            output = linear(hidden, f"{layer}.output.dense")
            states.append(norm(output, x, f"{layer}.output.LayerNorm"))
        g.output("states", g("Concat", *(states[layer] for layer in self._layers), axis=2))
        return g.to_bytes()


def _like_lengths(lengths: list[int]) -> list[list[int]]:
    """Group texts, by number and the shortest first, where padding them is cheaper than a pass."""
    groups: list[list[int]] = []
    for number in sorted(range(len(lengths)), key=lengths.__getitem__):
        last = groups[-1] if groups else []
        if last and len(last) * (lengths[number] - lengths[last[-1]]) <= _MOST_PADDING:
            last.append(number)
        else:
            groups.append([number])
    return groups


def _distance_buckets(length: int) -> np.ndarray:
    """The bucket of each piece's distance to each other: (length, length)."""
    ahead = np.arange(length) - np.arange(length)[:, None]
    distance = np.abs(ahead)
    stretch = np.log2(np.maximum(distance, _NEAR) / _NEAR) / np.log2(_FAR / _NEAR)
    far = np.minimum(_NEAR + (stretch * (_BUCKETS - _NEAR)).astype(np.int64), _BUCKETS - 1)
    return _BUCKETS * (ahead > 0) + np.where(distance < _NEAR, distance, far)
