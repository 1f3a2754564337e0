"""Asks an NLU that speaks Rasa's `POST /model/parse`.

Rasa takes its token in the query string, and HTTP libraries put addresses in their logs and
errors. So this stands on `http.client`, which logs nothing and follows no redirect.
"""

import base64
import html
import json
import os
import queue
import re
import threading
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection, HTTPException, HTTPResponse, HTTPSConnection
from ipaddress import ip_address
from ssl import SSLCertVerificationError
from urllib.parse import SplitResult, parse_qsl, quote, unquote, urlencode, urlsplit
from urllib.request import getproxies, proxy_bypass

from noisyfs.assistant.answers import Answer, read_answer
from noisyfs.core.errors import NoisyfsError
from noisyfs.core.progress import progress

TOKEN_VARIABLE = "NOISYFS_ENDPOINT_TOKEN"  # Rasa's --auth-token
BEARER_VARIABLE = "NOISYFS_ENDPOINT_BEARER"  # a JWT, or a gateway's key
_PATH = "model/parse"
_ATTEMPTS, _THROTTLED_ATTEMPTS = 4, 12
_FIRST_WAIT_S, _LONGEST_WAIT_S = 0.25, 30
_MOST_BYTES = 2**22
_SHORTEST_UNMISTAKABLE = 8  # a shorter secret may well be a word of an honest answer
_ADVICE = {
    401: f"Set {TOKEN_VARIABLE} to Rasa's --auth-token, or {BEARER_VARIABLE} to a JWT.",
    403: f"Check {TOKEN_VARIABLE} or {BEARER_VARIABLE}. Rasa wants a JWT with the role `admin`.",
    404: "Give the whole address of /model/parse, and start Rasa with --enable-api.",
    409: "Rasa says this when it has no model loaded.",
}


class _TransientError(Exception):
    """A failure that may not happen again."""

    def __init__(self, reason: str, attempts: int = _ATTEMPTS, wait_s: float = 0) -> None:
        super().__init__(reason)
        self.attempts, self.wait_s = attempts, wait_s


class Endpoint:
    """An NLU behind HTTP. Its `name` is its address with no credentials and no query."""

    def __init__(self, url: str, timeout_s: float, concurrency: int) -> None:
        self._timeout_s, self._concurrency = timeout_s, concurrency
        self._address = address = _checked(url)
        path = quote(address.path or "/", safe="/%:@+,;=")
        if path.endswith("/") and not path.endswith(f"{_PATH}/"):
            path += _PATH
        self.name = f"{address.scheme}://{address.netloc.rpartition('@')[2]}{path}"
        query = dict(parse_qsl(address.query, keep_blank_values=True))
        if token := os.environ.get(TOKEN_VARIABLE, "").strip():
            query.setdefault("token", token)
        self._target = f"{path}?{urlencode(query)}" if query else path
        self._headers = {"Content-Type": "application/json", "Accept": "application/json"}
        if bearer := os.environ.get(BEARER_VARIABLE, "").strip():
            if not (bearer.isascii() and bearer.isprintable()):
                raise NoisyfsError(f"{BEARER_VARIABLE} must be one line of ASCII")
            self._headers["Authorization"] = f"Bearer {bearer}"
        elif address.username:
            self._headers["Authorization"] = _basic(address)
        sent = self._headers.get("Authorization", "").partition(" ")[2]
        secrets = [sent, unquote(address.password or ""), query.get("token", "")]
        secrets += [value for value in query.values() if len(value) >= _SHORTEST_UNMISTAKABLE]
        self._secrets = {s: _any_spelling(s) for s in sorted(secrets, key=len, reverse=True) if s}

    def answers(self, texts: Sequence[str]) -> list[Answer]:
        """Ask about each text, a few at a time. The first request that fails stops the rest."""
        found: dict[str, Answer] = {}
        waiting, stop = queue.SimpleQueue[str | None](), threading.Event()
        workers = max(min(self._concurrency, len(texts)), 1)
        for item in (*texts, *[None] * workers):
            waiting.put(item)

        def work() -> None:
            connection = self._connection()
            try:
                while not stop.is_set() and (text := waiting.get()) is not None:
                    if answer := self._ask(connection, text, stop):
                        found[text] = answer
                        advance(1)
            except BaseException:
                stop.set()
                raise
            finally:
                connection.close()

        with (
            progress("Asking the NLU", len(texts), is_shown=len(texts) > 1) as advance,
            ThreadPoolExecutor(workers) as pool,
        ):
            try:
                for future in [pool.submit(work) for _ in range(workers)]:
                    future.result()
            finally:
                stop.set()
        return [found[text] for text in texts]

    def _connection(self) -> HTTPConnection:
        """A proxy is used only as a tunnel for TLS, where it cannot read the token."""
        host, port = str(self._address.hostname), self._address.port
        if self._address.scheme == "http":
            return HTTPConnection(host, port or 80, timeout=self._timeout_s)
        named = getproxies().get("https")
        if not named or is_loopback(host) or proxy_bypass(host):
            return HTTPSConnection(host, port or 443, timeout=self._timeout_s)
        proxy = urlsplit(named if "://" in named else f"http://{named}")
        connection = HTTPSConnection(str(proxy.hostname), proxy.port or 80, timeout=self._timeout_s)
        login = {"Proxy-Authorization": _basic(proxy)} if proxy.username else {}
        connection.set_tunnel(host, port or 443, login)
        return connection

    def _ask(self, connection: HTTPConnection, text: str, stop: threading.Event) -> Answer | None:
        """The answer, after retries; None if another request has failed meanwhile."""
        attempt = 0
        while True:
            try:
                return self._ask_once(connection, text)
            except _TransientError as error:
                attempt += 1
                wait_s = min(max(error.wait_s, _FIRST_WAIT_S * 2 ** (attempt - 1)), _LONGEST_WAIT_S)
                if attempt >= error.attempts:
                    problem = f"{error} (tried {attempt} times)"
                    break
            except NoisyfsError as error:
                problem = str(error)
                break
            connection.close()
            if stop.wait(wait_s):
                return None
        raise NoisyfsError(f"{self.name} failed on {text!r}, so nothing was scored: {problem}")

    def _ask_once(self, connection: HTTPConnection, text: str) -> Answer:
        deadline = time.monotonic() + self._timeout_s
        try:
            connection.request(
                "POST", self._target, json.dumps({"text": text}).encode(), self._headers
            )
            response = connection.getresponse()
            body = _read(response, deadline)
        except TimeoutError:
            raise _TransientError(f"no answer in {self._timeout_s:g} s; see --timeout") from None
        except SSLCertVerificationError as error:
            raise NoisyfsError(
                f"its certificate is not trusted ({error.verify_message}). "
                "For your own authority, set SSL_CERT_FILE."
            ) from None
        except (OSError, HTTPException) as error:
            reason = getattr(error, "strerror", None) or "the connection broke, or is not HTTP"
            raise _TransientError(reason) from None
        if response.status != 200:
            raise self._refusal(response, body)
        for secret, pattern in self._secrets.items():  # an answer goes into the reports
            if len(secret) >= _SHORTEST_UNMISTAKABLE and secret not in text:
                body = pattern.sub("***", body)
        try:
            document = json.loads(body)
        except (ValueError, RecursionError):
            raise NoisyfsError(f"the answer is not JSON: {self._excerpt(body)}") from None
        try:
            return read_answer(document)
        except NoisyfsError as error:
            raise NoisyfsError(f"{error}: {self._excerpt(body)}") from None

    def _refusal(self, response: HTTPResponse, body: str) -> Exception:
        status = response.status
        if 300 <= status < 400:
            place = self._excerpt(response.getheader("Location", "").partition("?")[0])
            return NoisyfsError(
                f"HTTP {status}, to {place}. A redirect is not followed, since it would take "
                "your texts and token along. Give the final address."
            )
        reason = f"HTTP {status}. {_ADVICE.get(status) or self._excerpt(body)}"
        asked = response.getheader("Retry-After", "").strip()
        wait_s = float(asked) if asked.replace(".", "", 1).isdecimal() else 0
        if status == 429:
            return _TransientError(f"{reason} Lower --concurrency", _THROTTLED_ATTEMPTS, wait_s)
        if status == 408 or status >= 500:
            return _TransientError(reason, _ATTEMPTS, wait_s)
        return NoisyfsError(reason)

    def _excerpt(self, text: str) -> str:
        """The start of what a server sent, which may quote the request."""
        for pattern in self._secrets.values():
            text = pattern.sub("***", text)
        return repr(" ".join(text.split())[:200])


def _read(response: HTTPResponse, deadline: float) -> str:
    """The body. The socket's time-out alone would let a server trickle it for ever."""
    body = bytearray()
    while chunk := response.read1(2**16):
        body += chunk
        if len(body) > _MOST_BYTES:
            raise NoisyfsError(f"the answer is over the limit of {_MOST_BYTES >> 20} MB")
        if time.monotonic() > deadline:
            raise TimeoutError
    body += response.read()  # which raises if it was cut short, and frees the connection
    return body.decode(errors="replace")


def _checked(url: str) -> SplitResult:
    """Split an address. The error does not quote it, since it may hold a password."""
    try:
        address = urlsplit(url.strip())
        host = (address.hostname or "").encode("idna")
        is_whole = "@" not in address.path + address.fragment and address.port != 0
        if address.scheme in ("http", "https") and host and b" " not in host and is_whole:
            return address
    except ValueError:
        pass
    raise NoisyfsError("--endpoint must be an address such as http://localhost:5005")


def _any_spelling(secret: str) -> re.Pattern[str]:
    """Matches a secret however a server has escaped it, for an address, for JSON or for HTML."""

    def spellings(char: str) -> str:
        encoded = "".join(f"%{byte:02X}" for byte in char.encode(errors="replace"))
        escaped = f"\\{char}", f"\\u{ord(char):04x}", f"&#{ord(char)};", html.escape(char)
        forms = {char, char.replace(" ", "+"), encoded, *escaped}
        return "|".join(map(re.escape, sorted(forms, key=len, reverse=True)))

    return re.compile("".join(f"(?:{spellings(char)})" for char in secret), re.IGNORECASE)


def _basic(address: SplitResult) -> str:
    login = f"{unquote(address.username or '')}:{unquote(address.password or '')}"
    return f"Basic {base64.b64encode(login.encode()).decode()}"


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.rstrip(".").rpartition(".")[2] == "localhost"
