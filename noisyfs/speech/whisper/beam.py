"""Beam search, for n-best lists and for fusing a phrase model into Whisper's decoder."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import numpy as np

from noisyfs.speech.whisper.decoding import GreedyDecoder, token_limit
from noisyfs.speech.whisper.draft import Draft
from noisyfs.speech.whisper.tree import Tokens, TokenTree

_GUESSES = 2  # for each path but the best, since a pass slows with many more tokens
_MOST_EARNED = 1.0  # the most that one token is expected to add to the bonus
_REACH_OF_END = 2.0  # or stopping early would beat any long hypothesis


class Path(NamedTuple):
    """A hypothesis, or the beginning of one."""

    score: float  # the log-probability and the bonus
    log_probability: float
    tokens: Tokens
    text: str


def _no_bonus(text: str, is_finished: bool) -> float:
    return 0.0


@dataclass(frozen=True)
class BeamSearch:
    """Keeps up to `width` paths that differ in their words, within `margin` of the best score."""

    decoder: GreedyDecoder
    width: int
    margin: float
    bonus: Callable[[str, bool], float] = _no_bonus  # for a text, finished or not
    reach: float = 7.0  # a token this far below the likeliest is never considered
    fan: int = 12  # nor one outside so many of the likeliest

    def run(self, tree: TokenTree, expected_text: str) -> list[Path]:
        """The hypotheses that end in time, best first. `expected_text` only saves passes."""
        start, draft = self.decoder.start, Draft(self.decoder.tokenizer, expected_text)
        beam = [Path(0.0, 0.0, (), "")]
        finished: list[Path] = []
        for _ in range(token_limit(tree.encoding.seconds)):
            if missing := [p.tokens for p in beam if start + p.tokens not in tree.logits]:
                tree.grow(
                    (*start, *tokens, *draft.after(tokens)[: _GUESSES if rank else None])
                    for rank, tokens in enumerate(missing)
                )
            steps = (self._steps(path, tree.logits[start + path.tokens]) for path in beam)
            longer: list[Path] = []
            best = -np.inf
            for hope, total, token, path in sorted(chain.from_iterable(steps), reverse=True):
                if token == self.decoder.end:
                    score = total + self.bonus(path.text, True)
                    finished.append(path._replace(score=score, log_probability=total))
                elif hope > best - self.margin:  # the bonus is slow, so spare it the hopeless
                    text = self.decoder.tokenizer.decode(tokens := (*path.tokens, token))
                    longer.append(Path(total + self.bonus(text, False), total, tokens, text))
                    best = max(best, longer[-1].score)
            finished, beam = self._best(finished, are_whole=True), self._best(longer)
            if finished:
                is_full = len(finished) == self.width
                floor = max(
                    finished[0].score - self.margin, finished[-1].score if is_full else -np.inf
                )
                beam = [path for path in beam if path.score > floor]
            if not beam:
                break
        return finished

    def score(self, tree: TokenTree, hypotheses: Sequence[Tokens]) -> list[float]:
        """The score that the search gives to each of these, as a whole text."""
        decoder, scores = self.decoder, []
        tree.grow(decoder.start + tokens for tokens in hypotheses)
        for tokens in hypotheses:
            total = self.bonus(decoder.tokenizer.decode(tokens), True)
            for index, token in enumerate((*tokens, decoder.end)):
                logits = tree.logits[decoder.start + tokens[:index]]
                total += float(decoder.log_probabilities(logits, is_first=not index)[token])
            scores.append(total)
        return scores

    def words(self, text: str) -> tuple[str, ...]:
        """Tells hypotheses apart by more than letter case and punctuation."""
        return tuple(self.decoder.language.tokenise(text))

    def _steps(self, path: Path, logits: np.ndarray) -> Iterator[tuple[float, float, int, Path]]:
        """Each likely next token, after the score that it may reach and its log-probability."""
        scores = self.decoder.log_probabilities(logits, is_first=not path.tokens)
        likely = np.flatnonzero(scores > (top := scores.max()) - self.reach)
        for token in likely[np.argsort(-scores[likely], kind="stable")[: self.fan]].tolist():
            if token != self.decoder.end or scores[token] >= top - _REACH_OF_END:
                score = float(scores[token])
                yield path.score + score + _MOST_EARNED, path.log_probability + score, token, path

    def _best(self, paths: list[Path], are_whole: bool = False) -> list[Path]:
        distinct: dict[object, Path] = {}
        paths = sorted(paths, reverse=True)
        for path in paths:
            if len(distinct) == self.width or path.score < paths[0].score - self.margin:
                break
            may_go_on = not are_whole and path.text[-1:].isalnum()
            distinct.setdefault((self.words(path.text), may_go_on), path)
        return list(distinct.values())
