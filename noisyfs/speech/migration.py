"""Copies what earlier releases cached to today's keys, so a rebuild keeps its hashes and is free.

Only the keys of Piper's speech have changed. 0.2.0's did not name a precision, and its audio, which
is exact, serves for either. 0.1.0's also left out the voice's configuration, and hashed the text
before it was reworded. A key is a hash, so an entry can be found only when it is asked for.
"""

from dataclasses import dataclass

from noisyfs.core.hashing import content_hash
from noisyfs.core.store import Store
from noisyfs.speech.interfaces import Recogniser, Synthesiser
from noisyfs.speech.piper.engine import Piper
from noisyfs.speech.requests import ClipRequest, hypothesis_key


@dataclass(frozen=True)
class CacheMigration:
    """Looks under earlier keys for what a round trip's caches lack."""

    synthesiser: Synthesiser | None
    recogniser: Recogniser

    def hypothesis(self, store: Store, request: ClipRequest) -> bytes | None:
        """What an earlier release heard for a request, which is now also under its own key."""
        if not (sources := self._source_keys(request)):
            return None
        first, second = (hypothesis_key(key, request.acoustics, self.recogniser) for key in sources)
        # 0.1.0's key cannot tell that a voice was edited. So only a paid result is taken, and once.
        taken = f"{first} adopted"
        if (
            self.recogniser.is_paid
            and taken not in store
            and _copy(store, first, second) is not None
        ):
            store.put(taken, b"")
        return _copy(store, second, request.key)

    def has_audio(self, store: Store, request: ClipRequest) -> bool:
        """Whether a request's speech is cached, once any from an earlier release is copied."""
        if request.source_key in store:
            return True
        sources = self._source_keys(request)
        return bool(sources and _copy(store, sources[1], request.source_key))

    def _source_keys(self, request: ClipRequest) -> tuple[str, str] | None:
        """The keys of a request's speech in 0.1.0 and in 0.2.0, if they differ from today's."""
        if request.recording or not isinstance(self.synthesiser, Piper):
            return None
        today, worded = (
            self.synthesiser.voice_settings(request.voice),
            self.synthesiser.wording(request.script),
        )
        first = {"engine": "piper", "sha256": today["sha256"], "graph": 1}
        second = first | {"config": today["config"]}
        return (
            content_hash(("Piper", first), request.voice, request.rate, request.script),
            content_hash(("Piper", second), request.voice, request.rate, worded),
        )


def _copy(store: Store, old_key: str, new_key: str) -> bytes | None:
    if (content := store.get(old_key)) is not None:
        store.put(new_key, content)
    return content
