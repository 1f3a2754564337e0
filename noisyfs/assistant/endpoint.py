"""Asks an NLU that speaks Rasa's `POST /model/parse`."""

import os
from collections.abc import Sequence
from dataclasses import replace

from noisyfs.core.errors import located
from noisyfs.core.http.address import Address
from noisyfs.core.http.client import HttpClient
from noisyfs.models.answers import Answer, read_answer

TOKEN_VARIABLE = "NOISYFS_ENDPOINT_TOKEN"  # Rasa's --auth-token
BEARER_VARIABLE = "NOISYFS_ENDPOINT_BEARER"  # a JWT, or a gateway's key
_ROUTE = "model/parse"
_ADVICE = {
    401: f"Set {TOKEN_VARIABLE} to Rasa's --auth-token, or {BEARER_VARIABLE} to a JWT.",
    403: f"Check {TOKEN_VARIABLE} or {BEARER_VARIABLE}. Rasa wants a JWT with the role `admin`.",
    404: "Give the whole address of /model/parse, and start Rasa with --enable-api.",
    408: "See --timeout.",
    409: "Rasa says this when it has no model loaded.",
    429: "Lower --concurrency.",
}


class Endpoint:
    """An NLU behind HTTP. Its `name` is its address with no credentials and no query."""

    def __init__(self, url: str, timeout_s: float, concurrency: int) -> None:
        address = Address.parse(url, "--endpoint", "http://localhost:5005")
        if address.path.endswith("/") and not address.path.endswith(f"{_ROUTE}/"):
            address = replace(address, path=address.path + _ROUTE)
        if token := os.environ.get(TOKEN_VARIABLE, "").strip():
            address = replace(address, query={"token": token} | address.query)
        self._client = HttpClient(address.with_bearer(BEARER_VARIABLE), timeout_s, _ADVICE)
        self.name, self._concurrency = address.name, concurrency

    def answers(self, texts: Sequence[str]) -> list[Answer]:
        """Ask about each text, a few at a time. The first request that fails stops the rest."""
        return self._client.map(self._answer, texts, self._concurrency, "Asking the NLU")

    def _answer(self, text: str) -> Answer:
        with located(f"{self.name} failed on {text!r}, so nothing was scored"):
            return self._client.post_json({"text": text}, read_answer)
