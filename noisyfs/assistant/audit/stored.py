"""The part of an audit's JSON that lets a later audit replay it."""

from collections.abc import Mapping, Sequence
from typing import Any, NotRequired

from typing_extensions import TypedDict

from noisyfs.assistant.acceptance import Outcome, judge
from noisyfs.assistant.audit.cases import Case
from noisyfs.assistant.audit.commands import Kind
from noisyfs.core.groups import grouped
from noisyfs.core.versioned import Document, FileFormat, validated
from noisyfs.corpus.catalogue import Catalogue, Value
from noisyfs.language import ENGLISH, language_named
from noisyfs.models.answers import Answer, SlotValue
from noisyfs.repair.rewriting import Edit, Found

KEY_LENGTH = 16  # of a clip's key


class StoredValue(TypedDict):
    """A slot's value. A label's has its place in the text, if that is marked."""

    slot: str
    value: Value
    start: NotRequired[int]
    end: NotRequired[int]
    converted: NotRequired[Value]  # what the NLU makes of it in writing
    unit: NotRequired[str]


class Understood(TypedDict):
    """An intent with its values."""

    intent: str
    values: list[StoredValue]


class Fault(TypedDict):
    """A value that was not right."""

    slot: str
    outcome: Outcome
    expected: Value | None
    got: Value | None
    by: str  # recogniser, repair or NLU


class StoredCase(TypedDict):
    """One hearing of a command, and how the NLU fared on it."""

    voice: str
    preset: str
    take: NotRequired[str]
    clip: NotRequired[str]  # the key of its audio
    heard: str  # what the NLU was given
    recognised: NotRequired[str]  # the recogniser's own text, where a repair changed it
    alternatives: NotRequired[list[str]]
    edits: NotRequired[list[Edit]]  # the repair's
    found: NotRequired[list[Found]]  # its values that no look-up would give
    suggested: NotRequired[list[Found]]
    intent_right: bool
    accepted: bool
    faults: NotRequired[list[Fault]]


class StoredCommand(Understood):
    """A command with its cases: all that is needed to replay it without the corpus."""

    text: str
    id: NotRequired[str]  # of its row, where its slots are marked
    source: NotRequired[str]  # the template or row that it came from
    name: NotRequired[str]  # for a command from outside the corpus
    kind: NotRequired[Kind]
    unlabelled: NotRequired[bool]
    fold: NotRequired[int]
    unscored: NotRequired[str]
    cases: list[StoredCase]


class StoredSpeech(TypedDict):
    """How the hypotheses came about, to tell whether a later audit would hear the same."""

    origin: str  # synthesis, simulated, recordings or hypotheses
    default_engines: bool
    settings_sha256: str


class StoredAudit(TypedDict):
    """What a later audit reads."""

    language: str
    recogniser: str
    presets: list[str]
    speech: StoredSpeech
    repair: str | None  # its name
    repair_sha256: str | None  # None in the first format, which cannot tell today's repairs apart
    repair_listened: bool
    scored_slots: list[str] | None  # None for all that the NLU gives
    heard: dict[str, float | None]
    commands: list[StoredCommand]


class _FailingCase(TypedDict):
    text: str
    heard: str
    expected: Understood
    got: Understood


def _with_faults(document: Document) -> Document:
    """Judge the first format's failing cases, whose answers it listed apart."""
    language = document.get("language", ENGLISH.code)
    faults = {}
    for case in validated(list[_FailingCase], document.get("failing_cases", [])):
        expected, got = answer_of(case["expected"]), answer_of(case["got"])
        judged = judge(expected, got, language_named(str(language)), Catalogue())
        faults[case["text"], case["heard"]] = [
            each._asdict() | {"by": ""} for each in judged if each.outcome != "right"
        ]
    for command in _objects(document.get("commands")):
        for case in _objects(command.get("cases")):
            key = str(command.get("text") or command.get("name")), str(case.get("heard"))
            case["faults"] = faults.get(key, [])
    added = {"language": language, "repair": None, "repair_sha256": None, "repair_listened": False}
    return added | document


def _objects(listed: object) -> list[Document]:
    """The objects of a list. Anything else is left for the validation to name."""
    return [each for each in listed if isinstance(each, dict)] if isinstance(listed, list) else []


FORMAT = FileFormat(
    "noisyfs-audit", "the output of `noisyfs audit --json`", StoredAudit, {1: _with_faults}
)


def answer_of(stored: Understood) -> Answer:
    values = (SlotValue(each["slot"], each["value"]) for each in stored["values"])
    return Answer(stored["intent"], tuple(values))


def understood(answer: Answer) -> Understood:
    values = [StoredValue(slot=each.slot, value=each.value) for each in answer.values]
    return Understood(intent=answer.intent, values=values)


def stored_faults(case: Case) -> list[Fault]:
    return [
        Fault(slot=each.slot, outcome=each.outcome, expected=each.expected, got=each.got, by=by)
        for each, by in case.faults
    ]


def stored_commands(cases: Sequence[Case], folds: Mapping[str, int]) -> list[StoredCommand]:
    found = []
    for command, own in grouped(cases, lambda case: case.command).items():
        row = command.row
        stored: dict[str, Any] = {"text": command.text, **understood(command.label)}
        for value, expected in zip(stored["values"], own[0].expected.values, strict=True):
            if expected.value != value["value"]:
                value |= {"converted": expected.value} | _filled(unit=expected.unit)
        if row:
            places, position = iter(stored["values"]), 0
            for text, slot in row.pieces:
                if slot:
                    next(places).update(start=position, end=position + len(text))
                position += len(text)
            stored["id"] = row.id
        stored |= _filled(
            source=row and row.source,
            name=command.name,
            kind=command.kind != "example" and command.kind,
            unlabelled=command.is_unlabelled,
            unscored=command.unscored,
        )
        if command.group in folds:
            stored["fold"] = folds[command.group]
        found.append(stored | {"cases": list(map(_stored_case, own))})
    return found  # type: ignore[return-value]


def _stored_case(case: Case) -> dict[str, Any]:
    heard, rewriting = case.heard, case.heard.rewriting
    found = rewriting.found if rewriting else []
    return {
        "voice": heard.voice,
        "preset": heard.preset,
        **_filled(take=case.take.name, clip=heard.clip_key[:KEY_LENGTH]),
        "heard": heard.raw,
        **({"recognised": heard.recognised} if heard.recognised != heard.raw else {}),
        **_filled(
            alternatives=heard.alternatives,
            edits=rewriting and list(map(list, rewriting.edits)),
            found=[list(f) for f in found if case.catalogue.resolve(f.slot, f.wording) != f.value],
            suggested=list(map(list, heard.suggested)),
        ),
        "intent_right": case.intent_right,
        "accepted": case.accepted,
        **_filled(faults=stored_faults(case)),
    }


def _filled(**fields: Any) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value}
