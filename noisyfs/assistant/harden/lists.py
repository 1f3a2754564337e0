"""Lets a bare list of values stand in for an assistant, with a look-up in place of its NLU."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from statistics import median

from noisyfs.core.errors import NoisyfsError
from noisyfs.core.records import is_json_lines
from noisyfs.core.textfiles import UnrecognisedFileError
from noisyfs.corpus.catalogue import Catalogue, Value, read_catalogue
from noisyfs.corpus.corpus import NO_INTENT, Corpus
from noisyfs.corpus.languages import refuse_doubt
from noisyfs.language import ENGLISH, Language, language_named
from noisyfs.language.detection import other_language
from noisyfs.models.answers import Answer, SlotValue

_LIST_SUFFIXES = (".txt", ".csv", ".tsv", ".xlsx", ".json", ".jsonl", ".ndjson")
_LONGEST_WORDING = 12  # tokens
_MOST_WORDS = 6  # in a list's usual value; longer lines are sentences that lack their labels


def values_in(path: Path, not_a_corpus: NoisyfsError) -> Catalogue:
    """Read the values of a file that is no corpus, or say what is wrong with it."""
    if not path.is_file() or path.suffix.lower() not in _LIST_SUFFIXES:
        raise not_a_corpus
    is_unknown = isinstance(not_a_corpus, UnrecognisedFileError)
    if not is_unknown and (path.suffix.lower() == ".xlsx" or not is_json_lines(path)):
        raise not_a_corpus
    try:
        listed = read_catalogue(path)
    except NoisyfsError as error:
        is_faulty_list = is_unknown and not isinstance(error, UnrecognisedFileError)
        raise (error if is_faulty_list else not_a_corpus) from None
    if median(wording.count(" ") + 1 for _, _, wording in listed.entries()) > _MOST_WORDS:
        raise not_a_corpus
    return listed


def corpus_of_values(listed: Catalogue, name: Path, language: str | None) -> Corpus:
    """A corpus that lists these values, and has no rows."""
    if not language and (found := other_language([text for *_, text in listed.entries()], ENGLISH)):
        refuse_doubt(f"{name} seems to be in {found.name}", found)
    return Corpus([], listed=listed, language=language_named(language or ENGLISH))


class LookUp:
    """The NLU of an assistant with no examples: it finds the values that are written exactly."""

    def __init__(self, catalogue: Catalogue, language: Language) -> None:
        self._catalogue, self._language = catalogue, language

    def answers(self, texts: Iterable[str]) -> list[Answer]:
        return [Answer(NO_INTENT, tuple(self._values(text))) for text in texts]

    def _values(self, text: str) -> Iterator[SlotValue]:
        tokens, done = self._language.tokenise(text), 0
        for start, end, slot, value in self.stretches(tokens):
            if start >= done:
                yield SlotValue(slot, value, *self._language.value_range(text, tokens, start, end))
                done = end

    def stretches(self, tokens: Sequence[str]) -> Iterator[tuple[int, int, str, Value]]:
        """Yield each stretch of tokens that names a value: from the left, the longest first."""
        for start in range(len(tokens)):
            for end in range(min(start + _LONGEST_WORDING, len(tokens)), start, -1):
                words = self._language.join_tokens(tokens[start:end])
                yield from ((start, end, *meaning) for meaning in self._catalogue.meanings(words))
