"""A service's address and credentials, and how those are kept out of messages and files."""

import base64
import html
import os
import re
from dataclasses import dataclass, field, replace
from functools import cached_property
from ipaddress import ip_address
from typing import Self
from urllib.parse import SplitResult, parse_qsl, quote, unquote, urlencode, urlsplit

from noisyfs.core.errors import NoisyfsError

_PORTS = {"http": 80, "https": 443}
_SHORTEST_UNMISTAKABLE = 8  # a shorter secret may well be a word of an honest answer


@dataclass(frozen=True)
class Address:
    """Where requests go, and the credentials that go with them. Only `name` may be shown."""

    scheme: str
    host: str
    port: int
    path: str
    query: dict[str, str] = field(repr=False)
    authorization: str = field(default="", repr=False)  # the header's value
    password: str = field(default="", repr=False)

    @classmethod
    def parse(cls, url: str, option: str, example: str) -> Self:
        """Read the URL that `option` gave. The error does not quote it: it may hold a password."""
        try:
            parts = urlsplit(url.strip())
            host = (parts.hostname or "").encode("idna").decode()
            is_whole = "@" not in parts.path + parts.fragment and parts.port != 0
            if parts.scheme in _PORTS and re.fullmatch(r"[!-~]+", host) and is_whole:
                return cls(
                    parts.scheme,
                    host,
                    parts.port or _PORTS[parts.scheme],
                    quote(parts.path or "/", safe="/%:@+,;="),
                    dict(parse_qsl(parts.query, keep_blank_values=True)),
                    basic_authorization(parts) if parts.username else "",
                    unquote(parts.password or ""),
                )
        except ValueError:
            pass
        raise NoisyfsError(f"{option} must be an address such as {example}")

    @property
    def origin(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{self.scheme}://{host}" + f":{self.port}" * (self.port != _PORTS[self.scheme])

    @property
    def name(self) -> str:
        """The address with no credentials and no query."""
        return self.origin + self.path

    @property
    def target(self) -> str:
        return f"{self.path}?{urlencode(self.query)}" if self.query else self.path

    def with_bearer(self, variable: str) -> Self:
        """A copy that sends the key in this environment variable, if there is one."""
        if not (key := os.environ.get(variable, "").strip()):
            return self
        if not (key.isascii() and key.isprintable()):
            raise NoisyfsError(f"{variable} must be one line of ASCII")
        return replace(self, authorization=f"Bearer {key}")

    @cached_property
    def _secrets(self) -> dict[str, re.Pattern[str]]:
        found = [self.authorization.partition(" ")[2], self.password, self.query.get("token", "")]
        found += [value for value in self.query.values() if len(value) >= _SHORTEST_UNMISTAKABLE]
        return {each: _any_spelling(each) for each in sorted(found, key=len, reverse=True) if each}

    def excerpt(self, text: str) -> str:
        """The start of what the server sent, which may quote the credentials, for a message."""
        for pattern in self._secrets.values():
            text = pattern.sub("***", text)
        return repr(" ".join(text.split())[:200])

    def without_secrets(self, answer: str, request: bytes) -> str:
        """Blank any credential that an answer echoes, unless it is just a word of the request."""
        for secret, pattern in self._secrets.items():
            if len(secret) >= _SHORTEST_UNMISTAKABLE and secret.encode() not in request:
                answer = pattern.sub("***", answer)
        return answer


def _any_spelling(secret: str) -> re.Pattern[str]:
    """Matches a secret however a server has escaped it, for an address, for JSON or for HTML."""

    def spellings(char: str) -> str:
        encoded = "".join(f"%{byte:02X}" for byte in char.encode(errors="replace"))
        escaped = f"\\{char}", f"\\u{ord(char):04x}", f"&#{ord(char)};", html.escape(char)
        forms = {char, char.replace(" ", "+"), encoded, *escaped}
        return "|".join(map(re.escape, sorted(forms, key=len, reverse=True)))

    return re.compile("".join(f"(?:{spellings(char)})" for char in secret), re.IGNORECASE)


def basic_authorization(parts: SplitResult) -> str:
    login = f"{unquote(parts.username or '')}:{unquote(parts.password or '')}"
    return f"Basic {base64.b64encode(login.encode()).decode()}"


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.rstrip(".").rpartition(".")[2] == "localhost"
