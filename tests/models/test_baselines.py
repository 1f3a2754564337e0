import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.nn.utils.rnn import pack_sequence, unpack_sequence

import noisyfs
from noisyfs.core.weights import seeded
from noisyfs.models.baselines.network import Encoder, Labels
from noisyfs.models.load import find_settings
from noisyfs.models.settings import Rates, Schedule
from noisyfs.training import pretraining as training
from tests.support.builders import marked, write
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
def test_a_baseline_trains_first_then_finds_intents_and_slots(bench, method, caplog):
    caplog.set_level("INFO", "noisyfs")
    options = {"seeds": [0], "conditions": ["clean"], "hidden_size": 128, "epochs": 1}
    options |= {"encoder": SMALL_ENCODER, "episodes_per_epoch": 3, "validation_episodes": 1}
    first = noisyfs.evaluate(method, bench, **options)
    assert first.scores()["intent_accuracy"]["mean"] > 80
    assert first.scores()["slot_f1"]["mean"] > 25  # a tagger that says only O gets 0
    assert noisyfs.evaluate(method, bench, **options) == first
    assert caplog.text.count("has no checkpoint") == 1


@given(st.lists(st.integers(1, 6), min_size=1, max_size=5))
@settings(max_examples=20)
def test_the_bilstm_gives_what_torchs_own_does(lengths):
    with seeded(0):
        encoder = Encoder(5, 3)
        words = pack_sequence([torch.randn(length, 5) for length in lengths], enforce_sorted=False)
    expected = torch.cat(unpack_sequence(encoder.lstm(words)[0]))
    assert torch.allclose(encoder(words)[1], expected, atol=1e-6)


def test_the_untrained_bilstm_keeps_which_words_are_alike():
    def likeness(vectors):
        return torch.corrcoef(vectors.detach())[~torch.eye(40, dtype=torch.bool)]

    def kept(encoder):
        states = encoder(pack_sequence(list(words.split(8))))[1]
        return torch.corrcoef(torch.stack([likeness(words), likeness(states)]))[0, 1]

    with seeded(0):
        encoder, words = Encoder(64, 32), 0.5 * torch.randn(40, 64)
        ours = kept(encoder)
        encoder.lstm.reset_parameters()
    assert ours > 0.8 and kept(encoder) < 0.6


def test_slot_classes_are_shared_between_intents():
    rows = [marked("wake me at [six](time)", "alarm"), marked("leave at [ten](time)", "taxi")]
    assert [tag for _, tag in Labels(rows).slots] == ["I-time", "O"]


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


@pytest.mark.parametrize("name", ["proto", "maml", "finetune", "recommended"])
def test_a_reference_folder_holds_the_default_settings(name):
    assert find_settings(MODELS / name) == find_settings(name)


def test_the_papers_schedule_has_its_literal_rates():
    found = find_settings("maml", {"schedule": "paper"})
    assert found.schedule_in_force == Schedule(30, 100, 100, 30, None)
    assert found.rates == Rates(0.003, 0.01, 0.01, 10)
