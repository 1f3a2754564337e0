"""Runs a stretch of a graph on one chunk of frames at a time, in a loop inside the graph.

A whole clip's frames do not fit in a core's cache, so each sum and copy would wait for memory.
"""

import onnx

from noisyfs.core.onnx_graph import Graph

_TENSOR = onnx.helper.make_tensor_type_proto(onnx.TensorProto.FLOAT, None)


class ChunkLoop:
    """The nodes that are added between making this and calling `end` become a loop's body.

    Args:
        frames: A (frame, channel) matrix.
        size: The frames in a chunk.
        reach: The frames on either side that a chunk's result depends on.
        is_fixed: Whether the body must always get `size + 2 * reach` frames. If there are fewer
            in all, zeros are added, which alter the last `reach` of them.

    Attributes:
        chunk: What the body reads: a chunk of `frames`, with the frames in its reach.
    """

    def __init__(self, g: Graph, frames: str, size: int, reach: int, is_fixed: bool) -> None:
        self._g, self._size, window = g, size, size + 2 * reach
        self._length = length = g("Gather", g("Shape", frames), 0)
        self._count = g("Div", g("Add", length, size - 1), size)
        if is_fixed:
            lacking = g("Max", g("Sub", window, length), 0)
            frames = g("Pad", frames, g("Mul", lacking, [0, 0, 1, 0]))
        self._first_node, self._first_constant = len(g.proto.node), len(g.proto.initializer)
        self._number = g.new_name()
        start = g("Mul", self._number, [size])
        first = g("Sub", start, reach)
        first = g("Max", g("Min", first, g("Sub", length, window)) if is_fixed else first, 0)
        self._lead = g("Sub", start, first)
        self.chunk = g("Slice", frames, first, g("Add", first, window))

    def end(self, result: str, growth: int) -> str:
        """Join the chunks' results, which have at least `growth` rows for each frame."""
        g, helper = self._g, onnx.helper
        start = g("Mul", self._lead, growth)
        own = g("Slice", result, start, g("Add", start, self._size * growth))
        goes_on, earlier = g.new_name(), g.new_name()
        outputs = g("Identity", goes_on), g("SequenceInsert", earlier, own)
        flag = helper.make_tensor_type_proto(onnx.TensorProto.BOOL, [])
        number = helper.make_tensor_type_proto(onnx.TensorProto.INT64, [])
        kinds = flag, helper.make_sequence_type_proto(_TENSOR)
        body = helper.make_graph(
            g.proto.node[self._first_node :],
            g.new_name(),
            list(map(helper.make_value_info, (self._number, goes_on, earlier), (number, *kinds))),
            list(map(helper.make_value_info, outputs, kinds)),
            g.proto.initializer[self._first_constant :],  # the runtime optimises only its own
        )
        del g.proto.node[self._first_node :], g.proto.initializer[self._first_constant :]
        parts = g("Loop", self._count, "", g("SequenceEmpty"), body=body)
        joined = g("ConcatFromSequence", parts, axis=0)
        return g("Slice", joined, [0], g("Mul", self._length, [growth]))
