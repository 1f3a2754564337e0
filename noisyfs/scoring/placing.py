"""Puts the values that a model gave for a query's text on the query's tokens."""

from noisyfs.core.spans import Span, tags_of
from noisyfs.corpus.utterance import Utterance
from noisyfs.language.tokens import fold, locate
from noisyfs.models.answers import NOTHING, Answer, SlotValue
from noisyfs.scoring.outcomes import BAD_ANSWER, UNPLACED_VALUE, TaggedAnswer

_LONGEST_RESPELLING = 8  # tokens


def placed(answer: Answer | None, query: Utterance) -> TaggedAnswer:
    """Turn an answer into tags. None stands for a bad answer, which is wrong in every way."""
    spans, faults = list[Span](), [] if answer else [BAD_ANSWER]
    for value in answer.values if answer else ():
        places = [
            (start, end)
            for start, end in _places(value, query)
            if all(end <= taken.start or taken.end <= start for taken in spans)
        ]
        # Words that occur twice are taken in the order of the answer.
        later = [place for place in places if not spans or place[0] >= spans[-1].end]
        if places and value.slot:
            spans.append(Span(value.slot, *(later or places)[0]))
        else:
            faults.append(UNPLACED_VALUE)
    tags = tuple(tags_of(spans, len(query.tokens)))
    return TaggedAnswer((answer or NOTHING).intent, tags, tuple(faults))


def _places(value: SlotValue, query: Utterance) -> list[tuple[int, int]]:
    """Find a value by its characters, or else by its words, or else as `20` finds "twenty"."""
    if value.start is not None and value.end is not None:
        ranges = enumerate(locate(query.text, query.tokens) or ())
        if inside := [n for n, (start, end) in ranges if start < value.end and value.start < end]:
            return [(inside[0], inside[-1] + 1)]
    language, tokens = query.language, list(map(fold, query.tokens))
    if not (words := list(map(fold, language.tokenise(str(value.value))))):
        return []
    count = len(tokens)
    if exact := [(n, n + len(words)) for n in range(count) if tokens[n : n + len(words)] == words]:
        return exact
    stretches = (
        (n, n + k) for k in range(1, _LONGEST_RESPELLING + 1) for n in range(count - k + 1)
    )
    return [
        (start, end) for start, end in stretches if language.same_value(tokens[start:end], words)
    ]
