"""What an audit asks for, and how it is to be heard.

A *command* is a request with its right answer. A *take* is one command to be heard once: in one
voice and condition, in one recording, or as one row of a log.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

from noisyfs.assistant.acceptance import label_of
from noisyfs.corpus.catalogue import Catalogue
from noisyfs.corpus.corpus import NO_INTENT
from noisyfs.corpus.utterance import Piece, Utterance
from noisyfs.hypotheses.hypothesis import Hypothesis, Request
from noisyfs.hypotheses.listener import Listener
from noisyfs.hypotheses.mending import Clips
from noisyfs.language import Language
from noisyfs.models.answers import Answer
from noisyfs.speech.budget import Estimate

# A request of the user's own; or one of those with a listed value, or an unlisted one, put in.
Kind = Literal["example", "listed", "neighbour"]


@dataclass(frozen=True, eq=False)
class Command:
    """What somebody asks for."""

    label: Answer
    language: Language
    text: str = ""  # empty where there is no transcript
    row: Utterance | None = None  # the text with the label's first values marked, if they are
    name: str = ""  # a recording's file or a log's id, for a command from outside the corpus
    unscored: str = ""  # why the NLU is not scored on it, if it is not
    kind: Kind = "example"
    is_unlabelled: bool = False  # then its label is the NLU's own answer to the written text

    @classmethod
    def of_row(cls, row: Utterance, catalogue: Catalogue, **details: Any) -> "Command":
        return cls(label_of(row, catalogue), row.language, row.text, row, **details)

    @cached_property
    def said(self) -> Utterance:
        """Its text as an utterance, with no slots where none are marked."""
        pieces = [Piece(self.text)]
        return self.row or Utterance.from_pieces(pieces, NO_INTENT, language=self.language)

    @cached_property
    def key(self) -> tuple[str, str]:
        """Tells it from other commands, in this audit and in a later one."""
        intent = NO_INTENT if self.is_unlabelled else self.label.intent
        return ("", self.name) if self.name else (intent, self.language.text_key(self.text))

    @cached_property
    def group(self) -> str:
        """Shared by the commands that are no independent evidence, such as a template's fills."""
        return self.said.group or self.name


class Take(NamedTuple):
    """One command, to be heard once."""

    command: Command
    request: Request
    name: str = ""  # tells apart several recordings, or rows of a log, of one command
    given: Hypothesis | None = None  # what was heard, where a log or a baseline has it

    @property
    def condition(self) -> str:
        return ", ".join(filter(None, (self.request.preset, self.request.voice)))


class Hearing(NamedTuple):
    """Some takes, with what is to hear them. Making one recognises nothing."""

    takes: list[Take]
    origin: str  # synthesis, simulated, recordings or hypotheses
    settings: dict[str, Any]  # all that decides what is heard
    listener: Listener | None = None
    set_aside: dict[str, list[str]] = {}  # noqa: RUF012  (the unusable rows' places, by reason)

    @property
    def clips(self) -> Clips | None:
        """Gives the audio of its hypotheses, if there is any."""
        return self.listener.audio if self.listener and self.listener.has_audio else None

    def _requests(self) -> list[Request]:
        return [take.request for take in self.takes if take.given is None]

    def estimate(self) -> Estimate:
        """The speech that is left to do, and its cost."""
        requests = self._requests()
        return self.listener.estimate(requests) if self.listener and requests else Estimate()

    def hear(self) -> list[Hypothesis]:
        """What the recogniser wrote for each take."""
        requests = self._requests()
        heard = iter(self.listener.hear(requests) if self.listener and requests else ())
        return [take.given or next(heard) for take in self.takes]
