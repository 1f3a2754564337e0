"""Trains the shipped scorers through the ridge solve, as in R2-D2 (Bertinetto et al. 2019).

    python -m noisyfs.models.recommended.metatrain ENCODER

They see only the model-written practice grammar, and the default channel's variants of it. It is
English, also for the multilingual encoders.
"""

import random
import sys
from collections.abc import Sequence
from copy import deepcopy
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save
from torch import Tensor, nn
from torch.nn.functional import pad

from noisyfs.channel.model import Channel
from noisyfs.channel.variants import variant
from noisyfs.core.files import write_file
from noisyfs.core.progress import progress
from noisyfs.corpus.utterance import Utterance
from noisyfs.models.embeddings.base import Embedder
from noisyfs.models.embeddings.quantised import QuantisedEmbedder
from noisyfs.models.recommended.encoders import LAYER_COUNT, KnownEncoder
from noisyfs.models.recommended.practice import Groups, practice_corpus, practice_episode
from noisyfs.models.recommended.scorer import SPAN_VIEWS, Scorer
from noisyfs.models.recommended.tagger import Tagger
from noisyfs.models.recommended.words import EmbeddedWords

STEPS, NOISY_STEPS = 900, 500
_WARM_UP_STEPS = 10
_SHARE_WITH_NAMES = 0.8  # of episodes, in which the tagger may read the labels' names
_PROJECTION_RATE, _KERNEL_RATE, _NETWORK_RATE, _LARGEST_GRADIENT = 0.001, 0.03, 0.008, 3
_SHARE_MISHEARD, _QUERY_STRENGTH = 0.7, 2.0
_HIDDEN, _DROPOUT = 48, 0.4
_PROBES = 4  # learned features of each view of a span
_EVIDENCE, _SOUND_EVIDENCE = 30, 6  # numbers that the tagger gives for each candidate
_VIEWS_OF_RIVALS, _RIVALS_HIDDEN = 6, 24


class ScorerWeights(nn.Module):
    """The weights that `Scorer` computes with, at their starting values."""

    def __init__(self, size: int, noise_aware: bool = False) -> None:
        super().__init__()
        self.noise_aware = noise_aware
        self.projection = nn.Linear(LAYER_COUNT * size, size // 2, bias=False)
        self.probes = nn.Linear(size // 2, SPAN_VIEWS * _PROBES)
        # These are logarithms. Training starts from plain ridge on a token and its neighbours.
        self.blends = nn.Parameter(torch.tensor([[0.0] * LAYER_COUNT + [-0.5, -1.5]] * 2))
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
            self.by_sound = nn.Linear(_SOUND_EVIDENCE, 1 + _HIDDEN, bias=False)
            self.against_rivals = nn.Sequential(
                nn.Linear(_VIEWS_OF_RIVALS, _RIVALS_HIDDEN), nn.GELU(), nn.Linear(_RIVALS_HIDDEN, 1)
            )
            for parameter in (self.by_sound.weight, *self.against_rivals[-1].parameters()):
                nn.init.zeros_(parameter)


class _ScorerWithDropout(Scorer):
    def project(self, directions: np.ndarray) -> Tensor:
        return super().project(directions * (torch.rand(directions.shape[1:]) > _DROPOUT).numpy())


def episode_loss(
    scorer: Scorer,
    embedder: Embedder,
    support: Sequence[Utterance],
    query: Sequence[Utterance],
    label_names: bool,
) -> Tensor:
    """The negative log-likelihood of the queries' spans under a semi-Markov CRF."""
    tagger = Tagger(scorer, embedder, support, label_names)
    words = EmbeddedWords([row.tokens for row in query], embedder)
    *places, score = tagger.candidates(words, [row.intent for row in query])
    first, last, label, utterance, position = map(
        torch.from_numpy, (*places, words.utterance, words.position)
    )
    scored = {(row.intent, span.label) for row in support for span in row.spans}
    is_gold, is_ignored = torch.zeros(2, len(score), dtype=torch.bool)
    for row, offset in zip(query, words.starts.tolist(), strict=True):
        for name, start, end in row.spans:
            if (row.intent, name) in scored and end - start <= tagger.longest:
                is_here = (first == offset + start) & (last == offset + end - 1)
                is_gold |= is_here & (label == tagger.labels.index(name))
            else:  # as in scoring, a span wholly inside an unscored one is neither right nor wrong
                is_ignored |= (first >= offset + start) & (last < offset + end)
    odds = score.double().exp() * ~is_ignored
    shape = len(query), int(words.position.max()) + 1, tagger.longest
    by_end = torch.zeros(shape, dtype=torch.double).index_put(
        (utterance[last], position[last], last - first), odds, accumulate=True
    )
    # The forward algorithm, holding the totals of the last few positions.
    totals = pad(torch.ones(len(query), 1, dtype=torch.double), (0, tagger.longest - 1))
    for ending_here in by_end.unbind(dim=1):
        latest = totals[:, :1] + (totals * ending_here).sum(dim=1, keepdim=True)
        totals = torch.cat([latest, totals[:, :-1]], dim=1)
    return (totals[:, 0].log().sum() - score[is_gold].sum()) / len(query)


def _noisy_queries(rows: Sequence[Utterance], chance: random.Random) -> list[Utterance]:
    noisy = (_noisy(row) if chance.random() < _SHARE_MISHEARD else row for row in rows)
    return [row for row in noisy if row.tokens]


def _noisy(row: Utterance) -> Utterance:
    return variant(Channel.load(language=row.language), row, seed=1, strength=_QUERY_STRENGTH)


def metatrain(
    weights: ScorerWeights, embedder: Embedder, groups: Groups, steps: int = STEPS
) -> list[float]:
    """Train `weights` in place, and return each step's loss."""
    chance = random.Random(int(weights.noise_aware))
    losses: list[float] = []
    networks = (child for child in weights.children() if child is not weights.projection)
    optimiser = torch.optim.Adam(
        [
            {"params": weights.projection.parameters(), "lr": _PROJECTION_RATE},
            {"params": weights.parameters(recurse=False), "lr": _KERNEL_RATE},
            {"params": [p for net in networks for p in net.parameters()], "lr": _NETWORK_RATE},
        ]
    )
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min(1, (step + 1) / _WARM_UP_STEPS) * (1 - step / steps)
    )
    with progress("Meta-training", steps) as advance:
        while len(losses) < steps:
            support, query = practice_episode(groups, chance)
            if weights.noise_aware:
                query = _noisy_queries(query, chance)
            if any(row.spans for row in support):
                scorer = _ScorerWithDropout(dict(weights.named_parameters()))
                loss = episode_loss(
                    scorer, embedder, support, query, chance.random() < _SHARE_WITH_NAMES
                )
                optimiser.zero_grad()
                loss.backward()
                torch.nn.utils.clip_grad_norm_(weights.parameters(), _LARGEST_GRADIENT)
                optimiser.step()
                schedule.step()
                losses.append(loss.item())
                advance(1)
    return losses


def main(name: str) -> None:
    """Train the plain scorer, then the noise-aware one from it, for the encoder of this name."""
    encoder = KnownEncoder.find(name)
    embedder = QuantisedEmbedder(encoder.name, encoder.layers)
    groups = practice_corpus()
    rows = [row for group in groups.values() for rows in group.values() for row in rows]
    embedder.prepare(version.tokens for row in rows for version in (row, _noisy(row)))
    torch.manual_seed(0)
    metatrain(plain := ScorerWeights(encoder.size), embedder, groups)
    ship(plain.state_dict(), encoder.weights_file("scorer"))

    torch.manual_seed(0)
    scorer = ScorerWeights(encoder.size, noise_aware=True)
    scorer.load_state_dict(plain.state_dict(), strict=False)
    start = deepcopy(scorer.state_dict())
    metatrain(scorer, embedder, groups, NOISY_STEPS)
    # Halfway there beats either end, on clean and on recognised validation queries.
    halfway = {name: (start[name] + end) / 2 for name, end in scorer.state_dict().items()}
    ship(halfway, encoder.weights_file("scorer", noise_aware=True))


def ship(weights: dict[str, Tensor], path: Path) -> None:
    write_file(path, save({name: weight.half() for name, weight in weights.items()}))


if __name__ == "__main__":
    main(*sys.argv[1:])
