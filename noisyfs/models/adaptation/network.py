"""One shared BiLSTM, a private one for each task, and the heads that read them."""

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, linear

from noisyfs.models.settings import AdaptSettings

UNKNOWN, EDGE, FIRST_WORD = range(3)
TAGGING, TRANSCRIPTS, ASR = TASKS = range(3)
# A softmax over every word would take most of the time, so the rarer ones count as one.
_RECONSTRUCTED_WORDS = 2_000
_DROPOUT, _INITIAL_RANGE = 0.3, 0.2


def _summed_loss(logits: Tensor, targets: Tensor) -> Tensor:
    return cross_entropy(logits.flatten(0, 1), targets.flatten(), reduction="sum")


class Reconstructor(nn.Module):
    """The unsupervised task's head, which predicts a batch's words from the encoders' states."""

    def __init__(self, kind: str, size: int, words: int) -> None:
        super().__init__()
        self._kind, self._words = kind, min(words, _RECONSTRUCTED_WORDS)
        inputs = {"w2w": [4 * size], "s2s": [size], "blm": [2 * size, 2 * size]}[kind]
        self.narrow = nn.ModuleList(nn.Linear(width, size // 2) for width in inputs)
        self.output = nn.Linear(size // 2, self._words)
        if kind == "s2s":
            self.start = nn.Linear(4 * size, size)
            self.decoder = nn.LSTM(size, size, batch_first=True)

    def forward(self, states: Tensor, words: Tensor, embedded: Tensor) -> Tensor:
        """Give the loss, from states of (batch, words + 2 edges, 2 directions, 2 * size)."""
        targets = words.where(words < self._words, UNKNOWN)
        forward, backward = states.unbind(dim=2)
        if self._kind == "w2w":
            pairs = [(states[:, 1:-1].flatten(2), targets[:, 1:-1])]
        elif self._kind == "blm":  # each direction has not yet read the word that it predicts
            pairs = [(forward[:, :-1], targets[:, 1:]), (backward[:, 1:], targets[:, :-1])]
        else:
            start = self.start(torch.cat([forward[:, -1], backward[:, 0]], dim=1))[None]
            pairs = [(self.decoder(embedded[:, :-1], (start.tanh(), start))[0], targets[:, 1:])]
        losses = [
            _summed_loss(self.output(narrow(features).tanh()), wanted)
            for narrow, (features, wanted) in zip(self.narrow, pairs, strict=True)
        ]
        return torch.stack(losses).mean()


class TaggerNetwork(nn.Module):
    """The network that prediction needs.

    A batch of `words` is (batch, length + 2): utterances of one length, between two edges.
    """

    def __init__(self, size: int, words: int, tags: int, intents: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(words, size)
        nn.init.uniform_(self.embedding.weight, -_INITIAL_RANGE, _INITIAL_RANGE)
        self.shared, self.private = _bilstm(size), _bilstm(size)
        self.dropout = nn.Dropout(_DROPOUT)
        self.tags = nn.Linear(4 * size, tags)
        # Zhu et al. have no intents. A bag of words gives them, and leaves the tagger as it is.
        self.intents = nn.Sequential(
            nn.EmbeddingBag(words, size // 2), nn.Linear(size // 2, intents)
        )
        nn.init.zeros_(self.intents[0].weight)  # type: ignore[arg-type]

    def encode(self, words: Tensor, private: nn.Module) -> tuple[Tensor, Tensor, Tensor]:
        """Give the embedded words, the shared states, and both encoders' states by direction."""
        embedded = self.dropout(self.embedding(words))
        shared, own = self.shared(embedded)[0], private(embedded)[0]
        both = torch.cat([states.unflatten(2, (2, -1)) for states in (shared, own)], dim=3)
        return embedded, shared, self.dropout(both)

    def forward(self, words: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Give logits as (batch, intents) and (batch, length, tags), and the shared states."""
        _, shared, states = self.encode(words, self.private)
        return self.intents(words), self.tags(states[:, 1:-1].flatten(2)), shared


class MultiTaskModel(nn.Module):
    """The tagger, with the parts that only training uses. Each loss is summed over a batch."""

    def __init__(self, tagger: TaggerNetwork, settings: AdaptSettings) -> None:
        super().__init__()
        self.tagger, self._settings = tagger, settings
        size, words = settings.size, tagger.embedding.num_embeddings
        self.encoders = nn.ModuleList(_bilstm(size) for _ in range(2 - (settings.system == "tied")))
        self.reconstructors = nn.ModuleList(
            Reconstructor(settings.reconstruction, size, words)
            for _ in range(1 + (settings.system == "separate"))
        )
        self.task_classifier = nn.Linear(2 * size, len(TASKS))

    def tagging_loss(self, words: Tensor, tags: Tensor, intents: Tensor) -> Tensor:
        intent_logits, tag_logits, shared = self.tagger(words)
        intent_loss = cross_entropy(intent_logits, intents, reduction="sum")
        return (
            _summed_loss(tag_logits, tags) + intent_loss + self._adversarial_loss(shared, TAGGING)
        )

    def reconstruction_loss(self, words: Tensor, task: int) -> Tensor:
        which = 0 if task == TRANSCRIPTS else -1  # where there is one part, both tasks use it
        embedded, shared, states = self.tagger.encode(words, self.encoders[which])
        loss = self.reconstructors[which](states, words, embedded)
        return self._settings.reconstruction_weight * loss + self._adversarial_loss(shared, task)

    def _adversarial_loss(self, shared: Tensor, task: int) -> Tensor | float:
        """Keep the shared states free of their task.

        The classifier learns the true task, while the shared encoder is led to a random one.
        """
        if not self._settings.is_adversarial:
            return 0.0
        classifier, shape = self.task_classifier, shared.shape[:2]
        true = torch.full(shape, task, device=shared.device)
        random = torch.randint(len(TASKS), shape).to(shared.device)
        fooled = linear(shared, classifier.weight.detach(), classifier.bias.detach())
        weight = self._settings.adversarial_weight
        return _summed_loss(classifier(shared.detach()), true) + weight * _summed_loss(
            fooled, random
        )


def _bilstm(size: int) -> nn.LSTM:
    return nn.LSTM(size, size, batch_first=True, bidirectional=True)
