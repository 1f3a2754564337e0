from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

import noisyfs
from noisyfs.episodes.labels import WrongLabels
from noisyfs.episodes.pools import distinct_texts
from noisyfs.episodes.sampler import EpisodeSampler
from noisyfs.episodes.speaking import Disfluencies, SelfCorrections, spoken_words
from noisyfs.episodes.values import UnseenValues
from noisyfs.language import language_named
from tests.support.builders import DEMO, marked

AWKWARD = [
    marked(text, "pay")
    for text in (
        "send $[20](amount) to [Pat](payee)'s account.",
        "Pay [Dr. O'Neil](payee) [€3.50](amount) at [5 p.m.](time)",
        "make it [-18](amount)%!",
        "from [2](amount)-[3](time) pay [{new}](payee)?",
        "[Bo](payee)",
    )
]
ROWS = [*DEMO, *AWKWARD]
POOL = distinct_texts({"test": ROWS}).by_split["test"]
SAMPLER = EpisodeSampler(distinct_texts({"test": DEMO}).by_split["test"], "test", 5, 4, ways=4)
EPISODES = st.integers(0, 99).map(lambda number: SAMPLER.draw(0, number))


def is_within(part, whole):
    rest = iter(whole)
    return all(token in rest for token in part)


def test_a_disfluent_row_has_more_words_and_the_same_values():
    noise = Disfluencies()
    for row in ROWS:
        noisy = noise(row)
        assert len(noisy.tokens) > len(row.tokens)
        assert is_within(row.tokens, noisy.tokens)
        assert noisy.values == row.values


def test_a_correction_labels_only_the_final_value_and_comes_at_once_or_at_the_end():
    noise, phrasings = SelfCorrections(POOL), set()
    words = spoken_words(language_named("en"))
    for row in ROWS:
        noisy = noise(row)
        assert sorted(noisy.values) == sorted(row.values)
        assert (noisy != row) == bool(row.spans)
        outside = " ".join(text for text, slot in noisy.pieces if not slot)
        lent = (text for other in POOL[row.intent] for text, slot in other.pieces if slot)
        assert not row.spans or any(text in outside for text in lent)
        phrasings |= {p for p in words.at_once + words.at_end if p.split("{")[0] in outside}
    assert phrasings == {*words.at_once, *words.at_end}


def test_a_value_is_not_corrected_to_itself():
    rows = [marked(f"set it to [{level}](level)") for level in ("4", "four")]
    assert list(map(SelfCorrections({"intent": rows}), rows)) == rows


@pytest.mark.parametrize("make", [Disfluencies, lambda rate: SelfCorrections(POOL, rate)])
def test_a_rate_is_a_share_of_the_rows_and_a_higher_one_only_adds_changes(make):
    low, high = make(0.3), make(0.9)
    assert all(low(row) in (row, high(row)) for row in DEMO)
    assert low.changed / low.seen == pytest.approx(0.3, abs=0.07)


@pytest.mark.parametrize(
    ("code", "text", "values"),
    [
        ("de", "Mach das Licht in der [{}](room) an.", ["Küche", "Garage"]),
        ("fr", "Éteins l'[{}](room) s'il te plaît", ["atelier", "entrée"]),
        ("es", "¿Qué tiempo hace en [{}](city)?", ["Madrid", "León"]),
        ("zh", "打开[{}](room)的灯。", ["厨房", "卧室"]),
        ("zh-TW", "打開[{}](room)的燈。", ["廚房", "臥室"]),
    ],
)
def test_each_complete_language_has_its_own_words(code, text, values):
    language = language_named(code)
    rows = [marked(text.format(value), language=language) for value in values]
    for noise in (Disfluencies(), SelfCorrections({"intent": rows})):
        for row, noisy in zip(rows, map(noise, rows), strict=True):
            assert noisy != row
            assert (noisy.values, noisy.language) == (row.values, language)
            assert language.in_own_script(noisy.text) == noisy.text
    words = spoken_words(language)
    assert all(phrasing.count("{new}") == 1 for phrasing in words.at_once + words.at_end)


def test_another_language_is_told_which_have_words():
    with pytest.raises(noisyfs.NoisyfsError, match=r"German.*not Dutch"):
        Disfluencies()(marked("doe het licht aan", language=language_named("nl")))


@given(EPISODES)
def test_a_swapped_value_is_in_no_support_row(episode):
    noisy = UnseenValues(POOL).on_episode(episode)
    taught = {tokens for row in episode.support for _, tokens in row.values}
    assert noisy.support == episode.support
    assert noisy.query != episode.query
    for old, new in zip(episode.query, noisy.query, strict=True):
        assert [p for p in old.pieces if not p.slot] == [p for p in new.pieces if not p.slot]
        for (label, before), (same_label, after) in zip(old.values, new.values, strict=True):
            assert label == same_label
            assert after == before or after not in taught


@given(EPISODES)
def test_wrong_labels_keep_the_words_and_the_truth(episode):
    noisy, more = (WrongLabels(rate).on_episode(episode) for rate in (0.2, 0.5))
    assert replace(noisy, support=noisy.truth, truth=()) == episode
    wrong = [pair for pair in zip(noisy.support, noisy.truth, strict=True) if pair[0] != pair[1]]
    assert len(wrong) == 4
    for row, true in wrong:
        assert (row.id, row.tokens) == (true.id, true.tokens)
        assert (row.intent == true.intent) != (row.tags == true.tags)
        assert row in more.support
