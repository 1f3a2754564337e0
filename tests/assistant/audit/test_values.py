"""Each value is judged, and blamed on the right part; the catalogue is spoken too."""

import json
import re
from datetime import datetime, timedelta
from itertools import count
from pathlib import Path

import pytest

import noisyfs
from noisyfs import NoisyfsError
from tests.support.audits import BANK, DRUGS, PHARMACY, Rewriter, audit, bot, pharmacist
from tests.support.builders import marked, write, write_rows
from tests.support.nlu import Keywords, standing_in
from tests.support.speech import scripted


def faults(cases):
    return {(f["slot"], f["outcome"], f["got"], f["by"]) for case in cases for f in case["faults"]}


def test_each_value_is_right_missing_wrong_or_invented_and_has_a_culprit():
    nlu = bot()
    nlu.values |= {"debit": ("card", "Visa"), "now": ("payee", "Niamh")}
    found = audit(model=nlu)
    assert faults(found["failing_cases"]) == {
        ("amount", "wrong", "fifty", "recogniser"),
        ("payee", "missing", None, "recogniser"),
        ("card", "missing", None, "recogniser"),
        ("card", "wrong", "Visa", "NLU"),
        ("payee", "invented", "Niamh", "NLU"),
    }
    # Of 38 cases: fifteen three times, debit four times, and "an agent now" twice.
    assert found["wrong_value"]["mean"] == found["heard"]["wrong_value"] == round(900 / 38, 2)
    by_slot = {row["slot"]: row["wrong_value"] for row in found["slot_outcomes"]}
    assert by_slot == {"card": 28.57, "amount": 16.67, "payee": 10}
    assert found["confusable"][0] == {"slot": "card", "values": ["debit", "Visa"], "confused": 4}
    assert [row["name"] for row in found["by_voice"]] == ["voice0", "voice1"]


def test_a_value_that_was_only_suggested_counts_as_asked():
    found = audit(repair=Rewriter.of({}, {"Katie": ("payee", "Katy")}), max_values=0)
    assert found["blame"]["recogniser"] == {"missing": 2, "asked": 6, "wrong": 3, "invented": 0}


def test_a_repair_that_spoils_a_case_which_already_failed_is_blamed(cli):
    speech = scripted({"Katy": "Katie", "ten": "10"})
    nlu = bot()
    nlu.values["10"] = ("amount", "ten")
    found = audit(BANK, "a.html", speech, model=nlu, repair=Rewriter.of({"10": "fifty"}))
    broken = [case for case in found["comparison"]["newly_broken"] if "Katy" in case["text"]]
    assert ("amount", "wrong", "fifty", "repair") in faults(broken)
    assert ("payee", "missing", None, "recogniser") in faults(broken)
    page = Path("a.html").read_text()
    assert "amount wrong, by the repair" in page
    assert "Nothing is newly broken" not in page


def test_a_case_whose_intent_alone_improves_is_not_fixed():
    speech = scripted({"send": "sent", "Katy": "Katie"})
    found = audit(BANK, "a.html", speech, repair=Rewriter.of({"sent": "send"}), max_values=0)
    fixed = found["comparison"]["newly_fixed"]
    assert len(fixed) == found["comparison"]["overall"]["command_acceptance"]["fixed"] == 6
    assert all(case["accepted"] for case in fixed)
    assert "Newly fixed: 6<" in Path("a.html").read_text()


def test_text_alone_stands_beside_audio_and_the_held_out_gain_beside_this_one():
    check = {"command_acceptance": {"before": 70, "text": 72, "audio": 80}}
    repair = Rewriter.of({"Amecks": "Amex"}, with_audio={"Katie": "Katy"}, check=check)
    found = audit(page="a.html", repair=repair)
    assert [
        (row["name"], row["command_acceptance"], row["held_out_acceptance"])
        for row in found["deployments"]
    ] == [("before", 73.68, 70), ("text", 78.95, 72), ("audio", 92.11, 80)]
    page = Path("a.html").read_text()
    assert all(
        part in page for part in ("+18.4 points here", "gained +10.0", "Expect the held-out")
    )
    assert audit(repair=repair, listen=False)["acceptance"]["mean"] == 78.95


class Duckling:
    """Answers as Rasa does with a CRF that knows roles, and Duckling after it."""

    def __init__(self, today="2027-01-04"):
        self.today, self.minutes = datetime.fromisoformat(today), count()

    def parse(self, text):
        entities = []

        def add(pattern, entity, value=lambda match: match[0], **more):
            for m in re.finditer(pattern, text):
                place = {"start": m.start(), "end": m.end()}
                entities.append({"entity": entity, "value": value(m), **place, **more})

        add("Oslo", "city", role="to")
        add("Oslo", "city")
        add(r"(?<=[$£])\d+", "amount-of-money")
        for sign in "$£":
            add(
                rf"[{sign}](\d+)",
                "amount-of-money",
                lambda m: int(m[1]),
                additional_info={"unit": sign},
            )
        for word, days in (("tomorrow", 1), ("today", 0)):
            add(word, "time", lambda _, days=days: (self.today + timedelta(days)).isoformat())
        soon = self.today + timedelta(hours=2, minutes=next(self.minutes))
        add("in two hours", "time", lambda _: soon.isoformat())
        return {"intent": {"name": "book"}, "entities": entities}


TRIPS = [
    marked(
        'fly to [Oslo]{"entity": "city", "role": "to"} [tomorrow](time) for [$20](amount-of-money)',
        "book",
    ),
    marked("book it [in two hours](time)", "book"),
]


def test_converted_values_are_judged_by_the_answer_to_the_written_text():
    found = audit(TRIPS, speech=scripted({"book": "Book"}), model=Duckling())
    assert (found["clean"]["command_acceptance"], found["acceptance"]["mean"]) == (100, 100)
    old = write("old.json", json.dumps(found))
    assert audit(TRIPS, speech=None, model=Duckling("2027-03-01"), baseline=old)["gate"]["passed"]
    speech = scripted({"tomorrow": "today"}, {"$20": "£20"}, {"$20": "$12"})
    assert {
        fault[:3]
        for fault in faults(audit(TRIPS, speech=speech, model=Duckling())["failing_cases"])
    } == {
        ("time", "wrong", "2027-01-04T00:00:00"),
        ("amount-of-money", "wrong", 20),
        ("amount-of-money", "wrong", 12),
    }


def test_a_conversion_is_trusted_in_a_log_with_no_transcript_if_its_words_were_heard():
    heard = ("book it tomorrow", "book it today")
    rows = [{"hypothesis": text, "intent": "book", "time": "tomorrow"} for text in heard]
    found = audit(TRIPS, speech=None, model=Duckling(), hypotheses=write_rows("log.jsonl", rows))
    assert [case["heard"] for case in found["failing_cases"]] == ["book it today"]


@pytest.mark.parametrize(
    ("said", "given", "is_right"),
    [
        ("tomorrow", "2027-01-05", True),
        ("half past eight", "08:30", True),
        ("two hours", "PT2H", True),
        ("twenty dollars", "20.00 USD", True),
        ("fifteen", 50, False),
        ("8:15", "8:50", False),
        ("25 mcg", "25 mg", False),
        ("hydroxyzine", "hydralazine", False),
        ("4471902", 4471903, False),
    ],
)
def test_another_value_in_writing_is_no_conversion(said, given, is_right):
    nlu = type("Fixed", (), {"parse": lambda _, text: ("set", {"value": given})})()
    found = audit([marked(f"set [{said}](value)", "set")], speech=scripted({}), model=nlu)
    assert found["acceptance"]["mean"] == 100 * is_right


def test_requests_with_no_labels_show_what_changes_when_they_are_heard():
    requests = write("requests.txt", "\n".join(row.text for row in BANK))
    found = audit(requests, "a.html")
    assert (found["unlabelled"], found["acceptance"]["mean"]) == (True, 73.68)
    assert found["wrong_values"][0]["got"] == "fifty"
    assert [row["value"] for row in found["misheard_values"]] == ["fifteen", "Amex", "Katy"]
    old = write("old.json", json.dumps(found))
    assert audit(requests, baseline=old)["gate"]["passed"]
    assert not audit(requests, baseline=old, model=bot(without="agent"))["gate"]["passed"]
    with pytest.raises(NoisyfsError, match="no labels"):
        audit(requests, model="recommended")


def test_a_bot_that_never_names_an_intent_stops_the_audit():
    with standing_in(Keywords({})) as server, pytest.raises(NoisyfsError, match="Rasa Pro"):
        audit(endpoint=server.url)


@pytest.mark.parametrize("code", ["[4471902](number)", "4471902"])
def test_a_code_is_spoken_digit_by_digit(code):
    found = audit([marked(f"refill prescription number {code}", "refill")], speech=scripted({}))
    assert "four four seven, one nine zero two" in found["commands"][0]["cases"][0]["heard"]
    assert found["misheard_values"] == []


def test_a_wrong_value_ranks_above_a_garbled_one_and_another_currency_is_wrong():
    rows = [
        marked("send [ninety dollars](amount)", "send"),
        marked("send [ten pounds](amount)", "send"),
        marked("send it at [half past eight](time)", "send"),
    ]
    garbled = {"past": "pass", "eight": "state"}
    scripts = [garbled | {"ninety": "$19", "dollars": ""}, garbled | {"pounds": "dollars"}]
    found = audit(rows, speech=scripted(*scripts, *[garbled] * 6))["misheard_values"]
    assert {row["value"]: row["kind"] for row in found[:2]} == {
        "ninety dollars": "number",
        "ten pounds": "unit",
    }
    assert (found[2]["kind"], found[2]["rank"]) == ("garbled", 3)


def test_values_that_tie_for_first_are_heard_again():
    starts = ("refill", "please refill", "kindly refill", "go refill", "do refill")
    rows = [marked(f"{s} [{drug}](drug)", "refill") for s, drug in zip(starts, DRUGS, strict=False)]
    found = audit(rows, speech=scripted(dict.fromkeys(DRUGS[:2], "something")), model=pharmacist())
    assert [row["hearings"] for row in found["misheard_values"]] == [5, 5]
    assert found["acceptance"]["cases"] == len(found["commands"]) == 5


def listed(values):
    return noisyfs.Catalogue.from_values({"drug": values})


def test_listed_values_are_spoken_and_kept_out_of_the_headline():
    speech = scripted({"prednisolone": "prednisone"})
    found = audit(PHARMACY[:3], speech=speech, model=pharmacist(), catalogue=listed(DRUGS))
    assert (found["acceptance"]["mean"], found["audited"]) == (100, 3)
    assert found["coverage"]["spoken"] == found["coverage"]["values"] == len(DRUGS)
    assert found["wrong_values"][0].items() >= {"got": "prednisone", "by": "recogniser"}.items()
    assert found["verdict"].startswith("Not safe yet")


def test_the_riskiest_values_go_first_within_the_budget_and_neighbours_are_spoken():
    everyday = ["water", "sugar", "coffee", "butter", "orange", "salt", "rice", "milk", "honey"]
    values = listed([*everyday, "Danny", "Manny", "clobazam", "clonazepam"])
    found = audit(PHARMACY[:3], model=pharmacist(), catalogue=values, max_values=4)
    spoken = {c["values"][0]["value"] for c in found["commands"] if c.get("kind") == "listed"}
    assert spoken == {"Danny", "Manny", "clobazam", "clonazepam"}
    assert len(audit(PHARMACY, catalogue=values, max_utterances=12)["commands"]) == 12
    eager = type("Eager", (), {"parse": lambda _, text: ("refill", {"drug": "Danny"})})()
    coverage = audit(PHARMACY[:3], model=eager, catalogue=values)["coverage"]
    assert coverage["neighbours_replaced"] == coverage["neighbours"] > 0


def test_a_log_names_slots_loosely_needs_no_id_and_has_its_other_columns_named(caplog):
    rows = [marked(f"a [{drink}](coffeeDrink)", "order") for drink in ("latte", "mocha")]
    nlu = Keywords({"a": "order"}, {name: ("coffeeDrink", name) for name in ("latte", "mocha")})
    table = "Hypothesis,Intent,Coffee Drink,Cup Size,Speaker\na latte,order,latte,big,x\n"
    log = write("log.csv", table + "a mocha,Order.,latte,,y\n")
    found = audit(rows, speech=None, model=nlu, hypotheses=log)
    assert [(row["name"], row["wrong_value"]) for row in found["by_voice"]] == [
        ("y", 100),
        ("x", 0),
    ]
    assert "ignored the columns cup_size" in caplog.text
    scored = [{"hypothesis": "a latte", "intent": "order", "confidence": c} for c in (0.9, 0.8)]
    found = audit(rows, speech=None, model=nlu, hypotheses=write_rows("log.jsonl", scored))
    assert found["acceptance"]["cases"] == 2


def test_the_page_gives_a_verdict_and_next_steps_and_says_what_takes_its_files(visit):
    found = audit(page="a.html")
    page = visit("a.html")
    assert page.inner_text("#verdict") == found["verdict"]
    assert found["verdict"].startswith("Not safe yet: 7.9% of requests get a wrong value")
    assert "noisyfs harden" in page.inner_text("#next li")
    assert "vocabulary.txt has a phrase a line, for a recogniser's hints" in page.inner_text("main")


def test_help_describes_each_option_and_a_misspelt_one_is_refused():
    assert "max_utterances: A larger corpus is sampled" in noisyfs.audit.__doc__
    with pytest.raises(TypeError, match="max_utterance'"):
        audit(max_utterance=3)
