import shutil

import numpy as np
import pytest

import noisyfs
from noisyfs.training import pretraining as training
from tests.support.builders import write
from tests.support.models import small_glove

SMALL_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"


@pytest.fixture
def small():
    return {
        "glove": str(small_glove("glove.txt")),
        "hidden_size": 24,
        "epochs": 2,
        "episodes_per_epoch": 6,
    }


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


@pytest.mark.parametrize(("losses", "last", "best"), [([4, 3, 1, 2, 2], 4, 2), ([1, 2, 2], 2, 0)])
def test_training_stops_early_and_keeps_the_best_weights_even_the_untrained(
    bench, small, monkeypatch, losses, last, best
):
    losses = iter(losses)
    monkeypatch.setattr(
        "noisyfs.models.baselines.base.Baseline.validation_loss", lambda *_: next(losses)
    )
    (folder,) = noisyfs.train(
        "proto", bench, seeds=[0], **small | {"epochs": 9, "validation_episodes": 1}
    )
    facts = noisyfs.load_model(folder).facts
    assert (facts["epochs"], facts["best_epoch"]) == (last, best)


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
