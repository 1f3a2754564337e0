"""Guesses the decoder's next tokens from the expected text, so that one pass checks many."""

from collections.abc import Sequence

from tokenizers import Tokenizer

# A pass over the decoder costs as much as a dozen more tokens in it.
_GUESSES_IN_STEP, _GUESSES_ADRIFT, _LOOK_AHEAD = 12, 4, 6
_SPACE = "ġ"  # opens a word's first piece, in lower case


class Draft:
    """Follows the decoder through the expected text, and guesses what comes next."""

    def __init__(self, tokenizer: Tokenizer, text: str) -> None:
        self._tokenizer = tokenizer
        if text[-1:].isalnum():
            text += "."
        self._tokens = self._encode(f" {text[0].upper()}{text[1:]}" if text else "")
        self._position, self._in_step = 0, True

    def _encode(self, text: str) -> list[int]:
        return list(self._tokenizer.encode(text, add_special_tokens=False).ids)

    def _piece(self, token: int) -> str:
        return str(self._tokenizer.id_to_token(token)).lower()

    def follow(self, token: int) -> None:
        ahead = [self._piece(t) for t in self._tokens[self._position :][:_LOOK_AHEAD]]
        piece = self._piece(token)
        if piece in ahead:
            self._position += ahead.index(piece) + 1
        self._in_step = piece in ahead or not any(map(str.isalnum, piece))

    def after(self, tokens: Sequence[int]) -> list[int]:
        """Start again, and guess what follows these tokens."""
        self._position, self._in_step = 0, True
        for token in tokens:
            self.follow(token)
        return self.guesses()

    def guesses(self) -> list[int]:
        if self._in_step:
            return self._tokens[self._position :][:_GUESSES_IN_STEP]
        # A word was misheard, so expect the next one.
        return self._tokens[self._end_of_word(self._position) :][:_GUESSES_ADRIFT]

    def _end_of_word(self, start: int) -> int:
        later = range(start + 1, len(self._tokens))
        ends = (n for n in later if not self._goes_on(self._tokens[n]))
        return next(ends, len(self._tokens))

    def _goes_on(self, token: int) -> bool:
        return (first := self._piece(token)[0]).isalnum() and first != _SPACE

    def revise(self, best: Sequence[int]) -> None:
        """Take up the words, capitals and punctuation that the decoder had for the last guesses.

        What it wrote after a wrong guess cannot be kept, but it seldom changes in the next pass.
        """
        if not self._in_step:
            return
        revised, start = self._tokens[: self._position], self._position
        while start < min(len(self._tokens), self._position + len(best)):
            end = self._end_of_word(start)
            revised += self._restyled(self._tokens[start:end], best[start - self._position])
            start = end
        self._tokens = revised + self._tokens[start:]

    def _restyled(self, word: list[int], wanted: int) -> list[int]:
        """A word's tokens, as they are likely to be if the decoder begins with `wanted`."""
        if word[0] == wanted:
            return word
        text = self._tokenizer.decode(word)
        for styled in map(self._encode, (text.title(), text.lower(), text.upper())):
            if styled[:1] == [wanted]:
                return styled
        if not any(map(str.isalnum, self._piece(wanted))):
            return [wanted, *word] if text.startswith(" ") else [wanted]
        return [wanted] if self._piece(wanted).startswith(_SPACE) else word
