"""How `harden` chooses a repair, and scores it."""

import json
from pathlib import Path

import pytest

import noisyfs
from noisyfs.assistant.harden.plan import OFF_TOPIC, plan_check
from noisyfs.assistant.sample import even_sample
from noisyfs.corpus.read import load_corpus
from noisyfs.language.tokens import text_key
from noisyfs.repair.file import load_repair
from tests.support.builders import marked, numbered_corpus, read_rows
from tests.support.models import Overlap
from tests.support.nlu import Keywords, standing_in
from tests.support.speech import Scripted, Silence, scripted

CITIES = ("Reykjavik", "Budapest", "Copenhagen", "Montevideo")
PHRASES = ("fly to {} now", "a ticket to {} please", "get me to {} soon", "book {} for the team")
ROWS = [marked(p.format(f"[{city}](city)"), "fly") for p in PHRASES for city in CITIES]
VOICES = [
    {"Reykjavik": "Reykjavick", "Budapest": "Boodapest", "please": "plees"},
    {"Reykjavik": "Raykjavik", "Budapest": "Budapesht", "please": "pleez"},
]


def hardened(speech, rows=ROWS, **options):
    noisyfs.write_corpus(rows, "nlu.yml")
    options = (
        {"presets": ["clean"]} | ({} if "endpoint" in options else {"model": Tagger()}) | options
    )
    return noisyfs.harden("nlu.yml", None, speech, **options)


def acceptance(report, form="heard"):
    return [report["held_out"][stage][form]["command_acceptance"] for stage in ("before", "after")]


class Tagger(Overlap):
    def predict(self, queries):
        assert len({row.id for row in self.support}) == len(self.support)
        return super().predict(queries)


def test_the_repair_mends_mishearings_that_no_variant_foresaw():
    class Spy(Tagger):
        def predict(self, queries):
            seen = {token for row in self.support for token in row.tokens}
            assert not {"plees", "pleez"} & seen & {token for q in queries for token in q}
            texts = {text_key(row.text) for row in self.support}
            assert not texts & {text_key(" ".join(query)) for query in queries}
            return super().predict(queries)

    report = hardened(scripted(*VOICES), model=Spy())
    scores = report["held_out"]
    assert acceptance(report) == [50, 100]
    assert scores["variants"]["heard"]["command_acceptance"] == 50
    assert 0 < scores["gain"]["interval"][0] < scores["gain"]["mean"] == 50
    assert acceptance(report, "written") == [100, 100]
    assert report["unchecked"] == ["prompt", "fusion"]
    assert all(trial["unknown"] and trial["off_topic"] for trial in scores["trials"])
    repair = load_repair("nlu.repair.json")
    assert repair.fix("Fly to Rekjavik now.") == "Fly to Reykjavik now."
    assert repair.check["command_acceptance"]["after"] == 100


def test_a_step_that_does_not_help_is_turned_off():
    assert hardened(scripted({}))["strengths"]["resolve"] == 0
    assert load_repair("nlu.repair.json").fix("fly to Rekjavik now") == "fly to Rekjavik now"


class Biasable(Scripted):
    """Follows more of a script for each step of the bias that is on."""

    can_be_biased = True

    def __init__(self, plain, **steps):
        super().__init__(plain)
        self.steps = steps

    def biased(self, repair):
        script = dict(self.scripts[0])
        for step, more in self.steps.items():
            script |= more if getattr(repair.strengths, step) else {}
        return Scripted(script)


HELPS, ALSO_HELPS = {"Budapest": "Budapest"}, {"Copenhagen": "Copenhagen"}
INVENTS = {"somebody": "Budapest", "moon": "Budapest", "umbrella": "Budapest", "Stop.": "Budapest"}


@pytest.mark.parametrize(
    ("prompt", "fusion", "kept"),
    [
        (HELPS, ALSO_HELPS, {"prompt", "fusion"}),
        (HELPS, {}, {"prompt"}),
        ({}, HELPS, {"fusion"}),
        ({}, {}, set()),
        (HELPS, ALSO_HELPS | INVENTS, {"prompt"}),
        ({"Reykjavik": "Budapest"}, HELPS, {"fusion"}),
    ],
)
def test_each_bias_stays_only_if_it_helps_and_spares_other_speech(prompt, fusion, kept):
    recogniser = Biasable({"Budapest": "us", "Copenhagen": "them"}, prompt=prompt, fusion=fusion)
    report = hardened(noisyfs.Speech(tts=Silence(), asr=recogniser))
    assert {step for step in ("prompt", "fusion") if report["strengths"][step]} == kept
    assert acceptance(report) == [50, 50 + 25 * len(kept)]
    assert report["unchecked"] == []


def test_variants_that_do_harm_are_not_added():
    class Fragile(Tagger):
        def fit(self, support):
            super().fit(support)
            if {"plees", "pleez"} & set(self.tags):
                self.tags = {}

    voices = [{"please": "plees"}, {"please": "pleez"}]
    rows = [*ROWS, *(marked(f"see [Tbilisi](city) {when}", "fly") for when in ("then", "later"))]
    speech = scripted(*(voice | {"Tbilisi": "Tibilisi"} for voice in voices))
    report = hardened(speech, rows, model=Fragile())
    assert report["synonyms"] == {"tibilisi": "Tbilisi"}
    assert (report["added"], report["left_out"]["did_harm"]) == (2, 8)
    assert "plees" not in Path(report["out"]).read_text()


def test_an_endpoint_is_scored_behind_the_repair(monkeypatch):
    monkeypatch.setattr("noisyfs.training.load.load_model", lambda *_: Tagger())
    bot = Keywords({"to": "fly", "book": "fly"}, {city: ("city", city) for city in CITIES})
    with standing_in(bot) as server:
        report = hardened(scripted(*VOICES), endpoint=server.url)
    assert acceptance(report) == [50, 100]
    assert not report["held_out"]["cross_validated"]
    assert {"fly to Budapest now", "fly to Boodapest now"} <= set(server.texts)


def test_the_check_is_bounded_and_keeps_its_two_samples_apart():
    corpus = load_corpus(numbered_corpus(7, 300), None)
    plan = plan_check(corpus, even_sample(corpus, 1_000), ["a", "b"], ["clean", "cafe"])
    tuning, scored = (
        [c for own in part.values() for c in own] for part in (plan.tuning, plan.scored)
    )
    assert (len(tuning), len(scored)) == (200, 200)
    assert len({case.said.intent for case in tuning} - {OFF_TOPIC}) == 7
    assert not {case.said for case in tuning} & {case.said for case in scored}
    for fold, cases in plan.scored.items():
        assert not {c.voice for c in cases} & {c.voice for c in plan.tuning[fold]}
        assert not {c.said for c in cases} & set(plan.training_rows(corpus, fold))


def test_the_check_is_paid_for_under_the_same_limit():
    class Paid(Scripted):
        def cost_usd(self, seconds):
            return 1.0

    def speech(most):
        return noisyfs.Speech(tts=Silence(), asr=Paid({"a": "paid"}), max_cost=most)

    with pytest.raises(noisyfs.NoisyfsError, match=r"would cost \$40\.0"):
        hardened(speech(39))
    assert hardened(speech(40))["held_out"]


def test_with_the_channel_or_no_check_the_untried_steps_keep_their_defaults(cli):
    noisyfs.write_corpus(ROWS, "nlu.yml")
    line = "harden nlu.yml --asr simulated --model tests.support.models:Overlap"
    printed = cli(line).stdout
    assert "Simulated, after" in printed
    assert printed.count("(not checked)") == 2
    assert cli(f"{line} --no-check").stdout.count("(not checked)") == 3
    assert (
        load_repair("nlu.repair.json").strengths == type(load_repair("nlu.repair.json").strengths)()
    )


def test_with_real_speech(cli):
    names = ("Kathryn", "Geoff", "Shaun")  # each has a commoner spelling
    phrases = ("Send a message to {}.", "Can you call {}?", "Where is {}?")
    rows = [marked(p.format(f"[{name}](who)"), "contact") for p in phrases for name in names]
    noisyfs.write_corpus(rows, "nlu.yml")
    line = "harden nlu.yml --presets room --max-utterances 4 --model tests.support.models:Overlap"
    assert "Heard, after" in cli(line).stdout
    report = json.loads(Path("nlu-hardened.yml.report.json").read_text())
    assert report["unchecked"] == []
    assert acceptance(report)[0] < acceptance(report)[1]
    assert len(read_rows(cli("convert nlu-hardened.yml").stdout)) == 9 + report["added"]
