"""Tests an NLU on what a recogniser makes of a corpus, and reports what breaks."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from noisyfs.assistant.audit import scores
from noisyfs.assistant.audit.baseline import FORMAT, Baseline, Outcome, stored_commands
from noisyfs.assistant.audit.cases import Case, Command, Damage, Trial
from noisyfs.assistant.audit.comparison import Comparison, compare
from noisyfs.assistant.audit.damage import assess
from noisyfs.assistant.audit.findings import Findings, rank
from noisyfs.assistant.audit.gate import judge
from noisyfs.assistant.audit.junit import junit_xml
from noisyfs.assistant.audit.options import AuditOptions
from noisyfs.assistant.audit.page import render
from noisyfs.assistant.audit.plan import Plan
from noisyfs.assistant.crossvalidation import assign_folds, training_sets, unscorable
from noisyfs.assistant.nlu import open_nlu
from noisyfs.assistant.statistics import share
from noisyfs.core.errors import NoisyfsError
from noisyfs.core.groups import grouped
from noisyfs.core.outputs import Output
from noisyfs.corpus.catalogue import Catalogue
from noisyfs.corpus.corpus import Reader
from noisyfs.corpus.read import Dataset, load_corpus_to_speak
from noisyfs.corpus.utterance import Utterance
from noisyfs.language.profile import in_own_language
from noisyfs.language.tokens import text_key
from noisyfs.speech.budget import Estimate
from noisyfs.speech.options import Speech

if TYPE_CHECKING:
    from noisyfs.repair.file import Repair


class AuditJob:
    """`audit` in steps, so that the work can be priced before it is done."""

    def __init__(
        self,
        dataset: Dataset,
        page: str | Path | None,
        speech: Speech,
        options: AuditOptions,
        overwrite: bool,
        reader: Reader | str | None,
    ) -> None:
        inputs = [dataset, options.catalogue, options.audio, options.hypotheses, options.baseline]
        inputs += [options.model, speech.repair, speech.pronunciations]
        if page and options.junit and Path(page).resolve() == Path(options.junit).resolve():
            raise NoisyfsError("--out and --junit name the same file")
        self._page = Output(Path(page), overwrite, inputs) if page else None
        junit = options.junit
        self._junit = Output(Path(junit), overwrite, inputs, "--junit") if junit else None
        self._name, self._floors = _name_of(dataset, "corpus"), options.fail_under or {}
        self._corpus = load_corpus_to_speak(
            dataset, reader, catalogue=options.catalogue, language=options.language
        )
        self.language = self._corpus.language
        self._set_up(speech, options)

    @in_own_language
    def _set_up(self, speech: Speech, options: AuditOptions) -> None:
        corpus = self._corpus
        self._baseline = Baseline(Path(options.baseline)) if options.baseline else None
        self._repair = _open_repair(speech.repair)
        self._repair_name = _name_of(speech.repair, "repair") if self._repair else None
        self._nlu = nlu = open_nlu(options, corpus, speech.device)
        self._unscored = unscorable(corpus, nlu.needs_fitting)
        self.plan = Plan(corpus, speech, options, self._repair, self._baseline, self._unscored)
        self._folds: dict[str, int] = {}
        if self._baseline:
            nlu.slots = set(self._baseline.stored["scored_slots"])
            self._baseline.log_changes(corpus)
        rows = [command.row for command in self.plan.commands if command.row]
        if nlu.needs_fitting and any(command.text for command in self.plan.commands):
            kept = self._baseline.folds if self._baseline else {}
            self._folds = assign_folds([*corpus, *rows], kept)

    @in_own_language
    def estimate(self) -> Estimate:
        return self.plan.estimate()

    @in_own_language
    def run(self) -> Findings:
        self._nlu.check(self.plan.commands[0].text or self._corpus[0].text)
        cases, plain_cases = self.plan.cases()
        catalogue, baseline = self._corpus.catalogue, self._baseline
        heard = list(zip(cases, assess(cases, catalogue, self._repair), strict=True))
        if self._repair and not baseline:
            heard += zip(plain_cases, assess(plain_cases, catalogue, None), strict=True)
        answered = self._ask(heard)
        trials, unrepaired = answered[: len(cases)], answered[len(cases) :]
        before: list[Outcome] = []
        comparison = None
        if baseline:
            before = baseline.outcomes
            comparison = compare("baseline", baseline.stored["heard"], before, trials)
        elif unrepaired:
            before = [Outcome(t.damage.heard, t.intent_right, t.accepted) for t in unrepaired]
            comparison = compare("no repair", scores.heard_scores(unrepaired), before, trials)
        found = self._findings(trials, comparison)
        if self._junit:
            self._junit.write(junit_xml(found))
        if self._page:
            self._page.write(render(found, trials, before, self.plan.source))
        return found

    def _ask(self, heard: Sequence[tuple[Case, Damage]]) -> list[Trial]:
        """A trial for each case, in order, from a model that has not seen it if one is fitted."""
        nlu, trials = self._nlu, {}
        by_fold = grouped(enumerate(heard), lambda item: self._fold_of(item[1][0].command))
        turns: Iterable[tuple[int | None, list[Utterance]]] = [(None, [])]
        if nlu.needs_fitting:
            turns = training_sets(self._corpus, self._folds, list(by_fold))
        for fold, rows in turns:
            if nlu.needs_fitting:
                nlu.fit(rows, self._corpus.listed)
            commands = dict.fromkeys(c.command for _, (c, _) in by_fold[fold] if c.command.text)
            written = [self._repair.fix(c.text) if self._repair else c.text for c in commands]
            answers = nlu.answers([*written, *(damage.heard for _, (_, damage) in by_fold[fold])])
            in_writing = dict(zip(commands, answers, strict=False))
            for (index, (case, damage)), answer in zip(
                by_fold[fold], answers[len(written) :], strict=True
            ):
                trials[index] = Trial(case, damage, answer, in_writing.get(case.command))
        return [trials[index] for index in range(len(heard))]

    def _fold_of(self, command: Command) -> int | None:
        """None for a command that the corpus does not hold, which all of it may be fitted for."""
        return self._folds.get(command.group) if command.text else None

    def _findings(self, trials: Sequence[Trial], comparison: Comparison | None) -> Findings:
        nlu, plan, counted = self._nlu, self.plan, scores.scored(trials)
        clean, heard = scores.written_scores(trials), scores.heard_scores(trials)
        seen = 0 if nlu.needs_fitting else None
        if nlu.seen is not None:
            seen = sum(not nlu.seen.isdisjoint((c.group, text_key(c.text))) for c in plan.commands)
        set_aside = self._corpus.set_aside | plan.set_aside
        outcomes = [t.accepted for t in counted], [t.command.group for t in counted]
        against = comparison if self._baseline else None
        return Findings(
            format=str(FORMAT.name),
            format_version=FORMAT.version,
            corpus=self._name,
            language=self.language,
            utterances=len(self._corpus),
            audited=len(plan.commands),
            set_aside={reason: len(places) for reason, places in set_aside.items()},
            unscored=dict(Counter(c.unscored for c in plan.commands if c.unscored)),
            voices=list(dict.fromkeys(trial.case.voice for trial in trials)),
            presets=list(dict.fromkeys(t.case.preset for t in trials if t.case.preset)),
            recogniser=plan.source.recogniser,
            speech=plan.speech,
            model=nlu.name,
            cross_validated=nlu.needs_fitting,
            held_out=None if seen is None else not seen,
            seen_in_training=seen,
            scored_slots=sorted(nlu.slots),
            ignored_slots=sorted(nlu.ignored_slots),
            repair=self._repair_name,
            acceptance=share(*outcomes) if counted else None,
            gate=judge(trials, heard, self._floors, against, nlu.needs_fitting),
            clean=clean,
            heard=heard,
            overview=scores.overview(trials, clean, heard),
            comparison=comparison,
            **rank(trials, self._corpus, self._unscored, plan.source),
            commands=stored_commands(trials, self._folds),
        )


def _name_of(given: object, otherwise: str) -> str:
    return Path(given).resolve().name if isinstance(given, (str, Path)) else otherwise


def _open_repair(given: "str | Path | Repair | None") -> "Repair | None":
    if given is None:
        return None
    from noisyfs.repair.file import check_language, load_repair

    return check_language(load_repair(given))


def audit(
    corpus: Dataset,
    page: str | Path | None = None,
    speech: Speech | None = None,
    *,
    model: Any = AuditOptions.model,
    endpoint: str | None = None,
    timeout: float = AuditOptions.timeout,
    concurrency: int = AuditOptions.concurrency,
    presets: Sequence[str] | None = None,
    max_utterances: int = AuditOptions.max_utterances,
    catalogue: str | Path | Catalogue | None = None,
    language: str | None = None,
    audio: str | Path | None = None,
    hypotheses: str | Path | None = None,
    repair: "str | Path | Repair | None" = None,
    baseline: str | Path | None = None,
    fail_under: Mapping[str, float] | None = None,
    junit: str | Path | None = None,
    overwrite: bool = False,
    reader: Reader | str | None = None,
) -> Findings:
    """Find what speech recognition breaks in an assistant.

    Args:
        corpus: A path, a built-in corpus's name, or rows.
        page: Where to write the findings as an HTML page, if anywhere.
        speech: The engines, voices and acoustics; by default Piper and Whisper.
        model: The NLU: a name, a folder, `module:Class`, or an object with `parse`, or with
            `predict` and perhaps `fit`. An object is left as it is.
        endpoint: The address of Rasa's `/model/parse`, in place of `model`.
        timeout: Seconds to wait for each of its answers.
        concurrency: How many requests it gets at once.
        presets: The acoustic conditions; by default clean, cafe and phone, or recordings as is.
        max_utterances: A larger corpus is sampled evenly by intent.
        catalogue: More known slot values.
        language: Such as `de`; by default the one that the file names.
        audio: A manifest of recordings, to use in place of synthesis.
        hypotheses: A file of your recogniser's output, to use in place of speech.
        repair: A repair from `harden`. The findings then compare with and without it.
        baseline: The JSON of an earlier audit, whose cases are replayed and compared.
        fail_under: The lowest passing score, in percent, by metric.
        junit: Where to write the gate's verdicts as JUnit XML, if anywhere.
        overwrite: Replaces a page or JUnit file that noisyfs did not write, or that was edited.
        reader: Your own corpus reader, as an object or as `module:Class`.

    Returns:
        The scores as written and as heard, what broke most, and the verdict in `gate`.
        Saved as JSON, it is a baseline.
    """
    options, speech = AuditOptions.pick(locals()), speech or Speech()
    speech = speech if repair is None else replace(speech, repair=repair)
    return AuditJob(corpus, page, speech, options, overwrite, reader).run()
