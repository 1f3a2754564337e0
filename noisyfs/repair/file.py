"""A repair: all that is needed to mend one assistant's speech, and the file that holds it."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from noisyfs.core.errors import NoisyfsError, located
from noisyfs.core.hashing import content_hash
from noisyfs.core.outputs import Output
from noisyfs.core.textfiles import read_json
from noisyfs.core.versioned import FileFormat
from noisyfs.corpus.catalogue import Catalogue, Value, entity_of
from noisyfs.corpus.corpus import Corpus
from noisyfs.corpus.utterance import Piece, Utterance
from noisyfs.language.profile import (
    ENGLISH,
    current_language,
    in_language,
    in_own_language,
    language_named,
)
from noisyfs.repair.lexicon import wording_probabilities
from noisyfs.repair.resolver import Resolver
from noisyfs.repair.rewriting import Found, Rewriting, find_values, resolve_range, rewrite
from noisyfs.repair.usage import Usage, template_pieces

_MOST_STRENGTH = 10


@dataclass(frozen=True)
class Strengths:
    """How hard each step of a repair pulls toward the assistant's words; 0 turns a step off.

    Attributes:
        resolve: How far a stretch of text may sound from the value that it is taken for.
        prompt: For the prompt that the recogniser is given.
        fusion: The weight of the assistant's phrases in the recogniser's decoder.
    """

    __pydantic_config__ = {"extra": "forbid"}  # noqa: RUF012  (a misspelt step would stay on)

    resolve: float = 1.0
    prompt: float = 1.0
    fusion: float = 0.3

    def __post_init__(self) -> None:
        for step, strength in asdict(self).items():
            if not 0 <= strength <= _MOST_STRENGTH:
                raise NoisyfsError(f"the strength of `{step}` must be from 0 to {_MOST_STRENGTH}")


@dataclass(frozen=True, kw_only=True)
class _Stored(Usage):
    """A repair file's JSON."""

    strengths: Strengths
    check: dict[str, Any] = field(default_factory=dict)
    catalogue: dict[str, Any]
    language: str = ENGLISH


_FORMAT = FileFormat("noisyfs-repair", "a noisyfs repair file", _Stored)


@dataclass(frozen=True, repr=False, kw_only=True)
class Repair(Usage):
    """Mends a recogniser's text toward one assistant's values.

    Attributes:
        catalogue: The values that each slot is known to take.
        strengths: How hard each step pulls.
        check: What `harden` measured when it chose the strengths.
        language: The assistant's.
    """

    catalogue: Catalogue
    strengths: Strengths = field(default_factory=Strengths)
    check: dict[str, Any] = field(default_factory=dict)
    language: str = ENGLISH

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
        listed = corpus.listed if isinstance(corpus, Corpus) else Catalogue()
        listed = listed | catalogue if catalogue is not None else listed
        with in_language(getattr(corpus, "language", None)) as language:
            usage: dict[str, Any] = vars(Usage.count(rows, listed)) | {"language": language.code}
        return cls(**usage, catalogue=listed.with_rows(rows), strengths=strengths or Strengths())

    def __repr__(self) -> str:
        return f"Repair({self.catalogue}, {len(self.templates):,} templates, {self.strengths})"

    def fix(self, text: str, alternatives: Sequence[str] = ()) -> str:
        """Mend the slot values in a recogniser's text, and leave all else exactly as it is.

        Args:
            text: The best hypothesis.
            alternatives: The lower-ranked hypotheses of an n-best list, best first.
        """
        return self.rewrite(text, alternatives).text

    @in_own_language
    def rewrite(self, text: str, alternatives: Sequence[str] = ()) -> Rewriting:
        """Mend a text as `fix` does, and also say what was changed."""
        return rewrite(text, self.find(text, alternatives) if self.strengths.resolve else [])

    @in_own_language
    def find(self, text: str, alternatives: Sequence[str] = ()) -> list[Found]:
        """Give the catalogue's values that a text holds, misheard or not, in order."""
        return find_values(self.resolver, text, alternatives, self.strengths.resolve)

    @in_own_language
    def resolve(self, text: str, start: int, end: int, slot: str) -> Value | None:
        """Give the canonical value of `text[start:end]`, which an NLU took for this slot.

        Returns:
            None if two values are as near as each other, or if the value may be a new one.
        """
        return resolve_range(self.resolver, text, start, end, slot, self.strengths.resolve)

    @cached_property
    @in_own_language
    def resolver(self) -> Resolver:
        """The index of the catalogue's sounds, which is built when it is first needed."""
        return Resolver(self.catalogue, self)

    def __getstate__(self) -> dict[str, Any]:
        """Leave the index out of a copy, which can build its own."""
        return {each.name: getattr(self, each.name) for each in fields(self)}

    def with_strengths(self, **strengths: float) -> "Repair":
        """Give a copy with some of `resolve`, `prompt` and `fusion` changed."""
        changed = replace(self, strengths=replace(self.strengths, **strengths))
        vars(changed)["resolver"] = self.resolver
        return changed

    def phrases(self) -> list[tuple[list[Piece], int]]:
        """Give each template in pieces, with its count. A piece with a slot is a gap."""
        return [(template_pieces(template), count) for template, count in self.templates.items()]

    def wordings(self, slot: str) -> dict[str, float]:
        """Give the probability of each of a slot's wordings, the likeliest first."""
        known = [wording for own in self.catalogue.values(slot).values() for wording in own]
        return wording_probabilities(known, self.uses.get(entity_of(slot), {}))

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the values and the phrasing, for cache keys. The strengths are not in it."""
        return content_hash(self.catalogue.to_json(), self.templates, self.uses, self.novelty)

    def to_json(self) -> dict[str, Any]:
        """Give the content of the repair's file as plain data."""
        return _FORMAT.header | {
            "language": self.language,
            "strengths": asdict(self.strengths),
            "check": self.check,
            "novelty": self.novelty,
            "catalogue": self.catalogue.to_json(),
            "templates": self.templates,
            "uses": self.uses,
        }

    @classmethod
    def from_json(cls, document: Any, path: Path) -> "Repair":
        """Rebuild a repair from `to_json`. Errors name `path` as the place."""
        stored = vars(_FORMAT.parse(document, path))
        with located(path):
            stored["language"] = language_named(stored["language"]).code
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


def check_language(repair: Repair) -> Repair:
    """Refuse a repair for another language than the one in force."""
    own, wanted = language_named(repair.language), current_language()
    if own.iso != wanted.iso:
        raise NoisyfsError(f"the repair is for {own.name}, and this is {wanted.name}")
    return repair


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
