from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from noisyfs.corpus.read import load_corpus
from noisyfs.episodes.perturb import SupportChange
from noisyfs.episodes.pools import distinct_texts
from noisyfs.episodes.sampler import EpisodeSampler
from noisyfs.episodes.sizes import fitting_sizes
from noisyfs.language.tokens import text_key
from tests.support.builders import marked, numbered_corpus

REPEATS = [marked(text, "intent0") for text in ["mute it", "Mute it!", "MUTE IT"] * 2]
CONFLICT = [marked("stop", "intent0"), marked("Stop.", "intent1")]
ROWS = list(load_corpus(numbered_corpus(5, 12) + REPEATS + CONFLICT))
POOL = distinct_texts({"test": ROWS}).by_split["test"]
SEEDS, SIZES = st.integers(0, 10**6), st.integers(1, 4)


def draw_episode(pool, split, seed, number, *sizes):
    return EpisodeSampler(pool, split, *sizes).draw(seed, number)


def keys(rows):
    return [text_key(row.text) for row in rows]


def per_intent(rows):
    return Counter(row.intent for row in rows)


@given(st.sampled_from(["pretrain", "test"]), SEEDS, SIZES, SIZES)
def test_an_episode_keeps_the_protocol(split, seed, k_support, k_query):
    episode = draw_episode(POOL, split, seed, 0, k_support, k_query)
    intents = per_intent(episode.support)
    texts = keys(episode.support + episode.query)
    assert len(intents) == 5 if split == "test" else 3 <= len(intents) <= 5
    assert intents == dict.fromkeys(intents, k_support)
    assert per_intent(episode.query) == dict.fromkeys(intents, k_query)
    assert len(set(texts)) == len(texts)
    assert "stop" not in texts
    assert set(episode.scored_slots) == {
        f"{r.intent}/{s.label}" for r in episode.support for s in r.spans
    }


@given(st.permutations(ROWS), SEEDS)
def test_row_order_does_not_matter(rows, seed):
    pool = distinct_texts({"test": rows}).by_split["test"]
    assert draw_episode(pool, "test", seed, 1, 3, 3) == draw_episode(POOL, "test", seed, 1, 3, 3)


def test_draws_never_change_between_releases():
    assert draw_episode(POOL, "test", 0, 0, 2, 2).episode_id == "test-0-000-346a9de9"


def test_queries_are_shuffled_and_pretraining_varies_its_ways():
    episodes = [draw_episode(POOL, "pretrain", 0, number, 2, 4) for number in range(30)]
    assert {len(per_intent(episode.query)) for episode in episodes} == {3, 4, 5}
    assert all((intents := [row.intent for row in e.query]) != sorted(intents) for e in episodes)


@given(SEEDS, st.integers(1, 3))
def test_perturbing_changes_c_rows_per_intent_and_nothing_else(seed, c):
    clean = draw_episode(POOL, "test", seed, 0, 5, 3)
    removed, replaced, more = (
        SupportChange(POOL, mode, count).on_episode(clean)
        for mode, count in [("remove", c), ("replace", c), ("replace", c + 1)]
    )
    gone = set(clean.support) - set(removed.support)
    added = set(replaced.support) - set(clean.support)
    assert per_intent(gone) == per_intent(added) == dict.fromkeys(POOL, c)
    assert gone == set(clean.support) - set(replaced.support)
    assert gone < set(clean.support) - set(more.support)
    assert added < set(more.support)
    assert len(set(keys([*added, *clean.support, *clean.query]))) == len(added) + 40
    for changed in (removed, replaced):
        assert (changed.query, changed.scored_slots) == (clean.query, clean.scored_slots)


@given(st.integers(3, 200))
def test_default_sizes_leave_spares(smallest):
    k_support, k_query = fitting_sizes(smallest)
    assert 1 <= k_query <= k_support <= 10
    assert k_support + k_query < smallest
    assert smallest < 25 or (k_support, k_query) == (10, 10)


@given(st.sampled_from(["pretrain", "test"]), SEEDS, st.integers(2, 6))
def test_an_episode_has_the_ways_asked_for_with_the_rows_of_the_full_episode(split, seed, ways):
    episode, full = (draw_episode(POOL, split, seed, 0, 2, 3, n) for n in (ways, 5))
    assert len(per_intent(episode.support)) == min(ways, 5)
    assert per_intent(episode.query).keys() == per_intent(episode.support).keys()
    assert set(episode.support) <= set(full.support)


def test_every_pair_of_intents_gets_its_turn():
    sampler = EpisodeSampler(POOL, "test", 1, 1, ways=2)
    assert len({tuple(per_intent(sampler.draw(0, n).support)) for n in range(100)}) == 10


@given(SEEDS)
def test_supports_of_more_shots_hold_those_of_fewer(seed):
    clean = draw_episode(POOL, "test", seed, 0, 5, 3)
    episodes = [SupportChange(POOL, "shots", k).on_episode(clean) for k in range(1, 6)]
    for k, episode in enumerate(episodes, 1):
        assert per_intent(episode.support) == dict.fromkeys(POOL, k)
        assert set(episodes[max(k - 2, 0)].support) <= set(episode.support)
        assert episode.query == clean.query
    assert episodes[-1] == clean
