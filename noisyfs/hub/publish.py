"""Uploads a benchmark as one commit with a version tag."""

import json
import tempfile
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi
from huggingface_hub.errors import RepositoryNotFoundError

from noisyfs.benchmark.card import CARD, render_card
from noisyfs.benchmark.card_notes import with_edits
from noisyfs.benchmark.folder import Benchmark, lock, with_card_edits
from noisyfs.benchmark.manifest import (
    MANIFEST,
    Manifest,
    Publication,
    current_version,
    entries,
    row_hashes,
)
from noisyfs.benchmark.verify import verify
from noisyfs.core.errors import NoisyfsError
from noisyfs.core.files import write_file
from noisyfs.core.textfiles import read_text
from noisyfs.hub.remote import DATASET, Snapshot, check_repo_id, hub_errors
from noisyfs.hub.withholding import public_copy


@dataclass(frozen=True)
class Published:
    """What `publish` uploaded, or would."""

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
    check_repo_id(repo_id)
    benchmark, api = verify(benchmark), HfApi()
    with hub_errors(repo_id):
        head = None if dry_run else _checked_head(api, repo_id, public)
        previous = head.manifest() if head and MANIFEST in head.files else None
        if head and previous:
            _fetch_card_edits(benchmark, head, previous)
    manifest, files = _files(benchmark, public, previous)
    tag, commit = f"v{manifest['version']}", None
    if not dry_run:
        with hub_errors(repo_id):
            head = head or _create(api, repo_id, public)
            commit = _tagged_commit(head, tag, manifest)
            if not commit or _has_new_notes(manifest, previous):
                is_tagged, commit = bool(commit), _upload(head, files, previous, tag)
                if not is_tagged:
                    api.create_tag(repo_id, tag=tag, revision=commit, repo_type=DATASET)
        with benchmark.adding() as latest:
            latest.manifest["published"] = manifest["published"]
    sizes = {name: len(content) for name, content in files.items()}
    titles = manifest["withheld"]["titles"] if "withheld" in manifest else []
    return Published(tag, commit, sizes, titles)


def _files(
    benchmark: Benchmark, public: bool, previous: Manifest | None
) -> tuple[Manifest, dict[str, bytes]]:
    """The manifest of the upload, and the content of each of its files."""
    with tempfile.TemporaryDirectory() as scratch:
        manifest, replaced = (
            public_copy(benchmark, Path(scratch)) if public else (benchmark.manifest.copy(), {})
        )
        names = [entry["file"] for _, _, entry in entries(manifest)]
        files = {name: replaced.get(name, benchmark.folder / name).read_bytes() for name in names}
    if previous:  # the repository's own history decides the number
        manifest["published"] = previous["published"]
    manifest["version"] = current_version(manifest)
    card = with_card_edits(render_card(manifest), benchmark.folder, benchmark.manifest)
    manifest["published"] = Publication(
        version=manifest["version"], hashes=row_hashes(manifest), card_sha256=_hash(card)
    )
    files[MANIFEST] = (json.dumps(manifest, indent=1, ensure_ascii=False) + "\n").encode()
    return manifest, files | {CARD: card.encode()}


def _hash(card: str) -> str:
    return sha256(card.encode()).hexdigest()


def _card_hash(manifest: Manifest) -> str | None:
    return manifest["published"].get("card_sha256") if manifest["published"] else None


def _fetch_card_edits(benchmark: Benchmark, head: Snapshot, previous: Manifest) -> None:
    """Bring what people wrote into the card on the Hub into the local card, which replaces it."""
    if (theirs := head.card()) and _hash(theirs) != _card_hash(previous):
        with lock(benchmark.folder):
            path = benchmark.folder / CARD
            write_file(path, with_edits(read_text(path), theirs, [render_card(previous)]))


def _has_new_notes(manifest: Manifest, previous: Manifest | None) -> bool:
    """Whether the repository has these rows already, under a card with other notes."""
    if not previous or row_hashes(previous) != row_hashes(manifest):
        return False
    return _card_hash(manifest) != (_card_hash(previous) or _hash(render_card(manifest)))


def _checked_head(api: HfApi, repo_id: str, public: bool) -> Snapshot | None:
    """The repository's last commit, if it is safe to publish there; None if there is none."""
    try:
        head = Snapshot.at(api, repo_id)
    except RepositoryNotFoundError:
        return None
    if not head.is_private and not public:
        raise NoisyfsError(f"{repo_id} is already public. Use --public, or another repository.")
    if head.is_private and public:
        raise NoisyfsError(
            f"{repo_id} is private, and opening it would open its whole history. "
            "Publish to a new repository."
        )
    if CARD in head.files and MANIFEST not in head.files:
        raise NoisyfsError(
            f"{repo_id} has a {CARD} that noisyfs did not write. Use another repository."
        )
    return head


def _create(api: HfApi, repo_id: str, public: bool) -> Snapshot:
    api.create_repo(repo_id, repo_type=DATASET, private=not public)
    if not (head := _checked_head(api, repo_id, public)):
        raise NoisyfsError(f"{repo_id} was created, but cannot be read. Try again.")
    return head


def _tagged_commit(head: Snapshot, tag: str, manifest: Manifest) -> str | None:
    """The commit that already holds this version. A tag is never moved."""
    refs = head.api.list_repo_refs(head.repo_id, repo_type=DATASET)
    if tag not in {ref.name for ref in refs.tags}:
        return None
    tagged = Snapshot.at(head.api, head.repo_id, tag)
    if MANIFEST not in tagged.files or row_hashes(tagged.manifest()) != row_hashes(manifest):
        raise NoisyfsError(
            f"{head.repo_id} already has the tag {tag}, on other rows. Use another repository."
        )
    return tagged.commit


def _upload(head: Snapshot, files: dict[str, bytes], previous: Manifest | None, tag: str) -> str:
    """Commit the files on top of `head`, less those of the last upload that are now stale."""
    ours = {entry["file"] for _, _, entry in entries(previous)} if previous else set()
    operations: list[CommitOperationAdd | CommitOperationDelete] = [
        *(CommitOperationAdd(name, content) for name, content in files.items()),
        *(CommitOperationDelete(name) for name in sorted((ours & head.files) - files.keys())),
    ]
    commit = head.api.create_commit(
        head.repo_id,
        operations,
        commit_message=f"Publish {tag}",
        repo_type=DATASET,
        parent_commit=head.commit,
    )
    return str(commit.oid)
