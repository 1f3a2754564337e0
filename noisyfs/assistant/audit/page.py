"""Chooses what an audit's page shows, and the clips that it plays."""

import io
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
import soundfile

from noisyfs.assistant import synonyms
from noisyfs.assistant.acceptance import has_wrong_value
from noisyfs.assistant.audit import wording
from noisyfs.assistant.audit.cases import Case
from noisyfs.assistant.audit.comparison import CasePair, case_row
from noisyfs.assistant.audit.findings import Findings
from noisyfs.assistant.audit.harm import HARMS, by_value, mentions_in
from noisyfs.assistant.audit.scores import counted
from noisyfs.assistant.audit.stored import KEY_LENGTH, Fault
from noisyfs.assistant.audit.values import wrong_values
from noisyfs.core.groups import grouped, in_turn
from noisyfs.core.progress import progress
from noisyfs.core.store import Store
from noisyfs.hypotheses.hypothesis import Hypothesis
from noisyfs.hypotheses.mending import Clips
from noisyfs.projection.differences import Stretch, line_up
from noisyfs.report.pages import render_page
from noisyfs.speech.audio import SAMPLE_RATE

_EXAMPLES = 30  # of each kind; the JSON lists them all
_WRONG_VALUES = 100
_COMPRESSION = 0.87  # 24 kbit/s, so a command takes about 7 kB


class ShownCase(NamedTuple):
    """A case that the page shows in full."""

    case: Case
    said: Sequence[str]  # tokens; none where there is no transcript
    heard: Sequence[str]
    stretches: list[Stretch]
    expected: str
    got: str
    faults: list[Fault]
    heard_before: str | None  # where it differs


def render(
    found: Findings,
    cases: Sequence[Case],
    again: Sequence[Case],
    pairs: Sequence[CasePair],
    clips: Clips | None,
) -> str:
    """The page. `again` are the further cases of tied values, and `pairs` those of a comparison."""
    earlier = {pair.after: pair.before.heard for pair in pairs}
    kinds = {
        "failing": [case for case in counted(cases) if not case.accepted],
        "broken": [pair.after for pair in pairs if pair.is_broken],
        "fixed": [pair.after for pair in pairs if pair.is_fixed],
    }
    examples = {
        kind: [_shown(case, earlier.get(case)) for case in _varied(own, found["presets"])]
        for kind, own in kinds.items()
    }
    value_cases = _value_cases([*cases, *again], found["presets"])
    wrong_cases = wrong_values(cases)[:_WRONG_VALUES]
    played = [*value_cases.values(), *(case for _, case in wrong_cases)]
    played += (each.case for own in examples.values() for each in own)
    return render_page(
        "audit.html",
        unit="Word" if cases[0].command.language.has_spaces else "Character",
        title=f"What speech recognition breaks in {found['corpus']}",
        notes=[wording.describe_speech(found), *wording.caveats(found)],
        coverage_note=wording.describe_coverage(found),
        repair_note=wording.describe_expectation(found),
        deployment_names=wording.DEPLOYMENTS,
        describe_fault=wording.describe_fault,
        harms={kind: name for kind, (_, name) in HARMS.items()},
        examples=examples,
        value_cases=value_cases,
        wrong_cases=wrong_cases,
        clips=_clips([case.heard for case in played], clips),
        key_length=KEY_LENGTH,
        embedded=set(),
        exports=synonyms.exports(found["synonyms"], found["vocabulary"]),
        **found,
    )


def _quietness(case: Case, presets: Sequence[str]) -> int:
    """Lower for the conditions named first, where a mistake is easiest to judge by ear."""
    return presets.index(case.heard.preset) if case.heard.preset in presets else 0


def _varied(cases: Iterable[Case], presets: Sequence[str]) -> list[Case]:
    """One case of a command, from each intent in turn; first those with a wrong value."""

    def order(case: Case) -> tuple[bool, bool, bool, int]:
        is_harmless, is_intact = not has_wrong_value(case.judged), not any(case.damage.harms)
        return is_harmless, not case.intent_broke, is_intact, _quietness(case, presets)

    worst = [min(own, key=order) for own in grouped(cases, lambda case: case.command).values()]
    by_intent = grouped(sorted(worst, key=order), lambda case: case.command.label.intent)
    return list(islice(in_turn(by_intent.values()), _EXAMPLES))


def _shown(case: Case, heard_before: str | None) -> ShownCase:
    said, heard, row = case.command.said.tokens, case.damage.tokens, case_row(case)
    stretches = line_up(said, heard, case.command.language) if said else []
    expected, got = wording.describe_answer(row["expected"]), wording.describe_answer(row["got"])
    before = None if heard_before == case.heard.raw else heard_before
    return ShownCase(case, said, heard, stretches, expected, got, row["faults"], before)


def _value_cases(cases: Sequence[Case], presets: Sequence[str]) -> dict[tuple[str, str], Case]:
    """For each misheard value, by slot and wording, a case with its most harmful mishearing."""
    chosen = {}
    for group in by_value(mentions_in(cases)):
        if misheard := [mention for mention in group if mention.harm]:
            counts = Counter(mention.value.heard for mention in misheard)
            worst = min(
                misheard,
                key=lambda m: (-m.cost, -counts[m.value.heard], _quietness(m.case, presets)),
            )
            chosen[group[0].value.slot, group[0].value.written] = worst.case
    return chosen


def _clips(hypotheses: Iterable[Hypothesis], audio: Clips | None) -> dict[str, bytes]:
    """The MP3 of each hypothesis that has audio, by its clip's key."""
    store = Store("audit-clips")
    distinct = {each.clip_key[:KEY_LENGTH]: each for each in hypotheses if each.clip_key}
    clips = {key: clip for key in distinct if (clip := store.get(key))}
    missing = {key: each for key, each in distinct.items() if key not in clips}
    if audio:
        with progress("Clips for the page", len(missing)) as advance:
            for key, samples in zip(missing, audio(list(missing.values())), strict=True):
                store.put(key, clips.setdefault(key, _mp3(samples)))
                advance(1)
    return clips


def _mp3(samples: np.ndarray) -> bytes:
    buffer, filled = io.BytesIO(), np.append(np.clip(samples, -1, 1), 0)
    rate = {"bitrate_mode": "CONSTANT", "compression_level": _COMPRESSION}
    soundfile.write(buffer, filled, SAMPLE_RATE, format="MP3", **rate)
    return buffer.getvalue()
