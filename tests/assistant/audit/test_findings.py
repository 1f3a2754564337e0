import json
import subprocess
import sys

import pytest

import noisyfs
from noisyfs.assistant.audit import faults
from noisyfs.corpus.catalogue import Catalogue
from noisyfs.hypotheses.listener import open_listener
from noisyfs.language import ENGLISH
from noisyfs.scoring.rows import answers_for, score_rows
from tests.support.audits import BANK, audit, bank_repair, bot
from tests.support.builders import DEMO, DEMO_TEST_ROWS, marked, write
from tests.support.models import Overlap
from tests.support.nlu import Keywords, standing_in
from tests.support.speech import scripted


def by_value(rows, field):
    return {row["value"]: row[field] for row in rows}


def test_an_endpoint_gets_the_raw_text_and_is_scored_on_canonical_values():
    rows = [*BANK, marked("I don't want an agent, OK?", "agent")]
    with standing_in(bot()) as server:
        found = audit(rows, endpoint=server.url)
    assert "I don't want an agent, OK?" in server.texts
    assert len(server.texts) == len(set(server.texts))
    # Katy fails six times, fifteen twice more, and Amex twice.
    assert found["acceptance"]["mean"] == found["heard"]["command_acceptance"] == 75
    assert found["acceptance"]["interval"][0] < 75 < found["acceptance"]["interval"][1]
    assert (found["clean"]["command_acceptance"], found["heard"]["intent_accuracy"]) == (100, 100)
    assert (found["model"], found["held_out"]) == (f"{server.url}/model/parse", None)
    assert len(found["failing_cases"]) == 10
    wrong = next(case for case in found["failing_cases"] if case["heard"].endswith("Niamh"))
    assert wrong["expected"]["values"][0] == {"slot": "amount", "value": "fifteen"}
    assert {"slot": "amount", "value": "fifty"} in wrong["got"]["values"]


@pytest.mark.parametrize(
    ("slots", "acceptance"),
    [
        ({"city": "NYC", "n": 2}, 100),
        ([{"slot": "n", "value": "two"}, {"slot": "city", "value": "x", "resolved": "NYC"}], 100),
        ({"city": "NYC", "n": 2, "duckling": {"from": 1}}, 100),
        ({"city": "the big apple", "n": 2}, 0),
        ({"city": "NYC", "n": -2}, 0),
        ({"city": "NYC", "n": [2, 2]}, 0),
        ({"city": "NYC"}, 0),
    ],
)
def test_a_class_with_one_method_must_give_exactly_the_labelled_values(slots, acceptance):
    class Mine:
        def parse(self, text):
            return {"intent": "fly", "slots": slots}

    row = marked('[two](n) to [the big apple]{"entity": "city", "value": "NYC"}', "fly")
    found = audit([row], model=Mine())
    assert (found["acceptance"]["mean"], found["heard"]["slot_f1"]) == (acceptance, None)
    assert found["ignored_slots"] == ["duckling"] * ("duckling" in slots)


def test_a_class_that_fails_is_an_error_and_not_a_wrong_answer():
    class Flaky(Keywords):
        def parse(self, text):
            return {"intent": {"a": 1}[text] if "Katie" in text else "agent"}

    with pytest.raises(noisyfs.NoisyfsError, match=r"Flaky failed on 'send .* Katie'.*KeyError"):
        audit(model=Flaky({}))


def test_span_metrics_are_those_of_a_benchmark():
    model, rows = Overlap(), DEMO_TEST_ROWS[::6]
    model.fit(DEMO_TEST_ROWS[1::4])
    fixed = type("Fixed", (), {"predict": staticmethod(model.predict)})()
    speech = scripted({"to": "two too", "the": "a"})
    listener = open_listener(speech, ENGLISH, ["clean"])
    heard = [each.heard for each in listener.hear(listener.grid(rows))]
    wanted = score_rows(rows, heard, answers_for(model, heard))
    found = audit(rows, speech=speech, model=fixed)["heard"]
    for name in ("intent_accuracy", "slot_f1", "plain_slot_f1", "exact_match", "value_survival"):
        assert found[name] == pytest.approx(wanted[name], abs=0.011), name


def test_a_wrong_amount_comes_before_a_homophone_that_is_far_more_common():
    rows = audit()["misheard_values"]
    assert [(row["value"], row["kind"], row["break_rate"]) for row in rows] == [
        ("fifteen", "number", 50),
        ("Amex", "garbled", 50),
        ("Katy", "homophone", 100),
    ]
    assert (rows[0]["rank"], rows[0]["tied"]) == (1, False)


def test_a_wrong_value_leads_and_those_that_the_evidence_cannot_order_share_a_rank():
    speech = scripted({"Visa": "veal", "Amex": "annex"}, {"debit": "Visa"})
    rows = audit(speech=speech)["misheard_values"]
    assert by_value(rows, "kind") == {"debit": "other_value", "Visa": "garbled", "Amex": "garbled"}
    assert [(row["rank"], row["tied"]) for row in rows] == [(1, False), (2, True), (2, True)]


def test_a_mishearing_that_the_nlu_recovers_from_does_little_harm():
    wiser = bot()
    wiser.values["annex"] = ("card", "Amex")
    rows = audit(speech=scripted({"Visa": "veal", "Amex": "annex"}), model=wiser)["misheard_values"]
    assert list(by_value(rows, "recovered").items()) == [("Visa", 0), ("Amex", 2)]


def test_spelling_is_kept_apart_and_only_safe_synonyms_are_suggested():
    found = audit(speech=scripted({"ten": "10", "Amex": "Amecks", "fifteen": "fifty"}))
    assert by_value(found["respelled_values"], "heard_as") == {"ten": [("10", 3)]}
    assert by_value(found["synonyms"], "synonyms") == {"Amex": ["amecks"]}
    assert found["vocabulary"] == ["Amex"]


def test_a_catalogue_turns_a_garbled_value_into_another_known_one():
    speech = scripted({"Katy": "Kathy"})
    assert by_value(audit(speech=speech)["misheard_values"], "kind") == {"Katy": "garbled"}
    found = audit(speech=speech, catalogue=write("more.csv", "slot,value\npayee,Kathy\n"))
    assert by_value(found["misheard_values"], "kind") == {"Katy": "other_value"}


def test_a_repair_is_shown_before_and_after():
    found = audit(repair=bank_repair())
    shift = found["comparison"]["overall"]["command_acceptance"]
    assert (shift["before"], shift["fixed"], shift["broken"]) == (73.68, 7, 0)
    assert shift["after"] == found["acceptance"]["mean"]
    assert [row["value"] for row in found["misheard_values"]] == ["fifteen"]
    assert found["comparison"]["newly_fixed"][0]["heard_before"] != ""
    assert found["gate"]["passed"]


def test_the_faults_of_the_corpus_are_named():
    rows = [
        *BANK,
        marked("please frezee my [Visa](card)", "freeze_card"),
        marked("I recieved no agent", "agent"),
        marked("send [ten](amount) dollars to [Katie](payee)", "send_money"),
        marked("send [ten](amount) dollars to [Siobhna](payee)", "send_money"),
        *(marked(text, "greet") for text in ("hello", "hi there")),
    ]
    found = audit(rows)["faults"]
    assert {typo["word"]: typo["suggestion"] for typo in found["typos"]} == {
        "frezee": "freeze",
        "recieved": "received",
        "siobhna": "siobhan",
    }
    assert {"slot": "payee", "values": ["Katy", "Katie"]} in found["sound_alikes"]
    assert {"slot": "amount", "values": ["fifteen", "fifty"]} in found["sound_alikes"]
    assert [each["intent"] for each in found["failing_in_writing"]] == ["greet"]
    assert faults.typos(DEMO, Catalogue(), ENGLISH) == []


def test_a_repeated_audit_of_an_endpoint_imports_no_heavy_library():
    noisyfs.write_corpus(BANK, "nlu.yml")
    program = """if True:
        import json, sys, noisyfs
        from tests.support.speech import scripted
        speech = scripted({"Katy": "Katie"})
        noisyfs.audit("nlu.yml", "a.html", speech, endpoint=sys.argv[1], presets=["clean"])
        print(json.dumps(sorted(sys.modules)))
    """
    with standing_in(bot()) as server:
        audit("nlu.yml", "a.html", scripted({"Katy": "Katie"}), endpoint=server.url)
        command = [
            sys.executable,
            "-c",
            f"import sys; sys.path += {sys.path}\n{program}",
            server.url,
        ]
        loaded = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    assert not {"torch", "transformers", "scipy", "wordfreq", "onnxruntime"} & set(loaded)


def test_dry_run_asks_nothing_and_speaks_nothing(cli):
    noisyfs.write_corpus(BANK, "nlu.yml")
    with standing_in(bot()) as server:
        printed = cli(f"audit nlu.yml --endpoint {server.url} --asr simulated --dry-run").stdout
    assert (printed.startswith("0 clips"), server.texts) == (True, [])
