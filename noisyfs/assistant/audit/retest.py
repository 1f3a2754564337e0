"""Asks the NLU again, to tell a change in the NLU from the chance in its answers.

A case that differs from the baseline may owe that to chance, now or when the baseline was made.
Either way, an NLU that has not changed gives the baseline's outcome again sooner or later.
"""

import logging
import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import cycle, islice

from noisyfs.assistant.audit.cases import RECOGNISER, Case
from noisyfs.assistant.audit.comparison import CasePair
from noisyfs.assistant.nlu import NluUnderTest
from noisyfs.core.groups import grouped
from noisyfs.core.hashing import content_hash

logger = logging.getLogger(__name__)

_TRIAL_REQUESTS = 200  # an NLU that varies in 1 answer of 50 shows it 98 times in 100
_ROUND = 10  # requests for one text at a time
# An outcome is gone for good if it has not come back in this many times the requests that the NLU
# takes to vary once; but within these limits.
_PATIENCE, _FEWEST_REQUESTS, _MOST_REQUESTS = 12, 40, 200
_AT_LENGTH = 5  # texts that are asked about so often at once
_SELDOM = 0.35  # of the answers; an outcome that comes back more often is not the rare one
_LEVEL = 0.005  # the chance allowed to a fault that several texts share

IsChanged = Callable[[CasePair], bool]


@dataclass(eq=False)
class _Suspect:
    """The changed cases that were heard as one text."""

    pairs: list[CasePair]
    asked: int = 0
    as_before: int = 0

    @property
    def is_gone(self) -> bool:
        """Whether the baseline's outcome has not come back. One right answer may be luck.

        Where the recogniser alone is at fault, the luck may have been the baseline's.
        """
        before, after = self.pairs[0]
        is_misheard = before.heard == after.heard.raw and _passes_on(after)
        return self.as_before <= before.accepted and not is_misheard


def _passes_on(case: Case) -> bool:
    """Whether the NLU only gave back, as it was written, a value that the recogniser got wrong."""
    text = case.heard.raw.casefold()
    return bool(case.faults) and all(
        culprit == RECOGNISER and each.got is not None and str(each.got).casefold() in text
        for each, culprit in case.faults
    )


def variation(nlu: NluUnderTest, pairs: Sequence[CasePair]) -> float:
    """The share of answers that come out otherwise when asked again. Changed cases go first."""
    if nlu.kind == "model":
        return 0.0
    ordered = sorted(pairs, key=lambda pair: content_hash(pair.after.heard.raw))
    ordered.sort(key=lambda pair: not (pair.is_broken or pair.is_fixed))
    distinct = {pair.after.heard.raw: pair.after for pair in ordered if pair.after.heard.raw}
    cases = list(islice(cycle(distinct.values()), _TRIAL_REQUESTS))
    logger.info("Asking the NLU again, to see whether it repeats its answers.")
    again = _asked_again(nlu, cases)
    differs = [_outcome(old) != _outcome(new) for old, new in zip(cases, again, strict=True)]
    return sum(differs) / max(len(differs), 1)


def _asked_again(nlu: NluUnderTest, cases: Sequence[Case]) -> list[Case]:
    answers = nlu.ask_again([case.heard.raw for case in cases])
    return [replace(case, answer=answer) for case, answer in zip(cases, answers, strict=True)]


def _outcome(case: Case) -> object:
    return case.answer.intent, [(e.slot, e.outcome, e.is_harmful and e.got) for e in case.judged]


def lasting(
    nlu: NluUnderTest, pairs: Sequence[CasePair], is_changed: IsChanged, varies: float
) -> list[CasePair]:
    """Those of the changed pairs whose change is not chance, in an NLU that `varies` so often."""
    by_text = grouped(filter(is_changed, pairs), lambda pair: pair.after.heard.raw)
    real = [_Suspect(by_text.pop(""))] if "" in by_text else []  # no NLU is asked about silence
    suspects = list(map(_Suspect, by_text.values()))

    def ask(chosen: Sequence[_Suspect], times: int) -> None:
        asked = [suspect for suspect in chosen for _ in range(times)]
        cases = _asked_again(nlu, [suspect.pairs[0].after for suspect in asked])
        for suspect, case in zip(asked, cases, strict=True):
            suspect.asked += 1
            suspect.as_before += not is_changed(CasePair(suspect.pairs[0].before, case))

    ask(suspects, 2)
    ask([suspect for suspect in suspects if suspect.as_before < 2], _ROUND)
    seldom = [suspect for suspect in suspects if suspect.as_before <= _SELDOM * suspect.asked]
    if not (shared := _shared_faults(seldom, pairs)):  # for want of evidence, it may be
        ask(seldom[: 2 * _AT_LENGTH], _FEWEST_REQUESTS - _ROUND)
        shared = _shared_faults(seldom, pairs)
    real += shared
    most = min(max(_PATIENCE / varies, _FEWEST_REQUESTS), _MOST_REQUESTS)
    while waiting := [s for s in suspects if s.is_gone and s not in real]:
        if shared or waiting[0].asked >= most:  # one change is proved, so its like are believed
            real += waiting
            break
        ask(waiting[:_AT_LENGTH], _ROUND)
    return [pair for suspect in real for pair in suspect.pairs]


def _shared_faults(suspects: Sequence[_Suspect], pairs: Sequence[CasePair]) -> list[_Suspect]:
    """The suspects with a fault that the baseline was spared in more texts than luck explains."""
    texts = Counter(
        fault
        for case in {pair.after.heard.raw: pair.after for pair in pairs}.values()
        for fault in _faults(case)
    )
    real = []
    for fault, count in texts.items():
        own = [suspect for suspect in suspects if fault in _faults(suspect.pairs[0].after)]
        luck = (sum(s.as_before for s in own) + 1) / (sum(s.asked for s in own) + 2)
        if len(own) > 1 and _binomial_tail(len(own), count, luck) <= _LEVEL:
            real += own
    return list(dict.fromkeys(real))


def _faults(case: Case) -> set[tuple[object, ...]]:
    return {(each.slot, each.outcome, each.got) for each, _ in case.faults}


def _binomial_tail(least: int, trials: int, chance: float) -> float:
    """The chance of at least so many successes."""

    def log_chance(count: int) -> float:
        ways = math.lgamma(trials + 1) - math.lgamma(count + 1) - math.lgamma(trials - count + 1)
        return ways + count * math.log(chance) + (trials - count) * math.log1p(-chance)

    return sum(math.exp(log_chance(count)) for count in range(least, trials + 1))
