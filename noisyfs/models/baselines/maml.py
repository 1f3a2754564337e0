"""MAML (Finn et al. 2017) in its first-order form; equation 6."""

from collections.abc import Iterator, Sequence
from copy import deepcopy

import torch

from noisyfs.corpus.utterance import Utterance
from noisyfs.episodes.episode import Episode
from noisyfs.models.baselines.base import Baseline, Classifier
from noisyfs.models.baselines.network import (
    Batch,
    Encoder,
    Labels,
    OutputLayers,
    descend,
    joint_loss,
)

_INNER_STEPS = 8  # in pre-training


class MAML(Baseline):
    """Learns a BiLSTM that a few gradient steps on a support set adapt well."""

    def _finetuned(
        self, support: Batch, labels: Labels, steps: int
    ) -> tuple[Encoder, OutputLayers]:
        encoder = deepcopy(self.encoder)
        encoder.lstm.flatten_parameters()
        heads = OutputLayers(encoder.output_size, labels).to(self.device)
        rates = {encoder: self.rates.encoder_rate, heads: self.rates.head_rate}
        groups = [{"params": part.parameters(), "lr": rate} for part, rate in rates.items()]
        optimiser = torch.optim.Adam(groups, fused=True)
        for _ in range(steps):
            descend(optimiser, joint_loss(heads(*encoder(support.words)), support.targets))
        return encoder, heads

    def adapt(self, support: Sequence[Utterance], labels: Labels) -> Classifier:
        encoder, heads = self._finetuned(
            self.batch(support, labels), labels, self.rates.adaptation_steps
        )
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
