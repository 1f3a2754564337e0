"""Rewrites a Piper voice's graph so that it gives the same audio with less arithmetic.

Nothing is quantised: samples differ from the original graph's by rounding alone. The text encoder
and the duration predictor are left as they are, so every clip keeps its exact length.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx

from noisyfs.core.onnx_graph import Graph

_POINTS = np.array([0, 1, -1, 2, -2, 1 / 2, -1 / 2, 4 / 3, -3 / 4])
_TILE = len(_POINTS) + 1  # the last point is at infinity
_MAX_TAPS = 7
# With fewer channels the transforms cost more than they save, and a plain convolution wins.
_WIDE = 64
# From here on the weights outweigh the signal, and are worth packing ahead of time.
_VERY_WIDE = 192


@dataclass(frozen=True)
class _Convolution:
    weight: np.ndarray  # (out, in, tap); (in, out, tap) when it upsamples
    bias: np.ndarray
    dilation: int
    stride: int
    padding: int

    @classmethod
    def read(cls, node: onnx.NodeProto, stored: dict[str, onnx.TensorProto]) -> "_Convolution":
        weight, *bias = (onnx.numpy_helper.to_array(stored[name]) for name in node.input[1:])
        options = {item.name: onnx.helper.get_attribute_value(item) for item in node.attribute}
        shape = (options[name][0] for name in ("dilations", "strides", "pads"))
        return cls(weight, bias[0] if bias else np.zeros(len(weight)), *shape)

    @property
    def is_supported(self) -> bool:
        taps = self.weight.shape[2]
        if self.stride > 1:
            return bool(taps == 2 * self.stride == 4 * self.padding)
        return bool(taps <= _MAX_TAPS and 2 * self.padding == self.dilation * (taps - 1))


def _evaluate_at_points(size: int) -> np.ndarray:
    return np.vstack([np.vander(_POINTS, size, increasing=True), np.eye(size)[-1]])


def _winograd(g: Graph, frames: str, conv: _Convolution) -> str:
    """Minimal filtering (Lavin and Gray 2016): 10 products a tile, where 24 to 30 were."""
    outputs, inputs, taps = conv.weight.shape
    if taps == 1:
        return g("Add", g("MatMul", frames, conv.weight[:, :, 0].T), conv.bias)
    step, gap = _TILE - taps + 1, conv.dilation
    length = g("Shape", frames, end=1)
    starts = g("Unsqueeze", g("Range", 0, g("Squeeze", length), step * gap), [1])
    starts = g("Reshape", g("Add", starts, np.arange(gap)), [-1])
    padded = g("Pad", frames, [conv.padding, 0, conv.padding + _TILE * gap, 0])
    tiles = g("Gather", padded, g("Add", starts, gap * np.arange(_TILE)[:, None]))
    tiles = g("MatMul", np.linalg.inv(_evaluate_at_points(_TILE)).T, g("Reshape", tiles, [0, -1]))
    tiles = g("Reshape", tiles, [_TILE, -1, inputs])
    kernels = np.einsum("pt,oit->pio", _evaluate_at_points(taps), conv.weight)
    if inputs >= _VERY_WIDE:
        per_point = [g("MatMul", g("Gather", tiles, p), kernels[p]) for p in range(_TILE)]
        products = g("Concat", *per_point, axis=0)
    else:
        products = g("MatMul", tiles, kernels)
    y = g("MatMul", _evaluate_at_points(step).T, g("Reshape", products, [_TILE, -1]))
    y = g("Transpose", g("Reshape", y, [step, -1, gap * outputs]), perm=[1, 0, 2])
    return g("Add", g("Slice", g("Reshape", y, [-1, outputs]), [0], length), conv.bias)


def _upsample(g: Graph, frames: str, conv: _Convolution) -> str:
    """A transposed convolution as one product: each output draws on two neighbouring frames."""
    inputs, outputs, _ = conv.weight.shape
    pairs = g("Concat", g("Pad", frames, [0, 0, 1, 0]), g("Pad", frames, [1, 0, 0, 0]), axis=1)
    kernel = conv.weight.reshape(inputs, outputs, 2, conv.stride).transpose(2, 0, 3, 1)
    y = g("Gemm", pairs, kernel.reshape(2 * inputs, -1), np.tile(conv.bias, conv.stride))
    y = g("Slice", g("Reshape", y, [-1, outputs]), [conv.padding], [-conv.padding])
    if outputs >= _WIDE:
        return y
    return g("Transpose", g("Reshape", y, [1, 1, -1, outputs]), perm=[0, 3, 1, 2])


def _as_frames(g: Graph, x: str) -> str:
    return g("Transpose", g("Squeeze", x, [0]))


def _decoder_convolution(g: Graph, x: str, conv: _Convolution) -> str:
    """Wide stages hold (frame, channel) matrices; the narrow last one holds a one-row image."""
    if conv.stride > 1:
        return _upsample(g, x, conv)
    if conv.weight.shape[1] >= _WIDE:
        return _winograd(g, x, conv)
    pads, dilations = [0, conv.padding] * 2, [1, conv.dilation]
    y = g("Conv", x, conv.weight[:, :, None], conv.bias, pads=pads, dilations=dilations)
    return g("Squeeze", y, [2]) if len(conv.weight) == 1 else y


def speed_up(voice_file: Path) -> bytes:
    model = onnx.load(voice_file)
    stored = {tensor.name: tensor for tensor in model.graph.initializer}
    nodes = list(model.graph.node)
    convolutions = {
        node.name: _Convolution.read(node, stored)
        for node in nodes
        if node.op_type in ("Conv", "ConvTranspose") and node.name.startswith(("/dec/", "/flow/"))
    }
    decoder = [conv for name, conv in convolutions.items() if name.startswith("/dec/")]
    # The decoder's layouts change all together or not at all.
    decoder_fits = "/dec/cond/Conv" not in convolutions and all(
        conv.is_supported and (conv.stride == 1 or len(conv.weight) >= _WIDE) for conv in decoder
    )
    del model.graph.node[:], model.graph.value_info[:]
    g = Graph(model.graph)
    for node in nodes:
        conv = convolutions.get(node.name)
        if conv and node.name.startswith("/flow/") and conv.is_supported:
            y = _winograd(g, _as_frames(g, node.input[0]), conv)
            g("Unsqueeze", g("Transpose", y), [0], output=node.output[0])
        elif conv and node.name.startswith("/dec/") and decoder_fits:
            x = _as_frames(g, node.input[0]) if conv is decoder[0] else node.input[0]
            g("Identity", _decoder_convolution(g, x, conv), output=node.output[0])
        else:
            model.graph.node.append(node)
    return bytes(model.SerializeToString())
