from typing import get_args

import pytest
import torch

import noisyfs
from noisyfs.core.spans import spans_of, tags_of
from noisyfs.models.adaptation import training
from noisyfs.models.adaptation.network import ASR, TRANSCRIPTS, MultiTaskModel, TaggerNetwork
from noisyfs.models.settings import AdaptSettings, Reconstruction, System
from noisyfs.scoring.rows import answers_for, score_rows
from tests.support.builders import DEMO_TEST_ROWS, garbled, read_rows, write, write_rows

ROWS = DEMO_TEST_ROWS
HEARD = [garbled(row.text) for row in ROWS]
TINY = {"size": 16, "epochs": 1}


@pytest.fixture
def hurried(monkeypatch):
    monkeypatch.setattr(training, "_FEWEST_STEPS_PER_EPOCH", 3)


def weights(model):
    return torch.cat([tensor.flatten() for tensor in model.network.state_dict().values()])


def test_it_learns_from_logs_and_saves_a_model_that_predict_loads(cli):
    noisyfs.write_corpus(ROWS, "mine.yml")
    write("logs.txt", "\r\n".join(["", *HEARD, "..."]))
    result = cli("adapt mine.yml --asr-output logs.txt --epochs 6 --size 48 --score-on mine.yml")
    assert f"{len(ROWS)} hypotheses" in result.stdout
    assert "Set aside 1 unlabelled rows" in result.stderr
    model = noisyfs.load_model("noisyfs-model")
    scores = score_rows(ROWS, ROWS, answers_for(model, ROWS))
    assert scores["intent_accuracy"] > 95
    assert scores["slot_f1"] > 85
    (row,) = read_rows(cli("predict --json", ROWS[0].text).stdout)
    assert row["intent"] == ROWS[0].intent
    queries = [[], ["never", "seen"], *(row.tokens for row in ROWS[:20])]
    found = model.predict(queries)
    assert [f.tags for f in found] == [model.predict([query])[0].tags for query in queries]
    assert all(
        f.tags == tags_of(spans_of(f.tags), len(q)) for f, q in zip(found, queries, strict=True)
    )
    assert "cannot fit" in cli("evaluate --dataset demo --model noisyfs-model", code=1).stderr


@pytest.mark.parametrize("system", get_args(System))
def test_each_system_learns_from_its_own_data(system, hurried):
    pairs = [{"id": row.id, "hypothesis": text} for row, text in zip(ROWS, HEARD, strict=True)]
    logs = write_rows("logs.jsonl", pairs)
    labelled = noisyfs.transcribe(ROWS[:50], hypotheses=write_rows("some.jsonl", pairs[:50]))
    facts = noisyfs.adapt(ROWS, logs, labelled_asr=labelled, system=system, **TINY).facts
    size = len(ROWS)
    assert (facts["labelled"], facts["asr_output"]) == {
        "transcripts": (size, 0),
        "projected": (2 * size, 0),
        "oracle-asr": (50, 0),
        "oracle-both": (size + 50, 0),
    }.get(system, (size, size))


def test_a_run_depends_on_its_seed_and_not_on_row_order(hurried):
    first = weights(noisyfs.adapt(ROWS, HEARD, **TINY))
    assert first.equal(weights(noisyfs.adapt(ROWS[::-1], HEARD[::-1], **TINY)))
    assert not first.equal(weights(noisyfs.adapt(ROWS, HEARD, seed=1, **TINY)))


def moved_by(task, **settings):
    """The parts that get a gradient from one reconstruction task."""
    trainee = MultiTaskModel(TaggerNetwork(8, 20, 3, 2), AdaptSettings(size=8, **settings))
    trainee.reconstruction_loss(torch.randint(20, (4, 6)), task).backward()
    moved = (name for name, p in trainee.named_parameters() if p.grad is not None)
    return {".".join(name.split(".")[:2]) for name in moved}


@pytest.mark.parametrize("reconstruction", get_args(Reconstruction))
def test_what_the_tasks_share(reconstruction):
    def shared(**settings):
        settings |= {"reconstruction": reconstruction}
        return moved_by(TRANSCRIPTS, **settings) & moved_by(ASR, **settings)

    always = {"tagger.embedding", "tagger.shared"}
    assert shared(system="separate") == always
    assert shared(adversarial=False) == always | {"reconstructors.0"}
    assert shared(system="tied") == always | {"reconstructors.0", "encoders.0"}
    assert "task_classifier.weight" in shared()


def test_the_language_model_never_sees_the_word_that_it_predicts():
    tagger, words = TaggerNetwork(8, 20, 3, 2).eval(), torch.arange(6)[None]
    before, after = (
        tagger.encode(w, tagger.private)[2] for w in (words, words.where(words != 3, 9))
    )
    assert before[:, :3, 0].equal(after[:, :3, 0])
    assert before[:, 4:, 1].equal(after[:, 4:, 1])
    assert not before[:, 3].equal(after[:, 3])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("", "needs --asr-output"),
        ("--system oracle-asr", "needs --labelled-asr"),
        ("--system transcripts --adversarial", "no adversary"),
        ("--asr-output logs.csv", "found no header row"),
        ("--asr-output empty.txt", "holds no words"),
        ("--asr-output logs.csv --out .", "left alone"),
    ],
)
def test_mistakes_are_named(cli, options, message):
    write("logs.csv", "when,what\n1,hello\n")
    write("empty.txt", "\n")
    assert message in cli(f"adapt demo {options}", code=1).stderr
