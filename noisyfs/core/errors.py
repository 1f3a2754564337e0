"""The one exception that users are meant to see."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager


class NoisyfsError(ValueError):
    """A problem that the user can fix. The command line prints it without a traceback."""


@contextmanager
def located(place: object) -> Iterator[None]:
    """Put a file, line or row in front of any error raised inside."""
    try:
        yield
    except NoisyfsError as error:
        raise NoisyfsError(f"{place}: {error}") from None


def listing(names: Iterable[object], limit: int = 10) -> str:
    shown = [str(name) for name in names]
    more = f" and {len(shown) - limit:,} more" if len(shown) > limit else ""
    return ", ".join(shown[:limit]) + more


def problem_lines(problems: Sequence[str], limit: int = 20) -> str:
    """An indented line for each, to end a message with."""
    more = [f"and {len(problems) - limit:,} more"] if len(problems) > limit else []
    return "".join(f"\n  {line}" for line in (*problems[:limit], *more))


def first_line(error: object) -> str:
    """A library's message, without the advice and details that follow it."""
    return str(error).strip().partition("\n")[0]
