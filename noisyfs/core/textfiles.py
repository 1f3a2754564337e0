"""Users' text files, read within stated limits and with errors that name the line."""

import codecs
import io
import json
import re
import tomllib
import zipfile
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import Any

from noisyfs.core.errors import NoisyfsError

MAX_LINE_CHARACTERS = 1_000_000
MAX_DOCUMENT_BYTES = 256 * 2**20
MAX_DEPTH = 100
MAX_ZIP_ENTRIES = 50_000
_UNDECODED = re.compile("[\x00\udc80-\udcff]")


class UnrecognisedFileError(NoisyfsError):
    """A file holds something other than what was wanted. In a folder, it can be skipped."""


def place(path: object, line: int) -> str:
    return f"{path}, line {line}"


def quoted(value: Any, limit: int = 60) -> str:
    """A value for a message, written as JSON and cut short."""
    written = mend_surrogates(json.dumps(value, ensure_ascii=False, default=str))
    return written if len(written) <= limit else f"{written[:limit]}..."


def kind_of(value: Any) -> str:
    """What a JSON value is, for a message: a number as it is, and anything longer by its kind."""
    kinds: dict[type, str] = {dict: "an object", list: "a list", str: "text"}
    return kinds.get(type(value)) or quoted(value)


def read_lines(path: Path) -> Iterator[tuple[int, str]]:
    """Yield each line's number and its text, without the line end."""
    with path.open(encoding="utf-8-sig", errors="surrogateescape") as file:
        for number, line in enumerate(iter(lambda: file.readline(MAX_LINE_CHARACTERS + 1), ""), 1):
            check_line(path, number, line)
            yield number, line.removesuffix("\n")


def check_line(path: object, number: int, line: str) -> None:
    if len(line) > MAX_LINE_CHARACTERS:
        raise NoisyfsError(
            f"{place(path, number)}: longer than the limit of {MAX_LINE_CHARACTERS:,} characters"
        )
    if _UNDECODED.search(line):
        raise NoisyfsError(f"{place(path, number)}: not UTF-8 text. Save it as UTF-8.")


def arriving_lines(stream: Any) -> Iterator[list[tuple[int, str]]]:
    """Yield a binary stream's numbered lines as soon as they come, for `check_line` to check."""
    utf8 = codecs.getincrementaldecoder("utf-8-sig")("surrogateescape")
    decoder, numbers, rest = io.IncrementalNewlineDecoder(utf8, translate=True), count(1), ""
    while len(rest) <= MAX_LINE_CHARACTERS and (chunk := stream.read1(2**15)):
        *lines, rest = (rest + decoder.decode(chunk)).split("\n")
        yield [(next(numbers), line) for line in lines]
    if rest := rest + decoder.decode(b"", final=True):
        yield [(next(numbers), rest)]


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


def open_zip(path: Path) -> zipfile.ZipFile:
    """Open a zip file, unless it would unpack to too many files or bytes."""
    try:
        archive = zipfile.ZipFile(path)
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        raise NoisyfsError(f"{path}: cannot be read as a zip file; it may be cut short") from None
    try:
        if len(entries := archive.infolist()) > MAX_ZIP_ENTRIES:
            raise NoisyfsError(f"{path}: more than the limit of {MAX_ZIP_ENTRIES:,} entries")
        check_document_size(f"{path}, unpacked", sum(entry.file_size for entry in entries))
    except NoisyfsError:
        archive.close()
        raise
    return archive


def parse_json(content: str | bytes, path: object, line: int = 1) -> Any:
    """Parse JSON that starts at this line of a file."""
    try:
        value = json.loads(content)
    except json.JSONDecodeError as error:
        where = place(path, line + error.lineno - 1)
        found = error.doc[error.pos : error.pos + 20].partition("\n")[0].strip()
        problem = f"at {quoted(found)}, column {error.colno}" if found else "it ends too soon"
        if found[:1] in ("]", "}") and error.doc[: error.pos].rstrip().endswith(","):
            problem = f"a comma stands before the closing {found[0]}, column {error.colno}"
        elif not error.doc.strip():
            problem = "it is empty"
        raise NoisyfsError(f"{where}: not valid JSON ({problem})") from None
    except UnicodeDecodeError as error:
        where = place(path, line + error.object.count(b"\n", 0, error.start))
        raise NoisyfsError(f"{where}: not UTF-8 text. Save it as UTF-8.") from None
    except ValueError:
        raise NoisyfsError(f"{place(path, line)}: a number has too many digits") from None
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
    except tomllib.TOMLDecodeError as error:
        raise NoisyfsError(f"{path}: not valid TOML ({error})") from None
    except RecursionError:
        raise NoisyfsError(f"{path}: not valid TOML (nested too deeply)") from None


def mend_surrogates(text: str) -> str:
    """Make text valid: join the halves of characters that JSON can hold, and mark lone ones."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
