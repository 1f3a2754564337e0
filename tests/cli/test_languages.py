"""Whole jobs in other languages, with eSpeak NG and real Whisper. The corpora are model-written."""

import json
import shutil
from pathlib import Path

import pytest

import noisyfs
from noisyfs.language import language_named
from noisyfs.speech.engines import recogniser, synthesiser
from tests.support.builders import read_rows, write
from tests.support.repairs import CAFE

needs_espeak = pytest.mark.skipif(not shutil.which("espeak-ng"), reason="needs espeak-ng")
PHRASES = {
    "de": {
        "travel": ["ich möchte nach {} fahren", "wann geht der nächste Zug nach {}"],
        "weather": ["wie wird das Wetter in {}", "regnet es morgen in {}"],
    },
    "zh": {"travel": ["导航到{}", "我想坐火车去{}"], "weather": ["{}明天天气怎么样", "{}会下雨吗"]},
}
CITIES = {"de": ["Düsseldorf", "München", "Bielefeld"], "zh": ["哈尔滨", "石家庄", "乌鲁木齐"]}
MISHEARD = {
    "de": ("wann geht der nächste Zug nach Bielefelt", "Bielefeld"),
    "zh": ("导航到哈尔宾", "哈尔滨"),
}


def corpus(language, name="nlu.csv"):
    rows = [
        f"{phrase.format(f'[{city}](city)')},{intent}\n"
        for intent, phrases in PHRASES[language].items()
        for phrase in phrases
        for city in CITIES[language]
    ]
    return write(name, "text,intent\n" + "".join(rows))


@pytest.mark.parametrize("command", ["audit", "harden", "transcribe", "build-asr --dataset"])
def test_speech_stops_where_the_language_is_a_guess(cli, command):
    assert "--language de" in cli(command, corpus("de"), code=1).stderr


def test_a_file_is_taken_at_its_word_unless_its_text_says_otherwise(cli):
    assert noisyfs.read_corpus(corpus("de", "de-DE.csv")).doubt == ""
    noisyfs.write_corpus(noisyfs.read_corpus(corpus("de")), "data/nlu.yml")
    write("config.yml", "language: en\n")
    assert "says that it is in English, but seems" in cli("audit data", code=1).stderr
    write("config.yml", "language: de\n")
    found = noisyfs.read_corpus("data/nlu.yml")
    assert (found.language, found.doubt) == ("de", "")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--tts espeak --asr-model base.en", "knows only English"),
        ("--voices en_US-john-medium", "speaks English"),
        ("--tts espeak --asr ctc", "--asr-model"),
        ("--tts espeak --asr transcribe --asr-model en-US", "the language is German"),
        ("--asr simulated --repair cafe.json", "the repair is in English"),
    ],
)
def test_an_engine_for_another_language_is_refused(cli, options, cause):
    CAFE.save("cafe.json")
    assert cause in cli(f"transcribe {corpus('de')} --language de {options}", code=1).stderr


@pytest.mark.parametrize("code", ["de", "fr", "es", "zh"])
def test_the_services_voices_and_codes_are_ones_that_they_have(code):
    from botocore.session import get_session

    def choices(service, shape):
        return get_session().get_service_model(service).shape_for(shape).enum

    language = language_named(code)
    voices = synthesiser(noisyfs.Speech(tts="polly"), language).voices
    assert {*voices} <= {*choices("polly", "VoiceId")}
    locale = recogniser(noisyfs.Speech(asr="transcribe"), language).settings["language"]
    assert locale.startswith(code) and locale in choices("transcribe", "LanguageCode")


@pytest.mark.parametrize("language", PHRASES)
def test_a_model_and_its_repair_keep_their_language(cli, language):
    cli("fit", corpus(language))
    text, city = MISHEARD[language]
    (row,) = read_rows(cli("predict --json", text).stdout)
    assert (row["intent"], [slot["resolved"] for slot in row["slots"]]) == ("travel", [city])
    assert "not English" in cli("predict hi --language en", code=1).stderr
    cli(f"harden nlu.csv --language {language} --asr simulated")
    repair = noisyfs.load_repair(next(Path().glob("*.repair.json"))).with_strengths(resolve=1)
    assert (repair.language, repair.fix(text)[-len(city) :]) == (language, city)


@needs_espeak
@pytest.mark.parametrize("language", PHRASES)
def test_the_main_job_and_an_audit(cli, language):
    sizes = "--episodes 1 --seeds 0 --k-support 4 --k-query 1"
    built = cli(
        f"build-asr --dataset {corpus(language)} --language {language} --tts espeak {sizes}"
    )
    assert ("CER" in built.stdout) == (language == "zh")
    benchmark = noisyfs.verify()
    assert benchmark.language == language
    assert f"language:\n- {language}\n" in (benchmark.folder / "README.md").read_text()
    result = noisyfs.evaluate()
    assert "multilingual" in result.model["settings"]["encoder"]
    assert result.scores()["slot_f1"]["mean"] == 100
    options = f"--language {language} --tts espeak --presets clean --max-utterances 2 --json"
    found = json.loads(cli(f"audit nlu.csv {options}").stdout)
    assert (found["language"], found["clean"]["intent_accuracy"]) == (language, 100)


def test_peoples_french(data):
    folder = data / "speech/commands/fr"
    rows = read_rows((folder / "index.jsonl").read_text())[:6]
    french = language_named("fr")
    pipeline = noisyfs.Pipeline(recogniser(noisyfs.Speech(), french))
    heard = [pipeline.parse(audio=folder / row["audio"])["text"] for row in rows]
    assert french.normalised_wer([row["reference"] for row in rows], heard) < 50


def test_a_channel_learns_its_language_and_is_for_that_alone(cli):
    said = [row.text for row in noisyfs.read_corpus(corpus("de"))]
    noisyfs.learn_channel([(text, text.replace("Zug", "zu")) for text in said]).save("de.json")
    assert noisyfs.Channel.load("de.json").language == "de"
    refusal = cli("transcribe demo --asr simulated --asr-model de.json", code=1).stderr
    assert "a channel for German" in refusal


@pytest.mark.parametrize(
    ("name", "language"),
    [
        ("massive_dev/zh-CN.jsonl", "zh"),
        ("massive_dev/fr-FR.jsonl", "fr"),
        ("xsid/it.valid.conll", "it"),
    ],
)
def test_real_corpora(data, name, language):
    rows = noisyfs.read_corpus(data / name)
    assert (rows.language, bool(rows.doubt)) == (language, "xsid" in name)
    assert max(len(token) for row in rows for token in row.tokens) < 30
