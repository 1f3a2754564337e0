"""What all noise with a rate shares: its name, the side that it goes on, and a count of changes."""

from collections.abc import Sequence
from dataclasses import replace

from noisyfs.core.errors import NoisyfsError, listing
from noisyfs.core.hashing import Draws
from noisyfs.corpus.utterance import MAX_CHARACTERS, Piece, Utterance
from noisyfs.episodes.episode import Episode
from noisyfs.language.tokens import locate

_SIDES = {"query": ["query"], "support": ["support"], "both": ["support", "query"]}


class Noise:
    """Noise of one mode and rate, as a function from an episode to its noisy form."""

    default_rate = 1.0
    sides: Sequence[str] = tuple(_SIDES)  # where it can go, the default first
    unit = "rows"  # what the rate is a share of

    def __init__(self, mode: str, rate: float | None = None, side: str | None = None) -> None:
        self.mode, self.side = mode, side or self.sides[0]
        self.rate = self.default_rate if rate is None else rate
        if not 0 < self.rate <= 1:
            raise NoisyfsError(
                f"--rate is a share of the {self.unit}, above 0 and at most 1, such as 0.1"
            )
        if self.side not in self.sides:
            raise NoisyfsError(f"--side for {mode} can be {listing(self.sides)}, not {side!r}")
        self.changed = self.seen = 0  # in `unit`s, so far

    @property
    def name(self) -> str:
        return f"{self.mode}_{self.side}_{100 * self.rate:g}".replace(".", "p")

    def on_episode(self, episode: Episode) -> Episode:
        raise NotImplementedError

    def explains(self, before: Episode, after: Episode) -> bool:
        """Whether `after` is `before` with this noise."""
        return self.on_episode(before) == after

    def _is_chosen(self, row: Utterance) -> bool:
        """A row that is chosen at one rate is also chosen at any higher one."""
        return Draws("chosen", self.mode, row.tokens).uniform() < self.rate


class RowNoise(Noise):
    """Noise that changes a row in the same way in every episode. Call it on a row."""

    def __init__(self, mode: str, rate: float | None = None, side: str | None = None) -> None:
        super().__init__(mode, rate, side)
        self._done: dict[Utterance, Utterance] = {}

    def __call__(self, row: Utterance) -> Utterance:
        if row not in self._done:
            self._done[row] = self._change(row)
        return self._done[row]

    def on_episode(self, episode: Episode) -> Episode:
        support, query = (
            tuple(map(self, rows)) if side in _SIDES[self.side] else rows
            for side, rows in (("support", episode.support), ("query", episode.query))
        )
        # An n-best list would give away the query as it was before the noise.
        nbest = episode.nbest if self.side == "support" else ()
        return replace(episode, support=support, query=query, nbest=nbest)

    def _change(self, row: Utterance) -> Utterance:
        raise NotImplementedError


def pieces_of(row: Utterance) -> list[Piece]:
    """The row's text, cut at its slots. Where its tokens do not spell it, they stand in for it."""
    is_spelled = locate(row.text, row.tokens) is not None
    return (row if is_spelled else replace(row, text=" ".join(row.tokens))).pieces


def reworded(row: Utterance, pieces: Sequence[Piece]) -> Utterance:
    """The row with this text and these slots; or as it is, if that would pass the length limit."""
    if sum(len(piece.text) for piece in pieces) > MAX_CHARACTERS:
        return row
    return Utterance.from_pieces(pieces, row.intent, row.id, row.source, language=row.language)
