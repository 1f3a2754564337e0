"""Model files from the Hugging Face Hub or from a local folder."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlparse

from noisyfs.core.downloads import download
from noisyfs.core.errors import NoisyfsError, first_line
from noisyfs.core.extras import require_extra
from noisyfs.core.hashing import content_hash, file_hash
from noisyfs.core.textfiles import read_json

logger = logging.getLogger(__name__)

# The default and measured models, fixed so that a change on the Hub cannot change a result.
_PINNED = {
    "google-bert/bert-base-uncased": "86b5e0934494bd15c9632b12f734a8a67f723594",
    "openai/whisper-base": "e37978b90ca9030d5170a5c07aadb050351a65bb",
    "sentence-transformers/paraphrase-multilingual-mpnet-base-v2": (
        "4328cf26390c98c5e3c738b4460a05b95f4911f5"
    ),
    "openai/whisper-small": "973afd24965f72e36ca33b3055d56a652f456b4d",
    "openai/whisper-small.en": "e8727524f962ee844a7319d92be39ac1bd25655a",
    "openai/whisper-tiny": "169d4a4341b33bc18d8881c4b69c2e104e1cc0af",
    "openai/whisper-tiny.en": "87c7102498dcde7456f24cfd30239ca606ed9063",
    "openai/whisper-base.en": "911407f4214e0e1d82085af863093ec0b66f9cd6",
    "sentence-transformers/all-MiniLM-L6-v2": "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2": (
        "e8f8c211226b894fcb81acc59f3b34ba3efd5f42"
    ),
    "sentence-transformers/all-mpnet-base-v2": "e8c3b32edf5434bc2275fc9bab85f82640a19130",
}
_WEIGHTS_FILE = "model.safetensors"
_CONFIGURATION_SUFFIXES = (".json", ".txt", ".model")  # a model's settings and its tokeniser


def hub_file(repository: str, filename: str, revision: str | None = None) -> Path:
    """A file of a model on the Hub. The copy on disk comes first, so a rerun needs no network."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    with _hub_errors(f"cannot get {filename} of the model {repository} from the Hugging Face Hub"):
        cached = try_to_load_from_cache(repository, filename, revision=revision)
        if isinstance(cached, str):
            return Path(cached)
        _fetch_blob(repository, filename, revision)
        return Path(hf_hub_download(repository, filename, revision=revision))


def _has_file(repository: str, filename: str, revision: str) -> bool:
    from huggingface_hub import file_exists, try_to_load_from_cache

    if cached := try_to_load_from_cache(repository, filename, revision=revision):
        return isinstance(cached, str)  # the cache also remembers files that do not exist
    with _hub_errors(f"cannot get the model {repository} from the Hugging Face Hub"):
        return file_exists(repository, filename, revision=revision)


def _fetch_blob(repository: str, filename: str, revision: str | None) -> None:
    """Put a large file where the Hub's client looks for it, by a download that can resume."""
    from huggingface_hub import constants, get_hf_file_metadata, hf_hub_url
    from huggingface_hub.file_download import repo_folder_name
    from huggingface_hub.utils import build_hf_headers  # type: ignore[attr-defined]

    url = hf_hub_url(repository, filename, revision=revision)
    found = get_hf_file_metadata(url)
    if not (found.size and re.fullmatch("[0-9a-f]{64}", found.etag or "")):
        return  # only a large file is named by its SHA-256
    folder = Path(constants.HF_HUB_CACHE, repo_folder_name(repo_id=repository, repo_type="model"))
    is_same_host = urlparse(found.location).netloc == urlparse(url).netloc
    logger.info(f"Downloading {filename} of {repository} ({found.size / 1e6:,.0f} MB)")
    download(
        found.location,
        folder / "blobs" / str(found.etag),
        lambda path: path.stat().st_size == found.size and file_hash(path) == found.etag,
        most_bytes=found.size,
        headers=build_hf_headers() if is_same_host else {},
        timeout_s=constants.HF_HUB_DOWNLOAD_TIMEOUT,
        title=f"{filename} of the model {repository}",
    )


@contextmanager
def _hub_errors(failure: str) -> Iterator[None]:
    """Give whatever the Hub's client raises in one line."""
    try:
        yield
    except NoisyfsError:
        raise
    except Exception as error:
        if not is_hub_error(error):
            raise
        raise NoisyfsError(
            f"{failure}. Check the name and the network, or name a local copy. "
            f"({first_line(error)})"
        ) from None


def is_hub_error(error: Exception) -> bool:
    """Whether the Hub's client raises this for a bad name, a refusal or a lost connection."""
    # Its transport errors come from whichever HTTP library its release is built on.
    libraries = ("httpx", "huggingface_hub")
    return isinstance(error, (OSError, ValueError)) or type(error).__module__.startswith(libraries)


@dataclass(frozen=True)
class Weights:
    """A Transformers-style model, fixed to one revision."""

    source: str
    revision: str
    is_local: bool

    @classmethod
    def find(cls, name: str, short_for: str = "") -> "Weights":
        """Resolve a folder or `owner/model[@revision]`; `short_for` goes before a bare name.

        A folder's revision is a hash of its weights and configuration.
        """
        folder = Path(name)
        if (folder / "config.json").is_file():
            suffixes = (".safetensors", *_CONFIGURATION_SUFFIXES)
            hashes = {p.name: file_hash(p) for p in folder.iterdir() if p.suffix in suffixes}
            return cls(str(folder.resolve()), content_hash(hashes)[:40], is_local=True)
        repository, _, revision = (name if "/" in name else short_for + name).partition("@")
        snapshot = hub_file(repository, "config.json", revision or _PINNED.get(repository)).parent
        return cls(repository, snapshot.name, is_local=False)

    @property
    def name(self) -> str:
        """The name to record, which never holds a path on this machine."""
        return Path(self.source).name if self.is_local else self.source

    def file(self, filename: str) -> Path:
        if not self.is_local:
            return hub_file(self.source, filename, self.revision)
        path = Path(self.source, filename)
        if not path.is_file():
            raise NoisyfsError(f"the model folder {self.source} has no {filename}")
        return path

    def config(self) -> dict[str, Any]:
        return read_json(self.file("config.json"))

    def load(self, loader: Any, **options: Any) -> Any:
        """Call `from_pretrained` of a Transformers class at this revision."""
        require_extra("torch", f"the model {self.name}")
        from transformers.utils import logging as their_logging

        their_logging.set_verbosity_error()
        their_logging.disable_progress_bar()
        if not self.is_local:
            options["revision"] = self.revision
        try:
            return loader.from_pretrained(self.source, **options)
        except Exception as error:
            if not is_hub_error(error):
                raise
            reason = first_line(error)
            raise NoisyfsError(f"cannot load the model {self.name}: {reason}") from None

    def load_network(self, loader: Any, device: str, **options: Any) -> Any:
        """The frozen network, in single precision."""
        require_extra("torch", f"the model {self.name}")
        import torch

        if not self.is_local and _has_file(self.source, _WEIGHTS_FILE, self.revision):
            self.file(_WEIGHTS_FILE)  # Transformers' own download would not resume
        network = self.load(loader, use_safetensors=True, dtype=torch.float32, **options)
        return network.to(checked_device(device)).eval().requires_grad_(False)


def checked_device(name: str) -> Any:
    """The torch device of this name, if it can be used."""
    require_extra("torch", f"--device {name}")
    import torch

    try:
        return torch.zeros(0, device=name).device
    except (RuntimeError, AssertionError) as error:
        reason = first_line(error)
        raise NoisyfsError(f"cannot use the device {name} ({reason}). Use --device cpu.") from None


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Fix torch's random numbers inside the block, and leave the caller's as they were."""
    import torch

    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        yield
