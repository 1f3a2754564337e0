"""`harden`: makes an assistant's repair and a copy of its data with variants, and checks both."""

import hashlib
import json
import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, replace
from itertools import chain, product, starmap
from pathlib import Path
from typing import Any, NotRequired, TypedDict

from noisyfs.assistant.harden.check import KINDS, Check, Verdict
from noisyfs.assistant.harden.listener import Case, Listener
from noisyfs.assistant.harden.options import HardenOptions
from noisyfs.assistant.harden.outputs import HardenOutputs, writer_class
from noisyfs.assistant.harden.plan import Plan, plan_check
from noisyfs.assistant.harden.strengths import StrengthSearch
from noisyfs.assistant.harden.variants import REASONS, Choice, VariantChooser, condition_of
from noisyfs.assistant.nlu import NluUnderTest, open_nlu
from noisyfs.assistant.sample import even_sample
from noisyfs.channel.model import SIMULATED
from noisyfs.core.errors import NoisyfsError
from noisyfs.corpus.catalogue import Catalogue, Value
from noisyfs.corpus.corpus import Reader
from noisyfs.corpus.read import load_corpus_to_speak
from noisyfs.hypotheses.grid import open_grid
from noisyfs.hypotheses.hypothesis import Hypothesis
from noisyfs.language.profile import in_own_language
from noisyfs.repair.file import Repair, Strengths
from noisyfs.repair.vocabulary import check_vocabulary_language
from noisyfs.speech.budget import Budget, Estimate
from noisyfs.speech.options import Speech

logger = logging.getLogger(__name__)


class HardenReport(TypedDict):
    """What `harden` returns, and saves beside the copy."""

    source: str
    out: str
    sha256: str  # of the copy
    repair: str  # its file
    strengths: dict[str, float]
    unchecked: list[str]  # the steps that could not be tried, and so have their default strengths
    simulated: bool
    utterances: int
    hearings: int  # the number of hypotheses
    added: int
    synonyms: dict[str, Value]  # canonical values, by what they were heard as
    left_out: dict[str, int]  # hypotheses by reason
    held_out: dict[str, Any] | None  # the check's figures
    variants: list[dict[str, Any]]
    rejected: list[dict[str, str]]
    report: NotRequired[str]  # its own file


class HardenJob:
    """`harden` in steps, so that the work can be priced before it is done."""

    def __init__(
        self, path: str | Path, speech: Speech, options: HardenOptions, reader: Reader | str | None
    ) -> None:
        if speech.repair is not None:
            raise NoisyfsError("harden makes a repair, and takes none; `audit --repair` tests one")
        if options.endpoint and not options.check:
            raise NoisyfsError("--endpoint is used by the check, so it cannot go with --no-check")
        self._path, self._speech, self._options = Path(path), speech, options
        self._corpus = load_corpus_to_speak(
            path, reader, catalogue=options.catalogue, language=options.language
        )
        self.language = self._corpus.language
        self._set_up(has_own_reader=bool(reader))

    @in_own_language
    def _set_up(self, has_own_reader: bool) -> None:
        corpus, speech, options = self._corpus, self._speech, self._options
        if options.transcribe_vocabulary:
            check_vocabulary_language()
        self._writer = writer_class(self._path, options.out, has_own_reader)(self._path, corpus)
        self._origin = SIMULATED if speech.asr == SIMULATED else "heard"
        self._outputs = HardenOutputs(
            self._path, self._writer.suffix, options, speech.asr == SIMULATED
        )
        self._chooser = VariantChooser(corpus, self._writer.applies_synonyms_by_type)
        self._rows = even_sample(corpus, options.max_utterances)
        self._budget = Budget(speech.max_cost, speech.confirm)
        self._grid = open_grid(self._rows, speech, options.presets, self._budget)
        self._listener = Listener(speech, self._budget)
        self._plan = self._plan_check() if options.check else None
        if self._writer.new_format and not options.out:
            logger.warning(
                "This format cannot be added to, so the copy will be JSON Lines. "
                "For Rasa's YAML, give --out NAME.yml."
            )

    def _conditions(self) -> tuple[list[str], list[str]]:
        """The grid's voices and presets. Each draw of the channel stands for a voice."""
        if self._origin == SIMULATED:
            return sorted({each.voice for each in self._grid.recognise()}), [SIMULATED]
        return self._grid.settings["synthesiser"]["voices"], self._grid.settings["presets"]

    def _plan_check(self) -> Plan | None:
        if len({row.group for row in self._corpus}) < 2:
            logger.warning("With one utterance or template, none can be held out for a check.")
            return None
        return plan_check(self._corpus, self._rows, *self._conditions())

    @in_own_language
    def estimate(self) -> Estimate:
        """The speech that is not in the cache, but for biased recognition, which is never paid."""
        spoken = starmap(Case, product(self._rows, *self._conditions()))
        tuning = self._plan.tuning.values() if self._plan else ()
        return self._listener.estimate(list(chain(spoken, *tuning)))

    @in_own_language
    def run(self) -> HardenReport:
        nlus = self._open_nlus() if self._plan else None
        self._budget.approve(self.estimate())
        hypotheses = self._grid.recognise()
        verdict = self._check(self._plan, hypotheses, *nlus) if self._plan and nlus else None
        is_kept = KINDS[verdict.kind if verdict else "all"]
        choice = self._choose(hypotheses).narrowed(lambda v: v if is_kept(v) else None, "did_harm")
        places = {row: number for number, row in enumerate(self._corpus)}
        choice.variants.sort(key=lambda variant: places[variant.source])
        content = self._writer.content(choice.variants, self._origin)
        report = self._report(hypotheses, choice, content, verdict)
        repair = Repair.from_corpus(self._corpus, strengths=Strengths(**report["strengths"]))
        text = json.dumps(report, indent=1, ensure_ascii=False) + "\n"
        self._outputs.write(content, text, replace(repair, check=_summary(report)))
        return report | {"report": str(self._outputs.report.path)}

    def _open_nlus(self) -> tuple[NluUnderTest, NluUnderTest]:
        """The NLU that was named, and one that can be fitted with and without the variants."""
        device = self._speech.device
        nlu = open_nlu(self._options, self._corpus, device, refit=True)
        nlu.check(self._rows[0].text)
        return nlu, nlu if nlu.needs_fitting else open_nlu(HardenOptions(), self._corpus, device)

    def _choose(self, hypotheses: Sequence[Hypothesis]) -> Choice:
        return self._chooser.choose(hypotheses).narrowed(self._writer.as_added, "no_place")

    def _check(
        self, plan: Plan, hypotheses: list[Hypothesis], nlu: NluUnderTest, trainable: NluUnderTest
    ) -> Verdict:
        corpus, listener = self._corpus, self._listener
        search = StrengthSearch(corpus, plan, listener, nlu)
        strengths = search.choose()
        logger.info(f"Scoring {nlu.name} before and after")
        check = Check(
            corpus, plan, listener, nlu, trainable, hypotheses, lambda h: self._choose(h).variants
        )
        verdict = check.run(strengths)
        facts = {
            "nlu": nlu.name,
            "cross_validated": nlu.needs_fitting,
            "folds": len(plan.scored),
            "voices_held_out": len(plan.voices) > 1,
        }
        return verdict._replace(scores=facts | verdict.scores | {"trials": search.trials})

    def _report(
        self, hypotheses: list[Hypothesis], choice: Choice, content: str, verdict: Verdict | None
    ) -> HardenReport:
        counts = Counter(reason for reason, _ in choice.left_out)
        strengths = asdict(verdict.strengths if verdict else Strengths())
        tried = () if not verdict else strengths if self._listener.can_bias else ["resolve"]
        return {
            "source": self._path.name,
            "out": str(self._outputs.copy.path),
            "sha256": hashlib.sha256(content.encode()).hexdigest(),
            "repair": str(self._outputs.repair.path),
            "strengths": strengths,
            "unchecked": [step for step in strengths if step not in tried and strengths[step]],
            "simulated": self._origin == SIMULATED,
            "utterances": len(self._rows),
            "hearings": len(hypotheses),
            "added": len(choice.variants),
            "synonyms": {s.wording: s.value for each in choice.variants for s in each.synonyms},
            "left_out": {reason: counts[reason] for reason in REASONS},
            "held_out": verdict.scores if verdict else None,
            "variants": [variant.to_row() for variant in choice.variants],
            "rejected": [
                {"source": h.said.text, "heard": h.heard.text, "by": condition_of(h), "reason": why}
                for why, h in choice.left_out
                if why not in ("unchanged", "duplicate")
            ],
        }


def _summary(report: HardenReport) -> dict[str, Any]:
    """What the repair's own file says of its check."""
    summary: dict[str, Any] = {"unchecked": report["unchecked"]}
    if scores := report["held_out"]:
        acceptance = {
            stage: scores[stage]["heard"]["command_acceptance"] for stage in ("before", "after")
        }
        summary |= {
            "speech": SIMULATED if report["simulated"] else "synthetic",
            "clips": scores["before"]["heard"]["queries"],
            "command_acceptance": acceptance | {"gain_interval": scores["gain"]["interval"]},
        }
    return summary


def harden(
    path: str | Path,
    out: str | Path | None = None,
    speech: Speech | None = None,
    *,
    repair_out: str | Path | None = None,
    transcribe_vocabulary: str | Path | None = None,
    whisper_prompt: str | Path | None = None,
    catalogue: str | Path | Catalogue | None = None,
    language: str | None = None,
    model: Any = HardenOptions.model,
    endpoint: str | None = None,
    timeout: float = HardenOptions.timeout,
    concurrency: int = HardenOptions.concurrency,
    presets: Sequence[str] = HardenOptions.presets,
    max_utterances: int = HardenOptions.max_utterances,
    check: bool = True,
    overwrite: bool = False,
    reader: Reader | str | None = None,
) -> HardenReport:
    """Make an assistant's repair, and a copy of its training data with safe mishearings added.

    Args:
        path: The training data.
        out: The copy; by default `NAME-hardened`, in the working directory.
        speech: The engines and voices; by default Piper and Whisper.
        repair_out: The repair; by default `NAME.repair.json`, beside the copy.
        transcribe_vocabulary: Where to write a custom vocabulary for Amazon Transcribe.
        whisper_prompt: Where to write a prompt for a Whisper of your own.
        catalogue: More known values: a table of `slot`, `value` and, optionally, `synonym`.
        language: Such as `de`; by default the one that the file names.
        model: The NLU to score before and after: an object, a name, a folder or `module:Class`.
        endpoint: The URL of Rasa's `/model/parse`, to score in place of a model.
        timeout: Seconds to wait for each of its answers.
        concurrency: Requests to it at once.
        presets: The acoustic conditions.
        max_utterances: A larger corpus is sampled evenly by intent.
        check: Whether to choose the repair's strengths, and to score before and after.
        overwrite: Replaces files that noisyfs did not write, or that have been edited.
        reader: Your own corpus reader, as an object or as `module:Class`.

    Returns:
        The files' paths, the strengths, what was added and left out, and the scores.
    """
    options = HardenOptions.pick(locals())
    return HardenJob(path, speech or Speech(), options, reader).run()
