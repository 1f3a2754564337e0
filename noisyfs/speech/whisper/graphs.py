"""Whisper's encoder and decoder as int8 ONNX graphs whose attention takes extra keys.

The extra keys let a short clip attend to a stored summary of the padding that would fill its
30-second window, so the padding itself is never encoded. Keys and values are (head, frame, 64).
"""

from typing import Any

import numpy as np
from safetensors import safe_open

from noisyfs.core.onnx_graph import RUNTIME, Graph
from noisyfs.core.weights import Weights
from noisyfs.speech.audio import SAMPLE_RATE

HEAD_SIZE = 64
FFT_SIZE = 400


class _Layers:
    """Adds a checkpoint's layers to a graph, by their names in Transformers."""

    def __init__(self, weights: Weights, config: dict[str, Any]) -> None:
        self.graph = Graph()
        self.heads = config["d_model"] // HEAD_SIZE
        self._file = safe_open(weights.file("model.safetensors"), framework="numpy")

    def tensor(self, name: str) -> np.ndarray:
        return np.asarray(self._file.get_tensor(f"model.{name}"), dtype=np.float32)

    def linear(self, x: str, name: str, has_bias: bool = True) -> str:
        y = self.graph.int8_product(x, self.tensor(f"{name}.weight").T)
        return self.graph("Add", y, self.tensor(f"{name}.bias")) if has_bias else y

    def norm(self, x: str, name: str) -> str:
        scale = self.tensor(f"{name}.weight")
        shift = self.tensor(f"{name}.bias")
        return self.graph("LayerNormalization", x, scale, shift)

    def gelu(self, x: str) -> str:
        return self.graph("Gelu", x, domain=RUNTIME)

    def by_head(self, x: str, name: str) -> str:
        projected = self.linear(x, name, has_bias=not name.endswith("k_proj"))
        split = self.graph("Reshape", projected, [-1, self.heads, HEAD_SIZE])
        return self.graph("Transpose", split, perm=[1, 0, 2])

    def memory_input(self, name: str) -> str:
        return self.graph.input(name, [self.heads, None, HEAD_SIZE])

    def attend(self, x: str, name: str, keys: str, values: str, bias: str) -> str:
        g, parts = self.graph, (self.by_head(x, f"{name}.q_proj"), keys, values)

        def mixed(queries: str, keys: str, values: str) -> str:
            scale = HEAD_SIZE**-0.5
            scores = g("FusedMatMul", queries, keys, transB=1, alpha=scale, domain=RUNTIME)
            return g("MatMul", g("Softmax", g("Add", scores, bias)), values)

        if name.startswith("encoder"):  # head by head, since all their scores take 72 MB or more
            heads = map(mixed, *(g.with_outputs(self.heads, "Split", part) for part in parts))
            joined = g("Concat", *heads, axis=2)
        else:
            joined = g("Transpose", mixed(*parts), perm=[1, 0, 2])
        return self.linear(g("Reshape", joined, [-1, self.heads * HEAD_SIZE]), f"{name}.out_proj")

    def self_attention(self, x: str, layer: str, index: int, bias: str) -> str:
        """Attend to the keys passed in, then to the new ones; both come out for reuse."""
        g, normed = self.graph, self.norm(x, f"{layer}.self_attn_layer_norm")
        memory = []
        for kind in "kv":
            new = self.by_head(normed, f"{layer}.self_attn.{kind}_proj")
            earlier, name = self.memory_input(f"self_{kind}{index}"), f"all_{kind}{index}"
            memory.append(g("Concat", earlier, new, axis=1, output=name))
            g.output(name, name)
        return g("Add", x, self.attend(normed, f"{layer}.self_attn", memory[0], memory[1], bias))

    def feed_forward(self, x: str, layer: str) -> str:
        hidden = self.gelu(self.linear(self.norm(x, f"{layer}.final_layer_norm"), f"{layer}.fc1"))
        return self.graph("Add", x, self.linear(hidden, f"{layer}.fc2"))


def memory_names(prefix: str, layers: int) -> list[str]:
    return [f"{prefix}_{kind}{index}" for index in range(layers) for kind in "kv"]


def mel_filters(bands: int) -> np.ndarray:
    """Whisper's (frequency, band) matrix: triangles of equal area, evenly spaced in Slaney's mels.

    That scale is linear up to 1 kHz, which is 15 mels, and then rises 6.4-fold in each 27 mels.
    """
    top, growth = SAMPLE_RATE / 2, np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(top / 1000) / growth, bands + 2)
    corners = np.where(mels < 15, mels * 200 / 3, 1000 * np.exp(growth * (mels - 15)))
    hertz = np.linspace(0, top, FFT_SIZE // 2 + 1)
    triangles = [np.interp(hertz, corners[band : band + 3], [0, 1, 0]) for band in range(bands)]
    return np.asarray(np.stack(triangles, axis=1) * (2 / (corners[2:] - corners[:-2])))


def _log_mel(g: Graph, bands: int) -> str:
    """The encoder's input. As in Whisper's `transcribe`, it is padded with zeros after scaling."""
    filters = mel_filters(bands)
    bins = len(filters)
    mel = g("Max", g("MatMul", g.input("power", [None, bins]), filters), 1e-10)
    mel = g("Div", g("Log", mel), np.log(10))
    mel = g("Max", mel, g("Sub", g("ReduceMax", mel), 8.0))
    padded = g("Pad", g("Div", g("Add", mel, 4.0), 4.0), g.input("pads", [4], np.int64))
    return g("Unsqueeze", g("Transpose", padded), [0])


def build_encoder(weights: Weights, config: dict[str, Any]) -> bytes:
    """From a power spectrogram to the keys and values that the decoder attends to."""
    layers = _Layers(weights, config)
    g = layers.graph
    x = _log_mel(g, config["num_mel_bins"])
    for stride in (1, 2):
        kernel = [layers.tensor(f"encoder.conv{stride}.{part}") for part in ("weight", "bias")]
        x = layers.gelu(g("Conv", x, *kernel, pads=[1, 1], strides=[stride]))
    frames = g.input("positions", [None], np.int64)
    positions = g("Gather", layers.tensor("encoder.embed_positions.weight"), frames)
    x = g("Add", g("Transpose", g("Squeeze", x, [0])), positions)
    bias = g.input("self_bias", [None])
    for index in range(config["encoder_layers"]):
        layer = f"encoder.layers.{index}"
        x = layers.feed_forward(layers.self_attention(x, layer, index, bias), layer)
    x = layers.norm(x, "encoder.layer_norm")
    for index in range(config["decoder_layers"]):
        for kind in "kv":
            projection = f"decoder.layers.{index}.encoder_attn.{kind}_proj"
            g.output(f"cross_{kind}{index}", layers.by_head(x, projection))
    return g.to_bytes()


def build_decoder(weights: Weights, config: dict[str, Any]) -> bytes:
    """From several embedded tokens, after any earlier ones, to the logits that follow `rows`."""
    layers = _Layers(weights, config)
    g = layers.graph
    tokens = g.input("embedded", [None, config["d_model"]])
    table = layers.tensor("decoder.embed_positions.weight")
    x = g("Add", tokens, g("Gather", table, g.input("positions", [None], np.int64)))
    causal_mask = g.input("self_bias", [None, None])
    cross_bias = g.input("cross_bias", [None])
    for index in range(config["decoder_layers"]):
        layer = f"decoder.layers.{index}"
        x = layers.self_attention(x, layer, index, causal_mask)
        keys, values = (layers.memory_input(f"cross_{kind}{index}") for kind in "kv")
        normed = layers.norm(x, f"{layer}.encoder_attn_layer_norm")
        x = g("Add", x, layers.attend(normed, f"{layer}.encoder_attn", keys, values, cross_bias))
        x = layers.feed_forward(x, layer)
    x = layers.norm(g("Gather", x, g.input("rows", [None], np.int64)), "decoder.layer_norm")
    g.output("logits", layers.linear(x, "decoder.embed_tokens", has_bias=False))
    return g.to_bytes()
