"""The `noisyfs` command."""

import logging
import os
import sys
from typing import Any

import click

from noisyfs.cli import benchmarks, corpora, demo, hub, models, recipes, repairs, reports
from noisyfs.core.errors import NoisyfsError
from noisyfs.version import __version__


class _StandardError(logging.Handler):
    """Prints log records on whatever standard error is now: a progress bar redirects it."""

    def emit(self, record: logging.LogRecord) -> None:
        print(record.getMessage(), file=sys.stderr, flush=True)


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly when the reader of a pipe has had enough
        except NoisyfsError as error:
            raise click.ClickException(str(error)) from None
        except OSError as error:
            place = f"{error.filename}: " if error.filename else ""
            raise click.ClickException(f"{place}{error.strerror or error}") from None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="noisyfs")
def main() -> None:
    """Few-shot, noisy benchmarks for intent classification and slot labelling."""
    logger = logging.getLogger("noisyfs")
    logger.handlers = [_StandardError()]
    logger.setLevel(logging.INFO)
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    if hasattr(sys.stdout, "reconfigure"):  # JSON Lines are UTF-8, whatever the locale
        sys.stdout.reconfigure(encoding="utf-8")


for module in (benchmarks, corpora, demo, hub, models, recipes, repairs, reports):
    for command in vars(module).values():
        if isinstance(command, click.Command):
            main.add_command(command)
