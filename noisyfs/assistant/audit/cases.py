"""The records of an audit.

A *command* is a request with its right answer. A *case* is one command as it was heard once: in
one voice and condition, or in one recording. A *trial* is a case with the NLU's answer.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from noisyfs.assistant.acceptance import is_accepted, is_intent_right, label_of, recalled
from noisyfs.assistant.answers import Answer
from noisyfs.corpus.catalogue import Catalogue
from noisyfs.corpus.utterance import Utterance
from noisyfs.hypotheses.hypothesis import HeardValue
from noisyfs.language.tokens import text_key


@dataclass(frozen=True, eq=False)
class Command:
    """What somebody asks for."""

    label: Answer
    text: str = ""  # empty where there is no transcript
    row: Utterance | None = None  # the text with its slots marked, if they are
    name: str = ""  # a recording's file or a log's id, for a command from outside the corpus
    unscored: str = ""  # why the NLU is not scored on it, if it is not

    @classmethod
    def of_row(cls, row: Utterance, catalogue: Catalogue, unscored: str = "") -> "Command":
        return cls(label_of(row, catalogue), row.text, row, unscored=unscored)

    @cached_property
    def key(self) -> tuple[str, str]:
        """Tells it from other commands, in this audit and in a later one."""
        return ("", self.name) if self.name else (self.label.intent, text_key(self.text))

    @cached_property
    def group(self) -> str:
        """Shared by the commands that are no independent evidence, such as a template's fills."""
        return self.row.group if self.row else text_key(self.text) or self.name


@dataclass(frozen=True, eq=False)
class Case:
    """A command, and what a recogniser wrote for it."""

    command: Command
    recognised: str
    voice: str = ""
    preset: str = ""
    take: str = ""  # tells apart several recordings, or rows of a log, of one command
    alternatives: tuple[str, ...] = ()  # the recogniser's other hypotheses, best first
    clip_key: str = ""  # names the audio, if there is any

    @property
    def key(self) -> tuple[object, ...]:
        return *self.command.key, self.voice, self.preset, self.take

    @property
    def condition(self) -> str:
        return ", ".join(filter(None, (self.preset, self.voice)))


class Damage(NamedTuple):
    """What recognition did to a command, whatever the NLU makes of it."""

    heard: str  # the text that the NLU gets: the recogniser's, mended by any repair
    errors: dict[str, int] | None  # the counts behind the word error rate, given a transcript
    tokens: tuple[str, ...]  # of `heard`
    tags: tuple[str, ...]  # the slots projected onto them; none without a marked transcript
    values: list[HeardValue]  # one for each value of the label
    harms: list[str]  # for each of those, a key of `harm.HARMS`, or "" if it came through


@dataclass(frozen=True, eq=False)
class Trial:
    """A case with the NLU's answers, to what was heard and to the command as written."""

    case: Case
    damage: Damage
    answer: Answer
    written_answer: Answer | None

    @property
    def command(self) -> Command:
        return self.case.command

    @cached_property
    def accepted(self) -> bool:
        return is_accepted(self.command.label, self.answer)

    @cached_property
    def intent_right(self) -> bool:
        return is_intent_right(self.command.label, self.answer)

    @cached_property
    def recalled(self) -> list[bool]:
        return recalled(self.command.label, self.answer)

    @property
    def intent_broke(self) -> bool:
        """Whether the intent is wrong as heard, and is not known to be wrong in writing too."""
        written = self.written_answer
        return not self.intent_right and (
            written is None or is_intent_right(self.command.label, written)
        )
