"""Tokens, readings, values and sounds outside English. The sentences are model-written."""

import pickle
import random
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import noisyfs
from noisyfs.core.spans import spans_of
from noisyfs.corpus.read import load_corpus
from noisyfs.language import ENGLISH, LANGUAGES, espeak, language_named, stored_language
from noisyfs.language.detection import other_language
from noisyfs.speech.piper.voices import default_voices
from tests.support.builders import marked

ROOT = Path(__file__).parents[2]
COMPLETE = ["de", "fr", "es", "zh"]


def same(code, first, second):
    language = language_named(code)
    return language.same_value(language.tokenise(first), language.tokenise(second))


@pytest.mark.parametrize(
    ("language", "text", "tokens"),
    [
        ("zh", "把空调调到-18度，播放Taylor Swift。", "把 空 调 调 到 -18 度 播 放 taylor swift"),
        (None, "请把灯关掉", "请 把 灯 关 掉"),
        (None, "play 楽園 on Spotify", "play 楽園 on spotify"),
        ("ja", "ライトを消して", "ラ イ ト を 消 し て"),
        ("fr", "Qu’est-ce que l'heure d'aujourd'hui ?", "qu est ce que l heure d aujourd'hui"),
        (None, "call D'Angelo", "call d'angelo"),
        ("de", "Überweise 1.200,50 € an Jürgen", "überweise 1.200,50 € an jürgen"),
    ],
)
def test_tokens_and_the_way_back(language, text, tokens):
    assert noisyfs.tokenise(text, language=language) == tokens.split()
    rules = language_named(language or "en")
    assert rules.tokenise(rules.join_tokens(tokens.split())) == tokens.split()


@pytest.mark.parametrize(
    ("language", "first", "second"),
    [
        ("de", "21 Grad", "einundzwanzig Grad"),
        ("de", "-18°", "minus achtzehn Grad"),
        ("de", "2,50 €", "zwei Komma fünf Euro"),
        ("de", "1.200", "tausendzweihundert"),
        ("de", "6:45 Uhr", "sechs Uhr fünfundvierzig"),
        ("de", "6.30 Uhr", "halb sieben"),
        ("de", "3. Mai", "dritten Mai"),
        ("de", "Hauptstraße", "Haupt Strasse"),
        ("fr", "80 %", "quatre-vingts pour cent"),
        ("fr", "6h30", "six heures et demie"),
        ("fr", "21", "vingt et une"),
        ("es", "21 euros", "veintiún euros"),
        ("es", "7:15", "siete y cuarto"),
        ("zh", "50%", "百分之五十"),
        ("zh", "2点", "两点"),
        ("zh", "6:30", "六点半"),
        ("zh", "客廳", "客厅"),
        ("zh", "2024年", "二零二四年"),
        ("pt", "16", "dezesseis"),
        ("pt", "16", "dezasseis"),
        ("fr", "75", "septante-cinq"),
        ("kk", "12", "он екі"),
        ("vi", "1984", "một nghìn chín trăm tám mươi bốn"),
        ("el", "21", "είκοσι ένα"),
        ("it", "23", "ventitré"),
    ],
)
def test_one_value_in_two_forms(language, first, second):
    assert same(language, first, second) and same(language, second, first)


@pytest.mark.parametrize(
    ("language", "first", "second"),
    [
        ("de", "2,50", "250"),
        ("de", "-18", "18"),
        ("de", "6:30", "halb sechs"),
        ("de", "1.200", "1,200"),
        ("de", "20 €", "20 $"),
        ("fr", "20 2", "22"),
        ("zh", "2.5", "25"),
        ("zh", "十四", "四十"),
        ("zh", "妈", "马"),
        ("sw", "12", "13"),
    ],
)
def test_two_values(language, first, second):
    assert not same(language, first, second)


@given(st.sampled_from(COMPLETE), st.integers(0, 99_999), st.integers(0, 99_999))
def test_a_number_is_its_own_words_and_no_others(code, one, other):
    language = language_named(code)
    said = language.tokenise(language.number_words(one)[0])
    assert language.same_value([str(one)], said)
    assert language.same_value([str(other)], said) == (one == other)
    assert language.has_quantity(said) or one == 1  # which is also an article


def test_what_is_known_of_one_language_is_not_cached_for_another():
    assert same("en", "2", "two") and same("de", "2", "zwei")
    assert not same("de", "2", "two") and not same("en", "2", "zwei")


@pytest.mark.parametrize(
    ("language", "said", "heard"),
    [("de", "an", "aus"), ("fr", "avec", "sans"), ("es", "sube", "baja"), ("zh", "开", "关")],
)
def test_opposites_are_known(language, said, heard):
    assert language_named(language).is_reversed({said}, {heard})


def test_errors_are_counted_in_characters_and_not_for_spelling():
    chinese, german = language_named("zh"), language_named("de")
    assert chinese.normalised_wer(["打开客厅的灯"], ["打開客廳的等。"]) == pytest.approx(100 / 6)
    assert chinese.sound_of(["是"]) == chinese.sound_of(["市"]) != chinese.sound_of(["十"])
    assert chinese.sound_of(["是"]).phonemes == chinese.sound_of(["十"]).phonemes
    assert german.normalised_wer(["stell zwanzig prozent ein"], ["Stell 20 % ein."]) == 0


@pytest.mark.parametrize(
    ("language", "said", "heard", "values"),
    [
        ("de", "dimme auf [vierzig](level) Prozent", "Dimme auf 40 %.", ["40"]),
        (
            "fr",
            "allume l'[entrée](room) à [vingt et un](n)",
            "Allume l'entrée à 21.",
            ["entrée", "21"],
        ),
        ("zh", "导航到[哈尔滨](city)火车站", "导航道哈尔宾火车站", ["哈尔宾"]),
        ("zh", "等[二十](n)分钟", "等二十五分钟", ["二十五"]),
    ],
)
def test_projection(language, said, heard, values):
    row = marked(said, language=language_named(language))
    found = noisyfs.project(row.tokens, row.tags, heard, language=language)
    assert ["".join(found.tokens[start:end]) for _, start, end in spans_of(found.tags)] == values


def exercise_every_language():
    """Run in a process of its own, so that a library that hangs can be stopped."""
    chance = random.Random(0)
    numbers = [*range(32), 1100, 1984, 1234567, *(chance.randrange(10**n) for n in range(3, 14))]
    for language in LANGUAGES.values():
        print(language, flush=True)
        for number in map(str, numbers):
            usual = language.tokenise(language.readings(number)[0])
            assert language.same_value([number], usual), (number, usual)
            assert not language.same_value([str(int(number) + 1)], usual), (number, usual)
        tokens = language.tokenise("mama -2,5 3.10 6:45 007 mp3 20% $5")
        assert language.normalise(" ".join(tokens)) and language.has_quantity(tokens)
        words = ["mama", "日本", "ъ", "mp3", "taxi"]
        sounds = language.sounds_in_bulk(words)
        assert sounds[0].phonemes and sounds[-1] == language.sound_of(["taxi"])
        assert language.sound_of(tokens).phonemes
        try:
            assert all(voice.startswith(f"{language.iso}_") for voice in default_voices(language))
        except noisyfs.NoisyfsError as error:
            assert "--voices" in str(error)


def test_every_language_has_numbers_phonemes_and_a_voice_or_asks_for_one():
    program = "import tests.language.test_languages as t; t.exercise_every_language()"
    ran = subprocess.run(
        [sys.executable, "-c", program], cwd=ROOT, capture_output=True, text=True, timeout=240
    )
    assert ran.stdout.split() == list(LANGUAGES) and not ran.returncode, ran.stdout + ran.stderr


def test_two_languages_in_two_threads_sound_as_they_do_in_one():
    words = ["".join(random.Random(n).choices("chwuzjare", k=6)) for n in range(300)]

    def sounds(code):
        fresh = replace(language_named(code))  # with empty caches
        return [fresh.sound_of([word]) for word in words]

    alone, interval = list(map(sounds, ["de", "fr"])), sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(2) as pool:
            assert list(pool.map(sounds, ["de", "fr"])) == alone and alone[0] != alone[1]
    finally:
        sys.setswitchinterval(interval)


def test_sounds_stay_right_after_another_user_of_espeak():
    from piper.phonemize_espeak import EspeakPhonemizer

    english = espeak.phonemes("water", "en-us")
    other = EspeakPhonemizer()  # which starts eSpeak again
    assert espeak.phonemes("water", "en-us") == english
    assert "".join(other.phonemize("de", "water")[0]).startswith("v")
    assert espeak.phonemes("water", "en-us") == english


def test_a_language_travels_as_its_code():
    for language in (ENGLISH, language_named("de"), stored_language("en", 1)):
        language.sound_of(language.tokenise("fill the caches"))
        assert len(sent := pickle.dumps(language)) < 100 and pickle.loads(sent) is language


def test_a_slice_of_a_corpus_keeps_its_language_and_a_mix_is_refused():
    german = noisyfs.read_corpus("demo", language="de")
    assert load_corpus(german[:3]).language == noisyfs.Corpus(german[:3]).language == "de"
    with pytest.raises(noisyfs.NoisyfsError, match=r"several languages \(English, German\)"):
        load_corpus([german[0], marked("hello")])


def test_the_package_never_uses_the_functions_that_assume_english():
    imports = re.compile(r"noisyfs\.(?:language\.values|projection\.public) import")
    assert not [path for path in ROOT.glob("noisyfs/**/*.py") if imports.search(path.read_text())]


@pytest.mark.parametrize(
    ("texts", "expected", "found"),
    [
        (["mach das Licht im Flur aus", "wie wird das Wetter morgen"], "en", "de"),
        (["turn the hall light off", "what will the weather be tomorrow"], "de", "en"),
        (["请把灯关掉", "明天天气怎么样"], "en", "zh"),
        (["play Rammstein", "large latte", "Oslo to Bergen", "two burritos"], "en", None),
        (["lorem", "w1 w2"], "en", None),
    ],
)
def test_a_language_is_named_only_when_it_is_plain(texts, expected, found):
    other = other_language(texts, language_named(expected))
    assert (other and other.code) == found


def test_an_unknown_code_is_refused():
    assert language_named("de_AT").code == "de" and language_named("zh-Hant").code == "zh-tw"
    with pytest.raises(noisyfs.NoisyfsError, match="unknown language 'german'"):
        language_named("german")
