"""Stores an audit's cases in its JSON, and replays them as the baseline of a later audit."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, NotRequired

from typing_extensions import TypedDict

from noisyfs.assistant.answers import Answer, SlotValue
from noisyfs.assistant.audit.cases import Case, Command, Trial
from noisyfs.core.errors import NoisyfsError, listing, located, problem_lines
from noisyfs.core.groups import grouped
from noisyfs.core.textfiles import read_json
from noisyfs.core.versioned import FileFormat
from noisyfs.corpus.corpus import Corpus
from noisyfs.corpus.utterance import Slot, Utterance, cut_at

logger = logging.getLogger(__name__)


class StoredValue(TypedDict):
    """A labelled slot, with its place in the text if that is marked."""

    slot: str
    value: str | int | float
    start: NotRequired[int]
    end: NotRequired[int]


class StoredCase(TypedDict):
    """One hearing of a command, and how the NLU fared on it."""

    voice: str
    preset: str
    take: NotRequired[str]
    clip: NotRequired[str]  # the key of its audio
    heard: str  # what the NLU was given
    recognised: NotRequired[str]  # the recogniser's own text, where a repair changed it
    alternatives: NotRequired[list[str]]
    intent_right: bool
    accepted: bool


class StoredCommand(TypedDict):
    """A command with its cases: all that is needed to replay it without the corpus."""

    text: str
    intent: str
    values: list[StoredValue]
    id: NotRequired[str]  # of its row, for a command of the corpus
    source: NotRequired[str]  # the template or row that it came from
    name: NotRequired[str]  # for a command from outside the corpus
    fold: NotRequired[int]
    unscored: NotRequired[str]
    cases: list[StoredCase]


class StoredSpeech(TypedDict):
    """How the hypotheses came about, to tell whether a later audit would hear the same."""

    origin: str  # synthesis, simulated, recordings or hypotheses
    default_engines: bool
    settings_sha256: str
    bias_sha256: str | None  # of the repair that the recogniser was given


class StoredAudit(TypedDict):
    """The part of an audit's JSON that a later audit reads."""

    recogniser: str
    presets: list[str]
    speech: StoredSpeech
    scored_slots: list[str]
    heard: dict[str, float | None]
    commands: list[StoredCommand]


FORMAT = FileFormat("noisyfs-audit", "the output of `noisyfs audit --json`", StoredAudit)


class Outcome(NamedTuple):
    """How a case fared in the audit that this one is compared with."""

    heard: str
    intent_right: bool
    accepted: bool


def stored_commands(trials: Sequence[Trial], folds: Mapping[str, int]) -> list[StoredCommand]:
    found = []
    for command, own in grouped(trials, lambda trial: trial.command).items():
        row, stored = command.row, {"text": command.text, "intent": command.label.intent}
        stored["values"] = stored_values(command.label)
        if row:
            places, position = iter(stored["values"]), 0
            for text, slot in row.pieces:
                if slot:
                    next(places).update(start=position, end=position + len(text))
                position += len(text)
            stored["id"] = row.id
        stored |= _filled(source=row and row.source, name=command.name, unscored=command.unscored)
        if command.group in folds:
            stored["fold"] = folds[command.group]
        found.append(stored | {"cases": list(map(_stored_case, own))})
    return found  # type: ignore[return-value]


def stored_values(answer: Answer) -> list[StoredValue]:
    return [StoredValue(slot=each.slot, value=each.value) for each in answer.values]


def _stored_case(trial: Trial) -> dict[str, Any]:
    case, heard = trial.case, trial.damage.heard
    return {
        "voice": case.voice,
        "preset": case.preset,
        **_filled(take=case.take, clip=case.clip_key, alternatives=list(case.alternatives)),
        "heard": heard,
        **({"recognised": case.recognised} if case.recognised != heard else {}),
        "intent_right": trial.intent_right,
        "accepted": trial.accepted,
    }


def _filled(**fields: Any) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value}


class Baseline:
    """An earlier audit: its commands with the labels that they had then, its cases and outcomes."""

    def __init__(self, path: Path) -> None:
        if path.is_file() and not path.stat().st_size:
            raise NoisyfsError(f"{path} is empty. Send --json to another file than the baseline.")
        document = read_json(path)
        if isinstance(document, dict) and "overview" in document and "format" not in document:
            raise NoisyfsError(
                f"{path} is from a noisyfs that kept no cases. Make it again with `audit --json`."
            )
        self.path, self.stored = path, FORMAT.parse(document, path)
        self.commands: list[Command] = []
        self.cases: list[Case] = []
        self.outcomes: list[Outcome] = []
        self.folds: dict[str, int] = {}
        for number, stored in enumerate(self.stored["commands"], 1):
            with located(f"{path} is damaged: command {number}"):
                self.commands.append(command := _command(stored))
            if "fold" in stored:
                self.folds[command.group] = stored["fold"]
            for case in stored["cases"]:
                self.cases.append(_case(command, case))
                self.outcomes.append(Outcome(case["heard"], case["intent_right"], case["accepted"]))
        if not self.cases:
            raise NoisyfsError(f"{path} is damaged: it has no cases")

    def log_changes(self, corpus: Corpus) -> None:
        """Say how the corpus has moved on, since the replay keeps the baseline's labels."""
        labels = {(row.tokens, row.intent, row.tags) for row in corpus}
        rows = [command.row for command in self.commands if command.row]
        if gone := [r.text for r in rows if (r.tokens, r.intent, r.tags) not in labels]:
            logger.warning(
                f"{len(gone):,} of the baseline's commands have left the corpus or changed their "
                f"labels, and are replayed as they were: {listing(map(repr, gone), 3)}. "
                "If that was meant, make a new baseline."
            )
        if new := sorted({row.intent for row in corpus} - {c.label.intent for c in self.commands}):
            logger.warning(
                f"Not tested, since the baseline lacks them: the intents {listing(new)}."
            )

    def same_cases(self, cases: Sequence[Case]) -> list[Case]:
        """Of the cases that were heard afresh, the baseline's own, in its order."""
        by_key = {case.key: case for case in cases}
        self.require([case for case in self.cases if case.key not in by_key])
        return [replace(by_key[case.key], command=case.command) for case in self.cases]

    def require(self, missing: Sequence[Case]) -> None:
        """Refuse to go on without some of its cases, since the rest would prove too little."""
        if missing:
            names = [f"{c.command.text or c.command.name!r} ({c.condition})" for c in missing]
            raise NoisyfsError(
                f"these speech options do not give {len(missing):,} of the {len(self.cases):,} "
                f"cases in {self.path}. Use the options that made it, or none to replay what it "
                f"heard:{problem_lines(names, 3)}"
            )


def _command(stored: StoredCommand) -> Command:
    text, intent, values, row = stored["text"], stored["intent"], stored["values"], None
    if "id" in stored:
        slots = [
            (start, end, Slot(v["slot"], None if v["value"] == text[start:end] else v["value"]))
            for v in values
            for start, end in [(v.get("start", 0), v.get("end", 0))]
        ]
        pieces = cut_at(text, slots)
        row = Utterance.from_pieces(pieces, intent, stored["id"], stored.get("source", ""))
        if len(row.spans) != len(values):
            raise NoisyfsError("one of its slots holds no word")
    label = Answer(intent, tuple(SlotValue(each["slot"], each["value"]) for each in values))
    return Command(label, text, row, stored.get("name", ""), stored.get("unscored", ""))


def _case(command: Command, stored: StoredCase) -> Case:
    return Case(
        command,
        stored.get("recognised", stored["heard"]),
        stored["voice"],
        stored["preset"],
        stored.get("take", ""),
        tuple(stored.get("alternatives", ())),
        stored.get("clip", ""),
    )
