"""Decides which commands an audit tests, and how each is heard."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace

from noisyfs.assistant.audit.baseline import AuditBaseline
from noisyfs.assistant.audit.catalogue import CatalogueStudy
from noisyfs.assistant.audit.commands import Command, Hearing, Take
from noisyfs.assistant.audit.options import AuditOptions
from noisyfs.assistant.audit.stored import StoredSpeech
from noisyfs.assistant.audit.supplied import has_labels, open_supplied
from noisyfs.assistant.sample import even_sample
from noisyfs.channel.model import SIMULATED
from noisyfs.core.errors import NoisyfsError, listing
from noisyfs.core.hashing import content_hash
from noisyfs.corpus.corpus import Corpus
from noisyfs.corpus.utterance import Utterance
from noisyfs.hypotheses.listener import open_listener
from noisyfs.speech.budget import Budget
from noisyfs.speech.options import Speech

logger = logging.getLogger(__name__)

HAS_AUDIO = ("synthesis", "recordings")
_LISTED_SHARE = 4  # a quarter of --max-utterances is kept for listed values, if there are any


class AuditPlan:
    """The speech side of an audit. Making one checks every input, and recognises nothing.

    Attributes:
        hearing: The takes, and what hears them.
        speech: How they come about, as a baseline stores it.
        is_replay: Whether the baseline's own hypotheses serve.
    """

    def __init__(
        self,
        corpus: Corpus,
        speech: Speech,
        options: AuditOptions,
        budget: Budget,
        study: CatalogueStudy,
        unscored: Mapping[Utterance, str],
    ) -> None:
        self._corpus, self._speech, self._options = corpus, speech, options
        self._budget, self._study, self._unscored = budget, study, unscored
        self._is_default, self.is_replay = speech.sounds_like(Speech()), False

    def afresh(self) -> None:
        """Plan the corpus's examples and listed values, or the user's recordings or log."""
        corpus, options = self._corpus, self._options
        if options.audio or options.hypotheses:
            self._use(open_supplied(corpus, self._speech, options, self._budget, self._unscored))
            return
        hearing = self._synthesis(options.conditions(self._speech.preset))
        listener, budget, is_unlabelled = (
            hearing.listener,
            options.max_utterances,
            not has_labels(corpus),
        )
        assert listener
        commands = [
            Command.of_row(
                row,
                corpus.catalogue,
                unscored=self._unscored.get(row, ""),
                is_unlabelled=is_unlabelled,
            )
            for row in even_sample(corpus, budget)
        ]
        clips = min(options.max_values, max(budget - len(commands), budget // _LISTED_SHARE))
        filled = self._study.takes(listener, commands, clips, self._speech.repair is not None)
        # An intent that cannot be scored lends its phrasing to nothing.
        scorable = {row.intent for row in corpus if row not in self._unscored}
        keys = {command.key for command in commands}
        filled = [
            t for t in filled if t.command.label.intent in scorable and t.command.key not in keys
        ]
        commands = commands[: budget - len({take.command for take in filled})]
        takes = [Take(c, request) for c in commands for request in listener.grid([c.said])]
        self._use(hearing._replace(takes=takes + filled))

    def replay(self, baseline: AuditBaseline, needs_audio: bool) -> None:
        """Plan the baseline's takes. They are heard again only if other speech is named.

        Args:
            baseline: The earlier audit.
            needs_audio: Whether a repair has to listen, since it is not the baseline's own.
        """
        stored, options = baseline.stored["speech"], self._options
        has_audio = stored["origin"] in HAS_AUDIO
        presets = baseline.stored["presets"] if has_audio else options.conditions()
        if has_audio and options.presets and set(options.conditions()) != set(presets):
            raise NoisyfsError(f"the baseline's conditions are {listing(presets)}: drop --presets")
        is_named = bool(options.audio or options.hypotheses) or not self._is_default
        if not is_named and not (stored["default_engines"] and stored["origin"] == "synthesis"):
            if needs_audio and has_audio:
                raise NoisyfsError(
                    f"the repair is not that of {baseline.path}, so the speech must be heard "
                    "again: give the speech options or --audio that made the baseline"
                )
            self.hearing = Hearing(baseline.takes, stored["origin"], {})
            self.speech, self.is_replay = stored, True
            return
        hearing = self._like(baseline, presets)
        is_same = stored["settings_sha256"] == content_hash(hearing.settings)
        # A newer noisyfs may speak a little differently, which is no change in the assistant.
        self.is_replay = is_same or not (is_named or needs_audio)
        if not self.is_replay:
            logger.info("The speech is not set up as the baseline's was, so it is heard again.")
            self._use(hearing)
            return
        takes = [
            new._replace(given=old.given and replace(old.given, recording=new.request.recording))
            for old, new in zip(baseline.takes, hearing.takes, strict=True)
        ]
        self.hearing, self.speech = hearing._replace(takes=takes), stored

    def _like(self, baseline: AuditBaseline, presets: Sequence[str]) -> Hearing:
        """The baseline's takes, in its order, as the options would have them heard."""
        options, earlier = self._options, baseline.takes
        if not (options.audio or options.hypotheses):
            hearing = self._synthesis(presets)
            voices = hearing.listener.voices if hearing.listener else []
            baseline.require([t for t in earlier if t.name or t.request.voice not in voices])
            return hearing._replace(takes=[take._replace(given=None) for take in earlier])
        options = replace(options, presets=presets) if options.audio else options
        commands = list(dict.fromkeys(take.command for take in earlier))
        hearing = open_supplied(
            self._corpus, self._speech, options, self._budget, self._unscored, commands
        )
        by_key = {(t.command.key, t.name, t.request.preset): t for t in hearing.takes}
        found = [by_key.get((t.command.key, t.name, t.request.preset)) for t in earlier]
        baseline.require([old for old, new in zip(earlier, found, strict=True) if new is None])
        pairs = zip(earlier, found, strict=True)
        return hearing._replace(takes=[n._replace(command=o.command) for o, n in pairs if n])

    def _synthesis(self, presets: Sequence[str]) -> Hearing:
        listener = open_listener(self._speech, self._corpus.language, presets, self._budget)
        origin = SIMULATED if self._speech.asr == SIMULATED else "synthesis"
        return Hearing([], origin, listener.settings, listener)

    def _use(self, hearing: Hearing) -> None:
        self.hearing = hearing
        self.speech = StoredSpeech(
            origin=hearing.origin,
            default_engines=self._is_default,
            settings_sha256=content_hash(hearing.settings),
        )
