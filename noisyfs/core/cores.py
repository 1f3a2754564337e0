"""How many cores there are, and how many threads numerical code takes."""

import os
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import Any

_MANY_TEXTS = 200


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def thread_count() -> int:
    """One for each core, unless `OMP_NUM_THREADS` says otherwise, as for NumPy and torch."""
    wanted = os.environ.get("OMP_NUM_THREADS", "")
    return int(wanted) if wanted.isdecimal() and int(wanted) else core_count()


@cache
def _libraries() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def blas_threads_for(texts: int) -> AbstractContextManager[Any]:
    """Keep a small job to one thread: more gain nothing there, and stall on a busy machine."""
    return _libraries().limit(limits=1, user_api="blas") if texts < _MANY_TEXTS else nullcontext()
