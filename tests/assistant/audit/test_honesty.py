"""No figure may flatter, and nothing of the user's may be changed or lost."""

import json
import random
import threading
from dataclasses import replace
from pathlib import Path

import pytest

import noisyfs
from noisyfs import NoisyfsError
from noisyfs.assistant.crossvalidation import assign_folds
from noisyfs.assistant.sample import even_sample
from noisyfs.language import ENGLISH
from noisyfs.models.base import BuiltInModel
from tests.support.audits import BANK, SPEECH, audit
from tests.support.builders import DEMO, marked, write
from tests.support.models import Overlap
from tests.support.speech import Scripted, scripted

WORDS = sorted({t for row in DEMO for t in row.tokens if t.isalpha() and len(t) > 4})


def random_requests(count):
    """Requests of four words each, whose intents say nothing about them."""
    draw = random.Random(0)
    return [(" ".join(draw.sample(WORDS, 4)), f"intent{n % 4}") for n in range(count)]


class Memoriser(Overlap, BuiltInModel):
    """Stands in for a built-in model that has been fitted."""

    _fit = _predict = state = restore = None

    def __init__(self, rows):
        self.fit(rows)


Memoriser.__abstractmethods__ = frozenset()


def test_random_intents_on_templates_score_near_chance():
    intents = {}
    for text, intent in random_requests(60):
        intents.setdefault(intent, []).append(f"{text} {{city}}")
    slots = [{"name": "city", "type": "CITY"}]
    cities = [{"name": {"value": name}} for name in ("Oslo", "Lima", "Reno", "Bern")]
    model = {
        "intents": [{"name": n, "slots": slots, "samples": s} for n, s in intents.items()],
        "types": [{"name": "CITY", "values": cities}],
    }
    skill = write("en-US.json", json.dumps({"interactionModel": {"languageModel": model}}))
    found = audit(skill, speech=scripted({}), model=Overlap())
    assert found["audited"] >= 120
    assert found["clean"]["intent_accuracy"] < 45
    low, high = found["acceptance"]["interval"]
    assert high - low > 18  # that of 60 templates, and not of all their fills


def test_random_intents_on_a_hardened_table_score_near_chance():
    requests = random_requests(60)
    lines = [f"{text},{intent}," for text, intent in requests]
    lines += [f"{text}{end},{intent},{text}" for text, intent in requests for end in "sy"]
    table = write("hardened.csv", "\n".join(["text,intent,heard_from", *lines]))
    found = audit(table, speech=scripted({}), model=Overlap())
    assert found["clean"]["intent_accuracy"] < 45
    assert (found["utterances"], found["audited"]) == (180, 60)


def test_folds_keep_groups_and_equal_texts_together_and_can_be_kept():
    rows = [replace(row, source=f"template {n // 3}") for n, row in enumerate(DEMO[:60])]
    rows.append(replace(rows[0], source="template 9"))
    folds = assign_folds(rows)
    assert folds[rows[0].group] == folds[rows[-1].group]
    assert set(folds.values()) == set(range(5))
    assert assign_folds([*DEMO[100:130], *rows], folds).items() >= folds.items()


def test_the_model_never_saw_what_it_is_scored_on():
    asked = []

    class Spy(Overlap):
        def predict(self, queries):
            keys = {ENGLISH.text_key(" ".join(tokens)) for tokens in queries}
            assert not keys & {ENGLISH.text_key(row.text) for row in self.support}
            asked.extend(keys)
            return super().predict(queries)

    found = audit([*BANK, marked("An agent, now!", "agent")], speech=scripted({}), model=Spy())
    assert found["audited"] == len(asked) == len(BANK)
    assert found["held_out"]


def test_a_new_row_displaces_at_most_one_of_the_sample():
    before = set(even_sample(DEMO[1:], 100))
    assert len(before - set(even_sample(DEMO, 100))) <= 1


def test_a_model_fitted_on_the_corpus_is_not_presented_as_held_out():
    model = Memoriser(BANK[2:])
    found = audit(page="a.html", model=model)
    assert (found["cross_validated"], found["held_out"]) == (False, False)
    assert found["seen_in_training"] == len(BANK) - 2
    assert "Not held out" in Path("a.html").read_text()
    assert model.support == BANK[2:]
    assert audit(BANK[:2], model=model)["held_out"]


def test_the_callers_model_is_left_as_it_is():
    model = Overlap()
    model.fit(DEMO[:5])
    state = dict(vars(model))
    assert audit(model=model)["cross_validated"]
    assert vars(model) == state
    model.lock = threading.Lock()
    with pytest.raises(NoisyfsError, match="cannot be copied"):
        audit(model=model)


def test_the_noise_that_is_asked_for_is_applied_or_refused():
    class Listener(Scripted):
        def recognise(self, clip):
            return clip.draft if clip.samples.std() < 0.01 else "noise"

    class Hum(type(SPEECH.tts)):
        settings = property(lambda _: {"engine": "hum"})

        def speak(self, text, voice, rate):
            return super().speak(text, voice, rate) + 0.3

    speech = noisyfs.Speech(tts=Hum(), asr=Listener("hum"))
    assert audit(speech=speech)["acceptance"]["mean"] == 100
    assert audit(speech=replace(speech, snr_db=5))["acceptance"]["mean"] == 0
    assert audit(speech=replace(speech, preset="car"), presets=None)["presets"] == ["car"]
    with pytest.raises(NoisyfsError, match="acoustics do not apply"):
        audit(speech=noisyfs.Speech(asr="simulated", snr_db=5))


@pytest.mark.parametrize("model", [{}, {"model": Overlap()}])
def test_one_example_and_one_text_under_two_intents_are_named_and_kept_out_of_the_gate(model):
    rows = [*BANK, marked("hello", "greet"), marked("help", "agent"), marked("Help!", "send_money")]
    found = audit(rows, speech=scripted({}), fail_under={"intent_accuracy": 100}, **model)
    assert found["gate"]["passed"]
    assert found["faults"]["one_example"] == ["greet"]
    assert found["faults"]["two_intents"] == [{"text": "help", "intents": ["agent", "send_money"]}]
    assert sum(found["unscored"].values()) == 3


def test_rows_that_differ_only_in_a_sign_or_a_symbol_are_all_audited():
    values = ("-4", "4", "1.5", "15", "C++", "C#")
    found = audit([marked(f"set it to [{value}](level)") for value in values], model=Overlap())
    assert {command["values"][0]["value"] for command in found["commands"]} == set(values)


@pytest.mark.parametrize("option", ["page", "junit"])
def test_only_its_own_unedited_output_is_replaced(option):
    own = write("domain.yml", "mine")
    own.chmod(0o600)
    with pytest.raises(NoisyfsError, match="--overwrite"):
        audit(**{option: own})
    assert own.read_text() == "mine"
    audit(**{option: own}, overwrite=True)
    audit(**{option: own})
    assert own.stat().st_mode & 0o777 == 0o600
    noisyfs.write_corpus(BANK, "nlu.yml")
    with pytest.raises(NoisyfsError, match="is an input"):
        audit("nlu.yml", **{option: "nlu.yml"}, overwrite=True)
