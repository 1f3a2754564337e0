import itertools
import unicodedata

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from noisyfs import NoisyfsError
from noisyfs.repair.file import Repair
from noisyfs.repair.lattice import forward_backward
from tests.support.builders import DEMO, marked
from tests.support.repairs import CAFE, CAFE_ROWS, MENU, catalogue_of, filled, repair_of


@pytest.mark.parametrize(
    ("heard", "mended"),
    [
        ("Make me a light rose latte.", "Make me a light roast latte."),
        ("Can I have a nice coffee?", "Can I have an iced coffee?"),
        ("Can I get a 12-ounce Expresso?", "Can I get a twelve ounce espresso?"),
        ("can i get a 16oz latte", "can i get a sixteen ounce latte"),
        ("Brew a cap a chino with skin milk!", "Brew a cappuccino with skim milk!"),
        ("can I have a america no", "can I have a americano"),
        ("  Make me a dark  rose,\tLATTE 🙂\n", "  Make me a dark roast,\tLATTE 🙂\n"),
        ("make me a dark roast cap <unk> with soy milk", None),
    ],
)
def test_values_are_mended_and_nothing_else_is_touched(heard, mended):
    fixed = CAFE.fix(heard)
    assert fixed == mended or (mended is None and fixed.count("<") == fixed.count(">"))
    assert CAFE.fix(fixed) == fixed


def test_found_values_have_their_slots_and_places():
    text = "I'd like an 8 oz dark rose Latte"
    found = [(each.slot, each.value, text[each.start : each.end]) for each in CAFE.find(text)]
    assert found == [
        ("size", "eight ounce", "8 oz"),
        ("roast", "dark roast", "dark rose"),
        ("drink", "latte", "Latte"),
    ]


@pytest.mark.parametrize(
    "text",
    [
        "Can I get a sixty ounce latte?",
        "Can I get a 60-ounce latte?",
        "Can I get a twenty eight ounce latte?",
        "Can I get a -12 ounce latte?",
        "Can I get a 1.2 ounce latte?",
        "Brew a latte with no milk.",
        "Brew a latte without milk.",
        "Brew a latte with oat milk.",
        "Brew a latte with a bit of ice.",
        "Can I have two lattes?",
        "Can I have an iced latte?",
        "Can I have a hot chocolate?",
        "The light rose over the hill at dawn.",
        "Turn off the kitchen light.",
        "",
        " ?! ",
        "来一杯咖啡",
    ],
)
def test_right_text_stays_right(text):
    assert CAFE.fix(text) == text


def test_a_part_of_a_number_is_not_resolved():
    text = "Can I get a twenty eight ounce latte?"
    assert [each.value for each in CAFE.find(text)] == ["latte"]
    assert CAFE.resolve(text, text.index("eight"), text.index(" latte"), "size") is None


def test_an_assistants_own_examples_are_never_changed():
    repair = Repair.from_corpus(DEMO)
    assert [row.text for row in DEMO[::4] if repair.fix(row.text) != row.text] == []


@pytest.mark.parametrize(
    ("known", "said"),
    [
        ("-18 degrees", "18 degrees"),
        ("18 degrees", "minus 18 degrees"),
        ("2.50 dollars", "250 dollars"),
        ("fifteen minutes", "fifty minutes"),
        ("seven am", "seven pm"),
        ("next tuesday", "next thursday"),
        ("plan b", "plan d"),
        ("grade a+", "grade a-"),
        ("c++ course", "c# course"),
        ("lights on", "lights off"),
        ("locked doors", "unlocked doors"),
        ("with cheese", "without cheese"),
        ("five", "fine"),
    ],
)
def test_a_number_a_negation_or_a_code_never_becomes_another(known, said):
    repair = repair_of(["please set {value} now"], {"value": [known, "something else"]})
    text = f"please set {said} now"
    assert repair.with_strengths(resolve=5).fix(text) == text
    assert repair.resolve(text, 11, len(text) - 4, "value") is None


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(st.integers(-99, 999), min_size=2, max_size=2, unique=True))
def test_no_quantity_is_resolved_to_another(numbers):
    known, said = numbers
    repair = Repair.from_corpus(
        [marked(f"set it to [{known} degrees](heat)")] * 9, catalogue_of({"heat": []}, closed=True)
    )
    assert repair.find(f"set it to {said} degrees") == []
    assert [each.value for each in repair.find(f"set it to {known} degree")] == [f"{known} degrees"]


def test_it_abstains_between_two_values_that_are_as_near():
    names = ["Marian", "Gregory", "Wilhelmina"]
    assert repair_of(["call {name}"], {"name": names}).fix("call Marien") == "call Marian"
    both = repair_of(["call {name}"], {"name": [*names, "Marion"]})
    assert both.fix("call Mariun") == "call Mariun"
    assert both.resolve("call Mariun", 5, 11, "name") is None
    assert [both.fix(f"call {name}") for name in ("marion", "Marian")] == [
        "call marion",
        "call Marian",
    ]


def test_a_wording_of_two_values_resolves_to_neither():
    catalogue = catalogue_of({"city": ["Oslo"]})
    for value in ("Portland, Maine", "Portland, Oregon"):
        catalogue.add("city", value, ["Portland"])
    repair = Repair.from_corpus(filled(["fly to {city}"], {"city": ["Oslo"]}), catalogue)
    assert [each.value for each in repair.find("fly to Portland")] == [None]


def test_an_open_slot_may_hold_a_new_value():
    names = ["Karina", "Bob", "Priya", "Chen", "Fatima", "Oluwaseun", "Mateo", "Ingrid"]
    rows = filled(["send it to {name}"], {"name": names}, times=len(names))
    closed = Repair.from_corpus(rows, catalogue_of({"name": names}, closed=True))
    assert closed.fix("send it to Katrina") == "send it to Karina"
    assert Repair.from_corpus(rows).fix("send it to Katrina") == "send it to Katrina"


def test_an_open_slots_numbers_are_not_respelt():
    rows = [marked(f"wake me at [{hour} am](time)") for hour in ("six", "seven", "nine")]
    (found,) = Repair.from_corpus(rows).find("wake me at 7 am")
    assert (found.value, found.wording) == ("seven am", "7 am")


def test_synonyms_and_roles_resolve_to_canonical_values():
    catalogue = catalogue_of({"city": ["Oslo", "Lisbon"]})
    catalogue.add("city", "NYC", ["the big apple"])
    rows = [marked("fly from [Oslo](city@from) to [Lisbon](city@to)")] * 5
    found = Repair.from_corpus(rows, catalogue).find("fly from Lisbun to the big appel")
    assert [each[:3] for each in found] == [
        ("city@from", "Lisbon", "Lisbon"),
        ("city@to", "NYC", "the big apple"),
    ]


def test_lower_ranked_hypotheses_are_evidence_but_change_no_number():
    best, *others = (f"make me a dark roast {word}" for word in ("party", "lot a", "latte"))
    assert (CAFE.fix(best), CAFE.fix(best, others)) == (best, others[1])
    sixty = "can I get a sixty ounce latte"
    assert CAFE.fix(sixty, [sixty.replace("sixty", "sixteen"), ""]) == sixty


def test_a_value_is_found_among_thousands():
    syllables = ["ba", "dor", "ki", "lum", "mer", "no", "pel", "ri", "sto", "van", "zu", "tha"]
    words = ["".join(parts) for parts in itertools.product(syllables, repeat=2)]
    songs = [f"{a} {b}" for a, b in itertools.product(words[:60], words[-50:])]
    catalogue = catalogue_of({"song": [*songs, "Bohemian Rhapsody"]})
    repair = Repair.from_corpus(filled(["play {song} now"], {"song": songs}), catalogue)
    assert repair.fix("Play bohemian rap city now") == "Play Bohemian Rhapsody now"


def test_accents_that_are_not_composed_keep_their_bytes():
    start = unicodedata.normalize("NFD", "Café, naïve: make me a ")
    assert CAFE.fix(f"{start}light rose latte") == f"{start}light roast latte"


@settings(max_examples=50, derandomize=True, deadline=None)
@given(
    st.lists(
        st.sampled_from(["make me a ", "light rose", " 12oz", "'s", "nice coffee", "-", " <unk> "])
        | st.text(max_size=4),
        max_size=7,
    )
)
def test_any_text_is_kept_outside_its_edits(parts):
    text = "".join(parts)
    mended, edits = rewriting = CAFE.rewrite(text)
    kept = zip([0, *(e.end for e in edits)], [*(e.start for e in edits), len(text)], strict=True)
    pieces = itertools.zip_longest(kept, edits)
    assert "".join(text[a:b] + (e.replacement if e else "") for (a, b), e in pieces) == mended
    assert not text or rewriting.original_range(0, len(mended)) == (0, len(text))


def test_long_texts_are_mended_throughout_up_to_the_limit():
    assert CAFE.fix("make me a light rose latte " * 100) == "make me a light roast latte " * 100
    with pytest.raises(NoisyfsError, match="the limit is 5,000"):
        CAFE.fix("a" * 5_001)
    with pytest.raises(NoisyfsError, match="one text at a time"):
        CAFE.fix(["a latte"])


def test_it_can_be_off_and_needs_no_values():
    text = "make me a light rose 12-ounce latte"
    assert CAFE.with_strengths(resolve=0).fix(text) == text
    assert Repair.from_corpus([marked("hello there")]).fix(text) == text
    assert Repair.from_corpus([], catalogue_of(MENU)).find("latte")[0].value == "latte"
    assert Repair.from_corpus(CAFE_ROWS[::-1], catalogue_of(MENU, True)).templates == CAFE.templates


def test_the_lattice_sums_over_every_path():
    random = np.random.RandomState(0)
    count, states = 4, 3
    emissions, transitions = random.randn(count, 2, states), random.rand(count + 1, states, states)
    emissions[-1, 1] = -np.inf

    def paths(start, before):
        if start == count:
            yield [], transitions[count, before, -1]
        for extra, state in itertools.product(range(min(2, count - start)), range(states)):
            step = transitions[start, before, state] * np.exp(emissions[start, extra, state])
            for rest, chance in paths(start + extra + 1, state):
                yield [(start, extra, state), *rest], step * chance

    expected = np.zeros_like(emissions)
    for path, chance in paths(0, -1):
        expected[tuple(zip(*path, strict=True))] += chance
    contexts, total = forward_backward(emissions, transitions)
    assert np.exp(total) == pytest.approx(expected[0].sum())
    assert np.exp(contexts + emissions + total) == pytest.approx(expected)
