"""What Polly and Transcribe share: credentials, retries and request rates."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from noisyfs.core.errors import NoisyfsError
from noisyfs.speech.interfaces import ClipError

_ATTEMPTS = 10
# Errors that concern one request, or that the service may no longer give on the next run.
_PASSING_ERRORS = {
    "InternalError",
    "InternalFailureException",
    "InvalidSsmlException",
    "LimitExceededException",
    "ServiceFailureException",
    "ServiceUnavailable",
    "SlowDown",
    "TextLengthExceededException",
    "ThrottlingException",
}


@dataclass(frozen=True)
class Account:
    """An AWS profile and region; boto3 finds any that is unset in its usual places."""

    profile: str | None = None
    region: str | None = None

    def client(self, service: str, connections: int, rates: dict[str, float] | None = None) -> Any:
        """A boto3 client. `rates` caps each operation's requests a second, with retries."""
        import boto3
        from botocore.config import Config

        # Only the standard mode retries Transcribe's LimitExceededException.
        retries = {"mode": "standard", "total_max_attempts": _ATTEMPTS}
        with aws_errors():
            session = boto3.Session(profile_name=self.profile, region_name=self.region)
            config = Config(retries=retries, max_pool_connections=connections)
            client = session.client(service, config=config)
        for operation, per_second in (rates or {}).items():
            client.meta.events.register(f"before-send.{service}.{operation}", _Pacer(per_second))
        return client


class _Pacer:
    """Delays requests, so that they are sent no faster than a quota allows."""

    def __init__(self, per_second: float) -> None:
        self._interval = 1 / per_second
        self._next = 0.0
        self._lock = threading.Lock()

    def __call__(self, **_: Any) -> None:
        with self._lock:
            start = max(self._next, time.monotonic())
            self._next = start + self._interval
        time.sleep(max(0.0, start - time.monotonic()))


def error_code(error: Any) -> str:
    return str(error.response.get("Error", {}).get("Code", ""))


@contextmanager
def aws_errors() -> Iterator[None]:
    """Turn boto3's errors into ours: one that may pass fails a clip, any other the run."""
    from botocore.exceptions import BotoCoreError, ClientError

    try:
        yield
    except ClientError as error:
        kind = ClipError if error_code(error) in _PASSING_ERRORS else NoisyfsError
        raise kind(f"AWS: {error}") from None
    except BotoCoreError as error:
        raise NoisyfsError(f"AWS: {error}") from None
