"""The command that serves a fitted model over HTTP."""

import click

from noisyfs.cli import options as shared
from noisyfs.cli.options import DEFAULT_SAVED_MODEL
from noisyfs.core.errors import import_extra
from noisyfs.speech.options import RepairOptions


@shared.command()
@click.option("--model", default=DEFAULT_SAVED_MODEL, show_default=True, metavar="DIR")
@click.option("--host", default="127.0.0.1", show_default=True, help="Any other needs a token.")
@click.option(
    "--port", default=5005, show_default=True, type=click.IntRange(0, 65535), help="0 picks one."
)
@shared.declared(RepairOptions)
@shared.device
def serve(model: str, host: str, port: int, repair: str | None, device: str) -> None:
    """Answer Rasa's /model/parse with a fitted model.

    It takes {"text": "..."} or a recording. NOISYFS_SERVE_TOKEN sets a token.
    """
    for module in ("starlette", "uvicorn"):
        import_extra(module, "serve")
    from noisyfs.assistant.serve import serve

    serve(model, host, port, repair, device)
