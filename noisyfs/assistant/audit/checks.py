"""Stops an audit whose figures would mean nothing, and says why."""

import logging
from collections.abc import Collection, Sequence

from noisyfs.assistant.audit.baseline import AuditBaseline
from noisyfs.assistant.audit.commands import Command
from noisyfs.assistant.audit.gate import GateFailure
from noisyfs.assistant.audit.options import AuditOptions
from noisyfs.assistant.nlu import NluUnderTest
from noisyfs.core.errors import NoisyfsError, listing
from noisyfs.corpus.catalogue import entity_of
from noisyfs.corpus.corpus import NO_INTENT, Corpus
from noisyfs.repair.file import Repair

logger = logging.getLogger(__name__)

_MOST_TRIED = 50  # texts, before an NLU is taken to name no intent at all


def prepare_nlu(nlu: NluUnderTest, commands: Collection[Command], options: AuditOptions) -> None:
    """Check that the NLU suits the commands and the limits. With no labels, all its slots count."""
    if any(command.is_unlabelled for command in commands):
        if nlu.needs_fitting:
            raise NoisyfsError(
                "these requests have no labels, so no model can be fitted or scored by them. To "
                "see what changes when they are heard, name your NLU: --endpoint, --llm or --model."
            )
        nlu.slots = None
    slots = nlu.slots
    if slots is not None and (
        unknown := [slot for slot in options.limited_slots if entity_of(slot) not in slots]
    ):
        raise NoisyfsError(
            f"there is a limit for {listing(sorted(unknown))}, but the slots are: "
            f"{listing(sorted(slots), 30) or 'none'}"
        )


def check_answers(nlu: NluUnderTest, commands: Sequence[Command], corpus: Corpus) -> None:
    """Find out before any slow work whether the NLU answers, and whether it names intents."""
    texts = [*dict.fromkeys(c.text for c in commands if c.text)] or [row.text for row in corpus]
    nlu.check(texts[0])
    needs_intents = any(c.is_unlabelled or c.label.intent != NO_INTENT for c in commands)
    if nlu.kind != "endpoint" or not needs_intents or nlu.answers(texts[:1])[0].has_intent:
        return
    answers = nlu.answers(texts[:_MOST_TRIED])
    has_values = commands[0].is_unlabelled and any(answer.values for answer in answers)
    if not has_values and not any(answer.has_intent for answer in answers):
        raise NoisyfsError(
            f"{nlu.name} gave no intent for any of {len(answers):,} written requests: its "
            "`intent.name` is always null, so nothing could be scored and no gate could fail. A "
            "Rasa Pro (CALM) bot answers so, since it gives commands in place of intents. Use "
            "--model with a class whose parse(text) gives the flow as the intent."
        )


def with_missing_repair(
    failures: list[GateFailure], baseline: AuditBaseline, repair: Repair | None
) -> list[GateFailure]:
    """Name the cause of the failures, where the baseline had a repair and this audit has none."""
    if repair or not (name := baseline.stored["repair"]):
        return failures
    message = (
        f"the repair is missing: {baseline.path.name} was made with the repair {name}. Give it "
        "with --repair, or make a new baseline without it."
    )
    if not failures:
        logger.warning(message[0].upper() + message[1:])
    return [GateFailure(intent=None, message=message)] if failures else []
