"""Adds typos, abbreviations or capitals to utterances, with each label kept on its words."""

from dataclasses import dataclass, replace
from functools import cached_property

from noisyfs.core.errors import NoisyfsError, listing
from noisyfs.core.hashing import Draws
from noisyfs.corpus.utterance import Utterance
from noisyfs.episodes.episode import Episode
from noisyfs.language.misspellings import ABBREVIATIONS, SLIPS
from noisyfs.language.tokens import locate

TEXT_MODES = tuple(SLIPS)
DEFAULT_RATE = 0.1
_SIDES = {"query": ["query"], "support": ["support"], "both": ["support", "query"]}
_LONGEST_PHRASE = max(map(len, ABBREVIATIONS))


@dataclass(frozen=True)
class TextNoise:
    """Noise of one mode and rate, as a function from an utterance to its noisy form."""

    mode: str
    rate: float = DEFAULT_RATE  # the chance that a word is changed, where the mode can change it
    side: str = "query"

    def __post_init__(self) -> None:
        if self.mode not in TEXT_MODES:
            raise NoisyfsError(f"unknown text noise {self.mode!r}: use {listing(TEXT_MODES)}")
        if not 0 < self.rate <= 1:
            raise NoisyfsError("--rate is a share of the words, above 0 and at most 1, such as 0.1")
        if self.side not in _SIDES:
            raise NoisyfsError(f"unknown side {self.side!r}: use {listing(_SIDES)}")

    @property
    def name(self) -> str:
        return f"{self.mode}_{self.side}_{100 * self.rate:g}".replace(".", "p")

    @cached_property
    def _done(self) -> dict[Utterance, tuple[Utterance, int]]:
        return {}

    @property
    def words_changed(self) -> float:
        """The percentage of the words, in the distinct rows that it has been given."""
        changed = sum(count for _, count in self._done.values())
        return round(100 * changed / max(sum(len(row.tokens) for row in self._done), 1), 2)

    def on_episode(self, episode: Episode) -> Episode:
        support, query = (
            tuple(map(self, rows)) if side in _SIDES[self.side] else rows
            for side, rows in (("support", episode.support), ("query", episode.query))
        )
        # An n-best list would give away the query as it was before the noise.
        nbest = episode.nbest if self.side == "support" else ()
        return replace(episode, support=support, query=query, nbest=nbest)

    def __call__(self, row: Utterance) -> Utterance:
        """A row changes the same way in every episode, and a higher rate only adds changes."""
        if row not in self._done:
            self._done[row] = self._change(row)
        return self._done[row][0]

    def _change(self, row: Utterance) -> tuple[Utterance, int]:
        is_spelled = locate(row.text, row.tokens) is not None
        text = row.text if is_spelled else " ".join(row.tokens)
        ranges, draws = locate(text, row.tokens) or [], Draws(self.mode, row.tokens)
        chances = [draws.uniform() for _ in row.tokens]
        tokens, tags, written, position, changed, index = [], [], "", 0, 0, 0
        while index < len(row.tokens):
            size, word = self._slip(row, index)
            is_changed = chances[index] < self.rate and (size, word) != (1, row.tokens[index])
            if is_changed:
                start, end = ranges[index][0], ranges[index + size - 1][1]
                written += text[position:start] + _in_case_of(text[start:end], word)
                position, changed = end, changed + size
            tokens.append(word if is_changed else row.tokens[index])
            tags.append(row.tags[index])
            index += size if is_changed else 1
        noisy = Utterance(row.id, written + text[position:], tuple(tokens), tuple(tags), row.intent)
        return noisy, changed

    def _slip(self, row: Utterance, index: int) -> tuple[int, str]:
        """How many tokens from here on would be typed as which word."""
        draws = Draws(self.mode, row.tokens, index)
        for end in range(index + _LONGEST_PHRASE, index + 1, -1):
            forms = self.mode == "abbreviation" and ABBREVIATIONS.get(row.tokens[index:end])
            inside = "O" if row.tags[index] == "O" else f"I{row.tags[index][1:]}"
            if forms and row.tags[index + 1 : end] == (inside,) * (end - index - 1):
                return end - index, draws.choice(forms)
        return 1, SLIPS[self.mode](row.tokens[index], draws)


def _in_case_of(written: str, word: str) -> str:
    return word[0].upper() + word[1:] if written[0].isupper() else word
