from collections import Counter
from dataclasses import replace
from itertools import combinations

from hypothesis import assume, given
from hypothesis import strategies as st

from noisyfs.episodes.perturb import SupportChange
from noisyfs.episodes.pools import distinct_texts, in_groups
from noisyfs.episodes.sampler import EpisodeSampler
from noisyfs.episodes.sides import Capacity
from tests.support.builders import marked

GROUP_SIZES = st.lists(st.sampled_from([1, 1, 2, 3, 7, 12]), min_size=1, max_size=9)
SIZES = st.integers(1, 7)


def row(text, source="", intent="a"):
    return replace(marked(text, intent, id=f"{intent} {text} {source}"), source=source)


def pool_of(sizes):
    rows = [
        row(f"say {g} with {n}", f"say {g} {{x}}") for g, s in enumerate(sizes) for n in range(s)
    ]
    return distinct_texts({"test": rows}).by_split["test"]


def templates(rows):
    return {each.tokens[1] for each in rows}


@given(GROUP_SIZES, SIZES, SIZES)
def test_sizes_are_refused_only_where_no_division_of_the_groups_fills_them(
    sizes, k_support, k_query
):
    held_back = (sum(part) for n in range(len(sizes) + 1) for part in combinations(sizes, n))
    is_possible = any(k_query <= rows <= sum(sizes) - k_support for rows in held_back)
    capacity = Capacity.of(in_groups(pool_of(sizes)["a"]))
    assert (capacity.spares(k_support, k_query) >= 0) == is_possible


@given(GROUP_SIZES, SIZES, SIZES, st.integers(0, 99))
def test_a_group_stays_on_one_side_even_when_rows_are_replaced(sizes, k_support, k_query, seed):
    pool = pool_of(sizes)
    spares = Capacity.of(in_groups(pool["a"])).spares(k_support, k_query)
    assume(spares >= 0)
    clean = EpisodeSampler(pool, "test", k_support, k_query).draw(seed, 0)
    c = min(spares, k_support)
    replaced = SupportChange(pool, "replace", c).on_episode(clean)
    assert len(set(replaced.support) - set(clean.support)) == c
    for episode in (clean, replaced):
        assert (len(set(episode.support)), len(set(episode.query))) == (k_support, k_query)
        assert not templates(episode.support) & templates(episode.query)


def test_rows_come_from_as_many_groups_as_there_are_and_each_group_is_queried_as_often():
    pool, queried = pool_of([1, 2, 3, 20] * 3), Counter()
    sampler = EpisodeSampler(pool, "test", 4, 4)
    for number in range(300):
        episode = sampler.draw(0, number)
        replaced = SupportChange(pool, "replace", 4).on_episode(episode)
        assert len(templates(episode.support + episode.query + replaced.support)) == 12
        queried.update(templates(episode.query))
    assert max(queried.values()) < 1.5 * min(queried.values())


def test_a_variant_joins_its_source_and_templates_that_give_one_text_are_one_group():
    rows = [
        *(row("Lights on!"), row("light son", "lights on"), row("lamp off")),
        *(row("play jazz now", "play {x} now"), row("play rock now", "play {x} now")),
        *(row("play jazz now", "play jazz {y}"), row("play jazz later", "play jazz {y}")),
        row("lice on", "lights on"),
    ]
    groups = in_groups(distinct_texts({"test": rows}).by_split["test"]["a"])
    assert sorted(map(len, groups)) == [1, 2, 3]


def test_a_group_with_intents_in_two_splits_is_drawn_in_neither():
    splits = {
        "pretrain": [row("to oslo", "to {city}", "a"), row("hello", intent="a")],
        "test": [row("to rome", "to {city}", "b"), row("bye", intent="b")],
    }
    found = distinct_texts(splits)
    assert [r.text for pool in found.by_split.values() for rows in pool.values() for r in rows] == [
        "hello",
        "bye",
    ]
    assert found.not_drawn == {"its template or source row has several intents": 2}
