"""The learned part of the tagger: how alike two tokens are, and how good a span is.

It sees similarities and ridge scores, never a label's identity, so it carries over to slots that
it has not met.
"""

from pathlib import Path
from typing import NamedTuple

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn.functional import normalize, pad

from noisyfs.core.weights import seeded
from noisyfs.models.recommended.sounds import likeness
from noisyfs.models.recommended.words import LAYER_SIZE, LAYERS, Words

TYPE, OPEN, CLOSE, SPAN = range(4)  # the ridge heads
SPAN_VIEWS = 5  # the whole span, its first and last token, and the one on either side
_PROJECTION, _HIDDEN, _DROPOUT = 384, 48, 0.4
_PROBES = 4  # learned features of each view of a span
_EVIDENCE, SOUND_EVIDENCE = 30, 6  # numbers that the tagger gives for each candidate
_EDGE_SIMILARITY = 0.5  # of the edge of one utterance to that of another
_LEAST_SCORE = -12  # weaker candidates are all equally hopeless
_HIDDEN_GAIN = 3  # lets a small network move the log odds far
_VIEWS_OF_RIVALS, _RIVALS_HIDDEN = 6, 24


def weights_file(noise_aware: bool) -> Path:
    return Path(__file__).with_name(f"scorer{'-noise-aware' * noise_aware}.safetensors")


class TokenFeatures(NamedTuple):
    """What the kernels compare about each token."""

    words: Words
    layers: Tensor  # (layers, tokens, size)
    projected: Tensor  # (tokens, projection)
    identity: Tensor  # (tokens,), equal where two tokens are the same word
    intent: Tensor  # (tokens,), of each token's utterance


class Scorer(nn.Module):
    """Holds the meta-trained weights that compare tokens and rate candidate spans.

    A noise-aware one also compares words by their sound, and a span with its rivals.
    """

    def __init__(self, noise_aware: bool = False) -> None:
        super().__init__()
        self.noise_aware = noise_aware
        self.projection = nn.Linear(len(LAYERS) * LAYER_SIZE, _PROJECTION, bias=False)
        self.probes = nn.Linear(_PROJECTION, SPAN_VIEWS * _PROBES)
        # These are logarithms. Training starts from plain ridge on a token and its neighbours.
        self.blends = nn.Parameter(torch.tensor([[0.0] * len(LAYERS) + [-0.5, -1.5]] * 2))
        self.sharpness = nn.Parameter(torch.tensor(1.0))
        self.terms = nn.Parameter(
            -torch.tensor(
                [[0, 1, 1.2, 1.2, 2, 2, 3], [0, 1, 0.5, 2, 1, 3, 3], [0, 1, 2, 0.5, 3, 1, 3]]
            )
        )
        self.same_intent = nn.Parameter(torch.full((3,), -1.5))
        self.ridge = nn.Parameter(torch.full((4,), -1.5))
        self.direct = nn.Linear(_EVIDENCE, 1)
        self.hidden = nn.Sequential(
            nn.Linear(_EVIDENCE + SPAN_VIEWS * _PROBES, _HIDDEN), nn.GELU(), nn.Linear(_HIDDEN, 1)
        )
        with torch.no_grad():
            self.direct.weight.zero_()[0, :3] = torch.tensor([1.0, 0.6, 0.6])
            self.direct.bias.fill_(-5)
        if noise_aware:  # each part starts with next to no effect
            self.sound_blends = nn.Parameter(torch.full((2, 1), -1.5))
            self.by_sound = nn.Linear(SOUND_EVIDENCE, 1 + _HIDDEN, bias=False)
            self.against_rivals = nn.Sequential(
                nn.Linear(_VIEWS_OF_RIVALS, _RIVALS_HIDDEN), nn.GELU(), nn.Linear(_RIVALS_HIDDEN, 1)
            )
            for parameter in (self.by_sound.weight, *self.against_rivals[-1].parameters()):
                nn.init.zeros_(parameter)

    @classmethod
    def shipped(cls, noise_aware: bool) -> "Scorer":
        """Load the weights that come with the package."""
        with seeded(0):
            scorer = cls(noise_aware)
        scorer.load_state_dict(load_file(weights_file(noise_aware)))
        return scorer.eval().requires_grad_(False)

    def project(self, directions: Tensor) -> Tensor:
        """Map (tokens, layers, size) to unit vectors in the learned space: (tokens, projection)."""
        flat = directions.flatten(1)
        if self.training:
            flat = flat * (torch.rand(flat.shape[1]) > _DROPOUT)
        return normalize(self.projection(flat), dim=1)

    def kernels(self, rows: TokenFeatures, support: TokenFeatures) -> Tensor:
        """Say how like each support token each token is: (3, tokens, support tokens).

        The three kernels are for a token's type, for opening a slot, and for closing one.
        """
        similarities = [
            *(rows.layers @ support.layers.mT),
            rows.projected @ support.projected.T,
            (rows.identity[:, None] == support.identity).float(),
        ]
        blends: Tensor = self.blends
        if self.noise_aware:
            similarities.append(likeness(rows.words.sounds, support.words.sounds))
            blends = torch.cat([blends, self.sound_blends], dim=1)
        token, context = torch.tensordot(blends.softmax(1), torch.stack(similarities), dims=1)
        context = pad(context, (0, 1, 0, 1))
        context[-1, -1] = _EDGE_SIMILARITY
        left = context.index_select(0, rows.words.left).index_select(1, support.words.left)
        right = context.index_select(0, rows.words.right).index_select(1, support.words.right)
        sharpness = self.sharpness.exp()
        near = (sharpness * (token - 1)).exp()
        pairs = (near * (sharpness * (side - 1) / 2).exp() for side in (left, right))
        terms = torch.stack([token, near, left, right, *pairs, torch.ones_like(token)])
        bonus = self.same_intent.exp()[:, None, None] * (rows.intent[:, None] == support.intent)
        return torch.tensordot(self.terms.exp(), terms, dims=1) * (1 + bonus)

    def forward(self, evidence: Tensor, probed: Tensor, sound_evidence: Tensor | None) -> Tensor:
        """Give each candidate's log odds against leaving its tokens out of every slot.

        Each argument is (candidates, features), and the result is (candidates,).
        """
        direct, inner = self.direct(evidence), self.hidden[0](torch.cat([evidence, probed], dim=1))
        if sound_evidence is not None:
            extra = self.by_sound(sound_evidence)
            direct, inner = direct + extra[:, :1], inner + extra[:, 1:]
        return (direct + _HIDDEN_GAIN * self.hidden[1:](inner))[:, 0]

    def rescore_against_rivals(
        self, score: Tensor, slot: Tensor, place: Tensor, uses: Tensor
    ) -> Tensor:
        """Adjust each score by the best ones for the same slot and for the same words.

        A garbled value looks like nothing, but may be the best for a slot that is seldom absent.
        Every tensor is (candidates,). `slot` is equal for one label in one utterance, and `place`
        for one span; `uses` is how often a row of the intent has the label.
        """
        own = score.clamp(min=_LEAST_SCORE)

        def best(groups: Tensor) -> Tensor:
            top = own.new_full((int(groups.max()) + 1,), _LEAST_SCORE)
            return top.scatter_reduce(0, groups, own, "amax")[groups]

        of_slot, of_place = best(slot), best(place)
        scores = torch.stack([own, of_slot, of_slot - own, of_place - own], dim=1) / 4
        views = torch.cat([scores, torch.stack([uses, uses.log() / 2], dim=1)], dim=1)
        return score + _HIDDEN_GAIN * self.against_rivals(views)[:, 0]
