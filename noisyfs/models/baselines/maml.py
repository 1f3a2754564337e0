"""MAML (Finn et al. 2017) in its first-order form; equation 6."""

from collections.abc import Iterator, Sequence
from copy import deepcopy

import torch

from noisyfs.corpus.utterance import Utterance
from noisyfs.episodes.episode import Episode
from noisyfs.models.baselines.base import TEST_STEPS, Baseline, Classifier
from noisyfs.models.baselines.network import Batch, Encoder, Heads, Labels, descend, joint_loss

_INNER_RATE, _INNER_STEPS = 0.01, 8


class MAML(Baseline):
    learning_rate = 0.003

    def _finetuned(self, support: Batch, labels: Labels, steps: int) -> tuple[Encoder, Heads]:
        encoder = deepcopy(self.encoder)
        encoder.lstm.flatten_parameters()
        heads = Heads(encoder.output_size, labels).to(self.device)
        parameters = [*encoder.parameters(), *heads.parameters()]
        optimiser = torch.optim.Adam(parameters, _INNER_RATE, fused=True)
        for _ in range(steps):
            descend(optimiser, joint_loss(heads(*encoder(support.words)), support.targets))
        return encoder, heads

    def adapt(self, support: Sequence[Utterance], labels: Labels) -> Classifier:
        encoder, heads = self._finetuned(self.batch(support, labels), labels, TEST_STEPS)
        return lambda queries: heads(*encoder(self.words(queries)))

    def gradients(self, episodes: Sequence[Episode]) -> Iterator[int]:
        for episode in episodes:
            support, query, labels = self.batches(episode)
            encoder, heads = self._finetuned(support, labels, _INNER_STEPS)
            loss = joint_loss(heads(*encoder(query.words)), query.targets)
            # First order: the gradient at the adapted weights is applied to the initial ones.
            adapted = torch.autograd.grad(loss, list(encoder.parameters()))
            for parameter, gradient in zip(self.encoder.parameters(), adapted, strict=True):
                parameter.grad = gradient
            yield 1
