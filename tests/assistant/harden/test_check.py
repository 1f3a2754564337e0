"""How `harden` measures a repair's gain and harm, and what it turns off."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

import noisyfs
from noisyfs.assistant.harden import check
from noisyfs.assistant.harden.harm import HarmTest, is_clear_harm
from noisyfs.corpus.read import load_corpus
from noisyfs.hypotheses.hypothesis import Hypothesis
from noisyfs.repair.file import Repair, load_repair
from noisyfs.repair.strengths import Strengths
from tests.support.builders import marked, write, write_rows
from tests.support.models import Overlap
from tests.support.nlu import Keywords, standing_in
from tests.support.openai_services import as_if_remote, completion, service, tool
from tests.support.speech import Scripted, Silence, scripted

CITIES = ("Reykjavik", "Budapest", "Copenhagen", "Montevideo")
PHRASES = ("fly to {} now", "a ticket to {} please", "get me to {} soon", "book {} for the team")
ROWS = [marked(p.format(f"[{city}](city)"), "fly") for p in PHRASES for city in CITIES]
GARBLES = {"Reykjavik": "Raykjavick", "Budapest": "Boodapest"}


def bot(**more):
    values = {city: ("city", city) for city in CITIES} | more
    return Keywords({"to": "fly", "book": "fly"}, values)


def on_a_log(**options):
    noisyfs.write_corpus(ROWS, "nlu.yml")
    heard = (" ".join(GARBLES.get(word, word) for word in row.text.split()) for row in ROWS)
    rows = [
        {"reference": row.text, "hypothesis": text} for row, text in zip(ROWS, heard, strict=True)
    ]
    return noisyfs.harden("nlu.yml", hypotheses=write_rows("log.jsonl", rows), **options)


def acceptance(report, form="heard"):
    return [report["held_out"][stage][form]["command_acceptance"] for stage in ("before", "after")]


def test_the_gain_is_measured_on_texts_that_nothing_has_seen():
    class Spy(Overlap):
        def predict(self, queries):
            assert not {row.tokens for row in self.support} & set(map(tuple, queries))
            return super().predict(queries)

    report = on_a_log(model=Spy())
    assert acceptance(report) == [50, 100]
    assert acceptance(report, "written") == [100, 100]
    assert 0 < report["held_out"]["gain"]["interval"][0] < report["held_out"]["gain"]["mean"] == 50
    assert report["unchecked"] == ["prompt", "fusion"]
    stored = load_repair("nlu.repair.json").check
    assert stored["command_acceptance"] == {"before": 50, "text": 100}
    assert stored["neighbours"]["tried"] > 4


def test_wrong_values_stand_beside_acceptance():
    figures = on_a_log(model=bot(Boodapest=("city", "Bucharest")))["held_out"]
    assert figures["before"]["heard"]["wrong_value"] == 25
    assert figures["before"]["heard"]["wrong_value_by_slot"] == {"city": 25}
    assert figures["after"]["heard"]["wrong_value"] == 0


def test_when_resolve_alone_does_harm_only_it_is_turned_off():
    knows_only_the_garble = bot(Boodapest=("city", "Budapest"), Raykjavick=("city", "Reykjavik"))
    del knows_only_the_garble.values["Budapest"], knows_only_the_garble.values["Reykjavik"]
    report = on_a_log(model=knows_only_the_garble)
    assert load_repair("nlu.repair.json").strengths == Strengths(resolve=0)
    assert report["synonyms"] == {}
    assert report["held_out"]["gain"]["broken"] == 0


@pytest.mark.parametrize("harmful", [[], ["prompt"], ["fusion"], ["prompt", "fusion"]])
def test_a_listening_step_is_turned_off_only_if_it_harms(harmful, monkeypatch):
    def mend_all(hypotheses, repair, clips):
        is_harmed = clips and any(getattr(repair.strengths, step) for step in harmful)
        return [
            replace(h, raw="to Budapest", unrepaired=h.raw) if is_harmed else h for h in hypotheses
        ]

    monkeypatch.setattr(check, "mend_all", mend_all)
    noisyfs.write_corpus(ROWS, "nlu.yml")
    report = noisyfs.harden("nlu.yml", None, scripted({}), presets=["clean"], model=bot())
    assert [step for step, strength in report["strengths"].items() if not strength] == harmful
    assert report["unchecked"] == []


def test_the_values_with_the_nearest_neighbours_are_hidden_and_replacements_counted():
    drugs = ["aspirin", "hydroxyzine", "hydralazine", "insulin"]
    corpus = load_corpus([marked(f"refill my [{drug}](drug)") for drug in drugs])
    test = HarmTest(corpus, Repair.from_corpus(corpus), 10)
    (hidden,) = test.hidden
    assert hidden.text == "refill my hydroxyzine"
    assert set(test.repair.catalogue.values("drug")) == set(drugs) - {"hydroxyzine"}
    assert not any(corpus.catalogue.meanings(row.text[10:]) for row in test.neighbours)

    def harm(recognised, mended, times=1):
        clip = Hypothesis(hidden, f"refill my {mended}", "", unrepaired=f"refill my {recognised}")
        return test.count([clip] * times, [["hydroxyzine"]] * times)

    assert harm("hydroxyzine", "hydralazine")["heard_right"] == {"replaced": 1, "clips": 1}
    assert harm("hydroxazine", "hydralazine")["misheard"] == {"replaced": 1, "clips": 1}
    assert harm("hydralazine", "hydralazine")["misheard"] == {"replaced": 0, "clips": 1}
    assert is_clear_harm(harm("hydroxyzine", "hydralazine", 5))
    assert not is_clear_harm(harm("hydroxyzine", "hydroxyzine", 5))


def test_an_endpoint_is_scored_behind_the_repair():
    with standing_in(bot()) as server:
        report = on_a_log(endpoint=server.url)
    assert acceptance(report) == [50, 100]
    assert not report["held_out"]["cross_validated"]
    assert {"fly to Budapest now", "fly to Boodapest now"} <= set(server.texts)


def test_a_hosted_language_model_is_agreed_to_once_and_its_enums_join_the_repair(monkeypatch):
    def answer(fields):
        said = [city for city in CITIES if city in fields["messages"][-1]["content"]]
        return completion(("fly", {"city": said[0]} if said else {}))

    tools = write("tools.json", json.dumps([tool("fly", city=[*CITIES, "Tbilisi"])]))
    asked = []
    with service(answer) as server:
        options = {"llm": as_if_remote(server, monkeypatch), "llm_model": "m", "tools": tools}
        with pytest.raises(noisyfs.NoisyfsError, match="nothing was sent"):
            on_a_log(**options)
        assert not server.requests
        report = on_a_log(speech=noisyfs.Speech(confirm=lambda e: not asked.append(e)), **options)
    (estimate,) = asked
    assert len(server.requests) <= sum(estimate.unpriced.values())
    assert acceptance(report) == [50, 100]
    assert "Tbilisi" in load_repair(report["repair"]).catalogue.values("city")


def test_a_bare_list_is_checked_on_a_log_that_has_no_labels():
    heard = {"to Budapest, please": "to Boodapest, please", "Copenhagen.": "Copenhagen."}
    log = write_rows("log.jsonl", [{"reference": r, "hypothesis": h} for r, h in heard.items()])
    report = noisyfs.harden(write("city.txt", "\n".join(CITIES)), hypotheses=log)
    assert acceptance(report) == [50, 100]
    assert report["synonyms"] == {"boodapest": "Budapest"}


def test_all_the_speech_is_priced_before_any_is_paid_for():
    class Paid(Scripted):
        def cost_usd(self, seconds):
            return 1.0

        def recognise(self, clip):
            raise AssertionError

    noisyfs.write_corpus(ROWS, "nlu.yml")
    speech = noisyfs.Speech(tts=Silence(), asr=Paid({}), max_cost=len(ROWS) + 1)
    with pytest.raises(noisyfs.NoisyfsError, match="over --max-cost"):
        noisyfs.harden("nlu.yml", None, speech, presets=["clean"], model=bot())


def test_with_the_channel_or_no_check_the_untried_steps_keep_their_defaults(cli):
    noisyfs.write_corpus(ROWS, "nlu.yml")
    line = "harden nlu.yml --asr simulated --model tests.support.models:Overlap"
    printed = cli(line).stdout
    assert "Simulated, after: text alone" in printed
    assert "Unlisted values, heard right" in printed
    assert printed.count("(not checked)") == 2
    assert cli(f"{line} --no-check").stdout.count("(not checked)") == 3
    assert load_repair("nlu.repair.json").strengths == Strengths()


def test_a_bare_list_with_real_speech(cli):
    write("drug.txt", "trazodone\nlisinopril\nmetoprolol\natorvastatin\n")
    assert (
        "Heard, after: with audio"
        in cli("harden drug.txt --presets clean --max-utterances 4").stdout
    )
    report = json.loads(Path("drug-hardened.csv.report.json").read_text())
    assert report["unchecked"] == []
    assert acceptance(report)[0] < acceptance(report)[1]
    assert report["held_out"]["audio"]["harm"]["off_topic"] == {"replaced": 0, "clips": 4}
