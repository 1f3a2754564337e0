import shutil
from pathlib import Path

import numpy as np
import pytest

import noisyfs
from noisyfs.models.load import find_settings
from noisyfs.training import pretraining as training
from tests.support.builders import write
from tests.support.models import small_glove

MODELS = Path(__file__).parents[2] / "models"
SMALL_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"


@pytest.fixture
def small():
    return {
        "glove": str(small_glove("glove.txt")),
        "hidden_size": 24,
        "epochs": 2,
        "episodes_per_epoch": 6,
    }


@pytest.mark.parametrize("method", ["proto", "maml", "finetune"])
def test_a_baseline_trains_first_then_beats_chance(bench, method, capsys):
    options = {"seeds": [0], "conditions": ["clean", "asr"], "hidden_size": 64, "epochs": 1}
    options |= {"encoder": SMALL_ENCODER, "episodes_per_epoch": 6, "validation_episodes": 1}
    first = noisyfs.evaluate(method, bench, **options)
    assert "has no checkpoint" in capsys.readouterr().err
    assert first.scores()["intent_accuracy"]["mean"] > 50
    assert noisyfs.evaluate(method, bench, **options) == first
    assert "has no checkpoint" not in capsys.readouterr().err


@pytest.mark.parametrize("method", ["proto", "finetune"])
def test_an_interrupted_run_resumes_to_the_same_weights(bench, small, method, monkeypatch):
    (folder,) = noisyfs.train(method, bench, seeds=[0], **small)
    straight = noisyfs.load_model(folder).state()
    shutil.rmtree(folder)
    save, epochs = training._save, []

    def save_and_stop(*arguments):
        save(*arguments)
        epochs.append(arguments[-1].epochs)
        if len(epochs) == 1:
            raise KeyboardInterrupt

    monkeypatch.setattr(training, "_save", save_and_stop)
    with pytest.raises(KeyboardInterrupt):
        noisyfs.train(method, bench, seeds=[0], **small)
    resumed = noisyfs.load_model(*noisyfs.train(method, bench, seeds=[0], **small)).state()
    assert epochs == [1, 2]
    assert all(np.array_equal(resumed[name], straight[name]) for name in straight)


def test_training_stops_early_and_keeps_the_best_epoch(bench, small, monkeypatch):
    losses = iter([3, 1, 2, 2])
    monkeypatch.setattr(
        "noisyfs.models.baselines.base.Baseline.validation_loss", lambda *_: next(losses)
    )
    (folder,) = noisyfs.train(
        "proto", bench, seeds=[0], **small | {"epochs": 9, "validation_episodes": 1}
    )
    facts = noisyfs.load_model(folder).facts
    assert (facts["epochs"], facts["best_epoch"]) == (4, 2)


def test_a_checkpoint_from_any_hub_encoder_serves_predictions(bench, cli):
    options = f"--encoder {SMALL_ENCODER} --epochs 1 --episodes-per-epoch 3 --validation-episodes 1"
    checkpoint = cli(f"train --model proto --seeds 0 {options}").stdout.strip()
    write("mine.csv", "text,intent\nwake me at [six](time),alarm\npay [Ann](payee) now,pay\n")
    cli("fit mine.csv --model", checkpoint)
    assert cli("predict", "wake me at seven").stdout.startswith("alarm")
    assert noisyfs.load_model("noisyfs-model").predict([[]])[0].tags == []


def test_a_benchmark_with_no_pretrain_split_says_how_to_get_one(cli):
    noisyfs.build(noisyfs.read_corpus("demo"), episodes=1)
    assert "--split random" in cli("evaluate --model proto", code=1).stderr


@pytest.mark.parametrize("name", ["proto", "maml", "finetune", "recommended"])
def test_a_reference_folder_holds_the_default_settings(name):
    assert find_settings(MODELS / name) == find_settings(name)


def test_the_papers_schedule():
    schedule = find_settings("maml", {"schedule": "paper"}).schedule_in_force
    assert (schedule.epochs, schedule.episodes_per_epoch, schedule.rows_per_intent) == (
        30,
        100,
        None,
    )
