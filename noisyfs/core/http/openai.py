"""What the services that speak OpenAI's protocols share: their routes, and whose key is sent."""

import os
from dataclasses import replace

from noisyfs.core.http.address import Address, is_loopback
from noisyfs.core.http.client import HttpClient

_OPENAI = "https://api.openai.com/v1"


def openai_client(
    url: str, route: str, option: str, key_variable: str, timeout_s: float, advice: dict[int, str]
) -> HttpClient:
    """Open one route of a service.

    The key is that in `key_variable`. Failing that it is `OPENAI_API_KEY`, but only for the host
    that OpenAI's own client would send it to.

    Args:
        url: The base address, which usually ends in `/v1`, or the route's own.
        route: Such as `chat/completions`.
        option: The option that gave the address; that for the model is this with `-model`.
        key_variable: The environment variable for this option's key.
        timeout_s: How long each attempt may take.
        advice: What to do about each status, besides those of a wrong key or address.
    """
    address = Address.parse(url, option, "http://localhost:8000/v1")
    base = address.path.rstrip("/").removesuffix(f"/{route}")
    path = address.path if base != address.path.rstrip("/") else f"{base or '/v1'}/{route}"
    address = replace(address, path=path).with_bearer(key_variable)
    if not address.authorization and os.environ.get("OPENAI_API_KEY"):
        own = os.environ.get("OPENAI_BASE_URL") or _OPENAI
        if address.origin == Address.parse(own, "OPENAI_BASE_URL", _OPENAI).origin:
            address = address.with_bearer("OPENAI_API_KEY")
    usual = {
        401: f"Set {key_variable} to this service's key.",
        403: f"Check the key in {key_variable}.",
        404: f"Check {option}-model, and that {option} is the address that ends in /v1.",
    }
    return HttpClient(address, timeout_s, usual | advice)


def unpriced_requests(client: HttpClient, count: int) -> dict[str, int]:
    """These requests as an estimate counts them. Only those on loopback are sure to be free."""
    return {client.address.name: count} if count and not is_loopback(client.address.host) else {}
