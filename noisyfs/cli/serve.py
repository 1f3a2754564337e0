"""The command that serves a model, a repair or both."""

from pathlib import Path
from typing import Any

import click

from noisyfs.assistant.serve.options import ServeOptions
from noisyfs.cli import options as shared
from noisyfs.cli.options import DEFAULT_SAVED_MODEL
from noisyfs.core.extras import require_extra
from noisyfs.speech.options import EngineOptions, RepairOptions


@shared.command()
@click.option(
    "--model",
    metavar="DIR",
    help=f"A fitted model.  [default: {DEFAULT_SAVED_MODEL}, if it exists]",
)
@shared.declared(ServeOptions)
@shared.declared(RepairOptions)
@shared.declared(EngineOptions, "asr", "asr_model", "n_best")
@shared.device
@click.option("--yes", is_flag=True, help="Agree to send every recording to --asr URL.")
def serve(model: str | None, **options: Any) -> None:
    """Serve a repair or a model to a voice agent, Home Assistant or Rasa.

    It answers OpenAI's /v1/audio/transcriptions, /fix and, with a model, Rasa's /model/parse.
    NOISYFS_SERVE_TOKEN sets a token.
    """
    require_extra("serve", "serve")
    from noisyfs.assistant.serve.run import serve

    needs_no_model = options["repair"] or options["wyoming_port"] is not None
    if model is None and (Path(DEFAULT_SAVED_MODEL).exists() or not needs_no_model):
        model = DEFAULT_SAVED_MODEL
    serve(model, shared.speech_of(options), ServeOptions.pick(options))
