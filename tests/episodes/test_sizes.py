import re
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from noisyfs import NoisyfsError, Utterance
from noisyfs.episodes.perturb import SupportChange
from noisyfs.episodes.pools import at_least
from noisyfs.episodes.sampler import EpisodeSampler
from noisyfs.episodes.sizes import PlannedChange, SizePlanner, SizeRequest

INTENT = st.one_of(
    st.integers(1, 24).map(lambda rows: [1] * rows), st.lists(st.integers(1, 9), max_size=6)
)
SIZE = st.none() | st.integers(1, 12)
REQUESTS = st.builds(SizeRequest, SIZE, SIZE, SIZE, st.none() | st.integers(2, 5), st.booleans())
MODES = st.sampled_from(["remove", "replace", "shots"])
CHANGES = st.builds(PlannedChange, MODES, st.integers(1, 6), st.just(["test"]))


def pool_of(intents):
    return {
        f"i{i}": [
            Utterance(f"{i} {g} {n}", f"{i} {g} {n}", ("x",), ("O",), f"i{i}", source=f"{i} {g}")
            for g, size in enumerate(groups)
            for n in range(size)
        ]
        for i, groups in enumerate(intents)
    }


def carry_out(pool, request, change):
    k_support, k_query, fewest = SizePlanner({"test": pool}).sizes(request)
    usable = at_least(pool, fewest)
    episode = EpisodeSampler(usable, "test", k_support, k_query, request.ways).draw(0, 0)
    changed = SupportChange(usable, change.mode, change.c).on_episode(episode)
    assert len({row.intent for row in changed.support}) == (request.ways or len(usable)) > 0
    assert len(changed.query) == k_query * (request.ways or len(usable))


@given(st.lists(INTENT, min_size=1, max_size=5), REQUESTS, CHANGES)
def test_what_is_accepted_works_and_so_does_every_setting_suggested(intents, request, change):
    pool = pool_of(intents)
    planner = SizePlanner({"test": pool})
    try:
        planner.require(request, [change])
        suggestions = [""]
    except NoisyfsError as error:
        suggestions = str(error).partition("To go on, ")[2].split(", or ")[:-1]
    for suggestion in suggestions:
        flags = {k.replace("-", "_"): int(v) for k, v in re.findall(r"--(\S+) (\d+)", suggestion)}
        other_change = change._replace(c=flags.pop("c", change.c))
        planner.require(replace(request, **flags), [other_change])
        carry_out(pool, replace(request, **flags), other_change)


def test_default_sizes_shrink_to_what_the_groups_allow():
    planner = SizePlanner({"test": pool_of([[1, 1, 1, 30], [1] * 30])})
    assert planner.sizes(SizeRequest())[:2] == (10, 3)


def test_an_intent_of_one_template_is_named_with_a_way_to_leave_it_out():
    with pytest.raises(NoisyfsError, match=r"i0 \(30 from 1 source\).*--min-examples 4"):
        SizePlanner({"test": pool_of([[30], [5] * 4])}).require(SizeRequest())


def test_the_last_example_cannot_be_removed():
    with pytest.raises(NoisyfsError, match=r"cannot remove 5 of 5 .* use --c 4"):
        SizePlanner({"test": pool_of([[1] * 12])}).require(
            SizeRequest(5, 3), [PlannedChange("remove", 5)]
        )
