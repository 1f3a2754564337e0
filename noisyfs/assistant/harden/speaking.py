"""Chooses what `harden` hears: speech that it makes, or the user's own recordings or log."""

import logging
from collections.abc import Sequence
from itertools import islice, product
from typing import NamedTuple

from noisyfs.assistant.audit.catalogue import CatalogueStudy
from noisyfs.assistant.audit.commands import Command, Hearing, Take
from noisyfs.assistant.audit.supplied import open_supplied
from noisyfs.assistant.harden.harm import HarmTest
from noisyfs.assistant.harden.options import HardenOptions
from noisyfs.assistant.sample import even_sample
from noisyfs.channel.model import SIMULATED
from noisyfs.core.errors import NoisyfsError
from noisyfs.corpus.corpus import Corpus
from noisyfs.corpus.utterance import Utterance
from noisyfs.hypotheses.hypothesis import Hypothesis, Request
from noisyfs.hypotheses.listener import Listener, open_listener
from noisyfs.repair.file import Repair
from noisyfs.speech.budget import Budget
from noisyfs.speech.options import Speech

logger = logging.getLogger(__name__)

# These keep the check the same size for any large corpus.
_SCORED_CLIPS, _CLIPS_OF_EACH_HARM = 200, 40


class Selection(NamedTuple):
    """The takes that `harden` hears, by their use. With no check, there are only the first."""

    hearing: Hearing  # holds them all
    of_values: Sequence[Take]  # show how values are misheard, for the synonyms and the hints
    scored: Sequence[Take] = ()  # measure the gain
    tempting: Sequence[Take] = ()  # measure the harm
    harm_test: HarmTest | None = None


def made_speech(
    corpus: Corpus, repair: Repair, speech: Speech, options: HardenOptions, budget: Budget
) -> Selection:
    """The examples, listed values and unlisted ones, spoken or sent through the error channel."""
    listener = open_listener(speech, corpus.language, options.conditions(speech.preset), budget)
    origin, most = SIMULATED if speech.asr == SIMULATED else "synthesis", options.max_utterances
    examples = _commands(even_sample(corpus, most), corpus)
    with_values = [command for command in examples if command.label.values]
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
    return Selection(hearing, of_values, scored, tempting, test)


def own_speech(
    corpus: Corpus, repair: Repair, speech: Speech, options: HardenOptions, budget: Budget
) -> Selection:
    """The user's `--audio` or `--hypotheses`. Only values that were said in it can be hidden.

    With a log, the unlisted neighbours and the off-topic sentences are tried in writing.
    """
    hearing = open_supplied(corpus, speech, options, budget)
    if not (takes := [take for take in hearing.takes if not take.command.is_unlabelled]):
        raise NoisyfsError(f"{options.audio or options.hypotheses}: harden needs labelled rows")
    if len(takes) < len(hearing.takes):
        logger.warning(f"Set aside {len(hearing.takes) - len(takes):,} (no labels)")
    of_values = [take for take in takes if take.command.row]
    if not options.check:
        return Selection(hearing._replace(takes=of_values), of_values)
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
    return Selection(
        hearing._replace(takes=takes + written), of_values, takes, hidden + written, test
    )


def _commands(rows: Sequence[Utterance], corpus: Corpus) -> list[Command]:
    return [Command.of_row(row, corpus.catalogue) for row in rows]


def _spread(commands: Sequence[Command], listener: Listener, most: int) -> list[Take]:
    """Each command in the next voice and preset, and then in the others while there is room."""
    conditions = list(product(listener.voices, listener.presets))
    turns = product(range(len(conditions)), enumerate(commands))
    return [
        Take(command, Request(command.said, *conditions[(number + turn) % len(conditions)]))
        for turn, (number, command) in islice(turns, most)
    ]
