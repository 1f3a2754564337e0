import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

import noisyfs
from noisyfs.models.load import find_settings
from noisyfs.scoring.naming import settings_name
from noisyfs.scoring.stored import scored_before
from tests.support.builders import write
from tests.support.models import Overlap, small_glove

FIXTURES = Path(__file__).parents[1] / "fixtures"
FIRST = FIXTURES / "v1/benchmark/results/recommended.json"


@pytest.mark.parametrize(
    ("method", "options", "name"),
    [
        ("recommended", {"label_names": True}, "recommended"),
        ("recommended", {"label_names": False}, "recommended-no-label-names"),
        ("recommended", {"noise_aware": False}, "recommended-plain"),
        ("recommended", {"encoder": "owner/MiniLM"}, "recommended-encoder-MiniLM"),
        ("maml", {"schedule": "paper", "hidden_size": 64}, "maml-hidden-size-64-schedule-paper"),
        ("proto", {"embeddings": "glove"}, "proto-glove"),
    ],
)
def test_a_results_name_spells_out_the_settings_that_were_changed(method, options, name):
    assert settings_name(find_settings(method, options)) == name


def test_each_setting_of_a_model_is_a_model_of_its_own_in_the_report(bench, cli):
    command = "evaluate --model proto --epochs 1 --episodes-per-epoch 1 --validation-episodes 1"
    command += " --conditions clean --seeds 0 --hidden-size 8 --glove"
    for folder, size in ("a", 16), ("b", 24), ("a", 16):  # two files of one name
        cli(command, small_glove(f"{folder}/vectors.txt", size))
    rows = [line for line in cli("report").stdout.splitlines() if line.startswith("| clean")]
    assert len(set(rows)) == 2
    assert not (bench.folder / "results/earlier").exists()


@pytest.mark.parametrize("path", [FIRST, FIXTURES / "v2/results/Overlap.json"])
def test_a_stored_result_opens_whole(path):
    saved, summary = json.loads(path.read_text()), noisyfs.Result.load(path).summary()
    assert (summary["tokeniser"], summary["value_rule"]) == (saved["format_version"],) * 2
    for name, scores in saved["conditions"].items():
        now = summary["conditions"][name]
        assert now["per_slot"] == scores["per_slot"]
        assert now["per_intent"] == {i: pytest.approx(s) for i, s in scores["per_intent"].items()}
        assert now["value_recall"]["mean"] == pytest.approx(scores["value_recall"]["mean"])
        assert now["slot_f1"]["interval"] == pytest.approx(scores["slot_f1"]["interval"], abs=1e-3)


def test_value_metrics_of_two_rules_are_never_reused_compared_or_mixed(cli):
    benchmark = noisyfs.Benchmark.open(shutil.copytree(FIRST.parents[1], "old"))
    old, new = noisyfs.Result.load(FIRST), noisyfs.evaluate(Overlap(), benchmark)
    assert (new.tokeniser, new.value_rule) == (1, 3)
    assert scored_before(old, benchmark)
    assert not scored_before(replace(old, value_rule=2), benchmark)
    compared = cli("compare recommended Overlap --out old")
    assert "Value recall is not compared" in compared.stderr
    assert "Slot F1" in compared.stdout
    assert "Value recall" not in compared.stdout
    report = cli("report old")
    assert "Left out the value metrics of recommended" in report.stderr
    rows = [line.split(" | ") for line in report.stdout.splitlines() if line.startswith("| clean")]
    assert {row[1]: row[5] == "–" for row in rows} == {"recommended": True, "Overlap": False}


def test_results_of_two_tokenisers_say_so(bench):
    old, new = noisyfs.Result.load(FIRST), noisyfs.evaluate(Overlap(), bench)
    with pytest.raises(noisyfs.NoisyfsError, match="tokenisers 1 and 2"):
        noisyfs.compare(old, new)
    assert "split differently" in (noisyfs.write_report([old, new]) / "index.html").read_text()


def test_saving_spares_a_file_that_is_not_its_own(bench):
    first, second = (noisyfs.evaluate(Overlap(), bench, name=name) for name in "ab")
    first.save("r.json")
    second.save("r.json")
    assert noisyfs.Result.load("r.json") == second
    with pytest.raises(noisyfs.NoisyfsError, match="left alone"):
        first.save(write("mine.json", "{}"))
    first.save("mine.json", overwrite=True)
    assert noisyfs.Result.load("mine.json") == first


def test_a_note_in_a_kept_result_is_set_aside_and_not_lost(bench):
    path = noisyfs.evaluate(Overlap(), bench).path
    noisyfs.evaluate(Overlap(), bench)
    assert not (path.parent / "earlier").exists()
    write(path, json.dumps(json.loads(path.read_text()) | {"note": "for the paper"}))
    noisyfs.evaluate(Overlap(), bench)
    (earlier,) = (path.parent / "earlier").iterdir()
    assert "for the paper" in earlier.read_text()
