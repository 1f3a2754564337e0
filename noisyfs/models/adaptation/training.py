"""Trains the tagger on its labelled rows, and on reconstructing the unlabelled ones."""

from collections import Counter
from collections.abc import Iterator, Sequence

import torch
from torch import Tensor

from noisyfs.core.groups import grouped
from noisyfs.core.progress import progress
from noisyfs.core.weights import seeded
from noisyfs.corpus.utterance import Utterance, language_of_rows
from noisyfs.models.adaptation.model import AdaptedTagger, Names
from noisyfs.models.adaptation.network import ASR, FIRST_WORD, TRANSCRIPTS, UNKNOWN, MultiTaskModel
from noisyfs.models.embeddings.base import Tokens
from noisyfs.models.settings import AdaptSettings

_BATCH_SIZE = 48
_FEWEST_STEPS_PER_EPOCH = 40  # a small corpus needs more passes
_MOST_HYPOTHESES_PER_EPOCH = 20_000
_LEARNING_RATE, _LARGEST_GRADIENT = 0.008, 5.0
_MOST_WORDS = 50_000
_RARE = 0.5  # a word seen n times is hidden with the chance _RARE / (_RARE + n)


def train_tagger(
    settings: AdaptSettings,
    labelled: Sequence[Utterance],
    transcripts: Sequence[Tokens],
    asr_output: Sequence[Tokens],
    device: str = "cpu",
) -> AdaptedTagger:
    """Train one of Zhu et al.'s systems. The order of the rows does not affect the result."""
    labelled = sorted((r for r in labelled if r.tokens), key=lambda r: (r.tokens, r.tags, r.intent))
    unlabelled = {TRANSCRIPTS: transcripts, ASR: asr_output}
    unlabelled = {
        task: sorted(filter(None, rows)) for task, rows in unlabelled.items() if any(rows)
    }
    texts = {row.tokens for row in labelled}.union(*unlabelled.values())
    counts = Counter(token for tokens in texts for token in tokens)
    names = Names(
        sorted(counts, key=lambda word: (-counts[word], word))[:_MOST_WORDS],
        sorted({tag for row in labelled for tag in row.tags} | {"O"}),
        sorted({row.intent for row in labelled}),
    )
    with seeded(settings.seed):
        model = AdaptedTagger(settings, names, language_of_rows(labelled), device)
        hiding = torch.tensor(
            [0.0] * FIRST_WORD + [_RARE / (_RARE + counts[w]) for w in names.words]
        )
        streams = {
            task: _batches([(model.number(rows),) for rows in grouped(of_task, len).values()])
            for task, of_task in unlabelled.items()
        }
        per_epoch = max(len(labelled), min(len(asr_output), _MOST_HYPOTHESES_PER_EPOCH))
        steps = settings.epochs * max(per_epoch // _BATCH_SIZE, _FEWEST_STEPS_PER_EPOCH)
        multi_task = MultiTaskModel(model.network, settings).to(model.device).train()
        _optimise(multi_task, _batches(_numbered(model, labelled)), streams, hiding, steps)
    return model


def _numbered(model: AdaptedTagger, rows: Sequence[Utterance]) -> list[tuple[Tensor, ...]]:
    """Turn rows into tensors of words, tags and intents, one set for each length."""
    tags, intents = ({name: n for n, name in enumerate(names)} for names in model.names[1:])
    return [
        (
            model.number([row.tokens for row in group]),
            torch.tensor([[tags[tag] for tag in row.tags] for row in group], device=model.device),
            torch.tensor([intents[row.intent] for row in group], device=model.device),
        )
        for group in grouped(rows, lambda row: len(row.tokens)).values()
    ]


def _batches(by_length: list[tuple[Tensor, ...]]) -> Iterator[list[Tensor]]:
    """Yield shuffled batches for ever, each of one length, so that the LSTM needs no padding."""
    while True:
        batches = [
            (columns, chosen)
            for columns in by_length
            for chosen in torch.randperm(len(columns[0])).chunk(-(-len(columns[0]) // _BATCH_SIZE))
        ]
        for number in torch.randperm(len(batches)).tolist():
            columns, chosen = batches[number]
            yield [column[chosen] for column in columns]


def _optimise(
    multi_task: MultiTaskModel,
    labelled: Iterator[list[Tensor]],
    unlabelled: dict[int, Iterator[list[Tensor]]],
    hiding: Tensor,
    steps: int,
) -> None:
    """Run Adam on one batch of each task a step; `hiding` is each word's chance of dropout."""

    def hidden(words: Tensor) -> Tensor:
        is_hidden = torch.rand(words.shape) < hiding[words.cpu()]
        return words.masked_fill(is_hidden.to(words.device), UNKNOWN)

    optimiser = torch.optim.Adam(multi_task.parameters(), _LEARNING_RATE, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda n: min(1, 2 - 2 * n / steps))
    with progress("Training", steps) as advance:
        for _ in range(steps):
            words, tags, intents = next(labelled)
            loss = multi_task.tagging_loss(hidden(words), tags, intents)
            for task, batches in unlabelled.items():
                loss = loss + multi_task.reconstruction_loss(hidden(next(batches)[0]), task)
            optimiser.zero_grad()
            (loss / _BATCH_SIZE).backward()
            torch.nn.utils.clip_grad_norm_(multi_task.parameters(), _LARGEST_GRADIENT, foreach=True)
            optimiser.step()
            schedule.step()
            advance(1)
