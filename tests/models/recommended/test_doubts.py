from dataclasses import replace

import pytest

import noisyfs
from noisyfs.models.recommended.doubts import doubted_slots
from tests.support.builders import DEMO_TEST_ROWS, marked

SUPPORT, QUERIES = DEMO_TEST_ROWS[::4], DEMO_TEST_ROWS[1::4]
INTENTS = sorted({row.intent for row in SUPPORT})
WRONG = [replace(row, intent=INTENTS[INTENTS.index(row.intent) - 1]) for row in SUPPORT[::5]]
NOISY = WRONG + [row for number, row in enumerate(SUPPORT) if number % 5]


@pytest.fixture(scope="module")
def model(_isolated):
    return noisyfs.load_model()


def test_rows_under_a_wrong_intent_are_named_and_discounted(model):
    assert model.fit(SUPPORT).doubted_rows == []
    clean = model.predict([row.tokens for row in QUERIES])
    assert {each.row.id for each in model.fit(NOISY).doubted_rows} == {row.id for row in WRONG}
    noisy = model.predict([row.tokens for row in QUERIES])
    assert (
        sum((a.intent, a.tags) != (b.intent, b.tags) for a, b in zip(clean, noisy, strict=True))
        <= 1
    )


def test_fit_names_them_and_a_saved_model_remembers(cli):
    noisyfs.write_corpus(NOISY, "mine.yml")
    warning = cli("fit mine.yml").stderr
    assert f"{len(WRONG)} examples are likely mislabelled" in warning
    assert f'"{WRONG[0].text}" ({WRONG[0].intent}): it reads like {SUPPORT[0].intent}' in warning
    assert len(noisyfs.load_model("noisyfs-model").doubted_rows) == len(WRONG)


def test_an_intent_with_too_few_rows_to_judge_is_trusted(model):
    lone = marked("wake me up at nine tomorrow", "ask_hotel_for_a_call")
    assert model.fit([*SUPPORT, lone]).doubted_rows == []


def test_a_value_is_doubted_only_when_one_row_stands_against_several():
    agreed = [marked(f"{verb} to [Oslo](to)") for verb in ("fly", "go")]
    fine = [marked("fly from [Oslo](from)"), marked("go to [Oslo Central](to)")]
    missed, misnamed = marked("drive to Oslo"), marked("walk to [Oslo](from)")
    for odd in (missed, misnamed):
        found = list(doubted_slots([odd, *agreed, *fine]))
        assert found == [(0, '"oslo" is marked as to in 2 others')]
    assert not list(doubted_slots([missed, misnamed, *agreed]))
    assert not list(doubted_slots([missed, agreed[0]]))
