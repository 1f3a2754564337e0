"""Uploads a benchmark as one commit with a version tag."""

import json
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi
from huggingface_hub.errors import RepositoryNotFoundError

from noisyfs.benchmark.card import CARD, render_card
from noisyfs.benchmark.folder import Benchmark
from noisyfs.benchmark.manifest import MANIFEST, Manifest, current_version, entries, row_hashes
from noisyfs.benchmark.verify import verify
from noisyfs.core.errors import NoisyfsError
from noisyfs.hub.remote import DATASET, hub_errors, remote_manifest
from noisyfs.hub.withholding import public_copy


@dataclass(frozen=True)
class Published:
    tag: str
    revision: str | None  # the commit; None in a dry run
    files: dict[str, int]  # sizes in bytes
    withheld: list[str]


def publish(
    repo_id: str,
    benchmark: Benchmark | str | Path | None = None,
    *,
    public: bool = False,
    dry_run: bool = False,
) -> Published:
    """Upload a benchmark's card, manifest and data files to the Hugging Face Hub.

    Args:
        repo_id: `owner/name`.
        benchmark: A benchmark or its folder; by default the only one under `noisyfs-out/`.
        public: Publishes openly, less any text that may not be shared.
        dry_run: Lists the files, and contacts nobody.

    Returns:
        The version's tag, its commit and its files.
    """
    if repo_id.count("/") != 1:
        raise NoisyfsError(f"{repo_id!r} is not a repository id like owner/name")
    benchmark, api = verify(benchmark), HfApi()
    with tempfile.TemporaryDirectory() as scratch, hub_errors(repo_id):
        manifest, replaced = (
            public_copy(benchmark, Path(scratch)) if public else (benchmark.manifest.copy(), {})
        )
        head, previous = (None, None) if dry_run else _inspect(api, repo_id, public)
        if previous:  # the repository's own history decides the number
            manifest["published"] = previous["published"]
        version = manifest["version"] = current_version(manifest)
        manifest["published"] = {"version": version, "hashes": row_hashes(manifest)}
        names = [entry["file"] for _, _, entry in entries(manifest)]
        files = {name: replaced.get(name, benchmark.folder / name).read_bytes() for name in names}
        files[MANIFEST] = (json.dumps(manifest, indent=1, ensure_ascii=False) + "\n").encode()
        files[CARD] = render_card(manifest).encode()
        commit = None
        if not dry_run:
            head = head or _create(api, repo_id, public)
            commit = _tagged_commit(api, repo_id, manifest) or _upload(
                api, repo_id, files, head, previous, f"v{version}"
            )
    if commit:
        with benchmark.adding() as latest:
            latest.manifest["published"] = manifest["published"]
    sizes = {name: len(content) for name, content in files.items()}
    return Published(f"v{version}", commit, sizes, manifest.get("withheld", {}).get("titles", []))


def _inspect(api: HfApi, repo_id: str, public: bool) -> tuple[str | None, Manifest | None]:
    """The repository's last commit and manifest, if it is safe to publish there."""
    try:
        info: Any = api.dataset_info(repo_id)
    except RepositoryNotFoundError:
        return None, None
    if not info.private and not public:
        raise NoisyfsError(f"{repo_id} is already public. Use --public, or another repository.")
    if info.private and public:
        raise NoisyfsError(
            f"{repo_id} is private, and opening it would open its whole history. "
            "Publish to a new repository."
        )
    names = {file.rfilename for file in info.siblings or []}
    if MANIFEST in names:
        return info.sha, remote_manifest(api, repo_id, info.sha)
    if CARD in names:
        raise NoisyfsError(
            f"{repo_id} has a {CARD} that noisyfs did not write. Use another repository."
        )
    return info.sha, None


def _create(api: HfApi, repo_id: str, public: bool) -> str | None:
    api.create_repo(repo_id, repo_type=DATASET, private=not public)
    return _inspect(api, repo_id, public)[0]


def _tagged_commit(api: HfApi, repo_id: str, manifest: Manifest) -> str | None:
    """The commit that already holds this version. A tag is never moved."""
    tag = f"v{manifest['version']}"
    refs: Any = api.list_repo_refs(repo_id, repo_type=DATASET)
    if tag not in {ref.name for ref in refs.tags}:
        return None
    info: Any = api.dataset_info(repo_id, revision=tag)
    is_ours = MANIFEST in {file.rfilename for file in info.siblings or []}
    if not is_ours or row_hashes(remote_manifest(api, repo_id, info.sha)) != row_hashes(manifest):
        raise NoisyfsError(
            f"{repo_id} already has the tag {tag}, on other rows. Use another repository."
        )
    return str(info.sha)


def _upload(
    api: HfApi,
    repo_id: str,
    files: dict[str, bytes],
    head: str | None,
    previous: Manifest | None,
    tag: str,
) -> str:
    ours = {entry["file"] for _, _, entry in entries(previous)} if previous else set()
    present = set(api.list_repo_files(repo_id, repo_type=DATASET, revision=head))
    operations: list[CommitOperationAdd | CommitOperationDelete] = [
        *(CommitOperationAdd(name, content) for name, content in files.items()),
        *(CommitOperationDelete(name) for name in sorted(ours & present - files.keys())),
    ]
    commit = api.create_commit(
        repo_id, operations, commit_message=f"Publish {tag}", repo_type=DATASET, parent_commit=head
    )
    api.create_tag(repo_id, tag=tag, revision=commit.oid, repo_type=DATASET)
    return str(commit.oid)
