"""Chooses what `harden` hears: speech that it makes, or the user's own recordings or log."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice, product
from typing import NamedTuple

from noisyfs.assistant.audit.catalogue import CatalogueStudy
from noisyfs.assistant.audit.commands import Command, Hearing, Take
from noisyfs.assistant.audit.conversions import labelled_by
from noisyfs.assistant.audit.supplied import open_supplied
from noisyfs.assistant.harden.harm import HarmTest
from noisyfs.assistant.harden.lists import LookUp
from noisyfs.assistant.harden.options import HardenOptions
from noisyfs.assistant.phrasing import Phrasing
from noisyfs.assistant.sample import even_sample
from noisyfs.channel.model import SIMULATED
from noisyfs.core.hashing import Draws
from noisyfs.corpus.corpus import Corpus
from noisyfs.corpus.utterance import Utterance
from noisyfs.hypotheses.hypothesis import Hypothesis, Request
from noisyfs.hypotheses.listener import Listener, open_listener
from noisyfs.repair.file import Repair
from noisyfs.speech.budget import Budget
from noisyfs.speech.options import Speech

# These keep the check the same size for any large corpus.
_SCORED_CLIPS, _CLIPS_OF_EACH_HARM = 200, 40
_SENTENCES_PER_WORDING = 3  # each in every voice and preset, to show how it is misheard


class SpeechToCheck(NamedTuple):
    """The takes that `harden` hears, by their use. With no check, there are only the first."""

    hearing: Hearing  # holds them all
    of_values: Sequence[Take]  # show how values are misheard, for the synonyms and the hints
    scored: Sequence[Take] = ()  # measure the gain
    tempting: Sequence[Take] = ()  # measure the harm
    harm_test: HarmTest | None = None


def made_speech(
    corpus: Corpus, repair: Repair, speech: Speech, options: HardenOptions, budget: Budget
) -> SpeechToCheck:
    """The examples, listed values and unlisted ones, spoken or sent through the error channel."""
    listener = open_listener(speech, corpus.language, options.conditions(speech.preset), budget)
    origin, most = SIMULATED if speech.asr == SIMULATED else "synthesis", options.max_utterances
    examples = _commands(even_sample(corpus, most) or _said_alone(corpus, most), corpus)
    with_values = list(_covering(examples))
    of_values = [Take(c, request) for c in with_values for request in listener.grid([c.said])]
    listed = CatalogueStudy(corpus).takes(listener, with_values, 2 * most, has_repair=False)
    of_values += [take for take in listed if take.command.kind == "listed"]
    scored, tempting, test = list[Take](), list[Take](), None
    if options.check:
        size = min(most, _CLIPS_OF_EACH_HARM)
        scored, test = _spread(examples, listener, _SCORED_CLIPS), HarmTest(corpus, repair, size)
        others = _commands([*test.neighbours, *test.off_topic], corpus)
        tempting += _spread(_commands(test.hidden, corpus), listener, size)
        tempting += _spread(others, listener, len(others))
    takes = list(dict.fromkeys([*of_values, *scored, *tempting]))
    hearing = Hearing(takes, origin, listener.settings, listener)
    return SpeechToCheck(hearing, of_values, scored, tempting, test)


def own_speech(
    corpus: Corpus, repair: Repair, speech: Speech, options: HardenOptions, budget: Budget
) -> SpeechToCheck:
    """The user's `--audio` or `--hypotheses`. Only values that were said in it can be hidden.

    With a log, the unlisted neighbours and the off-topic sentences are tried in writing.
    """
    hearing = open_supplied(corpus, speech, options, budget)
    takes = _labelled(hearing.takes, corpus)
    of_values = [take for take in takes if take.command.row]
    if not options.check:
        return SpeechToCheck(hearing._replace(takes=of_values), of_values)
    said = [{each.value for each in take.command.label.values} for take in takes]
    size = min(options.max_utterances, _CLIPS_OF_EACH_HARM)
    test = HarmTest(corpus, repair, size, set().union(*said))
    hidden = [take for take, values in zip(takes, said, strict=True) if values & test.unlisted]
    written = [
        Take(
            command, Request(command.said), given=Hypothesis(command.said, command.text, "written")
        )
        for command in _commands([] if hearing.clips else test.neighbours + test.off_topic, corpus)
    ]
    return SpeechToCheck(
        hearing._replace(takes=takes + written), of_values, takes, hidden + written, test
    )


def _labelled(takes: Sequence[Take], corpus: Corpus) -> list[Take]:
    """With no examples to label them, requests hold the listed values in their transcripts."""
    bare = list(dict.fromkeys(take.command for take in takes if take.command.is_unlabelled))
    answers = LookUp(corpus.catalogue, corpus.language).answers(each.text for each in bare)
    labelled = dict(zip(bare, map(labelled_by, bare, answers), strict=True))
    return [_relabelled(take, labelled.get(take.command, take.command)) for take in takes]


def _relabelled(take: Take, command: Command) -> Take:
    given = take.given and replace(take.given, said=command.said)
    return Take(command, take.request._replace(said=command.said), take.name, given)


def _said_alone(corpus: Corpus, most: int) -> list[Utterance]:
    """A sample of the listed values, for an assistant that has no examples to put them in."""
    drawn, fill = Draws("values").sample(list(corpus.listed.entries()), most), Phrasing(corpus).fill
    return [fill(slot, wording, value) for slot, value, wording in drawn]


def _commands(rows: Sequence[Utterance], corpus: Corpus) -> list[Command]:
    return [Command.of_row(row, corpus.catalogue) for row in rows]


def _covering(commands: Sequence[Command]) -> Iterator[Command]:
    """Yield each command that holds a wording which few before it have held."""
    counts = Counter[tuple[str, ...]]()
    for command in commands:
        wordings = [tokens for _, tokens in command.said.values]
        if any(counts[tokens] < _SENTENCES_PER_WORDING for tokens in wordings):
            counts.update(wordings)
            yield command


def _spread(commands: Sequence[Command], listener: Listener, most: int) -> list[Take]:
    """Each command in the next voice and preset, and then in the others while there is room."""
    conditions = list(product(listener.voices, listener.presets))
    turns = product(range(len(conditions)), enumerate(commands))
    return [
        Take(command, Request(command.said, *conditions[(number + turn) % len(conditions)]))
        for turn, (number, command) in islice(turns, most)
    ]
