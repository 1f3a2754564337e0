from pathlib import Path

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
from tests.support.builders import marked

MODELS = Path(__file__).parents[2] / "models"
SMALL_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"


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


@pytest.mark.parametrize("name", ["proto", "maml", "finetune", "recommended"])
def test_a_reference_folder_holds_the_default_settings(name):
    assert find_settings(MODELS / name) == find_settings(name)


def test_the_papers_schedule_has_its_literal_rates():
    found = find_settings("maml", {"schedule": "paper"})
    assert found.schedule_in_force == Schedule(30, 100, 100, 30, None)
    assert found.rates == Rates(0.003, 0.01, 0.01, 10)
