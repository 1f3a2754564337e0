"""GloVe vectors, from a text file or the official zip file."""

import io
import zipfile
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from noisyfs.core.errors import NoisyfsError, listing
from noisyfs.core.hashing import file_hash
from noisyfs.core.textfiles import filled_lines, place
from noisyfs.core.weights import hub_file
from noisyfs.models.embeddings.base import Embedder, Tokens, with_mean_row


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    if path.suffix != ".zip":
        yield from filled_lines(path)
        return
    try:
        with zipfile.ZipFile(path) as archive:
            names = [name for name in archive.namelist() if name.endswith("300d.txt")]
            if not names:
                raise NoisyfsError(f"{path} holds no *300d.txt, only {listing(archive.namelist())}")
            with io.TextIOWrapper(archive.open(names[0]), "utf-8", newline="\n") as file:
                yield from enumerate(file, 1)
    except zipfile.BadZipFile as error:
        raise NoisyfsError(f"{path}: cannot be read as a zip file ({error})") from None


def read_glove(path: Path) -> dict[str, np.ndarray]:
    """Read the vectors. Some words hold spaces, so the numbers are split off from the right."""
    size = min((len(line.split()) - 1 for _, line in islice(_lines(path), 100)), default=0)
    if size < 1:
        raise NoisyfsError(f"{path}: expected lines of a word and its numbers")
    vectors: dict[str, np.ndarray] = {}
    for number, line in _lines(path):
        word, *numbers = line.rstrip().rsplit(" ", size)
        try:
            vectors.setdefault(word, np.array(numbers, np.float32).reshape(size).astype(np.float16))
        except ValueError:
            raise NoisyfsError(
                f"{place(path, number)}: expected a word and {size} numbers"
            ) from None
    return vectors


class GloVe(Embedder):
    """Looks each word up in GloVe. An unknown word is a vector of zeros."""

    def __init__(self, path: str | None = None) -> None:
        super().__init__()
        self._path = Path(path) if path else hub_file("stanfordnlp/glove", "glove.6B.zip")
        self._sha256 = file_hash(self._path)

    @property
    def settings(self) -> dict[str, Any]:
        return {"glove": self._path.name, "sha256": self._sha256}

    @cached_property
    def _vectors(self) -> dict[str, np.ndarray]:
        return read_glove(self._path)

    def _compute(self, batch: Sequence[Tokens]) -> list[np.ndarray]:
        unknown = np.zeros_like(next(iter(self._vectors.values())))
        rows = ([self._vectors.get(token, unknown) for token in tokens] for tokens in batch)
        return [with_mean_row(np.array(row, np.float32).reshape(-1, len(unknown))) for row in rows]
