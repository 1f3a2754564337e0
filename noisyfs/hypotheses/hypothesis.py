"""A hypothesis: what a recogniser wrote for an utterance, with the slot labels projected on."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, cast

from noisyfs.corpus.utterance import Utterance
from noisyfs.hypotheses.rows import HypothesisRow
from noisyfs.hypotheses.summary import count_kept
from noisyfs.projection.differences import kind_of
from noisyfs.projection.project import Projection, project
from noisyfs.speech.interfaces import Alternative
from noisyfs.speech.requests import Recording

if TYPE_CHECKING:
    from noisyfs.repair.rewriting import Found, Rewriting

_DOUBTFUL = {"boundary_unsure", "unrelated", "slot_lost"}


class Request(NamedTuple):
    """What is to be heard: an utterance in one voice, or a recording of it, under one preset."""

    said: Utterance
    voice: str = ""
    preset: str = "clean"
    recording: Recording | None = None


class HeardValue(NamedTuple):
    """One slot of a reference, beside what it was heard as."""

    slot: str
    written: str
    canonical: str | int | float
    said: tuple[str, ...]
    heard: tuple[str, ...]  # empty where the slot was lost
    kind: str  # same, spelling or misheard
    is_doubtful: bool  # its edges may be wrong


@dataclass(frozen=True, eq=False)
class Hypothesis:
    """One utterance, recognised once. Labels and counts are worked out on first use."""

    said: Utterance  # the reference
    raw: str  # as the recogniser wrote it, or as a repair then mended it
    recogniser: str
    aligner: str = "sound"
    voice: str = ""
    acoustics: Mapping[str, Any] = field(default_factory=dict)  # as drawn for this clip
    preset: str = ""  # where one source has several
    nbest: Sequence[Alternative] = ()  # best first, where the source ranks its hypotheses
    recording: Recording | None = None  # where a person spoke it
    clip_key: str = ""  # names the audio that was heard, if there was any
    unrepaired: str | None = None  # the recogniser's own text, where `raw` is a repair's
    rewriting: "Rewriting | None" = None  # what that repair changed, found and suggested
    listened: bool = False  # whether it had the audio

    @property
    def request(self) -> Request:
        return Request(self.said, self.voice, self.preset, self.recording)

    @property
    def recognised(self) -> str:
        """The recogniser's own text, before any repair."""
        return self.raw if self.unrepaired is None else self.unrepaired

    @property
    def alternatives(self) -> list[str]:
        """The recogniser's lower-ranked texts, best first."""
        return [other.text.strip() for other in self.nbest[1:]]

    @property
    def suggested(self) -> Sequence["Found"]:
        """The values that a repair was not sure enough to apply."""
        return self.rewriting.suggested if self.rewriting else ()

    @cached_property
    def projection(self) -> Projection:
        said = self.said
        return project(said.tokens, said.tags, self.raw, self.aligner, language=said.language)

    @cached_property
    def heard(self) -> Utterance:
        """The hypothesis as a labelled utterance, under its reference's id and intent."""
        tokens, tags = tuple(self.projection.tokens), tuple(self.projection.tags)
        said, source = self.said, self.said.source or self.said.text
        text, language = self.raw.strip(), said.language
        return Utterance(said.id, text, tokens, tags, said.intent, source=source, language=language)

    @cached_property
    def errors(self) -> dict[str, int]:
        return self.said.language.error_counts(self.said.text, self.said.tokens, self.raw)

    @cached_property
    def values(self) -> list[HeardValue]:
        """What became of each of the reference's slots."""
        is_doubtful, values = not _DOUBTFUL.isdisjoint(self.projection.flags), []
        marked = [(text, slot.value or text) for text, slot in self.said.pieces if slot]
        slots = zip(marked, self.said.values, self.projection.spans, strict=True)
        for (text, canonical), (label, said), span in slots:
            heard = self.heard.tokens[span.start : span.end] if span else ()
            kind = kind_of(said, heard, self.said.language)
            values.append(HeardValue(label, text, canonical, said, heard, kind, is_doubtful))
        return values

    def to_row(self, side: str = "query") -> HypothesisRow:
        """As it is stored and printed. `side` says whether it serves as query or support."""
        row = self.heard.to_row() | {
            "reference": self.said.text,
            "hypothesis": self.recognised,
            "flags": self.projection.flags,
            "voice": self.voice,
            "recogniser": self.recogniser,
            "acoustics": json.dumps(self.acoustics, sort_keys=True),
            "side": side,
            **self.errors,
            "values": len(self.said.spans),
            "values_kept": count_kept(self.said, self.heard.tokens, self.heard.tags),
            "corrected": False,
        }
        if self.nbest:
            row["nbest"] = [{"text": text.strip(), "score": score} for text, score in self.nbest]
        return cast(HypothesisRow, row)
