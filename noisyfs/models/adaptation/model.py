"""A trained tagger, as `predict` uses it."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple, Self

import torch
from torch import Tensor

from noisyfs.core.groups import grouped
from noisyfs.core.spans import legal_tags
from noisyfs.core.weights import checked_device
from noisyfs.language import Language
from noisyfs.language.tokens import fold
from noisyfs.models.adaptation.network import EDGE, FIRST_WORD, UNKNOWN, TaggerNetwork
from noisyfs.models.interface import Prediction, Queries, as_queries
from noisyfs.models.saved import (
    REPAIR,
    language_of,
    new_header,
    read_header,
    read_state,
    write_model,
)
from noisyfs.models.settings import AdaptSettings
from noisyfs.repair.file import Repair

_NAMES = "names.json"
_AT_ONCE = 512


class Names(NamedTuple):
    words: list[str]  # the commonest first
    tags: list[str]
    intents: list[str]


class AdaptedTagger:
    """The model that `adapt` trains. It learns from a whole corpus, so it has no `fit`."""

    uses_catalogue = True  # to mend a text before it is tagged, once it has a `repair`

    def __init__(
        self, settings: AdaptSettings, names: Names, language: Language, device: str = "cpu"
    ) -> None:
        self.settings, self.names, self.device = settings, names, checked_device(device)
        self.facts: dict[str, Any] = {}  # what it was trained on
        self.language = language
        self.repair: Repair | None = None  # resolves slot values against the corpus's catalogue
        self._numbers = {word: number for number, word in enumerate(names.words, FIRST_WORD)}
        sizes = FIRST_WORD + len(names.words), len(names.tags), len(names.intents)
        self.network = TaggerNetwork(settings.size, *sizes).to(self.device)

    def number(self, utterances: Sequence[Sequence[str]]) -> Tensor:
        """Give the word numbers of utterances of one length: (utterances, length + 2)."""
        rows = [[self._numbers.get(fold(t), UNKNOWN) for t in tokens] for tokens in utterances]
        return torch.tensor([[EDGE, *row, EDGE] for row in rows], device=self.device)

    def predict(self, queries: Queries) -> list[Prediction]:
        utterances = as_queries(queries, self.language)
        found: dict[tuple[str, ...], Prediction] = {}
        for group in grouped(dict.fromkeys(utterances), len).values():
            for start in range(0, len(group), _AT_ONCE):
                batch = group[start : start + _AT_ONCE]
                found |= zip(batch, self._predict(batch), strict=True)
        return [found[tokens] for tokens in utterances]

    @torch.inference_mode()
    def _predict(self, batch: list[tuple[str, ...]]) -> list[Prediction]:
        intent_logits, tag_logits, _ = self.network.eval()(self.number(batch))
        confidences, intents = intent_logits.softmax(dim=1).max(dim=1)
        tag_lists = ([self.names.tags[n] for n in row] for row in self._best_paths(tag_logits))
        return [
            Prediction(self.names.intents[intent], list(legal_tags(tuple(tags))), confidence)
            for intent, tags, confidence in zip(
                intents.tolist(), tag_lists, confidences.tolist(), strict=True
            )
        ]

    def _best_paths(self, logits: Tensor) -> list[list[int]]:
        """Viterbi's search over legal tag sequences, in which an I- tag continues its own slot."""
        tags = self.names.tags
        is_illegal = [[b[0] == "I" and a[2:] != b[2:] for b in tags] for a in tags]
        steps = torch.tensor(is_illegal, device=self.device) * -1e9
        totals, origins = torch.full_like(logits.sum(dim=1), -1e9), []
        totals[:, tags.index("O")] = 0
        for scores in logits.log_softmax(dim=2).unbind(dim=1):
            totals, origin = (totals[:, :, None] + steps).max(dim=1)
            totals = totals + scores
            origins.append(origin)
        path = [totals.argmax(dim=1, keepdim=True)]
        for origin in reversed(origins):
            path.append(origin.gather(1, path[-1]))
        return torch.cat(path[::-1], dim=1)[:, 1:].tolist()

    def save(self, folder: str | Path, overwrite: bool = False) -> None:
        """Save the model for `load_model`; with `overwrite`, whatever the folder holds."""
        header = new_header(asdict(self.settings), self.facts, self.language)
        state: dict[str, Any] = {
            name: w.cpu().numpy() for name, w in self.network.state_dict().items()
        }
        state |= {_NAMES: self.names} | ({REPAIR: self.repair.to_json()} if self.repair else {})
        write_model(Path(folder), header, state, overwrite)

    @classmethod
    def load(cls, folder: Path, device: str = "cpu") -> Self:
        header, state = read_header(folder), read_state(folder)
        model = cls(
            AdaptSettings(**header["settings"]),
            Names(*state.pop(_NAMES)),
            language_of(header),
            device,
        )
        model.repair = Repair.from_json(state.pop(REPAIR), folder) if REPAIR in state else None
        model.network.load_state_dict({name: torch.tensor(array) for name, array in state.items()})
        model.facts = header["facts"]
        return model
