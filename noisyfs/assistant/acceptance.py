"""Command acceptance: the intent is right, and the resolved slots are exactly the labelled ones."""

from noisyfs.assistant.answers import Answer, SlotValue
from noisyfs.corpus.catalogue import Catalogue
from noisyfs.corpus.corpus import NO_INTENT
from noisyfs.corpus.utterance import Utterance
from noisyfs.language.profile import cached_by_language
from noisyfs.language.tokens import tokenise
from noisyfs.language.values import kept_values


def label_of(row: Utterance, catalogue: Catalogue) -> Answer:
    """The right answer to an utterance, with each slot's canonical value."""
    marked = [(piece.slot.label, piece) for piece in row.pieces if piece.slot]
    return Answer(row.intent, tuple(SlotValue(s, catalogue.value_of(p)) for s, p in marked))


def is_intent_right(label: Answer, answer: Answer) -> bool:
    """Whether the intent matches. A corpus that labels only slots takes any intent."""
    return label.intent in (answer.intent, NO_INTENT)


def recalled(label: Answer, answer: Answer) -> list[bool]:
    """For each labelled value, whether the answer has it, under the right intent."""
    if not is_intent_right(label, answer):
        return [False] * len(label.values)
    return kept_values(_as_tokens(label), _as_tokens(answer))


def is_accepted(label: Answer, answer: Answer) -> bool:
    """Whether the assistant would do just what was asked. An extra slot is an error."""
    return (
        is_intent_right(label, answer)
        and len(label.values) == len(answer.values)
        and all(recalled(label, answer))
    )


def _as_tokens(answer: Answer) -> list[tuple[str, tuple[str, ...]]]:
    return [(each.slot, _tokens(str(each.value))) for each in answer.values]


@cached_by_language(50_000)
def _tokens(value: str) -> tuple[str, ...]:
    return tuple(tokenise(value)) or (value,)
