"""Moves paid results from the cache keys of 0.1.0 to today's, so that none is paid for twice.

Only the keys of Piper's speech have changed: 0.1.0 left out the voice's configuration, and hashed
the text before it was reworded. A key is a hash, so a result can move only when it is asked for.
"""

from collections.abc import Iterable

from noisyfs.core.hashing import content_hash
from noisyfs.core.store import Store
from noisyfs.speech.interfaces import Recogniser, Synthesiser
from noisyfs.speech.piper.engine import Piper
from noisyfs.speech.requests import ClipRequest, hypothesis_key


def migrate_paid_results(
    store: Store,
    synthesiser: Synthesiser | None,
    recogniser: Recogniser,
    requests: Iterable[ClipRequest],
) -> None:
    """Copy to each request's key what 0.1.0 stored for it.

    A result is copied once only, so a voice that is edited later is still heard afresh.
    """
    if not (recogniser.is_paid and isinstance(synthesiser, Piper)):
        return
    for request in requests:
        if request.recording or request.key in store:
            continue
        sha256 = synthesiser.voice_settings(request.voice)["sha256"]
        sound = "Piper", {"engine": "piper", "sha256": sha256, "graph": 1}
        source_key = content_hash(sound, request.voice, request.rate, request.script)
        old_key = hypothesis_key(source_key, request.acoustics, recogniser)
        copied = f"{old_key} adopted"
        if copied not in store and (content := store.get(old_key)) is not None:
            store.put(request.key, content)
            store.put(copied, b"")
