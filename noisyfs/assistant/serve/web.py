"""The HTTP server: its routes, who may use them, and how long it waits for a client."""

import asyncio
import secrets
from collections.abc import AsyncGenerator, Awaitable, Callable
from functools import partial
from typing import Any
from urllib.parse import urlsplit

import uvicorn
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route
from uvicorn.protocols.http.h11_impl import H11Protocol

from noisyfs.assistant.serve import limits, rasa, transcripts
from noisyfs.assistant.serve.connections import Connections
from noisyfs.assistant.serve.fields import carries_audio, read_fields
from noisyfs.assistant.serve.service import Service
from noisyfs.core.errors import NoisyfsError
from noisyfs.core.http.address import is_loopback
from noisyfs.core.http.client import ServiceError
from noisyfs.core.textfiles import mend_surrogates

Adapter = Callable[[Service, dict[str, Any]], Awaitable[Response]]

TOKEN_VARIABLE = "NOISYFS_SERVE_TOKEN"
_ADAPTERS: dict[str, Adapter] = {
    "/model/parse": rasa.parse,
    "/fix": transcripts.fix,
    "/v1/audio/transcriptions": transcripts.transcribe,
}
_STATUSES = {ServiceError: 502, limits.BusyError: 503}
_SHUTDOWN_SECONDS = 10


class WebServer:
    """Serves the HTTP routes. With no token, it answers only under a loopback host name."""

    def __init__(self, service: Service, connections: Connections, token: str) -> None:
        self._service, self._connections, self._token = service, connections, token
        self._transports: dict[Any, asyncio.Transport] = {}  # by the client's address

    def server(self) -> uvicorn.Server:
        routes = [Route(path, self._health) for path in ("/", "/health")]
        for path, adapter in _ADAPTERS.items():
            routes.append(Route(path, partial(self._answer, adapter), methods=["POST"]))
        refusals = dict.fromkeys((HTTPException, NoisyfsError, limits.BusyError), _refuse)
        config = uvicorn.Config(
            Starlette(routes=routes, exception_handlers=refusals),
            http=self._protocol(),
            ws="none",
            lifespan="off",
            proxy_headers=False,
            access_log=False,  # it would hold the token of a query string
            log_level="error",
            timeout_keep_alive=limits.IDLE_SECONDS,
            timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
        )
        return uvicorn.Server(config)

    def _protocol(self) -> type[asyncio.Protocol]:
        connections, transports = self._connections, self._transports

        class TimedProtocol(H11Protocol):
            """uvicorn starts its own clock only after a connection's first answer."""

            def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
                super().connection_made(transport)
                transports[self.client] = transport
                connections.wait_for(transport, limits.IDLE_SECONDS)

            def connection_lost(self, exc: Exception | None) -> None:
                transports.pop(self.client, None)
                connections.release(self.transport)
                super().connection_lost(exc)

        return TimedProtocol

    def _wait_for(self, request: Request, seconds: float | None) -> None:
        """Give the client so long to send more. With None, it is the one that is waiting."""
        if transport := self._transports.get(request.scope["client"]):
            self._connections.release(transport)
            if seconds:
                self._connections.wait_for(transport, seconds)

    async def _health(self, request: Request) -> Response:
        self._wait_for(request, limits.IDLE_SECONDS)
        stale = {"warning": "the repair's file cannot be used, so an earlier repair is"}
        return JSONResponse({"status": "ok"} | (stale if self._service.is_repair_stale else {}))

    async def _answer(self, adapter: Adapter, request: Request) -> Response:
        self._wait_for(request, limits.UPLOAD_SECONDS + 1)
        try:
            with self._connections.uploading() as count:
                fields = await self._authorised_fields(request, count)
                self._wait_for(request, None)
                return await _while_connected(request, adapter(self._service, fields))
        finally:
            self._wait_for(request, limits.IDLE_SECONDS)

    async def _authorised_fields(
        self, request: Request, count: Callable[[int], None]
    ) -> dict[str, Any]:
        if not self._token:
            _check_is_local(request)
        bearer = request.headers.get("authorization", "").partition(" ")[2]
        is_known = self._is_token(bearer) or self._is_token(request.query_params.get("token"))
        # Rasa sends the token in the body, so a stranger's text is read, but no stranger's audio.
        if is_known or not carries_audio(request):
            try:
                async with asyncio.timeout(limits.UPLOAD_SECONDS):
                    fields = await read_fields(request, _body(request, count))
            except (TimeoutError, ClientDisconnect):
                raise HTTPException(408, "the request did not arrive whole") from None
            if is_known or self._is_token(fields.get("token")):
                return fields
        raise HTTPException(401, "send the token as a bearer token, as ?token= or in the JSON")

    def _is_token(self, given: object) -> bool:
        written = given.encode(errors="replace") if isinstance(given, str) else b""
        return not self._token or secrets.compare_digest(written, self._token.encode())


def _check_is_local(request: Request) -> None:
    """A web page can post to 127.0.0.1, and can point a name of its own there to read answers."""
    host = f"//{request.headers.get('host', 'localhost')}"
    try:
        names = [urlsplit(url).hostname for url in (host, request.headers.get("origin", host))]
    except ValueError:
        names = [None]
    if not all(is_loopback(name or "") for name in names):
        raise HTTPException(403, f"to answer under another host name, set {TOKEN_VARIABLE}")


async def _body(request: Request, count: Callable[[int], None]) -> AsyncGenerator[bytes, None]:
    most = limits.MOST_AUDIO_BYTES if carries_audio(request) else limits.MOST_TEXT_BYTES
    size = 0
    async for chunk in request.stream():
        if (size := size + len(chunk)) > most:
            raise HTTPException(413, f"the limit is {most:,} bytes")
        count(len(chunk))
        yield chunk


async def _while_connected(request: Request, answering: Awaitable[Response]) -> Response:
    """Give up on an answer as soon as its client hangs up."""
    answer = asyncio.ensure_future(answering)
    hang_up = asyncio.ensure_future(request.receive())  # the body is read, so nothing else can come
    try:
        await asyncio.wait((answer, hang_up), return_when=asyncio.FIRST_COMPLETED)
        return answer.result() if answer.done() else Response(status_code=408)
    finally:
        answer.cancel()
        hang_up.cancel()


async def _refuse(request: Request, error: Exception) -> Response:
    """Put an error in the form that the route's clients read."""
    code = getattr(error, "status_code", None) or _STATUSES.get(type(error), 400)
    message = mend_surrogates(getattr(error, "detail", str(error)))
    body: dict[str, Any] = {"status": "failure", "message": message, "code": code}
    if request.scope["path"].startswith("/v1/"):
        kind = "server_error" if code >= 500 else "invalid_request_error"
        field = getattr(error, "field", None)
        body = {"error": {"message": message, "type": kind, "param": field, "code": None}}
    return JSONResponse(body, code, {"Retry-After": "1"} if code == 503 else None)
