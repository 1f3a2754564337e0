import shutil
from pathlib import Path

import pytest

import noisyfs
from tests.support.builders import marked, numbered_corpus, write

ROWS = numbered_corpus(2, 8)
SMALL = "--episodes 1 --seeds 0"


def save(rows, name):
    noisyfs.write_corpus(rows, name, overwrite=True)


@pytest.fixture
def built(cli):
    save(ROWS, "a/nlu.csv")
    cli(f"build --dataset a/nlu.csv {SMALL}")
    return noisyfs.Benchmark.open()


@pytest.mark.parametrize(
    "command",
    [
        "build",
        "perturb --mode remove",
        "build-asr --asr simulated",
        "verify",
        "verify --out noisyfs-out/nlu",
        "publish someone/nlu --dry-run",
        "evaluate",
        "review",
    ],
)
def test_a_corpus_of_the_same_name_is_refused_even_if_it_is_nearly_a_copy(built, cli, command):
    save(ROWS[1:], "b/nlu.csv")
    message = cli(f"{command} --dataset b/nlu.csv", code=1).stderr
    assert "another corpus" in message
    assert str(Path("a/nlu.csv").resolve()) in message
    assert noisyfs.verify().manifest == built.manifest


def test_a_recipe_for_another_corpus_is_refused(built, cli):
    save(ROWS[1:], "b/nlu.csv")
    assert "another corpus" in cli("run", write("b/r.toml", 'dataset = "nlu.csv"'), code=1).stderr


def test_built_in_and_own_corpora_do_not_replace_each_other(built, cli):
    assert "another corpus" in cli("build --dataset demo --out noisyfs-out/nlu", code=1).stderr
    cli(f"build --dataset demo {SMALL}")
    save(ROWS, "demo.csv")
    assert "another corpus" in cli("build --dataset demo.csv", code=1).stderr


def test_overwrite_hands_the_folder_over_with_fresh_settings(built, cli):
    save(ROWS[1:], "b/nlu.csv")
    cli("build --dataset b/nlu.csv --overwrite --episodes 2")
    assert noisyfs.verify().manifest["settings"]["seeds"] == [0, 1, 2]
    assert "another corpus" in cli("verify --dataset a/nlu.csv", code=1).stderr


def test_the_corpus_may_be_rewritten_in_place_even_in_a_copy_of_the_project(
    built, cli, monkeypatch
):
    for name in ("a", "noisyfs-out"):
        shutil.copytree(name, Path("copy", name))
    monkeypatch.chdir("copy")
    save([marked(f"{row.text} please", row.intent) for row in ROWS], "a/nlu.csv")
    cli("build --dataset a/nlu.csv")
    assert noisyfs.verify().rows("utterances")[0]["tokens"][-1] == "please"


def test_the_corpus_may_be_moved_renamed_and_edited(built, cli):
    Path("a/nlu.csv").unlink()
    save(ROWS[1:], "c/intents.yml")
    cli("build --dataset c/intents.yml --out noisyfs-out/nlu")
    assert noisyfs.verify().manifest["settings"] == built.manifest["settings"]
    save(ROWS[2:], "b/nlu.csv")
    assert "intents.yml" in cli("build --dataset b/nlu.csv", code=1).stderr


def test_an_unrelated_corpus_is_refused_when_the_first_has_gone(built, cli):
    Path("a/nlu.csv").unlink()
    save([marked(f"{row.text} please", row.intent) for row in ROWS], "b/nlu.csv")
    assert "another corpus" in cli("build --dataset b/nlu.csv", code=1).stderr


def test_an_exact_copy_serves_but_does_not_take_the_place_of_the_original(built, cli):
    shutil.copytree("a", "b")
    cli("perturb --mode remove --dataset b/nlu.csv")
    save(ROWS[1:], "b/nlu.csv")
    assert "another corpus" in cli("verify --dataset b/nlu.csv", code=1).stderr


def test_no_path_of_this_machine_is_published(built, hub, tmp_path):
    heard = write(
        "heard.csv", "id,hypothesis\n" + "".join(f"{r['id']},x\n" for r in built.rows("utterances"))
    )
    noisyfs.build("a/nlu.csv")
    noisyfs.build_asr(built, hypotheses=heard.resolve())
    noisyfs.publish("someone/nlu")
    files = hub.repositories["someone/nlu"].files
    assert not [name for name, content in files.items() if tmp_path.name.encode() in content]
