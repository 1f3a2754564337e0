import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

import noisyfs
from noisyfs.core.spans import spans_of, tags_of
from noisyfs.models.recommended import sampling, slots
from noisyfs.models.recommended.metatrain import ScorerWeights, metatrain
from noisyfs.models.recommended.practice import practice_corpus
from tests.support.builders import DEMO_TEST_ROWS, marked, read_rows, write

SUPPORT, QUERIES = DEMO_TEST_ROWS[::4], DEMO_TEST_ROWS[1::4]
TOKENS = [list(row.tokens) for row in QUERIES]


@pytest.fixture(scope="module")
def model(_isolated):
    return noisyfs.load_model()


def answers(model, queries=TOKENS):
    return [(found.intent, found.tags) for found in model.predict(queries)]


def exact_matches(model):
    return sum(a == (q.intent, list(q.tags)) for a, q in zip(answers(model), QUERIES, strict=True))


def test_it_learns_intents_and_slots_from_ten_examples(model):
    found = model.fit([row.to_row() for row in SUPPORT]).predict(TOKENS)
    assert sum(f.intent == q.intent for f, q in zip(found, QUERIES, strict=True)) >= 38
    assert exact_matches(model) >= 24
    assert all(
        f.tags == tags_of(spans_of(f.tags), len(t)) for f, t in zip(found, TOKENS, strict=True)
    )


def test_a_prediction_depends_on_no_other_query_no_row_order_and_no_earlier_fit(model):
    together = answers(model.fit(SUPPORT))
    model.fit([marked("hello [there](place)", "greet")])
    assert answers(model)[0][0] == "greet"
    model.fit(SUPPORT[::-1])
    assert [answers(model, [tokens])[0] for tokens in TOKENS] == together


def test_a_request_of_no_intent_is_out_of_scope(model):
    known, *others = model.fit(SUPPORT).predict(["wake me up at six", "how tall is a giraffe", ""])
    assert known.in_scope and 0.8 < known.confidence <= 1
    assert not any(other.in_scope or other.confidence >= 0.5 for other in others)
    assert sum(found.in_scope for found in model.predict(TOKENS)) >= len(TOKENS) - 2


@pytest.mark.parametrize("others", [0, 3])
def test_an_intent_that_holds_most_rows_does_not_take_every_request(model, others):
    trains = [row for row in DEMO_TEST_ROWS if row.intent == "find_train"]
    alarms = [row for row in DEMO_TEST_ROWS if row.intent == "set_alarm"]
    model.fit(trains[1:] + alarms[:others])
    assert not any(found.in_scope for found in model.predict(["yes", "no", "um"]))
    assert model.predict([trains[0].tokens])[0].in_scope
    if others:
        assert {p.intent for p in model.predict([r.tokens for r in alarms[-5:]])} == {"set_alarm"}


def test_a_saved_model_solves_and_encodes_only_the_query(model, monkeypatch):
    monkeypatch.setattr(sampling, "TAGGER_TOKENS", 150)
    monkeypatch.setattr(slots, "_TOKENS_AT_HAND", 300)
    expected = answers(model.fit(SUPPORT))
    model.save("saved")
    monkeypatch.setattr("scipy.linalg.lu_factor", None)
    loaded = noisyfs.load_model("saved")
    assert answers(loaded) == expected
    assert set(loaded.embedder._recent) == {row.tokens for row in QUERIES}
    assert len(loaded._slots._taggers) < len(loaded._slots.heads)


def test_fit_and_predict_import_no_torch():
    script = (
        "import noisyfs, sys\n"
        "noisyfs.load_model().fit(noisyfs.read_corpus('demo')[::20]).save('m')\n"
        "noisyfs.parse(noisyfs.load_model('m'), ['wake me at six'])\n"
        "assert not {'torch', 'transformers'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_odd_inputs(model):
    silent = noisyfs.Utterance("x", "", (), (), "set_alarm")
    queries = [[], ["\u200b"], ["at", "six"] * 200]
    assert [len(tags) for _, tags in answers(model.fit([silent, *SUPPORT]), queries)] == [0, 1, 400]
    assert answers(model.fit([silent]), [["hi"]]) == [("set_alarm", ["O"])]
    assert model.predict([]) == []
    with pytest.raises(noisyfs.NoisyfsError, match="at least one example"):
        model.fit([])


def test_a_long_text_is_tagged_to_its_end(model):
    ((_, tags),) = answers(model.fit(SUPPORT), ["find a train to Leeds " * 52 + "or to New York"])
    assert tags[-2:] == ["B-destination", "I-destination"]


def test_requests_from_many_threads_get_the_same_answers_in_bounded_memory(monkeypatch):
    monkeypatch.setattr("noisyfs.models.embeddings.base._RECENT_BYTES", 200_000)
    small = noisyfs.load_model(encoder="small").fit(SUPPORT)
    with ThreadPoolExecutor(3) as pool:
        found = list(pool.map(lambda tokens: answers(small, [tokens])[0], TOKENS))
    assert found == answers(small)
    assert set(small.embedder._held) == {row.tokens for row in SUPPORT}
    assert len(small.embedder._recent) < len(TOKENS) / 2


def test_a_slice_of_a_german_corpus_makes_a_german_model():
    german = noisyfs.read_corpus(
        write("de.csv", "text,intent\nWeck mich um sechs,wecker\n"), language="de"
    )
    small = noisyfs.load_model(encoder="small").fit(list(german))
    assert small.language == small.repair.language == "de"
    assert "multilingual" in small.describe()["settings"]["encoder"]


def test_intent_only_data(model):
    model.fit([{"tokens": row.tokens, "intent": row.intent} for row in SUPPORT])
    assert answers(model, [["send", "ann", "$5"]]) == [("transfer_money", ["O"] * 3)]


def test_label_names_can_be_ignored():
    blind = noisyfs.load_model(label_names=False)
    renamed = [replace(row, intent=f"x{row.intent[::-1]}") for row in SUPPORT]
    expected = [
        (f"x{intent[::-1]}", tags) for intent, tags in answers(blind.fit(SUPPORT), TOKENS[:8])
    ]
    assert answers(blind.fit(renamed), TOKENS[:8]) == expected
    assert blind.describe()["reads_label_names"] is False


def test_a_large_corpus_is_tagged_intent_by_intent(model, monkeypatch):
    monkeypatch.setattr(sampling, "TAGGER_TOKENS", 150)
    assert exact_matches(model.fit(SUPPORT)) >= 22
    assert len(model._slots._taggers) == 4


def test_fit_save_load_and_predict(model, cli):
    noisyfs.write_corpus(SUPPORT, "mine.yml")
    assert "noisyfs fit" in cli("predict hello", code=1).stderr
    cli("fit mine.yml")
    fitted = model.fit(noisyfs.read_corpus("mine.yml"))
    assert answers(noisyfs.load_model("noisyfs-model")) == answers(fitted)
    (row,) = read_rows(cli("predict --json", "Find a train to New York, please").stdout)
    assert (row["intent"], row["slots"]) == (
        "find_train",
        [
            {
                "slot": "destination",
                "value": "New York",
                "resolved": None,
                "candidates": [],
                "start": 16,
                "end": 24,
            }
        ],
    )
    assert "set_alarm (confidence " in cli("predict", input="wake me at 7\n").stdout


def test_other_folders_are_neither_overwritten_nor_loaded(model):
    write("theirs/model.safetensors", "something else")
    for action in (model.save, noisyfs.load_model):
        with pytest.raises(noisyfs.NoisyfsError, match="not a noisyfs model"):
            action("theirs")


def test_conditions_scored_later_join_the_stored_result(bench, model):
    for condition in ("asr", "clean"):
        result = noisyfs.evaluate(model, bench, conditions=[condition], episodes=1)
    stored = json.loads(result.path.read_text())
    assert list(stored["conditions"]) == ["clean", "asr"]
    assert stored["model"]["reads_label_names"] is True


def test_a_subclass_is_never_given_its_parents_stored_answers(bench, model):
    class Contrary(type(model)):
        def predict(self, queries):
            return [noisyfs.Prediction("none", ["O"] * len(tokens)) for tokens in queries]

    options = {"conditions": ["clean"], "episodes": 1, "seeds": [0], "name": "same"}
    results = (
        noisyfs.evaluate(m, bench, **options)
        for m in (model, Contrary(model.settings, model.language))
    )
    assert [r.scores()["intent_accuracy"]["mean"] > 0 for r in results] == [True, False]


def test_noise_aware_fitting_adds_variants_of_the_support_alone(model):
    def examples(fitted):
        return len(fitted.state()["intents/sentences"]) - len({row.intent for row in SUPPORT})

    assert 1.5 * len(SUPPORT) < examples(model.fit(SUPPORT)) <= 2 * len(SUPPORT)
    shouted = [[token.upper() for token in tokens] for tokens in TOKENS]
    assert answers(model, shouted) == answers(model)
    assert examples(noisyfs.load_model(noise_aware=False).fit(SUPPORT)) == len(SUPPORT)


def test_meta_training_lowers_the_loss(model):
    group = {intent: rows[:16] for intent, rows in practice_corpus()["home"].items()}
    losses = metatrain(
        ScorerWeights(768, noise_aware=True), model.embedder, dict.fromkeys("abc", group), steps=30
    )
    assert sum(losses[-5:]) < 0.7 * sum(losses[:5])
