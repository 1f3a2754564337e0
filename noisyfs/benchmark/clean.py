"""Draws the rows of a benchmark's `utterances` and `clean` configs."""

import logging
from collections.abc import Sequence
from typing import Any, NamedTuple

from noisyfs.benchmark.folder import Benchmark
from noisyfs.benchmark.manifest import EpisodeFacts, SplitFacts
from noisyfs.benchmark.options import BuildSettings
from noisyfs.benchmark.sources import Splits
from noisyfs.core.errors import NoisyfsError, listing
from noisyfs.episodes.pools import at_least, distinct_texts, in_groups
from noisyfs.episodes.sampler import EpisodeSampler
from noisyfs.episodes.sizes import PlannedChange, SizePlanner, SizeRequest

logger = logging.getLogger(__name__)

MAX_EPISODE_ROWS = 10_000_000
Tables = dict[str, dict[str, list[Any]]]  # rows by config and split


class Drawn(NamedTuple):
    """The two configs, and what the manifest says of them."""

    tables: Tables
    episodes: EpisodeFacts
    splits: dict[str, SplitFacts]


def size_request(settings: BuildSettings, is_builtin: bool) -> SizeRequest:
    sizes = settings.k_support, settings.k_query, settings.min_examples, settings.ways
    return SizeRequest(*sizes, keeps_sizes=is_builtin)


def rebuild_command(benchmark: Benchmark | None) -> str:
    """The command that other sizes need where conditions rest on the episodes; else nothing."""
    has_conditions = benchmark and benchmark.manifest["conditions"]
    return (
        f"noisyfs build --out {benchmark.folder} --overwrite"
        if benchmark and has_conditions
        else ""
    )


def draw_clean(
    splits: Splits,
    settings: BuildSettings,
    is_builtin: bool,
    changes: Sequence[PlannedChange] = (),
    rebuild: str = "",
) -> Drawn:
    """Draw every split's episodes. If they cannot be, the advice allows for `changes` to come."""
    found, request = distinct_texts(splits), size_request(settings, is_builtin)
    planner = SizePlanner(found.by_split)
    if planner.problem(request):
        planner.require(request, changes, rebuild)
    k_support, k_query, fewest = planner.sizes(request)
    pools = {split: at_least(pool, fewest) for split, pool in found.by_split.items()}
    intents = sum(min(len(pool), settings.ways or len(pool)) for pool in pools.values())
    size = intents * (k_support + k_query) * settings.episodes * len(settings.seeds)
    if size > MAX_EPISODE_ROWS:
        raise NoisyfsError(
            f"the episodes would hold {size:,} rows, over the limit of {MAX_EPISODE_ROWS:,}. "
            "Ask for fewer --episodes, --seeds or --ways."
        )
    facts, clean = {}, {}
    for split, pool in pools.items():
        others = found.by_split[split].items()
        left_out = {intent: len(in_groups(rows)) for intent, rows in others if intent not in pool}
        if left_out:
            logger.warning(f"Left out of {split}, with under {fewest} texts: {listing(left_out)}")
        facts[split] = SplitFacts(
            utterances=len(splits[split]), intents=list(pool), left_out=left_out
        )
        if pool:
            sampler = EpisodeSampler(pool, split, k_support, k_query, settings.ways)
            clean[split] = [
                sampler.draw(seed, number).to_row()
                for seed in settings.seeds
                for number in range(settings.episodes)
            ]
    episodes = EpisodeFacts(
        k_support=k_support,
        k_query=k_query,
        ways=settings.ways,
        min_examples=fewest,
        not_drawn=found.not_drawn,
    )
    return Drawn({"utterances": utterance_tables(splits), "clean": clean}, episodes, facts)


def utterance_tables(splits: Splits) -> dict[str, list[Any]]:
    """The rows of `utterances`. Where the corpus has groups, `derived_from` records them."""
    has_groups = any(row.source for rows in splits.values() for row in rows)
    return {
        split: [row.to_row() | ({"derived_from": row.source} if has_groups else {}) for row in rows]
        for split, rows in splits.items()
    }
