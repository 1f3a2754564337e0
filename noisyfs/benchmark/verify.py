"""Checks a benchmark's hashes and the protocol's invariants."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import count
from pathlib import Path

from noisyfs.benchmark.card import CARD, card_is_current
from noisyfs.benchmark.correction_log import correction_problems
from noisyfs.benchmark.folder import Benchmark
from noisyfs.benchmark.manifest import AsrCondition, Condition, PerturbedCondition, entries, origin
from noisyfs.benchmark.perturb import noise_of
from noisyfs.benchmark.tables import HYPOTHESES_SUFFIX
from noisyfs.core.errors import NoisyfsError, problem_lines
from noisyfs.core.hashing import rows_hash
from noisyfs.corpus.utterance import Utterance
from noisyfs.episodes.episode import Episode, slot_labels
from noisyfs.episodes.pools import Pool, group_name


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
            rows, counter = benchmark.stream(config, split), count()
        except NoisyfsError as error:
            yield str(error)
            continue
        sha256 = rows_hash(row for row, _ in zip(rows, counter, strict=False))
        if (next(counter), sha256) != (entry["rows"], entry["sha256"]):
            yield f"{entry['file']}: its rows do not have the manifest's hash"


def _protocol_problems(benchmark: Benchmark) -> Iterator[str]:
    splits = benchmark.utterances().values()
    if _has_repeats([row.id for rows in splits for row in rows]):
        yield "utterances: an id is used twice"
    if _has_repeats([intent for rows in splits for intent in {row.intent for row in rows}]):
        yield "utterances: an intent is in two splits"
    pools = benchmark.pools()
    for split in benchmark.splits("clean"):
        yield from _SplitCheck(benchmark, split, pools[split]).problems()
    yield from correction_problems(benchmark)


class _SplitCheck:
    """The rules for the episodes of one split, in every condition."""

    def __init__(self, benchmark: Benchmark, split: str, pool: Pool) -> None:
        self._benchmark, self._split, self._intents = benchmark, split, len(pool)
        self._pool, self._language = pool, benchmark.language
        self._sizes = benchmark.manifest["episodes"]
        # The pool has one row for each text, so rows of it with different ids are different texts.
        self._drawable = {row.id: row for rows in pool.values() for row in rows}
        self._clean = benchmark.episodes("clean", split)

    def problems(self) -> Iterator[str]:
        for episode in self._clean:
            for problem in self._clean_problems(episode):
                yield f"clean, {episode.episode_id}: {problem}"
        for name, condition in self._benchmark.manifest["conditions"].items():
            if self._split not in self._benchmark.splits(name):
                continue
            episodes = self._benchmark.episodes(name, self._split)
            if list(map(_identity, episodes)) != list(map(_identity, self._clean)):
                yield f"{name}: its episodes or scored slots are not the clean ones"
            elif condition["kind"] == "asr":
                yield from self._asr_problems(name, condition, episodes)
            else:
                yield from self._perturbed_problems(name, condition, episodes)

    def _origin(self, condition: Condition) -> list[Episode]:
        on = origin(condition)
        return self._clean if on == "clean" else self._benchmark.episodes(on, self._split)

    def _are_drawable(self, rows: Iterable[Utterance]) -> bool:
        return all(self._drawable.get(row.id) == row for row in rows)

    def _share_a_group(self, support: Iterable[Utterance], query: Iterable[Utterance]) -> bool:
        groups = [
            {group_name(self._drawable.get(row.id, row)) for row in rows}
            for rows in (support, query)
        ]
        return not groups[0].isdisjoint(groups[1])

    def _clean_problems(self, episode: Episode) -> Iterator[str]:
        rows, sizes = episode.support + episode.query, self._sizes
        intents = _per_intent(rows)
        if not self._are_drawable(rows):
            yield "a row is not among those of the split that can be drawn"
        if _has_repeats([row.id for row in rows]):
            yield "a text occurs twice"
        elif self._share_a_group(episode.support, episode.query):
            yield "a support row and a query come from one template or source row"
        ways = min(sizes["ways"] or self._intents, self._intents)
        if len(intents) != ways and (sizes["ways"] or self._split != "pretrain"):
            yield f"it has {len(intents)} intents, not {ways}"
        if _per_intent(episode.support) != dict.fromkeys(intents, sizes["k_support"]):
            yield "an intent lacks its number of support rows"
        if _per_intent(episode.query) != dict.fromkeys(intents, sizes["k_query"]):
            yield "an intent lacks its number of query rows"
        if episode.scored_slots != slot_labels(episode.support):
            yield "scored_slots are not the labels of its support"

    def _asr_problems(
        self, name: str, condition: AsrCondition, episodes: list[Episode]
    ) -> Iterator[str]:
        rows = self._benchmark.rows(name + HYPOTHESES_SUFFIX, self._split)
        heard = {
            (row["side"], row["id"], row["reference"]): Utterance.coerce(row, self._language)
            for row in rows
        }
        ranked = (row for row in rows if row["side"] == "query" and "nbest" in row)
        lists = {(row["id"], row["reference"]): row["nbest"] for row in ranked}
        for before, after in zip(self._origin(condition), episodes, strict=True):
            expected = [
                [
                    heard.get((side, row.id, row.text)) if side in condition["settings"] else row
                    for row in said
                ]
                for side, said in (("support", before.support), ("query", before.query))
            ]
            nbest = tuple(lists.get((row.id, row.text)) for row in before.query if lists)
            if expected != [list(after.support), list(after.query)] or nbest != after.nbest:
                yield f"{name}, {after.episode_id}: its rows are not their hypotheses"

    def _perturbed_problems(
        self, name: str, condition: PerturbedCondition, episodes: list[Episode]
    ) -> Iterator[str]:
        noise = noise_of(condition, self._pool)
        for before, after in zip(self._origin(condition), episodes, strict=True):
            if noise and not noise.explains(before, after):
                yield f"{name}, {after.episode_id}: its rows do not have the stated noise"
            elif not noise and not self._is_perturbed(before, after, condition):
                yield f"{name}, {after.episode_id}: its support is not changed as stated"
            elif condition["mode"] == "replace" and self._share_a_group(after.support, after.query):
                yield f"{name}, {after.episode_id}: a replacement shares a query's source"

    def _is_perturbed(self, before: Episode, after: Episode, condition: PerturbedCondition) -> bool:
        mode, c = condition["mode"], condition["c"]
        gone = self._sizes["k_support"] - c if mode == "shots" else c
        each = +Counter(dict.fromkeys(_per_intent(before.support), gone))
        old, new = set(before.support), set(after.support)
        return (
            (after.query, after.nbest) == (before.query, before.nbest)
            and len(new) == len(after.support)
            and _per_intent(old - new) == each
            and _per_intent(new - old) == (each if mode == "replace" else {})
            and self._are_drawable(new - old)
        )


def _identity(episode: Episode) -> tuple[str, tuple[str, ...]]:
    return episode.episode_id, episode.scored_slots


def _per_intent(rows: Iterable[Utterance]) -> Counter[str]:
    return Counter(row.intent for row in rows)


def _has_repeats(names: list[str]) -> bool:
    return len(set(names)) < len(names)
