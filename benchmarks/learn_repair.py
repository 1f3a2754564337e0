"""Learns the repair's weights from model-written domains that our own pipeline speaks.

    NOISYFS_DATA_DIR=... python -m benchmarks.learn_repair [text] [audio] [menu] [spelled]

Each value has a near neighbour, or is hard to hear. Every request is judged twice: by a repair
that lists its value, and by one that lists the neighbour instead. The limits on a change are the
boldest that keep within the aims below, on domains that were left out of the fit. N-best lists of
names, and spelling, are also learned from the tuning half of EVI's callers.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, product
from typing import NamedTuple

import click
import numpy as np

import noisyfs
from benchmarks.callers import tuning_names
from benchmarks.domains.fitting import Example, fit, store
from benchmarks.domains.speech import CachedCheck, Domain, Request, domains, remembered, trip
from benchmarks.learn_spelling import learn_spelled
from noisyfs.core.hashing import Draws
from noisyfs.language import ENGLISH
from noisyfs.repair.decision import Decision, decision
from noisyfs.repair.file import Repair
from noisyfs.repair.proposals import contains
from noisyfs.repair.transcript import Transcript
from noisyfs.repair.weighing import Change, Weighing, rivals

# The most that may be replaced, of neighbours heard rightly and of neighbours misheard.
_AIMS = {"text": (0.015, 0.3), "audio": (0.0125, 0.13)}
_UNLISTED_WEIGHT = 0.5  # so that the probabilities suit a third of the requests being unlisted
_NETWORKS = {"text": (16, 4.0), "audio": (8, 4.0)}  # hidden units, and weight decay
_HALF_MENU_WEIGHT = 0.15  # so that about one value in twenty is off the menu
_MENU_FEATURES = (
    "prompted",
    "plain gain",
    "plain log cost as",
    "bias",
    "changes",
    "drops",
    "heard no",
)
_FOLDS = 3


class Trial(NamedTuple):
    """One request before one repair."""

    domain: str
    request: Request
    kinds: dict[str, str]  # by value: what `kind_of` gives
    weighing: Weighing
    changes: list[Change]
    weight: float


def words(text: str) -> tuple[str, ...]:
    return tuple(ENGLISH.spell_out(ENGLISH.tokenise(text)))


def is_heard(value: str, text: str) -> bool:
    """Whether a text has a value, however it is written."""
    tokens, wanted = ENGLISH.tokenise(text), ENGLISH.tokenise(value)
    places = product(range(len(tokens)), range(1, len(wanted) + 3))
    return any(ENGLISH.same_value(tokens[a : a + size], wanted) for a, size in places)


def kind_of(domain: Domain, repair: Repair, slot: str, value: str, text: str) -> str:
    heard = "right" if is_heard(value, text) else "misheard"
    if value in repair.catalogue.values(slot):
        return f"listed, {heard}"
    return f"{'neighbour' if domain.has_neighbour(slot, value) else 'unlisted'}, {heard}"


def trial(domain: str, repair: Repair, request: Request, kinds: dict, slot: str | None) -> Trial:
    heard = Transcript(request.heard, ENGLISH, request.alternatives, slot)
    weighing = Weighing(repair.resolver.lexicon, repair.resolver.grammar, heard)
    is_listed = any(kind.startswith("listed") for kind in kinds.values())
    weight = 1 if is_listed else _UNLISTED_WEIGHT
    return Trial(
        domain, request, kinds, weighing, weighing.changes() if heard.tokens else [], weight
    )


def spoken_trials(domain: Domain) -> Iterator[tuple[Trial, Repair]]:
    """Try each request on both sides, by a repair with examples or with none."""
    repairs = {key: domain.repair(*key) for key in product((0, 1), (True, False))}
    for request, side in product(domain.requests(listed_every=7), (0, 1)):
        draws = Draws(request.said, side)
        repair = repairs[side, domain.is_ordering or draws.below(3) > 0]
        kinds = {v: kind_of(domain, repair, s, v, request.heard) for s, v in request.values.items()}
        slot = next(iter(request.values)) if draws.below(4) == 0 else None
        yield trial(domain.name, repair, request, kinds, slot), repair


def written_trials(domain: Domain) -> Iterator[Trial]:
    """Right text that Whisper seldom gives: every neighbour, and talk of something else."""
    others = Draws(domain.name).sample(noisyfs.read_corpus("demo"), 24)
    for side in (0, 1):
        repair = domain.repair(side, has_examples=bool(side))
        for request in domain.requests()[side::2]:
            written = request._replace(heard=request.said)
            kinds = {v: kind_of(domain, repair, s, v, v) for s, v in request.values.items()}
            kinds = {v: kind.replace("right", "written") for v, kind in kinds.items()}
            each = trial(domain.name, repair, written, kinds, None)
            yield each._replace(weight=each.weight / 4)
        for row in others[side::2]:
            yield trial(domain.name, repair, Request(row.text, {}, "", row.text), {}, None)


def misspelt_trials(domain: Domain) -> Iterator[Trial]:
    """Listed values as a recogniser may write them when it has heard them well."""
    repairs = [domain.repair(0, has_examples) for has_examples in (False, True)]
    for number, request in enumerate(domain.requests()):
        repair, draws = repairs[number % 2], Draws(request.said, "misspelt")
        slot, value = draws.choice(list(request.values.items()))
        word = max(value.split(), key=len)
        slips = {
            *ENGLISH.respellings(word),
            *(word[:n] + word[n + 1 :] for n in range(3, len(word))),
        }
        # Misspellings that are common enough to be in the word lists matter most.
        usual = ENGLISH.zipf_frequency(word.lower())
        rare = [
            w for w in sorted(slips) if 0 < ENGLISH.zipf_frequency(w.lower()) < min(usual - 1, 2.6)
        ]
        choices = rare or (ENGLISH.respellings(word) if number % 4 < 2 else [])
        if choices and len(word) > 5 and value in repair.catalogue.values(slot):
            text = request.said.replace(word, draws.choice(choices))
            kinds = dict.fromkeys(request.values.values(), "beside a misspelling")
            kinds[value] = "listed, misspelt"
            yield trial(
                domain.name, repair, Request(request.said, request.values, "", text), kinds, None
            )


def demo_trials() -> Iterator[tuple[Trial, Repair]]:
    """A broad assistant, with many slots and short values: each half of its rows on the other."""
    rows = list(noisyfs.read_corpus("demo"))
    heard = trip("clean").hear([trip("clean").request(row.text) for row in rows])
    repairs = [Repair.from_corpus(rows[side::2]) for side in (1, 0)]
    for number, (row, text) in enumerate(zip(rows, heard, strict=True)):
        repair = repairs[number % 2]
        values = {p.slot.label: repair.catalogue.value_of(p) for p in row.pieces if p.slot}
        request = Request(row.text, values, "clean", text.strip())
        yield trial("demo", repair, request, dict.fromkeys(values.values(), "demo"), None), repair


def mismatched_trials(domain: Domain) -> Iterator[tuple[Trial, Repair]]:
    """Text that its recording does not bear out, as when a recogniser makes words up."""
    repair, requests = domain.repair(0), domain.requests()
    for number, request in enumerate(requests[1::8]):
        other = Draws(request.said, "mismatched").choice(requests)
        if number % 4 == 0:
            other = Request("", {}, "silence")
        if set(other.values.values()).isdisjoint(request.values.values()):
            kinds = dict.fromkeys(other.values.values(), "mismatched")
            yield (
                trial(domain.name, repair, other._replace(heard=request.heard), kinds, None),
                repair,
            )


def caller_trials() -> Iterator[Trial]:
    repair, turns = tuning_names()
    slot = next(slot for slot in repair.catalogue.slots if "name" in slot)
    for number, (text, alternatives, value, is_listed) in enumerate(turns):
        kinds = {value: "caller, listed" if is_listed else "caller, unlisted"}
        request = Request(value, {slot: value}, "", text, alternatives)
        yield trial(f"callers {number % _FOLDS}", repair, request, kinds, slot)._replace(weight=1)


def listened(each: Trial, repair: Repair, check: CachedCheck, is_biased: bool) -> Trial:
    """Add what the recording says."""
    weighing, biased = each.weighing, ""
    if is_biased:
        strengths = repair.strengths.prompt, repair.strengths.fusion
        biased = remembered(
            (check.clip, "biased", repair.fingerprint, strengths),
            lambda: repair.resolver.bias.decode(check, *strengths),
        )
    weighed = weighing.weighed(each.changes, decision("text"))
    return each._replace(changes=weighing.listened(weighed, check, biased))


def is_right(each: Trial, change: Change) -> bool:
    values = ({m.value for m in entry.meanings.values()} for entry in change.proposal.entries)
    return all(own & each.kinds.keys() for own in values)


def example(each: Trial) -> Example:
    """Label the changes. Of those that give a value that was said, the one that fits best is it."""
    tokens, said = each.weighing.heard.tokens, words(each.request.said)
    sound, overlap = ENGLISH.sound_of(said), rivals(each.changes)
    before = ENGLISH.sound_of(tokens).distance(sound)
    gains, harms = {}, []
    for number, change in enumerate(each.changes):
        start, end, new, _, _ = change.proposal
        harms.append(contains(said, words(" ".join(tokens[start:end]))))
        if is_right(each, change):
            after = ENGLISH.sound_of(tokens[:start] + new + tokens[end:]).distance(sound)
            gains[number] = before - after
    was_said = np.zeros(len(harms), bool)
    for number in sorted(gains, key=lambda n: -gains[n]):
        was_said[number] = gains[number] > 0 and not (overlap[number] & was_said).any()
    features = [change.features for change in each.changes]
    return Example(features, overlap, was_said, harms, each.weight)


def outcomes(trials: Sequence[Trial], rule: Decision) -> dict[str, float]:
    """By kind of value: the share that were mended if listed, or else that were replaced."""
    hits, counts = Counter[str](), Counter[str]()
    for each in trials:
        made: list[Change] = []
        for change in each.changes:
            is_safe = change.is_allowed and rule.is_safe(change.said, change.harm)
            if is_safe and not (made and rivals([change, *made])[0, 1:].any()):
                made.append(change)
        given = {m.value for c in made for e in c.proposal.entries for m in e.meanings.values()}
        wrong = [change for change in made if not is_right(each, change)]
        for value, kind in each.kinds.items():
            counts[kind] += 1
            if kind in ("listed, misheard", "listed, misspelt", "caller, listed"):
                hits[kind] += value in given
            elif len(each.kinds) == 1:
                hits[kind] += bool(wrong)
            else:
                hits[kind] += any(_is_over(each, change, value) for change in wrong)
    return {kind: hits[kind] / counts[kind] for kind in sorted(counts)}


def _is_over(each: Trial, change: Change, value: str) -> bool:
    """In an order with several values, whether a change is of this one."""
    slot = each.weighing.grammar.entities[change.slot]
    return each.request.values.get(slot) == value


def learn(evidence: str, trials: Sequence[Trial]) -> Decision:
    """Fit a decision, and choose its limits from fits that each leave some domains out."""
    examples, names = list(map(example, trials)), sorted({each.domain for each in trials})
    unseen: list[Trial] = []
    for fold in range(_FOLDS):
        left_out = names[fold::_FOLDS]
        kept = [e for e, t in zip(examples, trials, strict=True) if t.domain not in left_out]
        rule = fit(kept, *_NETWORKS[evidence])
        for each in (each for each in trials if each.domain in left_out):
            changes = each.weighing.weighed(each.changes, rule)
            unseen.append(each._replace(changes=[c for c in changes if c.said > 0.3]))
    rule, results = fit(examples, *_NETWORKS[evidence]), {}
    for said, harm in product(
        np.arange(0.5, 0.9, 0.05), (0.005, 0.01, 0.02, 0.03, 0.05, 0.07, 0.1, 0.15, 0.2)
    ):
        limits = {"least_said": round(float(said), 2), "most_harm": harm}
        shares = outcomes(unseen, replace(rule, **limits))
        harms = shares["neighbour, right"], shares["neighbour, misheard"]
        if all(share <= aim for share, aim in zip(harms, _AIMS[evidence], strict=True)):
            results[shares["listed, misheard"]] = limits, shares
    limits, shares = results[max(results)]
    print(evidence, limits, {kind: round(100 * share, 1) for kind, share in shares.items()})
    return replace(rule, **limits)


def heard_trials() -> Iterator[tuple[Trial, Repair]]:
    return chain(*map(spoken_trials, domains("training")), demo_trials())


def checked_trials() -> Iterator[tuple[Trial, Repair]]:
    return chain(heard_trials(), *map(mismatched_trials, domains("training")))


def text_trials() -> list[Trial]:
    unspoken = (kind(d) for kind in (written_trials, misspelt_trials) for d in domains("training"))
    return [*(each for each, _ in heard_trials()), *chain(*unspoken), *caller_trials()]


def audio_trials(heard: Iterable[tuple[Trial, Repair]], is_biased: bool = False) -> list[Trial]:
    trials, check = [], None
    for each, repair in heard:
        request = each.request
        clip = f"{request.said}, {request.preset}"
        if not check or (check.clip, check.text) != (clip, request.heard):
            check = CachedCheck(clip, request.samples, request.heard)
        if each.weighing.heard.tokens and (not is_biased or each.weighing.is_in_doubt()):
            trials.append(listened(each, repair, check, is_biased))
    return trials


def order_trials() -> Iterator[tuple[Trial, Repair]]:
    """Each order before the whole menu, and before half of it."""
    for domain in (domain for domain in domains("training") if domain.is_ordering):
        repairs = [domain.repair(side) for side in (None, 0, 1)]
        for number, request in enumerate(domain.requests()):
            for repair, weight in (
                (repairs[0], 1),
                (repairs[1 + number // 2 % 2], _HALF_MENU_WEIGHT),
            ):
                values = request.values.items()
                kinds = {v: kind_of(domain, repair, s, v, request.heard) for s, v in values}
                each = trial(domain.name, repair, request, kinds, None)
                yield each._replace(weight=weight), repair


def learn_menu() -> Decision:
    """Orders are few, so this is a logistic regression on Whisper's scores and little else."""
    examples = list(map(example, audio_trials(order_trials(), is_biased=True)))
    kept = [
        each._replace(
            features=[
                {k: v for k, v in own.items() if k.startswith(_MENU_FEATURES)}
                for own in each.features
            ]
        )
        for each in examples
    ]
    return replace(fit(kept, units=0, decay=1.0), least_said=0.5, most_harm=0.5)


LEARNERS = {
    "text": lambda: learn("text", text_trials()),
    "audio": lambda: learn("audio", audio_trials(checked_trials())),
    "menu": learn_menu,
    "spelled": learn_spelled,
}


@click.command(help=__doc__)
@click.argument("parts", nargs=-1, type=click.Choice(list(LEARNERS)))
def main(parts: Sequence[str]) -> None:
    for evidence in parts or LEARNERS:
        store(evidence, LEARNERS[evidence]())
        decision.cache_clear()


if __name__ == "__main__":
    main()
