"""Reads a dataset repository on the Hub."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from huggingface_hub import HfApi

from noisyfs.benchmark.card import CARD
from noisyfs.benchmark.manifest import MANIFEST, Manifest, read_manifest
from noisyfs.core.errors import NoisyfsError
from noisyfs.core.textfiles import read_text
from noisyfs.core.weights import is_hub_error

DATASET = "dataset"


def check_repo_id(repo_id: str) -> None:
    if repo_id.count("/") != 1 or not all(part.strip(".") for part in repo_id.split("/")):
        raise NoisyfsError(f"{repo_id!r} is not a repository id like owner/name")


@contextmanager
def hub_errors(repo_id: str) -> Iterator[None]:
    """Turn a failed request into one line for the user."""
    try:
        yield
    except NoisyfsError:
        raise
    except Exception as error:
        if not is_hub_error(error):
            raise
        status = getattr(getattr(error, "response", None), "status_code", None)
        hint = " Log in with `hf auth login`, or set HF_TOKEN." if status in (401, 403) else ""
        reason = " ".join(str(error).split())
        raise NoisyfsError(f"the Hub request for {repo_id} failed: {reason}{hint}") from None


@dataclass(frozen=True)
class Snapshot:
    """One commit of a repository."""

    api: HfApi
    repo_id: str
    commit: str
    files: frozenset[str]
    is_private: bool

    @classmethod
    def at(cls, api: HfApi, repo_id: str, revision: str | None = None) -> "Snapshot":
        info = api.dataset_info(repo_id, revision=revision)
        files = frozenset(file.rfilename for file in info.siblings or [])
        return cls(api, repo_id, str(info.sha), files, bool(info.private))

    @contextmanager
    def downloaded(self, name: str) -> Iterator[Path]:
        """Yield a copy of a file that lasts as long as the block, so that no cache grows."""
        with tempfile.TemporaryDirectory() as scratch:
            path = self.api.hf_hub_download(
                self.repo_id, name, repo_type=DATASET, revision=self.commit, cache_dir=scratch
            )
            try:
                yield Path(path)
            except NoisyfsError as error:
                message = str(error).replace(str(path), name)
                raise NoisyfsError(f"{self.repo_id}: {message}") from None

    def manifest(self) -> Manifest:
        if MANIFEST not in self.files:
            raise NoisyfsError(f"{self.repo_id} has no {MANIFEST}, so it is no noisyfs benchmark")
        with self.downloaded(MANIFEST) as path:
            return read_manifest(path)

    def card(self) -> str | None:
        if CARD not in self.files:
            return None
        with self.downloaded(CARD) as path:
            return read_text(path)
