"""Chooses the hypotheses that are safe to train on, and maps their values to the canonical ones."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from noisyfs.assistant.safety import OtherIntents, changes_meaning, safe_synonyms
from noisyfs.core.groups import grouped
from noisyfs.corpus.formats.markup import to_rasa
from noisyfs.corpus.utterance import Piece, Utterance
from noisyfs.hypotheses.hypothesis import HeardValue, Hypothesis
from noisyfs.language.tokens import text_key, tokenise

Wordings = dict[tuple[str, ...], str]  # canonical values, by the tokens that stand for them
REASONS = {
    "unchanged": "heard as written",
    "duplicate": "already there",
    "empty": "nothing was heard",
    "slot_lost": "a slot was lost",
    "meaning_changed": "the meaning changed",
    "doubtful_labels": "the labels are doubtful",
    "unsafe_value": "a value was heard as what may be another",
    "other_intent": "too close to another intent",
    "no_place": "the file has no place for it",
}


@dataclass
class Variant:
    source: Utterance
    heard: Utterance  # its slots carry their canonical values
    synonyms: list[HeardValue]  # the wordings that it adds
    heard_by: list[str] = field(default_factory=list)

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
    variants: list[Variant] = field(default_factory=list)
    left_out: list[tuple[str, Hypothesis]] = field(default_factory=list)  # each with one of REASONS


def listener(hypothesis: Hypothesis) -> str:
    return f"{hypothesis.voice}, {hypothesis.preset}"


def wordings_of(corpus: Iterable[Utterance]) -> Wordings:
    marked = [(text, slot.value) for row in corpus for text, slot in row.pieces if slot]
    own = {tuple(tokenise(value)): value for _, value in marked if value}
    return own | {tuple(tokenise(text)): value or text for text, value in marked}


def choose(
    hypotheses: Sequence[Hypothesis], corpus: Sequence[Utterance], known: Wordings
) -> Choice:
    """`known` holds every wording that the user's file has for a value."""
    others, choice = OtherIntents(corpus), Choice()
    faults = [_fault(hypothesis, others) for hypothesis in hypotheses]
    sound = [hypothesis for hypothesis, fault in zip(hypotheses, faults, strict=True) if not fault]
    # A value that came through unharmed elsewhere counts too, as a rival for the same words.
    safe = safe_synonyms(
        [value for hypothesis in hypotheses for value in hypothesis.values], corpus
    )
    readings = grouped(sound, lambda hypothesis: hypothesis.heard.tokens)
    written = {row.tokens for row in corpus}
    chosen: dict[tuple[str, ...], Variant] = {}
    for hypothesis, fault in zip(hypotheses, faults, strict=True):
        tokens, changed = (
            hypothesis.heard.tokens,
            [v for v in hypothesis.values if v.kind != "same"],
        )
        new = [value for value in changed if value.heard not in known]
        if not fault and not all(_maps_back(value, known, safe) for value in changed):
            fault = "unsafe_value"
        if not fault and len({h.said.intent for h in readings[tokens]}) > 1:
            fault = "other_intent"
        if not fault and (tokens in written or tokens in chosen):
            fault = "duplicate"
            if tokens in chosen and chosen[tokens].source == hypothesis.said:
                chosen[tokens].heard_by.append(listener(hypothesis))
        if fault:
            choice.left_out.append((fault, hypothesis))
        else:
            chosen[tokens] = Variant(
                hypothesis.said, _mapped(hypothesis, known), new, [listener(hypothesis)]
            )
    choice.variants = list(chosen.values())
    return choice


def _fault(hypothesis: Hypothesis, others: OtherIntents) -> str | None:
    said, heard, flags = hypothesis.said, hypothesis.heard, hypothesis.projection.flags
    if heard.tokens == said.tokens:
        return "unchanged"
    if flag := next((flag for flag in ("empty", "slot_lost") if flag in flags), None):
        return flag
    if "unrelated" in flags or changes_meaning(said, heard):
        return "meaning_changed"
    if "boundary_unsure" in flags:
        return "doubtful_labels"
    return "other_intent" if others.is_near_other_intent(said, heard) else None


def _maps_back(value: HeardValue, known: Wordings, safe: dict[tuple[str, ...], HeardValue]) -> bool:
    if value.heard in known:
        return value.kind == "spelling" or text_key(known[value.heard]) == text_key(value.canonical)
    return value.heard in safe


def _mapped(hypothesis: Hypothesis, known: Wordings) -> Utterance:
    """A wording that the file already has keeps its value, since a synonym holds everywhere."""
    sources = zip(
        (slot for _, slot in hypothesis.said.pieces if slot), hypothesis.values, strict=True
    )
    pieces = []
    for text, slot in hypothesis.heard.pieces:
        text = text.replace("\n", " ")
        if slot:
            slot, value = next(sources)
            canonical = value.canonical if value.kind == "same" else known.get(value.heard)
            canonical = canonical or value.canonical
            is_plain = slot.value is None and tuple(tokenise(canonical)) == value.heard
            slot = slot._replace(value=None if is_plain or canonical == text else canonical)
        pieces.append(Piece(text, slot))
    return Utterance.from_pieces(pieces, hypothesis.said.intent, hypothesis.said.id)
