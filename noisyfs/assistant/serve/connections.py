"""Keeps clients that send nothing, or too much, from crowding the others out."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from noisyfs.assistant.serve import limits


class Connections:
    """The connections, of any protocol, that the server is waiting to hear from."""

    def __init__(self) -> None:
        self._deadlines: dict[asyncio.WriteTransport, asyncio.TimerHandle] = {}  # the oldest first
        self._uploading_bytes = 0

    def wait_for(self, transport: asyncio.WriteTransport, seconds: float) -> None:
        """Drop a connection after so long, or sooner if it is the oldest of too many."""
        self.release(transport)
        if transport.is_closing():
            return
        loop = asyncio.get_running_loop()
        self._deadlines[transport] = loop.call_later(seconds, self._drop, transport)
        if len(self._deadlines) > limits.MOST_WAITING_CONNECTIONS:
            self._drop(next(iter(self._deadlines)))

    def release(self, transport: asyncio.WriteTransport) -> None:
        """Stop the clock: the connection has closed, or it is now waiting for the server."""
        if deadline := self._deadlines.pop(transport, None):
            deadline.cancel()

    def _drop(self, transport: asyncio.WriteTransport) -> None:
        self.release(transport)
        transport.abort()

    @contextmanager
    def uploading(self) -> Iterator[Callable[[int], None]]:
        """Yield a function that counts a client's bytes against the memory for all uploads."""
        own = 0

        def count(size: int) -> None:
            nonlocal own
            # A short text needs no room worth counting, and must get through a flood of audio.
            is_large = own + size > limits.MOST_TEXT_BYTES
            if is_large and self._uploading_bytes + size > limits.MOST_UPLOADING_BYTES:
                raise limits.BusyError("too many recordings are in hand")
            own += size
            self._uploading_bytes += size

        try:
            yield count
        finally:
            self._uploading_bytes -= own
