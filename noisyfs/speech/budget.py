"""Consent to spend money."""

import logging
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

from noisyfs.core.errors import NoisyfsError

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Estimate:
    """The work that the cache does not already hold."""

    to_speak: int = 0
    to_recognise: int = 0
    cost_usd: float = 0.0
    speaking_usd: float = 0.0  # the part of that which is for synthesis
    # By address, the requests to hosted services whose price is not known.
    unpriced: Mapping[str, int] = field(default_factory=dict)

    def __add__(self, other: "Estimate") -> "Estimate":
        return Estimate(
            self.to_speak + other.to_speak,
            self.to_recognise + other.to_recognise,
            self.cost_usd + other.cost_usd,
            self.speaking_usd + other.speaking_usd,
            dict(Counter(self.unpriced) + Counter(other.unpriced)),
        )

    def __str__(self) -> str:
        cents = -(-round(self.cost_usd * 1e6) // 10_000)
        cost = f"an estimated ${cents / 100:,.2f}" if self.cost_usd else "no cost"
        clips = f"{self.to_speak:,} clips to speak and {self.to_recognise:,} to recognise"
        requests = " and ".join(f"{n:,} requests to {to}" for to, n in self.unpriced.items() if n)
        if not requests:
            return f"{clips}, at {cost}"
        local = f"{clips}, at {cost}; and " if self.cost_usd else ""
        return f"{local}up to {requests}, at a price that noisyfs does not know"


@dataclass
class Budget:
    """Nothing is spent unless `max_cost_usd` covers it or `confirm` agrees to it.

    Requests whose price is not known always need `confirm`, since no sum can cover them.
    """

    max_cost_usd: float | None = None
    confirm: Callable[[Estimate], bool] | None = None
    spent_usd: float = field(default=0.0, init=False)
    _agreed_usd: float = field(default=0.0, init=False)
    _requests_left: Counter[str] = field(default_factory=Counter, init=False)

    def approve(self, estimate: Estimate) -> None:
        """Get consent for this work, unless earlier consent covers it."""
        total = self.spent_usd + estimate.cost_usd
        is_dearer = bool(estimate.cost_usd) and total > self._agreed_usd + 1e-9
        has_more_requests = bool(Counter(estimate.unpriced) - self._requests_left)
        if not (is_dearer or has_more_requests):
            return
        logger.warning(f"Paid services: {estimate}.")
        self._check_limit(total)
        if has_more_requests and self.max_cost_usd == 0:
            raise NoisyfsError("these requests may cost more than --max-cost 0, so none was sent")
        if has_more_requests or self.max_cost_usd is None:
            self._ask(estimate)
        self._agreed_usd = max(total, self._agreed_usd)
        self._requests_left |= Counter(estimate.unpriced)

    def approve_without_limit(self, addresses: Iterable[str]) -> None:
        """Get a server's consent, since it cannot know how many requests it will pass on."""
        for address in addresses:
            logger.warning(f"Paid services: a request to {address} for each that comes.")
            self._ask(Estimate(unpriced={address: 1}))
            self._requests_left[address] = sys.maxsize

    def _ask(self, estimate: Estimate) -> None:
        if self.confirm is None or not self.confirm(estimate):
            is_priced = not any(estimate.unpriced.values())
            remedy = "--yes or --max-cost DOLLARS" if is_priced else "--yes"
            raise NoisyfsError(f"not agreed, so nothing was sent. Use {remedy}.")

    def spend(self, cost_usd: float, unpriced: Mapping[str, int] | None = None) -> None:
        """Count a request before it is sent, since a clip can be longer than was estimated."""
        self._check_limit(self.spent_usd + cost_usd)
        self.spent_usd += cost_usd
        self._requests_left -= Counter(unpriced)

    def _check_limit(self, total_usd: float) -> None:
        if self.max_cost_usd is not None and not total_usd <= self.max_cost_usd + 1e-9:
            raise NoisyfsError(
                f"this would cost ${total_usd:,.4f}, over --max-cost {self.max_cost_usd:g}. "
                "Results already paid for are kept."
            )
