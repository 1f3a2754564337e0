"""Removes or replaces some of each intent's support rows."""

from dataclasses import replace
from itertools import islice

from noisyfs.core.errors import NoisyfsError
from noisyfs.core.hashing import Draws
from noisyfs.corpus.utterance import Utterance
from noisyfs.episodes.episode import Episode
from noisyfs.episodes.pools import Pool
from noisyfs.episodes.sizes import require_rows

MODES = ("remove", "replace")


def check_fits(pool: Pool, mode: str, c: int, k_support: int, k_query: int) -> None:
    most = k_support - (mode == "remove")  # an intent with no example left cannot be predicted
    if not 1 <= c <= most:
        fits = f"--c can be 1 to {most}" if most else "build with a larger --k-support"
        raise NoisyfsError(f"cannot {mode} {c} of {k_support} support rows per intent: {fits}")
    if mode == "replace":
        require_rows(pool, k_support, k_query, spares=c)


def perturb_episode(episode: Episode, pool: Pool, mode: str, c: int) -> Episode:
    """Neither draw depends on the mode or on c, so the rows for c are among those for c + 1."""
    used = {row.id for row in episode.support + episode.query}
    changes: dict[str, Utterance | None] = {}
    for intent in {row.intent for row in episode.support}:
        ids = [row.id for row in episode.support if row.intent == intent]
        chosen = Draws("perturb", episode.episode_id, intent).sample(ids, c)
        if mode == "remove":
            changes |= dict.fromkeys(chosen)
        else:
            spares = Draws("replace", episode.episode_id, intent).stream(pool[intent])
            unused = islice((row for row in spares if row.id not in used), c)
            changes |= zip(chosen, unused, strict=True)
    support = (changes.get(row.id, row) for row in episode.support)
    return replace(episode, support=tuple(row for row in support if row))
