"""Writes a copy of a corpus with heard variants added, and says what that gains."""

import hashlib
import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from noisyfs.assistant.audit.findings import Heard
from noisyfs.assistant.grid import MAX_UTTERANCES, PRESETS, VoicePresetGrid, even_sample
from noisyfs.assistant.harden.alexa import AlexaWriter
from noisyfs.assistant.harden.check import before_and_after
from noisyfs.assistant.harden.rasa import RasaWriter
from noisyfs.assistant.harden.rows import RowsWriter
from noisyfs.assistant.harden.variants import REASONS, Choice, choose, listener
from noisyfs.assistant.harden.writer import VariantWriter
from noisyfs.benchmark.sources import benchmark_name
from noisyfs.channel.model import SIMULATED
from noisyfs.core.errors import NoisyfsError
from noisyfs.core.files import check_output, write_file, write_json
from noisyfs.core.hashing import file_hash
from noisyfs.core.textfiles import read_json
from noisyfs.corpus.corpus import Reader
from noisyfs.corpus.formats.alexa import is_alexa
from noisyfs.corpus.formats.columns import read_columns
from noisyfs.corpus.formats.documents import read_document
from noisyfs.corpus.formats.rasa import read_rasa
from noisyfs.corpus.read import load_corpus, reader_for
from noisyfs.corpus.utterance import Utterance
from noisyfs.hypotheses.hypothesis import heard_row
from noisyfs.hypotheses.simulated import Simulation
from noisyfs.language.tokens import text_key
from noisyfs.models.interface import checked_model
from noisyfs.models.load import load_model
from noisyfs.speech.budget import Estimate
from noisyfs.speech.options import Speech

logger = logging.getLogger(__name__)

_SIMULATED_DRAWS = 6


@dataclass
class HardenJob:
    """`harden`, in steps, for those who want to see the work before it is done."""

    path: str | Path
    out: str | Path | None = None
    speech: Speech = field(default_factory=Speech)
    model: Any = "recommended"
    presets: Sequence[str] = PRESETS
    max_utterances: int = MAX_UTTERANCES
    check: bool = True
    overwrite: bool = False
    reader: Reader | str | None = None

    def __post_init__(self) -> None:
        self._corpus = load_corpus(self.path, self.reader)
        self._copy = self._copier()(Path(self.path), self._corpus)
        self._known = self._copy.wordings()
        self._rows = even_sample(self._corpus, self.max_utterances)
        self._is_simulated = self.speech.asr == SIMULATED
        self._panel = (
            None if self._is_simulated else VoicePresetGrid(self._rows, self.speech, self.presets)
        )
        name = benchmark_name(self.path) + "-hardened" + "-simulated" * self._is_simulated
        self._out = Path(self.out or name + self._copy.suffix)
        self._report = self._out.with_name(f"{self._out.name}.report.json")
        self._check_out()
        if not self._copy.keeps_format:
            logger.warning("This format cannot be added to, so the copy will be JSON Lines.")

    def _copier(self) -> type[VariantWriter]:
        path = Path(self.path)
        read = reader_for(path) if path.is_file() and self.reader is None else None
        if read is read_document and is_alexa(read_json(path)):
            return AlexaWriter
        return (
            RasaWriter
            if read is read_rasa
            else RowsWriter
            if read is read_columns
            else VariantWriter
        )

    def _check_out(self) -> None:
        out, suffix = self._out, self._copy.suffix
        check_output(out, self.path)
        if out.suffix.lower().replace("yaml", "yml") != suffix.lower().replace("yaml", "yml"):
            raise NoisyfsError(f"the copy of {self.path} is a {suffix} file; --out must be one too")
        if out.exists() and not self.overwrite:
            report = read_json(self._report) if self._report.is_file() else None
            if not isinstance(report, dict) or report.get("sha256") != file_hash(out):
                raise NoisyfsError(
                    f"{out} exists, and is not as `harden` left it. "
                    "Choose another --out, or replace it with --overwrite."
                )

    def estimate(self) -> Estimate:
        return self._panel.estimate() if self._panel else Estimate()

    def _hear(self) -> list[Heard]:
        if self._panel:
            return self._panel.hear()
        channel, first = Simulation(self.speech).channel, self.speech.speech_seed * _SIMULATED_DRAWS
        return [
            Heard(said, row | {"voice": f"draw {draw + 1}"}, SIMULATED)
            for draw in range(_SIMULATED_DRAWS)
            for said in self._rows
            for row in [heard_row(said, channel.hear(said.text, first + draw), None, SIMULATED)]
        ]

    def _choose(self, hearings: Sequence[Heard], corpus: Sequence[Utterance]) -> Choice:
        choice = choose(hearings, corpus, self._known)
        by_tokens = {(hearing.said, hearing.heard.tokens): hearing for hearing in hearings}
        variants, choice.variants = choice.variants, []
        for variant in variants:
            if added := self._copy.as_added(variant):
                choice.variants.append(added)
            else:
                choice.left_out.append(
                    ("no_place", by_tokens[variant.source, variant.heard.tokens])
                )
        return choice

    def run(self) -> dict[str, Any]:
        can_hold_out = len({text_key(row.text) for row in self._corpus}) > 1
        model = self._model() if self.check and can_hold_out else None
        hearings = self._hear()
        choice = self._choose(hearings, self._corpus)
        places = {row: number for number, row in enumerate(self._corpus)}
        choice.variants.sort(key=lambda variant: places[variant.source])
        content = self._copy.content(choice.variants, SIMULATED if self._is_simulated else "heard")
        counts = Counter(reason for reason, _ in choice.left_out)
        report = {
            "source": Path(self.path).name,
            "out": str(self._out),
            "sha256": hashlib.sha256(content.encode()).hexdigest(),
            "simulated": self._is_simulated,
            "utterances": len(self._rows),
            "hearings": len(hearings),
            "added": len(choice.variants),
            "synonyms": {
                " ".join(v.heard): v.canonical for x in choice.variants for v in x.synonyms
            },
            "left_out": {reason: counts[reason] for reason in REASONS},
            "held_out": model and self._held_out(model, hearings),
            "variants": [variant.to_row() for variant in choice.variants],
            "rejected": [
                {"source": h.said.text, "heard": h.heard.text, "by": listener(h), "reason": reason}
                for reason, h in choice.left_out
                if reason not in ("unchanged", "duplicate")
            ],
        }
        self._check_out()  # again, since speech takes long enough for a file to be edited
        write_json(self._report, report)
        write_file(self._out, content)
        return report | {"report": str(self._report)}

    def _model(self) -> Any:
        is_named = isinstance(self.model, (str, Path))
        return checked_model(load_model(self.model, self.speech.device) if is_named else self.model)

    def _held_out(self, model: Any, hearings: list[Heard]) -> dict[str, Any]:
        return before_and_after(
            model, self._corpus, hearings, lambda *rows: self._choose(*rows).variants, self._known
        )


def harden(
    path: str | Path, out: str | Path | None = None, speech: Speech | None = None, **options: Any
) -> dict[str, Any]:
    """Write the copy and return its report. `options` are the fields of `HardenJob`."""
    return HardenJob(path, out, speech or Speech(), **options).run()
