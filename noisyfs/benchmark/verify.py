"""Checks a benchmark's hashes and the protocol's invariants."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from noisyfs.benchmark.card import CARD, card_is_current
from noisyfs.benchmark.folder import Benchmark
from noisyfs.benchmark.manifest import entries
from noisyfs.benchmark.perturb import text_noise
from noisyfs.benchmark.tables import HYPOTHESES_SUFFIX
from noisyfs.core.errors import NoisyfsError, problem_lines
from noisyfs.core.hashing import rows_hash
from noisyfs.corpus.utterance import Utterance
from noisyfs.episodes.episode import Episode, slot_labels
from noisyfs.language.tokens import text_key


def verify(benchmark: Benchmark | str | Path | None = None) -> Benchmark:
    """Check a benchmark's hashes and the protocol's rules, and list what is wrong in an error.

    Args:
        benchmark: A benchmark or its folder; by default the only one under `noisyfs-out/`.

    Returns:
        The benchmark, if it is sound.
    """
    benchmark = Benchmark.open(benchmark)
    problems = list(_file_problems(benchmark)) or list(_protocol_problems(benchmark))
    if problems:
        lines = problem_lines(problems)
        raise NoisyfsError(f"{benchmark.folder} has {len(problems):,} problems:{lines}")
    return benchmark


def _file_problems(benchmark: Benchmark) -> Iterator[str]:
    if not card_is_current(benchmark.folder, benchmark.manifest):
        yield f"{CARD} does not list the manifest's files. `noisyfs build` writes it again."
    for config, split, entry in entries(benchmark.manifest):
        try:
            rows = benchmark.rows(config, split)
        except NoisyfsError as error:
            yield str(error)
            continue
        if (len(rows), rows_hash(rows)) != (entry["rows"], entry["sha256"]):
            yield f"{entry['file']}: its rows do not have the manifest's hash"


def _protocol_problems(benchmark: Benchmark) -> Iterator[str]:
    utterances = benchmark.utterances()
    if max(Counter(row.id for rows in utterances.values() for row in rows).values()) > 1:
        yield "utterances: an id is used twice"
    if (
        max(Counter(i for rows in utterances.values() for i in {r.intent for r in rows}).values())
        > 1
    ):
        yield "utterances: an intent is in two splits"
    sizes = benchmark.manifest["episodes"]
    for split in benchmark.splits("clean"):
        known = set(utterances[split])
        clean = benchmark.episodes("clean", split)
        for episode in clean:
            for problem in _clean_problems(episode, known, sizes):
                yield f"clean, {episode.episode_id}: {problem}"
        for name, condition in benchmark.manifest["conditions"].items():
            if split not in benchmark.splits(name):
                continue
            episodes = benchmark.episodes(name, split)
            identities = [[(e.episode_id, e.scored_slots) for e in es] for es in (clean, episodes)]
            if identities[0] != identities[1]:
                yield f"{name}: its episodes or scored slots are not the clean ones"
            elif condition["kind"] == "asr":
                rows = benchmark.rows(name + HYPOTHESES_SUFFIX, split)
                heard = {(row["side"], row["id"]): Utterance.coerce(row) for row in rows}
                for before, after in zip(clean, episodes, strict=True):
                    if not _is_heard(before, after, heard, condition["settings"]):
                        yield f"{name}, {after.episode_id}: its rows are not their hypotheses"
            else:
                bases = benchmark.episodes(condition["on"], split) if "on" in condition else clean
                noise, mode = text_noise(condition), condition["mode"]
                for before, after in zip(bases, episodes, strict=True):
                    if noise and noise.on_episode(before) != after:
                        yield f"{name}, {after.episode_id}: its rows do not have the stated noise"
                    if not noise and not _is_perturbed(before, after, known, mode, condition["c"]):
                        yield f"{name}, {after.episode_id}: not exactly c support rows differ"


def _per_intent(rows: set[Utterance] | tuple[Utterance, ...]) -> dict[str, int]:
    return Counter(row.intent for row in rows)


def _has_repeats(rows: tuple[Utterance, ...]) -> bool:
    return len({text_key(row.text) for row in rows}) < len(rows)


def _clean_problems(
    episode: Episode, known: set[Utterance], sizes: dict[str, Any]
) -> Iterator[str]:
    rows = episode.support + episode.query
    intents = _per_intent(rows)
    if not known.issuperset(rows):
        yield "a row is not among the split's utterances"
    if _has_repeats(rows):
        yield "a text occurs twice"
    for side in ("support", "query"):
        if _per_intent(getattr(episode, side)) != dict.fromkeys(intents, sizes[f"k_{side}"]):
            yield f"an intent lacks its number of {side} rows"
    if episode.scored_slots != slot_labels(episode.support):
        yield "scored_slots are not the labels of its support"


def _is_perturbed(
    before: Episode, after: Episode, known: set[Utterance], mode: str, c: int
) -> bool:
    added = set(after.support) - set(before.support)
    each = dict.fromkeys(_per_intent(before.support), c)
    return (
        after.query == before.query
        and _per_intent(set(before.support) - set(after.support)) == each
        and _per_intent(added) == (each if mode == "replace" else {})
        and added <= known
        and not _has_repeats((*before.support, *added))
        and {row.id for row in added}.isdisjoint(row.id for row in before.query)
    )


def _is_heard(
    before: Episode, after: Episode, heard: dict[Any, Utterance], settings: dict[str, Any]
) -> bool:
    return all(
        list(getattr(after, side))
        == [heard.get((side, row.id)) if side in settings else row for row in getattr(before, side)]
        for side in ("support", "query")
    )
