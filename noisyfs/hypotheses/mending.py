"""Applies a repair to what a recogniser wrote: to one text, or to a set of hypotheses."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain, repeat
from typing import TYPE_CHECKING, Any

import numpy as np

from noisyfs.core.cores import core_count
from noisyfs.core.hashing import content_hash
from noisyfs.core.progress import progress
from noisyfs.core.store import Store
from noisyfs.core.versioned import validated
from noisyfs.hypotheses.hypothesis import Hypothesis
from noisyfs.repair.rewriting import Rewriting
from noisyfs.speech.executors import run_bounded
from noisyfs.version import __version__

if TYPE_CHECKING:
    from noisyfs.repair.file import Repair

Clips = Callable[[Sequence[Hypothesis]], Iterable[np.ndarray]]  # gives each one's samples
Preferences = Mapping[str, Iterable[Any]]  # values by slot


def mend(
    repair: "Repair | None",
    text: str,
    alternatives: Sequence[str] = (),
    audio: np.ndarray | None = None,
    slot: str | None = None,
    prefer: Preferences | None = None,
) -> Rewriting:
    """Give a text as the repair leaves it. This is the one place where a repair is applied."""
    if repair is None:
        return Rewriting(text, [], [], [])
    return repair.rewrite(text, alternatives, audio=audio, slot=slot, prefer=prefer)


def mend_all(
    hypotheses: Sequence[Hypothesis], repair: "Repair | None", clips: Clips | None = None
) -> list[Hypothesis]:
    """Mend a set of hypotheses, through the cache.

    Args:
        hypotheses: As the recogniser wrote them.
        repair: With None, they are given back as they are.
        clips: Gives their audio, for the repair to listen to. Without it, it goes by the text.
    """
    if repair is None:
        return list(hypotheses)
    settings, store = content_hash(repair.settings, __version__), Store("repairs")
    heard_clips = [each.clip_key if clips else "" for each in hypotheses]
    keys = [
        content_hash(settings, clip, each.raw, each.alternatives)
        for each, clip in zip(hypotheses, heard_clips, strict=True)
    ]
    distinct = dict(zip(keys, hypotheses, strict=True))
    stored = ((key, store.get(key)) for key in distinct)
    results = {key: validated(Rewriting, json.loads(content)) for key, content in stored if content}

    def work(item: tuple[str, np.ndarray | None]) -> int:
        key, samples = item
        results[key] = mend(repair, distinct[key].raw, distinct[key].alternatives, samples)
        store.put(key, json.dumps(results[key]).encode())
        return 1

    pending = [key for key in distinct if key not in results]
    listening = [key for key in pending if clips and distinct[key].clip_key]
    reading = [key for key in pending if not (clips and distinct[key].clip_key)]
    samples = clips([distinct[key] for key in listening]) if clips and listening else ()
    items = chain(zip(reading, repeat(None)), zip(listening, samples, strict=True))
    with progress("Repairing", len(pending)) as advance:
        run_bounded(work, items, core_count() if listening else 1, advance)
    return [
        replace(
            each,
            raw=results[key].text,
            unrepaired=each.raw,
            rewriting=results[key],
            listened=bool(clip),
        )
        for each, key, clip in zip(hypotheses, keys, heard_clips, strict=True)
    ]
