"""What the baselines share: a BiLSTM over frozen embeddings, label sets and the joint loss."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence, pack_sequence, pad_packed_sequence

from noisyfs.core.spans import legal_tags
from noisyfs.core.weights import seeded
from noisyfs.corpus.utterance import Utterance

OTHER = -100  # a slot label that the support lacks, which gives no gradient
_CELL_GAINS = (0.7, 1.3)  # of each layer's rotation, so that the vectors keep their scale
_GATE_SCALE, _RECURRENT_SCALE = 0.1, 0.3  # of torch's own starting weights
_GATE_BIASES = (2.0, -2.0, 0.0, 2.0)  # in torch's order: input, forget, cell, output


class Logits(NamedTuple):
    intents: Tensor  # (utterances, intents)
    slots: Tensor  # (tokens of all utterances, slot labels)


class Labels:
    """An episode's classes. A token's class is its slot or O, and a run of one class is a span.

    With `by_intent`, each intent has classes of its own, as in models of format version 1.
    """

    def __init__(self, rows: Sequence[Utterance], by_intent: bool = False) -> None:
        self._by_intent = by_intent
        self.intents = sorted({row.intent for row in rows})
        self.slots = sorted({label for row in rows for label in self._slot_labels(row)})

    def _slot_labels(self, row: Utterance) -> list[tuple[str, str]]:
        owner = row.intent if self._by_intent else ""
        # An empty hypothesis is one blank token, because an LSTM needs a step.
        return [(owner, tag if tag == "O" else f"I-{tag[2:]}") for tag in row.tags or "O"]

    def tags(self, logits: Tensor, intent: str) -> list[str]:
        """The best tag for each token of an utterance, from its (tokens, slot labels) logits."""
        is_foreign = torch.tensor([owner not in ("", intent) for owner, _ in self.slots])
        best = logits.masked_fill(is_foreign, -torch.inf).argmax(dim=1).tolist()
        return list(legal_tags(tuple(self.slots[label][1] for label in best)))

    def targets(self, rows: Sequence[Utterance]) -> tuple[Tensor, Tensor]:
        index = {label: number for number, label in enumerate(self.slots)}
        slots = [index.get(label, OTHER) for row in rows for label in self._slot_labels(row)]
        return torch.tensor([self.intents.index(row.intent) for row in rows]), torch.tensor(slots)


class Targets(NamedTuple):
    """The right classes, as indexes into `Labels`."""

    intents: Tensor  # (utterances,)
    slots: Tensor  # (tokens of all utterances,)


class Batch(NamedTuple):
    words: PackedSequence
    targets: Targets


def pack(vectors: Iterable[np.ndarray], device: torch.device) -> PackedSequence:
    """Batch an embedder's matrices for the BiLSTM, less their first rows, which are no token's."""
    words = [torch.tensor(matrix[1:] if len(matrix) > 1 else 0 * matrix) for matrix in vectors]
    return pack_sequence([matrix.to(device).float() for matrix in words], enforce_sorted=False)


class Encoder(nn.Module):
    """The paper's 2-layer BiLSTM over frozen word vectors."""

    def __init__(self, embedding_size: int, hidden_size: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(embedding_size, hidden_size, len(_CELL_GAINS), bidirectional=True)
        self.output_size = 2 * hidden_size
        self._start_as_pass_through()

    def _weights(self, layer: int) -> list[list[nn.Parameter]]:
        """For each direction: the input and recurrent weights, then their biases."""
        return self.lstm.all_weights[2 * layer : 2 * layer + 2]

    @torch.no_grad()
    def _start_as_pass_through(self) -> None:
        """Make each layer a rotation of its input, with open gates and little memory.

        From torch's own start the BiLSTM scrambles the word vectors, and a few pre-training
        intents cannot teach it to keep them.
        """
        for layer, gain in enumerate(_CELL_GAINS):
            directions = self._weights(layer)
            rotation = torch.empty(self.output_size, directions[0][0].shape[1])
            halves = nn.init.orthogonal_(rotation, gain).chunk(2)
            for (inputs, recurrent, bias, other_bias), half in zip(directions, halves, strict=True):
                inputs.mul_(_GATE_SCALE).chunk(4)[2].copy_(half)
                recurrent.mul_(_RECURRENT_SCALE)
                bias.copy_(torch.tensor(_GATE_BIASES).repeat_interleave(len(half)))
                other_bias.zero_()

    def forward(self, words: PackedSequence) -> tuple[Tensor, Tensor]:
        """Each utterance's mean state, (utterances, size), and each token's, (tokens, size)."""
        packed = self.lstm(words)[0] if words.data.is_cuda else self._run_on_cpu(words)
        states, lengths = pad_packed_sequence(packed, batch_first=True)
        lengths = lengths.to(states.device)[:, None]
        is_token = torch.arange(states.shape[1], device=states.device) < lengths
        return states.sum(dim=1) / lengths, states[is_token]

    def _run_on_cpu(self, words: PackedSequence) -> PackedSequence:
        """The same as `self.lstm`, whose backward pass over packed rows is slow on a CPU."""
        states, sizes = words.data, words.batch_sizes.tolist()
        for layer in range(self.lstm.num_layers):
            halves = []
            for order, (inputs, recurrent, *biases) in zip(
                (1, -1), self._weights(layer), strict=True
            ):
                gates = nn.functional.linear(states, inputs, biases[0] + biases[1]).split(sizes)
                halves.append(torch.cat(_recur(gates[::order], recurrent)[::order]))
            states = torch.cat(halves, dim=1)
        return PackedSequence(states, *words[1:])


def _recur(steps: Sequence[Tensor], recurrent: Tensor) -> list[Tensor]:
    """One direction's states, from each step's (utterances, 4 * hidden) share of the gates."""
    hidden = cell = recurrent.new_zeros(0, recurrent.shape[1])
    states = []
    for gates in steps:
        if change := len(gates) - len(hidden):  # utterances begin or end here
            hidden, cell = (nn.functional.pad(x, (0, 0, 0, change)) for x in (hidden, cell))
        enter, keep, candidate, show = torch.addmm(gates, hidden, recurrent.T).chunk(4, dim=1)
        cell = keep.sigmoid() * cell + enter.sigmoid() * candidate.tanh()
        states.append(hidden := show.sigmoid() * cell.tanh())
    return states


class OutputLayers(nn.Module):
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
