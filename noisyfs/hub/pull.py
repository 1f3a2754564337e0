"""Makes a local benchmark of a published one."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

from huggingface_hub import HfApi

from noisyfs.benchmark.folder import DEFAULT_ROOT, Benchmark, editing
from noisyfs.benchmark.manifest import entries, has_manifest, row_hashes
from noisyfs.benchmark.tables import read_table
from noisyfs.benchmark.verify import verify
from noisyfs.core.errors import NoisyfsError
from noisyfs.core.hashing import file_hash
from noisyfs.hub.remote import download, hub_errors, remote_manifest
from noisyfs.hub.restore import Tables, restore


@dataclass(frozen=True)
class Pulled:
    benchmark: Benchmark
    rebuilt: dict[str, str]  # what became of each condition whose hypotheses were withheld


def pull(source: str, out: str | Path | None = None, workers: int | None = None) -> Pulled:
    """Download a published benchmark, restore any withheld text, and verify the result.

    Args:
        source: `owner/name[@revision]`.
        out: The folder; by default `noisyfs-out/NAME`.
        workers: Threads for making withheld speech again; by default one per core.

    Returns:
        The benchmark, and what became of each withheld condition.
    """
    repo_id, _, revision = source.partition("@")
    folder = Path(out or DEFAULT_ROOT / repo_id.rpartition("/")[2])
    api = HfApi()
    tables: Tables = {}
    with hub_errors(repo_id):
        commit = str(api.dataset_info(repo_id, revision=revision or None).sha)
        manifest = remote_manifest(api, repo_id, commit)
        if has_manifest(folder) and row_hashes(Benchmark.open(folder).manifest) == row_hashes(
            manifest
        ):
            return Pulled(verify(folder), {})
        if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            raise NoisyfsError(f"{folder} already holds something else. Choose another --out.")
        for config, split, entry in entries(manifest):
            path = download(api, repo_id, entry["file"], commit)
            if file_hash(path) != entry["file_sha256"]:
                raise NoisyfsError(f"{repo_id}: {entry['file']} does not have the manifest's hash")
            tables.setdefault(config, {})[split] = list(read_table(path))
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".pull-") as scratch:
        with editing(Path(scratch, "benchmark")) as benchmark:
            rebuilt = restore(benchmark, manifest, tables, workers)
        verify(benchmark).folder.replace(folder)
    return Pulled(Benchmark.open(folder), rebuilt)
