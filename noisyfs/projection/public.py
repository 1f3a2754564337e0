"""Projection for users' own programs, where the language may be left out."""

from collections.abc import Sequence

from noisyfs.language import stored_language
from noisyfs.language.tokens import TOKENISER_VERSION
from noisyfs.projection import project as projecting


def project(
    tokens: Sequence[str],
    tags: Sequence[str],
    hypothesis: str | Sequence[str],
    aligner: str = "sound",
    version: int = TOKENISER_VERSION,
    language: str | None = None,
) -> projecting.Projection:
    """Carry the BIO `tags` of a reference's `tokens` onto a hypothesis of it.

    A string is tokenised first, by the `version` of the rules that made `tokens`; a list is
    labelled as given. `aligner` is `sound` or `word`. `language` is English by default.
    """
    rules = stored_language(language or "en", version)
    return projecting.project(tokens, tags, hypothesis, aligner, language=rules)
