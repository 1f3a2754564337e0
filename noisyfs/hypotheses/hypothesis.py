"""A hypothesis: what a recogniser wrote for an utterance, with the slot labels projected on."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, cast

from noisyfs.corpus.utterance import Utterance
from noisyfs.hypotheses.rows import HypothesisRow
from noisyfs.hypotheses.summary import count_kept
from noisyfs.language.tokens import TOKENISER_VERSION
from noisyfs.language.wer import error_counts
from noisyfs.projection.differences import kind_of
from noisyfs.projection.project import Projection, project
from noisyfs.speech.interfaces import Alternative

_DOUBTFUL = {"boundary_unsure", "unrelated", "slot_lost"}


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
    raw: str  # as the recogniser wrote it
    recogniser: str
    aligner: str = "sound"
    voice: str = ""
    acoustics: Mapping[str, Any] = field(default_factory=dict)  # as drawn for this clip
    preset: str = ""  # where one source has several
    nbest: Sequence[Alternative] = ()  # best first, where the source ranks its hypotheses
    tokeniser: int = TOKENISER_VERSION  # the version that made the reference's tokens
    clip_key: str = ""  # names the audio that was heard, if there was any
    unrepaired: str | None = None  # the recogniser's own text, where `raw` is a repair's

    @cached_property
    def projection(self) -> Projection:
        return project(
            self.said.tokens, self.said.tags, self.raw, self.aligner, version=self.tokeniser
        )

    @cached_property
    def heard(self) -> Utterance:
        """The hypothesis as a labelled utterance, under its reference's id and intent."""
        tokens, tags = tuple(self.projection.tokens), tuple(self.projection.tags)
        said, source = self.said, self.said.source or self.said.text
        return Utterance(said.id, self.raw.strip(), tokens, tags, said.intent, source=source)

    @cached_property
    def errors(self) -> dict[str, int]:
        return error_counts(self.said.text, self.said.tokens, self.raw, version=self.tokeniser)

    @cached_property
    def values(self) -> list[HeardValue]:
        """What became of each of the reference's slots."""
        is_doubtful, values = not _DOUBTFUL.isdisjoint(self.projection.flags), []
        marked = [(text, slot.value or text) for text, slot in self.said.pieces if slot]
        slots = zip(marked, self.said.values, self.projection.spans, strict=True)
        for (text, canonical), (label, said), span in slots:
            heard = self.heard.tokens[span.start : span.end] if span else ()
            kind = kind_of(said, heard)
            values.append(HeardValue(label, text, canonical, said, heard, kind, is_doubtful))
        return values

    def to_row(self, side: str = "query") -> HypothesisRow:
        """As it is stored and printed. `side` says whether it serves as query or support."""
        row = self.heard.to_row() | {
            "reference": self.said.text,
            "hypothesis": self.raw if self.unrepaired is None else self.unrepaired,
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
