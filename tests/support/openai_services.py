"""Stand-ins for a recogniser and a language model behind OpenAI's protocols."""

import json
import threading
from contextlib import contextmanager
from http.client import HTTPConnection

from werkzeug import Request, Response

from noisyfs.core.http.client import HttpClient
from tests.support.servers import serving


def completion(*calls, content=None):
    """A chat completion with these (name, arguments) calls. Arguments as text are left as is."""
    listed = [
        {"id": f"call_{n}", "type": "function"}
        | {"function": {"name": name, "arguments": a if isinstance(a, str) else json.dumps(a)}}
        for n, (name, a) in enumerate(calls)
    ]
    message = {"role": "assistant", "content": content} | ({"tool_calls": listed} if calls else {})
    return {"choices": [{"message": message, "finish_reason": "tool_calls" if calls else "stop"}]}


def tool(name, **properties):
    """A tool whose arguments are enums (lists), or schemas."""
    schemas = {k: {"enum": v} if isinstance(v, list) else v for k, v in properties.items()}
    parameters = {"type": "object", "properties": schemas}
    return {"type": "function", "function": {"name": name, "parameters": parameters}}


class Service:
    """Answers with `answer(fields)`: a JSON document, or a response. `requests` keeps them all."""

    def __init__(self, answer):
        self.answer, self.requests, self.most_at_once = answer, [], 0
        self._at_once, self._lock = 0, threading.Lock()

    def __call__(self, environ, start_response):
        request = Request(environ)
        if request.path == "/v1/chat/completions":
            fields = request.json
        elif request.path == "/v1/audio/transcriptions":
            fields = request.form.to_dict() | {"file": request.files["file"].read()}
        else:
            return Response("Not found", 404)(environ, start_response)
        with self._lock:
            self.requests.append(fields | {"authorization": request.headers.get("Authorization")})
            self._at_once += 1
            self.most_at_once = max(self.most_at_once, self._at_once)
        try:
            found = self.answer(fields)
        finally:
            with self._lock:
                self._at_once -= 1
        response = found if isinstance(found, Response) else Response(json.dumps(found))
        return response(environ, start_response)


@contextmanager
def service(answer):
    """Yield a running `Service`, whose `url` is on loopback and ends in /v1."""
    server = Service(answer)
    with serving(server) as address:
        server.url = f"{address}/v1"
        yield server


def as_if_remote(server, monkeypatch, url="https://provider.example/v1"):
    """Give an address off loopback, and make every connection go to this stand-in instead."""
    place = server.url.removeprefix("http://").removesuffix("/v1")
    monkeypatch.setattr(HttpClient, "_connection", lambda _: HTTPConnection(place, timeout=30))
    return url
