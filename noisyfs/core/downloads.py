"""Downloads that go on from where an earlier run was cut off.

The Hub's client and pooch both start a file again in each run, so neither is used for the bytes.
"""

from collections.abc import Callable, Mapping
from http import HTTPStatus
from pathlib import Path

from filelock import FileLock

from noisyfs.core.errors import NoisyfsError, first_line
from noisyfs.core.progress import progress

_CHUNK_BYTES = 2**16
_MEGABYTE = 10**6


def download(
    url: str,
    path: Path,
    is_sound: Callable[[Path], bool],
    *,
    most_bytes: int,
    headers: Mapping[str, str] = {},
    timeout_s: float = 10,
    title: str = "",
) -> None:
    """Fetch `url` to `path`, which appears only once the whole file has passed `is_sound`.

    `title` names the file in messages, in place of an address that may be long or signed.
    """
    from http.client import HTTPException

    title, partial = title or url, path.with_name(f"{path.name}.resumable")
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_name(f"{path.name}.lock")):
        if path.is_file() and is_sound(path):  # another command fetched it meanwhile
            return
        try:
            if not (partial.is_file() and is_sound(partial)):
                _append_rest(url, partial, headers, most_bytes, timeout_s)
        except (OSError, HTTPException) as error:
            is_resumable = partial.is_file() and partial.stat().st_size > 0
            raise NoisyfsError(
                f"cannot download {title} ({first_line(getattr(error, 'reason', error))})."
                + " Run the command again to resume." * is_resumable
            ) from None
        if not is_sound(partial):
            partial.unlink()
            raise NoisyfsError(f"{title} does not have the pinned hash, so it was not kept")
        partial.replace(path)


def _append_rest(
    url: str, partial: Path, headers: Mapping[str, str], most_bytes: int, timeout_s: float
) -> None:
    from urllib.error import HTTPError
    from urllib.request import Request, urlopen

    have = partial.stat().st_size if partial.is_file() else 0
    request = Request(url, headers={"Range": f"bytes={have}-"} if have else {})
    for name, value in headers.items():
        request.add_unredirected_header(name, value)  # so that a token stays with its host
    try:
        response = urlopen(request, timeout=timeout_s)
    except HTTPError as error:
        if error.code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
            return  # nothing is left to fetch
        raise
    is_resumed, left = response.status == HTTPStatus.PARTIAL_CONTENT, response.length or 0
    with (
        response,
        partial.open("ab" if is_resumed else "wb") as file,
        progress("Megabytes", left // _MEGABYTE) as advance,
    ):
        while file.tell() <= most_bytes and (chunk := response.read1(_CHUNK_BYTES)):
            before = file.tell() // _MEGABYTE
            file.write(chunk)
            advance(file.tell() // _MEGABYTE - before)
        if response.length and file.tell() <= most_bytes:
            raise ConnectionError("the connection was cut off")
