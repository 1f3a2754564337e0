"""Decides which commands an audit tests, and where their hypotheses come from."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from noisyfs.assistant.audit.baseline import Baseline, StoredSpeech
from noisyfs.assistant.audit.cases import Case, Command
from noisyfs.assistant.audit.options import AuditOptions
from noisyfs.assistant.audit.sources import CaseSource, Logged, Recorded, Synthesised
from noisyfs.assistant.audit.supplied import Labeller, Supplied, read_log, read_recordings
from noisyfs.assistant.options import AssistantOptions
from noisyfs.assistant.sample import even_sample, sample_of
from noisyfs.core.errors import NoisyfsError, listing
from noisyfs.core.hashing import content_hash
from noisyfs.corpus.corpus import Corpus
from noisyfs.corpus.utterance import Utterance
from noisyfs.speech.budget import Budget, Estimate
from noisyfs.speech.options import Speech

if TYPE_CHECKING:
    from noisyfs.repair.file import Repair

logger = logging.getLogger(__name__)

_HEARD = ("synthesis", "recordings")  # the origins that have audio


class Plan:
    """The speech side of an audit. Making one checks every input, and recognises nothing.

    Attributes:
        commands: What is tested.
        source: Gives the cases and their audio.
        speech: How they come about, as a baseline stores it.
        set_aside: The places of the rows of `--audio` or `--hypotheses` left out, by reason.
    """

    def __init__(
        self,
        corpus: Corpus,
        speech: Speech,
        options: AuditOptions,
        repair: "Repair | None",
        baseline: Baseline | None,
        unscored: Mapping[Utterance, str],
    ) -> None:
        self._corpus, self._options, self._baseline = corpus, options, baseline
        self._unscored = unscored
        self._budget = Budget(speech.max_cost, speech.confirm)
        self.set_aside: dict[str, list[str]] = {}
        plain = replace(speech, repair=None)
        is_default = plain.sounds_like(Speech())
        if options.hypotheses and (options.audio or options.presets or not is_default):
            raise NoisyfsError("--hypotheses takes the place of speech: drop the speech options")
        self._presets = self._choose_presets(speech)
        self._listed = self._read_supplied()
        self.commands = self._choose_commands()
        # The recogniser is only biased here. Text is mended later, whatever its source.
        bias = repair and repair.with_strengths(resolve=0)
        bias_hash = content_hash(bias.fingerprint, repr(bias.strengths)) if bias else None
        self._plain: CaseSource | None = None
        if baseline and is_default and not self._listed and not _is_default(baseline):
            self.source: CaseSource = _Replayed(baseline, bias_hash)
            self.speech = baseline.stored["speech"]
            return
        self.source = self._open(replace(speech, repair=bias))
        self.speech = StoredSpeech(
            origin=self.source.origin,
            default_engines=is_default,
            settings_sha256=content_hash(self.source.settings),
            bias_sha256=bias_hash,
        )
        if repair and not baseline:
            unbiased = self._open(plain)
            self._plain = None if unbiased.settings == self.source.settings else unbiased
        if baseline and (speaker := self.source.settings.get("synthesiser")):
            baseline.require([c for c in baseline.cases if c.voice not in speaker["voices"]])

    @property
    def is_replay(self) -> bool:
        """Whether the baseline's own hypotheses serve, since they would be heard the same way."""
        stored = self._baseline and self._baseline.stored["speech"]
        return bool(stored and stored["settings_sha256"] == self.speech["settings_sha256"])

    def estimate(self) -> Estimate:
        """The speech that is left to do, and its cost."""
        if self.is_replay:
            return Estimate()
        found = self.source.estimate()
        if self._plain:  # which hears the same audio, so that it is spoken once
            more = self._plain.estimate()
            found += Estimate(0, more.to_recognise, more.cost_usd - more.speaking_usd)
        return found

    def cases(self) -> tuple[list[Case], list[Case]]:
        """The cases, and the same as a recogniser hears them that no repair has biased."""
        if self._baseline and self.is_replay:
            self.source.recogniser = self._baseline.stored["recogniser"]
            return self._baseline.cases, self._baseline.cases
        if self._plain or self._listed:  # one question for all of the work; the grid asks its own
            self._budget.approve(self.estimate())
        cases = self.source.cases()
        if self._baseline:
            logger.info("The speech is not set up as the baseline's was, so it was heard again.")
            cases = self._baseline.same_cases(cases)
        return cases, self._plain.cases() if self._plain else cases

    def _choose_presets(self, speech: Speech) -> Sequence[str]:
        named = self._options.presets
        named = [named] if isinstance(named, str) else named
        if self._baseline and self._baseline.stored["speech"]["origin"] in _HEARD:
            stored = self._baseline.stored["presets"]
            if named is not None and set(named) != set(stored):
                raise NoisyfsError(
                    f"the baseline's conditions are {listing(stored)}: drop --presets"
                )
            return stored
        if named is not None:
            if not named:
                raise NoisyfsError("name at least one preset")
            if speech.preset not in (Speech.preset, *named):
                raise NoisyfsError(
                    f"to use the preset {speech.preset}, name it among the `presets`"
                )
            return named
        is_chosen = self._options.audio or speech.preset != Speech.preset
        return [speech.preset] if is_chosen else AssistantOptions.presets

    def _read_supplied(self) -> list[Supplied]:
        audio, log, baseline = self._options.audio, self._options.hypotheses, self._baseline
        if not (audio or log):
            return []
        earlier = [command for command in baseline.commands if command.row] if baseline else []
        labeller = Labeller(self._corpus, earlier + self._commands_of(self._corpus))
        listed = (read_recordings if audio else read_log)(Path(str(audio or log)), labeller)
        self.set_aside = dict(labeller.set_aside)
        if not baseline:
            keys = {(each.command.label.intent, *each.command.key) for each in listed}
            chosen = set(sample_of(keys, self._options.max_utterances))
            return [e for e in listed if (e.command.label.intent, *e.command.key) in chosen]
        by_key = {(each.command.key, each.take): each for each in listed}
        baseline.require([c for c in baseline.cases if (c.command.key, c.take) not in by_key])
        wanted = {(case.command.key, case.take): case.command for case in baseline.cases}
        return [by_key[key]._replace(command=command) for key, command in wanted.items()]

    def _choose_commands(self) -> list[Command]:
        if self._baseline:
            return self._baseline.commands
        if self._listed:
            return list(dict.fromkeys(each.command for each in self._listed))
        return self._commands_of(even_sample(self._corpus, self._options.max_utterances))

    def _commands_of(self, rows: Sequence[Utterance]) -> list[Command]:
        catalogue = self._corpus.catalogue
        return [Command.of_row(row, catalogue, self._unscored.get(row, "")) for row in rows]

    def _open(self, speech: Speech) -> CaseSource:
        if self._options.hypotheses:
            return Logged(self._listed)
        if self._options.audio:
            return Recorded(self._listed, speech, self._presets, self._budget)
        if self._baseline:
            self._baseline.require([case for case in self._baseline.cases if case.take])
        return Synthesised(self.commands, speech, self._presets, self._budget)


def _is_default(baseline: Baseline) -> bool:
    stored = baseline.stored["speech"]
    return stored["default_engines"] and stored["origin"] == "synthesis"


class _Replayed(CaseSource):
    """The hypotheses of a baseline whose engines, recordings or log were not named again."""

    def __init__(self, baseline: Baseline, bias_hash: str | None) -> None:
        stored = baseline.stored["speech"]
        if stored["origin"] in _HEARD and stored["bias_sha256"] != bias_hash:
            raise NoisyfsError(
                f"the repair is not that of {baseline.path}, so the speech must be heard again: "
                "give the speech options or --audio that made the baseline"
            )
        self._cases, self.origin = baseline.cases, stored["origin"]
        self.recogniser, self.settings = baseline.stored["recogniser"], {}

    def cases(self) -> list[Case]:
        return self._cases
