"""Gives a text its three answers: what is mended, what is suggested, and what is left alone."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from itertools import repeat
from typing import TYPE_CHECKING

import numpy as np

from noisyfs.core.hashing import content_hash
from noisyfs.repair.decision import decision
from noisyfs.repair.grammar import Grammar
from noisyfs.repair.known import known_values
from noisyfs.repair.lattice import Lattice
from noisyfs.repair.lexicon import Entry, Lexicon, Tokens, wording_probabilities
from noisyfs.repair.proposals import exact_matches
from noisyfs.repair.rewriting import Edit, Found, Rewriting, edited
from noisyfs.repair.spelled import spelled_values
from noisyfs.repair.strengths import Strengths
from noisyfs.repair.transcript import Transcript
from noisyfs.repair.usage import Usage
from noisyfs.repair.weighing import Change, Weighing

if TYPE_CHECKING:
    from noisyfs.repair.bias import Bias
    from noisyfs.repair.listening import WhisperCheck
    from noisyfs.speech.audio import Audio

_MENU_VALUES, _MENU_WORDS = 2, 150  # the least in a mean request; the most in a catalogue
_LEAST_SUGGESTED, _MOST_SUGGESTED = 0.005, 5  # a probability; and a number, for each stretch


class Resolver:
    """Holds what is worked out once for an assistant: its lexicon, its grammar and its bias."""

    def __init__(self, lexicon: Lexicon, usage: Usage, grammar: Grammar | None = None) -> None:
        self.lexicon, self._usage = lexicon, usage
        self.remembered = lru_cache(256)(self.rewrite)  # an NLU's span is asked about twice
        if grammar:
            self.grammar = grammar

    @cached_property
    def grammar(self) -> Grammar:
        return Grammar(self._usage, self.lexicon)

    @cached_property
    def fingerprint(self) -> str:
        return content_hash(self.lexicon.catalogue.to_json(), *self._usage.counts().values())

    def evidence(self, tokens: Tokens, slots: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """As `Repair.evidence`."""
        grammar, columns = self.grammar, list(map(self.grammar.number, slots))
        lattice = Lattice(grammar, tokens, exact_matches(self.lexicon, tokens), grammar.novelty)
        emissions, new = lattice.emissions[:, :, columns], lattice.unlisted[:, :, columns]
        ratios = np.subtract(emissions, new, out=np.zeros_like(new), where=np.isfinite(new))
        posteriors = lattice.on_topic * lattice.posteriors()[:, :, columns]
        return ratios + np.log(grammar.novelty[columns]), posteriors

    def wordings(self, slot: str) -> Mapping[str, float]:
        """Give the probability of each of a slot's wordings, the likeliest first."""
        known = [text for own in self.lexicon.catalogue.values(slot).values() for text in own]
        return wording_probabilities(known, self._usage.uses.get(slot, {}))

    @cached_property
    def is_menu(self) -> bool:
        """Whether requests combine values from lists that are short enough to be Whisper's prompt.

        Only there does a biased search find values that the search by sound does not.
        """
        templates = self._usage.templates
        values = sum(template.count("{") * count for template, count in templates.items())
        words = sum(map(len, self.lexicon.words.values()))
        return values >= _MENU_VALUES * max(sum(templates.values()), 1) and words <= _MENU_WORDS

    @cached_property
    def bias(self) -> "Bias":
        from noisyfs.repair.bias import Bias

        return Bias(self.grammar, {slot: self.wordings(slot) for slot in self.grammar.entities})

    def rewrite(
        self,
        heard: Transcript,
        strengths: Strengths,
        preferred: Sequence[Entry] = (),
        audio: "Audio | None" = None,
    ) -> Rewriting:
        """Mend a text, in parts if it is long. With `audio`, the recording decides."""
        parts: Iterable[tuple[int, WhisperCheck | None]]
        if audio is None:
            parts = zip(heard.cuts(), repeat(None))
        else:
            from noisyfs.repair.listening import checks

            parts = checks(audio, heard)
        whole, start = Rewriting(""), 0
        for end, check in parts:
            text = heard.text[start:end]
            own = heard if text == heard.text else replace(heard, text=text, alternatives=())
            whole = whole.followed_by(self._rewrite(own, strengths, preferred, check), start)
            start = end
        return whole

    def _rewrite(
        self,
        heard: Transcript,
        strengths: Strengths,
        preferred: Sequence[Entry],
        check: "WhisperCheck | None",
    ) -> Rewriting:
        if not (heard.tokens and self.grammar.slots):
            return Rewriting(heard.text)
        choices, overruled = _Choices(heard), set[int]()
        spelling = heard.text, heard.alternatives, heard.slot, preferred
        for each in spelled_values(self.lexicon, *spelling) if strengths.resolve else ():
            found = Found(each.slot, each.value, each.wording, *each[:2], each.probability)
            choices.offer([found], Edit(*each[:2], each.wording), each.is_safe)
            if each.overrules and (stretch := heard.stretch(each.start, each.end)):
                overruled.update(range(*stretch))
        searches = bool(strengths.resolve) and len(overruled) < len(heard.tokens)
        weighing = Weighing(self.lexicon, self.grammar, heard, preferred, searches, overruled)
        rule = decision("text")
        changes = weighing.with_listed_answer(weighing.weighed(weighing.changes(), rule))
        if check:
            biased = ""
            if (strengths.prompt or strengths.fusion) and self.is_menu and weighing.is_in_doubt():
                biased = self.bias.decode(check, strengths.prompt, strengths.fusion)
            rule = decision("menu" if biased else "audio")
            changes = weighing.weighed(weighing.listened(changes, check, biased), rule)
        for change in changes:
            is_safe = rule.is_safe(change.said, change.harm, strengths.resolve or 1)
            is_safe &= change.is_allowed and change.meaning.value is not None
            edit = weighing.edit(change) if is_safe or change.said > _LEAST_SUGGESTED else None
            if edit:
                choices.offer(list(_values_of(weighing, change, edit)), edit, is_safe)
        for found in known_values(weighing, changes):
            wording = found.wording if strengths.resolve else heard.text[found.start : found.end]
            edit = Edit(found.start, found.end, wording)
            choices.offer([found._replace(wording=wording)], edit, found.probability > 0.5)
        return choices.rewriting()


class _Choices:
    """Gathers values, of which the first safe one takes each stretch of the text."""

    def __init__(self, heard: Transcript) -> None:
        self._heard = heard
        self._edits: list[Edit] = []
        self._found: list[Found] = []
        self._doubtful: list[Found] = []

    def offer(self, values: Sequence[Found], edit: Edit, is_safe: bool) -> None:
        if is_safe and not any(_overlap(edit, other) for other in self._edits):
            self._edits.append(edit)
            self._found += values
        elif len(values) == 1:
            self._doubtful += values

    def rewriting(self) -> Rewriting:
        suggested: list[Found] = []
        for each in sorted(self._doubtful, key=lambda found: -found.probability):
            taken = [other for other in self._found if _overlap(each, other)]
            rivals = [other for other in suggested if _overlap(each, other)]
            # A known value inside one that was found is no rival to it.
            is_possible = not taken or each.probability + taken[0].probability < 1.05
            is_new = all(other[:2] != each[:2] for other in (*taken, *rivals))
            if is_possible and is_new and len(rivals) < _MOST_SUGGESTED:
                suggested += [each] * (each.probability > _LEAST_SUGGESTED)
        text, edits = edited(self._heard.text, self._edits, self._heard.language)
        return Rewriting(text, edits, sorted(self._found, key=lambda f: f.start), suggested)


def _overlap(first: Edit | Found, second: Edit | Found) -> bool:
    return first.start < second.end and second.start < first.end


def _values_of(weighing: Weighing, change: Change, edit: Edit) -> Iterator[Found]:
    start, end, _, entries, _ = change.proposal
    for entry in entries:
        slot = weighing.slot_of(start, end, entry)
        value, wording, _ = entry.meanings[weighing.grammar.entities[slot]]
        wording = edit.replacement if len(entries) == 1 else wording
        yield Found(weighing.grammar.slots[slot], value, wording, *edit[:2], change.said)
