from pathlib import Path

import datasets
import pytest

import noisyfs
from noisyfs.benchmark.folder import editing
from noisyfs.benchmark.manifest import row_hashes
from tests.support.builders import read_rows, write, write_rows
from tests.support.speech import scripted

NAMES = {
    "disfluency": "disfluency_query_100",
    "correction": "correction_query_100",
    "values": "values_query_100",
    "labels": "labels_support_20",
}


def test_each_mode_is_stored_described_and_checked(bench, cli):
    for mode in NAMES:
        cli(f"perturb --mode {mode}")
    benchmark, card = noisyfs.verify(), (bench.folder / "README.md").read_text().splitlines()
    for name in NAMES.values():
        assert "model-written" in next(line for line in card if line.startswith(f"- `{name}`"))
    loaded = datasets.load_dataset(str(bench.folder), NAMES["labels"], split="test")
    truth = [(row["true_intent"], row["true_tags"]) for row in loaded[0]["support"]]
    assert truth == [(row.intent, list(row.tags)) for row in bench.episodes()[0].support]
    for name in NAMES.values():
        rows = benchmark.rows(name)
        rows[0]["query"][0]["tags"] = ["B-other"] * len(rows[0]["query"][0]["tags"])
        with editing(bench.folder) as changed:
            changed.put(name, {"test": rows})
    message = cli("verify", code=1).stderr
    assert message.count("do not have the stated noise") == len(NAMES)


def test_noises_stack_with_speech_and_take_corrections(bench):
    for mode, on in (("values", "clean"), ("labels", "values_query_100")):
        noisyfs.perturb(bench, mode, on=on)
    on, name = "values_query_100_labels_support_20", "values_query_100_labels_support_20_asr"
    benchmark = noisyfs.build_asr(bench, scripted({"to": "two"}), on=on, keep_audio=True)
    for said, heard in zip(benchmark.episodes(on), benchmark.episodes(name), strict=True):
        assert (said.support, said.truth) == (heard.support, heard.truth)
        assert [row.id for row in said.query] == [row.id for row in heard.query]
    rows = benchmark.rows(f"{name}_hypotheses")
    assert {row["reference"] for row in rows} == {
        r.text for e in benchmark.episodes(on) for r in e.query
    }
    row = next(row for row in rows if row["values"])
    noisyfs.apply_corrections(
        write_rows("c.jsonl", [row | {"tags": ["O"] * len(row["tags"])}]), bench, name
    )
    assert sum(row["corrected"] for row in noisyfs.verify().rows(f"{name}_hypotheses")) == 1
    assert "data:audio" in noisyfs.write_review(bench, name).read_text()


def test_hypotheses_of_the_clean_text_do_not_answer_for_a_perturbed_one(bench, cli):
    cli("perturb --mode disfluency")
    for on, code in (("clean", 1), ("disfluency_query_100", 0)):
        needed = read_rows(cli(f"build-asr --name mine --on {on} --list-needed").stdout)
        write_rows("h.jsonl", [{"id": row["id"], "hypothesis": row["reference"]} for row in needed])
        cli("build-asr --name mine --on disfluency_query_100 --hypotheses h.jsonl", code=code)
    hashes = row_hashes(noisyfs.verify().manifest)
    assert hashes["mine/test"] == hashes["disfluency_query_100/test"]


def test_a_recipe_speaks_what_it_perturbs_and_it_is_published_and_pulled(hub):
    recipe = """
        dataset = "demo"
        build = {episodes = 2, seeds = [0]}
        asr = [{asr = "simulated", on = "correction_query_50"}]
        perturb = [
            {mode = "labels", on = "correction_query_50_asr"},
            {mode = "correction", rate = 0.5},
        ]
    """
    benchmark = noisyfs.run(write("recipe.toml", recipe), "built")
    assert benchmark.conditions[-1] == "correction_query_50_asr_labels_support_20"
    noisyfs.publish("someone/noisy", benchmark)
    noisyfs.pull("someone/noisy", "pulled")
    assert Path("pulled/README.md").read_text() == Path("built/README.md").read_text()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("perturb --mode labels --side query", "can be support"),
        ("perturb --mode correction --rate 20", "a share of the rows"),
        ("perturb --mode values --on asr", "already misheard"),
        ("perturb --mode remove --on labels_support_20", "already changed"),
        ("build-asr --on asr", "heard already"),
        ("build-asr --on labels_support_20 --support-asr simulated", "hear the support first"),
    ],
)
def test_what_cannot_be_stacked_is_refused(bench, cli, line, message):
    cli("perturb --mode labels")
    assert message in cli(line, code=1).stderr
