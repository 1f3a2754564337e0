"""Chooses the hypotheses that are safe to train on, and maps their values to the canonical ones."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from noisyfs.assistant.safety import OtherIntents, changes_meaning, may_be_another_request
from noisyfs.assistant.synonyms import Synonym, SynonymRule
from noisyfs.core.groups import grouped
from noisyfs.corpus.corpus import Corpus
from noisyfs.corpus.formats.markup import to_rasa
from noisyfs.corpus.utterance import Piece, Slot, Utterance
from noisyfs.hypotheses.hypothesis import HeardValue, Hypothesis
from noisyfs.language.meaning import has_quantity
from noisyfs.language.tokens import tokenise
from noisyfs.language.values import same_value

REASONS = {
    "unchanged": "heard as written",
    "duplicate": "already there",
    "empty": "nothing was heard",
    "slot_lost": "a slot was lost",
    "meaning_changed": "the meaning changed",
    "doubtful_labels": "the labels are doubtful",
    "other_intent": "too close to another intent",
    "other_request": "may be a request of another kind",
    "unsafe_value": "a value was heard as what may be another",
    "no_place": "the file has no place for it",
    "did_harm": "such variants did harm in the check",
}


@dataclass
class Variant:
    """A training row made from a hypothesis."""

    source: Utterance
    heard: Utterance  # its slots carry their canonical values
    synonyms: list[Synonym]  # the wordings that it adds
    hypotheses: list[Hypothesis]  # all that came out as this row

    @property
    def heard_by(self) -> list[str]:
        return list(map(condition_of, self.hypotheses))

    def to_row(self) -> dict[str, Any]:
        return {
            "source_id": self.source.id,
            "source": to_rasa(self.source.pieces),
            "intent": self.source.intent,
            "variant": to_rasa(self.heard.pieces),
            "heard_by": self.heard_by,
        }


@dataclass
class Choice:
    """The variants to add, and each other hypothesis with one of `REASONS`."""

    variants: list[Variant] = field(default_factory=list)
    left_out: list[tuple[str, Hypothesis]] = field(default_factory=list)

    def narrowed(self, keep: Callable[[Variant], Variant | None], reason: str) -> "Choice":
        """The choice with each variant put through `keep`, which drops it by giving None."""
        narrowed = Choice([], list(self.left_out))
        for variant in self.variants:
            if kept := keep(variant):
                narrowed.variants.append(kept)
            else:
                narrowed.left_out.append((reason, variant.hypotheses[0]))
        return narrowed


def condition_of(hypothesis: Hypothesis) -> str:
    """The voice and the acoustic preset behind a hypothesis."""
    return f"{hypothesis.voice}, {hypothesis.preset}"


class VariantChooser:
    """Turns hypotheses of a corpus's rows into variants. `by_type` is as for `SynonymRule`."""

    def __init__(self, corpus: Corpus, by_type: bool) -> None:
        self._rule, self._others = SynonymRule(corpus, by_type), OtherIntents(corpus)
        self._written = {row.tokens for row in corpus}
        self._faults: dict[Hypothesis, str | None] = {}  # each fold asks again

    def choose(self, hypotheses: Sequence[Hypothesis]) -> Choice:
        self._faults |= {h: self._fault(h) for h in hypotheses if h not in self._faults}
        sound = [hypothesis for hypothesis in hypotheses if not self._faults[hypothesis]]
        alike = grouped(sound, lambda hypothesis: hypothesis.heard.tokens)
        # A value that came through unharmed counts too, as a rival for the same words.
        safe = self._rule.choose([value for each in hypotheses for value in each.values])
        chosen: dict[tuple[str, ...], Variant] = {}
        left_out = []
        for hypothesis in hypotheses:
            tokens, fault = hypothesis.heard.tokens, self._faults[hypothesis]
            variant = None if fault else self._variant(hypothesis, safe)
            if variant is None:
                left_out.append((fault or "unsafe_value", hypothesis))
            elif len({each.said.intent for each in alike[tokens]}) > 1:
                left_out.append(("other_intent", hypothesis))
            elif tokens in self._written or tokens in chosen:
                left_out.append(("duplicate", hypothesis))
                if tokens in chosen and chosen[tokens].source == hypothesis.said:
                    chosen[tokens].hypotheses.append(hypothesis)
            else:
                chosen[tokens] = variant
        return Choice(list(chosen.values()), left_out)

    def _fault(self, hypothesis: Hypothesis) -> str | None:
        said, heard, flags = hypothesis.said, hypothesis.heard, hypothesis.projection.flags
        if heard.tokens == said.tokens:
            return "unchanged"
        if flag := next((flag for flag in ("empty", "slot_lost") if flag in flags), None):
            return flag
        if "unrelated" in flags or changes_meaning(said, heard):
            return "meaning_changed"
        if "boundary_unsure" in flags or len(heard.spans) != len(said.spans):
            return "doubtful_labels"
        if self._others.is_near_other_intent(said, heard):
            return "other_intent"
        return "other_request" if may_be_another_request(said, heard) else None

    def _variant(
        self, hypothesis: Hypothesis, safe: dict[tuple[str, ...], Synonym]
    ) -> Variant | None:
        """The hypothesis as a row whose slots lead to the values that were said, if they can."""
        said = hypothesis.said
        sources = zip((slot for _, slot in said.pieces if slot), hypothesis.values, strict=True)
        pieces, added = [], []
        for text, is_slot in hypothesis.heard.pieces:
            piece = Piece(text.replace("\n", " "))
            if is_slot:
                slot, value = next(sources)
                if value.kind == "same":
                    piece = Piece(value.written, slot)
                elif synonym := safe.get(value.heard):
                    piece = Piece(synonym.wording, slot._replace(value=synonym.value))
                    added.append(synonym._replace(slot=slot.label))
                elif known := self._without_synonym(piece.text, slot, value):
                    piece = known
                else:
                    return None
            pieces.append(piece)
        row = Utterance.from_pieces(pieces, said.intent, said.id, said.source or said.text)
        return Variant(said, row, added, [hypothesis])

    def _without_synonym(self, text: str, slot: Slot, value: HeardValue) -> Piece | None:
        """The slot, where its words mean the right value as they stand: "20" for "twenty"."""
        target = self._rule.target(value)
        if self._rule.is_known(value, text):
            is_itself = text.lower() == str(target).lower()
            return Piece(text, slot._replace(value=None if is_itself else target))
        is_number = value.kind == "spelling" and has_quantity(value.heard)
        known = self._rule.catalogue.resolve(value.slot, text)
        if is_number and known is None and same_value(tokenise(str(target)), value.heard):
            return Piece(text, slot._replace(value=None))
        return None
