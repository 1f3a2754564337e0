"""Finds the slots of queries whose intents are known, with one tagger or with one per intent."""

from collections.abc import Mapping, Sequence
from threading import Lock

from cachetools import LRUCache

from noisyfs.core.groups import grouped
from noisyfs.corpus.utterance import Utterance
from noisyfs.models.embeddings.base import Embedder, Tokens, in_batches
from noisyfs.models.recommended import sampling
from noisyfs.models.recommended.decode import Tagging, decode
from noisyfs.models.recommended.evidence import with_evidence
from noisyfs.models.recommended.scorer import Scorer
from noisyfs.models.recommended.tagger import Candidates, Heads, Tagger
from noisyfs.models.recommended.words import EmbeddedWords
from noisyfs.repair.file import Repair

_TAGGED_AT_ONCE = 256  # tokens, each of which takes up to 0.2 MB meanwhile
_TOKENS_AT_HAND = 20_000  # of the taggers that are kept ready, at 11 kB each
_EVERY_INTENT = ""  # names the one tagger of a small corpus
_LOCK = Lock()  # not in the object, so that a model can be copied


class SlotFiller:
    """Holds the taggers of some rows, and sets each up when it is first needed.

    Args:
        repair: Its catalogue and phrasing count as evidence, if it is given.

    Attributes:
        heads: What each tagger has solved so far, by its name. A saved model fills them in.
    """

    def __init__(
        self,
        rows: Sequence[Utterance],
        embedder: Embedder,
        scorer: Scorer,
        label_names: bool,
        repair: Repair | None = None,
    ) -> None:
        self.rows, self.embedder, self.heads = rows, embedder, dict[str, Heads]()
        self._scorer, self._label_names, self._repair = scorer, label_names, repair
        is_small = sum(len(row.tokens) for row in rows) <= sampling.TAGGER_TOKENS
        with_slots = sorted({row.intent for row in rows if set(row.tags) - {"O"}})
        self.tagger_names = {intent: _EVERY_INTENT if is_small else intent for intent in with_slots}
        self._taggers = LRUCache[str, Tagger](_TOKENS_AT_HAND, _token_count)

    def has_slots(self, intent: str) -> bool:
        return intent in self.tagger_names

    def tagger(self, intent: str) -> Tagger:
        name = self.tagger_names[intent]
        with _LOCK:
            if (tagger := self._taggers.get(name)) is None:
                rows = self.rows if name == _EVERY_INTENT else sampling.rows_for(name, self.rows)
                heads = self.heads.get(name)
                tagger = Tagger(self._scorer, self.embedder, rows, self._label_names, heads)
                self._taggers[name], self.heads[name] = tagger, tagger.heads
        return tagger

    def all_heads(self) -> Mapping[str, Heads]:
        """Solve every tagger that has not been yet."""
        for intent, name in self.tagger_names.items():
            if name not in self.heads:
                self.tagger(intent)
        return self.heads

    def candidates(self, words: EmbeddedWords, intents: Sequence[str]) -> Candidates:
        """Score every span of some utterances, whose intents share a tagger."""
        tagger = self.tagger(intents[0])
        found = tagger.candidates(words, intents)
        return with_evidence(found, words, tagger.labels, self._repair) if self._repair else found

    def tag(self, queries: Sequence[tuple[Tokens, str]]) -> list[Tagging]:
        """Tag each query with the slots of the intent that comes with it."""
        found: dict[tuple[Tokens, str], Tagging] = {}
        wanted = (
            (tokens, i) for tokens, i in dict.fromkeys(queries) if tokens and self.has_slots(i)
        )
        for group in grouped(wanted, lambda query: self.tagger_names[query[1]]).values():
            for batch in in_batches(group, lambda query: len(query[0]), _TAGGED_AT_ONCE):
                utterances, intents = zip(*batch, strict=True)
                words = EmbeddedWords(utterances, self.embedder)
                taggings = decode(self.tagger(intents[0]), words, self.candidates(words, intents))
                found.update(zip(batch, taggings, strict=True))
        return [found.get(query) or Tagging(["O"] * len(query[0]), 0.0) for query in queries]


def _token_count(tagger: Tagger) -> int:
    return min(tagger.token_count, _TOKENS_AT_HAND)
