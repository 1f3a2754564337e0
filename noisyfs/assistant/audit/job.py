"""Speaks a corpus in several voices and conditions, and reports what recognition breaks."""

from collections.abc import Sequence
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any

from noisyfs.assistant import synonyms
from noisyfs.assistant.audit.findings import Findings, rank_intents, rank_slots, rank_values, scores
from noisyfs.assistant.crossvalidation import folds_of
from noisyfs.assistant.options import AssistantOptions
from noisyfs.assistant.sample import even_sample
from noisyfs.assistant.trials import Trial, model_to_test, run_trials
from noisyfs.core.groups import grouped, in_turn
from noisyfs.corpus.corpus import Reader
from noisyfs.corpus.read import Dataset, load_corpus
from noisyfs.hypotheses.grid import open_grid
from noisyfs.models.interface import checked_model
from noisyfs.models.load import is_saved
from noisyfs.projection.differences import line_up
from noisyfs.report.pages import write_page
from noisyfs.speech.options import Speech

_EXAMPLES = 30


class AuditJob:
    """`audit` in steps, so that `source` can price the work before it is done."""

    def __init__(
        self,
        dataset: Dataset,
        speech: Speech,
        options: AssistantOptions,
        reader: Reader | str | None,
    ) -> None:
        self._name = Path(dataset).name if isinstance(dataset, (str, Path)) else "corpus"
        self._corpus, self._speech, self._options = load_corpus(dataset, reader), speech, options
        self._rows = even_sample(self._corpus, options.max_utterances)
        self.source = open_grid(self._rows, speech, options.presets)

    def _trials(self, model: Any, is_fixed: bool) -> list[Trial]:
        """In the order of the sample."""
        hypotheses, trials = self.source.recognise(), []
        if is_fixed:
            trials = run_trials(model, hypotheses)
        for fold in () if is_fixed else folds_of(self._corpus, hypotheses):
            model.fit(fold.rows)
            trials += run_trials(model, fold.held_out)
        by_row = grouped(trials, lambda trial: trial.hypothesis.said)
        return [trial for row in self._rows for trial in by_row[row]]

    def run(self, page: str | Path | None = None) -> Findings:
        named = self._options.model
        model = checked_model(model_to_test(named, self._speech.device), ["predict"])
        is_fixed = not hasattr(model, "fit") or (is_saved(named) and bool(model.support))
        trials = self._trials(model, is_fixed)
        values = [value for trial in trials for value in trial.hypothesis.values]
        by_condition = grouped(trials, lambda t: f"{t.hypothesis.preset}, {t.hypothesis.voice}")
        clean, heard = scores(trials, clean=True), scores(trials)
        found = Findings(
            corpus=self._name,
            utterances=len(self._corpus),
            audited=len(self._rows),
            set_aside={reason: len(places) for reason, places in self._corpus.set_aside.items()},
            voices=list(dict.fromkeys(trial.hypothesis.voice for trial in trials)),
            presets=list(dict.fromkeys(trial.hypothesis.preset for trial in trials)),
            recogniser=trials[0].hypothesis.recogniser,
            model=type(model).__name__ if model is named else Path(named).name,
            cross_validated=not is_fixed,
            clean=clean,
            heard=heard,
            overview=[
                {"name": "Text as written", **clean},
                {"name": "All heard speech", **heard},
                *({"name": name, **scores(group)} for name, group in by_condition.items()),
            ],
            intents=rank_intents(trials),
            slots=rank_slots(values),
            misheard_values=rank_values(values, "misheard"),
            respelled_values=rank_values(values, "spelling"),
            synonyms=synonyms.synonyms(values, self._corpus),
            vocabulary=synonyms.vocabulary(values),
        )
        if page:
            exports = synonyms.exports(found["synonyms"], found["vocabulary"])
            title = f"What speech recognition breaks in {self._name}"
            examples = self._examples(trials, found["presets"])
            write_page(
                Path(page), "audit.html", title=title, exports=exports, examples=examples, **found
            )
        return found

    def _examples(self, trials: list[Trial], presets: list[str]) -> list[dict[str, Any]]:
        """The worst trial of each utterance, from each intent in turn; quiet conditions first."""

        def harm(trial: Trial) -> tuple[int, int, bool]:
            values = any(value.kind == "misheard" for value in trial.hypothesis.values)
            total = trial.intent_broke + values + (trial.hypothesis.errors["normalised_errors"] > 0)
            return -total, presets.index(trial.hypothesis.preset), not values

        worst = [min(g, key=harm) for g in grouped(trials, lambda t: t.hypothesis.said).values()]
        harmed = sorted((trial for trial in worst if harm(trial)[0]), key=harm)
        by_intent = grouped(harmed, lambda trial: trial.hypothesis.said.intent)
        chosen = list(islice(in_turn(by_intent.values()), _EXAMPLES))
        shown = [trial.hypothesis for trial in chosen]
        return [
            {"trial": trial, "stretches": line_up(h.said.tokens, h.heard.tokens), "audio": clip}
            for trial, h, clip in zip_longest(chosen, shown, self.source.audio(shown))
        ]


def audit(
    corpus: Dataset,
    page: str | Path | None = None,
    speech: Speech | None = None,
    *,
    model: Any = AssistantOptions.model,
    presets: Sequence[str] = AssistantOptions.presets,
    max_utterances: int = AssistantOptions.max_utterances,
    reader: Reader | str | None = None,
) -> Findings:
    """Find what speech recognition breaks in a corpus.

    Args:
        corpus: A path, a built-in corpus's name, or rows.
        page: Where to write the findings as an HTML page, if anywhere.
        speech: The engines and voices; by default Piper and Whisper.
        model: The model to score: an object, a name, a folder or `module:Class`.
        presets: The acoustic conditions.
        max_utterances: A larger corpus is sampled evenly by intent.
        reader: Your own corpus reader, as an object or as `module:Class`.

    Returns:
        The scores as written and as heard, and what broke most.
    """
    return AuditJob(corpus, speech or Speech(), AssistantOptions.pick(locals()), reader).run(page)
