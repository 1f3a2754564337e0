import io
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from pyarrow import parquet

import noisyfs
from noisyfs.benchmark.manifest import row_hashes
from tests.support.builders import write, write_rows

REPO = "someone/bench"


def hashes(folder):
    return row_hashes(noisyfs.verify(folder).manifest)


def test_a_dry_run_lists_the_files_and_contacts_nobody(hub, bench, cli):
    assert bench.entry("asr", "test")["file"] in cli(f"publish {REPO} --dry-run").stdout
    assert hub.requests == 0


def test_publishing_is_one_private_tagged_commit_that_datasets_loads(hub, bench, cli, tmp_path):
    write(bench.folder / "secrets.txt", "x")
    write(bench.folder / "data/clean/notes.parquet", "x")
    line = cli(f"publish {REPO}").stdout.splitlines()[-1]
    repository = hub.repositories[REPO]
    assert (repository.private, len(repository.commits), repository.tags) == (
        True,
        2,
        {"v1.0.0": repository.head},
    )
    listed = {
        entry["file"] for splits in bench.manifest["configs"].values() for entry in splits.values()
    }
    assert repository.files.keys() == listed | {"README.md", "manifest.json", ".gitattributes"}

    environment = os.environ | {
        "HF_ENDPOINT": hub.url,
        "HF_TOKEN": "hf_dummy",
        "HF_HOME": str(tmp_path / "hf"),
    }
    script = f"import datasets, json; print(json.dumps({line}['test'].to_list()))"
    loaded = subprocess.run(
        [sys.executable, "-c", script], env=environment, stdout=subprocess.PIPE, check=True
    )
    assert json.loads(loaded.stdout) == bench.rows("clean")


def test_versions_rise_tags_stay_and_only_our_stale_files_go(hub, bench, cli):
    cli(f"publish {REPO}")
    cli(f"publish {REPO}")
    repository = hub.repositories[REPO]
    first = repository.head
    assert len(repository.commits) == 2
    repository.commit(repository.files | {"data/theirs.txt": b"x"})
    cli("perturb --mode remove --c 3")
    cli(f"publish {REPO}")
    cli("build --seeds 9 --overwrite")
    cli(f"publish {REPO}")
    assert list(repository.tags) == ["v1.0.0", "v1.1.0", "v2.0.0"]
    assert repository.tags["v1.0.0"] == first
    assert "data/theirs.txt" in repository.files
    assert not [name for name in repository.files if "asr" in name]
    cli(f"pull {REPO}@v1.0.0 --out pulled")
    assert hashes("pulled") == row_hashes(bench.manifest)


def test_a_pull_replaces_only_an_unedited_pull_and_leaves_nothing_in_the_cache(
    hub, bench, cli, empty_cache
):
    cli(f"publish {REPO}")
    cli("perturb --mode remove --c 3")
    cli(f"publish {REPO}")
    cache = empty_cache()
    cli(f"pull {REPO} --out pulled")
    mine = write("pulled/results/mine.json", "{}")
    cli(f"pull {REPO}@v1.0.0 --out pulled")
    assert hashes("pulled") == row_hashes(bench.manifest)
    cli("perturb --out pulled --mode shots --c 1")
    cli(f"pull {REPO}@v1.0.0 --out pulled")
    assert "--overwrite" in cli(f"pull {REPO} --out pulled", code=1).stderr
    assert "shots_1/test" in hashes("pulled")
    cli(f"pull {REPO} --out pulled --overwrite")
    assert hashes("pulled") == hashes(bench.folder)
    assert mine.exists()
    assert [path.name for path in cache.iterdir()] == ["graphs"]


def test_a_pull_mends_its_own_damage_and_never_writes_among_other_files(hub, bench, cli):
    cli(f"publish {REPO}")
    cli(f"pull {REPO} --out pulled")
    Path("pulled", bench.entry("asr", "test")["file"]).unlink()
    cli(f"pull {REPO} --out pulled")
    assert hashes("pulled") == row_hashes(bench.manifest)
    write("mine/README.md", "notes")
    assert "left alone" in cli(f"pull {REPO} --out mine --overwrite", code=1).stderr


def test_notes_written_here_and_on_the_hub_are_published_and_pulled(hub, bench, cli):
    cli(f"publish {REPO}")
    repository, card = hub.repositories[REPO], bench.folder / "README.md"
    first = repository.head
    repository.commit(repository.files | {"README.md": card.read_bytes() + b"\nFrom the Hub.\n"})
    write(card, card.read_text().replace("## Sources", "From here.\n\n## Sources"))
    cli(f"publish {REPO}")
    assert b"From here." in repository.files["README.md"]
    assert repository.tags == {"v1.0.0": first}
    cli("perturb --mode remove --c 3")
    cli(f"publish {REPO}")
    cli(f"pull {REPO} --out pulled")
    pulled = Path("pulled/README.md").read_text()
    assert (pulled.count("From the Hub."), pulled.count("From here.")) == (1, 1)
    assert pulled == card.read_text()


@pytest.mark.parametrize(
    ("private", "files", "tag", "flag", "message"),
    [
        (False, {}, None, "", "already public"),
        (True, {}, None, "--public", "whole history"),
        (True, {"README.md": b"mine"}, None, "", "did not write"),
        (True, {}, "v1.0.0", "", "already has the tag"),
    ],
)
def test_an_unsafe_repository_is_left_alone(hub, bench, cli, private, files, tag, flag, message):
    repository = hub.create(REPO, private)
    repository.commit(files)
    head, repository.tags = repository.head, {tag: repository.head} if tag else {}
    assert message in cli(f"publish {REPO} {flag}", code=1).stderr
    assert repository.head == head


def test_a_damaged_benchmark_is_not_published(hub, bench, cli):
    write(bench.folder / bench.entry("asr", "test")["file"], "x")
    assert "damaged" in cli(f"publish {REPO}", code=1).stderr
    assert hub.requests == 0


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (b"data/asr/", b"../../up/", "outside data/"),
        (b'"file_sha256": "', b'"file_sha256": "0', "hash"),
    ],
)
def test_a_tampered_repository_is_not_pulled(hub, bench, cli, old, new, message):
    cli(f"publish {REPO}")
    repository = hub.repositories[REPO]
    repository.commit(
        repository.files | {"manifest.json": repository.files["manifest.json"].replace(old, new)}
    )
    assert message in cli(f"pull {REPO} --out pulled", code=1).stderr
    assert not Path("pulled").exists()


def published_rows(repository):
    for name, content in repository.files.items():
        for row in (
            parquet.read_table(io.BytesIO(content)).to_pylist() if name.endswith("parquet") else []
        ):
            yield from row["support"] + row["query"] if "query" in row else [row]


def test_atis_is_withheld_from_the_public_and_restored_by_pull(hub, data, cli, empty_cache):
    cli("build-asr --dataset atis --episodes 1 --seeds 0 --k-support 2 --k-query 1")
    needed = noisyfs.Benchmark.open().rows("asr_hypotheses")
    ranked = [
        {"id": row["id"], "nbest": [row["text"], row["reference"] + " now"]} for row in needed
    ]
    cli("build-asr --name own --hypotheses", write_rows("own.jsonl", ranked))
    for line in ("typo --on asr", "case --on own", "abbreviation --side both --rate 1"):
        cli(f"perturb --mode {line}")
    for mode in ("values", "correction --on values_query_100", "labels --rate 1"):
        cli(f"perturb --mode {mode}")
    cli("build-asr --name fake --asr simulated --on values_query_100_correction_query_100")
    cli(f"publish {REPO} --public")
    repository = hub.repositories[REPO]
    for row in published_rows(repository):
        has_text = any(
            row.get(column)
            for column in (
                "text",
                "tokens",
                "tags",
                "reference",
                "hypothesis",
                "nbest",
                "true_tags",
            )
        )
        assert has_text != row["intent"].startswith("atis_")
    assert b"noisyfs pull" in repository.files["README.md"]
    empty_cache()
    cli(f"pull {REPO}@v1.0.0 --out pulled")
    report = cli(f"pull {REPO}@v1.0.0 --out pulled").stdout
    assert "asr: rebuilt here, and it matches" in report
    assert "own: left out" in report
    assert hashes("pulled") == {
        k: v for k, v in hashes("noisyfs-out/atis").items() if not k.startswith("own")
    }


def test_atis_is_withheld_as_another_benchmarks_pretrain_split_too(hub, data, cli):
    cli("build --dataset top --episodes 1 --seeds 0")
    cli(f"publish {REPO} --public")
    rows = [
        row for row in published_rows(hub.repositories[REPO]) if row["intent"].startswith("atis_")
    ]
    assert len(rows) > 5_000
    assert not any(row["text"] or row["tokens"] for row in rows)
