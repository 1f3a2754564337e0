"""The `noisyfs` command."""

import os
import sys
from itertools import chain
from typing import Any

import click

from noisyfs.cli import (
    audit,
    benchmarks,
    cache,
    corpora,
    demo,
    harden,
    hub,
    models,
    predict,
    recipes,
    reports,
    scores,
    serve,
    speech,
    training,
)
from noisyfs.core.errors import NoisyfsError
from noisyfs.version import __version__

_JOBS = {
    "Start here": [demo.demo],
    "Test and mend your own assistant": [
        audit.audit,
        harden.harden,
        models.fit,
        predict.predict,
        serve.serve,
        models.adapt,
    ],
    "Build a benchmark": [
        benchmarks.build,
        benchmarks.perturb,
        benchmarks.build_asr,
        reports.review,
        benchmarks.verify,
        recipes.run,
    ],
    "Score models": [scores.evaluate, training.train, scores.score, scores.compare, reports.report],
    "Share a benchmark": [hub.publish, hub.pull],
    "Work with files": [corpora.convert, speech.transcribe, speech.learn_channel, cache.cache],
}


class _Commands(click.Group):
    """Lists the commands by job, and shows a user's errors without a traceback."""

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, self.commands))
        for job, commands in _JOBS.items():
            with formatter.section(job):
                formatter.write_dl(
                    [(f"{c.name:{width}}", c.get_short_help_str(80)) for c in commands]
                )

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
    from noisyfs.cli.messages import show_messages  # `--help` does without `logging`

    show_messages()
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    if hasattr(sys.stdout, "reconfigure"):  # JSON Lines are UTF-8, whatever the locale
        sys.stdout.reconfigure(encoding="utf-8")


for command in chain(*_JOBS.values()):
    main.add_command(command)
