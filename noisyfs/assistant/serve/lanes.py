"""Queues of work with threads of their own, so that one kind of request never waits for another."""

import asyncio
import queue
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from typing import Generic, TypeVar

from noisyfs.assistant.serve import limits

Job = TypeVar("Job")
Result = TypeVar("Result")


class Lane(Generic[Job, Result]):
    """Runs jobs in order of arrival. One whose caller has given up meanwhile is never started.

    Args:
        work: Gives the result of each job of a batch.
        threads: Batches in hand at once.
        batch_size: The most jobs that a thread takes together, when several are waiting.
    """

    def __init__(
        self, work: Callable[[Sequence[Job]], list[Result]], threads: int, batch_size: int = 1
    ) -> None:
        self._work, self._batch_size, self._callers = work, batch_size, 0
        self._queue = queue.SimpleQueue[tuple[Job, Future[Result]]]()
        for _ in range(threads):
            threading.Thread(target=self._work_for_ever, daemon=True).start()

    async def run(self, job: Job) -> Result:
        if self._callers >= limits.MOST_WAITING_REQUESTS:
            raise limits.BusyError("too many requests are waiting")
        self._queue.put((job, future := Future[Result]()))
        self._callers += 1
        try:
            return await asyncio.wrap_future(future)
        finally:
            self._callers -= 1

    def _work_for_ever(self) -> None:
        while True:
            self._finish(self._next_batch())

    def _next_batch(self) -> list[tuple[Job, Future[Result]]]:
        batch = [self._queue.get()]
        with suppress(queue.Empty):
            while len(batch) < self._batch_size:
                batch.append(self._queue.get_nowait())
        return [(job, future) for job, future in batch if future.set_running_or_notify_cancel()]

    def _finish(self, batch: list[tuple[Job, Future[Result]]]) -> None:
        try:
            results = self._work([job for job, _ in batch]) if batch else []
        except Exception as error:  # it reaches the one who caused it, and the lane goes on
            if len(batch) == 1:
                batch[0][1].set_exception(error)
                return
            for each in batch:
                self._finish([each])
        else:
            for (_, future), result in zip(batch, results, strict=True):
                future.set_result(result)
