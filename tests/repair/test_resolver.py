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
        ("Make me a light roste latte.", "Make me a light roast latte."),
        ("Can I have a nyced coffee?", "Can I have an iced coffee?"),
        ("Can I get a 12-ounce Espreso?", "Can I get a twelve ounce espresso?"),
        ("can i get a 16oz latte", "can i get a sixteen ounce latte"),
        ("Brew a cap a chino with skimm milk!", "Brew a cappuccino with skim milk!"),
        ("can I have a america no", "can I have a americano"),
        ("  Make me a dark  roste,\tLATTE 🙂\n", "  Make me a dark roast,\tLATTE 🙂\n"),
        ("make me a dark roast cap <unk> with soy milk", None),
    ],
)
def test_values_are_mended_and_nothing_else_is_touched(heard, mended):
    fixed = CAFE.fix(heard)
    assert fixed == mended or (mended is None and fixed.count("<") == fixed.count(">"))
    assert CAFE.fix(fixed) == fixed


def test_found_values_have_their_slots_and_places():
    text = "I'd like an 8 oz dark roste Latte"
    found = [(each.slot, each.value, text[each.start : each.end]) for each in CAFE.find(text)]
    assert found == [
        ("size", "eight ounce", "8 oz"),
        ("roast", "dark roast", "dark roste"),
        ("drink", "latte", "Latte"),
    ]


def test_an_assistants_own_examples_are_never_changed():
    repair = Repair.from_corpus(DEMO)
    assert [row.text for row in DEMO[::4] if repair.fix(row.text) != row.text] == []


def test_what_is_not_safe_is_suggested_with_its_place():
    text = "Make me a light rose latte."
    assert (CAFE.fix(text), [each.value for each in CAFE.find(text)]) == (text, ["latte"])
    best, *others = CAFE.suggest(text)
    assert best[:5] == ("roast", "light roast", "light roast", 10, 20)
    assert 0.5 < best.probability <= 1 - sum(each.probability for each in others)
    assert CAFE.resolve(text, 10, 20, "roast") is None
    assert CAFE.candidates(text, 10, 20, "roast")[0].value == "light roast"


def test_a_value_is_found_in_any_phrasing_and_from_a_bare_list():
    drugs = {"drug": ["trazodone", "metformin", "lisinopril"]}
    text = "I take trasadone every morning and I only have two left"
    for repair in (repair_of(["a refill of {drug}"], drugs), Repair.from_values(drugs)):
        assert repair.fix(text) == text.replace("trasadone", "trazodone")
        assert repair.resolve(text, 7, 16, "drug") == "trazodone"
    payees = Repair.from_corpus([marked(f"pay [{name}](payee)") for name in ("Okonkwo", "Will")])
    assert [each.value for each in payees.find("I will send 30 to Okonkwo")] == ["Okonkwo"]


@pytest.mark.parametrize(
    ("heard", "mended"),
    [
        ("Open data G P T.", "Open DataGPT."),
        ("write to ana dot ruiz at example dot com", "write to ana.ruiz@example.com"),
        ("play acdc", "play AC/DC"),
        ("whiskey 2 0 alpha bravo", "W2 0AB"),
    ],
)
def test_spelled_values_are_mended_whole(heard, mended):
    values = ["DataGPT", "PayBee", "ana.ruiz@example.com", "AC/DC", "W2 0AB"]
    assert Repair.from_values({"thing": values}).fix(heard) == mended


@pytest.mark.parametrize(
    ("heard", "value"),
    [
        ("a moxie cillin", "amoxicillin"),
        ("levo thyroxine", "levothyroxine"),
        ("25 milligrams", "25 mg"),
    ],
)
def test_a_value_that_was_cut_up_or_written_out_is_found_whole(heard, value):
    repair = Repair.from_values({"thing": ["amoxicillin", "levothyroxine", "25 mg"]})
    (found,) = repair.find(f"refill my {heard}")
    assert (found.value, found.start, found.end) == (value, 10, 10 + len(heard))


def test_a_copy_knows_more_and_the_repair_itself_cannot_be_changed():
    more = CAFE.with_values({"drink": ["macchiato"], "syrup": ["hazelnut"]})
    text = "a makiato with hazelnut"
    assert [each[:2] for each in more.find(text)] == [("drink", "macchiato"), ("syrup", "hazelnut")]
    assert CAFE.find(text) == more.without({"drink": ["macchiato"]}).find("a makiato") == []
    assert more.fingerprint != CAFE.fingerprint
    with pytest.raises(NoisyfsError, match="with_values"):
        CAFE.catalogue.add("drink", "macchiato")
    with pytest.raises(TypeError):
        CAFE.templates["a {drink}"] = 1


def test_the_slot_that_was_asked_for_takes_a_value_that_two_slots_have():
    repair = Repair.from_values({"city": ["Florence"], "name": ["Florence"]})
    for slot in ("city", "name"):
        assert [each.slot for each in repair.find("Florence", slot=slot)] == [slot]
    with pytest.raises(NoisyfsError, match=r"no slot 'town'.*city"):
        repair.find("Florence", slot="town")


def test_a_callers_own_value_settles_a_doubt_and_replaces_nothing_right():
    repair = Repair.from_values({"name": ["Marian", "Marion", "Gregory"]})
    for name, other in (("Marian", "Marion"), ("Marion", "Marian")):
        prefer = {"name": [name]}
        assert repair.fix("call Mariun", prefer=prefer) == f"call {name}"
        assert [each.value for each in repair.find(f"call {other}", prefer=prefer)] == [other]
        assert repair.fix("call Miriam", prefer=prefer) == "call Miriam"
    assert repair.find("call Ngozi", prefer={"name": ["Ngozi"]})[0].value == "Ngozi"


def test_it_abstains_between_two_values_that_are_as_near():
    names = ["Marian", "Gregory", "Wilhelmina"]
    assert repair_of(["call {name}"], {"name": names}).fix("call Mariun") == "call Marian"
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


def test_an_open_slots_numbers_are_not_respelt():
    rows = [marked(f"wake me at [{hour} am](time)") for hour in ("six", "seven", "nine")]
    (found,) = Repair.from_corpus(rows).find("wake me at 7 am")
    assert (found.value, found.wording) == ("seven am", "7 am")


def test_synonyms_and_roles_resolve_to_canonical_values():
    catalogue = catalogue_of({"city": ["Oslo", "Lisbon"]})
    catalogue.add("city", "NYC", ["the big apple"])
    rows = [marked("fly from [Oslo](city@from) to [Lisbon](city@to)")] * 5
    found = Repair.from_corpus(rows, catalogue).find("fly from Lisbun to the big appul")
    assert [each[:3] for each in found] == [
        ("city@from", "Lisbon", "Lisbon"),
        ("city@to", "NYC", "the big apple"),
    ]


def test_lower_ranked_hypotheses_are_evidence():
    repair = Repair.from_values({"name": ["Nigel Ford", "Tony Ford", "Tony Bailey"]})
    assert repair.find("Tony Todd", slot="name") == []
    assert repair.fix("Tony Todd", ["Tony Ford", "Tony for"], slot="name") == "Tony Ford"


def test_a_value_is_found_among_thousands():
    syllables = ["ba", "dor", "ki", "lum", "mer", "no", "pel", "ri", "sto", "van", "zu", "tha"]
    words = ["".join(parts) for parts in itertools.product(syllables, repeat=2)]
    songs = [f"{a} {b}" for a, b in itertools.product(words[:60], words[-50:])]
    catalogue = catalogue_of({"song": [*songs, "Bohemian Rhapsody"]})
    repair = Repair.from_corpus(filled(["play {song} now"], {"song": songs}), catalogue)
    assert repair.fix("Play bohemian rap city now") == "Play Bohemian Rhapsody now"


def test_accents_that_are_not_composed_keep_their_bytes():
    start = unicodedata.normalize("NFD", "Café, naïve: make me a ")
    assert CAFE.fix(f"{start}light roste latte") == f"{start}light roast latte"


@settings(max_examples=50, derandomize=True, deadline=None)
@given(
    st.lists(
        st.sampled_from(["make me a ", "light roste", " 12oz", "'s", "nice coffee", "-", " <unk> "])
        | st.text(max_size=4),
        max_size=7,
    )
)
def test_any_text_is_kept_outside_its_edits(parts):
    text = "".join(parts)
    mended, edits, _, _ = rewriting = CAFE.rewrite(text)
    kept = zip([0, *(e.end for e in edits)], [*(e.start for e in edits), len(text)], strict=True)
    pieces = itertools.zip_longest(kept, edits)
    assert "".join(text[a:b] + (e.replacement if e else "") for (a, b), e in pieces) == mended
    assert not text or rewriting.original_range(0, len(mended)) == (0, len(text))


def test_long_texts_are_mended_throughout_up_to_the_limit():
    assert CAFE.fix("make me a light roste latte " * 100) == "make me a light roast latte " * 100
    with pytest.raises(NoisyfsError, match="the limit is 5,000"):
        CAFE.fix("a" * 5_001)
    with pytest.raises(NoisyfsError, match="one text at a time"):
        CAFE.fix(["a latte"])


def test_it_can_be_off_and_needs_no_values():
    text = "make me a light roste 12-ounce latte"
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
