"""Shows the library's log messages to the user of a command."""

import logging
import sys


class _StandardError(logging.Handler):
    """Prints log records on whatever standard error is now: a progress bar redirects it."""

    def emit(self, record: logging.LogRecord) -> None:
        print(record.getMessage(), file=sys.stderr, flush=True)


def show_messages() -> None:
    logger = logging.getLogger("noisyfs")
    logger.handlers = [_StandardError()]
    logger.setLevel(logging.INFO)
