"""Chooses episode sizes that fit a corpus, and names settings that work when a request does not."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import NamedTuple

from noisyfs.core.errors import NoisyfsError, listing
from noisyfs.episodes.pools import Pool, in_groups
from noisyfs.episodes.sides import MOST_SPARES, Capacity

PAPER_K = 10
_LARGEST_SUGGESTED = 50


@dataclass(frozen=True)
class SizeRequest:
    """The sizes that a user asked for. None leaves one to the corpus."""

    k_support: int | None = None
    k_query: int | None = None
    min_examples: int | None = None
    ways: int | None = None
    keeps_sizes: bool = False  # as a built-in benchmark does: it leaves small intents out


class Sizes(NamedTuple):
    """The sizes that episodes are drawn with."""

    k_support: int
    k_query: int
    min_examples: int


class PlannedChange(NamedTuple):
    """A change to the support that the episodes of some splits have to allow."""

    mode: str
    c: int
    splits: Sequence[str] = ("test",)

    @property
    def fewest_support(self) -> int:
        return self.c + (self.mode == "remove")  # an intent with no example cannot be predicted


def fitting_sizes(
    smallest: int, k_support: int | None = None, k_query: int | None = None
) -> tuple[int, int]:
    """Fill in the largest sizes, up to the paper's, that leave the smallest intent some spares."""
    room = smallest - min(MOST_SPARES, max(1, smallest // 4))
    if k_support is None:
        k_support = max(1, min(PAPER_K, room - (k_query or room // 2)))
    return k_support, k_query or max(1, min(PAPER_K, room - k_support))


class SizePlanner:
    """Knows which requests the pools of a benchmark's splits can meet."""

    def __init__(self, pools: Mapping[str, Pool]) -> None:
        self._capacities = {
            split: {intent: Capacity.of(in_groups(rows)) for intent, rows in pool.items()}
            for split, pool in pools.items()
        }

    def sizes(self, request: SizeRequest) -> Sizes:
        """The request with its gaps filled in, whether or not the pools can meet it."""
        k_support, k_query = request.k_support or PAPER_K, request.k_query or PAPER_K
        if request.keeps_sizes:
            return Sizes(k_support, k_query, request.min_examples or k_support + k_query)
        fewest = request.min_examples or 0
        usable = [capacity for _, _, capacity in self._usable(fewest)]
        smallest = min((capacity.rows for capacity in usable), default=0)
        largest = fitting_sizes(smallest, request.k_support, request.k_query)
        # Groups stay whole, so they can force sizes below those that the rows would allow.
        supports = [request.k_support] if request.k_support else range(1, largest[0] + 1)
        queries = [request.k_query] if request.k_query else range(1, largest[1] + 1)
        fitting = (
            pair
            for spares in (1, 0)
            for pair in _largest_first(supports, queries)
            if all(capacity.spares(*pair) >= spares for capacity in usable)
        )
        return Sizes(*next(fitting, largest), fewest)

    def problem(self, request: SizeRequest, changes: Sequence[PlannedChange] = ()) -> str | None:
        """Why the request, with these changes to the support, cannot be met; or None."""
        k_support, k_query, fewest = self.sizes(request)
        usable = list(self._usable(fewest))
        test_intents = sum(split == "test" for split, _, _ in usable)
        if not test_intents:
            return f"no test intent has {fewest} distinct texts"
        if test_intents < (request.ways or 0):
            return f"--ways {request.ways} is more than the {test_intents} usable test intents"
        for change in changes:
            if k_support < change.fewest_support:
                verb = "keep" if change.mode == "shots" else change.mode
                return f"cannot {verb} {change.c} of {k_support} support rows per intent"
        spares = {
            split: max((c for m, c, on in changes if m == "replace" and split in on), default=0)
            for split in self._capacities
        }
        short = {
            (split, intent): capacity
            for split, intent, capacity in usable
            if capacity.spares(k_support, k_query) < spares[split]
        }
        if not short:
            return None
        most = max(spares[split] for split, _ in short)
        parts = f"{k_support} support + {k_query} query" + f" + {most} to replace" * bool(most)
        names = listing((f"{intent} ({_count(each)})" for (_, intent), each in short.items()), 30)
        has_groups = any(capacity.groups < capacity.rows for capacity in short.values())
        return (
            f"each intent needs {k_support + k_query + most} distinct rows ({parts})"
            + ", with the rows of one template or source on one side" * has_groups
            + f", and these have too few: {names}"
        )

    def require(
        self, request: SizeRequest, changes: Sequence[PlannedChange] = (), rebuild: str = ""
    ) -> None:
        """Refuse a request that cannot be met. Each way forward in the message has been tried.

        `rebuild` is the command that other sizes need, if the user's own cannot take them.
        """
        if not (problem := self.problem(request, changes)):
            return
        start = f"run `{rebuild} {{}}` first" if rebuild else "use {}"
        ways_forward = [start.format(flags) for flags in self._other_requests(request, changes)]
        most = min(max((change.c for change in changes), default=0), self.sizes(request).k_support)
        for c in range(most, 0, -1):
            if not self.problem(request, [each._replace(c=min(c, each.c)) for each in changes]):
                ways_forward.insert(0, f"use --c {c}")
                break
        raise NoisyfsError(f"{problem}. To go on, {', or '.join([*ways_forward, 'add examples'])}.")

    def _usable(self, fewest: int) -> Iterator[tuple[str, str, Capacity]]:
        for split, capacities in self._capacities.items():
            for intent, capacity in capacities.items():
                if capacity.groups >= fewest:
                    yield split, intent, capacity

    def _other_requests(
        self, request: SizeRequest, changes: Sequence[PlannedChange]
    ) -> Iterator[str]:
        """The flags for the largest sizes, the lowest --min-examples and the most ways that work.

        Sizes and --min-examples are changed together only where neither is enough.
        """
        k_support, k_query, _ = self.sizes(request)
        most_support = max([k_support, *(change.fewest_support for change in changes)])
        pairs = _largest_first(
            range(1, min(most_support, _LARGEST_SUGGESTED) + 1),
            range(1, min(k_query, _LARGEST_SUGGESTED) + 1),
        )
        sizes = [{"k_support": support, "k_query": query} for support, query in pairs]
        counts = sorted({capacity.groups for _, _, capacity in self._usable(1)})
        floors = [{"min_examples": count} for count in counts]
        test_intents = len(self._capacities["test"]) if request.ways else 0
        ways = [{"ways": n} for n in range(min(request.ways or 0, test_intents), 1, -1)]

        def first_working(candidates: list[dict[str, int]]) -> str:
            for values in candidates:
                if not self.problem(replace(request, **values), changes):  # type: ignore[arg-type]
                    return " ".join(f"--{k.replace('_', '-')} {v}" for k, v in values.items())
            return ""

        found = list(filter(None, map(first_working, (sizes, floors, ways))))
        both = (first_working([floor | pair for pair in sizes]) for floor in floors[:PAPER_K])
        yield from found or filter(None, [next(filter(None, both), "")])


def _largest_first(supports: Sequence[int], queries: Sequence[int]) -> list[tuple[int, int]]:
    """Pairs of sizes by their total, and the more even first."""
    return sorted(product(supports, queries), key=lambda p: (-sum(p), abs(p[0] - p[1]), -p[0]))


def _count(capacity: Capacity) -> str:
    if capacity.groups == capacity.rows:
        return str(capacity.rows)
    return f"{capacity.rows} from {capacity.groups} source" + "s" * (capacity.groups > 1)
