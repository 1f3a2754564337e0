import json
from pathlib import Path

import yaml

import noisyfs
from noisyfs.language.tokens import text_key
from tests.support.builders import DEMO_TEST_ROWS, marked
from tests.support.models import Overlap
from tests.support.speech import scripted

MISHEARINGS = {"Reno": "Rino", "two": "2", "fifteen": "fifty", "Lima": "Lyon", "Jane": "James"}
SPEECH = scripted(MISHEARINGS)
ROWS = [
    *(marked(f"fly me to [{city}](city) now", "fly") for city in ("Reno", "Lima", "Lyon", "Oslo")),
    *(
        marked(f"wait [{count}](count) minutes", "<i>wait</i>")
        for count in ("two", "fifteen", "ten")
    ),
    *(marked(f"[{city}](city) is where to fly", "fly") for city in ("Lyon", "Oslo")),
    marked("fly to [Reno](city)", "fly"),
    marked("Fly, to [Reno](city)", "fly"),
    marked("open [<script>alert(1)</script>](=SUM) now", "fly"),
]


def test_findings_keep_spelling_apart_and_suggest_only_safe_synonyms(visit):
    found = noisyfs.audit(ROWS, "audit.html", SPEECH, model=Overlap(), presets=["clean"])
    misheard = {
        row["value"]: row["heard_as"] for row in found["misheard_values"] if row["slot"] != "=SUM"
    }
    assert misheard == {"Reno": [("rino", 2)], "Lima": [("lyon", 1)], "fifteen": [("fifty", 1)]}
    assert [row["value"] for row in found["respelled_values"] if row["slot"] != "=SUM"] == ["two"]
    assert {
        row["value"]: row["synonyms"] for row in found["synonyms"] if row["slot"] != "=SUM"
    } == {
        "Reno": ["rino"],
        "two": ["2"],
    }
    assert {"Reno", "Lima"} <= set(found["vocabulary"])
    assert "fifteen" not in found["vocabulary"]

    page = visit("audit.html")
    assert all(
        text in page.inner_text("main") for text in ("<i>wait</i>", "<script>alert(1)</script>")
    )
    assert page.locator("i, script").count() == 0
    with page.expect_download() as download:
        page.click("text=Download synonyms.yml")
    assert yaml.safe_load(Path(download.value.path()).read_text())["nlu"][1] == {
        "synonym": "Reno",
        "examples": "- rino\n",
    }


def test_the_model_never_saw_what_it_is_scored_on():
    class Spy(Overlap):
        asked = 0

        def predict(self, queries):
            clean = {text_key(" ".join(tokens)) for tokens in queries[::2]}
            assert not clean & {text_key(row.text) for row in self.support}
            self.asked += len(clean)
            return super().predict(queries)

    spy = Spy()
    assert (
        noisyfs.audit(ROWS, None, SPEECH, model=spy, presets=["clean"])["audited"]
        == spy.asked
        == 11
    )


def test_intent_only_data_and_a_model_that_is_already_trained(visit):
    class Fixed:
        def predict(self, queries):
            return [
                noisyfs.Prediction("a" if "reno" in q else "b", ["O"] * len(q)) for q in queries
            ]

    found = noisyfs.audit(
        [marked("to Reno", "a"), marked("stay", "b")], "audit.html", SPEECH, model=Fixed()
    )
    assert (found["cross_validated"], found["heard"]["value_survival"]) == (False, None)
    assert (found["intents"][0]["break_rate"], found["intents"][0]["taken_for"]) == (
        100,
        [("b", 3)],
    )
    assert "taken for b" in visit("audit.html").inner_text("main")


def test_five_examples_an_intent_with_real_speech(visit, cli):
    noisyfs.write_corpus(DEMO_TEST_ROWS[:5] + DEMO_TEST_ROWS[-5:], "nlu.yml")
    found = json.loads(cli("audit nlu.yml --presets cafe --json --fail-under 50").stdout)
    assert len(found["overview"]) == 2 + 2
    assert 0 < found["heard"]["normalised_wer"] < 60
    assert found["heard"]["value_recall"] < found["clean"]["value_recall"]
    audio = visit("noisyfs-audit.html").locator("audio").first
    assert audio.evaluate("audio => audio.play().then(() => audio.duration)") > 0.5
    gate = "audit nlu.yml --presets cafe --model tests.support.models:Overlap --fail-under"
    assert "value_survival on heard speech" in cli(gate, "value_survival=100", code=3).stderr
    assert "percentage" in cli(gate, "0.9", code=2).stderr


def test_a_name_gets_no_synonym_that_may_be_somebody_else():
    rows = [marked(f"{verb} [Jane Smith](who)", "pay") for verb in ("pay", "repay")]
    rows += [marked(f"pay [{name}](who)", "pay") for name in ("Ann", "Bo", "Cy")]
    found = noisyfs.audit(rows, None, SPEECH, model=Overlap(), presets=["clean"])
    assert (found["synonyms"], found["vocabulary"]) == ([], ["Jane Smith"])
