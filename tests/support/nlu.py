"""A stand-in for Rasa's `/model/parse`, with its token, its errors and the shape of its answers."""

import json
import re
import threading
from contextlib import contextmanager

from werkzeug import Request, Response

from tests.support.servers import serving


class Keywords:
    """An NLU that takes the intent of the first keyword in a text, and finds listed wordings."""

    def __init__(self, intents, values=()):
        """`intents` are by keyword, and `values` hold a (slot, value) for each wording."""
        self.intents, self.values = dict(intents), dict(values)

    def parse(self, text):
        words = re.findall(r"\w+", text.lower())
        intent = next((self.intents[word] for word in words if word in self.intents), None)
        entities = [
            {"entity": slot, "value": value, "start": match.start(), "end": match.end()}
            for wording, (slot, value) in self.values.items()
            for match in re.finditer(rf"(?i)(?<![\w-]){re.escape(wording)}(?!\w)", text)
        ]
        return {"text": text, "intent": {"name": intent, "confidence": 1.0}, "entities": entities}


class StandIn:
    """Serves an NLU. `misbehave(number, request)` may return a response in its place."""

    def __init__(self, nlu, token=None, misbehave=lambda number, request: None):
        self.nlu, self.token, self.misbehave = nlu, token, misbehave
        self.texts, self.headers, self.most_at_once = [], [], 0
        self._at_once, self._lock = 0, threading.Lock()

    def __call__(self, environ, start_response):
        request = Request(environ)
        with self._lock:
            self.texts.append(request.get_json(silent=True, force=True)["text"])
            self.headers.append(dict(request.headers))
            number, self._at_once = len(self.texts), self._at_once + 1
            self.most_at_once = max(self.most_at_once, self._at_once)
        try:
            response = self.misbehave(number, request) or self._answer(request)
        finally:
            with self._lock:
                self._at_once -= 1
        return response(environ, start_response)

    def _answer(self, request):
        if request.path != "/model/parse":
            return Response(f"Requested URL {request.url} not found", 404)
        if self.token not in (None, request.args.get("token")):
            return Response(json.dumps({"reason": "NotAuthenticated", "code": 401}), 401)
        answer = self.nlu.parse(request.json["text"])
        return Response(json.dumps(answer), mimetype="application/json")


@contextmanager
def standing_in(nlu, **behaviour):
    """Yield a running `StandIn`, whose `url` is on loopback."""
    server = StandIn(nlu, **behaviour)
    with serving(server) as server.url:
        yield server
