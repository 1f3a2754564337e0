import pytest
from hypothesis import given
from hypothesis import strategies as st

import noisyfs
from noisyfs.episodes.textnoise import TEXT_MODES, TextNoise
from tests.support.builders import DEMO, DEMO_TEST_ROWS, marked, write_rows
from tests.support.models import Overlap


def letters_with_slots(row):
    """Not tokens, since a short form such as `2day` is stored as one."""
    return [
        (c, tag[2:]) for word, tag in zip(row.tokens, row.tags, strict=True) for c in word.lower()
    ]


@given(st.sampled_from(DEMO), st.sampled_from(TEXT_MODES), st.floats(0.01, 1))
def test_each_slot_stays_on_its_words_and_the_text_spells_the_tokens(row, mode, rate):
    noisy = TextNoise(mode, rate)(row)
    assert [span.label for span in noisy.spans] == [span.label for span in row.spans]
    assert (noisy.id, noisy.intent) == (row.id, row.intent)
    respelled = noisyfs.Utterance.from_pieces(noisy.pieces, row.intent, language=row.language)
    assert letters_with_slots(respelled) == letters_with_slots(noisy)


@given(st.sampled_from(DEMO), st.floats(0.01, 0.5))
def test_a_higher_rate_only_adds_typos_and_numbers_get_none(row, rate):
    low, high = (TextNoise("typo", share)(row).tokens for share in (rate, 2 * rate))
    for said, some, more in zip(row.tokens, low, high, strict=True):
        assert some in (said, more)
        assert said.isalpha() or more == said


def test_the_rate_is_the_share_of_words():
    noise = TextNoise("typo", 0.3)
    pairs = [pair for row in DEMO for pair in zip(row.tokens, noise(row).tokens, strict=True)]
    changed = [said != typed for said, typed in pairs if said.isalpha() and len(said) > 1]
    assert sum(changed) / len(changed) == pytest.approx(0.3, abs=0.03)


def test_a_phrase_is_shortened_only_inside_one_slot():
    noise = TextNoise("abbreviation", 1)
    assert noise(marked("to [New York](city)")).values == [("city", ("ny",))]
    assert noise(marked("a [new](age) [York](city) map")).tokens == ("a", "new", "york", "map")
    assert TextNoise("case", 1)(marked("What's on, Bo?")).text == "WHAT'S ON, BO?"


@pytest.mark.parametrize("side", ["query", "support", "both"])
def test_only_the_named_side_changes(bench, cli, side):
    cli(f"perturb --mode typo --rate 50% --side {side}")
    built = noisyfs.verify(bench)
    clean, noisy = built.episodes()[0], built.episodes(f"typo_{side}_50")[0]
    assert (clean.query != noisy.query, clean.support != noisy.support) == (
        side != "support",
        side != "query",
    )
    assert clean.scored_slots == noisy.scored_slots


def test_noises_combine_and_follow_the_condition_that_they_start_from(bench, cli):
    cli("perturb --mode replace --c 1 --on asr")
    cli("perturb --mode case --rate 1 --on asr_replace_c1")
    cli("perturb --mode abbreviation --side support --on remove_c2")
    rows = [{"id": row.id, "hypothesis": f"{row.text} indeed"} for row in DEMO_TEST_ROWS]
    cli("build-asr --overwrite --hypotheses", write_rows("again.jsonl", rows))
    built = noisyfs.verify(bench)
    episode = built.episodes("asr_replace_c1_case_query_100")[0]
    assert {row.tokens[-1] for row in episode.query} == {"INDEED"}
    assert episode.support == built.episodes("replace_c1")[0].support
    scores = noisyfs.evaluate(Overlap(), built).scores("asr_replace_c1_case_query_100")
    assert scores["value_survival"]["mean"] > 80


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--mode typo --rate 10", "at most 1"),
        ("--mode typo --c 2", "give --rate"),
        ("--mode remove --rate 0.1", "takes no --rate"),
        ("--mode typo --on nothing", "--on can be clean"),
        ("--mode remove --on replace_c1", "already changed"),
    ],
)
def test_mistakes_are_named(bench, cli, options, message):
    assert message in cli(f"perturb {options}", code=1).stderr
