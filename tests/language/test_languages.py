"""Tokens, readings, values and sounds outside English. The sentences are model-written."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import noisyfs
from noisyfs.core.spans import spans_of
from noisyfs.language.aloud import number_words
from noisyfs.language.detection import other_language
from noisyfs.language.meaning import has_quantity, is_reversed
from noisyfs.language.profile import in_language, language_named, languages
from noisyfs.language.sounds import sound_of
from noisyfs.language.tokens import join_tokens, tokenise
from noisyfs.language.values import same_value
from noisyfs.language.wer import normalised_wer
from tests.support.builders import marked

COMPLETE = ["de", "fr", "es", "zh"]


def same(language, first, second):
    with in_language(language):
        return same_value(tokenise(first), tokenise(second))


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
    with in_language(language):
        assert tokenise(join_tokens(tokens.split())) == tokens.split()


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
def test_a_number_is_its_own_words_and_no_others(language, one, other):
    with in_language(language):
        said = tokenise(number_words(one)[0])
        assert same_value([str(one)], said)
        assert same_value([str(other)], said) == (one == other)
        assert has_quantity(said) or one == 1  # which is also an article


def test_what_is_known_of_one_language_is_not_cached_for_another():
    assert same("en", "2", "two") and same("de", "2", "zwei")
    assert not same("de", "2", "two") and not same("en", "2", "zwei")


@pytest.mark.parametrize(
    ("language", "said", "heard"),
    [("de", "an", "aus"), ("fr", "avec", "sans"), ("es", "sube", "baja"), ("zh", "开", "关")],
)
def test_opposites_are_known(language, said, heard):
    with in_language(language):
        assert is_reversed({said}, {heard})


def test_errors_are_counted_in_characters_and_not_for_spelling():
    with in_language("zh"):
        assert normalised_wer(["打开客厅的灯"], ["打開客廳的等。"]) == pytest.approx(100 / 6)
        assert sound_of(["是"]) == sound_of(["市"]) != sound_of(["十"])
        assert sound_of(["是"]).phonemes == sound_of(["十"]).phonemes
    with in_language("de"):
        assert normalised_wer(["stell zwanzig prozent ein"], ["Stell 20 % ein."]) == 0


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
    with in_language(language):
        row = marked(said)
    found = noisyfs.project(row.tokens, row.tags, heard, language=language)
    assert ["".join(found.tokens[start:end]) for _, start, end in spans_of(found.tags)] == values


@pytest.mark.parametrize("code", sorted(languages()))
def test_every_language_has_sounds_and_reads_a_number(code):
    with in_language(code):
        assert sound_of(["mama"]).phonemes
        assert not same_value(["12", "x"], ["21", "x"])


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
