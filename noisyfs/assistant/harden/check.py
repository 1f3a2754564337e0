"""Scores a model before and after hardening, on utterances and voices that were held out."""

from collections.abc import Callable, Sequence
from typing import Any

from noisyfs.assistant.audit.findings import Heard
from noisyfs.assistant.crossvalidation import FOLDS, assign_folds
from noisyfs.assistant.harden.variants import Variant, Wordings, wordings_of
from noisyfs.assistant.harden.writer import numbered
from noisyfs.core.groups import grouped
from noisyfs.core.progress import progress
from noisyfs.core.spans import spans_of
from noisyfs.corpus.utterance import Utterance
from noisyfs.language.tokens import text_key, tokenise
from noisyfs.language.values import kept_values
from noisyfs.scoring.outcomes import Answer
from noisyfs.scoring.rows import answers_for, score_rows

Chooser = Callable[[Sequence[Heard], Sequence[Utterance]], list[Variant]]
_Trial = tuple[Utterance, Utterance, Answer, list[bool]]  # said, asked, answered, values resolved


def before_and_after(
    model: Any,
    corpus: Sequence[Utterance],
    hearings: Sequence[Heard],
    variants_of: Chooser,
    known: Wordings,
) -> dict[str, Any]:
    """Each fold holds out a fifth of the texts and, where there are several, one voice."""
    folds = assign_folds(corpus)
    by_fold = grouped(hearings, lambda hearing: folds[text_key(hearing.said.text)])
    voices = sorted({hearing.row["voice"] for hearing in hearings})
    trials: dict[str, dict[str, list[_Trial]]] = {
        stage: {"written": [], "heard": []} for stage in ("before", "after")
    }
    with progress("Cross-validating", 2 * len(by_fold)) as advance:
        for fold, held in sorted(by_fold.items()):
            voice = voices[fold % len(voices)]
            rows = [row for row in corpus if folds[text_key(row.text)] != fold]
            usable = [
                hearing
                for hearing in hearings
                if folds[text_key(hearing.said.text)] != fold
                and (hearing.row["voice"] != voice or len(voices) == 1)
            ]
            added = [variant.heard for variant in numbered(variants_of(usable, rows), "heard")]
            pairs = {
                "written": [(said, said) for said in dict.fromkeys(h.said for h in held)],
                "heard": [(h.said, h.heard) for h in held if h.row["voice"] == voice],
            }
            for stage, extra in (("before", []), ("after", added)):
                model.fit(rows + extra)
                for form, asked in pairs.items():
                    trials[stage][form] += _ask(model, asked, wordings_of(extra) | known)
                advance(1)
    scores = {stage: {form: _scores(t) for form, t in by.items()} for stage, by in trials.items()}
    return {"folds": min(FOLDS, len(by_fold)), "voices_held_out": len(voices) > 1, **scores}


def _ask(model: Any, pairs: list[tuple[Utterance, Utterance]], wordings: Wordings) -> list[_Trial]:
    def canonical(label: str, tokens: tuple[str, ...]) -> tuple[str, Sequence[str]]:
        return label, tokenise(wordings[tokens]) if tokens in wordings else tokens

    trials = []
    for (said, asked), answer in zip(pairs, answers_for(model, [q for _, q in pairs]), strict=True):
        spans = spans_of(answer[1]) if answer[0] == said.intent else []
        found = [canonical(label, asked.tokens[start:end]) for label, start, end in spans]
        wanted = [canonical(*value) for value in said.values]
        trials.append((said, asked, answer, kept_values(wanted, found)))
    return trials


def _scores(trials: list[_Trial]) -> dict[str, Any]:
    """A value counts as recalled when the file's synonyms lead to the right one."""
    said, asked, answers, kept = zip(*trials, strict=True)
    scores, values = score_rows(said, asked, answers), [is_kept for row in kept for is_kept in row]
    return {
        "queries": len(trials),
        "intent_accuracy": scores["intent_accuracy"],
        "slot_f1": scores["slot_f1"],
        "value_recall": round(100 * sum(values) / len(values), 2) if values else None,
    }
