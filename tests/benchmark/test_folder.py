import json
import subprocess
from pathlib import Path

import datasets
import pytest

import noisyfs
from noisyfs.benchmark import folder as folder_module
from noisyfs.benchmark.manifest import row_hashes
from tests.support.builders import COMMAND, DEMO, marked, numbered_corpus, write

SMALL = {"episodes": 2, "seeds": [0]}


def hashes(folder):
    return row_hashes(noisyfs.Benchmark.open(folder).manifest)


def test_datasets_loads_every_config(bench):
    assert list(datasets.load_dataset(str(bench.folder))) == ["pretrain", "validation", "test"]
    for config in bench.manifest["configs"]:
        assert datasets.load_dataset(
            str(bench.folder), config, split="test"
        ).to_list() == bench.rows(config)
    assert list(bench.rows("clean")[0]) == [
        "episode_id",
        "seed",
        "support",
        "query",
        "scored_slots",
    ]
    assert list(bench.rows("utterances")[0]) == ["id", "text", "tokens", "tags", "intent"]


def test_a_rebuilt_folder_never_loads_stale_rows(cli):
    for seed in (1, 2):
        cli(f"build --dataset demo --out out/bench --episodes 2 --seeds {seed}")
        assert set(datasets.load_dataset("out/bench", split="test")["seed"]) == {seed}
    assert len(list(Path("out/bench/data/clean").iterdir())) == 3


def test_row_order_does_not_change_the_hashes():
    for name, rows in {"a": list(DEMO), "b": list(DEMO)[::-1]}.items():
        noisyfs.write_corpus(rows, f"{name}.yml")
        noisyfs.perturb(noisyfs.build(f"{name}.yml", name, **SMALL), "replace", 2)
    assert hashes("a") == hashes("b")


def test_adding_a_condition_harms_no_other(bench, cli):
    cli("perturb --mode remove --c 3-4 --splits validation,test")
    assert hashes(bench).items() > row_hashes(bench.manifest).items()
    assert "remove_c4/validation" in hashes(bench)
    assert "is sound" in cli("verify").stdout


def test_changing_what_conditions_rest_on_is_refused(bench, cli):
    message = cli("perturb --mode remove --k-query 3", code=1).stderr
    assert "k_query from 4 to 3" in message
    assert "--overwrite" in message
    assert hashes(bench) == row_hashes(bench.manifest)
    cli("build --k-query 3 --overwrite")
    assert noisyfs.verify(bench).conditions == ["clean"]


def test_a_changed_corpus_is_noticed():
    noisyfs.write_corpus(DEMO, "own.yml")
    noisyfs.perturb(noisyfs.build("own.yml", **SMALL), "remove")
    assert noisyfs.build("own.yml").conditions == ["clean", "remove_c1"]
    noisyfs.write_corpus(DEMO[1:], "own.yml")
    with pytest.raises(noisyfs.NoisyfsError, match="would change the corpus"):
        noisyfs.build("own.yml")


def test_a_folder_that_is_not_a_benchmark_is_left_alone(cli):
    write("mine/README.md", "my notes")
    write("mine/manifest.json", "{}")
    assert "left alone" in cli("build --dataset demo --out mine", code=1).stderr
    assert sorted(path.name for path in Path("mine").iterdir()) == ["README.md", "manifest.json"]


def test_a_command_finds_the_only_benchmark_or_says_what_to_name(cli):
    assert "--dataset" in cli("perturb --mode remove", code=1).stderr
    cli("perturb --mode remove --dataset demo --episodes 1")
    cli("perturb --mode replace")
    cli("build --dataset demo --out noisyfs-out/other --episodes 1")
    assert "--out: noisyfs-out/demo, noisyfs-out/other" in cli("verify", code=1).stderr


def test_too_few_rows_to_replace_names_settings_that_fit(cli):
    noisyfs.write_corpus(numbered_corpus(15, 20), "own.yml")
    message = cli(
        "perturb --dataset own.yml --episodes 1 --k-support 10 --k-query 10 --mode replace", code=1
    ).stderr
    assert all(
        part in message
        for part in ("21 distinct rows", "intent14 (20)", "--k-support 10 --k-query 9")
    )
    cli("perturb --mode replace --k-support 10 --k-query 9")


def test_sizes_shrink_to_keep_every_intent_and_dropping_takes_an_option():
    rows = numbered_corpus(15, 20)
    benchmark = noisyfs.perturb(noisyfs.build(rows, "a", **SMALL), "replace", 5)
    assert len(benchmark.episodes()[0].support) == 15 * 8
    rows.append(marked("hello", "lonely"))
    with pytest.raises(noisyfs.NoisyfsError, match=r"lonely \(1\).*--min-examples"):
        noisyfs.build(rows, "b", **SMALL)
    assert noisyfs.build(rows, "b", min_examples=5, **SMALL).manifest["splits"]["test"][
        "left_out"
    ] == {"lonely": 1}


def test_commands_at_once_lose_nothing():
    lines = [
        f"perturb --dataset demo --episodes 5 --mode {m} --c {c}"
        for m in ("remove", "replace")
        for c in (1, 2)
    ]
    processes = [
        subprocess.Popen([*COMMAND, *line.split()], stdout=subprocess.DEVNULL) for line in lines
    ]
    assert [process.wait() for process in processes] == [0] * 4
    assert len(noisyfs.verify().conditions) == 5


def test_work_on_episodes_that_were_rebuilt_meanwhile_is_refused():
    stale = noisyfs.build("demo", **SMALL)
    noisyfs.build("demo", seeds=[7])
    with pytest.raises(noisyfs.NoisyfsError, match="rebuilt"), stale.adding():
        pass


def test_a_failed_write_leaves_the_benchmark_whole(bench, cli, monkeypatch):
    def full_disk(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(folder_module, "write_json", full_disk)
    assert "No space left" in cli("perturb --mode remove --c 3", code=1).stderr
    assert noisyfs.verify(bench).manifest == bench.manifest


def test_a_damaged_file_is_named_and_a_rerun_mends_it(bench, cli):
    path = bench.folder / bench.entry("remove_c1", "test")["file"]
    path.write_bytes(path.read_bytes()[:100])
    assert path.name in cli("verify", code=1).stderr
    cli("perturb --mode remove")
    cli("verify")


@pytest.mark.parametrize("config", ["clean", "replace_c1", "asr"])
def test_verify_finds_broken_invariants_behind_good_hashes(bench, config):
    with bench.adding() as latest:
        splits = {split: latest.rows(config, split) for split in latest.splits(config)}
        splits["test"][0]["support"][0] = splits["test"][0]["query"][0]
        latest.put(config, splits)
    with pytest.raises(noisyfs.NoisyfsError, match=f"{config}, test-0-000"):
        noisyfs.verify(bench)


def test_a_newer_format_is_refused(bench):
    write(bench.folder / "manifest.json", json.dumps(bench.manifest | {"format_version": 99}))
    with pytest.raises(noisyfs.NoisyfsError, match="Upgrade noisyfs"):
        noisyfs.Benchmark.open()


def test_the_card_describes_the_benchmark(bench):
    card = (bench.folder / "README.md").read_text()
    summary = bench.manifest["conditions"]["asr"]["summary"][0]
    expected = [
        "model-written",
        "MIT",
        f"{summary['normalised_wer']}%",
        "slot_lost",
        "Departures",
        "@misc",
    ]
    assert all(text in card for text in [*expected, *hashes(bench).values()])


def test_users_text_stays_text_on_the_card():
    rows = [marked(row.text, "<script>|[a](b)" + row.intent) for row in numbered_corpus(2, 5)]
    card = (noisyfs.build(rows, "own", **SMALL).folder / "README.md").read_text()
    assert r"&lt;script&gt;\|\[a\](b)" in card
    assert "<script>" not in card
