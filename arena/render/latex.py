"""LaTeX tables that need no package, and stay within the page of a one-column article."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

from arena.render import wording

_LATEX_SPECIAL = re.compile(r"[\\~^<>|\[\]&%$#_{}*`\"\N{EN DASH}]|-(?=-)")
# The room on a page of the article class at 10 to 12 points, in digits and lines of \footnotesize.
_PAGE_WIDTH = 77
_PAGE_LINES = 42
_COLUMN_GAP = 1.4
_CAPTION_LINE = 50
_LEAST_WRAPPED = 12
_WIDE_LETTERS = re.compile(r"[A-Zmw%#&@]")
_NARROW_LETTERS = re.compile(r"[fijlrst .,:;()/-]")
_UNBROKEN = re.compile(r"(?<=[_/:])|(?<=[^\s_/:-]{12})(?=[^\s_/:-]{4})")
_MOST_WAITING = 15
"""LaTeX stops with an error if too many floats wait for a page."""


@dataclass(frozen=True)
class LatexTable:
    caption: str
    headings: Sequence[str]
    rows: Sequence[Sequence[str] | str]
    """A plain string runs across all the columns."""
    alignment: str
    """``l`` or ``r`` for each column. The widest ``l`` wraps, if the table would be too wide."""
    notes: Sequence[str] = ()
    label: str = ""


def latex_table(table: LatexTable) -> str:
    """A ``table`` environment, and more under the same number where one page is not enough."""
    cells = [row for row in table.rows if not isinstance(row, str)]
    widths = [
        max(map(_width, [*_heading_lines(heading), *(row[column] for row in cells)]))
        for column, heading in enumerate(table.headings)
    ]
    names = max(range(len(widths)), key=lambda n: (table.alignment[n] == "l", widths[n]))
    others = sum(widths) - widths[names] + _COLUMN_GAP * (len(widths) - 1)
    room = max(_PAGE_WIDTH - others, _LEAST_WRAPPED)
    columns, wraps = list(table.alignment), widths[names] > room
    if wraps:
        columns[names] = rf"p{{\dimexpr\linewidth-{(_PAGE_WIDTH - room) / 2:.1f}em\relax}}"

    def written(row: Sequence[str] | str) -> tuple[str, int]:
        if isinstance(row, str):
            across = rf"\multicolumn{{{len(columns)}}}{{@{{}}l}}{{\emph{{{latex(row)}}}}} \\"
            return across, 1
        texts, size = [latex(cell) for cell in row], _width(row[names])
        if size <= room:
            return " & ".join(texts) + r" \\", 1
        texts[names] = r"\raggedright " + _breakable(row[names])
        return " & ".join(texts) + r" \tabularnewline", math.ceil(1.3 * size / room)

    rows = [written(row) for row in table.rows]
    notes = [(latex(note), _width(note) / (0.9 * _PAGE_WIDTH)) for note in table.notes]
    heights = [height for _, height in (*rows, *notes)]
    head = " & ".join(map(_heading, table.headings, table.alignment)) + r" \\"
    label = rf"\label{{{table.label}}}" if table.label else ""
    lines = []
    for number, page in enumerate(_pages(heights, math.ceil(len(table.caption) / _CAPTION_LINE))):
        lines += [r"\clearpage"] if number and number % _MOST_WAITING == 0 else []
        lines += [r"\begin{table}", r"\centering"]
        lines.append(
            r"\tablename~\thetable, continued.\par"
            if number
            else rf"\caption{{{latex(table.caption)}}}{label}"
        )
        lines.append(r"\smallskip\footnotesize\setlength{\tabcolsep}{0.35em}")
        if body := [rows[n][0] for n in page if n < len(rows)]:
            lines += [rf"\begin{{tabular}}{{@{{}}{''.join(columns)}@{{}}}}", r"\hline", head]
            lines += [r"\hline", *body, r"\hline", r"\end{tabular}"]
        if under := [notes[n - len(rows)][0] for n in page if n >= len(rows)]:
            lines += [r"\par\smallskip\raggedright", *under]
        lines.append(r"\end{table}")
    return "\n".join(lines)


def _pages(heights: Sequence[float], caption_lines: int) -> list[list[int]]:
    """The positions in ``heights`` that go on each page, under its caption and headings."""
    pages: list[list[int]] = [[]]
    used: float = caption_lines + 3
    for position, height in enumerate(heights):
        if pages[-1] and used + height > _PAGE_LINES:
            pages.append([])
            used = 4
        pages[-1].append(position)
        used += height
    return pages


def _width(text: str) -> float:
    """Roughly, in digits of Computer Modern."""
    wide, narrow = (len(letters.findall(text)) for letters in (_WIDE_LETTERS, _NARROW_LETTERS))
    return len(text) + 0.6 * wide - 0.3 * narrow


def _heading_lines(heading: str) -> list[str]:
    return heading.rsplit(" ", 1)


def _heading(heading: str, alignment: str) -> str:
    lines = [latex(line) for line in _heading_lines(heading)]
    if len(lines) == 1:
        return lines[0]
    return rf"\begin{{tabular}}[b]{{@{{}}{alignment}@{{}}}}{lines[0]}\\{lines[1]}\end{{tabular}}"


def _breakable(name: str) -> str:
    """A name that may go on to another line, with no hyphen added."""
    return r"\allowbreak{}".join(latex(part) for part in _UNBROKEN.split(name) if part)


def latex(text: str) -> str:
    spelled = {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        '"': r"\texttt{\char34}",
        wording.DASH: "--",
        **{char: "\\" + char for char in "&%$#_{}"},
    }
    # The rest are harmless alone, and braces stop them from joining what stands beside them.
    return _LATEX_SPECIAL.sub(
        lambda match: spelled.get(match[0], f"{{{match[0]}}}"), wording.printable(text)
    )
