"""Model files from the Hugging Face Hub or from a local folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from noisyfs.core.errors import NoisyfsError, first_line
from noisyfs.core.hashing import content_hash, file_hash
from noisyfs.core.textfiles import read_json


def hub_file(repository: str, filename: str, revision: str | None = None) -> Path:
    """Prefer the copy on disk: a rerun then needs no network and keeps its revision."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache
    from huggingface_hub.errors import EntryNotFoundError

    try:
        cached = try_to_load_from_cache(repository, filename, revision=revision)
        if isinstance(cached, str):
            return Path(cached)
        return Path(hf_hub_download(repository, filename, revision=revision))
    except (OSError, ValueError, EntryNotFoundError) as error:
        raise NoisyfsError(
            f"cannot get {filename} of the model {repository} from the Hugging Face Hub. "
            f"Check the name and the network, or name a local copy. ({first_line(error)})"
        ) from None


@dataclass(frozen=True)
class Weights:
    """A Transformers-style model, fixed to one revision."""

    source: str
    revision: str
    is_local: bool

    @classmethod
    def find(cls, name: str, short_for: str = "") -> "Weights":
        """Resolve a folder or `owner/model[@revision]`; `short_for` goes before a bare name."""
        folder = Path(name)
        if (folder / "config.json").is_file():
            hashes = [file_hash(path) for path in sorted(folder.glob("*.safetensors"))]
            return cls(str(folder.resolve()), content_hash(hashes)[:40], is_local=True)
        repository, _, revision = (name if "/" in name else short_for + name).partition("@")
        snapshot = hub_file(repository, "config.json", revision or None).parent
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
        from transformers.utils import logging

        logging.set_verbosity_error()
        logging.disable_progress_bar()
        if not self.is_local:
            options["revision"] = self.revision
        try:
            return loader.from_pretrained(self.source, **options)
        except (OSError, ValueError) as error:
            reason = first_line(error)
            raise NoisyfsError(f"cannot load the model {self.name}: {reason}") from None

    def load_network(self, loader: Any, device: str) -> Any:
        import torch

        network = self.load(loader, use_safetensors=True, dtype=torch.float32)
        return network.to(checked_device(device)).eval().requires_grad_(False)


def checked_device(name: str) -> Any:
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
