"""Speaks a corpus in several voices and conditions, and reports what recognition breaks."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

from noisyfs.assistant import synonyms as suggestions
from noisyfs.assistant.audit import findings
from noisyfs.assistant.audit.findings import Trial
from noisyfs.assistant.crossvalidation import held_out_answers, plain_answers
from noisyfs.assistant.grid import MAX_UTTERANCES, PRESETS, VoicePresetGrid, even_sample
from noisyfs.core.groups import grouped, in_turn
from noisyfs.corpus.corpus import Reader
from noisyfs.corpus.read import Dataset, load_corpus
from noisyfs.models.interface import checked_model
from noisyfs.models.load import is_saved, load_model
from noisyfs.projection.differences import line_up
from noisyfs.report.pages import audio_uri, write_page
from noisyfs.speech.budget import Estimate
from noisyfs.speech.options import Speech

_EXAMPLES = 30


@dataclass
class AuditJob:
    """`audit`, in steps, for those who want to see the work before it is done."""

    dataset: Dataset
    speech: Speech = field(default_factory=Speech)
    model: Any = "recommended"
    presets: Sequence[str] = PRESETS
    max_utterances: int = MAX_UTTERANCES
    reader: Reader | str | None = None

    def __post_init__(self) -> None:
        self._corpus = load_corpus(self.dataset, self.reader)
        self._rows = even_sample(self._corpus, self.max_utterances)
        self._panel = VoicePresetGrid(self._rows, self.speech, self.presets)

    def estimate(self) -> Estimate:
        return self._panel.estimate()

    def _trials(self, model: Any, is_fixed: bool) -> list[Trial]:
        heard = grouped(self._panel.hear(), lambda hearing: hearing.said.id)
        versions = {r.id: [r, *(hearing.heard for hearing in heard[r.id])] for r in self._rows}
        answers = (
            plain_answers(model, versions)
            if is_fixed
            else held_out_answers(model, self._corpus, versions)
        )
        return [
            Trial(said, hearing.row, hearing.preset, answers[said.id][0], answer)
            for said in self._rows
            for hearing, answer in zip(heard[said.id], answers[said.id][1:], strict=True)
        ]

    def run(self, page: str | Path | None = None) -> dict[str, Any]:
        is_named = isinstance(self.model, (str, Path))
        model = load_model(self.model, self.speech.device) if is_named else self.model
        checked_model(model, ["predict"])
        is_fixed = not hasattr(model, "fit") or (is_saved(self.model) and bool(model.support))
        trials = self._trials(model, is_fixed)
        values = [value for trial in trials for value in trial.values]
        by_condition = grouped(trials, lambda trial: f"{trial.preset}, {trial.row['voice']}")
        clean = findings.scores(trials, clean=True)
        heard = findings.scores(trials)
        found: dict[str, Any] = {
            "corpus": Path(self.dataset).name
            if isinstance(self.dataset, (str, Path))
            else "corpus",
            "utterances": len(self._corpus),
            "audited": len(self._rows),
            "set_aside": {reason: len(places) for reason, places in self._corpus.set_aside.items()},
            "voices": self._panel.voices,
            "presets": list(self._panel.trips),
            "recogniser": self._panel.trips[self.presets[0]].recogniser.label,
            "model": Path(self.model).name if is_named else type(model).__name__,
            "cross_validated": not is_fixed,
            "clean": clean,
            "heard": heard,
            "overview": [
                {"name": "Text as written", **clean},
                {"name": "All heard speech", **heard},
                *({"name": name, **findings.scores(group)} for name, group in by_condition.items()),
            ],
            "intents": findings.rank_intents(trials),
            "slots": findings.rank_slots(values),
            "misheard_values": findings.rank_values(values, "misheard"),
            "respelled_values": findings.rank_values(values, "spelling"),
            "synonyms": suggestions.synonyms(values, self._corpus),
            "vocabulary": suggestions.vocabulary(values),
        }
        if page:
            exports = suggestions.exports(found["synonyms"], found["vocabulary"])
            title = f"What speech recognition breaks in {found['corpus']}"
            examples = self._examples(trials)
            write_page(
                Path(page), "audit.html", title=title, exports=exports, examples=examples, **found
            )
        return found

    def _examples(self, trials: list[Trial]) -> list[dict[str, Any]]:
        """The worst hearing of each utterance, from each intent in turn; quiet conditions first."""

        def harm(trial: Trial) -> tuple[int, int, bool]:
            values = any(value.kind == "misheard" for value in trial.values)
            is_misheard = trial.row["normalised_errors"] > 0
            return (
                -(trial.intent_broke + values + is_misheard),
                self.presets.index(trial.preset),
                not values,
            )

        worst = [min(group, key=harm) for group in grouped(trials, lambda t: t.said.id).values()]
        harmed = sorted((trial for trial in worst if harm(trial)[0]), key=harm)
        dealt = in_turn(grouped(harmed, lambda trial: trial.said.intent).values())
        examples = []
        for trial in islice(dealt, _EXAMPLES):
            trip = self._panel.trips[trial.preset]
            (samples,) = trip.audio([trip.request(trial.said.text, trial.row["voice"])])
            stretches = line_up(trial.said.tokens, trial.heard.tokens)
            examples.append({"trial": trial, "stretches": stretches, "audio": audio_uri(samples)})
        return examples


def audit(
    corpus: Dataset, page: str | Path | None = None, speech: Speech | None = None, **options: Any
) -> dict[str, Any]:
    """Return the findings, and write them to `page`. `options` are the fields of `AuditJob`."""
    return AuditJob(corpus, speech or Speech(), **options).run(page)
