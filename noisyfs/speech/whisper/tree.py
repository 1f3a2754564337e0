"""Runs the decoder on several continuations at once, as branches of one tree.

All branches share one memory of keys and values, in which a mask shows each token its own
ancestors. So a beam needs no copies of the memory, and a guess that proves wrong no undoing.
"""

from collections.abc import Collection, Iterable, Sequence

import numpy as np

from noisyfs.speech.whisper.network import Encoding, Memory, WhisperNetwork

Tokens = tuple[int, ...]


class TokenTree:
    """The logits that follow any tokens, for one clip. `prompt` is the memory of earlier text."""

    def __init__(
        self, network: WhisperNetwork, encoding: Encoding, prompt: Memory | None = None
    ) -> None:
        self._network, self.encoding = network, encoding
        self._memory = prompt or network.no_memory(network.config["decoder_layers"])
        self._offset = self._memory[0].shape[1]
        self._visible: dict[Tokens, list[int]] = {(): []}
        self.logits: dict[Tokens, np.ndarray] = {}

    def score(self, paths: Sequence[tuple[Tokens, int]]) -> list[np.ndarray]:
        """Give the log probabilities of each path's tokens, from some first one on, in one pass."""
        wanted = {path[:n] for path, first in paths for n in range(first, len(path))}
        self.grow((path[:-1] for path, _ in paths), wanted)
        totals = {node: _log_sum_exp(self.logits[node]) for node in wanted}
        return [
            np.array([self.logits[p[:n]][p[n]] - totals[p[:n]] for n in range(first, len(p))])
            for p, first in paths
        ]

    def grow(self, paths: Iterable[Tokens], wanted: Collection[Tokens] | None = None) -> None:
        """Add these paths, in one pass over the decoder. Only `wanted` nodes get their logits."""
        size = self._memory[0].shape[1]
        new: list[Tokens] = []
        for path in paths:
            for node in (path[:length] for length in range(1, len(path) + 1)):
                if node not in self._visible:
                    self._visible[node] = [*self._visible[node[:-1]], size + len(new)]
                    new.append(node)
        if not new:
            return
        mask = np.full((len(new), size + len(new)), -np.inf, np.float32)
        mask[:, : self._offset] = 0
        for row, node in zip(mask, new, strict=True):
            row[self._visible[node]] = 0
        tokens, positions = [n[-1] for n in new], [self._offset + len(n) - 1 for n in new]
        rows = [row for row, node in enumerate(new) if wanted is None or node in wanted]
        logits, self._memory = self._network.run_decoder(
            self.encoding, self._memory, tokens, np.array(positions), mask, rows
        )
        self.logits.update(zip((new[row] for row in rows), logits, strict=True))


def _log_sum_exp(logits: np.ndarray) -> float:
    top = logits.max()
    return float(top + np.log(np.exp(logits - top).sum()))
