"""Tests an NLU on what a recogniser makes of a corpus, and reports what breaks."""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from noisyfs.assistant.acceptance import has_wrong_value
from noisyfs.assistant.audit import advice, checks, gate, scores
from noisyfs.assistant.audit.baseline import AuditBaseline
from noisyfs.assistant.audit.cases import Case
from noisyfs.assistant.audit.catalogue import CatalogueStudy
from noisyfs.assistant.audit.commands import Hearing, Take
from noisyfs.assistant.audit.comparison import CasePair, EarlierCase, compare, paired
from noisyfs.assistant.audit.conversions import labelled_by
from noisyfs.assistant.audit.examiner import Examiner
from noisyfs.assistant.audit.findings import Findings, deployments, rank
from noisyfs.assistant.audit.harm import tied_for_first
from noisyfs.assistant.audit.junit import junit_xml
from noisyfs.assistant.audit.options import AuditOptions
from noisyfs.assistant.audit.page import render
from noisyfs.assistant.audit.plan import AuditPlan
from noisyfs.assistant.audit.stored import FORMAT, stored_commands
from noisyfs.assistant.crossvalidation import assign_folds, unscorable
from noisyfs.assistant.nlu import open_nlu
from noisyfs.assistant.statistics import share
from noisyfs.core.errors import NoisyfsError
from noisyfs.core.hashing import content_hash
from noisyfs.core.options import takes_options
from noisyfs.core.outputs import Output
from noisyfs.corpus.corpus import Reader
from noisyfs.corpus.read import Dataset, load_corpus_to_speak
from noisyfs.hypotheses.mending import mend_all
from noisyfs.language import check_same_language
from noisyfs.repair.file import Repair, load_repair
from noisyfs.speech.budget import Budget, Estimate
from noisyfs.speech.options import Speech

logger = logging.getLogger(__name__)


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
        inputs += [options.model, options.tools, options.system_prompt]
        inputs += [speech.repair, speech.pronunciations]
        if page and options.junit and Path(page).resolve() == Path(options.junit).resolve():
            raise NoisyfsError("--out and --junit name the same file")
        self._page = Output(Path(page), overwrite, inputs) if page else None
        junit = options.junit
        self._junit = Output(Path(junit), overwrite, inputs, "--junit") if junit else None
        self._name, self._options = _name_of(dataset, "corpus"), options
        self._budget = Budget(speech.max_cost, speech.confirm)
        corpus = load_corpus_to_speak(
            dataset,
            reader,
            catalogue=options.catalogue,
            language=options.language,
            needs_labels=False,
        )
        self._nlu = nlu = open_nlu(options, corpus, speech.device, budget=self._budget)
        if nlu.catalogue.slots:
            corpus = replace(corpus, listed=corpus.listed | nlu.catalogue)
        self._corpus, self._study = corpus, CatalogueStudy(corpus)
        self._repair = None if speech.repair is None else load_repair(speech.repair)
        self._repair_name = _name_of(speech.repair, "repair") if self._repair else None
        if self._repair:
            check_same_language("the repair", self._repair.language, "the corpus", corpus.language)
        self._unscored = unscorable(corpus, nlu.needs_fitting)
        self._plan = AuditPlan(corpus, speech, options, self._budget, self._study, self._unscored)
        self._baseline = None
        if options.baseline:
            self._baseline = AuditBaseline(Path(options.baseline), corpus.language)
        self._choose_takes()

    def _choose_takes(self) -> None:
        corpus, nlu, baseline = self._corpus, self._nlu, self._baseline
        if baseline:
            stored = baseline.stored
            is_unknown = stored["repair"] and not stored["repair_sha256"]  # in the first format
            is_new = self._repair and not (is_unknown or self._is_baselines_repair())
            self._plan.replay(baseline, needs_audio=bool(is_new and self._options.listen))
            nlu.slots = None if stored["scored_slots"] is None else set(stored["scored_slots"])
            baseline.log_changes(corpus)
        else:
            self._plan.afresh()
        commands = dict.fromkeys(take.command for take in self._plan.hearing.takes)
        checks.prepare_nlu(nlu, commands, self._options)
        self._folds: dict[str, int] = {}
        if nlu.needs_fitting and any(command.text for command in commands):
            rows = [c.row for c in commands if c.row and c.kind == "example"]
            self._folds = assign_folds([*corpus, *rows], baseline.folds if baseline else {})

    def _repair_hash(self) -> str | None:
        return content_hash(self._repair.settings, self._options.listen) if self._repair else None

    def _is_baselines_repair(self) -> bool:
        stored = self._baseline and self._baseline.stored["repair_sha256"]
        return bool(stored) and stored == self._repair_hash()

    def estimate(self) -> Estimate:
        """The speech that is left to do and, at most, the requests to a hosted NLU."""
        hearing = self._plan.hearing
        sides = 1 if self._repair is None else 2 + bool(hearing.clips)
        texts = len({take.command for take in hearing.takes}) + len(hearing.takes)
        return hearing.estimate() + self._nlu.estimate(sides * texts)

    def run(self) -> Findings:
        self._budget.approve(self.estimate())
        hearing, baseline = self._plan.hearing, self._baseline
        checks.check_answers(self._nlu, [take.command for take in hearing.takes], self._corpus)
        if not baseline:
            hearing = hearing._replace(takes=self._labelled(hearing.takes))
        converted = baseline.converted if baseline else {}
        examiner = Examiner(self._corpus, self._nlu, self._repair, self._folds, converted)
        sides = self._sides(hearing, examiner, in_full=not baseline)
        cases = list(sides.values())[-1]
        again = [] if baseline else self._hear_ties(cases, hearing, examiner)
        pairs: list[CasePair] = []
        if baseline or self._repair:
            earlier = baseline.earlier if baseline else [*map(EarlierCase.of, sides["before"])]
            pairs = paired(earlier, cases)
        found = self._findings(sides, again, pairs)
        found["verdict"] = advice.verdict(found)
        found["next_steps"] = list(advice.next_steps(found))
        if self._junit:
            self._junit.write(junit_xml(found))
        if self._page:
            self._page.write(render(found, cases, again, pairs, hearing.clips))
        return found

    def _hear_ties(self, cases: list[Case], hearing: Hearing, examiner: Examiner) -> list[Case]:
        """More cases of the values that tie for the most harm, where those cost no money."""
        if not (hearing.listener and hearing.listener.voices):
            return []
        takes = self._study.again(hearing.listener, tied_for_first(cases), hearing.takes)
        more = hearing._replace(takes=takes)
        estimate = more.estimate() + self._nlu.estimate(len(takes))
        if not takes or estimate.cost_usd or any(estimate.unpriced.values()):
            return []
        logger.info("Hearing again the values that tie for the most harm.")
        return list(self._sides(more, examiner).values())[-1]

    def _labelled(self, takes: Sequence[Take]) -> list[Take]:
        """The takes, with the NLU's answer in writing as the label of those that have none."""
        bare = [c for c in dict.fromkeys(take.command for take in takes) if c.is_unlabelled]
        answers = self._nlu.answers(command.text for command in bare)
        labelled = dict(zip(bare, map(labelled_by, bare, answers), strict=True))
        return [take._replace(command=labelled.get(take.command, take.command)) for take in takes]

    def _sides(
        self, hearing: Hearing, examiner: Examiner, in_full: bool = False
    ) -> dict[str, list[Case]]:
        """The cases `before` any repair, and after it by `text` or `audio`. The last are scored."""
        plain, repair, baseline = hearing.hear(), self._repair, self._baseline
        heard = {"before": plain}
        if baseline and self._plan.is_replay and self._is_baselines_repair():
            heard["audio" if baseline.stored["repair_listened"] else "text"] = baseline.mended(
                plain
            )
        elif repair:
            clips = hearing.clips if self._options.listen else None
            if in_full or not clips:
                heard["text"] = mend_all(plain, repair)
            if clips:
                heard["audio"] = mend_all(plain, repair, clips)
        return dict(zip(heard, examiner.examine(hearing.takes, *heard.values()), strict=True))

    def _findings(
        self, sides: Mapping[str, list[Case]], again: Sequence[Case], pairs: Sequence[CasePair]
    ) -> Findings:
        nlu, corpus, baseline, hearing = self._nlu, self._corpus, self._baseline, self._plan.hearing
        cases = list(sides.values())[-1]
        own, counted = scores.examples(cases), scores.scored(cases)
        commands, groups = {case.command: 0 for case in own}, [c.command.group for c in counted]
        clean, heard = scores.written_scores(own), scores.heard_scores(own)
        seen = 0 if nlu.needs_fitting else None
        if nlu.seen is not None:
            seen = sum(not nlu.seen.isdisjoint((c.group, c.key[1])) for c in commands)
        comparison = rule = None
        failures = gate.over_limits(cases, heard, self._options, nlu.needs_fitting)
        if baseline:
            comparison = compare("baseline", baseline.stored["heard"], pairs)
            rule, worse = gate.regressions(pairs, comparison, nlu, self._options.retrained)
            failures += checks.with_missing_repair(worse, baseline, self._repair)
        elif self._repair:
            before = scores.heard_scores(scores.examples(sides["before"]))
            comparison = compare("no repair", before, pairs)
        wrong = [has_wrong_value(case.judged) for case in counted]
        return Findings(
            format=str(FORMAT.name),
            format_version=FORMAT.version,
            verdict="",
            next_steps=[],
            corpus=self._name,
            language=corpus.language.code,
            utterances=len(corpus),
            audited=len(commands),
            unlabelled=any(command.is_unlabelled for command in commands),
            set_aside={
                why: len(rows) for why, rows in (corpus.set_aside | hearing.set_aside).items()
            },
            unscored=dict(Counter(c.unscored for c in commands if c.unscored)),
            voices=list(dict.fromkeys(case.heard.voice for case in cases)),
            presets=list(dict.fromkeys(c.heard.preset for c in cases if c.heard.preset)),
            recogniser=cases[0].heard.recogniser,
            speech=self._plan.speech,
            model=nlu.name,
            cross_validated=nlu.needs_fitting,
            held_out=None if seen is None else not seen,
            seen_in_training=seen,
            scored_slots=None if nlu.slots is None else sorted(nlu.slots),
            ignored_slots=sorted(nlu.ignored_slots),
            repair=self._repair_name,
            repair_sha256=self._repair_hash(),
            repair_listened="audio" in sides,
            deployments=deployments(sides, self._repair.check) if self._repair else [],
            acceptance=share([case.accepted for case in counted], groups) if counted else None,
            wrong_value=share(wrong, groups) if counted else None,
            gate=gate.Gate(passed=not failures, rule=rule, failures=failures),
            clean=clean,
            heard=heard,
            overview=scores.overview(own, clean, heard),
            by_voice=scores.by_voice(own),
            comparison=comparison,
            **rank(
                cases,
                again,
                corpus,
                self._study,
                self._unscored,
                nlu.doubted_rows,
                hearing.listener,
            ),
            commands=stored_commands(cases, self._folds),
        )


def _name_of(given: object, otherwise: str) -> str:
    return Path(given).resolve().name if isinstance(given, (str, Path)) else otherwise


@takes_options(AuditOptions)
def audit(
    corpus: Dataset,
    page: str | Path | None = None,
    speech: Speech | None = None,
    *,
    repair: str | Path | Repair | None = None,
    overwrite: bool = False,
    reader: Reader | str | None = None,
    **options: Any,
) -> Findings:
    """Find what speech recognition breaks in an assistant.

    Args:
        corpus: A path, a built-in corpus's name, or rows. They need no labels.
        page: Where to write the findings as an HTML page, if anywhere.
        speech: The engines, voices and acoustics; by default Piper and Whisper.
        repair: A repair from `harden`. The findings then compare with and without it.
        overwrite: Replaces a page or JUnit file that noisyfs did not write, or that was edited.
        reader: Your own corpus reader, as an object or as `module:Class`.
        **options

    Returns:
        The scores as written and as heard, what broke most, and the verdict in `gate`.
        Saved as JSON, it is a baseline.
    """
    speech = speech or Speech()
    speech = speech if repair is None else replace(speech, repair=repair)
    return AuditJob(corpus, page, speech, AuditOptions.named(options), overwrite, reader).run()
