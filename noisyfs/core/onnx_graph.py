"""Shorthand for writing ONNX graphs, and cached sessions to run them."""

import threading
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from filelock import FileLock

from noisyfs.core.caches import trim_folder
from noisyfs.core.files import cache_dir, write_file

if TYPE_CHECKING:
    from onnx import GraphProto
    from onnxruntime import InferenceSession

RUNTIME = "com.microsoft"  # the domain of ONNX Runtime's own operators
# Seven-bit weights: without VNNI, x86 adds two 8-bit products in 16 bits, which would saturate.
_WEIGHT_LEVELS = 63
_sharing = threading.Lock()


def int8_weights(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """An (inputs, outputs) matrix as integers, and the scale of each output."""
    scales = np.maximum(np.abs(matrix).max(axis=0), 1e-8) / _WEIGHT_LEVELS
    return np.rint(matrix / scales).astype(np.int8), scales


class Graph:
    """Appends nodes to a graph. An input that is not a tensor's name becomes a constant."""

    def __init__(self, proto: "GraphProto | None" = None) -> None:
        import onnx

        self._onnx = onnx
        self.proto = onnx.GraphProto(name="noisyfs") if proto is None else proto
        self._names = 0
        self._quantised: dict[str, tuple[str, str]] = {}

    def new_name(self) -> str:
        self._names += 1
        return f"noisyfs_{self._names}"

    def constant(self, value: Any) -> str:
        array, name = np.asarray(value), self.new_name()
        if array.dtype.kind == "f":
            array = array.astype(np.float32)
        self.proto.initializer.append(self._onnx.numpy_helper.from_array(array, name))
        return name

    def __call__(self, operator: str, *inputs: Any, output: str = "", **attributes: Any) -> str:
        names = [item if isinstance(item, str) else self.constant(item) for item in inputs]
        output = output or self.new_name()
        self.proto.node.append(self._onnx.helper.make_node(operator, names, [output], **attributes))
        return output

    def with_outputs(self, count: int, operator: str, *inputs: str) -> list[str]:
        """Append a node that has several outputs."""
        outputs = [self.new_name() for _ in range(count)]
        self.proto.node.append(self._onnx.helper.make_node(operator, inputs, outputs))
        return outputs

    def input(self, name: str, shape: list[int | None], dtype: type = np.float32) -> str:
        kind = self._onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        self.proto.input.append(self._onnx.helper.make_tensor_value_info(name, kind, shape))
        return name

    def output(self, name: str, tensor: str) -> None:
        """Give a tensor out as `name`. One of another name is copied."""
        if tensor != name:
            self("Identity", tensor, output=name)
        self.proto.output.add().name = name

    def _quantise(self, x: str) -> tuple[str, str]:
        """Scale each row by its own peak, so that no frame or token affects another's rounding."""
        if x not in self._quantised:
            peak = self("Max", self("ReduceMax", self("Abs", x), axes=[-1]), 1e-6)
            rounded = self("QuantizeLinear", self("Div", x, peak), 1 / 127, np.uint8(128))
            self._quantised[x] = rounded, peak
        return self._quantised[x]

    def int8_product(self, x: str, weight: np.ndarray) -> str:
        """Multiply (..., inputs) by an (inputs, outputs) matrix, in 8-bit integers."""
        (rounded, peak), (weights, scales) = self._quantise(x), int8_weights(weight)
        operands = rounded, weights, 1 / 127, scales, np.uint8(128)
        return self("Mul", self("MatMulIntegerToFloat", *operands, domain=RUNTIME), peak)

    def drop_unused_constants(self) -> None:
        in_loops = (n for node in self.proto.node for item in node.attribute for n in item.g.node)
        used = {name for node in (*self.proto.node, *in_loops) for name in node.input}
        for index in reversed(range(len(self.proto.initializer))):
            if self.proto.initializer[index].name not in used:
                del self.proto.initializer[index]

    def to_bytes(self) -> bytes:
        helper = self._onnx.helper
        operator_sets = [helper.make_opsetid("", 17), helper.make_opsetid(RUNTIME, 1)]
        model = helper.make_model(self.proto, opset_imports=operator_sets, ir_version=8)
        return bytes(model.SerializeToString())


@cache
def _share_one_arena() -> None:
    """Each session would otherwise keep as much memory as its own largest run needed."""
    import onnxruntime as ort

    kind = ort.OrtAllocatorType.ORT_ARENA_ALLOCATOR
    memory = ort.OrtMemoryInfo("Cpu", kind, 0, ort.OrtMemType.DEFAULT)
    ort.create_and_register_allocator(memory, ort.OrtArenaCfg({"arena_extend_strategy": 0}))


def cached_session(name: str, build: Callable[[], bytes], threads: int = 1) -> "InferenceSession":
    """Open the graph called `name`, building it on first use or when its file is damaged."""
    import onnxruntime
    from onnxruntime.capi.onnxruntime_pybind11_state import Fail, InvalidProtobuf, NoSuchFile

    options = onnxruntime.SessionOptions()
    # By default one: a clip to each core is faster, and sums always run in the same order.
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.force_spinning_stop", "1")  # rest between runs
    options.log_severity_level = 3
    with _sharing:  # or two threads could each register one
        _share_one_arena()
    options.add_session_config_entry("session.use_env_allocators", "1")
    options.enable_mem_pattern = False  # it keeps a block for each length of input

    def open_session(path: Path) -> "InferenceSession":
        return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])

    path = cache_dir("graphs") / f"{name}.onnx"
    try:
        return open_session(path)
    except (NoSuchFile, InvalidProtobuf, Fail):
        path.unlink(missing_ok=True)
    with FileLock(path.with_suffix(".lock")):
        if not path.exists():
            write_file(path, build())
        session = open_session(path)
    trim_folder(path.parent, keep=path)
    return session
