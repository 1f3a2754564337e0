"""A repair: all that is needed to mend one assistant's speech, and the file that holds it."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields, replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from noisyfs.core.errors import NoisyfsError, listing, located
from noisyfs.core.hashing import file_hash
from noisyfs.core.outputs import Output
from noisyfs.core.textfiles import read_json
from noisyfs.core.versioned import FileFormat
from noisyfs.corpus.catalogue import Catalogue, Value, ValueLists, entity_of
from noisyfs.corpus.corpus import Corpus
from noisyfs.corpus.utterance import Utterance, language_of_rows
from noisyfs.language import Language, language_named
from noisyfs.repair.decision import WEIGHTS
from noisyfs.repair.guards import cuts_number
from noisyfs.repair.lexicon import Lexicon
from noisyfs.repair.resolver import Resolver
from noisyfs.repair.rewriting import Found, Rewriting
from noisyfs.repair.strengths import Strengths
from noisyfs.repair.transcript import Transcript
from noisyfs.repair.usage import Usage

if TYPE_CHECKING:
    from noisyfs.speech.audio import Audio

_CONTEXT = 60  # characters on either side of an NLU's span
_VERSION = 2  # raise it whenever an answer could change, since it keys caches


@dataclass(frozen=True, kw_only=True)
class _Stored(Usage):
    """A repair file's JSON."""

    strengths: Strengths
    check: dict[str, Any] = field(default_factory=dict)
    catalogue: dict[str, Any]
    language: str = "en"


_FORMAT = FileFormat("noisyfs-repair", "a noisyfs repair file", _Stored)


@dataclass(frozen=True, repr=False, kw_only=True)
class Repair(Usage):
    """Mends a recogniser's text toward one assistant's values. It never changes, once it is made.

    Attributes:
        catalogue: The values that each slot is known to take.
        strengths: How hard each step pulls.
        check: What `harden` measured.
        language: The assistant's.
    """

    catalogue: Catalogue
    language: Language
    strengths: Strengths = field(default_factory=Strengths)
    check: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "catalogue", self.catalogue.frozen())

    @classmethod
    def from_corpus(
        cls,
        corpus: Iterable[Utterance],
        catalogue: Catalogue | None = None,
        strengths: Strengths | None = None,
    ) -> "Repair":
        """Make a repair from an assistant's examples, without trying it on any speech.

        Args:
            corpus: Labelled utterances. A `Corpus` brings its synonyms, lookups and slot types.
            catalogue: More known values.
            strengths: The defaults, unless given.
        """
        rows = list(corpus)
        if isinstance(corpus, Corpus):
            listed, language = corpus.listed, corpus.language
        else:
            listed = Catalogue()
            language = language_of_rows(rows, "the examples") if rows else language_named("en")
        listed = listed | catalogue if catalogue is not None else listed
        return cls(
            **vars(Usage.count(rows, listed, language)),
            catalogue=listed.with_rows(rows),
            language=language_named(language.code),
            strengths=strengths or Strengths(),
        )

    @classmethod
    def from_values(cls, values: ValueLists, language: str = "en") -> "Repair":
        """Make a repair from bare lists, as `{slot: values}`, with no examples."""
        catalogue, own = Catalogue.from_values(values), language_named(language)
        return cls(**vars(Usage.count([], catalogue, own)), catalogue=catalogue, language=own)

    def __repr__(self) -> str:
        return f"Repair({self.catalogue}, {len(self.templates):,} templates, {self.strengths})"

    def __reduce__(self) -> tuple[Any, ...]:
        """Leave the index out of a copy, which can build its own."""
        own = {each.name: getattr(self, each.name) for each in fields(self)}
        return partial(Repair, **own | self.counts()), ()

    def fix(
        self,
        text: str,
        alternatives: Sequence[str] = (),
        *,
        audio: "Audio | None" = None,
        slot: str | None = None,
        prefer: ValueLists | None = None,
    ) -> str:
        """Mend the slot values that it is safe to mend, and leave all else as it is.

        Args:
            text: The best hypothesis of any recogniser.
            alternatives: The lower-ranked hypotheses of an n-best list, best first.
            audio: The recording of that text: a path, a file's bytes, or 16 kHz samples. Whisper
                then checks each change against it.
            slot: The slot that the assistant has just asked for.
            prefer: By slot, values that are likelier for this caller. The rest are still known.
        """
        return self.rewrite(text, alternatives, audio=audio, slot=slot, prefer=prefer).text

    def find(
        self,
        text: str,
        alternatives: Sequence[str] = (),
        *,
        audio: "Audio | None" = None,
        slot: str | None = None,
        prefer: ValueLists | None = None,
    ) -> list[Found]:
        """Give the values that are safe to act on, in order. The arguments are those of `fix`."""
        return list(self.rewrite(text, alternatives, audio=audio, slot=slot, prefer=prefer).found)

    def suggest(
        self,
        text: str,
        alternatives: Sequence[str] = (),
        *,
        audio: "Audio | None" = None,
        slot: str | None = None,
        prefer: ValueLists | None = None,
    ) -> list[Found]:
        """Give the values that `fix` was not sure enough to apply, the likeliest first."""
        rewriting = self.rewrite(text, alternatives, audio=audio, slot=slot, prefer=prefer)
        return list(rewriting.suggested)

    def rewrite(
        self,
        text: str,
        alternatives: Sequence[str] = (),
        *,
        audio: "Audio | None" = None,
        slot: str | None = None,
        prefer: ValueLists | None = None,
    ) -> Rewriting:
        """Give what `fix`, `find` and `suggest` would, at the cost of one of them."""
        heard = Transcript(text, self.language, alternatives, slot)
        slots = self.catalogue.slots
        if slot is not None and (not isinstance(slot, str) or entity_of(slot) not in slots):
            raise NoisyfsError(f"the repair has no slot {slot!r}: it has {listing(slots)}")
        entries = self.resolver.lexicon.preferred(prefer) if prefer else []
        if unknown := {name for entry in entries for name in entry.meanings} - set(slots):
            raise NoisyfsError(f"`prefer` names {listing(unknown)}; the slots are {listing(slots)}")
        return self.resolver.rewrite(heard, self.strengths, entries, audio)

    def resolve(self, text: str, start: int, end: int, slot: str) -> Value | None:
        """Give the canonical value of `text[start:end]`, which an NLU took for this slot.

        Returns:
            None unless it is safe to act on. `candidates` then says what it may be.
        """
        heard, offset = self._around(text, start, end, slot)
        if not (stretch := heard.stretch(start - offset, end - offset)) or cuts_number(
            heard, *stretch
        ):
            return None
        if (value := self.catalogue.resolve(slot, text[start:end])) is not None:
            return value
        first, last = (offset + place for place in heard.place(*stretch))
        found = self._for_slot(text, start, end, slot)[0]
        return next((f.value for f in found if f.start <= first and last <= f.end), None)

    def candidates(self, text: str, start: int, end: int, slot: str) -> list[Found]:
        """Give the values that such a span may be, apart from a safe one, the likeliest first."""
        return self._for_slot(text, start, end, slot)[1]

    def _around(self, text: str, start: int, end: int, slot: str) -> tuple[Transcript, int]:
        """Give the whole words near some characters, which is all that bears on them, and where."""
        first = text.rfind(" ", 0, max(start - _CONTEXT, 0)) + 1
        last = text.find(" ", end + _CONTEXT)
        return Transcript(text[first : last if last > 0 else None], self.language, (), slot), first

    def _for_slot(self, text: str, start: int, end: int, slot: str) -> list[list[Found]]:
        """Give the values of one slot that are found over some characters, and those suggested."""
        if (entity := entity_of(slot)) not in self.catalogue.slots:
            return [[], []]
        heard, offset = self._around(text, start, end, slot)
        near = Rewriting("").followed_by(self.resolver.remembered(heard, self.strengths), offset)
        return [
            [f for f in part if entity_of(f.slot) == entity and f.start < end and start < f.end]
            for part in (near.found, near.suggested)
        ]

    def evidence(
        self, tokens: Sequence[str], slots: Sequence[str]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Give a tagger two kinds of evidence that each stretch of tokens is each of these slots.

        Returns:
            Two arrays of (start, length - 1, slot). One says how much likelier the catalogue makes
            those words in that slot, as a logarithm. The other is the probability that the slot is
            just there, by the assistant's phrasing.
        """
        return self.resolver.evidence(tuple(tokens), slots)

    @cached_property
    def resolver(self) -> Resolver:
        """The index and the grammar, which are built when they are first needed."""
        return Resolver(Lexicon(self.catalogue, self.uses, self.language), self)

    def with_strengths(self, **strengths: float) -> "Repair":
        """Give a copy with some of `resolve`, `prompt` and `fusion` changed."""
        changed = replace(self, strengths=replace(self.strengths, **strengths))
        vars(changed)["resolver"] = self.resolver
        return changed

    def with_values(self, values: ValueLists) -> "Repair":
        """Give a copy that also knows these values, as `{slot: values}`. It shares the index."""
        return self._over(self.resolver.lexicon.with_values(values))

    def without(self, values: ValueLists) -> "Repair":
        """Give a copy that lacks these values. It shares the index."""
        return self._over(self.resolver.lexicon.without(values))

    def with_examples(self, rows: Sequence[Utterance]) -> "Repair":
        """Give a copy with the phrasing of these rows alone, and their values too."""
        usage = Usage.count(rows, self.catalogue, self.language)
        marked = Catalogue(self.catalogue.shared_synonyms)
        for piece in dict.fromkeys(p for row in rows if row.spans for p in row.pieces):
            if piece.slot:
                marked.add(piece.slot.label, self.catalogue.value_of(piece), [piece.text])
        return self._over(self.resolver.lexicon.with_values(marked).with_uses(usage.uses), usage)

    def _over(self, lexicon: Lexicon, usage: Usage | None = None) -> "Repair":
        changed = replace(self, catalogue=lexicon.catalogue, **vars(usage) if usage else {})
        is_alike = usage is None and lexicon.catalogue.slots == self.catalogue.slots
        grammar = vars(self.resolver).get("grammar") if is_alike else None
        vars(changed)["resolver"] = Resolver(lexicon, changed, grammar)
        return changed

    def wordings(self, slot: str) -> Mapping[str, float]:
        """Give the probability of each of a slot's wordings, the likeliest first."""
        return self.resolver.wordings(entity_of(slot))

    @property
    def fingerprint(self) -> str:
        """A hash of the values and the phrasing. The strengths are not in it."""
        return self.resolver.fingerprint

    @cached_property
    def settings(self) -> dict[str, Any]:
        """All that decides the answers, for cache keys."""
        strengths = {step: float(strength) for step, strength in asdict(self.strengths).items()}
        runtime = f"v{_VERSION}-{self.language.code}-{file_hash(WEIGHTS)[:8]}"
        return {"sha256": self.fingerprint, **strengths, "runtime": runtime}

    def to_json(self) -> dict[str, Any]:
        """Give the content of the repair's file as plain data."""
        counts = self.counts()
        return _FORMAT.header | {
            "language": self.language.code,
            "strengths": asdict(self.strengths),
            "check": self.check,
            "novelty": counts["novelty"],
            "catalogue": self.catalogue.to_json(),
            "templates": counts["templates"],
            "uses": counts["uses"],
        }

    @classmethod
    def from_json(cls, document: Any, path: Path) -> "Repair":
        """Rebuild a repair from `to_json`. Errors name `path` as the place."""
        stored = vars(_FORMAT.parse(document, path))
        with located(path):
            stored["language"] = language_named(stored["language"])
            stored["catalogue"] = Catalogue.from_json(stored["catalogue"])
            return cls(**stored)

    def to_text(self) -> str:
        """Give the repair's file: JSON, with each value and template on a line of its own."""
        return _readable(self.to_json(), "") + "\n"

    def save(self, path: str | Path, overwrite: bool = False) -> None:
        """Write the repair's file. Only `overwrite` replaces one that was edited, or is foreign."""
        Output(Path(path), overwrite, option="path").write(self.to_text())


def _readable(value: Any, indent: str) -> str:
    """Write JSON in which an item of a list takes one line, however much it holds."""
    dump, inner = json.JSONEncoder(ensure_ascii=False).encode, indent + " "
    if isinstance(value, dict) and value:
        lines = [f"{inner}{dump(str(key))}: {_readable(v, inner)}" for key, v in value.items()]
        return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
    if isinstance(value, list) and value and isinstance(value[0], (list, dict)):
        return "[\n" + ",\n".join(inner + dump(item) for item in value) + f"\n{indent}]"
    return dump(value)


def load_repair(path: str | Path | Repair) -> Repair:
    """Open a repair file, as `noisyfs harden` writes it. A `Repair` is returned as it is.

    Raises:
        NoisyfsError: The file is missing, damaged, or in a newer format.
    """
    if isinstance(path, Repair):
        return path
    if not Path(path).is_file():
        raise NoisyfsError(f"{path}: no such file. `noisyfs harden CORPUS` writes a repair file.")
    return Repair.from_json(read_json(Path(path)), Path(path))
