"""Adds typos, abbreviations or capitals to utterances, with each label kept on its words."""

from noisyfs.core.hashing import Draws
from noisyfs.corpus.utterance import Utterance
from noisyfs.episodes.noise import RowNoise
from noisyfs.language.misspellings import ABBREVIATIONS, SLIPS
from noisyfs.language.tokens import locate

TEXT_MODES = tuple(SLIPS)
_LONGEST_PHRASE = max(map(len, ABBREVIATIONS))


class TextNoise(RowNoise):
    """One of `TEXT_MODES`. The rate is the chance that a word is changed, where it can be."""

    default_rate = 0.1
    unit = "words"

    def _change(self, row: Utterance) -> Utterance:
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
        self.seen += len(row.tokens)
        self.changed += changed
        text = written + text[position:]
        return Utterance(
            row.id, text, tuple(tokens), tuple(tags), row.intent, language=row.language
        )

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
