"""Sets a table in LaTeX that compiles whatever its cells hold."""

import unicodedata
from collections.abc import Sequence

from noisyfs.report.cells import NOTHING, Cell, ScoreCell

_ESCAPES = (
    {char: f"\\{char}" for char in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", '"': "''"}
    # After a row's closing `\\`, these would be read as its options.
    | {"[": "{[}", "]": "{]}", "*": "{*}"}
    | {"±": r"$\pm$", NOTHING: "--", "×": r"$\times$", "†": r"\dag{}", "‡": r"\ddag{}"}
)
_LETTERS = "àáâãäåæçèéêëìíîïñòóôõöøùúûüýÿœłšžčćřńśźżğşőű"  # pdfLaTeX sets these with no package
_SAFE = {*_LETTERS, *_LETTERS.upper(), "ß"}
# Shrinks a table that is wider or taller than the page, and enlarges none.
_FIT = (
    r"\resizebox*{!}{\ifdim\totalheight>.8\textheight .8\textheight\else\totalheight\fi}{%"
    "\n"
    r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"
)


def _character(char: str) -> str:
    if char in _ESCAPES or char in _SAFE or (char.isascii() and char.isprintable()):
        return _ESCAPES.get(char, char)
    if not char.isprintable():
        return " "
    # XeLaTeX and LuaLaTeX take any character, and pdfLaTeX stops at one that it lacks.
    return rf"{{\ifdefined\Umathcode {char}\else [U+{ord(char):04X}]\fi}}"


def escape(text: str) -> str:
    return "".join(map(_character, unicodedata.normalize("NFC", text)))


def _cell(cell: Cell) -> str:
    if not isinstance(cell, ScoreCell):
        return escape(cell)
    mean = rf"\textbf{{{cell.mean}}}" if cell.is_best else cell.mean
    # The marks get a box of one width, so that the digits line up.
    marks = rf"\makebox[.9em][l]{{\textsuperscript{{{escape(cell.marks)}}}}}"
    return rf"{mean}{marks}{{\scriptsize {escape(cell.interval)}}}"


def table(
    caption: str,
    label: str,
    header: Sequence[str],
    blocks: Sequence[Sequence[Sequence[Cell]]],
    text_columns: int,
) -> str:
    """A `table*` with a rule between `blocks` of rows. The first `text_columns` are set left."""
    lines = [
        r"% Needs \usepackage{booktabs,graphicx}",
        r"\begin{table*}\centering\small",
        _FIT,
        rf"\begin{{tabular}}{{{'l' * text_columns}{'r' * (len(header) - text_columns)}}}",
    ]
    for number, block in enumerate([[header], *blocks]):
        lines.append(r"\midrule" if number else r"\toprule")
        lines += [" & ".join(map(_cell, row)) + r" \\" for row in block]
    lines += [r"\bottomrule", r"\end{tabular}}}"]
    lines += [rf"\caption{{{escape(caption)}}}\label{{tab:{label}}}", r"\end{table*}"]
    return "\n".join(lines) + "\n"
