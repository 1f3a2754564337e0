"""Posts to a service that answers in JSON, with retries, a time limit and a limit on size.

Rasa takes its token in the query string, and HTTP libraries put addresses in their logs and
errors. So this stands on `http.client`, which logs nothing and follows no redirect.
"""

import json
import threading
import time
import weakref
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection, HTTPException, HTTPResponse, HTTPSConnection
from ssl import SSLCertVerificationError
from typing import Any, TypeVar
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

from noisyfs.core.errors import NoisyfsError
from noisyfs.core.http.address import Address, basic_authorization, is_loopback
from noisyfs.core.progress import progress

Item = TypeVar("Item")
Result = TypeVar("Result")

_ATTEMPTS, _THROTTLED_ATTEMPTS = 4, 12
_FIRST_WAIT_S, _LONGEST_WAIT_S = 0.25, 30
_MOST_BYTES = 2**22


class ServiceError(NoisyfsError):
    """A service failed, where a server must not blame its own client."""


class RefusedError(NoisyfsError):
    """The service will not take this request, however often it is sent."""

    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.status = status


class _TransientError(Exception):
    """A failure that may not happen again."""

    def __init__(self, reason: str, attempts: int = _ATTEMPTS, wait_s: float = 0) -> None:
        super().__init__(reason)
        self.attempts, self.wait_s = attempts, wait_s


class HttpClient:
    """Posts to one address. Threads may share it, and its connections are kept open.

    Args:
        address: Where to post, with the credentials.
        timeout_s: How long each attempt may take.
        advice: What the user should do about each status. That for 408 serves for a time-out too.
    """

    def __init__(self, address: Address, timeout_s: float, advice: Mapping[int, str]) -> None:
        self.address, self._timeout_s, self._advice = address, timeout_s, advice
        self._idle: list[HTTPConnection] = []
        self._lock, self._stopping = threading.Lock(), threading.Event()
        weakref.finalize(self, _close, self._idle)

    def post_json(self, document: Any, read: Callable[[Any], Result]) -> Result:
        return self.post(json.dumps(document).encode(), "application/json", read)

    def post(self, body: bytes, content_type: str, read: Callable[[Any], Result]) -> Result:
        """Send a request, and give what `read` makes of the JSON that comes back.

        Raises:
            NoisyfsError: Every attempt failed, the answer is not JSON, or `read` refused it.
        """
        with self._lock:
            connection = self._idle.pop() if self._idle else self._connection()
        try:
            answer = self._send_with_retries(connection, body, content_type)
        except BaseException:
            connection.close()
            raise
        with self._lock:
            self._idle.append(connection)
        answer = self.address.without_secrets(answer, body)  # it goes into caches and reports
        try:
            document = json.loads(answer)
        except (ValueError, RecursionError):
            raise NoisyfsError(f"the answer is not JSON: {self.address.excerpt(answer)}") from None
        try:
            return read(document)
        except NoisyfsError as error:
            raise NoisyfsError(f"{error}: {self.address.excerpt(answer)}") from None

    def map(
        self, ask: Callable[[Item], Result], items: Sequence[Item], concurrency: int, title: str
    ) -> list[Result]:
        """Call `ask`, which posts, on a few items at a time. The first failure stops the rest."""
        failures: list[BaseException] = []

        def attempt(item: Item) -> Any:
            try:
                return None if self._stopping.is_set() else ask(item)
            except BaseException as error:
                failures.append(error)
                self._stopping.set()
                raise

        results = []
        try:
            with (
                progress(title, len(items), is_shown=len(items) > 1) as advance,
                ThreadPoolExecutor(concurrency) as pool,
            ):
                try:
                    for result in pool.map(attempt, items):
                        results.append(result)
                        advance(1)
                except Exception:
                    raise failures[0] from None  # any later one was only cut short by it
                finally:
                    self._stopping.set()
        finally:
            self._stopping.clear()
        return results

    def _connection(self) -> HTTPConnection:
        """A proxy is used only as a tunnel for TLS, where it cannot read the credentials."""
        host, port = self.address.host, self.address.port
        if self.address.scheme == "http":
            return HTTPConnection(host, port, timeout=self._timeout_s)
        named = getproxies().get("https")
        if not named or is_loopback(host) or proxy_bypass(host):
            return HTTPSConnection(host, port, timeout=self._timeout_s)
        proxy = urlsplit(named if "://" in named else f"http://{named}")
        connection = HTTPSConnection(str(proxy.hostname), proxy.port or 80, timeout=self._timeout_s)
        login = {"Proxy-Authorization": basic_authorization(proxy)} if proxy.username else {}
        connection.set_tunnel(host, port, login)
        return connection

    def _send_with_retries(self, connection: HTTPConnection, body: bytes, content_type: str) -> str:
        attempt = 0
        while True:
            try:
                return self._send(connection, body, content_type)
            except _TransientError as error:
                connection.close()
                attempt += 1
                wait_s = min(max(error.wait_s, _FIRST_WAIT_S * 2 ** (attempt - 1)), _LONGEST_WAIT_S)
                if attempt >= error.attempts or self._stopping.wait(wait_s):
                    raise NoisyfsError(f"{error} (tried {attempt} times)") from None

    def _send(self, connection: HTTPConnection, body: bytes, content_type: str) -> str:
        headers = {"Content-Type": content_type, "Accept": "application/json"}
        headers["User-Agent"] = "noisyfs"  # gateways turn away a client that gives none
        if self.address.authorization:
            headers["Authorization"] = self.address.authorization
        deadline = time.monotonic() + self._timeout_s
        try:
            connection.request("POST", self.address.target, body, headers)
            response = connection.getresponse()
            answer = _read(response, deadline)
        except TimeoutError:
            reason = f"no answer in {self._timeout_s:g} s. {self._advice.get(408, '')}"
            raise _TransientError(reason.strip()) from None
        except SSLCertVerificationError as error:
            raise NoisyfsError(
                f"its certificate is not trusted ({error.verify_message}). "
                "For your own authority, set SSL_CERT_FILE."
            ) from None
        except (OSError, HTTPException) as error:
            reason = getattr(error, "strerror", None) or "the connection broke, or is not HTTP"
            raise _TransientError(reason) from None
        if response.status != 200:
            raise self._refusal(response, answer)
        return answer

    def _refusal(self, response: HTTPResponse, answer: str) -> Exception:
        status = response.status
        if 300 <= status < 400:
            place = self.address.excerpt(response.getheader("Location", "").partition("?")[0])
            return NoisyfsError(
                f"HTTP {status}, to {place}. A redirect is not followed, since it would take "
                "your data and credentials along. Give the final address."
            )
        # A refusal of a key may quote a part of it, which could not be recognised and blanked.
        said = "" if status == 401 or not answer.strip() else f" {self.address.excerpt(answer)}"
        reason = f"HTTP {status}{said}. {self._advice.get(status, '')}".strip()
        asked = response.getheader("Retry-After", "").strip()
        wait_s = float(asked) if asked.replace(".", "", 1).isdecimal() else 0
        # OpenAI answers 429 to an account with no credit, too.
        is_final = response.getheader("x-should-retry") == "false" or "insufficient_quota" in answer
        if is_final or (status < 500 and status not in (408, 429)):
            return RefusedError(reason, status)
        return _TransientError(reason, _THROTTLED_ATTEMPTS if status == 429 else _ATTEMPTS, wait_s)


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


def _close(connections: Iterable[HTTPConnection]) -> None:
    for connection in connections:
        connection.close()
