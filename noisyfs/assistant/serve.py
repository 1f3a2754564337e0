"""Answers Rasa's `POST /model/parse` with a fitted model, for text or a recording."""

import asyncio
import logging
import os
import secrets
import socket
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import uvicorn
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse
from starlette.routing import Route

from noisyfs.assistant.pipeline import checked_text, parse
from noisyfs.core.errors import NoisyfsError, located
from noisyfs.core.http.address import is_loopback
from noisyfs.core.textfiles import parse_json
from noisyfs.corpus.utterance import ROLE_SEPARATOR
from noisyfs.language.profile import ENGLISH, in_own_language
from noisyfs.models.interface import Model
from noisyfs.repair.file import Repair, load_repair

logger = logging.getLogger(__name__)

TOKEN_VARIABLE = "NOISYFS_SERVE_TOKEN"
FALLBACK = "nlu_fallback"
_MOST_TEXT_BYTES, _MOST_AUDIO_BYTES, _MOST_AUDIO_SECONDS = 2**16, 2**24, 60
_MOST_CONNECTIONS, _UPLOAD_SECONDS = 128, 30


class _Parser:
    """Runs the model on one thread. Requests that arrive while it is busy go in as one batch."""

    def __init__(self, model: Model, repair: Repair | None) -> None:
        self._model, self._repair = model, repair
        self._waiting = asyncio.Queue[tuple[str, asyncio.Future[dict[str, Any]]]]()

    async def parse(self, text: str) -> dict[str, Any]:
        answer = asyncio.get_running_loop().create_future()
        self._waiting.put_nowait((checked_text(text), answer))
        return await asyncio.shield(answer)

    async def work(self) -> None:
        loop, thread = asyncio.get_running_loop(), ThreadPoolExecutor(1)
        while True:
            batch = [await self._waiting.get()]
            batch += [self._waiting.get_nowait() for _ in range(self._waiting.qsize())]
            texts, answers = zip(*batch, strict=True)
            try:
                rows = await loop.run_in_executor(thread, parse, self._model, texts, self._repair)
            except Exception as error:  # it reaches those who asked, and the server goes on
                for answer in answers:
                    answer.set_exception(error)
            else:
                for answer, row in zip(answers, rows, strict=True):
                    answer.set_result(row)


class _Listener:
    """Recognises recordings on a thread of its own. They never reach the disk or the cache."""

    def __init__(self, language: str, repair: Repair | None) -> None:
        self.language, self._repair, self._thread = language, repair, ThreadPoolExecutor(1)

    @cached_property
    def _whisper(self) -> Any:
        from noisyfs.speech.whisper.engine import Whisper

        return Whisper().biased(self._repair) if self._repair else Whisper()

    @in_own_language
    def _recognise(self, content: bytes) -> str:
        from noisyfs.speech.audio import as_samples
        from noisyfs.speech.interfaces import Clip

        samples = as_samples(content, _MOST_AUDIO_SECONDS)
        return self._whisper.recognise(Clip(samples)).strip()

    async def recognise(self, content: bytes) -> str:
        return await asyncio.wrap_future(self._thread.submit(self._recognise, content))


def as_rasa_response(row: dict[str, Any]) -> dict[str, Any]:
    """Put a row of `parse` in Rasa's form."""
    ranking = [{"name": row["intent"], "confidence": row["confidence"]}]
    if not row["in_scope"]:
        ranking.insert(0, {"name": FALLBACK, "confidence": 1 - row["confidence"]})
    entities = []
    for slot in row["slots"]:
        entity, _, role = slot["slot"].partition(ROLE_SEPARATOR)
        entities.append(
            {"entity": entity, **({"role": role} if role else {})}
            | {"start": slot["start"], "end": slot["end"], "resolved": slot["resolved"]}
            | {"value": slot["value"] if slot["resolved"] is None else slot["resolved"]}
            | {"extractor": "noisyfs"}
        )
    others = {key: row[key] for key in ("text", "repaired", "in_scope") if key in row}
    return others | {"intent": ranking[0], "entities": entities, "intent_ranking": ranking}


def _check_access(request: Request, token: str) -> None:
    if not token:
        # A web page can point a name of its own at 127.0.0.1, and would then read the answers.
        if not is_loopback(request.url.hostname or ""):
            raise HTTPException(403, f"to answer under another host name, set {TOKEN_VARIABLE}")
        return
    bearer = request.headers.get("authorization", "").partition(" ")[2]
    given = request.query_params.get("token", bearer)
    if not secrets.compare_digest(given.encode(), token.encode()):
        raise HTTPException(401, "send the token as ?token= or as a bearer token")


async def _body(request: Request, most_bytes: int) -> bytes:
    body = bytearray()
    try:
        async with asyncio.timeout(_UPLOAD_SECONDS):
            async for chunk in request.stream():
                body += chunk
                if len(body) > most_bytes:
                    raise HTTPException(413, f"the limit is {most_bytes:,} bytes")
    except (TimeoutError, ClientDisconnect):
        raise HTTPException(408, "the request did not arrive whole") from None
    return bytes(body)


def _text_of(body: bytes) -> str:
    document = parse_json(body, "the request")
    if not isinstance(document, dict) or not isinstance(document.get("text"), str):
        raise NoisyfsError('send {"text": "..."}, or a recording as audio/wav')
    return document["text"]


async def _refuse(request: Request, error: Exception) -> JSONResponse:
    code, message = getattr(error, "status_code", 400), getattr(error, "detail", str(error))
    return JSONResponse({"status": "failure", "message": message, "code": code}, code)


def application(model: Model, repair: Repair | None = None, token: str = "") -> Starlette:
    """The ASGI application. With no token, it answers only under a loopback host name."""
    parser, listener = (
        _Parser(model, repair),
        _Listener(getattr(model, "language", ENGLISH), repair),
    )

    async def answer(request: Request) -> JSONResponse:
        _check_access(request, token)
        if request.headers.get("content-type", "").lower().startswith("audio/"):
            text = await listener.recognise(await _body(request, _MOST_AUDIO_BYTES))
        else:
            text = _text_of(await _body(request, _MOST_TEXT_BYTES))
        return JSONResponse(as_rasa_response(await parser.parse(text)))

    async def health(request: Request) -> JSONResponse:
        return JSONResponse({"status": "ok"})

    @asynccontextmanager
    async def lifespan(_: Starlette) -> AsyncIterator[None]:
        worker = asyncio.create_task(parser.work())
        yield
        worker.cancel()

    routes = [Route("/model/parse", answer, methods=["POST"])]
    routes += [Route(path, health) for path in ("/", "/health")]
    refusals = dict.fromkeys((HTTPException, NoisyfsError), _refuse)
    return Starlette(routes=routes, exception_handlers=refusals, lifespan=lifespan)


def serve(model: str | Path, host: str, port: int, repair: str | None, device: str) -> None:
    """Serve a saved model until the process is stopped."""
    from noisyfs.training.load import load_model

    token = os.environ.get(TOKEN_VARIABLE, "").strip()
    if not (token or is_loopback(host)):
        raise NoisyfsError(f"others could reach {host}, so set a token in {TOKEN_VARIABLE}")
    instance, mender = load_model(model, device), load_repair(repair) if repair else None
    with located(model):  # so that a bad model fails here, and the first request is quick
        example = next((row.text for row in getattr(instance, "support", []) if row.spans), "hi")
        parse(instance, [example], mender)
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    with socket.create_server((host, port), family=family) as listening:
        listening.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or a reply waits 40 ms
        name = f"[{host}]" if ":" in host else host
        logger.info(f"Listening on http://{name}:{listening.getsockname()[1]}/model/parse")
        # An access log would hold the token of a query string.
        quiet: dict[str, Any] = {"access_log": False, "log_level": "warning", "ws": "none"}
        app = application(instance, mender, token)
        config = uvicorn.Config(app, limit_concurrency=_MOST_CONNECTIONS, **quiet)
        uvicorn.Server(config).run([listening])
