import numpy as np
import onnxruntime
import pytest

from noisyfs.core.onnx_graph import Graph
from noisyfs.speech.piper.chunks import ChunkLoop

SIZE, REACH = 8, 2


def running_sum(g, frames):
    """Each frame's sum with those in its reach, twice over."""
    padded = g("Pad", frames, [REACH, 0, REACH, 0])
    shifts = (g("Slice", padded, [n], [n - 2 * REACH or 2**62]) for n in range(2 * REACH + 1))
    total = g("Sum", *shifts)
    return g("Reshape", g("Concat", total, total, axis=1), [-1, 1])


@pytest.mark.parametrize("is_fixed", [False, True])
def test_chunks_give_the_result_of_the_whole_at_any_length(is_fixed):
    g = Graph()
    frames = g.input("frames", [None, 1])
    g.output("whole", running_sum(g, frames))
    loop = ChunkLoop(g, frames, SIZE, REACH, is_fixed)
    g.output("joined", loop.end(running_sum(g, loop.chunk), growth=2))
    session = onnxruntime.InferenceSession(g.to_bytes())
    for length in range(1, 4 * SIZE):
        values = np.arange(1, length + 1, dtype=np.float32)[:, None] ** 2
        np.testing.assert_array_equal(*session.run(None, {"frames": values}))
