"""What the baselines share: a BiLSTM over frozen embeddings, label sets and the joint loss."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence, pack_sequence, pad_packed_sequence

from noisyfs.core.weights import seeded
from noisyfs.corpus.utterance import Utterance

OTHER = -100  # a slot label that the support lacks, which gives no gradient


class Logits(NamedTuple):
    intents: Tensor  # (utterances, intents)
    slots: Tensor  # (tokens of all utterances, slot labels)


class Labels:
    """An episode's classes. A token's class is its intent and its slot or O; a run is a span."""

    def __init__(self, rows: Sequence[Utterance]) -> None:
        self.intents = sorted({row.intent for row in rows})
        self.slots = sorted({label for row in rows for label in self._slot_labels(row)})

    @staticmethod
    def _slot_labels(row: Utterance) -> list[tuple[str, str]]:
        # An empty hypothesis is one blank token, because an LSTM needs a step.
        return [(row.intent, tag if tag == "O" else f"I-{tag[2:]}") for tag in row.tags or "O"]

    def owners(self) -> Tensor:
        """The intent of each slot label."""
        return torch.tensor([self.intents.index(intent) for intent, _ in self.slots])

    def targets(self, rows: Sequence[Utterance]) -> tuple[Tensor, Tensor]:
        index = {label: number for number, label in enumerate(self.slots)}
        slots = [index.get(label, OTHER) for row in rows for label in self._slot_labels(row)]
        return torch.tensor([self.intents.index(row.intent) for row in rows]), torch.tensor(slots)


class Targets(NamedTuple):
    intents: Tensor
    slots: Tensor


class Batch(NamedTuple):
    words: PackedSequence
    targets: Targets


def pack(vectors: Iterable[np.ndarray], device: torch.device) -> PackedSequence:
    """Take an embedder's matrices, whose first row stands for the whole utterance."""
    words = [torch.tensor(matrix[1:] if len(matrix) > 1 else 0 * matrix) for matrix in vectors]
    return pack_sequence([matrix.to(device).float() for matrix in words], enforce_sorted=False)


class Encoder(nn.Module):
    def __init__(self, embedding_size: int, hidden_size: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(embedding_size, hidden_size, num_layers=2, bidirectional=True)
        self.output_size = 2 * hidden_size
        # From torch's own start, each word is smeared over its neighbours, and a few pre-training
        # intents do not undo that for new ones: it halves slot F1. So the forget gates start shut.
        for name, parameter in self.lstm.named_parameters():
            if name.startswith("bias_ih"):
                parameter.data[hidden_size : 2 * hidden_size] = -4
            elif name.startswith("weight_ih"):
                parameter.data *= 2

    def forward(self, words: PackedSequence) -> tuple[Tensor, Tensor]:
        """Each utterance's mean state, and the states of all tokens in reading order."""
        states, lengths = pad_packed_sequence(self.lstm(words)[0], batch_first=True)
        lengths = lengths.to(states.device)[:, None]
        is_token = torch.arange(states.shape[1], device=states.device) < lengths
        return states.sum(dim=1) / lengths, states[is_token]


class Heads(nn.Module):
    """Output layers. An episode's start at zero, so that no class is favoured by chance."""

    def __init__(self, input_size: int, labels: Labels, start_at_zero: bool = True) -> None:
        super().__init__()
        with seeded(0):
            self.intents = nn.Linear(input_size, len(labels.intents))
            self.slots = nn.Linear(input_size, len(labels.slots))
        for parameter in self.parameters() if start_at_zero else ():
            nn.init.zeros_(parameter)

    def forward(self, utterances: Tensor, tokens: Tensor) -> Logits:
        return Logits(self.intents(utterances), self.slots(tokens))


def joint_loss(logits: Logits, targets: Targets) -> Tensor:
    """The mean negative log-likelihood of the intents, plus that of the slot labels."""
    loss = nn.functional.cross_entropy
    return loss(logits.intents, targets.intents) + loss(logits.slots, targets.slots).nan_to_num()


def descend(optimiser: torch.optim.Optimizer, loss: Tensor) -> None:
    optimiser.zero_grad()
    loss.backward()
    optimiser.step()
