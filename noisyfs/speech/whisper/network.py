"""Runs Whisper's graphs: a spectrogram and an encoding per clip, then decoder steps."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import ml_dtypes  # noqa: F401  (it teaches NumPy bfloat16, which some checkpoints are saved in)
import numpy as np
from safetensors import safe_open

from noisyfs.core.onnx_graph import cached_session
from noisyfs.core.weights import Weights
from noisyfs.speech.audio import SAMPLE_RATE
from noisyfs.speech.whisper.graphs import (
    FFT_SIZE,
    HEAD_SIZE,
    build_decoder,
    build_encoder,
    memory_names,
)

GRAPH_VERSION = 1
WINDOW_FRAMES = 1500  # 30 s of 20 ms encoder frames
_HOP = 160
_MARGIN_FRAMES = 15  # of real padding after the clip
_ENCODER_POOL, _DECODER_POOL = 15, 10  # frames of padding that one stored key stands for

Memory = list[np.ndarray]  # keys and values of each layer


@dataclass(frozen=True)
class Encoding:
    """What the decoder attends to for one clip, with what is added to each frame's score."""

    memory: Memory
    bias: np.ndarray
    seconds: float  # of the clip itself


class WhisperNetwork:
    """The encoder and the decoder of one checkpoint. Threads can share it."""

    def __init__(self, weights: Weights) -> None:
        config = self.config = weights.config()
        name = f"whisper-{weights.revision}-v{GRAPH_VERSION}"
        self._encoder = cached_session(f"{name}-encoder", partial(build_encoder, weights, config))
        self._decoder = cached_session(f"{name}-decoder2", partial(build_decoder, weights, config))
        self._file = safe_open(weights.file("model.safetensors"), framework="numpy")
        self._embeddings = self._file.get_slice("model.decoder.embed_tokens.weight")
        self._cross_names = memory_names("cross", config["decoder_layers"])

    def no_memory(self, layers: int) -> Memory:
        heads = self.config["d_model"] // HEAD_SIZE
        return [np.zeros((heads, 0, HEAD_SIZE), np.float32)] * 2 * layers

    def _run_encoder(
        self, power: np.ndarray, frames: int, padding: Memory, outputs: list[str]
    ) -> Memory:
        inputs = dict(zip(memory_names("self", len(padding) // 2), padding, strict=True))
        inputs |= {
            "power": power,
            "pads": np.array([0, 0, 2 * frames - len(power), 0]),
            "positions": np.arange(frames),
            "self_bias": _pool_bias(padding[0].shape[1], _ENCODER_POOL, frames),
        }
        return list(self._encoder.run(outputs, inputs))

    @cached_property
    def _padding(self) -> tuple[Memory, Memory]:
        """What the encoder and the decoder see of a window that holds nothing but padding."""
        layers = self.config["encoder_layers"]
        outputs = memory_names("all", layers) + self._cross_names
        blank = np.full((1, FFT_SIZE // 2 + 1), 0.004, np.float32)  # scales to about zero
        memory = self._run_encoder(blank, WINDOW_FRAMES, self.no_memory(layers), outputs)
        return (
            [_pool(part, _ENCODER_POOL) for part in memory[: 2 * layers]],
            [_pool(part, _DECODER_POOL) for part in memory[2 * layers :]],
        )

    def encode(self, samples: np.ndarray, full_window: bool) -> Encoding:
        """Encode all 30 seconds, or only the clip, with the stored summary as its padding."""
        power = _power_spectrogram(samples)[: 2 * WINDOW_FRAMES]
        seconds = len(samples) / SAMPLE_RATE
        needed = -(-(len(power) // 2 + _MARGIN_FRAMES) // _DECODER_POOL) * _DECODER_POOL
        if full_window:
            nothing = self.no_memory(self.config["encoder_layers"])
            memory = self._run_encoder(power, WINDOW_FRAMES, nothing, self._cross_names)
            return Encoding(memory, np.zeros(WINDOW_FRAMES, np.float32), seconds)
        for_encoder, for_decoder = self._padding
        rest = [part[:, needed // _ENCODER_POOL :] for part in for_encoder]
        clip = self._run_encoder(power, needed, rest, self._cross_names)
        rest = [part[:, needed // _DECODER_POOL :] for part in for_decoder]
        memory = [np.concatenate(pair, axis=1) for pair in zip(rest, clip, strict=True)]
        return Encoding(memory, _pool_bias(rest[0].shape[1], _DECODER_POOL, needed), seconds)

    def step(
        self, encoding: Encoding, past: Memory, tokens: list[int]
    ) -> tuple[np.ndarray, Memory]:
        """Return the logits after each of `tokens`, and the memory that includes them."""
        start, end = past[0].shape[1], past[0].shape[1] + len(tokens)
        mask = np.triu(np.full((len(tokens), end), -np.inf, np.float32), start + 1)
        return self.run_decoder(encoding, past, tokens, np.arange(start, end), mask)

    def run_decoder(
        self,
        encoding: Encoding,
        past: Memory,
        tokens: list[int],
        positions: np.ndarray,
        mask: np.ndarray,
        rows: Sequence[int] | None = None,
    ) -> tuple[np.ndarray, Memory]:
        """As `step`, for tokens at any positions. `mask` is added to their attention scores.

        `rows` picks the tokens whose logits are wanted, which saves time; by default, all.
        """
        layers = len(past) // 2
        inputs = {
            "embedded": np.array([self._embeddings[token] for token in tokens], np.float32),
            "positions": positions,
            "self_bias": mask,
            "rows": np.array(range(len(tokens)) if rows is None else rows, np.int64),
            "cross_bias": encoding.bias,
        }
        inputs |= zip(memory_names("self", layers), past, strict=True)
        inputs |= zip(self._cross_names, encoding.memory, strict=True)
        logits, *memory = self._decoder.run(["logits", *memory_names("all", layers)], inputs)
        return logits, memory


def _power_spectrogram(samples: np.ndarray) -> np.ndarray:
    padded = np.pad(np.pad(samples, (0, _HOP)), FFT_SIZE // 2, mode="reflect")
    frames = np.lib.stride_tricks.sliding_window_view(padded, FFT_SIZE)[::_HOP][:-1]
    window = np.hanning(FFT_SIZE + 1)[:-1].astype(np.float32)
    return np.abs(np.fft.rfft(frames * window)).astype(np.float32) ** 2


def _pool(part: np.ndarray, size: int) -> np.ndarray:
    return np.asarray(part.reshape(len(part), -1, size, HEAD_SIZE).mean(axis=2))


def _pool_bias(pooled: int, size: int, single: int) -> np.ndarray:
    """A key that stands for `size` frames gets `size` times the attention."""
    return np.repeat(np.array([np.log(size), 0], np.float32), [pooled, single])
