"""`harden`: makes an assistant's repair and synonyms, and measures the gain and the harm."""

import logging
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from noisyfs.assistant.audit.checks import check_answers
from noisyfs.assistant.audit.commands import Take
from noisyfs.assistant.harden.check import MOST_TEXTS_PER_CLIP, Check
from noisyfs.assistant.harden.copies import CatalogueCopy, copy_class
from noisyfs.assistant.harden.lists import LookUp, corpus_of_values, values_in
from noisyfs.assistant.harden.options import HardenOptions
from noisyfs.assistant.harden.outputs import HardenOutputs
from noisyfs.assistant.harden.speaking import made_speech, own_speech
from noisyfs.assistant.nlu import NluUnderTest, open_nlu
from noisyfs.assistant.synonyms import misheard_shares, safe_synonyms
from noisyfs.channel.model import SIMULATED
from noisyfs.core.errors import NoisyfsError
from noisyfs.core.options import takes_options
from noisyfs.corpus.corpus import Corpus, Reader
from noisyfs.corpus.read import load_corpus, load_corpus_to_speak
from noisyfs.hypotheses.hypothesis import Hypothesis
from noisyfs.repair.file import Repair
from noisyfs.repair.strengths import Strengths
from noisyfs.speech.budget import Budget, Estimate
from noisyfs.speech.interfaces import unload_models
from noisyfs.speech.options import Speech

logger = logging.getLogger(__name__)


class HardenJob:
    """`harden` in steps, so that the work can be priced before it is done."""

    def __init__(
        self, path: str | Path, speech: Speech, options: HardenOptions, reader: Reader | str | None
    ) -> None:
        if speech.repair is not None:
            raise NoisyfsError("harden makes a repair, and takes none; `audit --repair` tests one")
        if (options.endpoint or options.llm) and not options.check:
            flag = "--llm" if options.llm else "--endpoint"
            raise NoisyfsError(f"{flag} is used by the check, so it cannot go with --no-check")
        self._budget = Budget(speech.max_cost, speech.confirm)
        corpus = _read(path, reader, options)
        kind = copy_class(Path(path), options.out, bool(reader)) if corpus else CatalogueCopy
        self._copy = kind(Path(path), corpus)
        self._outputs = HardenOutputs(self._copy, options, speech.asr == SIMULATED)
        if options.check and len({row.group for row in corpus}) == 1:
            logger.warning("With one utterance or template, none can be held out for a check.")
            options = replace(options, check=False)
        self._nlu = self._open_nlu(corpus, options, speech.device) if options.check else None
        if self._nlu and self._nlu.catalogue:
            corpus = replace(corpus, listed=corpus.listed | self._nlu.catalogue)
        self._corpus, self._listed = corpus, Repair.from_corpus(replace(corpus, utterances=[]))
        self._repair = self._listed.with_examples(corpus)
        select = own_speech if options.audio or options.hypotheses else made_speech
        self._selection = select(corpus, self._repair, speech, options, self._budget)

    def _open_nlu(self, corpus: Corpus, options: HardenOptions, device: str) -> NluUnderTest:
        if corpus:
            return open_nlu(options, corpus, device, refit=True, budget=self._budget)
        if options.model or options.endpoint or options.llm:
            nlu = open_nlu(options, corpus, device, budget=self._budget)
        else:
            look_up = LookUp(corpus.listed, corpus.language)
            nlu = NluUnderTest("An exact look-up", "class", look_up, corpus)
        if nlu.needs_fitting:
            raise NoisyfsError(f"a bare list has no examples to fit {nlu.name} on; drop --model")
        nlu.slots = set(corpus.listed.slots)
        return nlu

    def estimate(self) -> Estimate:
        """The speech that is not in the cache, and the most requests that the NLU may get."""
        texts = MOST_TEXTS_PER_CLIP * len(self._selection.scored) + 1
        asking = self._nlu.estimate(texts) if self._nlu else Estimate()
        return self._selection.hearing.estimate() + asking

    def run(self) -> dict[str, Any]:
        self._budget.approve(self.estimate())
        if self._nlu:
            check_answers(self._nlu, [t.command for t in self._selection.scored], self._corpus)
        hearing, takes, copy = self._selection.hearing, self._selection.of_values, self._copy
        heard = dict(zip(hearing.takes, hearing.hear(), strict=True))
        unload_models()  # the voices take as much memory as the NLU will
        strengths, figures = self._check(heard)
        repair = self._repair.with_strengths(**asdict(strengths))
        values = [value for take in takes for value in heard[take].values]
        found = safe_synonyms(values, self._corpus, repair, copy.applies_synonyms_by_type)
        synonyms = list(filter(copy.can_hold, found))
        tried = () if not figures else asdict(strengths) if "audio" in figures else ["resolve"]
        report = {
            "source": copy.path.name,
            "speech": hearing.origin,
            "simulated": hearing.origin == SIMULATED,
            "strengths": asdict(strengths),
            "unchecked": [step for step in asdict(strengths) if step not in tried],
            "utterances": len({take.command for take in takes}),
            "hearings": len(takes),
            "synonyms": {synonym.wording: synonym.value for synonym in synonyms},
            "held_out": figures,
        }
        repair = replace(repair, check=_summary(report))
        return self._outputs.write(repair, synonyms, misheard_shares(values), report)

    def _check(self, heard: dict[Take, Hypothesis]) -> tuple[Strengths, dict[str, Any] | None]:
        if not (nlu := self._nlu):
            return Strengths(), None
        check = Check(self._corpus, self._listed, nlu, self._selection, heard)
        strengths = check.choose()
        facts = {"nlu": nlu.name, "cross_validated": nlu.needs_fitting}
        return strengths, facts | {"has_examples": bool(self._corpus)} | check.figures(strengths)


def _read(path: str | Path, reader: Reader | str | None, options: HardenOptions) -> Corpus:
    """The assistant as a corpus. That of a bare list of values has no rows."""
    more, language = options.catalogue, options.language
    try:
        return load_corpus_to_speak(path, reader, catalogue=more, language=language)
    except NoisyfsError as error:
        if reader:
            raise
        listed = values_in(Path(path), not_a_corpus=error)
    return load_corpus(corpus_of_values(listed, Path(path), language), catalogue=more)


def _summary(report: dict[str, Any]) -> dict[str, Any]:
    """What the repair's own file says of its check, for `audit` to show."""
    summary = {"unchecked": report["unchecked"]}
    if not (figures := report["held_out"]):
        return summary
    names = {"before": "before", "fix": "text", "audio": "audio"}
    stages = {name: figures[stage] for stage, name in names.items() if stage in figures}
    unlisted = {
        name: [stage["harm"][kind] for kind in ("heard_right", "misheard")]
        for name, stage in stages.items()
        if "harm" in stage
    }
    return summary | {
        "speech": report["speech"],
        "cases": stages["before"]["heard"]["queries"],
        "command_acceptance": {n: s["heard"]["command_acceptance"] for n, s in stages.items()},
        "wrong_value": {n: s["heard"]["wrong_value"] for n, s in stages.items()},
        "neighbours": {"tried": sum(part["clips"] for part in unlisted["text"])}
        | {f"replaced_{n}": sum(p["replaced"] for p in parts) for n, parts in unlisted.items()},
    }


@takes_options(HardenOptions)
def harden(
    path: str | Path,
    out: str | Path | None = None,
    speech: Speech | None = None,
    *,
    reader: Reader | str | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Make an assistant's repair and a copy of its file with safe synonyms, and check the repair.

    Args:
        path: The training data, or a catalogue or plain list of values.
        speech: The engines and voices; by default Piper and Whisper.
        reader: Your own corpus reader, as an object or as `module:Class`.
        **options

    Returns:
        The files' paths, the strengths, the synonyms, and the check's figures under `held_out`.
    """
    chosen = HardenOptions.named(options | {"out": out})
    return HardenJob(path, speech or Speech(), chosen, reader).run()
