"""Pre-trains a baseline, with validation, early stopping and resume."""

import json
import logging
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor, nn

from noisyfs.benchmark.folder import Benchmark
from noisyfs.core.errors import NoisyfsError
from noisyfs.core.files import write_file
from noisyfs.core.hashing import Draws
from noisyfs.core.progress import duration, progress
from noisyfs.episodes.episode import Episode
from noisyfs.episodes.sampler import EpisodeSampler
from noisyfs.models.baselines.base import Baseline

logger = logging.getLogger(__name__)

_TIMED_SECONDS = 3


@dataclass
class History:
    """The course of a run. Epoch 0 is the untrained network, which can be the best."""

    epochs: int = 0
    validation_losses: list[float] = field(default_factory=list)
    best_epoch: int = 0
    seconds: float = 0.0


def pretrain(model: Baseline, benchmark: Benchmark, seed: int, checkpoint: Path) -> History:
    """Train `model`, and leave it with its best epoch's weights. `checkpoint` lets a run resume."""
    started, schedule = time.monotonic(), model.settings.schedule_in_force
    epochs, validation = _episodes(model, benchmark, seed)
    used = [e for epoch in (*epochs, validation) for e in epoch]
    model.embedder.prepare(row.tokens for e in used for row in e.support + e.query)
    network = model.trainable(
        [row for rows in benchmark.pools()["pretrain"].values() for row in rows]
    )
    optimiser = torch.optim.Adam(network.parameters(), model.rates.learning_rate, fused=True)
    history, best = History(), _copy(model.encoder)
    if checkpoint.exists():
        history, best = _resume(checkpoint, network, optimiser)
        logger.info(f"Resuming after epoch {history.epochs}.")
    elif validation:
        history.validation_losses.append(model.validation_loss(validation))
        logger.info(f"Before training: validation loss {history.validation_losses[0]:.3f}")
    countdown = _Countdown((len(epochs) - history.epochs) * (len(epochs[0]) + len(validation)))
    with progress(f"Training {model.settings.method}", countdown.total) as advance:
        for episodes in epochs[history.epochs :]:
            if history.epochs - history.best_epoch >= schedule.patience:
                break
            for count in model.gradients(episodes):
                optimiser.step()
                optimiser.zero_grad()
                advance(countdown.tick(count))
            history.epochs += 1
            if validation:
                loss = model.validation_loss(validation)
                history.validation_losses.append(loss)
                advance(len(validation))
                logger.info(f"Epoch {history.epochs}: validation loss {loss:.3f}")
            if not validation or history.validation_losses[-1] <= min(history.validation_losses):
                history.best_epoch = history.epochs
                best = _copy(model.encoder)
            history.seconds += time.monotonic() - started
            started = time.monotonic()
            _save(checkpoint, network, optimiser, best, history)
    model.encoder.load_state_dict(best)
    return history


def _episodes(
    model: Baseline, benchmark: Benchmark, seed: int
) -> tuple[list[list[Episode]], Sequence[Episode]]:
    """Fresh episodes for each epoch, and the validation episodes."""
    schedule, sizes = model.settings.schedule_in_force, benchmark.manifest["episodes"]
    pool = {
        intent: Draws("training rows", intent).sample(rows, schedule.rows_per_intent or len(rows))
        for intent, rows in benchmark.pools()["pretrain"].items()
    }
    sampler = EpisodeSampler(
        pool, "pretrain", sizes["k_support"], sizes["k_query"], ways=sizes["ways"]
    )
    count = schedule.episodes_per_epoch
    epochs = [
        [sampler.draw(seed, epoch * count + n) for n in range(count)]
        for epoch in range(schedule.epochs)
    ]
    if "validation" not in benchmark.splits("clean"):
        logger.info("There is no validation split, so the last epoch is kept.")
        return epochs, []
    stored = sorted(benchmark.episodes("clean", "validation"), key=lambda e: e.seed != seed)
    return epochs, stored[: schedule.validation_episodes]


class _Countdown:
    """Says once, from the first few seconds, how long training will take."""

    def __init__(self, total: int) -> None:
        self.total = total
        self._done = 0
        self._started = time.monotonic()
        self._has_spoken = False

    def tick(self, count: int) -> int:
        self._done += count
        elapsed = time.monotonic() - self._started
        if not self._has_spoken and self._done and elapsed > _TIMED_SECONDS:
            self._has_spoken = True
            logger.info(
                f"This run will take about {duration(elapsed / self._done * self.total)} at most."
            )
        return count


def _copy(module: nn.Module) -> dict[str, Tensor]:
    return {name: tensor.cpu().clone() for name, tensor in module.state_dict().items()}


def _save(
    path: Path,
    network: nn.Module,
    optimiser: torch.optim.Optimizer,
    best: dict[str, Tensor],
    history: History,
) -> None:
    groups = {"network": _copy(network), "best": best}
    groups |= {str(index): state for index, state in optimiser.state_dict()["state"].items()}
    tensors = {f"{g}/{name}": t.cpu() for g, group in groups.items() for name, t in group.items()}
    write_file(path, save(tensors, {"history": json.dumps(asdict(history))}))


def _resume(
    path: Path, network: nn.Module, optimiser: torch.optim.Optimizer
) -> tuple[History, dict[str, Tensor]]:
    groups: dict[str, dict[str, Tensor]] = {}
    try:
        with safe_open(path, framework="pt") as file:
            history = History(**json.loads(file.metadata()["history"]))
            for key in file.keys():  # noqa: SIM118 (not a dict)
                group, name = key.split("/")
                groups.setdefault(group, {})[name] = file.get_tensor(key).clone()
    except SafetensorError as error:
        raise NoisyfsError(f"{path} is damaged ({error}). Delete it to train afresh.") from None
    network.load_state_dict(groups.pop("network"))
    best = groups.pop("best")
    state = {int(index): tensors for index, tensors in groups.items()}
    optimiser.load_state_dict(optimiser.state_dict() | {"state": state})
    return history, best
