"""Rewrites a Piper voice's flow and decoder, so that ONNX Runtime runs them faster.

Exact, the audio differs from the original graph's by rounding alone. Otherwise the products of the
wide layers are in 8 bits. Sums, skip connections and the narrow last stage stay in floats, since
rounding there is heard as hiss. The text encoder and the duration predictor are never touched, so
every clip keeps its length.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx

from noisyfs.core.onnx_graph import RUNTIME, Graph, int8_weights

_WIDE = 64  # channels; with fewer, a convolution in floats beats a product in 8 bits
_BLOCK = 16  # channels that ONNX Runtime's convolution computes at once
_END = 2**62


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
        return bool(2 * self.padding == self.dilation * (taps - 1))


class _Rewriter:
    """Adds the replacements of a voice's nodes to its graph, in their order.

    From its first upsampling on, the decoder holds either a (frame, channel) matrix, for products,
    or an image of one row, for the runtime's two-dimensional convolutions.
    """

    def __init__(self, graph: Graph, exact: bool) -> None:
        self._g, self._exact = graph, exact
        self._rounded: dict[str, list[str]] = {}
        self.channels = 0  # of the decoder's stage; none before its first upsampling
        self.is_image = False

    def _product(
        self, frames: str, kernel: np.ndarray, bias: np.ndarray, gap: int, pad: int
    ) -> str:
        """A convolution with a (tap, in, out) kernel, as one product of matrices."""
        g, matrix = self._g, kernel.reshape(-1, kernel.shape[2])
        if self._exact:
            return g("Gemm", self._side_by_side(frames, len(kernel), gap, pad, ""), matrix, bias)
        if frames not in self._rounded:
            self._rounded[frames] = g.with_outputs(3, "DynamicQuantizeLinear", frames)
        rounded, scale, zero = self._rounded[frames]
        taps = self._side_by_side(rounded, len(kernel), gap, pad, zero)
        weights, scales = int8_weights(matrix)
        return g(
            "MatMulIntegerToFloat", taps, weights, scale, scales, zero, "", bias, domain=RUNTIME
        )

    def _side_by_side(self, frames: str, taps: int, gap: int, pad: int, zero: str) -> str:
        """For each output frame, a row of the input frames that it draws on."""
        if taps == 1:
            return frames
        g, reach = self._g, gap * (taps - 1)
        padded = g("Pad", frames, [pad, 0, pad, 0], zero)
        shifted = (g("Slice", padded, [s], [s - reach or _END]) for s in range(0, reach + 1, gap))
        return g("Concat", *shifted, axis=1)

    def _on_frames(self, frames: str, conv: _Convolution) -> str:
        return self._product(frames, conv.weight.T, conv.bias, conv.dilation, conv.padding)

    def _as_frames(self, x: str) -> str:
        return self._g("Transpose", self._g("Squeeze", x, [0]))

    def in_own_layout(self, x: str, conv: _Convolution) -> str:
        """A convolution that takes and gives (1, channel, frame), as the original does."""
        return self._g(
            "Unsqueeze", self._g("Transpose", self._on_frames(self._as_frames(x), conv)), [0]
        )

    def upsample(self, x: str, conv: _Convolution) -> str:
        """A transposed convolution, in which each output draws on two neighbouring frames."""
        g, (inputs, outputs, _) = self._g, conv.weight.shape
        if not self.channels:
            x = self._as_frames(x)
        elif self.is_image:
            x = g("Reshape", g("Transpose", x, perm=[0, 2, 3, 1]), [-1, inputs])
        kernel = conv.weight.reshape(inputs, outputs, 2, conv.stride).transpose(2, 0, 3, 1)[::-1]
        y = self._product(x, kernel.reshape(2, inputs, -1), np.tile(conv.bias, conv.stride), 1, 1)
        y = g("Slice", g("Reshape", y, [-1, outputs]), [conv.padding], [-conv.padding])
        self.channels, self.is_image = outputs, self._exact or outputs < _WIDE
        if not self.is_image:
            return y
        image = g("Transpose", g("Reshape", y, [1, 1, -1, outputs]), perm=[0, 3, 1, 2])
        return self.scaled(image, 1)

    def scaled(self, image: str, factor: float) -> str:
        """A multiple of an image, written as a convolution.

        The runtime keeps an image in its blocked layout only across convolutions and sums, and
        converting to and fro costs more than this does.
        """
        weight = np.full((self.channels, 1, 1, 1), float(factor))
        return self._g("Conv", image, weight, group=self.channels)

    def convolve(self, x: str, conv: _Convolution) -> str:
        """A convolution in the decoder. The last, with one channel, gives (1, 1, sample)."""
        g, is_last = self._g, len(conv.weight) == 1
        pads = [0, conv.padding] * 2
        if not self.is_image:
            y = self._on_frames(x, conv)
        elif is_last:  # one channel costs as much as a block, so make each channel a sample
            shifts = [((0, 0), (n, _BLOCK - 1 - n)) for n in range(_BLOCK)]
            weight = np.stack([np.pad(conv.weight[0], shift) for shift in shifts])[:, :, None]
            y = g("Conv", x, weight, conv.bias.repeat(_BLOCK), pads=pads, strides=[1, _BLOCK])
            y = g("Transpose", y, perm=[0, 2, 3, 1])
        else:
            weight = conv.weight[:, :, None]
            y = g("Conv", x, weight, conv.bias, pads=pads, dilations=[1, conv.dilation])
        return g("Reshape", y, [1, 1, -1]) if is_last else y


def speed_up(voice_file: Path, exact: bool) -> bytes:
    """The rewritten voice. Layers of a kind that is not known here are left as they are."""
    model = onnx.load(voice_file)
    nodes = list(model.graph.node)
    stored = {tensor.name: tensor for tensor in model.graph.initializer}
    stored |= {node.output[0]: node.attribute[0].t for node in nodes if node.op_type == "Constant"}
    convolutions = {
        node.name: _Convolution.read(node, stored)
        for node in nodes
        if node.op_type in ("Conv", "ConvTranspose") and node.name.startswith(("/dec/", "/flow/"))
    }
    decoder = [conv for name, conv in convolutions.items() if name.startswith("/dec/")]
    # The decoder's layouts change all together or not at all.
    hop = np.prod([conv.stride for conv in decoder])
    decoder_fits = hop % _BLOCK == 0 and all(conv.is_supported for conv in decoder)
    del model.graph.node[:], model.graph.value_info[:]
    model.opset_import.add(domain=RUNTIME, version=1)
    g = Graph(model.graph)
    rewriter = _Rewriter(g, exact)
    for node in nodes:
        conv, x = convolutions.get(node.name), next(iter(node.input), "")
        in_decoder = decoder_fits and node.name.startswith("/dec/")
        if conv and in_decoder and conv.stride > 1:
            y = rewriter.upsample(x, conv)
        elif conv and in_decoder and rewriter.channels:
            y = rewriter.convolve(x, conv)
        elif conv and conv.stride == 1 and conv.is_supported:
            y = rewriter.in_own_layout(x, conv)
        elif in_decoder and rewriter.is_image and node.op_type == "LeakyRelu":
            y = g("LeakyRelu", rewriter.scaled(x, 1), alpha=node.attribute[0].f)
        elif in_decoder and rewriter.is_image and node.op_type == "Div":
            y = rewriter.scaled(x, 1 / onnx.numpy_helper.to_array(stored[node.input[1]]))
        else:
            model.graph.node.append(node)
            continue
        g("Identity", y, output=node.output[0])
    g.drop_unused_constants()
    return bytes(model.SerializeToString())
