"""Reads formats with a tag for each word: `seq.in` folders, CoNLL, and ATIS's one-line IOB."""

import re
from itertools import groupby, zip_longest
from pathlib import Path

from noisyfs.core.errors import NoisyfsError, located
from noisyfs.core.textfiles import filled_lines, parse_json, place, read_lines
from noisyfs.corpus.corpus import NO_INTENT, PROVISIONAL, Rows
from noisyfs.corpus.formats.columns import INTENT, normalise_tags
from noisyfs.corpus.origins import DERIVED_FROM
from noisyfs.corpus.utterance import Utterance

SEQ_FILES = ("seq.in", "seq.out", "label", "seq.text", "seq.from")
_OTHER_NAMES = {
    "label": r"labels?|intents?|intent[._]labels?|seq[._](?:label|intent)",
    "seq.out": r"seq[._]?out|slots?|tags|slot[._]labels?|seq[._]tags?",
}
IOB_LINE = re.compile(r"\s*BOS\s+(.*?)\s*\bEOS\s+(\S.*)", re.IGNORECASE)
_CONLL_COMMENT = re.compile(r"#\s*([\w\-]+)\s*[:=]\s*(.*)")


def seq_files(folder: Path) -> dict[str, Path]:
    found = {path.name.lower(): path for path in folder.iterdir()}
    return {name: found[name] for name in SEQ_FILES if name in found}


def read_seq(path: Path) -> Rows:
    """Read `seq.in` with the files beside it.

    `seq.text` holds each text as written, and `seq.from` its source, as JSON strings.
    """
    files = seq_files(path.parent)
    _check_for_misnamed(path.parent, files)
    if not files.keys() & {"seq.out", "label"}:
        raise NoisyfsError(f"{path}: there is no seq.out or label file beside it")
    columns = [list(filled_lines(file)) for file in files.values()]
    if len({len(column) for column in columns}) > 1:  # so an empty line stands for a row
        columns = [list(read_lines(file)) for file in files.values()]
    for lines in zip_longest(*columns, fillvalue=(0, "")):
        number = max(number for number, _ in lines)
        row = {name: line.strip() for name, (_, line) in zip(files, lines, strict=True)}
        if not any(row.values()):
            continue
        for name, (present, _) in zip(files, lines, strict=True):
            if not present:
                raise NoisyfsError(
                    f"{files[name]} ends before line {number}, but the files beside it go on"
                )
        words = row["seq.in"].split()
        tags = normalise_tags(row["seq.out"].split()) if "seq.out" in row else ["O"] * len(words)
        if len(words) != len(tags):
            raise NoisyfsError(
                f"{place(files['seq.out'], number)}: {len(tags)} tags, "
                f"but seq.in has {len(words)} tokens there"
            )
        text, source = (
            str(parse_json(row[name], files[name], number)) if row.get(name) else ""
            for name in ("seq.text", "seq.from")
        )
        where = place(path, lines[0][0])
        with located(where):
            utterance = Utterance.from_words(
                words, tags, row.get("label", NO_INTENT), text, source=source, language=PROVISIONAL
            )
        yield where, utterance


def _check_for_misnamed(folder: Path, files: dict[str, Path]) -> None:
    """Refuse a file such as `labels.txt` that stands where `label` or `seq.out` is absent."""
    for name, pattern in _OTHER_NAMES.items():
        for file in sorted(folder.iterdir()) if name not in files else ():
            if re.fullmatch(rf"(?:{pattern})(?:\.txt)?", file.name, re.IGNORECASE):
                raise NoisyfsError(f"{file} looks like labels. To have it read, call it {name}.")


def read_iob(path: Path) -> Rows:
    """Read lines of `BOS words EOS<tab>tags`, where the tag under EOS is the intent."""
    for number, line in filled_lines(path):
        where = place(path, number)
        with located(where):
            match = IOB_LINE.fullmatch(line)
            if not match:
                raise NoisyfsError("expected `BOS words EOS`, a tab, and a tag for each")
            *tags, intent = match[2].split()
            utterance = Utterance.from_words(
                match[1].split(), normalise_tags(tags[1:]), intent, language=PROVISIONAL
            )
        yield where, utterance


def read_conll(path: Path) -> Rows:
    """Read a word and its tag a line, with blank lines between utterances and `# intent:` above."""
    for filled, block in groupby(read_lines(path), key=lambda line: bool(line[1].strip())):
        if not filled:
            continue
        lines = list(block)
        comments: dict[str, str] = {}
        table: list[list[str]] = []
        for number, line in lines:
            cells = _cells(line)
            if comment := _CONLL_COMMENT.match(line.strip()):
                comments[comment[1].lower()] = comment[2].strip()
            elif cells[0] == "-DOCSTART-" or (cells[0][0] == "#" and not _ends_in_tag(cells)):
                continue
            elif len(cells) == 1 and table and number == lines[-1][0]:
                comments.setdefault("intent", cells[0])  # the intent on a line of its own
            elif not _ends_in_tag(cells):
                raise NoisyfsError(f"{place(path, number)}: expected a word and its BIO tag")
            else:
                table.append(cells)
        if not table:
            continue
        numbered = all(len(row) > 2 and row[0] == str(n) for n, row in enumerate(table, 1))
        words = [row[numbered] for row in table]
        tags = normalise_tags([row[-1] for row in table])
        where = place(path, lines[0][0])
        with located(where):
            intent = next((comments[name] for name in INTENT if name in comments), NO_INTENT)
            text, source = comments.get("text", ""), comments.get(DERIVED_FROM, "")
            utterance = Utterance.from_words(
                words, tags, intent, text, source=source, language=PROVISIONAL
            )
        yield where, utterance


def _cells(line: str) -> list[str]:
    """A line's columns. Between tabs, a word may hold a space or be nothing but one."""
    cells = [cell.strip() for cell in line.strip().split("\t")]
    return cells if len(cells) > 2 and _ends_in_tag(cells) else line.split()


def _ends_in_tag(cells: list[str]) -> bool:
    return len(cells) > 1 and re.fullmatch(r"(?i)O|[BIESLU]-.+", cells[-1]) is not None


def looks_like_conll(lines: list[str]) -> bool:
    """Whether most of these lines are a word followed by a BIO tag."""
    rows = [line.split() for line in lines if not line.lstrip().startswith("#")]
    return 2 * sum(len(row) <= 10 and _ends_in_tag(row) for row in rows) > len(rows)
