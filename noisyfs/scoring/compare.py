"""A paired bootstrap test of two results."""

import logging
from pathlib import Path
from typing import Any

from noisyfs.core.errors import NoisyfsError, listing
from noisyfs.scoring.bootstrap import difference
from noisyfs.scoring.metrics import METRICS
from noisyfs.scoring.result import Result

logger = logging.getLogger(__name__)


def compare(
    first: Result | str | Path, second: Result | str | Path, shared_episodes: bool = False
) -> dict[str, Any]:
    """Test whether two results differ, with a paired bootstrap.

    Args:
        first, second: Results, or their files.
        shared_episodes: Allows results on different episodes, and compares those that they share.

    Returns:
        For each condition and metric, `second` less `first`, with its interval and p value.
    """
    a, b = (r if isinstance(r, Result) else Result.load(r) for r in (first, second))
    names = [name for name in a.conditions if name in b.conditions]
    if not names:
        raise NoisyfsError(f"{a.name} and {b.name} have no condition in common")
    if differing := [n for n in names if a.conditions[n].sha256 != b.conditions[n].sha256]:
        raise NoisyfsError(
            f"{a.name} and {b.name} were scored on different rows of {listing(differing)}. "
            "Evaluate both on the same benchmark and split."
        )
    if unshared := a.conditions.keys() ^ b.conditions.keys():
        logger.warning(f"Only one of the results has {listing(sorted(unshared))}.")
    if a.layout.episode_ids != b.layout.episode_ids:
        shared = set(a.layout.episode_ids) & set(b.layout.episode_ids)
        if not shared_episodes or not shared:
            raise NoisyfsError(
                f"{a.name} and {b.name} were scored on different episodes, and share "
                f"{len(shared):,}. To compare on those alone, use --shared-episodes."
            )
        a, b = a.only(shared), b.only(shared)

    def compared(condition: str, name: str) -> dict[str, Any] | None:
        one, other = a.metric(condition, name), b.metric(condition, name)
        if not one or not other:
            return None
        share = (100 - other.mean) / (100 - one.mean) if one.mean < 100 else None
        return {
            "first": one.mean,
            "second": other.mean,
            **difference(one, other),
            "error_share": share,
        }

    metrics = [name for name in METRICS if name != "value_survival"]  # no model affects that one
    return {
        "first": a.name,
        "second": b.name,
        "episodes": len(a.layout.episode_ids),
        "simulated": [c for c in names if a.conditions[c].simulated],
        "conditions": {c: {name: compared(c, name) for name in metrics} for c in names},
    }
