"""Scores a model before and after hardening, on utterances and voices that were held out."""

from collections.abc import Callable, Sequence
from typing import Any

from noisyfs.assistant.crossvalidation import folds_of
from noisyfs.assistant.harden.variants import Variant, Wordings, wordings_of
from noisyfs.assistant.harden.writer import numbered
from noisyfs.assistant.trials import run_trials
from noisyfs.core.spans import spans_of
from noisyfs.corpus.utterance import Utterance
from noisyfs.hypotheses.hypothesis import Hypothesis
from noisyfs.language.tokens import tokenise
from noisyfs.language.values import kept_values
from noisyfs.scoring.outcomes import Answer
from noisyfs.scoring.rows import score_rows

Chooser = Callable[[Sequence[Hypothesis], Sequence[Utterance]], list[Variant]]
_Outcome = tuple[Utterance, Utterance, Answer, list[bool]]  # said, asked, answered, values kept


def before_and_after(
    model: Any,
    corpus: Sequence[Utterance],
    hypotheses: Sequence[Hypothesis],
    variants_of: Chooser,
    known: Wordings,
) -> dict[str, Any]:
    """The scores without and with the variants. Each fold holds out some texts, and one voice."""
    voices = sorted({hypothesis.voice for hypothesis in hypotheses})
    outcomes: dict[str, dict[str, list[_Outcome]]] = {
        stage: {"written": [], "heard": []} for stage in ("before", "after")
    }
    folds = 0
    for fold in folds_of(corpus, hypotheses):
        voice, folds = voices[fold.number % len(voices)], folds + 1
        usable = [each for each in fold.hypotheses if each.voice != voice or len(voices) == 1]
        added = [variant.heard for variant in numbered(variants_of(usable, fold.rows), "heard")]
        for stage, extra in (("before", []), ("after", added)):
            model.fit(fold.rows + extra)
            wordings = wordings_of(extra) | known
            trials = run_trials(model, [each for each in fold.held_out if each.voice == voice])
            for said, answer in {t.hypothesis.said: t.clean_answer for t in trials}.items():
                outcomes[stage]["written"].append(_outcome(said, said, answer, wordings))
            for each, _, answer in trials:
                outcomes[stage]["heard"].append(_outcome(each.said, each.heard, answer, wordings))
    scores = {stage: {form: _scores(o) for form, o in by.items()} for stage, by in outcomes.items()}
    return {"folds": folds, "voices_held_out": len(voices) > 1, **scores}


def _outcome(said: Utterance, asked: Utterance, answer: Answer, wordings: Wordings) -> _Outcome:
    def canonical(label: str, tokens: tuple[str, ...]) -> tuple[str, Sequence[str]]:
        return label, tokenise(wordings[tokens]) if tokens in wordings else tokens

    spans = spans_of(answer[1]) if answer[0] == said.intent else []
    found = [canonical(label, asked.tokens[start:end]) for label, start, end in spans]
    return said, asked, answer, kept_values([canonical(*value) for value in said.values], found)


def _scores(trials: list[_Outcome]) -> dict[str, Any]:
    """A value counts as recalled when the file's synonyms lead to the right one."""
    said, asked, answers, kept = zip(*trials, strict=True)
    scores, values = score_rows(said, asked, answers), [is_kept for row in kept for is_kept in row]
    return {
        "queries": len(trials),
        "intent_accuracy": scores["intent_accuracy"],
        "slot_f1": scores["slot_f1"],
        "value_recall": round(100 * sum(values) / len(values), 2) if values else None,
    }
