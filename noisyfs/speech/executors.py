"""Where engines run: on this machine's cores, or on a Ray cluster."""

import logging
import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import dataclass
from itertools import islice
from typing import Any

from noisyfs.core.cores import core_count
from noisyfs.core.errors import NoisyfsError
from noisyfs.speech.interfaces import Engine

_RETRIES_AFTER_A_CRASH = 10


@dataclass(frozen=True)
class Workers:
    """Calls an engine's method, blocking until a worker has run it."""

    count: int
    call: Callable[..., Any]


@contextmanager
def local_workers(engines: list[Engine], count: int | None) -> Iterator[Workers]:
    """Workers as threads, which share the weights; the engines release the interpreter lock."""
    count = count or core_count()
    cores = threading.Semaphore(count)
    guards: dict[int, AbstractContextManager[Any]] = {}
    starting = threading.Lock()

    def started(engine: Engine) -> AbstractContextManager[Any]:
        with starting:
            if id(engine) not in guards:
                stack.enter_context(engine.running())
                guards[id(engine)] = nullcontext() if engine.thread_safe else threading.Lock()
        return guards[id(engine)]

    def call(engine: Engine, method: str, *arguments: Any) -> Any:
        # A synthesiser starts late where audio that was counted on has left the cache.
        with started(engine), cores:
            return getattr(engine, method)(*arguments)

    with ExitStack() as stack:
        for engine in engines:
            started(engine)
        yield Workers(count, call)


def _call_on_cluster(engine: Engine, method: str, *arguments: Any) -> Any:
    try:
        with engine.running():
            return getattr(engine, method)(*arguments)
    except NoisyfsError as error:
        return error  # as a value, so that it comes back without Ray's traceback


@contextmanager
def ray_workers(address: str, gpu_engine: Engine | None) -> Iterator[Workers]:
    """Workers on a Ray cluster. Text and audio travel in the tasks, so it needs no shared disk."""
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    import ray

    connects = not ray.is_initialized()
    try:
        if connects:
            ray.init(address=address, log_to_driver=False, logging_level=logging.ERROR)
    except (ConnectionError, RuntimeError, ValueError) as error:
        raise NoisyfsError(f"cannot reach a Ray cluster at {address}: {error}") from None
    task = ray.remote(max_retries=_RETRIES_AFTER_A_CRASH, max_calls=0)(_call_on_cluster)

    def call(engine: Engine, method: str, *arguments: Any) -> Any:
        placed = task.options(num_cpus=1, num_gpus=int(engine is gpu_engine))
        try:
            result = ray.get(placed.remote(engine, method, *arguments))
        except ray.exceptions.RayError as error:
            reason = str(error).strip().splitlines()[-1]
            raise NoisyfsError(f"a Ray task failed: {reason}. Finished clips are kept.") from None
        if isinstance(result, NoisyfsError):
            raise result
        return result

    try:
        resources = ray.cluster_resources()
        if gpu_engine and not resources.get("GPU"):
            raise NoisyfsError("the Ray cluster has no GPU. Use --device cpu.")
        # Twice the cores, so that no worker waits for its next clip to travel.
        yield Workers(2 * max(1, int(resources.get("CPU", 1))), call)
    finally:
        if connects:
            ray.shutdown()


def run_bounded(
    work: Callable[[Any], int], items: Iterator[Any], threads: int, advance: Callable[[int], None]
) -> None:
    """Do `work` on each item in threads. After an error or Ctrl-C, only what is running goes on."""
    with ThreadPoolExecutor(threads) as pool:
        running = {pool.submit(work, item) for item in islice(items, threads)}
        while running:
            done, running = wait(running, return_when=FIRST_COMPLETED)
            advance(sum(future.result() for future in done))
            running |= {pool.submit(work, item) for item in islice(items, len(done))}
