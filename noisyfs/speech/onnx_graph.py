"""Shorthand for writing ONNX graphs, and single-threaded sessions to run them."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from filelock import FileLock

from noisyfs.core.caches import trim_folder
from noisyfs.core.files import cache_dir, write_file

if TYPE_CHECKING:
    from onnx import GraphProto
    from onnxruntime import InferenceSession


class Graph:
    """Appends nodes to a graph. An input that is not a tensor's name becomes a constant."""

    def __init__(self, proto: "GraphProto | None" = None) -> None:
        import onnx

        self._onnx = onnx
        self.proto = onnx.GraphProto(name="noisyfs") if proto is None else proto
        self._names = 0

    def _new_name(self) -> str:
        self._names += 1
        return f"noisyfs_{self._names}"

    def constant(self, value: Any) -> str:
        array, name = np.asarray(value), self._new_name()
        if array.dtype.kind == "f":
            array = array.astype(np.float32)
        self.proto.initializer.append(self._onnx.numpy_helper.from_array(array, name))
        return name

    def __call__(self, operator: str, *inputs: Any, output: str = "", **attributes: Any) -> str:
        names = [item if isinstance(item, str) else self.constant(item) for item in inputs]
        output = output or self._new_name()
        self.proto.node.append(self._onnx.helper.make_node(operator, names, [output], **attributes))
        return output

    def input(self, name: str, shape: list[int | None], dtype: type = np.float32) -> str:
        kind = self._onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        self.proto.input.append(self._onnx.helper.make_tensor_value_info(name, kind, shape))
        return name

    def output(self, name: str, tensor: str) -> None:
        self("Identity", tensor, output=name)
        self.proto.output.add().name = name

    def to_bytes(self) -> bytes:
        helper = self._onnx.helper
        operator_sets = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
        model = helper.make_model(self.proto, opset_imports=operator_sets, ir_version=8)
        return bytes(model.SerializeToString())


def cached_session(name: str, build: Callable[[], bytes]) -> "InferenceSession":
    """Open the graph called `name`, building it on first use or when its file is damaged."""
    import onnxruntime
    from onnxruntime.capi.onnxruntime_pybind11_state import Fail, InvalidProtobuf, NoSuchFile

    options = onnxruntime.SessionOptions()
    # One thread: a process per core is faster, and sums always run in the same order.
    options.intra_op_num_threads = 1
    options.log_severity_level = 3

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
