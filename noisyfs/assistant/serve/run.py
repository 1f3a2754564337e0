"""Loads the pipeline, opens the ports, and serves until the process is stopped."""

import asyncio
import logging
import os
import socket
import sys
from contextlib import ExitStack
from pathlib import Path

from noisyfs.assistant.pipeline import Pipeline
from noisyfs.assistant.serve.connections import Connections
from noisyfs.assistant.serve.options import ServeOptions
from noisyfs.assistant.serve.service import Service, WatchedFile
from noisyfs.assistant.serve.web import TOKEN_VARIABLE, WebServer
from noisyfs.assistant.serve.wyoming import WyomingServer
from noisyfs.core.errors import NoisyfsError
from noisyfs.core.http.address import is_loopback
from noisyfs.speech.options import Speech

logger = logging.getLogger(__name__)

# A short request gives up the interpreter's lock many times, and while a long one is in hand it
# waits this long to get it back. Python's own interval is 5 ms.
_SWITCH_INTERVAL_S = 0.00005


def serve(model: str | None, speech: Speech, options: ServeOptions) -> None:
    """Serve a model, a repair or both. `speech` names the recogniser and the repair's file."""
    token = os.environ.get(TOKEN_VARIABLE, "").strip()
    if not (token or is_loopback(options.host)):
        raise NoisyfsError(f"others could reach {options.host}, so set a token in {TOKEN_VARIABLE}")
    if options.wyoming_host and options.wyoming_port is None:
        raise NoisyfsError("--wyoming-host needs --wyoming-port")
    repair_file = WatchedFile(Path(str(speech.repair))) if speech.repair else None
    service = _open_service(model, speech, options)
    sys.setswitchinterval(_SWITCH_INTERVAL_S)
    with ExitStack() as stack:
        web, wyoming = stack.enter_context(_listen(options.host, options.port)), None
        if options.wyoming_port is not None:
            host = options.wyoming_host or "127.0.0.1"
            wyoming = stack.enter_context(_listen(host, options.wyoming_port))
        logger.info(f"Listening on http://{_place(web)}{'/model/parse' if model else '/v1'}")
        if wyoming:
            logger.info(f"Listening for Wyoming on tcp://{_place(wyoming)}")
            if not is_loopback(wyoming.getsockname()[0]):
                logger.warning("Wyoming has no authentication: whoever reaches it can use it.")
        asyncio.run(serve_on(service, repair_file, token, web, wyoming))


def _open_service(model: str | None, speech: Speech, options: ServeOptions) -> Service:
    if speech.asr in ("transcribe", "simulated"):
        raise NoisyfsError(f"--asr {speech.asr} cannot answer as audio comes; use whisper or a URL")
    is_usual = speech.asr == Speech.asr and not speech.asr_model and not speech.n_best
    # A model that is only ever sent text should not have to download Whisper.
    listens = not (model and is_usual and options.wyoming_port is None)
    recogniser = speech if listens else None
    pipeline = Pipeline(
        recogniser, speech.repair, model, language=options.language, device=speech.device
    )
    if listens:
        pipeline.budget.approve_without_limit(pipeline.recogniser.unpriced(1))
    return Service(pipeline, listens)


async def serve_on(
    service: Service,
    repair_file: WatchedFile | None,
    token: str,
    web: socket.socket,
    wyoming: socket.socket | None,
) -> None:
    """Answer on sockets that are already listening."""
    connections = Connections()
    reloading = repair_file and asyncio.create_task(service.keep_repair_current(repair_file))
    if wyoming:
        await asyncio.start_server(
            WyomingServer(service, connections).converse, sock=wyoming, backlog=2048
        )
    await WebServer(service, connections, token).server().serve([web])
    if reloading:
        reloading.cancel()


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    listening = socket.create_server((host, port), family=family)
    listening.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or a reply waits 40 ms
    return listening


def _place(listening: socket.socket) -> str:
    host, port = listening.getsockname()[:2]
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
