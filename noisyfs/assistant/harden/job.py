"""Writes a copy of a corpus with heard variants added, and says what that gains."""

import hashlib
import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NotRequired, TypedDict

from noisyfs.assistant.harden.alexa import AlexaWriter
from noisyfs.assistant.harden.check import before_and_after
from noisyfs.assistant.harden.rasa import RasaWriter
from noisyfs.assistant.harden.rows import RowsWriter
from noisyfs.assistant.harden.variants import REASONS, Choice, choose, listener
from noisyfs.assistant.harden.writer import VariantWriter
from noisyfs.assistant.options import AssistantOptions
from noisyfs.assistant.sample import even_sample
from noisyfs.assistant.trials import model_to_test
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
from noisyfs.hypotheses.grid import open_grid
from noisyfs.hypotheses.hypothesis import Hypothesis
from noisyfs.language.tokens import text_key
from noisyfs.models.interface import checked_model
from noisyfs.speech.options import Speech

logger = logging.getLogger(__name__)


class HardenReport(TypedDict):
    """What `harden` returns, and saves beside the copy."""

    source: str
    out: str
    sha256: str  # of the copy, to tell whether it has been edited
    simulated: bool
    utterances: int
    hearings: int  # the number of hypotheses
    added: int
    synonyms: dict[str, str]  # canonical values, by what they were heard as
    left_out: dict[str, int]  # hypotheses by reason
    held_out: dict[str, Any] | None  # the scores before and after
    variants: list[dict[str, Any]]
    rejected: list[dict[str, str]]
    report: NotRequired[str]  # its own file


@dataclass
class HardenJob:
    """`harden` in steps, so that `source` can price the work before it is done."""

    path: str | Path
    out: str | Path | None
    speech: Speech
    options: AssistantOptions
    check: bool
    overwrite: bool
    reader: Reader | str | None

    def __post_init__(self) -> None:
        self._corpus = load_corpus(self.path, self.reader)
        self._writer = self._writer_class()(Path(self.path), self._corpus)
        self._known = self._writer.wordings()
        self._rows = even_sample(self._corpus, self.options.max_utterances)
        self._is_simulated = self.speech.asr == SIMULATED
        self.source = open_grid(self._rows, self.speech, self.options.presets)
        name = benchmark_name(self.path) + "-hardened" + "-simulated" * self._is_simulated
        self._out = Path(self.out or name + self._writer.suffix)
        self._report = self._out.with_name(f"{self._out.name}.report.json")
        self._check_out()
        if not self._writer.keeps_format:
            logger.warning("This format cannot be added to, so the copy will be JSON Lines.")

    def _writer_class(self) -> type[VariantWriter]:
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
        out, suffix = self._out, self._writer.suffix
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

    def _choose(self, hypotheses: Sequence[Hypothesis], corpus: Sequence[Utterance]) -> Choice:
        choice = choose(hypotheses, corpus, self._known)
        by_tokens = {
            (hypothesis.said, hypothesis.heard.tokens): hypothesis for hypothesis in hypotheses
        }
        variants, choice.variants = choice.variants, []
        for variant in variants:
            if added := self._writer.as_added(variant):
                choice.variants.append(added)
            else:
                choice.left_out.append(
                    ("no_place", by_tokens[variant.source, variant.heard.tokens])
                )
        return choice

    def run(self) -> HardenReport:
        can_hold_out = len({text_key(row.text) for row in self._corpus}) > 1
        model = None
        if self.check and can_hold_out:
            model = checked_model(model_to_test(self.options.model, self.speech.device))
        hypotheses = self.source.recognise()
        choice = self._choose(hypotheses, self._corpus)
        places = {row: number for number, row in enumerate(self._corpus)}
        choice.variants.sort(key=lambda variant: places[variant.source])
        content = self._writer.content(
            choice.variants, SIMULATED if self._is_simulated else "heard"
        )
        counts = Counter(reason for reason, _ in choice.left_out)
        report: HardenReport = {
            "source": Path(self.path).name,
            "out": str(self._out),
            "sha256": hashlib.sha256(content.encode()).hexdigest(),
            "simulated": self._is_simulated,
            "utterances": len(self._rows),
            "hearings": len(hypotheses),
            "added": len(choice.variants),
            "synonyms": {
                " ".join(v.heard): v.canonical for x in choice.variants for v in x.synonyms
            },
            "left_out": {reason: counts[reason] for reason in REASONS},
            "held_out": model and self._held_out(model, hypotheses),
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

    def _held_out(self, model: Any, hypotheses: list[Hypothesis]) -> dict[str, Any]:
        return before_and_after(
            model, self._corpus, hypotheses, lambda *rows: self._choose(*rows).variants, self._known
        )


def harden(
    path: str | Path,
    out: str | Path | None = None,
    speech: Speech | None = None,
    *,
    model: Any = AssistantOptions.model,
    presets: Sequence[str] = AssistantOptions.presets,
    max_utterances: int = AssistantOptions.max_utterances,
    check: bool = True,
    overwrite: bool = False,
    reader: Reader | str | None = None,
) -> HardenReport:
    """Copy a training file, with the ways in which it is misheard added and labelled.

    Args:
        path: The training data.
        out: The copy; by default `NAME-hardened`, in the working directory.
        speech: The engines and voices; by default Piper and Whisper.
        model: The model to score before and after: an object, a name, a folder or `module:Class`.
        presets: The acoustic conditions.
        max_utterances: A larger corpus is sampled evenly by intent.
        check: Whether to score the model.
        overwrite: Replaces a copy that has been edited.
        reader: Your own corpus reader, as an object or as `module:Class`.

    Returns:
        What was added, what was left out, and the scores.
    """
    options = AssistantOptions.pick(locals())
    return HardenJob(path, out, speech or Speech(), options, check, overwrite, reader).run()
