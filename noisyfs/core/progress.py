"""Progress bars, shown only while the `noisyfs` logger lets INFO through."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from functools import cache
from typing import Any

_LOG_EVERY_S = 15


logger = logging.getLogger(__name__)


def duration(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))


@contextmanager
def progress(title: str, total: int, is_shown: bool = True) -> Iterator[Callable[[int], None]]:
    """Yield a function that advances a bar. A log file gets an occasional line instead."""
    if not (is_shown and total and logger.isEnabledFor(logging.INFO) and sys.stderr.isatty()):
        yield _line_logger(title, total)
        return
    from rich.progress import MofNCompleteColumn, Progress, TextColumn

    columns = (*Progress.get_default_columns(), TextColumn("left"), MofNCompleteColumn())
    with Progress(*columns, console=_console(), redirect_stdout=False) as bar:
        task = bar.add_task(title.replace("[", r"\["), total=total)
        yield lambda steps: bar.advance(task, steps)


@cache
def _console() -> Any:
    """The console that all bars share, so that a nested bar is drawn under its parent."""
    from rich.console import Console

    return Console(stderr=True)


def _line_logger(title: str, total: int) -> Callable[[int], None]:
    started = logged = time.monotonic()
    done = 0

    def advance(steps: int) -> None:
        nonlocal logged, done
        done, now = done + steps, time.monotonic()
        if done and now - logged >= _LOG_EVERY_S:
            logged, left = now, (now - started) / done * (total - done)
            logger.info(f"{title}: {done:,} of {total:,}, {duration(left)} left")

    return advance
