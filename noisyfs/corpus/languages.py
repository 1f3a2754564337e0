"""Settles a corpus's language: the user's word, or else the file's, checked against its text."""

from dataclasses import replace

from noisyfs.core.errors import NoisyfsError
from noisyfs.corpus.corpus import Corpus, collect, own_id
from noisyfs.corpus.utterance import Utterance
from noisyfs.language.detection import other_language
from noisyfs.language.profile import ENGLISH, find_language, in_language, is_english, language_named
from noisyfs.language.tokens import TOKENISER_VERSION, text_key


def with_language(corpus: Corpus, given: str | None, name: object) -> Corpus:
    """The corpus with its `language` and any `doubt`, and with that language's tokens."""
    declared = find_language(corpus.declared)
    expected = language_named(given or (declared.code if declared else ENGLISH))
    sample = corpus[:: len(corpus) // 1_000 + 1]
    # Slots are left out, since names say little of a language.
    texts = [" ".join(text for text, slot in row.pieces if not slot) for row in sample]
    found, doubt = other_language(texts, expected), ""
    if found and not given:
        claim = f"says that it is in {expected.name}, but " if declared else ""
        doubt = f"{name} {claim}seems to be in {found.name}"
    language = found if found and not given else expected
    with in_language(language.code):
        rows = retokenised(corpus)
    return replace(rows, language=language, doubt=doubt)


def refuse_doubt(doubt: str, language: str) -> None:
    """Stop before speech is run in a language that was only guessed."""
    if doubt:
        raise NoisyfsError(f"{doubt}. Give --language {language}, or the one that it is in.")


def retokenised(corpus: Corpus, version: int = TOKENISER_VERSION) -> Corpus:
    """The corpus as that version of the tokeniser reads it, in the language in force."""
    if version == TOKENISER_VERSION and is_english() and all(r.language.is_english for r in corpus):
        return corpus
    rows = (
        (row.id, Utterance.from_pieces(row.pieces, row.intent, own_id(row), row.source, version))
        for row in corpus
        if text_key(row.text, version)
    )
    return replace(corpus, utterances=collect([("", rows)]).utterances)
