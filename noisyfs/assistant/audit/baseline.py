"""Opens an earlier audit's JSON, to replay its cases and compare with how they fared."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from noisyfs.assistant.acceptance import Judged
from noisyfs.assistant.audit.commands import Command, Take
from noisyfs.assistant.audit.comparison import EarlierCase
from noisyfs.assistant.audit.stored import FORMAT, StoredCase, StoredCommand, answer_of
from noisyfs.core.errors import NoisyfsError, listing, located, problem_lines
from noisyfs.core.textfiles import read_json
from noisyfs.corpus.corpus import Corpus
from noisyfs.corpus.utterance import Slot, Utterance, cut_at
from noisyfs.hypotheses.hypothesis import Hypothesis
from noisyfs.language import Language, check_same_language, language_named
from noisyfs.models.answers import Answer, SlotValue
from noisyfs.repair.rewriting import Rewriting
from noisyfs.speech.interfaces import Alternative

logger = logging.getLogger(__name__)


class AuditBaseline:
    """An earlier audit, with the labels that its commands had then.

    Attributes:
        takes: Each with what the recogniser wrote.
        earlier: How each take fared.
        converted: What was expected of each command, with the NLU's conversions.
        folds: The fold of each group, if it was cross-validated.
    """

    def __init__(self, path: Path, language: Language) -> None:
        if path.is_file() and not path.stat().st_size:
            raise NoisyfsError(f"{path} is empty. Send --json to another file than the baseline.")
        document = read_json(path)
        if isinstance(document, dict) and "overview" in document and "format" not in document:
            raise NoisyfsError(
                f"{path} is from a noisyfs that kept no cases. Make it again with `audit --json`."
            )
        self.path, self.stored = path, FORMAT.parse(document, path)
        own = language_named(self.stored["language"])
        check_same_language(str(path), own, "the corpus", language)
        self.takes: list[Take] = []
        self.earlier: list[EarlierCase] = []
        self.converted: dict[Command, Answer] = {}
        self.folds: dict[str, int] = {}
        for number, stored in enumerate(self.stored["commands"], 1):
            with located(f"{path} is damaged: command {number}"):
                command = _command(stored, language)
            self.converted[command] = _converted(stored)
            if "fold" in stored:
                self.folds[command.group] = stored["fold"]
            self.takes += (_take(command, c, self.stored["recogniser"]) for c in stored["cases"])
            self.earlier += map(_earlier, stored["cases"])
        if not self.takes:
            raise NoisyfsError(f"{path} is damaged: it has no cases")

    def mended(self, hypotheses: Sequence[Hypothesis]) -> list[Hypothesis]:
        """Its takes' hypotheses as its repair left them, so that it need not run again."""
        cases = (case for command in self.stored["commands"] for case in command["cases"])
        return [
            replace(
                each,
                raw=case["heard"],
                unrepaired=each.raw,
                rewriting=Rewriting(
                    case["heard"],
                    case.get("edits", []),
                    case.get("found", []),
                    case.get("suggested", []),
                ),
                listened=self.stored["repair_listened"],
            )
            for each, case in zip(hypotheses, cases, strict=True)
        ]

    def log_changes(self, corpus: Corpus) -> None:
        """Say how the corpus has moved on, since the replay keeps the baseline's labels."""
        labels = {(row.tokens, row.intent, row.tags) for row in corpus}
        labelled = [c for c in self.converted if c.kind == "example" and not c.is_unlabelled]
        rows = [command.row for command in labelled if command.row]
        if gone := [r.text for r in rows if (r.tokens, r.intent, r.tags) not in labels]:
            logger.warning(
                f"{len(gone):,} of the baseline's commands have left the corpus or changed their "
                f"labels, and are replayed as they were: {listing(map(repr, gone), 3)}. "
                "If that was meant, make a new baseline."
            )
        new = sorted({row.intent for row in corpus} - {c.label.intent for c in labelled})
        if new and labelled:
            logger.warning(
                f"Not tested, since the baseline lacks them: the intents {listing(new)}."
            )

    def require(self, missing: Sequence[Take]) -> None:
        """Refuse to go on without some of its takes, since the rest would prove too little."""
        if missing:
            names = [f"{t.command.text or t.command.name!r} ({t.condition})" for t in missing]
            raise NoisyfsError(
                f"these speech options do not give {len(missing):,} of the {len(self.takes):,} "
                f"cases in {self.path}. Use the options that made it, or none to replay what it "
                f"heard:{problem_lines(names, 3)}"
            )


def _command(stored: StoredCommand, language: Language) -> Command:
    text, is_unlabelled, row = stored["text"], stored.get("unlabelled", False), None
    if "id" in stored:
        slots = [
            (start, end, Slot(v["slot"], None if v["value"] == text[start:end] else v["value"]))
            for v in stored["values"]
            if "start" in v or not is_unlabelled
            for start, end in [(v.get("start", 0), v.get("end", 0))]
        ]
        names = stored["intent"], stored["id"], stored.get("source", "")
        row = Utterance.from_pieces(cut_at(text, slots), *names, language=language)
        if len(row.spans) != len(slots):
            raise NoisyfsError("one of its slots holds no word")
    return Command(
        answer_of(stored),
        language,
        text,
        row,
        stored.get("name", ""),
        stored.get("unscored", ""),
        stored.get("kind", "example"),
        is_unlabelled,
    )


def _converted(stored: StoredCommand) -> Answer:
    values = (
        SlotValue(each["slot"], each.get("converted", each["value"]), unit=each.get("unit", ""))
        for each in stored["values"]
    )
    return Answer(stored["intent"], tuple(values))


def _take(command: Command, stored: StoredCase, recogniser: str) -> Take:
    text, others = stored.get("recognised", stored["heard"]), stored.get("alternatives")
    heard = Hypothesis(
        command.said,
        text,
        recogniser,
        voice=stored["voice"],
        preset=stored["preset"],
        nbest=[Alternative(each) for each in (text, *others)] if others else (),
        clip_key=stored.get("clip", ""),
    )
    return Take(command, heard.request, stored.get("take", ""), heard)


def _earlier(stored: StoredCase) -> EarlierCase:
    faults = stored.get("faults", [])
    judged = [Judged(f["slot"], f["outcome"], f["expected"], f["got"]) for f in faults]
    return EarlierCase(stored["heard"], stored["intent_right"], stored["accepted"], judged)
