"""Chooses what `harden` hears: speech that it makes, or the user's own recordings or log."""

from collections.abc import Sequence
from itertools import islice, product
from typing import NamedTuple

from noisyfs.assistant.audit.cases import Command
from noisyfs.assistant.audit.supplied import open_supplied
from noisyfs.assistant.harden.harm import HarmTest
from noisyfs.assistant.harden.options import HardenOptions
from noisyfs.assistant.phrasing import Phrasing
from noisyfs.assistant.sample import even_sample
from noisyfs.channel.model import SIMULATED
from noisyfs.corpus.corpus import Corpus
from noisyfs.corpus.utterance import Utterance
from noisyfs.hypotheses.hypothesis import Hypothesis, Request
from noisyfs.hypotheses.listener import open_listener
from noisyfs.hypotheses.mending import Clips
from noisyfs.repair.file import Repair
from noisyfs.repair.vocabulary import by_need
from noisyfs.speech.budget import Budget, Estimate
from noisyfs.speech.options import Speech

# These keep the check the same size for any large corpus.
_SCORED_CLIPS, _CLIPS_OF_EACH_HARM = 200, 40


class Labelled(NamedTuple):
    """A hypothesis, with the command that was said."""

    command: Command
    hypothesis: Hypothesis


class Hypotheses(NamedTuple):
    """All that was heard, by its use."""

    of_values: list[Hypothesis]  # show how values are misheard, for the synonyms and the hints
    scored: list[Labelled]  # measure the gain
    tempting: list[Labelled]  # measure the harm


class MadeSpeech:
    """The examples, listed values and unlisted ones, spoken or sent through the error channel.

    Attributes:
        origin: `synthesis` or `simulated`.
        clips: Gives the audio of hypotheses, if they have any.
        harm_test: None without a check.
        scored_count: How many clips the NLU is scored on.
    """

    def __init__(
        self, corpus: Corpus, repair: Repair, speech: Speech, options: HardenOptions, budget: Budget
    ) -> None:
        presets, most = options.conditions(speech.preset), options.max_utterances
        self._listener = listener = open_listener(speech, corpus.language, presets, budget)
        self._catalogue = corpus.catalogue
        self.origin = SIMULATED if speech.asr == SIMULATED else "synthesis"
        self.clips: Clips | None = listener.audio if listener.has_audio else None
        rows = even_sample(corpus, most)
        with_values = [row for row in rows if row.spans]
        more = _unspoken_values(corpus, repair, with_values, most - len(with_values))
        self._of_values = listener.grid([*with_values, *more])
        self._scored = self._spread(rows, _SCORED_CLIPS) if options.check else []
        self._tempting: list[Request] = []
        self.harm_test, self.scored_count = None, len(self._scored)
        if options.check:
            size = min(most, _CLIPS_OF_EACH_HARM)
            self.harm_test = test = HarmTest(corpus, repair, size)
            self._tempting += self._spread(test.hidden, size)
            self._tempting += listener.in_turn([*test.neighbours, *test.off_topic])
        self._all = list(dict.fromkeys([*self._of_values, *self._scored, *self._tempting]))

    def _spread(self, rows: Sequence[Utterance], most: int) -> list[Request]:
        """Each row in the next voice and preset, and then in the others while there is room."""
        conditions = list(product(self._listener.voices, self._listener.presets))
        turns = product(range(len(conditions)), enumerate(rows))
        return [
            Request(row, *conditions[(number + turn) % len(conditions)])
            for turn, (number, row) in islice(turns, most)
        ]

    def estimate(self) -> Estimate:
        return self._listener.estimate(self._all)

    def hear(self) -> Hypotheses:
        heard = dict(zip(self._all, self._listener.hear(self._all), strict=True))
        scored, tempting = (
            [Labelled(Command.of_row(each.said, self._catalogue), heard[each]) for each in requests]
            for requests in (self._scored, self._tempting)
        )
        return Hypotheses([heard[each] for each in self._of_values], scored, tempting)


def _unspoken_values(
    corpus: Corpus, repair: Repair, spoken: Sequence[Utterance], room: int
) -> list[Utterance]:
    """A request for each listed wording that no example holds, those most at risk first."""
    if room <= 0 or not corpus.listed:
        return []
    said = {tokens for row in spoken for _, tokens in row.values}
    fill, tokenise = Phrasing(corpus).fill, corpus.language.tokenise
    requests = (
        fill(slot, wording, value)
        for wording in by_need(repair)
        if tuple(tokenise(wording)) not in said
        for slot, value in corpus.listed.meanings(wording)[:1]
        if slot
    )
    return list(islice(requests, room))


class OwnSpeech:
    """The user's `--audio` or `--hypotheses`, with the attributes of `MadeSpeech`.

    Only values that were said in it can be hidden. With a log, the unlisted neighbours and the
    off-topic sentences are tried in writing.
    """

    def __init__(
        self, corpus: Corpus, repair: Repair, speech: Speech, options: HardenOptions, budget: Budget
    ) -> None:
        self._hearing = hearing = open_supplied(corpus, speech, options, budget)
        self._catalogue = corpus.catalogue
        self.origin, self.clips = hearing.origin, hearing.clips
        said = {each.value for take in hearing.takes for each in take.command.label.values}
        size = min(options.max_utterances, _CLIPS_OF_EACH_HARM)
        self.harm_test = HarmTest(corpus, repair, size, said) if options.check else None
        self.scored_count = len(hearing.takes) * options.check

    def estimate(self) -> Estimate:
        return self._hearing.estimate()

    def hear(self) -> Hypotheses:
        commands = [take.command for take in self._hearing.takes]
        heard = list(map(Labelled, commands, self._hearing.hear()))
        of_values = [hypothesis for command, hypothesis in heard if command.row]
        if not (test := self.harm_test):
            return Hypotheses(of_values, [], [])
        tempting = [
            each
            for each in heard
            if any(test.is_unlisted(v.value) for v in each.command.label.values)
        ]
        tempting += [
            Labelled(Command.of_row(row, self._catalogue), Hypothesis(row, row.text, "given"))
            for row in ([] if self.clips else [*test.neighbours, *test.off_topic])
        ]
        return Hypotheses(of_values, heard, tempting)
