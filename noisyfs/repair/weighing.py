"""Weighs the changes that could be made to one text, by the text and then by its recording."""

import math
from collections.abc import Iterable, Sequence, Set
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from noisyfs.corpus.catalogue import entity_of
from noisyfs.repair import guards
from noisyfs.repair.decision import Decision, chances
from noisyfs.repair.features import text_features
from noisyfs.repair.grammar import Grammar
from noisyfs.repair.lattice import Lattice
from noisyfs.repair.lexicon import Entry, Lexicon, Meaning
from noisyfs.repair.proposals import Proposal, by_sound, contains, exact_matches, from_hypothesis
from noisyfs.repair.rewriting import Edit
from noisyfs.repair.transcript import Transcript

if TYPE_CHECKING:
    from noisyfs.repair.listening import WhisperCheck

# Every slot is taken to be this open. People ask for what is not listed, even in a closed one.
_NOVELTY = 0.3
_MOST_RIVAL = 0.25  # with another value any likelier than this, beside its own, a change is a guess
_PREFERENCE = math.log(10)  # a caller's own value is taken to be ten times as likely as another
# What is worth Whisper's time: the likeliest few changes of each stretch, and of the whole clip.
_LEAST_CHECKED, _CHECKED_RIVALS, _MOST_CHECKED = 0.004, 3, 12
_LEAST_ANSWER = 0.2  # below it, the text itself is likelier to be a name that is not listed
_LEAST_ON_TOPIC = 0.01  # for a biased search


class Change(NamedTuple):
    """A proposal, with all that is known for and against it.

    Attributes:
        slot: The place in the grammar's slots of its first value's slot.
        is_allowed: Whether the evidence at hand could justify it. If not, it is only suggested.
        said: The probability that its words were said, here or over a few words more or less.
        harm: The probability that it would replace words that were heard rightly.
    """

    proposal: Proposal
    slot: int
    meaning: Meaning
    features: dict[str, float]
    is_allowed: bool
    said: float = 0.0
    harm: float = 0.0


def rivals(changes: Sequence[Change]) -> np.ndarray:
    """Which changes cannot both be right: they overlap, and neither has the other's value too."""
    starts, ends = np.array([change.proposal[:2] for change in changes], int).reshape(-1, 2).T
    overlap = (starts[:, None] < ends) & (starts < ends[:, None])
    for row, whole in enumerate(changes):
        for column, part in enumerate(changes if len(whole.proposal.entries) > 1 else ()):
            if row != column and part.proposal.entries[0] in whole.proposal.entries:
                overlap[row, column] = overlap[column, row] = False
    return overlap


class Weighing:
    """One text, with the values that it holds as it stands, and the changes that it invites.

    Args:
        preferred: The entries of this caller's values.
        searches: Whether to search by sound, and not only for exact wordings.
        spelled: The places of the tokens that a spelling has settled.

    Attributes:
        known: The stretches that are a listed value, however it is written.
    """

    def __init__(
        self,
        lexicon: Lexicon,
        grammar: Grammar,
        heard: Transcript,
        preferred: Sequence[Entry] = (),
        searches: bool = True,
        spelled: Set[int] = frozenset(),
    ) -> None:
        self.lexicon, self.grammar, self.heard = lexicon, grammar, heard
        self._preferred = {(e.tokens, slot) for e in preferred for slot in e.meanings}
        exact = exact_matches(lexicon, heard.tokens, preferred)
        same, self._proposals = by_sound(lexicon, heard, exact, preferred) if searches else ([], [])
        self._spelled = spelled
        self.known = [match for match in (*exact, *same) if self._is_open(match.start, match.end)]

    def _is_open(self, start: int, end: int) -> bool:
        """Whether a stretch may be a value: it is no part of a spelling, nor half of a number."""
        is_spelled = not self._spelled.isdisjoint(range(start, end))
        return not (is_spelled or guards.cuts_number(self.heard, start, end))

    @cached_property
    def lattice(self) -> Lattice:
        novelty = np.full(len(self.grammar.slots), _NOVELTY)
        return Lattice(self.grammar, self.heard.tokens, self.known, novelty)

    def slot_of(self, start: int, end: int, entry: Entry) -> int:
        """Choose a slot for a wording at some stretch: the one asked for, or else by phrasing."""
        labels, entities = self.grammar.slots, self.grammar.entities
        slots = [n for name in entry.meanings for n in self.grammar.slots_of.get(name, ())]
        if len(slots) == 1:
            return slots[0]
        asked, contexts = self.heard.slot or "", self.lattice.context(start, end)

        def merit(slot: int) -> tuple[bool, bool, bool, float]:
            is_asked = labels[slot] == asked, entities[slot] == entity_of(asked)
            fit = contexts[slot] + entry.meanings[entities[slot]].log_probability
            return *is_asked, (entry.tokens, entities[slot]) in self._preferred, fit

        return max(sorted(slots), key=merit)

    def changes(self, proposals: Iterable[Proposal] | None = None) -> list[Change]:
        """Describe some proposals from the text; by default, those that were found by sound."""
        heard, lexicon, described = self.heard, self.lexicon, []
        for proposal in self._proposals if proposals is None else proposals:
            start, end, _, entries, _ = proposal
            if not self._is_open(start, end):
                continue
            # One listed value is never made another, but a very near one is worth suggesting.
            replaces_known = guards.replaces_known(proposal, self.known)
            same_place = [match.entry for match in self.known if match[:2] == (start, end)]
            if replaces_known and not same_place:
                continue
            slot = self.slot_of(start, end, entries[0])
            known = lexicon, self.grammar, heard, self.lattice, self.known
            features = text_features(*known, proposal, slot)
            features["replaces known"] = any(entry not in entries for entry in same_place)
            features["changes meaning"] = guards.changes_meaning(heard, proposal, lexicon)
            features["changes unit"] = guards.changes_unit(heard, proposal)
            features["drops sound"] = guards.drops_sound(heard, proposal, lexicon)
            features["may be cut off"] = guards.may_be_cut_off(heard, proposal, lexicon, self.known)
            meaning = entries[0].meanings[self.grammar.entities[slot]]
            described.append(
                Change(proposal, slot, meaning, features, guards.text_allows(features))
            )
        return described

    def weighed(self, changes: Sequence[Change], decision: Decision) -> list[Change]:
        """Give each change its probability and its best stretch, in the order to try them."""
        if not changes:
            return []
        overlap = rivals(changes)
        log_odds = decision.log_odds([change.features for change in changes])
        if self._preferred:
            log_odds[:, 0] = self._favoured(changes, log_odds[:, 0], overlap)
        is_second = [guards.is_second_guess(change.features) for change in changes]
        log_odds[is_second, 0] = log_odds[is_second, 0].clip(max=math.log(0.5))
        said, harm = chances(log_odds, overlap)
        names: dict[object, int] = {}
        values = np.array([names.setdefault(_outcome(c), len(names)) for c in changes])
        alike = overlap & (values[:, None] == values)
        totals = np.minimum(alike @ said, 1 - harm).tolist()
        kept: list[int] = []
        for n in np.argsort(-said, kind="stable").tolist():
            if not alike[n, kept].any():
                kept.append(n)
        kept.sort(key=lambda n: (-len(changes[n].proposal.entries), -totals[n]))
        is_tied = ((overlap & ~alike) * totals).max(axis=1) > _MOST_RIVAL * np.array(totals)
        return [
            changes[n]._replace(
                is_allowed=changes[n].is_allowed and not is_tied[n],
                said=totals[n],
                harm=float(harm[n]),
            )
            for n in kept
        ]

    def _favoured(
        self, changes: Sequence[Change], log_odds: np.ndarray, overlap: np.ndarray
    ) -> np.ndarray:
        """Favour the caller's values over other values, but never over real words as they stand."""
        entities = self.grammar.entities
        own = [(c.proposal.tokens, entities[c.slot]) in self._preferred for c in changes]
        favoured = log_odds + _PREFERENCE * np.array(own)
        growth = np.log((overlap @ np.exp(favoured)) / (overlap @ np.exp(log_odds)))
        is_doubted = [c.features["heard no word"] > c.features["said no word"] for c in changes]
        return favoured - np.where(is_doubted, 0, growth)

    def with_listed_answer(self, weighed: Sequence[Change]) -> list[Change]:
        """If the text lacks the slot asked for, trust the first hypothesis that is just its value.

        On the half of EVI's callers that is for tuning, it was right 64 times in 69.
        """
        entity = entity_of(self.heard.slot or "")
        if any(entity in match.entry.meanings for match in self.known):
            return list(weighed)
        entries = map(self.lexicon.get, self.heard.other_tokens if entity else ())
        answer = next((entry for entry in entries if entry and entity in entry.meanings), None)
        for change in weighed:
            is_whole = change.proposal[:2] == (0, len(self.heard.tokens))
            is_whole &= change.said > _LEAST_ANSWER
            if (
                is_whole
                and change.proposal.entries == (answer,)
                and guards.text_allows(change.features)
            ):
                trusted = change._replace(is_allowed=True, said=max(change.said, 0.5), harm=0)
                return [trusted, *(other for other in weighed if other is not change)]
        return list(weighed)

    def edit(self, change: Change) -> Edit:
        start, end, _, _, text = change.proposal
        return Edit(*self.heard.place(start, end), text or change.meaning.wording)

    def is_in_doubt(self) -> bool:
        """Whether a text that may be a request has words that are not the assistant's."""
        inside = {n for match in self.known for n in range(match.start, match.end)}
        others = {token for n, token in enumerate(self.heard.tokens) if n not in inside}
        return self.lattice.on_topic > _LEAST_ON_TOPIC and not others <= self.grammar.carrier_words

    def listened(
        self, weighed: Sequence[Change], check: "WhisperCheck", biased: str = ""
    ) -> list[Change]:
        """Check the likeliest changes against the recording, and those of a `biased` hypothesis."""
        other = Transcript(biased, self.heard.language)
        proposals = (
            from_hypothesis(self.lexicon, self.heard, self.known, other) if other.tokens else ()
        )
        kept = self.changes(filter(self._is_in_grammar, proposals))
        by_bias = {change.proposal[:3] for change in kept}
        for change in weighed:
            others = sum(change.proposal.overlaps(each.proposal) for each in kept)
            is_new = not (change.features["replaces known"] or change.proposal[:3] in by_bias)
            # "mocha" is no rival to the "iced mocha" that the biased search has found there.
            is_new &= not any(
                _is_within(change.proposal, each.proposal) for each in kept[: len(by_bias)]
            )
            if is_new and change.said > _LEAST_CHECKED and others < _CHECKED_RIVALS:
                kept.append(change)
        del kept[_MOST_CHECKED:]
        checked, words = [], " ".join(other.tokens)
        scores = check.features(list(map(self.edit, kept))) if kept else []
        for change, own in zip(kept, scores, strict=True):
            features, entries = change.features | own, change.proposal.entries
            if biased:
                features["bias proposes it"] = change.proposal[:3] in by_bias
                features["bias has the values"] = all(" ".join(e.tokens) in words for e in entries)
            is_allowed = guards.audio_allows(features)
            checked.append(change._replace(features=features, is_allowed=is_allowed))
        return checked

    def _is_in_grammar(self, proposal: Proposal) -> bool:
        """Whether a proposal has nothing but values and the examples' own words."""
        listed = [token for entry in proposal.entries for token in entry.tokens]
        return all(
            token in listed or token in self.grammar.carrier_words for token in proposal.tokens
        )


def _is_within(part: Proposal, whole: Proposal) -> bool:
    """Whether one proposal has only a piece of one of another's values, in the same place."""
    longer = (entry.tokens for entry in whole.entries if entry.tokens != part.tokens)
    return part.overlaps(whole) and any(contains(tokens, part.tokens) for tokens in longer)


def _outcome(change: Change) -> object:
    """What tells changes apart for the assistant: their values, whichever wording they have."""
    entries, value = change.proposal.entries, change.meaning.value
    return value if value is not None and len(entries) == 1 else tuple(e.tokens for e in entries)
