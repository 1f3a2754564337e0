"""Chooses what an audit's page shows, and the clips that it plays."""

import io
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
import soundfile

from noisyfs.assistant import synonyms
from noisyfs.assistant.audit import wording
from noisyfs.assistant.audit.baseline import Outcome
from noisyfs.assistant.audit.cases import Case, Trial
from noisyfs.assistant.audit.comparison import case_row, direction
from noisyfs.assistant.audit.findings import Findings
from noisyfs.assistant.audit.harm import HARMS, by_value, mentions_in
from noisyfs.assistant.audit.sources import CaseSource
from noisyfs.core.groups import grouped, in_turn
from noisyfs.core.progress import progress
from noisyfs.core.store import Store
from noisyfs.language.profile import current_language
from noisyfs.language.tokens import tokenise
from noisyfs.projection.differences import Stretch, line_up
from noisyfs.report.pages import render_page
from noisyfs.speech.audio import SAMPLE_RATE

_EXAMPLES = 30  # of each kind; the JSON lists them all
_COMPRESSION = 0.87  # 24 kbit/s, so a command takes about 7 kB


class Example(NamedTuple):
    """A trial that the page shows in full."""

    trial: Trial
    said: Sequence[str]  # tokens; none where there is no transcript
    heard: Sequence[str]
    stretches: list[Stretch]
    expected: str
    got: str
    heard_before: str | None  # where it differs


def render(
    found: Findings, trials: Sequence[Trial], before: Sequence[Outcome], source: CaseSource
) -> str:
    """The page. `before` has the earlier outcome of each trial, if there is a comparison."""
    earlier = dict(zip(trials, before, strict=False))
    kinds = {
        "failing": [t for t in trials if not (t.accepted or t.command.unscored)],
        "broken": [trial for trial, old in earlier.items() if direction(old, trial) < 0],
        "fixed": [trial for trial, old in earlier.items() if direction(old, trial) > 0],
    }
    examples = {
        kind: [_example(trial, earlier.get(trial)) for trial in _varied(own, found["presets"])]
        for kind, own in kinds.items()
    }
    value_trials = _value_trials(trials, found["presets"])
    shown = [*value_trials.values(), *(each.trial for own in examples.values() for each in own)]
    return render_page(
        "audit.html",
        unit="Word" if current_language().has_spaces else "Character",
        title=f"What speech recognition breaks in {found['corpus']}",
        notes=[wording.describe_speech(found), *wording.caveats(found)],
        harms={kind: name for kind, (_, name) in HARMS.items()},
        examples=examples,
        value_trials=value_trials,
        clips=_clips([trial.case for trial in shown], source),
        embedded=set(),
        exports=synonyms.exports(found["synonyms"], found["vocabulary"]),
        **found,
    )


def _quietness(trial: Trial, presets: Sequence[str]) -> int:
    """Lower for the conditions named first, where a mistake is easiest to judge by ear."""
    return presets.index(trial.case.preset) if trial.case.preset in presets else 0


def _varied(trials: Iterable[Trial], presets: Sequence[str]) -> list[Trial]:
    """One trial of a command, from each intent in turn; first those that recognition broke."""

    def order(trial: Trial) -> tuple[bool, bool, int]:
        return not trial.intent_broke, not any(trial.damage.harms), _quietness(trial, presets)

    worst = [min(own, key=order) for own in grouped(trials, lambda trial: trial.command).values()]
    by_intent = grouped(sorted(worst, key=order), lambda trial: trial.command.label.intent)
    return list(islice(in_turn(by_intent.values()), _EXAMPLES))


def _example(trial: Trial, before: Outcome | None) -> Example:
    row, text = trial.command.row, trial.damage.heard
    said, heard = row.tokens if row else tokenise(trial.command.text), trial.damage.tokens
    stretches = line_up(said, heard) if said else []
    case = case_row(trial)
    expected, got = wording.describe_answer(case["expected"]), wording.describe_answer(case["got"])
    heard_before = before.heard if before and before.heard != text else None
    return Example(trial, said, heard, stretches, expected, got, heard_before)


def _value_trials(trials: Sequence[Trial], presets: Sequence[str]) -> dict[tuple[str, str], Trial]:
    """For each misheard value, by slot and wording, a trial with its most harmful mishearing."""
    chosen = {}
    for group in by_value(mentions_in(trials)):
        if misheard := [mention for mention in group if mention.harm]:
            counts = Counter(mention.value.heard for mention in misheard)
            worst = min(
                misheard,
                key=lambda m: (-m.cost, -counts[m.value.heard], _quietness(m.trial, presets)),
            )
            chosen[group[0].value.slot, group[0].value.written] = worst.trial
    return chosen


def _clips(cases: Iterable[Case], source: CaseSource) -> dict[str, bytes]:
    """The MP3 of each case that has audio, by its clip's key."""
    store, distinct = Store("audit-clips"), {case.clip_key: case for case in cases if case.clip_key}
    clips = {key: clip for key in distinct if (clip := store.get(key))}
    missing = [case for key, case in distinct.items() if key not in clips]
    with progress("Clips for the page", len(missing)) as advance:
        for case, samples in zip(missing, source.audio(missing), strict=False):
            store.put(case.clip_key, clips.setdefault(case.clip_key, _mp3(samples)))
            advance(1)
    return clips


def _mp3(samples: np.ndarray) -> bytes:
    buffer, filled = io.BytesIO(), np.append(np.clip(samples, -1, 1), 0)
    rate = {"bitrate_mode": "CONSTANT", "compression_level": _COMPRESSION}
    soundfile.write(buffer, filled, SAMPLE_RATE, format="MP3", **rate)
    return buffer.getvalue()
