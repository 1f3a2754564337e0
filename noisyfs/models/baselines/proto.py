"""Proto: prototypical networks (Snell et al. 2017) for intents and slots; equations 1 to 5."""

from collections.abc import Iterator, Sequence

import torch
from torch import Tensor

from noisyfs.corpus.utterance import Utterance
from noisyfs.episodes.episode import Episode
from noisyfs.models.baselines.base import Baseline, Classifier
from noisyfs.models.baselines.network import Labels, Logits, joint_loss


def _prototypes(vectors: Tensor, classes: Tensor) -> Tensor:
    """(rows, size) to each class's mean, (classes, size)."""
    members = torch.nn.functional.one_hot(classes).T.float()
    return members @ vectors / members.sum(dim=1, keepdim=True)


def _closeness(vectors: Tensor, prototypes: Tensor) -> Tensor:
    """Minus the squared distance, (rows, classes), less a term that the softmax ignores."""
    return 2 * vectors @ prototypes.T - prototypes.square().sum(dim=1)


class Proto(Baseline):
    """A query takes the intent, and each token the slot, of the nearest class mean."""

    def adapt(self, support: Sequence[Utterance], labels: Labels) -> Classifier:
        encoded = self.encode_cached([row.tokens for row in support])
        prototypes = list(map(_prototypes, encoded, self.targets(support, labels)))
        return lambda queries: Logits(*map(_closeness, self.encode_cached(queries), prototypes))

    def gradients(self, episodes: Sequence[Episode]) -> Iterator[int]:
        for episode in episodes:
            support, query, _ = self.batches(episode)
            prototypes = map(_prototypes, self.encoder(support.words), support.targets)
            logits = Logits(*map(_closeness, self.encoder(query.words), prototypes))
            joint_loss(logits, query.targets).backward()
            yield 1
