"""Trains the shipped scorers through the ridge solve, as in R2-D2 (Bertinetto et al. 2019).

    python -m noisyfs.models.recommended.metatrain

They see only the model-written practice grammar, and the default channel's variants of it.
"""

import random
from collections.abc import Sequence
from copy import deepcopy

import torch
from safetensors.torch import save
from torch import Tensor
from torch.nn.functional import pad

from noisyfs.channel.model import Channel
from noisyfs.channel.variants import variant
from noisyfs.core.files import write_file
from noisyfs.core.progress import progress
from noisyfs.corpus.utterance import Utterance
from noisyfs.models.embeddings.base import Embedder
from noisyfs.models.embeddings.transformer import TransformerEmbedder
from noisyfs.models.recommended.practice import Groups, practice_corpus, practice_episode
from noisyfs.models.recommended.scorer import Scorer, weights_file
from noisyfs.models.recommended.tagger import Tagger
from noisyfs.models.recommended.words import LAYERS, Words
from noisyfs.models.settings import RecommendedSettings

STEPS, NOISY_STEPS = 600, 300
_WARM_UP_STEPS = 10
_SHARE_WITH_NAMES = 0.8  # of episodes, in which the tagger may read the labels' names
_PROJECTION_RATE, _KERNEL_RATE, _NETWORK_RATE, _LARGEST_GRADIENT = 0.001, 0.03, 0.008, 3
_SHARE_MISHEARD, _QUERY_STRENGTH = 0.7, 2.0


def episode_loss(
    scorer: Scorer,
    embedder: Embedder,
    support: Sequence[Utterance],
    query: Sequence[Utterance],
    label_names: bool,
) -> Tensor:
    """The negative log-likelihood of the queries' spans under a semi-Markov CRF."""
    tagger = Tagger(scorer, embedder, support, label_names)
    words = Words([row.tokens for row in query], embedder)
    first, last, label, score = tagger.candidates(words, [row.intent for row in query])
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
        (words.utterance[last], words.position[last], last - first), odds, accumulate=True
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
    return variant(Channel.load(), row, seed=1, strength=_QUERY_STRENGTH)


def metatrain(
    scorer: Scorer, embedder: Embedder, groups: Groups, steps: int = STEPS
) -> list[float]:
    """Train `scorer` in place, and return each step's loss."""
    chance = random.Random(int(scorer.noise_aware))
    losses: list[float] = []
    networks = (child for child in scorer.children() if child is not scorer.projection)
    optimiser = torch.optim.Adam(
        [
            {"params": scorer.projection.parameters(), "lr": _PROJECTION_RATE},
            {"params": scorer.parameters(recurse=False), "lr": _KERNEL_RATE},
            {"params": [p for net in networks for p in net.parameters()], "lr": _NETWORK_RATE},
        ]
    )
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min(1, (step + 1) / _WARM_UP_STEPS) * (1 - step / steps)
    )
    with progress("Meta-training", steps) as advance:
        while len(losses) < steps:
            support, query = practice_episode(groups, chance)
            if scorer.noise_aware:
                query = _noisy_queries(query, chance)
            if any(row.spans for row in support):
                loss = episode_loss(
                    scorer, embedder, support, query, chance.random() < _SHARE_WITH_NAMES
                )
                optimiser.zero_grad()
                loss.backward()
                torch.nn.utils.clip_grad_norm_(scorer.parameters(), _LARGEST_GRADIENT)
                optimiser.step()
                schedule.step()
                losses.append(loss.item())
                advance(1)
    return losses


def main() -> None:
    """Train the plain scorer, then the noise-aware one from it, and write both weight files."""
    embedder = TransformerEmbedder(RecommendedSettings.encoder, LAYERS)
    groups = practice_corpus()
    rows = [row for group in groups.values() for rows in group.values() for row in rows]
    embedder.prepare(version.tokens for row in rows for version in (row, _noisy(row)))
    torch.manual_seed(0)
    metatrain(plain := Scorer(), embedder, groups)
    _ship(plain.state_dict(), noise_aware=False)

    torch.manual_seed(0)
    scorer = Scorer(noise_aware=True)
    scorer.load_state_dict(Scorer.shipped(noise_aware=False).state_dict(), strict=False)
    start = deepcopy(scorer.state_dict())
    metatrain(scorer, embedder, groups, NOISY_STEPS)
    # Halfway there beats either end, on clean and on recognised validation queries.
    _ship({name: (start[name] + end) / 2 for name, end in scorer.state_dict().items()}, True)


def _ship(weights: dict[str, Tensor], noise_aware: bool) -> None:
    write_file(weights_file(noise_aware), save({name: w.half() for name, w in weights.items()}))


if __name__ == "__main__":
    main()
