"""Consent to spend money."""

import logging
from collections.abc import Callable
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

    def __add__(self, other: "Estimate") -> "Estimate":
        return Estimate(
            self.to_speak + other.to_speak,
            self.to_recognise + other.to_recognise,
            self.cost_usd + other.cost_usd,
            self.speaking_usd + other.speaking_usd,
        )

    def __str__(self) -> str:
        cents = -(-round(self.cost_usd * 1e6) // 10_000)
        cost = f"an estimated ${cents / 100:,.2f}" if self.cost_usd else "no cost"
        return f"{self.to_speak:,} clips to speak and {self.to_recognise:,} to recognise, at {cost}"


@dataclass
class Budget:
    """Nothing is spent unless `max_cost_usd` covers it or `confirm` agrees to it."""

    max_cost_usd: float | None = None
    confirm: Callable[[Estimate], bool] | None = None
    spent_usd: float = field(default=0.0, init=False)
    _agreed_usd: float = field(default=0.0, init=False)

    def approve(self, estimate: Estimate) -> None:
        """Get consent for this work, unless earlier consent covers it."""
        total = self.spent_usd + estimate.cost_usd
        if not estimate.cost_usd or total <= self._agreed_usd + 1e-9:
            return
        logger.warning(f"Paid services: {estimate}.")
        if self.max_cost_usd is not None:
            self._check_limit(total)
        elif self.confirm is None or not self.confirm(estimate):
            raise NoisyfsError("not agreed, so nothing was sent. Use --yes or --max-cost DOLLARS.")
        self._agreed_usd = total

    def spend(self, cost_usd: float) -> None:
        """Count a request before it is sent, since a clip can be longer than was estimated."""
        self._check_limit(self.spent_usd + cost_usd)
        self.spent_usd += cost_usd

    def _check_limit(self, total_usd: float) -> None:
        if self.max_cost_usd is not None and not total_usd <= self.max_cost_usd + 1e-9:
            raise NoisyfsError(
                f"this would cost ${total_usd:,.4f}, over --max-cost {self.max_cost_usd:g}. "
                "Results already paid for are kept."
            )
