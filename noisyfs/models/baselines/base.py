"""The steps that Proto, MAML and Finetune have in common."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from threading import Lock

import numpy as np
import torch
from cachetools import LRUCache
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence

from noisyfs.core.weights import checked_device, seeded
from noisyfs.corpus.utterance import Utterance
from noisyfs.episodes.episode import Episode
from noisyfs.language import Language
from noisyfs.models.base import BuiltInModel
from noisyfs.models.baselines.network import (
    Batch,
    Encoder,
    Labels,
    Logits,
    Targets,
    joint_loss,
    pack,
)
from noisyfs.models.embeddings.base import Tokens
from noisyfs.models.interface import Prediction
from noisyfs.models.settings import BaselineSettings

Classifier = Callable[[Sequence[Tokens]], Logits]
_REMEMBERED_TOKENS = 100_000
_LOCK = Lock()  # not in the object, so that a model can be copied


class Baseline(BuiltInModel):
    """A BiLSTM over frozen embeddings, with a way to pre-train it and a way to adapt it."""

    settings: BaselineSettings
    revision = 2

    def __init__(
        self, settings: BaselineSettings, language: Language, seed: int = 0, device: str = "cpu"
    ) -> None:
        self.device = checked_device(device)
        super().__init__(settings, settings.embedder(language, device), language)
        self.rates = settings.rates_in_force
        embedding_size = self.embedder.size
        with seeded(seed):
            self.encoder = Encoder(embedding_size, settings.hidden_size).to(self.device)
        self._states = LRUCache[Tokens, Tensor](_REMEMBERED_TOKENS, len)

    @abstractmethod
    def adapt(self, support: Sequence[Utterance], labels: Labels) -> Classifier:
        """Adapt to a support set at test time, leaving the pre-trained encoder as it is."""

    @abstractmethod
    def gradients(self, episodes: Sequence[Episode]) -> Iterator[int]:
        """Fill the gradients for one step after another, yielding the episodes that each used."""

    def trainable(self, rows: Sequence[Utterance]) -> nn.Module:
        """Give the modules that pre-training on these rows updates."""
        return nn.ModuleDict({"encoder": self.encoder})

    def labels(self, rows: Sequence[Utterance]) -> Labels:
        return Labels(rows, self.settings.slots_by_intent)

    def words(self, utterances: Sequence[Tokens]) -> PackedSequence:
        return pack(self.embedder.embed(utterances), self.device)

    def targets(self, rows: Sequence[Utterance], labels: Labels) -> Targets:
        return Targets(*(target.to(self.device) for target in labels.targets(rows)))

    def batch(self, rows: Sequence[Utterance], labels: Labels) -> Batch:
        return Batch(self.words([row.tokens for row in rows]), self.targets(rows, labels))

    @torch.no_grad()
    def encode_cached(self, utterances: Sequence[Tokens]) -> tuple[Tensor, Tensor]:
        """Run the BiLSTM, caching each utterance's states until the weights next change."""
        with _LOCK:
            known = {
                tokens: self._states[tokens] for tokens in utterances if tokens in self._states
            }
        if new := sorted(set(utterances) - known.keys()):
            states = self.encoder(self.words(new))[1].split([max(len(t), 1) for t in new])
            known |= zip(new, states, strict=True)
            with _LOCK:  # a copy, or each would keep its whole batch alive
                self._states.update((tokens, known[tokens].clone()) for tokens in new)
        found = [known[tokens] for tokens in utterances]
        return torch.stack([states.mean(dim=0) for states in found]), torch.cat(found)

    def batches(self, episode: Episode) -> tuple[Batch, Batch, Labels]:
        labels = self.labels(episode.support)
        return self.batch(episode.support, labels), self.batch(episode.query, labels), labels

    def validation_loss(self, episodes: Sequence[Episode]) -> float:
        """The mean joint loss of the episodes' queries, after adapting to their supports."""
        self._states.clear()  # training has moved the weights
        return sum(float(self._query_loss(episode)) for episode in episodes) / len(episodes)

    def _query_loss(self, episode: Episode) -> Tensor:
        labels = self.labels(episode.support)
        classify = self.adapt(episode.support, labels)
        with torch.no_grad():
            logits = classify([row.tokens for row in episode.query])
        return joint_loss(logits, self.targets(episode.query, labels))

    def _fit(self) -> None:
        self._labels = self.labels(self.support)
        self._classify = self.adapt(self.support, self._labels)

    def _predict(self, queries: list[Tokens]) -> list[Prediction]:
        with torch.no_grad():
            logits = self._classify(queries)
        confidences, intents = logits.intents.softmax(dim=1).max(dim=1)
        lengths = [max(len(tokens), 1) for tokens in queries]
        slots, predictions = logits.slots.cpu().split(lengths), []
        for index, tokens in enumerate(queries):
            intent = self._labels.intents[intents[index]]
            tags = self._labels.tags(slots[index], intent)[: len(tokens)]
            predictions.append(Prediction(intent, tags, float(confidences[index])))
        return predictions

    def state(self) -> dict[str, np.ndarray]:
        return {name: tensor.cpu().numpy() for name, tensor in self.encoder.state_dict().items()}

    def restore(self, state: dict[str, np.ndarray]) -> None:
        self.encoder.load_state_dict({name: torch.tensor(array) for name, array in state.items()})
        self._states.clear()
        if self.support:
            self._fit()
