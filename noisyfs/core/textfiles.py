"""Users' text files, read within stated limits and with errors that name the line."""

import json
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from noisyfs.core.errors import NoisyfsError

MAX_LINE_CHARACTERS = 1_000_000
MAX_DOCUMENT_BYTES = 256 * 2**20
MAX_DEPTH = 100
_UNDECODED = re.compile("[\x00\udc80-\udcff]")


def place(path: object, line: int) -> str:
    return f"{path}, line {line}"


def read_lines(path: Path) -> Iterator[tuple[int, str]]:
    """Yield each line's number and its text, without the line end."""
    with path.open(encoding="utf-8-sig", errors="surrogateescape") as file:
        for number, line in enumerate(iter(lambda: file.readline(MAX_LINE_CHARACTERS + 1), ""), 1):
            if len(line) > MAX_LINE_CHARACTERS:
                raise NoisyfsError(
                    f"{place(path, number)}: longer than the limit of "
                    f"{MAX_LINE_CHARACTERS:,} characters"
                )
            if _UNDECODED.search(line):
                raise NoisyfsError(f"{place(path, number)}: not UTF-8 text. Save it as UTF-8.")
            yield number, line.removesuffix("\n")


def read_text(path: Path) -> str:
    check_document_size(path, path.stat().st_size)
    return "".join(f"{line}\n" for _, line in read_lines(path))


def filled_lines(path: Path) -> Iterator[tuple[int, str]]:
    return ((number, line) for number, line in read_lines(path) if line.strip())


def check_document_size(path: object, size: int) -> None:
    if size > MAX_DOCUMENT_BYTES:
        raise NoisyfsError(
            f"{path}: {size / 2**20:,.0f} MiB is over the limit of {MAX_DOCUMENT_BYTES >> 20} MiB "
            "for one document. JSON Lines and CSV files have no such limit."
        )


def parse_json(content: str | bytes, path: object, line: int = 1) -> Any:
    try:
        value = json.loads(content)
    except json.JSONDecodeError as error:
        where = place(path, line + error.lineno - 1)
        raise NoisyfsError(f"{where}: not valid JSON ({error.msg}, column {error.colno})") from None
    except UnicodeDecodeError as error:
        where = place(path, line + error.object.count(b"\n", 0, error.start))
        raise NoisyfsError(f"{where}: not UTF-8 text. Save it as UTF-8.") from None
    except ValueError as error:
        raise NoisyfsError(f"{place(path, line)}: not valid JSON ({error})") from None
    except RecursionError:
        raise _too_deep(path, line) from None
    is_shallow = isinstance(content, str) and content.count("[") + content.count("{") <= MAX_DEPTH
    if not is_shallow and _is_too_deep(value):
        raise _too_deep(path, line)
    return value


def _too_deep(path: object, line: int) -> NoisyfsError:
    return NoisyfsError(f"{place(path, line)}: nested deeper than {MAX_DEPTH} levels")


def _is_too_deep(value: Any) -> bool:
    level: list[Any] = [[value]]
    for _ in range(MAX_DEPTH + 1):
        level = [
            child
            for parent in level
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(child, (dict, list))
        ]
        if not level:
            return False
    return True


def read_json(path: Path) -> Any:
    check_document_size(path, path.stat().st_size)
    return parse_json(path.read_bytes(), path)


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise NoisyfsError(f"{path}: not valid TOML ({error})") from None


def mend_surrogates(text: str) -> str:
    """JSON can hold halves of a character. Join those that pair up, and mark the rest."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
