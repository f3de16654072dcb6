"""Tables as plain text, Markdown and LaTeX. A name is never cut or split, so it can be copied."""

import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass

from rich.cells import cell_len

from arena.analysis.leaderboard import RankingResult
from arena.render import call_stats, wording
from arena.render.formats import Format
from arena.render.leaderboard_rows import LeaderboardSection, headings, sections

_GAP = "  "
_NAME = 1
_OVERLAPS = -1
_MARKDOWN_SPECIAL = re.compile(r"[\\`*_\[\]<>|&~$]")
_MARKDOWN_BLOCK_START = re.compile(r"^(\d+(?=[.)](?: |$))|(?=[#+-]))")
_LATEX_SPECIAL = re.compile(r"[\\~^<>|\[\]&%$#_{}*`\"\N{EN DASH}]|-(?=-)")


def as_text(board: RankingResult, width: int = 80) -> str:
    """The conclusion, the table and the account of votes, in ``width`` columns where they fit."""
    blocks = [paragraph(sentence, width) for sentence in wording.lead(board)]
    parts = sections(board)
    blocks += [_section_table(board, section, width) for section in parts]
    footer = [wording.SEPARATE] if len(parts) > 1 else []
    if parts:
        footer.append(wording.RANK_RANGE)
    if any(section.shares_places for section in parts):
        footer.append(wording.LEVEL)
    footer.append(wording.summary(board))
    blocks.append("\n".join(paragraph(text, width) for text in footer))
    if board.call_stats:
        blocks += [_call_stats(board, width), paragraph(call_stats.legend(board), width)]
    return "\n\n".join(blocks) + "\n"


def paragraph(text: str, width: int) -> str:
    return textwrap.fill(
        wording.printable(text), width, break_long_words=False, break_on_hyphens=False
    )


def _section_table(board: RankingResult, section: LeaderboardSection, width: int) -> str:
    grid = [[*headings(board), "Too close to call with"]]
    places = section.places()
    for row, others in zip(section.rows, section.overlapping_places(), strict=True):
        cells = map(wording.printable, row.cells()[_NAME:])
        grid.append([places[row.model], *cells, f"#{others}" if others else "none"])
    flush_left = [_NAME, len(grid[0]) - 1]
    widths = column_widths(grid)
    if _total(widths) > width:
        grid[0][_OVERLAPS] = "Overlaps"
        widths[_OVERLAPS] = max(cell_len(cells[_OVERLAPS]) for cells in grid)
    if _total(widths) > width:
        # The rank ranges say nearly the same in less room.
        grid, widths = [cells[:_OVERLAPS] for cells in grid], widths[:_OVERLAPS]
        flush_left = [_NAME]
    return _ruled(section.heading, grid, widths, flush_left, width)


def _call_stats(board: RankingResult, width: int) -> str:
    grid = [[*map(wording.printable, cells)] for cells in call_stats.grid(board)]
    return _ruled(call_stats.TITLE, grid, column_widths(grid), [0], width)


def column_widths(grid: list[list[str]]) -> list[int]:
    return [max(map(cell_len, column)) for column in zip(*grid, strict=True)]


def _ruled(
    heading: str, grid: list[list[str]], widths: list[int], flush_left: list[int], width: int
) -> str:
    """The first column that is flush left holds the names, and gives way to fit ``width``."""
    name = flush_left[0]
    excess = max(_total(widths) - width, 0)
    widths[name] = max(widths[name] - excess, len(grid[0][name]))

    lines = [heading] if heading else []
    lines += [line(grid[0], widths, flush_left), "-" * _total(widths)]
    lines += [line(cells, widths, flush_left) for cells in grid[1:]]
    return "\n".join(lines)


def _total(widths: list[int]) -> int:
    return sum(widths) + len(_GAP) * (len(widths) - 1)


def line(cells: list[str], widths: list[int], flush_left: list[int]) -> str:
    padded = []
    for column, (cell, width) in enumerate(zip(cells, widths, strict=True)):
        room = width - cell_len(cell)
        if room < 0:
            # Only a name can overflow: its figures go on the next line, in their columns.
            padded.append(cell + "\n" + " " * _total(widths[: column + 1]))
        elif column in flush_left:
            padded.append(cell + " " * room)
        else:
            padded.append(" " * room + cell)
    return _GAP.join(padded).rstrip()


def as_markdown(board: RankingResult) -> str:
    """The conclusion, a pipe table for each separate ranking, and the notes."""
    blocks, names = [markdown_block(sentence) for sentence in wording.lead(board)], headings(board)
    for section in sections(board):
        grid = [names, *(row.cells() for row in section.rows)]
        blocks += [f"**{section.heading}**"] if section.heading else []
        blocks.append(pipe_table(grid, [column != _NAME for column in range(len(names))]))
    blocks.append("\n".join(f"- {markdown_block(line)}" for line in _footnotes(board)))
    return "\n\n".join(blocks) + "\n"


def as_latex(board: RankingResult) -> str:
    """A ``table`` environment that needs no package, with the conclusion as its caption."""
    caption = latex(" ".join(wording.lead(board)))
    lines = [r"\begin{table}", r"\centering", rf"\caption{{{caption}}}"]
    names = headings(board)
    lines += [rf"\begin{{tabular}}{{rl{'r' * (len(names) - 2)}}}", r"\hline"]
    lines += [latex_row(names), r"\hline"]
    for section in sections(board):
        if section.heading:
            lines.append(rf"\multicolumn{{{len(names)}}}{{l}}{{\emph{{{section.heading}}}}} \\")
        lines += [*(latex_row(row.cells()) for row in section.rows), r"\hline"]
    lines += [r"\end{tabular}", r"\par\smallskip\raggedright\footnotesize"]
    lines += [*map(latex, _footnotes(board)), r"\end{table}"]
    return "\n".join(lines) + "\n"


def _footnotes(board: RankingResult) -> list[str]:
    legend = [] if board.table.empty else [wording.RANK_RANGE]
    return [wording.summary(board), *legend, *wording.notes(board)]


def pipe_table(grid: Sequence[Sequence[str]], flush_right: Sequence[bool]) -> str:
    """A Markdown table. The first row holds its headings."""
    head, *body = ([markdown(cell) for cell in cells] for cells in grid)
    rule = ["--:" if right else ":--" for right in flush_right]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (head, rule, *body))


def markdown(text: str) -> str:
    return _MARKDOWN_SPECIAL.sub(r"\\\g<0>", wording.printable(text))


def markdown_block(text: str) -> str:
    """A sentence may begin with a model's name, which must not open a heading or a list."""
    return _MARKDOWN_BLOCK_START.sub(r"\1\\", markdown(text.strip()))


def latex_row(cells: list[str]) -> str:
    return " & ".join(map(latex, cells)) + r" \\"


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


@dataclass(frozen=True)
class TextTable:
    title: str
    headings: list[str]
    rows: list[list[str]]
    labels: int = 1
    """How many columns hold words, before those that hold figures."""


def write(blocks: Sequence[str | TextTable], kind: Format, width: int = 80) -> str:
    parts = [
        sentence(block, kind, width) if isinstance(block, str) else _table(block, kind)
        for block in blocks
    ]
    return "\n\n".join(parts) + "\n"


def sentence(text: str, kind: Format, width: int) -> str:
    if kind is Format.TABLE:
        return paragraph(text, width)
    return latex(text) if kind is Format.LATEX else markdown_block(text)


def _table(table: TextTable, kind: Format) -> str:
    grid, figures = [table.headings, *table.rows], len(table.headings) - table.labels
    if kind is Format.LATEX:
        head, *body = map(latex_row, grid)
        lines = [r"\begin{table}", r"\centering", rf"\caption{{{latex(table.title)}}}"]
        lines += [rf"\begin{{tabular}}{{{'l' * table.labels}{'r' * figures}}}", r"\hline", head]
        return "\n".join([*lines, r"\hline", *body, r"\hline", r"\end{tabular}", r"\end{table}"])
    if kind is Format.MARKDOWN:
        pipes = pipe_table(grid, [False] * table.labels + [True] * figures)
        return f"**{markdown(table.title)}**\n\n{pipes}"
    grid = [[*map(wording.printable, cells)] for cells in grid]
    widths = column_widths(grid)
    head, *body = (line(cells, widths, list(range(table.labels))) for cells in grid)
    return "\n".join([wording.printable(table.title), head, "-" * cell_len(head), *body])
