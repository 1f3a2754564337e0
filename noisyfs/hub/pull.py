"""Makes a local benchmark of a published one."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

from huggingface_hub import HfApi
from typing_extensions import TypedDict

from noisyfs.benchmark.card import CARD, card_is_current, render_card
from noisyfs.benchmark.card_notes import with_edits
from noisyfs.benchmark.clean import Tables
from noisyfs.benchmark.folder import (
    DEFAULT_ROOT,
    Benchmark,
    check_may_write,
    editing,
    own_folder,
    take_over,
)
from noisyfs.benchmark.manifest import MANIFEST, Manifest, entries, has_manifest, row_hashes
from noisyfs.benchmark.ownership import forget_place
from noisyfs.benchmark.tables import read_table
from noisyfs.benchmark.verify import verify
from noisyfs.core.errors import NoisyfsError
from noisyfs.core.files import write_file, write_json
from noisyfs.core.hashing import file_hash
from noisyfs.core.versioned import FileFormat
from noisyfs.hub.remote import Snapshot, check_repo_id, hub_errors
from noisyfs.hub.restore import restore


@dataclass(frozen=True)
class Pulled:
    """The local benchmark, and what became of each condition whose hypotheses were withheld."""

    benchmark: Benchmark
    rebuilt: dict[str, str]


class _Receipt(TypedDict):
    """What the last pull into a folder wrote, so that the next can tell if it was edited."""

    repo_id: str
    commit: str
    written: dict[str, str]  # the hashes of the manifest and the card
    rebuilt: dict[str, str]


_RECEIPT, _FORMAT = "pulled.json", FileFormat("noisyfs-pull", "the record of a pull", _Receipt)


def pull(
    source: str,
    out: str | Path | None = None,
    workers: int | None = None,
    *,
    overwrite: bool = False,
) -> Pulled:
    """Download a published benchmark, restore any withheld text, and verify the result.

    Args:
        source: `owner/name[@revision]`.
        out: The folder; by default `noisyfs-out/NAME`.
        workers: Threads for making withheld speech again; by default one per core.
        overwrite: Replaces a benchmark there that is not an unedited pull of this repository.

    Returns:
        The benchmark, and what became of each withheld condition.
    """
    repo_id, _, revision = source.partition("@")
    check_repo_id(repo_id)
    folder = Path(out or DEFAULT_ROOT / repo_id.rpartition("/")[2])
    check_may_write(folder)
    with hub_errors(repo_id):
        snapshot = Snapshot.at(HfApi(), repo_id, revision or None)
        manifest = snapshot.manifest()
        if not overwrite and (current := _already_pulled(folder, snapshot, manifest)):
            return current
        _check_may_replace(folder, repo_id, overwrite)
        tables, their_card = _tables(snapshot, manifest), snapshot.card()
    generated = render_card(manifest)
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.resolve().parent, prefix=".pull-") as scratch:
        with editing(Path(scratch)) as benchmark:
            rebuilt = restore(benchmark, manifest, tables, workers)
        card = with_edits(render_card(benchmark.manifest), their_card or generated, [generated])
        write_file(benchmark.folder / CARD, card)
        benchmark, written = verify(benchmark), _hashes(benchmark.folder)
        _check_may_replace(folder, repo_id, overwrite)  # again, since speech can take hours
        take_over(folder, benchmark)
    forget_place(folder)
    receipt = _Receipt(repo_id=repo_id, commit=snapshot.commit, written=written, rebuilt=rebuilt)
    write_json(own_folder(folder) / _RECEIPT, {**_FORMAT.header, **receipt})
    return Pulled(Benchmark.open(folder), rebuilt)


def _tables(snapshot: Snapshot, manifest: Manifest) -> Tables:
    tables: Tables = {}
    for config, split, entry in entries(manifest):
        with snapshot.downloaded(entry["file"]) as path:
            if file_hash(path) != entry["file_sha256"]:
                raise NoisyfsError(f"{entry['file']} does not have the manifest's hash")
            tables.setdefault(config, {})[split] = list(read_table(path))
    return tables


def _hashes(folder: Path) -> dict[str, str]:
    files = (folder / MANIFEST, folder / CARD)
    return {path.name: file_hash(path) for path in files if path.is_file()}


def _unedited_pull(folder: Path, repo_id: str) -> _Receipt | None:
    """The record of the last pull, if it was of this repository and nothing has changed since."""
    path = own_folder(folder, create=False) / _RECEIPT
    receipt = _FORMAT.load(path) if path.is_file() else None
    if receipt and _hashes(folder).items() <= receipt["written"].items():
        return receipt if receipt["repo_id"] == repo_id else None
    return None


def _already_pulled(folder: Path, snapshot: Snapshot, manifest: Manifest) -> Pulled | None:
    """The benchmark in `folder`, if pulling would bring it nothing."""
    if not has_manifest(folder):
        return None
    local, receipt = Benchmark.open(folder), _unedited_pull(folder, snapshot.repo_id)
    if receipt:
        is_whole = card_is_current(folder, local.manifest) and all(
            map(local.is_intact, local.manifest["configs"])
        )
        is_current = is_whole and receipt["commit"] == snapshot.commit
        return Pulled(verify(local), receipt["rebuilt"]) if is_current else None
    has_it_all = row_hashes(manifest).items() <= row_hashes(local.manifest).items()
    return Pulled(verify(local), {}) if has_it_all else None


def _check_may_replace(folder: Path, repo_id: str, overwrite: bool) -> None:
    if has_manifest(folder) and not overwrite and not _unedited_pull(folder, repo_id):
        raise NoisyfsError(
            f"{folder} already holds a benchmark that is not as it was pulled from {repo_id}, so "
            "it was left alone. Choose another --out, or replace it with --overwrite."
        )
