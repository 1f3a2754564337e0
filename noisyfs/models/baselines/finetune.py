"""Finetune: supervised pre-training in batches, then new output layers for each episode."""

from collections.abc import Iterator, Sequence

import torch
from torch import nn

from noisyfs.core.hashing import Draws
from noisyfs.corpus.utterance import Utterance
from noisyfs.episodes.episode import Episode
from noisyfs.models.baselines.base import Baseline, Classifier
from noisyfs.models.baselines.network import Labels, OutputLayers, descend, joint_loss

_BATCH_SIZE = 512


class Finetune(Baseline):
    """Keeps the pre-trained BiLSTM fixed, and fits only the output layers to a support set."""

    def trainable(self, rows: Sequence[Utterance]) -> nn.Module:
        self._all_labels = self.labels(rows)
        self._heads = OutputLayers(self.encoder.output_size, self._all_labels, start_at_zero=False)
        self._heads.to(self.device)
        return nn.ModuleDict({"encoder": self.encoder, "heads": self._heads})

    def gradients(self, episodes: Sequence[Episode]) -> Iterator[int]:
        rows = [row for episode in episodes for row in episode.support + episode.query]
        rows = Draws("batches", episodes[0].episode_id).sample(rows, len(rows))
        reported = 0
        for start in range(0, len(rows), _BATCH_SIZE):
            batch = self.batch(rows[start : start + _BATCH_SIZE], self._all_labels)
            joint_loss(self._heads(*self.encoder(batch.words)), batch.targets).backward()
            used = len(episodes) * (start + len(batch.targets.intents)) // len(rows)
            yield used - reported
            reported = used

    def adapt(self, support: Sequence[Utterance], labels: Labels) -> Classifier:
        groups = [[row] for row in support] if self.rates.row_by_row else [support]
        self.encode_cached([row.tokens for row in support])  # in one batch
        batches = [
            (self.encode_cached([row.tokens for row in rows]), self.targets(rows, labels))
            for rows in groups
        ]
        heads = OutputLayers(self.encoder.output_size, labels).to(self.device)
        optimiser = torch.optim.Adam(heads.parameters(), self.rates.head_rate, fused=True)
        for step in range(self.rates.adaptation_steps):
            for encoded, targets in Draws("adapt", step).stream(batches):
                descend(optimiser, joint_loss(heads(*encoded), targets))
        return lambda queries: heads(*self.encode_cached(queries))
