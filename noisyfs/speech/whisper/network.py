"""Runs Whisper's graphs: a spectrogram and an encoding per clip, then decoder steps."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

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
_ENCODER_POOL, _DECODER_POOL = 15, 10  # frames of padding that one stored key stands for
# For sampled padding: the stored keys' share of the encoder's attention to it, and the power by
# which samples thin out. Of shares 0 to 0.8 and powers 1 to 2.2, these diverged least on `base`.
_STORED_SHARE, _SPACING_POWER = 0.25, 1.7

Memory = list[np.ndarray]  # keys and values of each layer


class Padding(NamedTuple):
    """The frames of padding that the short window encodes with a clip.

    A stored summary of a blank window stands for the rest. Real padding takes on something of the
    speech before it, and multilingual checkpoints that miss this stop early or hear nothing.
    """

    margin: int  # right after the clip
    sampled: int = 0  # spread over the rest of the window, each standing for its neighbours too


LEAST_PADDING = Padding(15)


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
        self._encoder = cached_session(f"{name}-encoder2", partial(build_encoder, weights, config))
        self._decoder = cached_session(f"{name}-decoder3", partial(build_decoder, weights, config))
        self._file = safe_open(weights.file("model.safetensors"), framework="numpy")
        self._embeddings = self._file.get_slice("model.decoder.embed_tokens.weight")
        self._cross_names = memory_names("cross", config["decoder_layers"])

    def no_memory(self, layers: int) -> Memory:
        heads = self.config["d_model"] // HEAD_SIZE
        return [np.zeros((heads, 0, HEAD_SIZE), np.float32)] * 2 * layers

    def _run_encoder(
        self,
        power: np.ndarray,
        positions: np.ndarray,
        stored: Memory,
        bias: np.ndarray,
        outputs: list[str],
    ) -> Memory:
        """Encode the frames at `positions`. `bias` covers the stored keys, then those frames."""
        inputs = dict(zip(memory_names("self", len(stored) // 2), stored, strict=True))
        inputs |= {
            "power": power,
            "pads": np.array([0, 0, 2 * len(positions) - len(power), 0]),
            "positions": positions,
            "self_bias": bias,
        }
        return list(self._encoder.run(outputs, inputs))

    def _run_whole_window(self, power: np.ndarray, outputs: list[str]) -> Memory:
        nothing = self.no_memory(self.config["encoder_layers"])
        bias = np.zeros(WINDOW_FRAMES, np.float32)
        return self._run_encoder(power, np.arange(WINDOW_FRAMES), nothing, bias, outputs)

    @cached_property
    def _blank_window(self) -> tuple[Memory, Memory]:
        """The pooled keys and values of a window of padding alone: the encoder's, the decoder's."""
        layers = self.config["encoder_layers"]
        blank = np.full((1, FFT_SIZE // 2 + 1), 0.004, np.float32)  # scales to about zero
        memory = self._run_whole_window(blank, memory_names("all", layers) + self._cross_names)
        return (
            [_pool(part, _ENCODER_POOL) for part in memory[: 2 * layers]],
            [_pool(part, _DECODER_POOL) for part in memory[2 * layers :]],
        )

    def encode(
        self, samples: np.ndarray, full_window: bool, padding: Padding = LEAST_PADDING
    ) -> Encoding:
        """Encode all 30 seconds, or only the clip and some of its padding."""
        power = _power_spectrogram(samples)[: 2 * WINDOW_FRAMES]
        seconds = len(samples) / SAMPLE_RATE
        frames = -(-(len(power) // 2 + padding.margin) // _DECODER_POOL) * _DECODER_POOL
        if full_window or frames + padding.sampled >= WINDOW_FRAMES:
            memory = self._run_whole_window(power, self._cross_names)
            return Encoding(memory, np.zeros(WINDOW_FRAMES, np.float32), seconds)
        if padding.sampled:
            return Encoding(*self._with_sampled_padding(power, frames, padding.sampled), seconds)
        return Encoding(*self._with_stored_padding(power, frames), seconds)

    def _with_stored_padding(self, power: np.ndarray, frames: int) -> tuple[Memory, np.ndarray]:
        for_encoder, for_decoder = self._blank_window
        rest = [part[:, frames // _ENCODER_POOL :] for part in for_encoder]
        bias = _bias(np.full(rest[0].shape[1], _ENCODER_POOL), np.ones(frames))
        clip = self._run_encoder(power, np.arange(frames), rest, bias, self._cross_names)
        rest = [part[:, frames // _DECODER_POOL :] for part in for_decoder]
        memory = [np.concatenate(pair, axis=1) for pair in zip(rest, clip, strict=True)]
        return memory, _bias(np.full(rest[0].shape[1], _DECODER_POOL), np.ones(frames))

    def _with_sampled_padding(
        self, power: np.ndarray, frames: int, count: int
    ) -> tuple[Memory, np.ndarray]:
        """The decoder sees the samples alone. The encoder needs stored keys too, to stay stable."""
        steps = np.linspace(0, 1, count + 1) ** _SPACING_POWER
        edges = np.unique(np.rint(frames + (WINDOW_FRAMES - frames) * steps).astype(np.int64))
        widths = np.diff(edges)
        positions = np.concatenate([np.arange(frames), edges[:-1] + widths // 2])
        rest = [part[:, frames // _ENCODER_POOL :] for part in self._blank_window[0]]
        stored = np.full(rest[0].shape[1], _STORED_SHARE * _ENCODER_POOL)
        bias = _bias(stored, np.ones(frames), (1 - _STORED_SHARE) * widths)
        memory = self._run_encoder(power, positions, rest, bias, self._cross_names)
        return memory, _bias(np.ones(frames), widths)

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


def _bias(*frames_by_key: np.ndarray) -> np.ndarray:
    """What to add to attention scores, so that a key counts for as many frames as it stands for."""
    return np.asarray(np.log(np.concatenate(frames_by_key)), np.float32)
