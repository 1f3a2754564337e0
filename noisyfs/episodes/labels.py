"""Mislabels some of an episode's support rows, and keeps the truth beside them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from noisyfs.core.hashing import Draws
from noisyfs.core.spans import Span, tags_of
from noisyfs.corpus.utterance import Utterance
from noisyfs.episodes.episode import Episode
from noisyfs.episodes.noise import Noise


class WrongLabels(Noise):
    """Gives a chosen support row another intent of the episode, or one wrong or missing span.

    Each of the `kinds` that a row allows is equally likely.
    """

    default_rate = 0.2
    sides = ("support",)

    def __init__(
        self,
        rate: float | None = None,
        side: str | None = None,
        kinds: Sequence[str] = ("intent", "span"),
    ) -> None:
        super().__init__("labels", rate, side)
        self._kinds = kinds

    def on_episode(self, episode: Episode) -> Episode:
        truth, draws = episode.support, Draws(self.mode, episode.episode_id)
        count = int(self.rate * len(truth) + draws.uniform())  # rounds up or down without bias
        chosen = set(draws.sample(range(len(truth)), count))
        support = tuple(
            self._mislabelled(row, episode) if index in chosen else row
            for index, row in enumerate(truth)
        )
        self.seen += len(truth)
        self.changed += sum(new != old for new, old in zip(support, truth, strict=True))
        return replace(episode, support=support, truth=truth)

    def _mislabelled(self, row: Utterance, episode: Episode) -> Utterance:
        draws = Draws(self.mode, episode.episode_id, row.id)
        intents = sorted({other.intent for other in episode.support} - {row.intent})
        allows = {"intent": bool(intents), "span": bool(row.spans)}
        if not (kinds := [kind for kind in self._kinds if allows[kind]]):
            return row
        if draws.choice(kinds) == "intent":
            return replace(row, intent=draws.choice(intents))
        peers = (other for other in episode.support if other.intent == row.intent)
        labels = sorted({span.label for other in peers for span in other.spans})
        spans = row.spans
        span = spans.pop(draws.below(len(spans)))
        renamed = [span._replace(label=label) for label in labels if label != span.label]
        slips = filter(None, [renamed, list(_with_moved_edge(span, row.tags))])
        wrong = draws.choice([[], *([draws.choice(options)] for options in slips)])
        return replace(row, tags=tuple(tags_of([*spans, *wrong], len(row.tags))), markup=())


def _with_moved_edge(span: Span, tags: Sequence[str]) -> Iterator[Span]:
    """The span with one token more or fewer, where that touches no other span."""
    label, start, end = span
    if start > 0 and tags[start - 1] == "O":
        yield Span(label, start - 1, end)
    if end < len(tags) and tags[end] == "O":
        yield Span(label, start, end + 1)
    if end - start > 1:
        yield from (Span(label, start + 1, end), Span(label, start, end - 1))
