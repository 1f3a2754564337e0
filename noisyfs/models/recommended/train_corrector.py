"""Trains the shipped weights that undo self-corrections, after `metatrain` has made the scorer.

    python -m noisyfs.models.recommended.train_corrector ENCODER

They see only the model-written practice grammar and practice speech.
"""

import random
import sys
from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits
from torch.nn.utils.rnn import pad_sequence

from noisyfs.core.progress import progress
from noisyfs.corpus.utterance import Utterance
from noisyfs.language import ENGLISH, Language, language_named
from noisyfs.models.embeddings.base import Embedder
from noisyfs.models.embeddings.quantised import QuantisedEmbedder
from noisyfs.models.recommended.cues import cue_log_odds
from noisyfs.models.recommended.encoders import KnownEncoder, shipped_weights
from noisyfs.models.recommended.metatrain import ship
from noisyfs.models.recommended.practice import Groups, practice_corpus, practice_episode
from noisyfs.models.recommended.practice_speech import (
    SpokenRequest,
    corrected,
    fluent,
    practice_speech,
    template_rows,
)
from noisyfs.models.recommended.readings import EVIDENCE, readings
from noisyfs.models.recommended.scorer import Scorer
from noisyfs.models.recommended.slots import SlotFiller
from noisyfs.models.recommended.words import EmbeddedWords

_CORRECTED_PER_INTENT, _FLUENT_PER_INTENT, _ROWS_PER_TEMPLATE = 70, 30, 30
_HIDDEN, _EPOCHS, _BATCH, _RATE, _DECAY, _DROPOUT = 64, 8, 32, 0.003, 0.1, 0.3
_EPISODES, _QUERIES_PER_EPISODE, _SHARE_FLUENT = 60, 10, 0.3
_PENALTY = 0.5  # on the squares of the readings' weights


def _requests(groups: Groups, language: Language) -> Iterator[SpokenRequest]:
    chance = random.Random(language.code)
    intents = template_rows(language, "templates", _ROWS_PER_TEMPLATE, chance)
    if language == ENGLISH:
        intents += [rows for group in groups.values() for rows in group.values()]
    for rows in intents:
        yield from (fluent(row, chance) for row in rows[:_FLUENT_PER_INTENT])
        yield from (
            corrected(row, rows, chance) for row in chance.choices(rows, k=_CORRECTED_PER_INTENT)
        )
    for rows in template_rows(language, "ordinary", _ROWS_PER_TEMPLATE, chance):
        yield from (fluent(row, chance) for row in rows)


def train_cues(embedder: Embedder, requests: Sequence[SpokenRequest]) -> dict[str, Tensor]:
    """Train the network that `cue_log_odds` runs."""
    embedder.prepare(request.tokens for request in requests)
    chance, noise = random.Random(0), np.random.default_rng(0)
    sample = chance.sample(requests, min(len(requests), 500))
    centre = EmbeddedWords([request.tokens for request in sample], embedder).centre()
    network = nn.ModuleDict(
        {side: nn.Linear(_HIDDEN, _HIDDEN) for side in ("own", "left", "right")}
    )
    network.update({"token": nn.Linear(centre.size, _HIDDEN), "output": nn.Linear(_HIDDEN, 2)})
    weights = dict(network.named_parameters()) | {"centre": torch.from_numpy(centre)}
    steps = _EPOCHS * len(requests) // _BATCH
    optimiser = torch.optim.AdamW(network.parameters(), _RATE, weight_decay=_DECAY)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0, steps)
    for _ in range(steps):
        batch = chance.sample(requests, _BATCH)
        words = EmbeddedWords([request.tokens for request in batch], embedder)
        words.vectors = np.where(
            noise.random(centre.shape, np.float32) < _DROPOUT, centre, words.vectors
        )
        wanted = torch.cat(
            [torch.tensor([each.is_cue, each.names_old]).T for each in batch]
        ).float()
        optimiser.zero_grad()
        binary_cross_entropy_with_logits(cue_log_odds(weights, words), wanted).backward()
        optimiser.step()
        schedule.step()
    return {name: weight.detach() for name, weight in weights.items()}


def _choice(
    slots: SlotFiller, row: Utterance, others: list[Utterance], chance: random.Random
) -> tuple[np.ndarray, list[bool]]:
    """Give the evidence for each reading of a practice request, and which readings are right.

    In a fluent request, a word outside its slots stands for a cue that was spotted in error.
    """
    tokens, is_cue, _, meant = corrected(row, others, chance)
    outside = [n for n in range(1, len(row.tags) - 1) if row.tags[n] == "O"]
    if not any(is_cue) or chance.random() < _SHARE_FLUENT:
        place = chance.choice(outside or [0])
        tokens, is_cue = meant, [n == place for n in range(len(meant))]
    start = is_cue.index(True)
    end = next((n for n in range(start, len(tokens)) if not is_cue[n]), len(tokens))
    after = [n for n in range(end, len(tokens)) if not is_cue[n]]
    if not (start and after):
        return np.zeros((0, EVIDENCE)), []
    found = readings(slots, tokens, row.intent, list(range(start)), list(range(start, end)), after)
    is_right = [tuple(tokens[place] for place in each.order) == meant for each in found]
    return np.stack([each.evidence for each in found]), is_right


def train_readings(embedder: Embedder, scorer: Scorer, groups: Groups, episodes: int) -> Tensor:
    """Weigh the evidence for a reading, by logistic regression over each request's readings."""
    chance, choices = random.Random(0), []
    with progress("Reading practice corrections", episodes) as advance:
        for _ in range(episodes):
            support, query = practice_episode(groups, chance)
            slots = SlotFiller(support, embedder, scorer, label_names=True)
            usable = [row for row in query if row.spans and slots.has_slots(row.intent)]
            for row in chance.sample(usable, min(len(usable), _QUERIES_PER_EPISODE)):
                others = [other for other in query if other.intent == row.intent]
                choices.append(_choice(slots, row, others, chance))
            advance(1)
    choices = [choice for choice in choices if any(choice[1])]
    evidence = pad_sequence([torch.tensor(each).float() for each, _ in choices], True)
    marks = pad_sequence([torch.tensor(each).long() for _, each in choices], True, -1)
    weights = torch.zeros(EVIDENCE, requires_grad=True)
    optimiser = torch.optim.LBFGS([weights], max_iter=200, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimiser.zero_grad()
        among_all, among_right = (
            (evidence @ weights).masked_fill(marks < least, -1e9).logsumexp(1) for least in (0, 1)
        )
        total = (among_all - among_right).sum() + _PENALTY * weights.square().sum()
        total.backward()
        return total

    optimiser.step(loss)
    return weights.detach()


def main(name: str) -> None:
    encoder, groups = KnownEncoder.find(name), practice_corpus()
    embedder = QuantisedEmbedder(encoder.name, encoder.layers)
    requests = list(_requests(groups, ENGLISH))
    if "multilingual" in encoder.suffix:  # then English is one language among five
        others = (language_named(code) for code in practice_speech() if code != ENGLISH)
        requests = requests[::4] + [each for other in others for each in _requests(groups, other)]
    torch.manual_seed(0)
    weights = train_cues(embedder, requests)
    scorer = Scorer(shipped_weights(encoder.weights_file("scorer", noise_aware=True)))
    weights["readings"] = train_readings(embedder, scorer, groups, _EPISODES)
    ship(weights, encoder.weights_file("corrector"))


if __name__ == "__main__":
    main(*sys.argv[1:])
