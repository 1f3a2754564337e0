"""Rewrites a Piper voice, so that ONNX Runtime runs it faster.

Exact, the audio differs from the original graph's by rounding alone. Otherwise the products of the
wide layers are in 8 bits. Sums, skip connections and the narrow last stage stay in floats, since
rounding there is heard as hiss. Rounding in the text encoder makes a few sounds a frame longer or
shorter.
"""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx

from noisyfs.core.onnx_graph import RUNTIME, Graph, int8_weights
from noisyfs.speech.piper.chunks import ChunkLoop

_WIDE = 64  # channels; with fewer, a convolution in floats beats a product in 8 bits
_BLOCK = 16  # channels that ONNX Runtime's convolution computes at once
_CHUNK_VALUES = 2**17  # in each of a stage's matrices, so that a few fit in a core's cache
_END = 2**62
_DECODER, _FLOW, _TEXT_ENCODER = "/dec/", "/flow/", "/enc_p/encoder/"  # begin their nodes' names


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
    def fits_decoder(self) -> bool:
        taps = self.weight.shape[2]
        if self.stride > 1:
            return bool(taps == 2 * self.stride == 4 * self.padding)
        return bool(2 * self.padding == self.dilation * (taps - 1))


class _Rewriter:
    """Adds the replacements of a voice's nodes to its graph, in their order.

    A *stage* of the decoder is an upsampling and what follows it. It runs chunk by chunk, and holds
    either a (frame, channel) matrix, for products, or an image of one row, for the runtime's
    two-dimensional convolutions.
    """

    def __init__(self, graph: Graph, exact: bool) -> None:
        self._g, self._exact = graph, exact
        self._rounded: dict[str, list[str]] = {}
        self._loop: ChunkLoop
        self._stride = self.channels = 0  # of the stage; none before the first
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
        padded = g("Pad", frames, [pad, 0, pad, 0], zero) if pad else frames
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

    def _end_stage(self, x: str, channels: int) -> str:
        """The (frame, channel) matrix of all the stage's chunks."""
        g = self._g
        x = g("Transpose", x, perm=[0, 2, 3, 1]) if self.is_image else x
        return self._loop.end(g("Reshape", x, [-1, channels]), self._stride)

    def upsample(self, x: str, conv: _Convolution, reach: int) -> str:
        """Begin a stage, whose result depends on frames up to `reach` away.

        In its transposed convolution, each output draws on two neighbouring frames.
        """
        g, (inputs, outputs, _) = self._g, conv.weight.shape
        x = self._end_stage(x, inputs) if self.channels else self._as_frames(x)
        size = max(_CHUNK_VALUES // (outputs * conv.stride), 20 * reach)  # or overlaps cost more
        # The runtime fuses a sum with its convolution only if it knows the image's width.
        is_narrow = outputs < _WIDE
        width = (size + 2 * reach) * conv.stride if is_narrow else -1
        self._loop = ChunkLoop(g, x, size, reach, is_fixed=is_narrow)
        kernel = conv.weight.reshape(inputs, outputs, 2, conv.stride).transpose(2, 0, 3, 1)[::-1]
        bias = np.tile(conv.bias, conv.stride)
        y = self._product(self._loop.chunk, kernel.reshape(2, inputs, -1), bias, 1, 1)
        y = g("Slice", g("Reshape", y, [-1, outputs]), [conv.padding], [-conv.padding])
        self.channels, self._stride = outputs, conv.stride
        self.is_image = self._exact or is_narrow
        if not self.is_image:
            return y
        image = g("Transpose", g("Reshape", y, [1, 1, width, outputs]), perm=[0, 3, 1, 2])
        return self.scaled(image, 1)

    def scaled(self, image: str, factor: float) -> str:
        """A multiple of an image, written as a convolution.

        The runtime keeps an image in its blocked layout only across convolutions and sums, and
        converting to and fro costs more than this does.
        """
        weight = np.full((self.channels, 1, 1, 1), float(factor))
        return self._g("Conv", image, weight, group=self.channels)

    def convolve(self, x: str, conv: _Convolution) -> str:
        """A convolution in a stage. The last, with one channel, gives (1, 1, sample)."""
        g, is_last = self._g, len(conv.weight) == 1
        pads = [0, conv.padding] * 2
        if not self.is_image:
            y = self._on_frames(x, conv)
        elif is_last:  # one channel costs as much as a block, so make each channel a sample
            shifts = [((0, 0), (n, _BLOCK - 1 - n)) for n in range(_BLOCK)]
            weight = np.stack([np.pad(conv.weight[0], shift) for shift in shifts])[:, :, None]
            pads[-1] += _BLOCK - 1  # for a last block that is not full
            y = g("Conv", x, weight, conv.bias.repeat(_BLOCK), pads=pads, strides=[1, _BLOCK])
        else:
            weight = conv.weight[:, :, None]
            y = g("Conv", x, weight, conv.bias, pads=pads, dilations=[1, conv.dilation])
        return g("Reshape", self._end_stage(y, 1), [1, 1, -1]) if is_last else y


def _reaches(nodes: list[onnx.NodeProto], convolutions: dict[str, _Convolution]) -> dict[str, int]:
    """For each upsampling by name, how many frames away its stage's result may draw on."""
    found, behind, stage = {}, dict[str, int](), ""
    for node in (node for node in nodes if node.name.startswith(_DECODER)):
        conv = convolutions.get(node.name)
        reach = max((behind.get(x, 0) for x in node.input), default=0)
        if conv and conv.stride > 1:
            stage, reach = node.name, 0
        behind[node.output[0]] = reach = reach + (conv.padding if conv else 0)
        if stage:
            found[stage] = math.ceil(reach / convolutions[stage].stride)
    return found


def speed_up(voice_file: Path, exact: bool) -> bytes:
    """The rewritten voice. Layers of a kind that is not known here are left as they are."""
    model = onnx.load(voice_file)
    nodes = list(model.graph.node)
    stored = {tensor.name: tensor for tensor in model.graph.initializer}
    stored |= {node.output[0]: node.attribute[0].t for node in nodes if node.op_type == "Constant"}
    parts = (_DECODER, _FLOW) if exact else (_DECODER, _FLOW, _TEXT_ENCODER)
    convolutions = {
        node.name: _Convolution.read(node, stored)
        for node in nodes
        if node.op_type in ("Conv", "ConvTranspose") and node.name.startswith(parts)
    }
    decoder = [conv for name, conv in convolutions.items() if name.startswith(_DECODER)]
    # The decoder's layouts change all together or not at all.
    decoder_fits = all(conv.fits_decoder for conv in decoder)
    reaches = _reaches(nodes, convolutions)
    del model.graph.node[:], model.graph.value_info[:]
    model.opset_import.add(domain=RUNTIME, version=1)
    g = Graph(model.graph)
    rewriter, divided = _Rewriter(g, exact), set[str]()
    for node in nodes:
        conv, x = convolutions.get(node.name), next(iter(node.input), "")
        in_decoder = decoder_fits and node.name.startswith(_DECODER)
        if conv and in_decoder and conv.stride > 1:
            y = rewriter.upsample(x, conv, reaches[node.name])
        elif conv and in_decoder and rewriter.channels:
            y = rewriter.convolve(x, conv)
        elif conv and conv.stride == 1:
            y = rewriter.in_own_layout(x, conv)
        elif in_decoder and rewriter.is_image and node.op_type == "LeakyRelu":
            x = x if x in divided else rewriter.scaled(x, 1)  # the runtime fuses the two
            y = g("LeakyRelu", x, alpha=node.attribute[0].f)
        elif in_decoder and rewriter.is_image and node.op_type == "Div":
            y = rewriter.scaled(x, 1 / onnx.numpy_helper.to_array(stored[node.input[1]]))
            divided.add(node.output[0])
        elif node.op_type == "RandomNormalLike":  # we always scale the noise by 0
            y = g("ConstantOfShape", g("Shape", x))
        else:
            model.graph.node.append(node)
            continue
        g("Identity", y, output=node.output[0])
    g.drop_unused_constants()
    return bytes(model.SerializeToString())
